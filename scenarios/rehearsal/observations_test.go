package rehearsal_test

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

// These rebuild what people have measured on real clouds. docs/rehearse-calibration.md has the same rows, with their sources.

// An observation is what was seen.
type observation struct{ contradictedBy rehearsal.Verdict }

var (
	sawErrors = observation{rehearsal.Safe}
	sawNone   = observation{rehearsal.Drops}
)

const (
	nginxImage = "registry.k8s.io/ingress-nginx/controller"
	nginxHook  = "lifecycle: {preStop: {exec: {command: [/wait-shutdown]}}}, "
	nlb        = "service.beta.kubernetes.io/aws-load-balancer-"
)

func albWith(annotation string) string {
	return strings.Replace(albOfPods, "target-type: ip", "target-type: ip, alb.ingress.kubernetes.io/"+annotation, 1)
}

func nlbWith(targets, annotation, spec string) string {
	return service(nlb+"type: external, "+nlb+"nlb-target-type: "+targets+", "+annotation, "type: LoadBalancer, "+spec)
}

func deregistration(seconds string) string {
	return "target-group-attributes: deregistration_delay.timeout_seconds=" + seconds
}

func graceOf(seconds string) string { return "terminationGracePeriodSeconds: " + seconds + ", " }

var _ = DescribeTable("what was observed on a real cloud",
	func(s shop, drill rehearsal.Drill, seen observation, predicted rehearsal.Verdict) {
		all := rehearse(s.String(), rehearsal.Options{Known: s.known}).Verdicts
		finding := all[slices.IndexFunc(all, func(f rehearsal.Finding) bool { return f.Drill == drill })]
		Expect(finding.Verdict).NotTo(Equal(seen.contradictedBy), finding.Summary)
		Expect(finding.Verdict).To(Equal(predicted), finding.Summary)
	},
	Entry("ALB, drain, no sleep", shop{}, rehearsal.Drain, sawErrors, rehearsal.Drops),
	Entry("ALB, sleep 5", shop{front: albWith(deregistration("30")), container: runs("sleep 5")}, rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("ALB, sleep 25", shop{front: albWith(deregistration("30")), container: runs("sleep 25"), pod: graceOf("60")}, rehearsal.Rollout, sawNone, rehearsal.Safe),
	Entry("ALB, gates, no sleep", shop{}, rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("ALB, a wait of 20 in the program", shop{known: rehearsal.Known{Shutdown: new(20 * time.Second)}}, rehearsal.Rollout, sawNone, rehearsal.Marginal),
	Entry("ALB, sleep 40, grace 30", shop{container: runs("sleep 40")}, rehearsal.Rollout, sawErrors, rehearsal.Marginal),
	Entry("ALB, sleep 40, grace 50", shop{container: runs("sleep 40"), pod: graceOf("50")}, rehearsal.Rollout, sawNone, rehearsal.Safe),
	Entry("ALB of nodes, no sleep", shop{front: albOfNodes, container: probe}, rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("ALB of nodes, sleep 40", shop{front: albOfNodes, container: probe + runs("sleep 40"), pod: patient}, rehearsal.Rollout, sawErrors, rehearsal.Marginal),
	Entry("ALB of nodes, sleep 70", shop{front: albOfNodes, container: probe + runs("sleep 70"), pod: patient}, rehearsal.Rollout, sawNone, rehearsal.Safe),
	Entry("ALB, Envoy that drains and then sleeps", shop{image: "envoyproxy/envoy", pod: graceOf("60"),
		container: runs("curl -X POST 'localhost:9901/drain_listeners?graceful'; sleep 30")}, rehearsal.Rollout, sawErrors, rehearsal.Unknown),
	Entry("ALB of pods, no gates", shop{namespace: "plain", container: probe}, rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("NLB of pods, no gates", shop{namespace: "plain", container: probe, front: nothing, service: nlbOfPods}, rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("ALB of nodes, Karpenter", shop{front: albOfNodes, container: probe + sleeps(70), pod: patient, extra: nodePool("on-demand")}, rehearsal.Drain, sawErrors, rehearsal.Marginal),
	Entry("NLB, a sleep of under 120", shop{front: nothing, service: nlbOfPods, container: sleeps(110), pod: patient}, rehearsal.ScaleIn, sawErrors, rehearsal.Marginal),
	Entry("NLB, delay 0", shop{front: nothing, service: nlbWith("ip", nlb+deregistration("0"), ""), container: sleeps(110), pod: patient}, rehearsal.ScaleIn, sawErrors, rehearsal.Marginal),
	Entry("NLB, Local, a sleep that covers only the checks", shop{front: nothing, service: nlbWith("instance", "", "externalTrafficPolicy: Local"), container: probe + sleeps(25),
		known: rehearsal.Known{KeepAlive: between(0, 0)}}, rehearsal.ScaleIn, sawErrors, rehearsal.Drops),
	Entry("NLB, a sleep of under 300", shop{front: nothing, service: nlbOfPods, container: sleeps(290), pod: patient}, rehearsal.Rollout, sawErrors, rehearsal.Marginal),
	Entry("ingress-nginx, Auto Mode, no gates", shop{image: nginxImage, container: probe + nginxHook, pod: graceOf("300"), namespace: "plain", front: nothing,
		service: service("", "type: LoadBalancer, loadBalancerClass: eks.amazonaws.com/nlb")}, rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("ingress-nginx, scale-in", shop{image: nginxImage, container: probe + nginxHook, pod: graceOf("300"), front: nothing, service: nlbOfPods}, rehearsal.ScaleIn, sawErrors, rehearsal.Drops),
	Entry("ingress-nginx, scale-in, sleep 270", shop{image: nginxImage, container: probe + runs("sleep 270; /wait-shutdown"), pod: graceOf("300"), front: nothing,
		service: nlbWith("ip", nlb+deregistration("270"), "")}, rehearsal.ScaleIn, sawNone, rehearsal.Marginal),
	Entry("ingress-nginx, Cluster", shop{image: nginxImage, container: probe + nginxHook, pod: graceOf("300"), front: nothing, service: nlbWith("instance", "", "")},
		rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("ingress-nginx, Local", shop{image: nginxImage, container: probe + nginxHook, pod: graceOf("300"), front: nothing, service: nlbWith("instance", "", "externalTrafficPolicy: Local"),
		known: rehearsal.Known{KeepAlive: between(0, 0)}}, rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("NEG, minReadySeconds, no sleep", shop{spec: "replicas: 11, minReadySeconds: 180, ", pod: graceOf("180"), front: nothing, service: gkeNEGs}, rehearsal.Rollout, sawErrors, rehearsal.Drops),
	Entry("NEG, sleep 20", shop{container: sleeps(20), front: nothing, service: gkeNEGs}, rehearsal.Rollout, sawErrors, rehearsal.Marginal),
	Entry("Lattice, gRPC, a sleep of under 300", shop{front: strings.Replace(route, "HTTPRoute", "GRPCRoute", 1), container: sleeps(290), pod: patient}, rehearsal.ScaleIn, sawErrors, rehearsal.Marginal),
	Entry("Lattice, HTTP, gates, sleep 30", shop{front: route, container: sleeps(30), pod: patient,
		extra: namespace("labels: {application-networking.k8s.aws/pod-readiness-gate-inject: enabled}")}, rehearsal.Rollout, sawErrors, rehearsal.Marginal),
)

// The report that saw no break behind instance targets does not say how its program stops.
var _ = DescribeTable("instance targets with no sleep, behind which no break was seen",
	func(s shop) {
		rollout := func(shutdown time.Duration) rehearsal.Verdict {
			return rehearse(s.String(), rehearsal.Options{Known: rehearsal.Known{Shutdown: &shutdown}}).Verdicts[0].Verdict
		}
		Expect(rollout(time.Second)).To(Equal(rehearsal.Marginal))
		Expect(rollout(0)).To(Equal(rehearsal.Drops))
	},
	Entry("of an ALB", shop{front: albOfNodes, container: probe}),
	Entry("of an NLB", shop{front: nothing, service: nlbWith("instance", "", ""), container: probe}),
)
