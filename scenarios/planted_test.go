package scenarios_test

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
)

var ctx = context.Background()

func must[T any](result T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return result
}

// A planted bug is a harness, and the campaign that is to find it there.
type planted struct {
	scenarios.Harness
	scenarios.Campaign
}

func inPools(f flaw, sweep bool) planted {
	p := planted{Harness: f.harness()}
	p.Scenarios, p.Sweep = must(p.Parse("pools.yaml", []byte(poolLife))), sweep
	// The pool controller makes no promise about these.
	p.Without = []string{"delay", "crashInFlight", "staleReads"}
	return p
}

// A bindingBug is planted in the real target-group controller. Every part is optional.
type bindingBug struct {
	port   func(elbv2.Port) elbv2.Port
	around func(engine.Env, reconcile.Reconciler) reconcile.Func
}

func withoutBugs(controllers ...string) scenarios.Harness {
	return scenarios.Harness{Replaces: controllers, Controllers: func(env engine.Env, c scenarios.Cloud) []engine.Controller {
		return setup.Controllers(c.Settings, c.Ports())(env)
	}}
}

func inBindings(t bindingBug) planted {
	p := planted{Harness: scenarios.Harness{Replaces: []string{"targetgroup"}}}
	p.Controllers = func(env engine.Env, c scenarios.Cloud) []engine.Controller {
		ports := c.Ports()
		if t.port != nil {
			ports.ELBv2 = t.port(ports.ELBv2)
		}
		all := setup.Controllers(c.Settings, ports)(env)
		if t.around != nil {
			all[0].Reconciler = t.around(env, all[0].Reconciler)
		}
		return all
	}
	p.Generators = scenarios.Generators()[:1]
	p.Generators[0].Harness = new(p.Harness)
	return p
}

// trustingPort makes a dead target seem to be found out at once.
type trustingPort struct{ elbv2.Port }

func (p trustingPort) DescribeTargetGroups(ctx context.Context, in *sdk.DescribeTargetGroupsInput, _ ...func(*sdk.Options)) (*sdk.DescribeTargetGroupsOutput, error) {
	out, err := p.Port.DescribeTargetGroups(ctx, in)
	if err == nil {
		out.TargetGroups[0].HealthCheckIntervalSeconds = new(int32(-3600))
	}
	return out, err
}

// hopefulPort takes a deregistration that failed for one that worked.
type hopefulPort struct{ elbv2.Port }

func (p hopefulPort) DeregisterTargets(ctx context.Context, in *sdk.DeregisterTargetsInput, _ ...func(*sdk.Options)) (*sdk.DeregisterTargetsOutput, error) {
	out, err := p.Port.DeregisterTargets(ctx, in)
	if cloud.Classify(err) == cloud.Refused {
		return out, err
	}
	return &sdk.DeregisterTargetsOutput{}, nil
}

// releasesAtOnce lets a binding go as soon as its group looks empty.
func releasesAtOnce(env engine.Env, correct reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		var b v1beta1.TargetGroupBinding
		deleted := env.Client.Get(ctx, req.NamespacedName, &b) == nil && b.DeletionTimestamp != nil
		result, err := correct.Reconcile(ctx, req)
		if before := b.DeepCopy(); deleted && err == nil && result.RequeueAfter > 5*time.Second {
			controllerutil.RemoveFinalizer(&b, v1beta1.Finalizer)
			err = client.IgnoreNotFound(env.Client.Patch(ctx, &b, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
		}
		return result, err
	}
}

func noDriftTimer(_ engine.Env, correct reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		result, err := correct.Reconcile(ctx, req)
		if result.RequeueAfter > 3*time.Minute {
			result.RequeueAfter = 0
		}
		return result, err
	}
}

