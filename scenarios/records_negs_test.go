package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("Compute's records and settings",
	func(steps ...string) { Expect(exposed(steps...).seeded(1)).To(pass()) },
	Entry("a NEG with no zone is one in each, and keeps the fields that an update leaves out",
		"apply: [{kind: NEG, name: mine, description: first}, {kind: NEG, name: mine, zone: us-west1-b, annotations: {team: a}}]",
		"expect: {kind: NEG, name: mine, where: {description: first}, count: 3}", "expect: {kind: NEG, where: {annotations: {team: a}}, count: 1}",
		"delete: {kind: NEG, name: mine, where: {zone: us-west1-a}}", "expect: {kind: NEG, name: mine, count: 2}"),
	Entry("an endpoint shows its pod, and the health of centralized checks only",
		"expect: {kind: NetworkEndpoint, labels: {app: web}, where: {neg: web, zone: us-west1-a, ip: 10.0.0.5, port: 8080, health: HEALTHY}, count: 1}",
		"patch: {kind: BackendService, with: {checks: envoy}}", "expect: {kind: NetworkEndpoint, where: {health: null}, count: 3}"),
	Entry("an endpoint from outside waits for its first check",
		"controller: stop", "patch: {kind: BackendService, with: {firstCheck: 40s}}", "apply: {kind: NetworkEndpoint, neg: web, ip: 192.168.0.1}",
		"expect: {kind: NetworkEndpoint, where: {zone: us-west1-a, port: 80, pod: null, health: null}, for: 39s}",
		"expect: {kind: NetworkEndpoint, where: {health: UNHEALTHY}, within: 2s}"),
	Entry("a backend service has outages",
		"controller: stop", "mark", "delete: {kind: NetworkEndpoint}", "expect: {kind: Outage, where: {group: edge, cause: noTarget}, within: 1s}"),
	Entry("the project keeps the fields that an update leaves out, and null resets one",
		"apply: {kind: ComputeProject, negQuota: 5, operationTime: 2s}", "patch: {kind: ComputeProject, with: {negQuota: null, lateRefusal: true}}",
		"expect: {kind: ComputeProject, where: {negQuota: 100, operationTime: 2s, lateRefusal: true}, count: 1}"),
	Entry("a deletion that keeps failing in its operation does not break the quiet",
		"apply: {kind: ComputeProject, lateRefusal: true}", "delete: {kind: Service}", "settle", "mark",
		"expect: {kind: Call, where: {operation: Delete, result: ok}, within: 5m}"),
	Entry("a zone goes on failing after heal",
		"patch: {kind: ComputeZone, name: us-west1-b, with: {failing: calls}}", "heal", "expect: {kind: ComputeZone, where: {failing: none}, count: 2}",
		"expect: {kind: Call, where: {api: compute, result: backendError}, within: 6m}"),
	Entry("settings wait for the next start, and add up",
		"delete: {kind: BackendService}", "settings: {neg-zones: [us-west1-a, us-west1-b]}", "settle", "expect: {kind: NEG, count: 3}",
		"settings: {default-neg-zone: us-west1-b}", "controller: crash", "settle",
		"expect: {kind: NEG, count: 2}", "expect: {kind: NetworkEndpoint, where: {zone: us-west1-b}, count: 2}"),
)

var _ = It("the closing phase waits for gates that time out one after another", func() {
	Expect(exposed("scale: {name: web, replicas: 4}", "settle", "apply: {kind: App, name: web, healthy: false}",
		"patch: {kind: Deployment, with: {spec: {strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}}", "rollout: {name: web}").seeded(1)).To(pass())
})
