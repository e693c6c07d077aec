package scenarios

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/setup"
)

func withSettings(settings string, steps ...string) *Scenario {
	GinkgoHelper()
	loaded, err := Parse("testdata/inline.yaml", []byte("settings: {"+settings+"}\n"+header+"- "+strings.Join(steps, "\n- ")))
	Expect(err).NotTo(HaveOccurred())
	return loaded[0]
}

// measured runs a scenario, and returns every value recorded, by metric and labels.
func measured(s *Scenario) map[string][]float64 {
	GinkgoHelper()
	values := map[string][]float64{}
	Expect(s.under(func(s setup.Settings, p setup.Ports) engine.Factory {
		return func(env engine.Env) []engine.Controller {
			env.Metrics = func(m engine.Metric) engine.Instrument {
				return func(value float64, labels ...string) {
					Expect(labels).To(HaveLen(len(m.Labels)))
					if name := strings.Join(append([]string{m.Name}, labels...), " "); value != 0 {
						values[name] = append(values[name], value)
					}
				}
			}
			return setup.Controllers(s, p)(env)
		}
	}, 1)).To(pass())
	return values
}

// A rewording port fails its first reads, each time in other words.
type rewording struct {
	elbv2.Port
	failures int
}

func (p *rewording) DescribeTargetHealth(ctx context.Context, in *sdk.DescribeTargetHealthInput, _ ...func(*sdk.Options)) (*sdk.DescribeTargetHealthOutput, error) {
	out, err := p.Port.DescribeTargetHealth(ctx, in)
	if p.failures++; p.failures <= 14 {
		return nil, fmt.Errorf("connection reset at port %d", p.failures)
	}
	return out, err
}

var _ = Describe("what production needs of the engine:", func() {
	const (
		bound = "apply: [{kind: TargetGroup, name: web}, binding.yaml]"
		drift = "towtank_drift_repaired_total targetgroup "
	)

	It("a rollout measures its gates, and counts no drift", func() {
		Expect(measured(serving("rollout: {name: web}", "settle"))).To(And(
			HaveKeyWithValue("towtank_gate_delay_seconds targetgroup", And(HaveLen(6), HaveEach(BeNumerically("<", 2)))),
			HaveKeyWithValue("towtank_gate_wait_seconds targetgroup", And(HaveLen(6), HaveEach(BeNumerically("~", 26, 17)))),
			Not(HaveKey(HavePrefix(drift))), Not(HaveKey(HavePrefix("towtank_reconcile_failing_keys")))))
	})

	It("each outside change that is undone counts as drift", func() {
		Expect(measured(serving("delete: {kind: Target}", "apply: {kind: Target, group: web, id: 10.0.9.9}", "settle"))).To(And(
			HaveKeyWithValue(drift+"added", HaveLen(3)), HaveKeyWithValue(drift+"removed", HaveLen(1))))
	})

	It("every attempt of a request is counted by its result", func() {
		const requests = "towtank_cloud_requests_total elbv2 DeregisterTargets "
		Expect(measured(serving("fault: {call: 'elbv2:Deregister*', effect: throttle, times: 2}", "scale: {name: web, replicas: 2}", "settle"))).To(And(
			HaveKeyWithValue(requests+"Throttling", HaveLen(2)), HaveKeyWithValue(requests+"ok", HaveLen(1)),
			HaveKeyWithValue("towtank_cloud_throttled_total elbv2 DeregisterTargets", HaveLen(2))))
	})

	It("a dry run writes nothing, and logs each change once however long it runs", func() {
		var trace strings.Builder
		result := withSettings("dry-run: true",
			"apply: [{kind: TargetGroup, name: web, arn: 'arn:aws:elasticloadbalancing:us-west-2:1:targetgroup/web/1'}, pods.yaml]",
			`apply: {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`,
			`apply: {apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: web}, spec: {targetType: ip,
      targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:1:targetgroup/web/1', serviceRef: {name: web, port: 80}}}`,
			"patch: {kind: Deployment, with: {spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {readinessGates: [{conditionType: target-health.elbv2.k8s.aws/web}]}}}}}",
			"wait: 1h", "expect: {kind: Call, where: {write: true}, count: 0}", "expect: {kind: Event, count: 0}",
		).Run(context.Background(), Options{Trace: &trace})
		Expect(result).To(pass())
		Expect(strings.Count(trace.String(), "would register target")).To(Equal(3))
		Expect(strings.Count(trace.String(), `would patch status" "subject"="Pod `)).To(Equal(3))
		Expect(strings.Count(trace.String(), `would create" "subject"="CNINode `)).To(Equal(3))
		Expect(strings.Count(trace.String(), "dry run: ")).To(Equal(11))
	})

	It("a dry run logs the rule that an adopted binding lacks, once", func() {
		var trace strings.Builder
		Expect(withSettings("dry-run: true", "controller: stop",
			"apply: [{kind: TargetGroup, name: web, arn: 'arn:aws:elasticloadbalancing:us-west-2:1:targetgroup/web/1'}, pods.yaml, "+
				"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}]",
			`apply: {apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: web}, spec: {targetType: ip,
      networking: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16}}], ports: [{port: 80}]}]},
      targetGroupARN: 'arn:aws:elasticloadbalancing:us-west-2:1:targetgroup/web/1', serviceRef: {name: web, port: 80}}}`,
			"patch: {kind: TargetGroupBinding, with: {status: {observedGeneration: 1}}}", "controller: start", "wait: 1h",
		).Run(context.Background(), Options{Trace: &trace})).To(pass())
		Expect(strings.Count(trace.String(), "would authorize")).To(Equal(1), trace.String())
	})

	DescribeTable("a binding counts as failing",
		func(step string) {
			Expect(measured(serving(step, "scale: {name: web, replicas: 4}", "wait: 1m"))).To(HaveKey("towtank_reconcile_failing_keys targetgroup"))
		},
		Entry("while its gates cannot be written", "fault: {call: 'kube:PatchPodStatus', effect: error, code: Forbidden}"),
		Entry("while a target is refused", "patch: {kind: TargetGroup, with: {maxTargets: 3}}"),
	)

	It("other namespaces are left alone", func() {
		Expect(withSettings("watch-namespace: shop", bound, "apply: pods.yaml", "settle", "expect: {kind: Call, count: 0}").seeded(1)).To(pass())
		Expect(withSettings("watch-namespace: default", bound, "apply: pods.yaml", "settle", "expect: {kind: Target, count: 3}").seeded(1)).To(pass())
	})

	It("a flag of the real host is accepted, with a note", func() {
		Expect(withSettings("aws-region: us-west-2, enable-leader-election: false", "settle").seeded(1)).To(And(pass(),
			HaveField("Notes", ContainElement("the setting aws-region plays no part in a simulation"))))
	})

	It("a failure that is reworded at each try still backs off", func() {
		s := inline(bound, "wait: 10s", "expect: {kind: Call, where: {operation: DescribeTargetHealth}, count: {min: 8, max: 13}}")
		Expect(s.under(func(s setup.Settings, p setup.Ports) engine.Factory {
			p.ELBv2 = &rewording{Port: p.ELBv2}
			return setup.Controllers(s, p)
		}, 0)).To(pass())
	})
})
