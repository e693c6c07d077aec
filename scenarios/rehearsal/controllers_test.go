package rehearsal_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

const (
	autoModeClass = "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: alb}, spec: {controller: eks.amazonaws.com/alb}}"
	ungated       = "marginal safe safe"
)

var (
	autoModeLabel = namespace("labels: {eks.amazonaws.com/pod-readiness-gate-inject: enabled}")
	hybridNEGs    = service(`solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'`, "")
	gkeNEGs       = service(`cloud.google.com/neg: '{"exposed_ports":{"80":{}}}'`, "")
	gceIngress    = strings.Replace(albOfPods, "alb,", "gce,", 1)
	withTowtank   = rehearsal.Known{Controller: rehearsal.Towtank}
)

func join(documents ...string) string { return strings.Join(documents, "\n---\n") }

func podWithGate(gate string) string {
	return exportedPod("containers: [{name: server}], readinessGates: [{conditionType: " + gate + "}]")
}

var _ = DescribeTable("whose controller", judged,
	Entry("Auto Mode ignores upstream's label", shop{container: sleeps(25), extra: autoModeClass}, ungated, "eks.amazonaws.com/pod-readiness-gate-inject: enabled"),
	Entry("and goes by its own", shop{container: sleeps(25), namespace: "plain", extra: join(autoModeClass, autoModeLabel)}, allSafe, ""),
	Entry("as it does for its bindings", shop{container: sleeps(25), known: rehearsal.Known{Balancer: rehearsal.ALB},
		front: strings.Replace(binding, "elbv2.k8s.aws/v1beta1", "eks.amazonaws.com/v1", 1)}, ungated, "EKS Auto Mode goes only by its own label"),
	Entry("its label alone does not prove that it is there", shop{container: sleeps(25), namespace: "plain", extra: autoModeLabel}, ungated, "safe if the controller is EKS Auto Mode's"),
	Entry("and does nothing for upstream", shop{container: sleeps(25), namespace: "plain", extra: autoModeLabel, known: rehearsal.Known{Controller: rehearsal.Upstream}},
		ungated, "elbv2.k8s.aws/pod-readiness-gate-inject: enabled"),
	Entry("an exported pod proves that gates are injected", shop{container: sleeps(25), namespace: "absent", extra: podWithGate("target-health.elbv2.k8s.aws/k8s-web")}, allSafe, ""),
	Entry("and by whom", shop{container: sleeps(25), namespace: "plain", extra: podWithGate("target-health.eks.amazonaws.com/k8s-web")}, allSafe, ""),
	Entry("GKE injects its gate unasked", shop{container: sleeps(95), pod: patient, front: nothing, service: gkeNEGs}, allSafe, ""),
	Entry("an Ingress shares the NEGs of an exposed port", shop{container: sleeps(95), pod: patient, front: gceIngress,
		service: service(`cloud.google.com/neg: '{"ingress":true,"exposed_ports":{"80":{}}}'`, "")}, allSafe, ""),
	Entry("a LoadBalancer Service on GKE is no NLB", shop{service: service("", "type: LoadBalancer"), front: "{apiVersion: cloud.google.com/v1, kind: BackendConfig, metadata: {name: web}}"},
		"not-rehearsed not-rehearsed not-rehearsed", "GKE's"),
	Entry("towtank opens the gate of hybrid NEGs", shop{front: nothing, service: hybridNEGs, known: withTowtank}, allDrop, "lack the NEG readiness gate"),
	Entry("upstream does not, so its rollouts need pacing", shop{front: nothing, service: hybridNEGs}, allDrop, "minReadySeconds"),
)

var _ = It("no gate is advised that upstream's NEG controller would leave closed", func() {
	Expect(patchOf(rehearse(shop{front: nothing, service: hybridNEGs}.String(), rehearsal.Options{}))).To(And(ContainSubstring("sleep"), Not(ContainSubstring("readinessGates"))))
})

var _ = DescribeTable("a drill has towtank's protections and its quick polls",
	func(s shop, protected bool, poll string) {
		drill := rehearse(s.String(), rehearsal.Options{Known: s.known}).Scenarios[0].Text
		Expect(strings.Contains(drill, "replacement-timeout: 0s")).To(Equal(!protected))
		Expect(strings.Contains(drill, "gate-poll-interval: "+poll)).To(Equal(poll != ""))
	},
	Entry("not by default", shop{container: sleeps(25)}, false, "15s"),
	Entry("if the user runs it", shop{container: sleeps(25), known: withTowtank}, true, ""),
	Entry("but never for Auto Mode's balancers", shop{container: sleeps(25), known: withTowtank, extra: join(autoModeClass, autoModeLabel)}, false, "15s"),
)
