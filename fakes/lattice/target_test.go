package lattice_test

import (
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a target", func() {
	var r *rig
	BeforeEach(func() { r = newRig() })

	It("is initial until its first check, which alone decides", func() {
		r.setServing(podB, false)
		r.register(r.group, podA, podB)
		Expect(r.states()).To(HaveExactElements("INITIAL", "INITIAL"))
		Expect(r.statesAfter(interval)).To(HaveExactElements("HEALTHY", "UNHEALTHY"))
		Expect(r.kernel.Busy()).To(BeFalse())
	})

	It("turns unhealthy at its second failed check, and healthy at its fifth pass", func() {
		r.checked(podA)
		r.setServing(podA, false)
		Expect(r.statesAfter(interval)).To(ConsistOf("HEALTHY"))
		Expect(r.statesAfter(interval)).To(ConsistOf("UNHEALTHY"))
		r.setServing(podA, true)
		Expect(r.statesAfter(4 * interval)).To(ConsistOf("UNHEALTHY"))
		Expect(r.statesAfter(interval)).To(ConsistOf("HEALTHY"))
	})

	It("stays healthy through a failure that is shorter than the threshold", func() {
		r.checked(podA)
		r.setServing(podA, false)
		r.kernel.Advance(interval)
		r.setServing(podA, true)
		Expect(r.statesAfter(2 * interval)).To(ConsistOf("HEALTHY"))
	})

	It("follows the group's own interval and threshold", func() {
		r.setCheck(types.HealthCheckConfig{HealthCheckIntervalSeconds: new(int32(5)), UnhealthyThresholdCount: new(int32(3))})
		r.checked(podA)
		r.setServing(podA, false)
		Expect(r.statesAfter(10 * time.Second)).To(ConsistOf("HEALTHY"))
		Expect(r.statesAfter(5 * time.Second)).To(ConsistOf("UNHEALTHY"))
	})

	It("is unavailable while checks are off, and starts over when they are on", func() {
		r.checked(podA)
		r.setCheck(types.HealthCheckConfig{Enabled: new(false)})
		r.setServing(podA, false)
		Expect(r.statesAfter(time.Hour)).To(ConsistOf("UNAVAILABLE"))
		r.setCheck(types.HealthCheckConfig{Enabled: new(true)})
		Expect(r.states()).To(ConsistOf("INITIAL"))
	})

	It("is unused once no rule has its group", func() {
		r.register(r.group, podA)
		r.setDefault(answer(404))
		Expect(r.statesAfter(time.Hour)).To(ConsistOf("UNUSED"))
	})

	It("drains for a minute, however often it is deregistered", func() {
		r.checked(podA)
		r.deregister(podA)
		Expect(r.statesAfter(59 * time.Second)).To(ConsistOf("DRAINING"))
		r.deregister(podA)
		Expect(r.statesAfter(time.Second)).To(BeEmpty())
	})

	It("goes on draining whatever becomes of its pod and its group", func() {
		r.checked(podA)
		r.deregister(podA)
		r.setServing(podA, false)
		r.setDefault(answer(404))
		Expect(r.states()).To(ConsistOf("DRAINING"))
		Expect(r.statesAfter(time.Minute)).To(BeEmpty())
	})

	It("starts over if it is registered while it drains", func() {
		r.checked(podA)
		r.deregister(podA)
		r.register(r.group, podA)
		Expect(r.states()).To(ConsistOf("INITIAL"))
		Expect(r.statesAfter(time.Hour)).To(ConsistOf("HEALTHY"))
	})

	It("can be removed with no draining, and leaves no timer", func() {
		r.register(r.group, podA)
		r.RemoveTarget(r.TargetGroups()[0], podA)
		Expect(r.statesAfter(0)).To(BeEmpty())
		Expect(r.kernel.Busy()).To(BeFalse())
	})

	It("cannot have an address with a zone", func() {
		group := must(r.CreateTargetGroup(ctx, &sdk.CreateTargetGroupInput{Name: new("six"), Type: "IP", ClientToken: new("six"),
			Config: &types.TargetGroupConfig{Port: new(int32(80)), Protocol: "HTTP", VpcIdentifier: new("vpc-1"), IpAddressType: "IPV6"}})).Id
		r.kernel.Advance(time.Minute)
		Expect(r.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupIdentifier: group, Targets: []types.Target{{Id: new("2001:db8::1")}, {Id: new("2001:db8::1%eth0")}}})).To(
			And(HaveField("Successful", HaveLen(1)), HaveField("Unsuccessful", ConsistOf(HaveField("Id", HaveValue(HaveSuffix("%eth0")))))))
	})
})
