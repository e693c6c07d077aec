package multicluster

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
)

var (
	target = membership.Member{ID: "10.0.1.7", Port: 8080}
	only   = sets.New(target)
	none   = members{}
)

type states = map[membership.Member]membership.State

var _ = DescribeTable("a recorded target",
	func(known states, needed, assumed, kept members) {
		Expect(planRecord(only, needed, assumed, known)).To(Equal(kept))
	},
	Entry("stays while it is registered", states{target: membership.Healthy}, none, only, only),
	Entry("is dropped once it drains", states{target: membership.Draining}, none, only, none),
	Entry("is dropped once it is gone", states{}, none, only, none),
	Entry("stays if it is needed again", states{target: membership.Draining}, only, only, only),
	Entry("stays if the set has not been told of it yet", states{}, none, none, only),
)

var _ = DescribeTable("the ConfigMap's text",
	func(text, canonical string) {
		Expect(formatTargets(parseTargets(text))).To(Equal(canonical))
	},
	Entry("is sorted", "10.0.0.2:80, 10.0.0.1:80", "10.0.0.1:80,10.0.0.2:80"),
	Entry("has IPv6 addresses without brackets", "2001:DB8:0::1:443", "2001:db8::1:443"),
	Entry("has QUIC server IDs", "10.0.0.1:443:0x00AB", "10.0.0.1:443:0x00ab"),
	Entry("may have malformed items", ",nonsense,:80,i-1:70000,i-1:30080", "i-1:30080"),
)

var _ = DescribeTable("the last place in a capped group, once a binding has reserved it,",
	func(arn string, readAfter time.Duration, granted bool) {
		var r reservations
		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		Expect(r.reserve(&Tracker{arn: "web", listedAt: now}, []membership.Member{target}, 1, now)).To(BeTrue())
		now = now.Add(readAfter)
		Expect(r.reserve(&Tracker{arn: arn, listedAt: now}, []membership.Member{{ID: "10.0.1.8"}}, 1, now)).To(Equal(granted))
	},
	Entry("is refused to a sibling whose read may be stale", "web", sendDelay+consistency.RequestLanding-time.Second, false),
	Entry("is free if a later read does not show the target", "web", sendDelay+consistency.RequestLanding, true),
	Entry("does not count in another group", "api", time.Duration(0), true),
)
