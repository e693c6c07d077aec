package lattice_test

import (
	"net/http"
	"net/netip"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/lattice"
)

var _ = Describe("a request", func() {
	var r *rig
	BeforeEach(func() { r = newRig() })
	route := func() (lattice.Fate, error) { return r.Route("web", lattice.Request{Port: 80, Path: "/api/v1"}) }
	reach := func(addresses ...netip.AddrPort) OmegaMatcher { return Equal(lattice.Fate{Targets: addresses}) }
	prefix := func(text string) *types.PathMatch {
		return &types.PathMatch{Match: &types.PathMatchTypeMemberPrefix{Value: text}}
	}
	exact := func(text string, caseSensitive bool) *types.PathMatch {
		return &types.PathMatch{Match: &types.PathMatchTypeMemberExact{Value: text}, CaseSensitive: &caseSensitive}
	}
	header := func(name string, match types.HeaderMatchType) []types.HeaderMatch {
		return []types.HeaderMatch{{Name: &name, Match: match}}
	}

	DescribeTable("to GET /api/v1 with X-Track: canary",
		func(match types.HttpMatch, matches bool) {
			r.addRule(1, match, answer(404))
			fate := must(r.Route("web", lattice.Request{Port: 80, Path: "/api/v1", Header: http.Header{"X-Track": {"canary"}}}))
			matched := fate.Priority == 1
			Expect(matched).To(Equal(matches))
		},
		Entry("matches a prefix that ends within a segment", types.HttpMatch{PathMatch: prefix("/ap")}, true),
		Entry("misses another prefix", types.HttpMatch{PathMatch: prefix("/v1")}, false),
		Entry("misses an exact path that it only begins with", types.HttpMatch{PathMatch: exact("/api", false)}, false),
		Entry("matches a path in another case", types.HttpMatch{PathMatch: exact("/API/v1", false)}, true),
		Entry("misses it if case counts", types.HttpMatch{PathMatch: exact("/API/v1", true)}, false),
		Entry("matches its method", types.HttpMatch{Method: new("GET")}, true),
		Entry("misses a rule of which one part fails", types.HttpMatch{Method: new("POST"), PathMatch: prefix("/")}, false),
		Entry("matches a header by its name in any case", types.HttpMatch{HeaderMatches: header("x-track", &types.HeaderMatchTypeMemberExact{Value: "canary"})}, true),
		Entry("matches a part of a header", types.HttpMatch{HeaderMatches: header("x-track", &types.HeaderMatchTypeMemberContains{Value: "nar"})}, true),
		Entry("misses a prefix that is in a header's middle", types.HttpMatch{HeaderMatches: header("x-track", &types.HeaderMatchTypeMemberPrefix{Value: "nar"})}, false),
		Entry("misses a header that it lacks", types.HttpMatch{HeaderMatches: header("x-user", &types.HeaderMatchTypeMemberPrefix{Value: "c"})}, false),
	)

	It("takes the lowest priority that matches, not the longest path", func() {
		r.addRule(20, types.HttpMatch{PathMatch: prefix("/api/v1")}, answer(404))
		r.addRule(10, types.HttpMatch{PathMatch: prefix("/")}, answer(500))
		Expect(route()).To(Equal(lattice.Fate{Priority: 10, Status: 500}))
	})

	It("gets 503 while targets are only initial or draining", func() {
		r.checked(podA)
		r.deregister(podA)
		r.register(r.group, podB)
		Expect(route()).To(Equal(lattice.Fate{Status: 503}))
	})

	It("goes to healthy targets, or to all if all are unhealthy", func() {
		r.setServing(podB, false)
		r.checked(podA, podB)
		Expect(route()).To(reach(podA))
		r.setServing(podA, false)
		r.kernel.Advance(2 * interval)
		Expect(route()).To(reach(podA, podB))
	})

	It("goes to targets that are not checked", func() {
		r.setCheck(types.HealthCheckConfig{Enabled: new(false)})
		r.register(r.group, podA)
		Expect(route()).To(reach(podA))
	})

	It("can go to each group that has a weight, even an empty one", func() {
		canary := r.newGroup("canary")
		r.setDefault(forward(share(r.group, 9), share(canary, 1)))
		r.checked(podA)
		Expect(route()).To(Equal(lattice.Fate{Targets: []netip.AddrPort{podA}, Status: 503}))
		r.register(canary, podB)
		r.kernel.Advance(interval)
		Expect(route()).To(reach(podA, podB))
		r.setDefault(forward(share(r.group, 0), share(canary, 1)))
		Expect(route()).To(reach(podB))
	})

	It("needs an active service that listens on its port", func() {
		Expect(r.Route("api", lattice.Request{Port: 80})).Error().To(MatchError("there is no Lattice service api"))
		Expect(r.Route("web", lattice.Request{Port: 443})).Error().To(MatchError(ContainSubstring("no listener on port 443")))
		must(r.DeleteService(ctx, &sdk.DeleteServiceInput{ServiceIdentifier: r.service}))
		Expect(route()).Error().To(MatchError(ContainSubstring("is DELETE_IN_PROGRESS")))
	})
})
