package lattice_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/traffic"
)

var _ = Describe("an outage", func() {
	var r *rig
	BeforeEach(func() { r = newRig() })
	outagesAfter := func(d time.Duration) []traffic.Outage {
		r.kernel.Advance(d)
		return r.Outages(0)
	}

	It("cannot begin before the group has served", func() {
		r.setServing(podA, false)
		r.checked(podA)
		Expect(outagesAfter(time.Hour)).To(BeEmpty())
		Expect(r.EverServed()).To(BeFalse())
	})

	It("lasts from a target's death until its checks notice", func() {
		r.checked(podA, podB)
		died := r.kernel.Elapsed()
		r.setServing(podA, false)
		Expect(outagesAfter(time.Hour)).To(ConsistOf(And(
			HaveField("Group", "web"), HaveField("Cause", traffic.DeadTarget), HaveField("Share", 0.5), HaveField("Ongoing", false),
			HaveField("Start", died), HaveField("End", And(BeNumerically(">", died+interval), BeNumerically("<=", died+2*interval))))))
	})

	It("does not follow from the death of a draining target", func() {
		r.checked(podA, podB)
		r.deregister(podA)
		r.setServing(podA, false)
		Expect(outagesAfter(time.Hour)).To(BeEmpty())
		Expect(r.EverServed()).To(BeTrue())
	})

	It("lasts from the last target's deregistration until another is healthy", func() {
		r.checked(podA)
		r.deregister(podA)
		r.register(r.group, podB)
		Expect(outagesAfter(0)).To(ConsistOf(And(HaveField("Cause", traffic.NoTarget), HaveField("Ongoing", true))))
		Expect(outagesAfter(interval)).To(ConsistOf(HaveField("Ongoing", false)))
	})

	It("ends when no service uses the group", func() {
		r.checked(podA)
		r.deregister(podA)
		r.kernel.Advance(time.Second)
		r.setDefault(answer(404))
		Expect(outagesAfter(time.Hour)).To(ConsistOf(HaveField("End", r.kernel.Elapsed()-time.Hour)))
	})
})