// find plays a sweep, or up to 1,000 seeds, and stops at the first finding.
func (p planted) find() (finding scenarios.Finding, effort string) {
	GinkgoHelper()
	if p.Sweep {
		summary := must(p.Run(ctx))
		Expect(summary.Findings).NotTo(BeEmpty())
		return summary.Findings[0], fmt.Sprintf("a sweep of %d runs", len(summary.Runs))
	}
	for p.Seed, p.Seeds = 1, 50; p.Seed <= 1000; p.Seed += 50 {
		if summary := must(p.Run(ctx)); len(summary.Findings) > 0 {
			return summary.Findings[0], fmt.Sprint("seed ", summary.Runs[summary.Findings[0].First].Seed)
		}
	}
	Fail("1,000 seeds found nothing")
	return finding, ""
}

var _ = DescribeTable("a planted bug is found, and shrunk to a file that fails in the same way:", Label("planted"),
	func(invariant string, plant func() planted) {
		p := plant()
		finding, effort := p.find()
		AddReportEntry(fmt.Sprintf("%s, %s, %d steps to %d", finding.Failure.Invariant, effort, finding.StepsBefore, finding.Steps), ReportEntryVisibilityFailureOrVerbose)
		GinkgoWriter.Println(finding.Cause + "\n" + finding.Scenario)
		Expect(finding.Cause).To(HavePrefix(invariant + ": "))
		Expect(finding.Steps).To(BeNumerically("<=", 12))

		shrunk := must(p.Parse(finding.File, []byte(finding.Scenario)))[0]
		Expect(shrunk.Run(ctx, scenarios.Options{Seed: shrunk.Seed}).Failures).To(HaveExactElements(finding.Failure))
		correct := flawless.harness()
		if len(p.Replaces) > 0 {
			correct = withoutBugs(p.Replaces...)
		}
		Expect(must(correct.Parse(finding.File, []byte(finding.Scenario)))[0].Run(ctx, scenarios.Options{Seed: shrunk.Seed}).Err()).To(Succeed(),
			"the file must pass once the bug is fixed")
	},
	Entry("a create without a stable token", "pools-match-groups", func() planted { return inPools(unstableToken, true) }),
	Entry("an error that is never retried", "pools-match-groups", func() planted { return inPools(neverRetries, true) }),
	Entry("the finalizer removed before the delete", "pools-match-groups", func() planted { return inPools(releasesFirst, true) }),
	Entry("an id that is kept only in memory", "pools-match-groups", func() planted { return inPools(remembersInMemory, true) }),
	Entry("a reply used in spite of its error", "no-panic", func() planted { return inPools(ignoresError, true) }),
	Entry("the finalizer added after the create", "pools-match-groups", func() planted { return inPools(finalizerAfterCreate, false) }),
	Entry("creating for what a stale cache shows", "pools-match-groups", func() planted { return inPools(trustsCache, false) }),
	Entry("health inherited through a reused address", "gate-honest", func() planted {
		return inBindings(bindingBug{port: func(p elbv2.Port) elbv2.Port { return trustingPort{p} }})
	}),
	Entry("a failed write taken for done", "no-leak", func() planted {
		return inBindings(bindingBug{port: func(p elbv2.Port) elbv2.Port { return hopefulPort{p} }})
	}),
	Entry("a request in flight forgotten at a crash", "no-leak", func() planted { return inBindings(bindingBug{around: releasesAtOnce}) }),
	Entry("a wait that has no timer", "converges", func() planted { return inBindings(bindingBug{around: noDriftTimer}) }),
	Entry("a rule revoked before its replacement is authorized", "serving-kept", sharingBug{groups: revokesFirst}.in("generated-rules")),
	Entry("another cluster's rule taken for one's own", "foreign-untouched", sharingBug{groups: ignoresOwners}.in("generated-rules")),
	Entry("a clean-up that empties a shared group", "foreign-untouched", sharingBug{client: cleansUpAll}.in("generated-shared-groups")),
	Entry("a pod's absence from the cache taken for its end", "serving-kept", inNodes(nodeBug{env: listsFromCache})),
	Entry("a failed start that waits for the node's next event", "converges", inNodes(nodeBug{around: noQuickRetry})),
	Entry("a new instance under an old name that goes unnoticed", "converges", inNodes(nodeBug{env: remembersInstances})),
	Entry("a sweep with no cluster filter", "foreign-untouched", inNodes(nodeBug{port: func(p ec2.Port) ec2.Port { return clusterBlindPort{p} }})),
	Entry("a failed association taken for done", "status-true", inNodes(nodeBug{port: func(p ec2.Port) ec2.Port { return hopefulTrunkPort{p} }})),
	Entry("a cool-down that is cut short", "unique", inNodes(nodeBug{env: hastyClock})),
	Entry("a detached route that keeps its finalizer", "converges", inRoutes(routeBug{around: ignoresDetached})),
	Entry("a route that is never read again", "no-leak", inRoutes(routeBug{around: noDriftTimer})),
	Entry("third parties' tags stripped", "foreign-untouched", inRoutes(routeBug{port: func(p lattice.Port) lattice.Port { return strippingPort{p} }})),
	Entry("a failed read of tags that leaks the service", "no-leak", inRoutes(routeBug{port: func(p lattice.Port) lattice.Port { return leakingPort{p} }})),
	Entry("a Lattice gate opened before the first check", "gate-honest", inRoutes(routeBug{port: func(p lattice.Port) lattice.Port { return hastyPort{p} }})),
	Entry("all targets deregistered with one", "traffic-kept", inRoutes(routeBug{port: func(p lattice.Port) lattice.Port { return confusedPort{p} }})),
	Entry("an untagged VPC association taken for one's own", "foreign-untouched", inRoutes(routeBug{port: func(p lattice.Port) lattice.Port { return graspingPort{p} }})),
	Entry("an auth policy taken to be in force without IAM", "auth-kept", inRoutes(routeBug{port: func(p lattice.Port) lattice.Port { return trustingAuthPort{p} }})),
	Entry("an operation that is accepted, then fails, and is taken for done", "status-true", inNEGs(negBug{port: func(p compute.Port) compute.Port { return credulousPort{p} }})),
	Entry("another cluster's NEG taken for one's own", "foreign-untouched", inNEGs(negBug{port: func(p compute.Port) compute.Port { return ownerBlindPort{p} }})),
	Entry("a NEG in use that is left and forgotten", "no-leak", inNEGs(negBug{port: func(p compute.Port) compute.Port { return resignedPort{p} }})),
	Entry("a finalizer that goes before its NEGs", "no-leak", inNEGs(negBug{services: releasesRegardless})),
	Entry("a NEG that is never read again", "converges", inNEGs(negBug{zonals: noDriftTimer})),
	Entry("a checked NEG taken for an unchecked one", "gate-honest", inNEGs(negBug{port: func(p compute.Port) compute.Port { return healthBlindPort{p} }})),
	Entry("all endpoints detached with one", "serving-kept", inNEGs(negBug{port: func(p compute.Port) compute.Port { return sweepingPort{p} }})),
	Entry("a target group that loses its targets before others are healthy", "traffic-kept", breaksBeforeMaking.in("targetgroup", "generated-target-groups")),
	Entry("a Lattice group that does", "traffic-kept", breaksBeforeMaking.in("lattice", "generated-routes")),
	Entry("NEGs that do", "traffic-kept", breaksBeforeMaking.in("neg", "generated-negs")),
	Entry("the last nodes deregistered for a taint", "traffic-kept", dropsTaintedNodes.in("targetgroup", "generated-target-groups")),
	Entry("the pods of silent nodes detached", "traffic-kept", believesSilence.in("neg", "generated-negs")),
	Entry("a group emptied for a deleted EndpointSlice", "traffic-kept", believesSlices.in("targetgroup", "generated-target-groups")),
	Entry("an NLB's rules kept only as long as an ALB's", "traffic-kept", takesAllForALBs.in("targetgroup", "generated-rules")),
	Entry("a new token for each try of a create", "same-outcome", func() planted {
		p := inNodes(nodeBug{port: func(p ec2.Port) ec2.Port { return &forgetfulPort{Port: p} }})()
		p.Generators, p.Scenarios, p.Sweep = nil, must(p.Load("full-node")), true
		return p
	}),
)

var _ = It("the pool controller passes without a flaw", func() {
	p := inPools(flawless, true)
	p.Seeds = 1000
	Expect(must(p.Run(ctx)).Err()).To(Succeed())
})
