package scenarios

import (
	"context"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/setup"
)

// A bug is planted around the real controller. Every part is optional.
type bug struct {
	// cloud replaces the controller's ELBv2 port.
	cloud func(elbv2.Port) elbv2.Port
	// before runs ahead of each reconcile of a binding.
	before func(ctx context.Context, env engine.Env, cloud elbv2.Port, b *v1beta1.TargetGroupBinding)
	// instead takes the place of each reconcile.
	instead func(ctx context.Context, env engine.Env, b *v1beta1.TargetGroupBinding) error
	// declared changes the declaration.
	declared func(*engine.Controller)
}

func (planted bug) controllers(settings setup.Settings, ports setup.Ports) engine.Factory {
	if planted.cloud != nil {
		ports.ELBv2 = planted.cloud(ports.ELBv2)
	}
	return func(env engine.Env) []engine.Controller {
		all := setup.Controllers(settings, ports)(env)
		correct := all[0].Reconciler
		all[0].Reconciler = reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
			if b := (&v1beta1.TargetGroupBinding{}); planted.before != nil && env.Live.Get(ctx, req.NamespacedName, b) == nil {
				planted.before(ctx, env, ports.ELBv2, b)
			}
			if b := (&v1beta1.TargetGroupBinding{}); planted.instead != nil && env.Live.Get(ctx, req.NamespacedName, b) == nil {
				return reconcile.Result{}, planted.instead(ctx, env, b)
			}
			return correct.Reconcile(ctx, req)
		})
		if planted.declared != nil {
			planted.declared(&all[0])
		}
		return all
	}
}

// lyingCloud swallows some writes, and passes reads through a function.
type lyingCloud struct {
	elbv2.Port
	noRegister, noDeregister bool
	health                   func(*types.TargetHealth)
	checkInterval            *int32
}

func lying(lie lyingCloud) bug {
	return bug{cloud: func(truth elbv2.Port) elbv2.Port {
		lie.Port = truth
		return lie
	}}
}

func (c lyingCloud) RegisterTargets(ctx context.Context, in *sdk.RegisterTargetsInput, _ ...func(*sdk.Options)) (*sdk.RegisterTargetsOutput, error) {
	if c.noRegister {
		return &sdk.RegisterTargetsOutput{}, nil
	}
	return c.Port.RegisterTargets(ctx, in)
}

func (c lyingCloud) DeregisterTargets(ctx context.Context, in *sdk.DeregisterTargetsInput, _ ...func(*sdk.Options)) (*sdk.DeregisterTargetsOutput, error) {
	if c.noDeregister {
		return &sdk.DeregisterTargetsOutput{}, nil
	}
	return c.Port.DeregisterTargets(ctx, in)
}

func (c lyingCloud) DescribeTargetHealth(ctx context.Context, in *sdk.DescribeTargetHealthInput, _ ...func(*sdk.Options)) (*sdk.DescribeTargetHealthOutput, error) {
	out, err := c.Port.DescribeTargetHealth(ctx, in)
	for i := 0; err == nil && c.health != nil && i < len(out.TargetHealthDescriptions); i++ {
		c.health(out.TargetHealthDescriptions[i].TargetHealth)
	}
	return out, err
}

func (c lyingCloud) DescribeTargetGroups(ctx context.Context, in *sdk.DescribeTargetGroupsInput, _ ...func(*sdk.Options)) (*sdk.DescribeTargetGroupsOutput, error) {
	out, err := c.Port.DescribeTargetGroups(ctx, in)
	if err == nil && c.checkInterval != nil {
		out.TargetGroups[0].HealthCheckIntervalSeconds = c.checkInterval
	}
	return out, err
}

func deregisters(group string) bug {
	return bug{before: func(ctx context.Context, env engine.Env, cloud elbv2.Port, _ *v1beta1.TargetGroupBinding) {
		if groups, err := cloud.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{Names: []string{group}}); err == nil && env.Clock.Now().Minute() > 2 {
			_, err = cloud.DeregisterTargets(ctx, &sdk.DeregisterTargetsInput{
				TargetGroupArn: groups.TargetGroups[0].TargetGroupArn, Targets: []types.TargetDescription{{Id: new("10.0.0.5"), Port: new(int32(8080))}},
			})
			Expect(err).NotTo(HaveOccurred())
		}
	}}
}

