package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	scaleIn   = "scale: {name: web, replicas: 2}"
	noOutage  = "expect: {kind: Outage, count: 0}"
	routed    = "apply: [{kind: ServiceNetwork, name: mesh}, route.yaml, pods.yaml]"
	nodePorts = "apply: [{kind: TargetGroup, name: web, type: instance}, binding.yaml, pods.yaml]"
	local     = "patch: {kind: Service, with: {spec: {externalTrafficPolicy: Local}}}"
)

func deadFor(span string) string {
	return "expect: {kind: Outage, where: {cause: deadTarget, duration: " + span + "}, count: 1}"
}

// The pods of pods.yaml serve for 25 s after their deletion.
var _ = DescribeTable("the timing of", passOnSeeds,
	Entry("kube-proxy keeps a node port on a pod that has ended, and settle waits for it",
		"apply: [{kind: TargetGroup, name: web, type: instance}, binding.yaml, pods.yaml]", "settle", "apply: {kind: KubeProxy, delay: 40s}",
		scaleIn, "settle", deadFor("{min: 14s, max: 16s}"),
		"mark", "patch: {kind: KubeProxy, with: {delay: null}}", "scale: {name: web, replicas: 1}", "settle", noOutage),
	Entry("kube-proxy keeps changes in order when its lag shrinks",
		"apply: [{kind: TargetGroup, name: web, type: instance}, binding.yaml, pods.yaml]", "settle", "apply: {kind: KubeProxy, delay: 1m}",
		scaleIn, "wait: 1s", "apply: {kind: KubeProxy, delay: 0s}", "scale: {name: web, replicas: 1}", "settle", "mark", "wait: 1m", noOutage),
	Entry("a target group's first check can follow registration at once",
		"apply: [{kind: TargetGroup, name: web, healthCheck: {firstCheck: 0s}}, binding.yaml, pods.yaml]",
		"expect: {kind: Target, within: 20s}", "expect: {kind: Target, where: {state: healthy}, count: 0, for: 9900ms}", "expect: {kind: Target, where: {state: healthy}, within: 200ms}"),
	Entry("a target group's first check can come late",
		"apply: [{kind: TargetGroup, name: web, healthCheck: {firstCheck: 30s}}, binding.yaml, pods.yaml]",
		"expect: {kind: Target, within: 20s}", "expect: {kind: Target, where: {state: healthy}, count: 0, for: 39s}", "expect: {kind: Target, where: {state: healthy}, within: 2s}"),
	Entry("a check of the node turns while a terminating pod still serves",
		"apply: [{kind: TargetGroup, name: web, type: instance, healthCheck: {interval: 10s, ofNode: true}}, binding.yaml, pods.yaml]", local, "settle",
		scaleIn, "expect: {kind: Target, where: {state: unhealthy}, count: 1, within: 21s}", "settle", noOutage),
	Entry("a check of the port turns only after that pod has ended",
		"apply: [{kind: TargetGroup, name: web, type: instance, healthCheck: {interval: 10s}}, binding.yaml, pods.yaml]", local, "settle",
		scaleIn, "settle", deadFor("{min: 10s, max: 20s}")),
	Entry("an NLB routes to a node for 30 s after its check has turned, which is not the controller's fault",
		"apply: [{kind: TargetGroup, name: web, type: instance, balancer: nlb, healthCheck: {interval: 10s, ofNode: true}}, binding.yaml, pods.yaml]", local, "settle",
		scaleIn, "settle", deadFor("{min: 15s, max: 26s}"), "expect: {kind: Outage, where: {blame: manifests}, count: 1}"),
	Entry("an NLB's unhealthy delay can be set",
		"apply: [{kind: TargetGroup, name: web, type: instance, balancer: nlb, unhealthyDelay: 0s, healthCheck: {interval: 10s, ofNode: true}}, binding.yaml, pods.yaml]",
		local, "settle", scaleIn, "settle", noOutage),
	Entry("kept-alive connections fail for 1 s when their pod stops",
		nodePorts, "settle", "apply: {kind: KubeProxy, keepAlive: 1m}", scaleIn, "settle", deadFor("1s"),
		"expect: {kind: Outage, where: {blame: manifests, share: {min: 0.33, max: 0.34}, peakSeconds: 1, totalSeconds: {min: 0.33, max: 0.34}}}"),
	Entry("kept-alive connections fail only until they close",
		nodePorts, "settle", "apply: {kind: KubeProxy, keepAlive: 25500ms}", scaleIn, "settle", deadFor("{min: 300ms, max: 700ms}")),
	Entry("kept-alive connections lose nothing if their pod outlasts them",
		nodePorts, "settle", "apply: {kind: KubeProxy, keepAlive: 20s}", scaleIn, "settle", noOutage),
	Entry("kept-alive connections count from when kube-proxy has caught up",
		nodePorts, "settle", "apply: {kind: KubeProxy, delay: 10s, keepAlive: 20s}", scaleIn, "settle", deadFor("1s")),
	Entry("kept-alive connections do not fail again when kube-proxy drops a pod that stopped long ago",
		nodePorts, "settle", "apply: {kind: KubeProxy, delay: 40s, keepAlive: 1m}", scaleIn, "settle", deadFor("{min: 14500ms, max: 15500ms}")),
	Entry("kept-alive connections reach a node's own pods under the Local policy, and leave it healthy",
		nodePorts, local, "scale: {name: web, replicas: 6}", "settle", "apply: {kind: KubeProxy, keepAlive: 1m}", "scale: {name: web, replicas: 5}",
		"expect: {kind: Target, where: {state: healthy}, count: 3, for: 1m}", deadFor("1s"), "expect: {kind: Outage, where: {share: {min: 0.16, max: 0.17}}}"),
	Entry("kept-alive connections do not hold up a node's own check",
		"apply: [{kind: TargetGroup, name: web, type: instance, healthCheck: {interval: 10s, ofNode: true}}, binding.yaml, pods.yaml]", local, "settle",
		"apply: {kind: KubeProxy, keepAlive: 1m}", scaleIn, "expect: {kind: Target, where: {state: unhealthy}, count: 1, within: 21s}", "settle", noOutage),
	Entry("a target group's propagation outlasts its draining",
		"apply: [{kind: TargetGroup, name: web, deregistrationDelay: 0s, propagationDelay: 2m}, binding.yaml, pods.yaml]", "settle", scaleIn, "settle", deadFor("{min: 94s, max: 97s}")),
	Entry("Lattice's propagation outlasts its draining",
		routed, "settle", "apply: {kind: LatticeTiming, propagationDelay: 2m}", scaleIn, "settle", deadFor("{min: 94s, max: 97s}"),
		"mark", "patch: {kind: LatticeTiming, with: {propagationDelay: 20s}}", "scale: {name: web, replicas: 1}", "settle", noOutage),
	Entry("Lattice's registration and first check add up",
		routed, "settle", "apply: {kind: LatticeTiming, registrationDelay: 40s, firstCheck: 5s}", "scale: {name: web, replicas: 4}",
		"expect: {kind: LatticeTarget, where: {state: INITIAL}, within: 20s}", "expect: {kind: LatticeTarget, where: {state: INITIAL}, for: 44s}",
		"expect: {kind: LatticeTarget, where: {state: HEALTHY}, count: 4, within: 2s}"),
	Entry("a backend service's propagation outlasts the detachment",
		"apply: [{kind: ComputeProject, operationTime: 1s}, {kind: BackendService, name: edge, negs: [web], propagationDelay: 2m}, neg.yaml]", "settle",
		"mark", scaleIn, "settle", deadFor("{min: 2m, max: 125s}")),
)

var _ = It("an outage's figures count from the mark, except in the list of the whole run", func() {
	result := inline(nodePorts, "settle", "apply: {kind: KubeProxy, delay: 40s}", scaleIn, "wait: 34s", "mark", "settle",
		"expect: {kind: Outage, where: {peakSeconds: {min: 5.5, max: 6.5}, totalSeconds: {min: 1.8, max: 2.2}}}").seeded(1)
	Expect(result).To(pass())
	Expect(result.Outages).To(ConsistOf(HaveField("TotalSeconds", BeNumerically("~", 5, 0.2))))
	Expect(result.OutagesSinceMark).To(ConsistOf(HaveField("TotalSeconds", BeNumerically("~", 2, 0.2))))
})

var _ = It("only a group of instances can check their nodes", func() {
	Expect(inline("apply: {kind: TargetGroup, name: web, healthCheck: {ofNode: true}}").seeded(1).Failures).To(
		ConsistOf(HaveField("Message", ContainSubstring("set type: instance"))))
})
