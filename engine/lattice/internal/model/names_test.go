package model

import (
	"math/rand/v2"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = DescribeTable("L11: a service's name",
	func(route, namespace, want string) {
		Expect(serviceName(NewRef(HTTPRouteKind, namespace, route))).To(Equal(want))
	},
	Entry("joins the route's and its namespace's", "web", "shop", "web-shop"),
	Entry("takes 20 and 18 bytes of them", "abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrst-abcdefghijklmnopqr"),
	Entry("loses a hyphen at the cut", "abcdefghijklmnopqrs-t", "abcdefghijklmnopq-r", "abcdefghijklmnopqrs-abcdefghijklmnopq"),
	Entry("has no dots", "web.example.com", "shop", "web-example-com-shop"),
	Entry("has no double hyphens", "a--b", "shop", "a-b-shop"),
	Entry("does not begin like an id", "svc", "shop", "svcshop"),
)

var _ = DescribeTable("L12: a listener's name",
	func(port int, protocol types.ListenerProtocol, want string) {
		Expect(ListenerName(NewRef(HTTPRouteKind, "shop", "web"), ListenerSpec{Port: int32(port), Protocol: protocol})).To(Equal(want))
	},
	Entry("for HTTP", 80, types.ListenerProtocolHttp, "web-shop-80-http"),
	Entry("for HTTPS", 443, types.ListenerProtocolHttps, "web-shop-443-https"),
	Entry("for TLS", 8443, types.ListenerProtocolTlsPassthrough, "web-shop-8443-tls"),
)

var _ = DescribeTable("L11: an override",
	func(name string, valid bool) { Expect(validServiceName(name)).To(Equal(valid)) },
	Entry("can have 3 characters", "a-1", true),
	Entry("can have 40", strings.Repeat("a", 40), true),
	Entry("cannot have 2", "ab", false),
	Entry("cannot have 41", strings.Repeat("a", 41), false),
	Entry("has no capitals", "Web", false),
	Entry("has no hyphen at an edge", "web-", false),
	Entry("has no double hyphen", "a--b", false),
	Entry("has no dot", "a.b", false),
	Entry("does not begin like an id", "svc-web", false),
)

var _ = It("L17: a group's name is of upstream's form, and differs by whatever tells groups apart", func() {
	route, group := NewRef(HTTPRouteKind, "shop", "front"), GroupKey{Service: client.ObjectKey{Namespace: "shop", Name: "web"}}
	names := []string{GroupName("us", route, group), GroupName("them", route, group), GroupName("us", Ref{GRPCRouteKind, route.ObjectKey}, group)}
	for _, change := range []func(*GroupKey){
		func(g *GroupKey) { g.ServicePort = 90 },
		func(g *GroupKey) { g.Port = 90 },
		func(g *GroupKey) { g.Protocol = types.TargetGroupProtocolHttps },
		func(g *GroupKey) { g.Version = types.TargetGroupProtocolVersionHttp2 },
		func(g *GroupKey) { g.Family = types.IpAddressTypeIpv6 },
	} {
		other := group
		change(&other)
		Expect(names).NotTo(ContainElement(GroupName("us", route, other)))
		names = append(names, GroupName("us", route, other))
	}
	Expect(names).To(HaveEach(MatchRegexp(`^k8s-shop-web-[a-z]{10}$`)))
	Expect(names[1:]).NotTo(ContainElement(names[0]))
	Expect(GroupName("us", route, group)).To(Equal(names[0]))
})

var _ = It("L11, L12, L17: Lattice accepts the names that are made from any of Kubernetes'", func() {
	random := rand.New(rand.NewPCG(1, 1))
	name := func(separators ...string) string {
		words := []string{"a", "7", "svc", "listener", "tg", "abcdefghijklmnopq"}
		text := words[random.IntN(len(words))]
		for range random.IntN(6) {
			text += separators[random.IntN(len(separators))] + words[random.IntN(len(words))]
		}
		return text
	}
	for range 300 {
		k := NewRef(HTTPRouteKind, name("-", "--"), name("-", "--", "."))
		for _, made := range []struct {
			name, idPrefix string
			limit          int
		}{
			{serviceName(k), "svc-", 40},
			{ListenerName(k, ListenerSpec{Port: 65535, Protocol: types.ListenerProtocolHttps}), "listener-", 63},
			{GroupName("us", k, GroupKey{Service: k.ObjectKey}), "tg-", 128},
		} {
			Expect(made.name).To(And(MatchRegexp(`^[a-z0-9]+(-[a-z0-9]+)*$`), Not(HavePrefix(made.idPrefix))), "from %s", k)
			Expect(len(made.name)).To(And(BeNumerically(">=", 3), BeNumerically("<=", made.limit)), "from %s", k)
		}
	}
})
