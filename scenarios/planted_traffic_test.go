package scenarios_test

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
)

// A trafficBug makes a real controller lose requests, though it follows the cluster's objects.
type trafficBug func(*engine.Env, *setup.Settings, *setup.Ports)

func (t trafficBug) harness(controller string) scenarios.Harness {
	return scenarios.Harness{Replaces: []string{controller}, Controllers: func(env engine.Env, c scenarios.Cloud) []engine.Controller {
		ports := c.Ports()
		t(&env, &c.Settings, &ports)
		return setup.Controllers(c.Settings, ports)(env)
	}}
}

func (t trafficBug) in(controller, generator string) func() planted {
	return func() planted {
		p := planted{Harness: t.harness(controller)}
		p.Generators = slices.DeleteFunc(scenarios.Generators(), func(g scenarios.Generator) bool { return g.Name != generator })
		p.Generators[0].Harness = new(p.Harness)
		return p
	}
}

var (
	// breaksBeforeMaking has only the controller take the timeout for 0. The invariants go by the default.
	breaksBeforeMaking trafficBug = func(_ *engine.Env, s *setup.Settings, _ *setup.Ports) { s.ReplacementTimeout = 0 }
	dropsTaintedNodes  trafficBug = func(env *engine.Env, _ *setup.Settings, _ *setup.Ports) { env.Client = taintBlindClient{env.Client} }
	believesSilence    trafficBug = func(env *engine.Env, _ *setup.Settings, _ *setup.Ports) { env.Client = silenceClient{env.Client} }
	believesSlices     trafficBug = func(env *engine.Env, _ *setup.Settings, _ *setup.Ports) { env.Client = sliceBoundClient{env.Client} }
	takesAllForALBs    trafficBug = func(_ *engine.Env, _ *setup.Settings, p *setup.Ports) { p.ELBv2 = httpOnlyPort{p.ELBv2} }
)

// taintBlindClient takes a node that is marked for replacement for gone.
type taintBlindClient struct{ client.Client }

func (c taintBlindClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	err := c.Client.List(ctx, list, opts...)
	if nodes, is := list.(*corev1.NodeList); is {
		nodes.Items = slices.DeleteFunc(slices.Clone(nodes.Items), func(n corev1.Node) bool {
			return slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "karpenter.sh/disrupted" })
		})
	}
	return err
}

// silenceClient takes a pod that is not ready for one that has finished, even if only its node's silence makes it so.
type silenceClient struct{ client.Client }

func (c silenceClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	err := c.Client.Get(ctx, key, object, opts...)
	if pod, is := object.(*corev1.Pod); is && len(pod.Spec.ReadinessGates) == 0 && !scenarios.ConditionTrue(pod, corev1.PodReady) {
		pod.Status.Phase = corev1.PodFailed
	}
	return err
}

// sliceBoundClient finds no pod while the Service that is named like its app has no EndpointSlice with IPv4 addresses.
type sliceBoundClient struct{ client.Client }

func (c sliceBoundClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	err := c.Client.Get(ctx, key, object, opts...)
	pod, is := object.(*corev1.Pod)
	if err != nil || !is {
		return err
	}
	var published discoveryv1.EndpointSliceList
	var service corev1.Service
	name := client.ObjectKey{Namespace: pod.Namespace, Name: pod.Labels["app"]}
	if c.Client.Get(ctx, name, &service) != nil || c.List(ctx, &published, client.MatchingLabels{discoveryv1.LabelServiceName: name.Name}) != nil {
		return nil
	}
	if slices.ContainsFunc(published.Items, func(s discoveryv1.EndpointSlice) bool { return s.AddressType == discoveryv1.AddressTypeIPv4 }) {
		return nil
	}
	return apierrors.NewNotFound(corev1.Resource("pods"), key.Name)
}

// httpOnlyPort makes every group seem an ALB's, whose rules need not outlast its targets for long.
type httpOnlyPort struct{ elbv2.Port }

func (p httpOnlyPort) DescribeTargetGroups(ctx context.Context, in *sdk.DescribeTargetGroupsInput, _ ...func(*sdk.Options)) (*sdk.DescribeTargetGroupsOutput, error) {
	out, err := p.Port.DescribeTargetGroups(ctx, in)
	if err == nil {
		for i := range out.TargetGroups {
			out.TargetGroups[i].Protocol = types.ProtocolEnumHttp
		}
	}
	return out, err
}

var _ = DescribeTable("traffic-kept fails a library scenario when its bug is planted:",
	func(name, controller string, bindingBug trafficBug) {
		s := must(bindingBug.harness(controller).Load(name))[0]
		Expect(s.Run(ctx, scenarios.Options{Seed: 1}).Failures).To(ContainElement(HaveField("Invariant", "traffic-kept")))
	},
	Entry("selector-switch", "selector-switch", "targetgroup", breaksBeforeMaking),
	Entry("tainted-nodes", "tainted-nodes", "targetgroup", breaksBeforeMaking),
	Entry("neg-silent-nodes", "neg-silent-nodes", "neg", breaksBeforeMaking),
)

var _ = DescribeTable("an outage is blamed on",
	func(blame string, steps ...string) {
		result := sharingBug{}.scenario("", steps...).Run(ctx, scenarios.Options{Seed: 1})
		Expect(result.Err()).To(Succeed())
		Expect(result.Outages).To(And(Not(BeEmpty()), HaveEach(HaveField("Blame", blame))))
	},
	Entry("the manifests, for pods that stop serving", "manifests", "apply: {kind: App, name: web, healthy: false}", "settle"),
	Entry("the manifests, for a Service that is deleted", "manifests", "delete: {kind: Service, name: web}", "settle"),
	Entry("the cloud, for a lost machine", "cloud", "patch: {kind: Instance, name: default-1, with: {state: stopped}}", "settle"),
	Entry("the cloud, for targets that someone else removes", "cloud", "delete: {kind: Target}", "settle"),
	Entry("a fault, for a deregistration that it holds up", "fault",
		`fault: {call: "elbv2:DeregisterTargets", effect: error, for: 1m}`, "scale: {name: web, replicas: 2}", "wait: 1m", "settle"),
	Entry("a fault, for a controller that is stopped", "fault", "controller: stop", "scale: {name: web, replicas: 2}", "wait: 1m", "controller: start", "settle"),
)

var _ = It("traffic-kept fails a controller that revokes the rule of targets which have just moved to another port", func() {
	admit := func(port string) string {
		return "patch: {kind: TargetGroupBinding, with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: " + port + "}]}]}}}}"
	}
	steps := []string{admit("8080"), "settle", "wait: 10m", "patch: {kind: Service, name: web, with: {spec: {ports: [{port: 80, targetPort: 9090}]}}}", admit("9090"), "settle"}
	Expect(sharingBug{}.scenario("", steps...).Run(ctx, scenarios.Options{Seed: 1}).Err()).To(Succeed())
	result := sharingBug{groups: revokesFirst}.scenario("", steps...).Run(ctx, scenarios.Options{Seed: 1})
	Expect(result.Failures).To(ContainElement(HaveField("Invariant", "traffic-kept")))
})