// edits changes the binding before each reconcile. A conflict leaves it to the next.
func edits(change func(engine.Env, *v1beta1.TargetGroupBinding)) bug {
	return bug{before: func(ctx context.Context, env engine.Env, _ elbv2.Port, b *v1beta1.TargetGroupBinding) {
		change(env, b)
		_ = env.Client.Update(ctx, b)
	}}
}

var dropsPodConditions = bug{before: func(ctx context.Context, env engine.Env, _ elbv2.Port, _ *v1beta1.TargetGroupBinding) {
	var pods corev1.PodList
	Expect(env.Live.List(ctx, &pods)).To(Succeed())
	for _, pod := range pods.Items {
		pod.Status.Conditions = nil
		_ = env.Client.Status().Update(ctx, &pod)
	}
}}

var noTimers = bug{declared: func(c *engine.Controller) {
	correct := c.Reconciler
	c.Reconciler = reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		_, err := correct.Reconcile(ctx, req)
		return reconcile.Result{}, err
	})
}}

var _ = DescribeTable("an invariant fires on a planted bug, and not without it",
	func(invariant string, planted bug, scenario func() *Scenario) {
		s := scenario()
		for seed := range uint64(3) {
			Expect(s.seeded(seed)).To(pass())
			result := s.under(planted.controllers, seed)
			Expect(result.Failures).To(HaveExactElements(And(HaveField("Invariant", invariant), HaveField("Trace", Not(BeEmpty())))))
		}
	},
	Entry("no-panic: a nil dereference in a reconcile", "no-panic",
		edits(func(_ engine.Env, b *v1beta1.TargetGroupBinding) { b.Spec.Networking.Ingress = nil }), steps()),
	Entry("no-panic: in an index", "no-panic", bug{declared: func(c *engine.Controller) {
		c.Indexes = append(c.Indexes, engine.IndexOf(&corev1.Pod{}, "ip", func(p *corev1.Pod) []string { return []string{p.Status.PodIPs[0].IP} }))
	}}, steps()),
	Entry("foreign-untouched: a group with no binding", "foreign-untouched", deregisters("other"),
		steps("apply: [{kind: TargetGroup, name: other}, {kind: Target, group: other, id: 10.0.0.5, port: 8080}]", "wait: 10m")),
	Entry("foreign-untouched: another's finalizer", "foreign-untouched",
		edits(func(_ engine.Env, b *v1beta1.TargetGroupBinding) {
			b.Finalizers = slices.DeleteFunc(b.Finalizers, func(f string) bool { return f != v1beta1.Finalizer })
		}),
		steps("patch: {kind: TargetGroupBinding, with: {metadata: {finalizers: [example.com/mine, elbv2.k8s.aws/resources]}}}")),
	Entry("foreign-untouched: the kubelet's conditions", "foreign-untouched", dropsPodConditions, steps()),
	Entry("serving-kept: a needed target", "serving-kept", deregisters("web"), steps("wait: 10m")),
	Entry("gate-honest: initial taken for healthy", "gate-honest",
		lying(lyingCloud{health: func(h *types.TargetHealth) { *h = types.TargetHealth{State: types.TargetHealthStateEnumHealthy} }}), steps()),
	Entry("gate-honest: health inherited with an address", "gate-honest",
		lying(lyingCloud{checkInterval: new(int32(0))}), func() *Scenario { return load("reused-address") }),
	Entry("status-true: a registration that was never sent", "status-true", lying(lyingCloud{noRegister: true}), steps()),
	Entry("converges: a departed pod stays registered", "converges", lying(lyingCloud{noDeregister: true}), steps("scale: {name: web, replicas: 1}")),
	Entry("converges: a wait that relies on a later event", "converges", noTimers, steps()),
	Entry("no-leak: the finalizer goes before the targets", "no-leak", lying(lyingCloud{noDeregister: true}), steps("delete: {kind: TargetGroupBinding}")),
	Entry("quiescent: a timestamp written at every drift check", "quiescent",
		edits(func(env engine.Env, b *v1beta1.TargetGroupBinding) {
			metav1.SetMetaDataAnnotation(&b.ObjectMeta, "elbv2.k8s.aws/checked", env.Clock.Now().Truncate(time.Minute).String())
		}), steps()),
)

