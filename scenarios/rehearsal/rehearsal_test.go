package rehearsal_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal"
)

const allSafe = "safe safe safe"

// judged checks the verdicts, and something that is told of them. The patch must then make each drill safe, but for those that say why there is none.
func judged(s shop, want, told string) {
	GinkgoHelper()
	outcome := rehearse(s.String(), rehearsal.Options{Known: s.known})
	Expect(verdicts(outcome)).To(Equal(want), "%s", findings(outcome))
	Expect(findings(outcome)).To(ContainSubstring(told))
	if want == allSafe || strings.Contains(want, "not-rehearsed") {
		return
	}
	patched := rehearse(s.String()+"---\n"+patchOf(outcome), rehearsal.Options{Known: s.known})
	for i, f := range outcome.Verdicts {
		if !strings.Contains(causes(f), "there is no patch") {
			Expect(patched.Verdicts[i].Verdict).To(Equal(rehearsal.Safe), "%s\n%s", findings(outcome), findings(patched))
		}
	}
}

var _ = DescribeTable("a workload's verdicts", judged,
	Entry("gates and a long sleep", shop{container: sleeps(25)}, allSafe, ""),
	Entry("no hook", shop{}, "drops drops drops", "container server has no preStop sleep"),
	Entry("a sleep within the range of propagation", shop{container: sleeps(10)}, "marginal marginal marginal", "safe if propagation is under 10 s"),
	Entry("a sleep in a longer line", shop{container: runs("echo bye && sleep 25; nginx -s quit")}, allSafe, ""),
	Entry("a sleep that the grace period cuts", shop{container: runs("sleep 60"), pod: "terminationGracePeriodSeconds: 3,"}, "drops drops drops", "cuts the preStop sleep of container server from 60 s to 3 s"),
	Entry("a sleep in the wrong container", shop{sidecars: "{name: logs, " + sleeps(25) + "image: logs}"}, "drops drops drops", "container server has no preStop sleep"),
	Entry("a sleep in a container that may not be the server", shop{container: sleeps(25), sidecars: "{name: proxy, image: proxy}",
		service: otherPort}, "marginal marginal marginal", "safe if requests need only container server"),
	Entry("a proxy that outlives the container behind it", shop{container: sleeps(25), image: "nginx", sidecars: "{name: app, image: app, ports: [{containerPort: 3000}]}"},
		"marginal marginal marginal", "container app has no preStop sleep"),
	Entry("a sleep in a container that only has the port for UDP", shop{before: "{name: stats, " + sleeps(25) + "image: stats, ports: [{containerPort: 8080, protocol: UDP}]},"}, "drops drops drops", "container server has no preStop sleep"),
	Entry("a bystander's probe", shop{front: albOfNodes, container: sleeps(5), sidecars: "{name: stats, image: stats, readinessProbe: {tcpSocket: {port: 9100}}}"}, "drops marginal drops", "container server has no readiness probe"),
	Entry("a hook with characters that YAML refuses", shop{container: `lifecycle: {preStop: {exec: {command: [drain, "\u009b\u202e"]}}}, `}, "unknown unknown unknown", "needs sh and sleep"),
	Entry("pods that are tied to a node", shop{container: sleeps(25), pod: "nodeSelector: {kubernetes.io/hostname: a},"}, "safe safe not-rehearsed", "tied to a node"),
	Entry("many pods", shop{spec: "replicas: 12, "}, "drops drops drops", "no preStop sleep"),
	Entry("a hook that cannot be read", shop{container: "lifecycle: {preStop: {httpGet: {port: 8080, path: /drain}}}, "}, "unknown unknown unknown", "drops if a preStop hook that cannot be read returns at once, but safe if it lasts"),
	Entry("a program, which the patch keeps", shop{container: runs("/bin/drain --all")}, "unknown unknown unknown", "may end after 0 s"),
	Entry("such a hook, when it cannot last long enough", shop{container: runs("/bin/drain"), pod: "terminationGracePeriodSeconds: 2,"}, "drops drops drops", "preStop"),
	Entry("no gates", shop{container: sleeps(25), namespace: "plain"}, "marginal safe safe", "does not inject readiness gates"),
	Entry("a namespace that is not in the input", shop{container: sleeps(25), namespace: "absent"}, "marginal safe safe", "safe if the namespace injects readiness gates"),
	Entry("a binding of an unknown balancer", shop{container: sleeps(25), front: binding}, "marginal marginal marginal", "safe if the balancer is an ALB"),
	Entry("one pod", shop{container: sleeps(25), spec: "replicas: 1, "}, "safe safe drops", "there is only one pod"),
	Entry("an autoscaler's one pod", shop{container: sleeps(25), spec: "replicas: null, ", extra: `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 9}}`}, "safe safe drops", "there is only one pod"),
	Entry("a budget that allows no eviction", shop{container: sleeps(25),
		extra: "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}}"}, "safe safe not-rehearsed", "allows no eviction"),
	Entry("the strategy Recreate", shop{container: sleeps(25), spec: "strategy: {type: Recreate}, "}, "drops safe safe", "the strategy Recreate stops old pods"),
	Entry("unready addresses", shop{container: sleeps(25), service: service("", "publishNotReadyAddresses: true")}, "drops drops drops", "publishes unready addresses"),
	Entry("a port name that no container has", shop{service: strings.Replace(service("", ""), "8080", "htp", 1)}, "not-rehearsed not-rehearsed not-rehearsed", "none of its containers has"),

	Entry("instance targets, with a probe and a short sleep", shop{front: albOfNodes, container: probe + sleeps(5)}, "marginal marginal marginal", "safe if keep-alive is under 3 s"),
	Entry("those, with a long one", shop{front: albOfNodes, container: probe + sleeps(70), pod: patient}, "safe safe marginal", "an autoscaler may terminate an empty node"),
	Entry("instance targets, with no hook", shop{front: albOfNodes, container: probe}, "drops drops drops", "kube-proxy routes to it"),
	Entry("instance targets, with no probe", shop{front: albOfNodes, container: sleeps(5)}, "drops marginal drops", "has no readiness probe"),
	Entry("an NLB of nodes that forward only to their own pods", shop{front: nothing, container: probe + sleeps(5),
		service: service("service.beta.kubernetes.io/aws-load-balancer-type: external", "type: LoadBalancer, externalTrafficPolicy: Local")}, "drops drops drops", "until its checks of the node fail"),
	Entry("its one pod, whose new node takes longer to recover than the deadline allows", shop{front: nothing, spec: "replicas: 1, progressDeadlineSeconds: 20, ", container: probe + sleeps(70), pod: patient,
		service: nlbWith("instance", nlb+"healthcheck-healthy-threshold: '10'", "externalTrafficPolicy: Local")}, "drops marginal drops", "progressDeadlineSeconds"),
	Entry("its two pods, which may both move to nodes that it has yet to find healthy", shop{front: nothing, container: probe + sleeps(305), pod: patient,
		known: rehearsal.Known{KeepAlive: between(0, 0)}, service: nlbWith("instance", nlb+"healthcheck-healthy-threshold: '10'", "externalTrafficPolicy: Local")}, "drops marginal marginal", "minReadySeconds"),
	Entry("an NLB of pods", shop{front: nothing, container: sleeps(25),
		service: service("service.beta.kubernetes.io/aws-load-balancer-type: nlb-ip", "type: LoadBalancer")}, "drops drops drops", "the NLB routes to it for up to 300 s"),

	Entry("a StatefulSet", shop{kind: "StatefulSet", container: sleeps(25)}, allSafe, ""),
	Entry("one that is updated by hand", shop{kind: "StatefulSet", container: sleeps(25), spec: "updateStrategy: {type: OnDelete}, "}, "not-rehearsed safe safe", "OnDelete"),
	Entry("a DaemonSet, whose node goes", shop{kind: "DaemonSet"}, "drops drops drops", "may still be a target when its node is terminated"),
	Entry("a Lattice route", shop{front: route, container: sleeps(305), pod: patient}, "marginal safe safe", "does not inject readiness gates"),
	Entry("a second way in, which is not modelled", shop{container: sleeps(25), extra: strings.NewReplacer("{name: web, annotations: {alb.ingress.kubernetes.io/target-type: ip}}", "{name: other}",
		"alb,", "nginx,").Replace(albOfPods)}, "not-rehearsed not-rehearsed not-rehearsed", "nginx"),
	Entry("a binding with a name that Kubernetes would refuse", shop{front: strings.Replace(binding, "{name: web}", "{name: MyBinding}", 1)}, "drops drops drops", "no preStop sleep"),
)

