package scenarios_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
)

// A nodeBug is planted in the real ENI controller. Every part is optional.
type nodeBug struct {
	env      func(*engine.Env)
	port     func(ec2.Port) ec2.Port
	around   func(reconcile.Reconciler) reconcile.Func
	declared func([]engine.Controller) []engine.Controller
}

func inNodes(t nodeBug) func() planted {
	return func() planted {
		p := planted{Harness: scenarios.Harness{Replaces: []string{"eni"}}}
		p.Controllers = func(env engine.Env, c scenarios.Cloud) []engine.Controller {
			ports := setup.Ports{EC2: c.EC2}
			if t.env != nil {
				t.env(&env)
			}
			if t.port != nil {
				ports.EC2 = t.port(ports.EC2)
			}
			all := setup.Controllers(c.Settings, ports)(env)
			if t.around != nil {
				all[0].Reconciler = t.around(all[0].Reconciler)
			}
			if t.declared != nil {
				all = t.declared(all)
			}
			return all
		}
		p.Generators = slices.DeleteFunc(scenarios.Generators(), func(g scenarios.Generator) bool { return g.Name != "generated-trunks" })
		p.Generators[0].Harness = new(p.Harness)
		return p
	}
}

type cachedLists struct {
	client.Reader
	cache client.Reader
}

func (r cachedLists) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return r.cache.List(ctx, list, opts...)
}

func listsFromCache(env *engine.Env) { env.Live = cachedLists{env.Live, env.Client} }

func noQuickRetry(correct reconcile.Reconciler) reconcile.Func {
	return func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		result, err := correct.Reconcile(ctx, req)
		if result.RequeueAfter < 500*time.Millisecond && result.RequeueAfter > 100*time.Millisecond {
			result.RequeueAfter = 0
		}
		return result, err
	}
}

// firstInstances shows each Node with the instance that its name first had.
type firstInstances struct {
	client.Client
	from  client.Reader
	first map[string]*corev1.Node
}

func (c firstInstances) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	err := c.from.Get(ctx, key, object, opts...)
	if node, is := object.(*corev1.Node); is && err == nil {
		if c.first[key.Name] == nil {
			c.first[key.Name] = node.DeepCopy()
		}
		node.Spec.ProviderID = c.first[key.Name].Spec.ProviderID
	}
	return err
}

func (c firstInstances) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.from.List(ctx, list, opts...)
}

func remembersInstances(env *engine.Env) {
	first := map[string]*corev1.Node{}
	env.Client, env.Live = firstInstances{env.Client, env.Client, first}, firstInstances{env.Client, env.Live, first}
}

// fastClock runs ten times too fast.
type fastClock struct {
	engine.Clock
	began time.Time
}

func (c fastClock) Now() time.Time { return c.began.Add(10 * c.Clock.Now().Sub(c.began)) }

func hastyClock(env *engine.Env) { env.Clock = fastClock{env.Clock, env.Clock.Now()} }

// clusterBlindPort shows every cluster's interfaces as ours.
type clusterBlindPort struct{ ec2.Port }

func (p clusterBlindPort) DescribeNetworkInterfaces(ctx context.Context, in *sdk.DescribeNetworkInterfacesInput, _ ...func(*sdk.Options)) (*sdk.DescribeNetworkInterfacesOutput, error) {
	out, err := p.Port.DescribeNetworkInterfaces(ctx, in)
	for i := 0; err == nil && i < len(out.NetworkInterfaces); i++ {
		for _, tag := range out.NetworkInterfaces[i].TagSet {
			if *tag.Key == vpc.ClusterTag {
				*tag.Value = "sim"
			}
		}
	}
	return out, err
}

type forgetfulPort struct {
	ec2.Port
	tries int
}

func (p *forgetfulPort) CreateNetworkInterface(ctx context.Context, in *sdk.CreateNetworkInterfaceInput, _ ...func(*sdk.Options)) (*sdk.CreateNetworkInterfaceOutput, error) {
	p.tries++
	in.ClientToken = new(fmt.Sprint(p.tries, (*in.ClientToken)[:32]))
	return p.Port.CreateNetworkInterface(ctx, in)
}

type hopefulTrunkPort struct{ ec2.Port }

func (p hopefulTrunkPort) AssociateTrunkInterface(ctx context.Context, in *sdk.AssociateTrunkInterfaceInput, _ ...func(*sdk.Options)) (*sdk.AssociateTrunkInterfaceOutput, error) {
	if out, err := p.Port.AssociateTrunkInterface(ctx, in); err == nil {
		return out, nil
	}
	return &sdk.AssociateTrunkInterfaceOutput{}, nil
}

func withoutAdmissionPolicy(all []engine.Controller) []engine.Controller {
	for i := range all[0].Hooks {
		all[0].Hooks[i].Policy = nil
	}
	return all
}

