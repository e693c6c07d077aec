package lattice_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

const (
	injecting = "apply: {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {P/pod-readiness-gate-inject: enabled}}}"
	sickly    = "apply: {kind: App, name: web, labels: {app: web}, healthy: false}"
	recovered = "patch: {kind: App, with: {healthy: true}}"
)

// gated has the route web at rest, and no pods yet.
var gated = podless.Then(injecting, web(toWeb), "settle")

func withGate(count int) string {
	return fmt.Sprintf("expect: {kind: Pod, where: {spec: {readinessGates: [{conditionType: P/pod-readiness-gate}]}}, count: %d}", count)
}

func gatesAre(status, reason, when string) string {
	return `expect: {kind: Pod, where: {status: {conditions: [{type: P/pod-readiness-gate, status: "` + status + `", reason: ` + reason + `}]}}, count: 2, ` + when + `}`
}

func openGates(count int, when string) string {
	return fmt.Sprintf(`expect: {kind: Pod, where: {status: {conditions: [{type: P/pod-readiness-gate, status: "True"}]}}, count: %d, %s}`, count, when)
}

var _ = DescribeTable("L19: the gate is added to new pods",
	func(s story.Story, count int) {
		holds(s.Then("settle", "apply: [web.yaml, api.yaml]", "wait: 2s", withGate(count)))
	},
	Entry("behind an HTTPRoute, and no others", gated, 2),
	Entry("behind a GRPCRoute", podless.Then(injecting, gateway("mesh", secureListener), route("GRPCRoute", "name: web", onMesh(toWeb))), 2),
	Entry("behind an export", podless.Then(injecting, export("web", "", "")), 2),
	Entry("but not in a namespace without the label", podless.Then(web(toWeb)), 0),
	Entry("but not behind another controller's route", podless.Then(injecting, "apply: foreign-gateway.yaml", webOn("{name: proxy}")), 0),
	Entry("but not behind a rule without weight", podless.Then(injecting, web("backendRefs: [{name: web, port: 80, weight: 0}]")), 0),
	Entry("but not behind a rule that repeats a match", podless.Then(injecting, web(toAPI, toWeb)), 1),
	Entry("but not behind a TLSRoute", podless.Then(injecting, gateway("mesh", passthroughListener), tlsRoute(toWeb)), 0),
)

var _ = DescribeTable("L19: a gate", holds,
	Entry("is Initial, and opens within 2 s of health", gated.Then("apply: web.yaml", gatesAre("False", "Initial", "within: 10s"),
		"expect: {TARGET, where: {state: HEALTHY}, count: 2, within: 5m}", gatesAre("True", "Healthy", "within: 2500ms"))),
	Entry("is shut while its target is unhealthy", gated.Then(sickly, "apply: web.yaml", gatesAre("False", "Unhealthy", "within: 3m"),
		openGates(0, "for: 5m"), recovered, gatesAre("True", "Healthy", "within: 4m"))),
	Entry("opens if checks are off", gated.Then(policy("web", "healthCheck: {enabled: false}"), "settle", "apply: web.yaml",
		gatesAre("True", "HealthCheckUnavailable", "within: 20s"))),
	Entry("is shut while its target is not registered", gated.Then(
		`fault: {call: "lattice:RegisterTargets", effect: error, code: AccessDeniedException}`, "apply: web.yaml", gatesAre("False", "TargetNotFound", "within: 1m"), openGates(0, "for: 3m"))),
	Entry("opens although another pod's target does not fit the quota", gated.Then(
		quota("targets", 2), "apply: web.yaml", "expect: {TARGET, count: 2, within: 10s}", "scale: {name: web, replicas: 3}", openGates(2, "within: 5m"))),
	Entry("opens although another pod's target cannot be registered", gated.Then("apply: web.yaml", "expect: {TARGET, count: 2, within: 10s}",
		`fault: {call: "lattice:RegisterTargets", effect: error, code: AccessDeniedException}`, "scale: {name: web, replicas: 3}", openGates(2, "within: 6m"))),
	Entry("is shut while no service uses its group, and opens once one does", podless.Then(injecting, export("web", "", ""), "settle", "apply: web.yaml",
		gatesAre("False", "Unused", "within: 1m"), serviceImport(""), web(toImport), gatesAre("True", "Healthy", "within: 5m"))),
	Entry("stays open", gated.Then("apply: web.yaml", "settle", sickly, "expect: {TARGET, where: {state: UNHEALTHY}, within: 3m}", openGates(2, "for: 6m"))),
	Entry("waits for both of two routes", gated.Then(route("HTTPRoute", "name: admin", onMesh("backendRefs: [{name: web, port: 90}]")), "settle",
		`fault: {call: "lattice:RegisterTargets", effect: delay, by: 25s, times: 1}`, "apply: {apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}",
		openGates(1, "within: 5m"), "expect: {TARGET, where: {state: HEALTHY}, count: 2}")),
	Entry("does not wait for an export that nobody uses", gated.Then(export("web", "", ""), "settle", "apply: web.yaml", openGates(2, "within: 5m"))),
	Entry("is not released by a route that turns away for a moment", gated.Then(sickly, "apply: web.yaml", "settle",
		web(toAPI), "wait: 50s", web(toWeb), openGates(0, "for: 10m"))),
	Entry("is released when its route has been gone for a minute", gated.Then(sickly, "apply: web.yaml", "wait: 2s",
		"delete: {ROUTE}", openGates(0, "for: 55s"), openGates(2, "within: 40s"))),
	Entry("is released when its route turns to another Service", gated.Then(sickly, "apply: web.yaml", "settle", web(toAPI), openGates(2, "within: 5m"))),
	Entry("is not released while another route leads to the pod", gated.Then(route("HTTPRoute", "name: second", onMesh(toWeb)), sickly, "apply: web.yaml", "settle",
		"delete: {ROUTE, name: web}", openGates(0, "for: 10m"))),
	Entry("is not released by a restart with Lattice out of reach", gated.Then(sickly, "apply: web.yaml", "settle",
		`fault: {call: "lattice:*", effect: error}`, "controller: crash", openGates(0, "for: 10m"))),
	Entry("makes a rollout drop no request", gated.Then("apply: web.yaml", "settle", "mark", "rollout: {name: web}", "settle", noOutage, openGates(2, "within: 1s"))),
)