func steps(more ...string) func() *Scenario { return func() *Scenario { return serving(more...) } }

var _ = It("an obstacle excuses only a binding that reports it", func() {
	s := inline("apply: [{kind: TargetGroup, name: web}, binding.yaml]", "settle", "delete: {kind: TargetGroup}")
	Expect(s.seeded(1)).To(pass())
	Expect(s.under(noTimers.controllers, 0).Failures).
		To(HaveExactElements(HaveField("Message", ContainSubstring(`no current condition or Warning mentions "TargetGroupNotFound"`))))
})

var _ = It("another program may follow the Warning of an obstacle with a success, but must give it", func(ctx context.Context) {
	posting := func(eventTypes ...string) *Scenario {
		return inline("apply: [{kind: TargetGroup, name: web}, binding.yaml]", "delete: {kind: Service}").with(bug{
			instead: func(ctx context.Context, env engine.Env, b *v1beta1.TargetGroupBinding) error {
				for _, eventType := range eventTypes {
					env.Events("other").Event(b, eventType, "Anything", "in its own words")
				}
				controllerutil.AddFinalizer(b, v1beta1.Finalizer)
				return env.Client.Update(ctx, b)
			},
		}.controllers)
	}
	Expect(posting(corev1.EventTypeWarning, corev1.EventTypeNormal).RunAsDropIn(ctx)).To(pass())
	Expect(posting(corev1.EventTypeNormal).RunAsDropIn(ctx).Err()).To(MatchError(ContainSubstring("it has an obstacle")))
})

var _ = It("another program's Warning reports no obstacle that comes after the world has converged", func(ctx context.Context) {
	warnsOnce := noTimers
	warned := false
	warnsOnce.before = func(_ context.Context, env engine.Env, _ elbv2.Port, b *v1beta1.TargetGroupBinding) {
		if !warned {
			env.Events("other").Event(b, corev1.EventTypeWarning, "Conflict", "it will pass")
		}
		warned = true
	}
	s := inline("apply: [{kind: TargetGroup, name: web}, binding.yaml]", "settle", "delete: {kind: TargetGroup}")
	Expect(s.with(warnsOnce.controllers).RunAsDropIn(ctx).Err()).To(MatchError(ContainSubstring("it has an obstacle")))
})

var _ = Describe("without its webhooks, the controller", func() {
	unguarded := bug{declared: func(c *engine.Controller) { c.Hooks = nil }}.controllers
	const arn = `"arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/web/1"`
	binding := func(name, spec string) string {
		return "apply: {apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: " + name + "}, spec: {targetGroupARN: " + arn + ", " + spec + "}}"
	}
	reports := func(name, reason string) string {
		return "expect: {kind: TargetGroupBinding, name: " + name + ", where: {status: {conditions: [{reason: " + reason + "}]}}}"
	}

	It("reports a binding with no target type", func() {
		Expect(inline(binding("a", "serviceRef: {name: web, port: 80}"), "settle", reports("a", "InvalidSpec")).under(unguarded, 0)).To(pass())
	})

	It("serves only the older of two bindings of one group", func() {
		Expect(inline(
			"apply: [{kind: TargetGroup, name: web, arn: "+arn+"}, pods.yaml, "+
				"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}]",
			binding("old", "targetType: ip, serviceRef: {name: web, port: 80}"), "settle",
			binding("new", "targetType: ip, serviceRef: {name: absent, port: 80}"), "settle", reports("new", "TargetGroupInUse"),
			"delete: {kind: TargetGroupBinding, name: new}", "settle", "expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}",
		).under(unguarded, 0)).To(pass())
	})
})
