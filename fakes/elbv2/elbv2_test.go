package elbv2_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// A network is 10.0.0.0/16, where everything serves unless it is marked down.
type network map[string]bool

func (network) HasVPC(string) bool { return true }

func (network) Locate(_ string, ip netip.Addr) (string, bool) {
	return "zone-a", netip.MustParsePrefix("10.0.0.0/16").Contains(ip)
}

func (down network) Instance(_, id string) (string, bool) { return "zone-a", !down[id] }

func (down network) Reach(target elbv2.Key) elbv2.Reach {
	if down[target.ID] {
		return elbv2.Reach{}
	}
	return elbv2.Reach{Served: 1}
}

func failWith(code string) OmegaMatcher { return WithTransform(cloud.Code, Equal(code)) }

func targets(ids ...string) (all []types.TargetDescription) {
	for _, id := range ids {
		all = append(all, types.TargetDescription{Id: &id})
	}
	return all
}

var _ = Describe("fake ELBv2", func() {
	const a, b = "10.0.0.1", "10.0.0.2"
	var (
		ctx   = context.Background()
		k     *sim.Kernel
		down  network
		fake  *elbv2.Fake
		group elbv2.Group
	)
	BeforeEach(func() {
		k, down = sim.New(sim.Options{Seed: 1}), network{}
		DeferCleanup(k.Close)
		fake, group = elbv2.New(k, down), elbv2.DefaultGroup("web", elbv2.ALB, "us-west-2", "111122223333", "vpc")
	})
	create := func() { Expect(fake.PutGroup(group)).To(Succeed()) }
	register := func(ids ...string) error {
		_, err := fake.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupArn: &group.ARN, Targets: targets(ids...)})
		return err
	}
	deregister := func(ids ...string) error {
		_, err := fake.DeregisterTargets(ctx, &sdk.DeregisterTargetsInput{TargetGroupArn: &group.ARN, Targets: targets(ids...)})
		return err
	}
	health := func(id string) string {
		out, err := fake.DescribeTargetHealth(ctx, &sdk.DescribeTargetHealthInput{TargetGroupArn: &group.ARN, Targets: targets(id)})
		Expect(err).NotTo(HaveOccurred())
		h := out.TargetHealthDescriptions[0].TargetHealth
		return fmt.Sprint(h.State, " ", h.Reason)
	}
	after := func(d time.Duration, id string) string { k.Advance(d); return health(id) }
	healthy := func(ids ...string) {
		create()
		Expect(register(ids...)).To(Succeed())
		k.Advance(5 * time.Minute)
	}
	set := func(id string, isDown bool) { down[id] = isDown; fake.Changed(id) }

	It("takes a target through its life, and rests in between", func() {
		create()
		Expect(health(a)).To(Equal("unused Target.NotRegistered"))
		Expect(register(a)).To(Succeed())
		Expect(after(9*time.Second, a)).To(Equal("initial Elb.RegistrationInProgress"))
		Expect(after(time.Second, a)).To(Equal("initial Elb.InitialHealthChecking"))
		Expect(after(30*time.Second, a)).To(Equal("healthy "))
		Expect(k.Busy()).To(BeFalse())

		Expect(register(a)).To(Succeed())
		Expect(health(a)).To(Equal("healthy "))
		Expect(deregister(a, b)).To(Succeed())
		Expect(after(299*time.Second, a)).To(Equal("draining Target.DeregistrationInProgress"))
		Expect(after(time.Second, a)).To(Equal("unused Target.NotRegistered"))
	})

	It("needs two failed checks to fall and five passes to recover", func() {
		healthy(a)
		set(a, true)
		Expect(after(30*time.Second, a)).To(Equal("healthy "))
		Expect(after(30*time.Second, a)).To(Equal("unhealthy Target.FailedHealthChecks"))
		set(a, false)
		Expect(after(120*time.Second, a)).To(HavePrefix("unhealthy"))
		Expect(after(30*time.Second, a)).To(Equal("healthy "))
	})

	It("needs one pass of a target that has never been healthy", func() {
		down[a] = true
		healthy(a)
		Expect(health(a)).To(HavePrefix("unhealthy"))
		set(a, false)
		Expect(after(30*time.Second, a)).To(Equal("healthy "))
	})

	Describe("with an unhealthy delay", func() {
		// fall makes a target fail just after a check, and returns when it is found unhealthy.
		fall := func(id string) time.Duration {
			set(id, true)
			k.Advance(time.Minute)
			return k.Elapsed()
		}
		BeforeEach(func() {
			group.UnhealthyDelay = 40 * time.Second
			group.RegistrationDelay = 0
			group.HealthCheck.FirstCheck = new(time.Duration(0))
		})

		It("has one of 30 s by default only for an NLB", func() {
			Expect(elbv2.DefaultGroup("web", elbv2.NLB, "", "", "").UnhealthyDelay).To(Equal(30 * time.Second))
			Expect(elbv2.DefaultGroup("web", elbv2.ALB, "", "", "").UnhealthyDelay).To(BeZero())
		})

		It("routes to a target for that long after it shows as unhealthy", func() {
			healthy(a, b)
			turned := fall(a)
			Expect(health(a)).To(HavePrefix("unhealthy"))
			k.Advance(time.Hour)
			Expect(fake.Outages(0)).To(ConsistOf(HaveField("End", turned+40*time.Second)))
		})

		It("routes to a stopped instance for that long after its checks have failed", func() {
			group.Type = types.TargetTypeEnumInstance
			healthy("i-0000000a", "i-0000000b")
			turned := fall("i-0000000a")
			k.Advance(time.Hour)
			Expect(fake.Outages(0)).To(ConsistOf(HaveField("End", turned+40*time.Second)))
		})

		It("never routes to a target that has not been healthy", func() {
			down[a] = true
			healthy(a, b)
			Expect(fake.Outages(0)).To(BeEmpty())
		})

		DescribeTable("stops routing to a target that is deregistered meanwhile",
			func(propagation, want time.Duration) {
				group.PropagationDelay = propagation
				healthy(a, b)
				turned := fall(a)
				Expect(deregister(a)).To(Succeed())
				k.Advance(time.Hour)
				Expect(fake.Outages(0)).To(ConsistOf(HaveField("End", turned+want)))
			},
			Entry("when that has propagated, if it is sooner", 15*time.Second, 15*time.Second),
			Entry("when the delay ends, if that is sooner", 2*time.Minute, 40*time.Second),
		)
	})

	Describe("behind security groups", func() {
		var blocked map[string]bool
		block := func(id string, is bool) {
			blocked[id] = is
			fake.BlockedChanged()
			k.Advance(10 * time.Second)
		}
		BeforeEach(func() {
			blocked = map[string]bool{}
			fake.Blocked = func(arn string, target elbv2.Key) bool { return arn == group.ARN && blocked[target.ID] }
		})

		It("loses a blocked target's share of requests, though it stays healthy", func() {
			healthy(a, b)
			block(a, true)
			Expect(after(5*time.Minute, a)).To(Equal("healthy "))
			block(a, false)
			Expect(fake.Outages(0)).To(ConsistOf(Equal(traffic.Outage{
				Group: "web", Cause: traffic.Blocked, Start: 300 * time.Second, End: 610 * time.Second, Share: 0.5, PeakSeconds: 310, TotalSeconds: 155,
			})))
		})

		It("loses those of a deregistered target only until that has propagated", func() {
			healthy(a, b)
			Expect(deregister(a)).To(Succeed())
			block(a, true)
			k.Advance(time.Minute)
			Expect(fake.Outages(0)).To(ConsistOf(HaveField("End", 300*time.Second+group.PropagationDelay)))
		})

		It("asks again when an address changes hands", func() {
			healthy(a)
			blocked[a] = true
			fake.Changed(a)
			k.Advance(time.Second)
			Expect(fake.Outages(0)).To(ConsistOf(HaveField("Cause", traffic.Blocked)))
		})

		It("counts a dead target's requests once", func() {
			healthy(a, b)
			set(a, true)
			block(a, true)
			Expect(fake.Outages(0)).To(ConsistOf(HaveField("Cause", traffic.DeadTarget)))
		})

		It("has no outage before a request has got through", func() {
			blocked[a] = true
			healthy(a)
			Expect(fake.EverServed()).To(BeFalse())
			block(a, false)
			Expect(fake.EverServed()).To(BeTrue())
			Expect(fake.Outages(0)).To(BeEmpty())
		})
	})

	It("starts a draining target over", func() {
		healthy(a)
		Expect(errors.Join(deregister(a), register(a))).To(Succeed())
		Expect(health(a)).To(HavePrefix("initial"))
		Expect(after(time.Hour, a)).To(Equal("healthy "))
	})

	Describe("a target that fails its checks, in a group that keeps its connections", func() {
		BeforeEach(func() {
			group.KeepUnhealthyConnections, group.UnhealthyDraining = true, 10*time.Minute
			healthy(a)
			set(a, true)
			Expect(after(time.Minute, a)).To(Equal("unhealthy.draining Target.FailedHealthChecks"))
		})

		It("turns unhealthy after the interval", func() {
			Expect(after(9*time.Minute-time.Second, a)).To(HavePrefix("unhealthy.draining"))
			Expect(after(time.Minute, a)).To(Equal("unhealthy Target.FailedHealthChecks"))
		})

		It("is still registered, and can recover", func() {
			Expect(register(a)).To(Succeed())
			Expect(health(a)).To(HavePrefix("unhealthy.draining"))
			set(a, false)
			Expect(after(time.Hour, a)).To(Equal("healthy "))
		})

		It("drains like any other once it is deregistered", func() {
			Expect(deregister(a)).To(Succeed())
			Expect(health(a)).To(Equal("draining Target.DeregistrationInProgress"))
			Expect(after(time.Hour, a)).To(Equal("unused Target.NotRegistered"))
		})
	})

	It("sends requests to an instance that is off until its checks have failed", func() {
		group.Type = types.TargetTypeEnumInstance
		healthy("i-1", "i-2")
		set("i-1", true)
		Expect(after(time.Hour, "i-1")).To(Equal("unused Target.InvalidState"))
		outages := fake.Outages(0)
		Expect(outages).To(HaveExactElements(And(HaveField("Cause", traffic.DeadTarget), HaveField("Share", 0.5))))
		Expect(outages[0].End - outages[0].Start).To(BeNumerically("~", 45*time.Second, 15*time.Second))
	})

	It("has the remaining states", func() {
		group.Type = types.TargetTypeEnumInstance
		healthy("i-1")
		set("i-1", true)
		Expect(health("i-1")).To(Equal("unused Target.InvalidState"))
		set("i-1", false)
		group.HealthCheck.Disabled = true
		create()
		Expect(after(time.Minute, "i-1")).To(Equal("unavailable Target.HealthCheckDisabled"))
		group.Balancer = elbv2.NoBalancer
		create()
		Expect(health("i-1")).To(Equal("unused Target.NotInUse"))
	})

	It("registers all of a batch or none, and returns the SDK's error types", func() {
		Expect(register(a)).To(BeAssignableToTypeOf(&types.TargetGroupNotFoundException{}))
		group.Type, group.MaxTargets, down["i-3"] = types.TargetTypeEnumInstance, 2, true
		create()
		Expect(register("i-1", "i-3")).To(BeAssignableToTypeOf(&types.InvalidTargetException{}))
		Expect(register("i-1", "i-2", "i-4")).To(BeAssignableToTypeOf(&types.TooManyTargetsException{}))
		Expect(fake.Targets(group.ARN)).To(BeEmpty())
	})

	It("holds an NLB to its quota for a zone, and an id to its ports", func() {
		group.MaxTargetsPerZone, group.MaxPortsPerID = 2, 1
		healthy(a)
		Expect(fake.AddTarget(group.ARN, types.TargetDescription{Id: new(a), Port: new(int32(81))})).To(failWith("TooManyRegistrationsForTargetId"))
		Expect(register(b, "10.0.0.3")).To(failWith("TooManyTargets"))
	})

	DescribeTable("refuses as invalid",
		func(target types.TargetDescription) {
			group.CrossZone = false
			create()
			Expect(fake.AddTarget(group.ARN, target)).To(failWith("ValidationError"))
		},
		Entry("the wrong family", types.TargetDescription{Id: new("2001:db8::1")}),
		Entry("an instance among addresses", types.TargetDescription{Id: new("i-1")}),
		Entry("a port out of range", types.TargetDescription{Id: new(a), Port: new(int32(0))}),
		Entry("a public address", types.TargetDescription{Id: new("192.0.2.1"), AvailabilityZone: new("zone-a")}),
		Entry("an outside address with no zone", types.TargetDescription{Id: new("172.16.0.1")}),
		Entry("zone all without cross-zone balancing", types.TargetDescription{Id: new("172.16.0.1"), AvailabilityZone: new("all")}),
	)

	It("throttles past a bucket's size, and refills it", func() {
		create()
		for range 20 {
			Expect(register(a)).To(Succeed())
		}
		Expect(register(a)).To(failWith("Throttling"))
		for range 20 {
			health(a)
		}
		Expect(fake.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{})).Error().To(failWith("Throttling"))
		k.Advance(250 * time.Millisecond)
		Expect(register(a)).To(Succeed())
		Expect(register(a)).To(failWith("Throttling"))
	})

	It("pages through groups, and says what it does not model", func() {
		for _, name := range []string{"c", "a", "b"} {
			Expect(fake.PutGroup(elbv2.DefaultGroup(name, elbv2.NLB, "us-west-2", "111122223333", "vpc"))).To(Succeed())
		}
		var pages [][]string
		for pager := sdk.NewDescribeTargetGroupsPaginator(fake, &sdk.DescribeTargetGroupsInput{PageSize: new(int32(2))}); pager.HasMorePages(); {
			page, err := pager.NextPage(ctx)
			Expect(err).NotTo(HaveOccurred())
			var names []string
			for _, g := range page.TargetGroups {
				names = append(names, *g.TargetGroupName)
			}
			pages = append(pages, names)
		}
		Expect(pages).To(Equal([][]string{{"a", "b"}, {"c"}}))
		Expect(fake.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{LoadBalancerArn: new("x")})).Error().To(MatchError(errors.ErrUnsupported))
	})

	It("describes at most 20 named groups, and none if one is missing", func() {
		var names []string
		for i := range 21 {
			group = elbv2.DefaultGroup(fmt.Sprint("web-", i), elbv2.ALB, "us-west-2", "111122223333", "vpc")
			create()
			names = append(names, group.Name)
		}
		describe := func(names ...string) (*sdk.DescribeTargetGroupsOutput, error) {
			return fake.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{Names: names})
		}
		Expect(describe(names[:20]...)).To(HaveField("TargetGroups", HaveLen(20)))
		Expect(describe(names...)).Error().To(failWith("ValidationError"))
		Expect(describe(names[0], "missing")).Error().To(failWith("TargetGroupNotFound"))
	})

	It("shows stale reads the past", func() {
		healthy(a)
		Expect(deregister(a)).To(Succeed())
		k.Inject(sim.Fault{Reads: "elbv2", Effect: sim.Stale, Lag: time.Minute})
		reader, seen := k.NewProcess("reader"), ""
		reader.UnderTest = true
		reader.Go(sim.Activity{}, func() { seen = health(a) })
		Expect(after(time.Second, a)).To(HavePrefix("draining"))
		Expect(seen).To(Equal("healthy "))
	})

	Describe("measures", func() {
		outage := func(cause traffic.Cause, lasting time.Duration, share float64) OmegaMatcher {
			return And(HaveField("Cause", cause), HaveField("Share", share), WithTransform(func(o traffic.Outage) time.Duration { return o.End - o.Start }, Equal(lasting)))
		}

		It("requests to a dead target until its deregistration has propagated", func() {
			healthy(a, b)
			Expect(deregister(a)).To(Succeed())
			k.Advance(5 * time.Second)
			set(a, true)
			k.Advance(time.Hour)
			Expect(fake.Outages(0)).To(ConsistOf(outage(traffic.DeadTarget, 10*time.Second, 0.5)))
		})

		It("an empty group, from the end of propagation to a new target's registration", func() {
			healthy(a)
			Expect(deregister(a)).To(Succeed())
			k.Advance(time.Minute)
			Expect(register(b)).To(Succeed())
			k.Advance(time.Hour)
			Expect(fake.Outages(0)).To(ConsistOf(outage(traffic.NoTarget, 55*time.Second, 1)))
		})

		It("one span while a group fails open, with the worst share since any moment", func() {
			healthy(a, b)
			set(a, true)
			set(b, true)
			k.Advance(10 * time.Minute)
			since := k.Elapsed()
			set(b, false) // It serves at once, though it stays unhealthy for five checks.
			k.Advance(time.Minute)
			Expect(fake.Outages(0)).To(ConsistOf(outage(traffic.DeadTarget, 11*time.Minute, 1)))
			Expect(fake.Outages(since)).To(ConsistOf(outage(traffic.DeadTarget, time.Minute, 0.5)))
		})

		It("nothing of a group that has never served", func() {
			down[a] = true
			healthy(a)
			Expect(fake.Outages(0)).To(BeEmpty())
		})
	})
})