func withoutMissedPods(all []engine.Controller) []engine.Controller {
	return slices.DeleteFunc(all, func(c engine.Controller) bool { return c.Name == "eni-missed-pods" })
}

var _ = DescribeTable("chaos finds a pod without the groups of its policy", Label("planted"),
	func(declared func([]engine.Controller) []engine.Controller, message string) {
		finding, effort := inNodes(nodeBug{declared: declared})().find()
		AddReportEntry(fmt.Sprintf("%s, %d steps", effort, finding.Steps), ReportEntryVisibilityFailureOrVerbose)
		Expect(finding.Failure).To(And(HaveField("Invariant", BeEquivalentTo("converges")), HaveField("Message", ContainSubstring(message))))
	},
	Entry("that is admitted", withoutAdmissionPolicy, "was admitted with its node's security groups"),
	Entry("that is not reported", withoutMissedPods, "no current Warning SecurityGroupsMissing"),
)

// podBlindClient lists no pods.
type podBlindClient struct{ client.Client }

func (c podBlindClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if _, is := list.(*corev1.PodList); is {
		return nil
	}
	return c.Client.List(ctx, list, opts...)
}

func (c podBlindClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	if _, is := object.(*corev1.Pod); is {
		key.Name = "missing"
	}
	return c.Client.Get(ctx, key, object, opts...)
}

var _ = Describe("serving-kept, for a branch that someone else's pod claims,", func() {
	const (
		branch = "apply: [{kind: NodeGroup, name: pool, count: 1, labels: {vpc.amazonaws.com/has-trunk-attached: 'true'}}, " +
			"{kind: NetworkInterface, name: eni-trunk, type: trunk, instance: pool-1}, {kind: NetworkInterface, name: eni-branch-1, trunk: eni-trunk, vlan: 1, tags: {" +
			"'eks:eni:owner': eks-vpc-resource-controller, kubernetes.io/cluster/sim: owned, vpcresources.k8s.aws/trunk-eni-id: eni-trunk, vpcresources.k8s.aws/vlan-id: '1'}}]"
		claim = `apply: {apiVersion: v1, kind: Pod, metadata: {name: veteran, annotations: {vpc.amazonaws.com/pod-eni: ` +
			`'[{"eniId":"eni-branch-1","ifAddress":"02:00:0a:00:01:01","privateIp":"10.0.1.1","vlanId":1,"subnetCidr":"10.0.0.0/18"}]'}}, ` +
			`spec: {nodeName: pool-1, containers: [{name: app, image: app, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}]}}`
	)
	failures := func(bindingBug nodeBug, steps ...string) []scenarios.Failure {
		text := "apiVersion: towtank/v1\nkind: Scenario\nsteps:\n- " + strings.Join(steps, "\n- ")
		return must(inNodes(bindingBug)().Parse("testdata/inline.yaml", []byte(text)))[0].Run(ctx, scenarios.Options{Seed: 1}).Failures
	}

	It("excuses a request that was sent before the claim", func() {
		Expect(failures(nodeBug{}, `fault: {call: "ec2:DeleteNetworkInterface", effect: crashInFlight, by: 17s, times: 1}`, branch,
			"expect: {kind: Strike, within: 10m}", claim, "wait: 20s", "expect: {kind: NetworkInterface, name: eni-branch-1, count: 0}")).To(BeEmpty())
	})

	It("fails one that is sent soon after it", func() {
		blind := nodeBug{env: func(env *engine.Env) {
			env.Client = podBlindClient{env.Client}
			env.Live = env.Client
		}}
		Expect(failures(blind, branch, "wait: 55s", "fault: {webhook: /validate-v1-pod, effect: error}", claim, "wait: 20s")).To(
			ContainElement(HaveField("Invariant", "serving-kept")))
	})
})

var _ = It("unique allows the address of a branch that someone else deleted, just before its pod was told of it, to pass to another", func() {
	pod := func(name string) string {
		return "apply: {apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: {containers: [{name: c, image: c, resources: {limits: {vpc.amazonaws.com/pod-eni: 1}}}]}}"
	}
	text := "apiVersion: towtank/v1\nkind: Scenario\nsteps:\n- " + strings.Join([]string{
		"apply: {kind: NodeGroup, name: pool, count: 1, trunk: true}", "settle", `fault: {call: "kube:PatchPod", effect: delay, by: 2s, times: 1}`, pod("a"),
		"expect: {kind: Strike, within: 10s}", "delete: {kind: NetworkInterface, where: {type: branch}}", "wait: 5s", pod("b"),
	}, "\n- ")
	Expect(must(scenarios.Parse("testdata/inline.yaml", []byte(text)))[0].Run(ctx, scenarios.Options{Seed: 1}).Err()).To(Succeed())
})
