package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	scaleIn  = "scale: {name: web, replicas: 2}"
	noOutage = "expect: {kind: Outage, count: 0}"
	routed   = "apply: [{kind: ServiceNetwork, name: mesh}, route.yaml, pods.yaml]"
	local    = "patch: {kind: Service, with: {spec: {externalTrafficPolicy: Local}}}"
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

var _ = It("only a group of instances can check their nodes", func() {
	Expect(inline("apply: {kind: TargetGroup, name: web, healthCheck: {ofNode: true}}").seeded(1).Failures).To(
		ConsistOf(HaveField("Message", ContainSubstring("set type: instance"))))
})
