package compute_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/traffic"
)

var _ = Describe("a backend service", func() {
	var r *rig
	BeforeEach(func() {
		r = newRig()
		r.use(compute.BackendService{Name: "edge"})
	})
	lastPass := func() time.Duration {
		at, ever := r.LastPass(podA.Addr())
		Expect(ever).To(BeTrue())
		return at
	}
	outage := func(cause traffic.Cause, start, end time.Duration, share float64) OmegaMatcher {
		return And(HaveField("Group", "edge"), HaveField("Cause", cause), HaveField("Start", start), HaveField("End", end), HaveField("Share", share))
	}

	It("judges a new endpoint by one check, and changes its mind after two", func() {
		r.setServing(podB, false)
		r.checked(web, podA, podB)
		r.kernel.Advance(time.Second)
		r.setServing(podA, false)
		r.setServing(podB, true)
		Expect(r.statesAfter(2*interval - time.Second - 1)).To(HaveExactElements(compute.Healthy, compute.Unhealthy))
		Expect(r.statesAfter(1)).To(HaveExactElements(compute.Unhealthy, compute.Healthy))
	})

	It("overlooks a short failure", func() {
		r.checked(web, podA)
		r.setServing(podA, false)
		r.kernel.Advance(interval)
		r.setServing(podA, true)
		Expect(r.statesAfter(time.Minute)).To(ConsistOf(compute.Healthy))
	})

	It("checks in its own time, keeps what it knows through a change, and takes that with it", func() {
		r.checked(web, podA)
		r.use(compute.BackendService{Name: "edge", DrainingTimeout: time.Minute})
		r.use(compute.BackendService{Name: "slow", FirstCheck: time.Minute})
		Expect(r.statesAfter(time.Minute - 1)).To(HaveLen(1))
		Expect(r.statesAfter(1)).To(HaveLen(2))
		r.RemoveBackendService("edge")
		Expect(r.Endpoints(web)[0].Healths).To(ConsistOf(compute.Health{BackendService: "slow", State: compute.Healthy}))
		Expect(r.BackendServices()).To(ConsistOf(And(HaveField("Name", "slow"), HaveField("Checks", compute.Centralized))))
	})

	It("remembers the last check that passed", func() {
		Expect(r.PutEndpoint(web, podA)).To(Succeed())
		_, ever := r.LastPass(podA.Addr())
		Expect(ever).To(BeFalse())
		r.kernel.Advance(firstCheck + interval + time.Second)
		Expect(lastPass()).To(Equal(firstCheck + interval))

		By("not crediting a new holder of the address before its own check")
		r.setServing(podA, false)
		r.kernel.Advance(interval)
		r.setServing(podA, true)
		Expect(lastPass()).To(Equal(firstCheck + interval))
		r.kernel.Advance(interval)
		r.RemoveEndpoint(web, podA)
		r.kernel.Advance(time.Minute)
		Expect(lastPass()).To(Equal(firstCheck + 3*interval))
	})

	DescribeTable("loses a dead endpoint's share of all zones until its checks notice",
		func(checks compute.Checks) {
			r.use(compute.BackendService{Name: "edge", Checks: checks})
			Expect(r.PutEndpoint(webB, podB)).To(Succeed())
			r.checked(web, podA)
			r.setServing(podA, false)
			r.kernel.Advance(time.Minute)
			Expect(r.Outages(0)).To(ConsistOf(outage(traffic.DeadTarget, firstCheck, firstCheck+2*interval, 0.5)))
		},
		Entry("centralized", compute.Centralized),
		Entry("or Envoy's", compute.Envoy),
	)

	It("sends nothing to an endpoint that drains, or is not yet checked", func() {
		r.use(compute.BackendService{Name: "edge", DrainingTimeout: time.Minute})
		r.checked(web, podA)
		must(r.attach(podB))
		must(r.detach(podA))
		r.kernel.Advance(operationTime)
		r.setServing(podA, false)
		r.kernel.Advance(time.Minute)
		Expect(r.Outages(0)).To(ConsistOf(outage(traffic.NoTarget, firstCheck+operationTime, 2*firstCheck+operationTime, 1)))
	})

	It("has no outage before it has served, or once it is gone", func() {
		r.kernel.Advance(time.Minute)
		Expect(r.EverServed()).To(BeFalse())
		r.checked(web, podA)
		Expect(r.EverServed()).To(BeTrue())
		r.RemoveNEG(web)
		r.kernel.Advance(time.Second)
		r.RemoveBackendService("edge")
		r.kernel.Advance(time.Minute)
		Expect(r.Outages(0)).To(ConsistOf(outage(traffic.NoTarget, time.Minute+firstCheck, time.Minute+firstCheck+time.Second, 1)))
	})
})