var _ = Describe("a rehearsal", func() {
	DescribeTable("takes what the user knows",
		func(s shop, opts rehearsal.Options, flag string) {
			outcome := rehearse(s.String(), opts)
			Expect(verdicts(outcome)).To(Equal(allSafe))
			Expect(outcome.Verdicts[0].Assumptions).NotTo(ContainElement(HaveField("Flag", HavePrefix(flag))))
		},
		Entry(nil, shop{container: sleeps(10)}, rehearsal.Options{Known: rehearsal.Known{Propagation: between(2, 9)}}, "--propagation"),
		Entry(nil, shop{container: sleeps(25), front: binding}, rehearsal.Options{Known: rehearsal.Known{Balancer: rehearsal.ALB}}, "--balancer"),
		Entry(nil, shop{container: runs("/bin/drain")}, rehearsal.Options{Known: rehearsal.Known{HookTime: between(22, 28)}}, "--hook-time"),
		Entry(nil, shop{}, rehearsal.Options{Known: rehearsal.Known{Shutdown: new(25 * time.Second)}}, "--shutdown"),
		Entry(nil, shop{container: sleeps(25), namespace: "absent"},
			rehearsal.Options{NamespaceLabels: map[string]string{"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"}}, "--namespace-label"),
	)

	It("takes what the world says of a group", func() {
		world := filepath.Join(GinkgoT().TempDir(), "world.yaml")
		Expect(os.WriteFile(world, []byte("{kind: TargetGroup, name: web, balancer: nlb, propagationDelay: 20s}"), 0o600)).To(Succeed())
		named := strings.Replace(binding, `targetGroupARN: "${ARN}"`, "targetGroupName: web", 1)
		Expect(verdicts(rehearse(shop{container: sleeps(25), front: named}.String(), rehearsal.Options{World: []string{world}}))).To(Equal(allSafe))
	})

	It("does not count on another workload behind the Service", func() {
		alone := shop{container: sleeps(25), spec: "strategy: {type: Recreate}, "}
		twin, _, _ := strings.Cut(strings.Replace(alone.String(), "{name: web}", "{name: twin}", 1), "---")
		rollout := rehearse(alone.String()+"---\n"+twin, rehearsal.Options{}).Verdicts[0]
		Expect(rollout).To(And(HaveField("Verdict", rehearsal.Marginal), HaveField("BreakEven", "safe if Deployment twin serves throughout")))
	})

	It("has Lattice check targets that would get requests before they serve", func() {
		unchecked := shop{front: strings.Replace(route, "HTTPRoute", "GRPCRoute", 1), container: sleeps(25)}
		rollout := rehearse(unchecked.String(), rehearsal.Options{Known: rehearsal.Known{Startup: between(12, 12), Propagation: between(5, 5)}}).Verdicts[0]
		Expect(rollout).To(And(HaveField("Verdict", rehearsal.Drops), HaveField("Patch", ContainSubstring("kind: TargetGroupPolicy"))))
	})

	It("tells a short peak from the whole loss", func() {
		rollout := rehearse(shop{spec: "replicas: 4, ", namespace: "plain"}.String(), rehearsal.Options{}).Verdicts[0]
		Expect(rollout.PeakSeconds).To(BeNumerically("<", rollout.LostSeconds-1))
		Expect(rollout.TotalSeconds).To(BeNumerically("<", rollout.LostSeconds*rollout.Share))
		Expect(rollout.Summary).To(MatchRegexp(`^some requests fail for [\d.]+ s, with a peak of \d+% for [\d.]+ s \([\d.]+ s of all traffic in total\)$`))
	})

	It("gives the place, the loss and the mishaps", func() {
		outcome := rehearse(shop{}.String(), rehearsal.Options{Allow: []rehearsal.Verdict{rehearsal.Drops}})
		scaleIn := outcome.Verdicts[1]
		Expect(scaleIn.Subject).To(Equal(rehearsal.Subject{Workload: "default/web", Kind: "Deployment", Place: rehearsal.Place{File: "stdin", Line: 1}}))
		Expect(scaleIn.Causes).To(HaveExactElements(HaveField("Place.Line", 3)))
		Expect(scaleIn.LostSeconds).To(BeNumerically("~", 20.2, 0.3))
		Expect(scaleIn.Share).To(BeNumerically("~", 1.0/3, 0.01))
		Expect(scaleIn.TotalSeconds).To(BeNumerically("~", 6.7, 0.2))
		Expect(scaleIn.Summary).To(Equal("33% of requests fail for 20 s (6.7 s of all traffic in total)"))
		Expect(scaleIn.Passed).To(BeTrue())
		Expect(outcome.Mishaps).To(HaveExactElements(
			And(HaveField("Drill", rehearsal.LostNode), HaveField("Share", 0.5)),
			And(HaveField("Drill", rehearsal.ControllerOutage), HaveField("ToleratedSeconds", HaveValue(BeNumerically("<", 2))))))
	})

	It("emits scenarios that end as its runs did, and hold nothing private", func(ctx context.Context) {
		private := shop{container: "env: [{name: TOKEN, value: hunter2}], args: [hunter2], " + runs("echo hunter2; sleep 10"),
			extra: "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: hunter2}}"}
		outcome := rehearse(private.String(), rehearsal.Options{})
		passed := map[string]bool{}
		for _, file := range outcome.Scenarios {
			Expect(file.Text).NotTo(ContainSubstring("hunter2"))
			loaded, err := scenarios.Parse(file.Name, []byte(file.Text))
			Expect(err).NotTo(HaveOccurred())
			result := loaded[0].Run(ctx, scenarios.Options{Seed: loaded[0].Seed})
			passed[strings.TrimPrefix(result.Name, "default.deployment.web.")] = result.Passed
			if !strings.HasSuffix(result.Name, ".safe") {
				Expect(outcome.Runs).To(ContainElement(HaveField("TraceHash", result.TraceHash)))
			}
		}
		Expect(passed).To(Equal(map[string]bool{
			"rollout": false, "scale-in": false, "drain": false, "rollout.safe": true, "scale-in.safe": true, "drain.safe": true, "lost-node": true, "controller-outage": true,
		}))
	})

	It("does not pass what it cannot model", func() {
		argo := strings.NewReplacer("apps/v1", "argoproj.io/v1alpha1", "Deployment", "Rollout").Replace(shop{container: sleeps(25)}.String())
		Expect(rehearse(argo, rehearsal.Options{}).Verdicts).To(And(HaveLen(3), HaveEach(And(HaveField("Verdict", rehearsal.NotRehearsed), HaveField("Passed", false)))))
	})

	It("finds upstream's example to drop requests, and to be safe with the patch", func() {
		example, err := os.ReadFile("../../../shared/upstream/examples/targetgroup/2048_full.yaml")
		if os.IsNotExist(err) {
			Skip("the shared examples are not beside this checkout")
		}
		outcome := rehearse(string(example), rehearsal.Options{})
		Expect(verdicts(outcome)).To(Equal("drops drops drops"))
		Expect(verdicts(rehearse(fmt.Sprintf("%s\n---\n%s", example, outcome.Verdicts[0].Patch), rehearsal.Options{}))).To(Equal(allSafe))
	})
})
