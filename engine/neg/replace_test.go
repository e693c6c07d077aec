package neg_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

var _ = DescribeTable("endpoints that still serve stay until a gated replacement has started, where the checks are", func(checks string) {
	const green = "apply: {apiVersion: v1, kind: Pod, metadata: {name: green, labels: {app: green}}, spec: {" +
		"readinessGates: [{conditionType: cloud.google.com/load-balancer-neg-ready}], containers: [{name: web, image: web, ports: [{name: app, containerPort: 8080}], readinessProbe: {tcpSocket: {port: 8080}}}]}}"
	story.Holds(served.Then("apply: {kind: BackendService, name: edge, negs: [web], checks: "+checks+"}",
		"apply: {kind: App, name: green, labels: {app: green}, startup: 3m}", green, "wait: 20s",
		"patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}", "settle",
		endpoints("neg: web", 1), "expect: {kind: Outage, count: 0}"))
},
	Entry(nil, "centralized"),
	Entry(nil, "envoy"),
)

var _ = DescribeTable("an endpoint that awaits its first check stays until its replacement is healthy", func(switchAfter string) {
	pod := func(name string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", labels: {app: " + name + "}}, spec: {containers: [{name: web, image: web}]}}"
	}
	story.Holds(begin.Then("apply: [{kind: BackendService, name: edge, negs: [web], firstCheck: 4m}, "+pod("blue")+", "+pod("green")+"]",
		`apply: {apiVersion: v1, kind: Service, metadata: {name: web, annotations: {solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{"name":"web"}}}'}}, `+
			"spec: {selector: {app: blue}, ports: [{port: 80}]}}",
		"wait: "+switchAfter, "patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}",
		"wait: 3m", endpoints("neg: web", 2), "settle", endpoints("neg: web", 1), "expect: {kind: Outage, count: 0}"))
},
	Entry("if that check comes long after the switch", "2m"),
	Entry("if it comes just after", "4m"),
)

var _ = Describe("endpoints on nodes that were cut off together", func() {
	It("stay though Kubernetes finds those silent in rounds, 5 s apart", func() {
		cutOff := func(node string) string { return "patch: {kind: Instance, name: " + node + ", with: {cutOff: true}}" }
		story.Holds(served.Then(backend, "scale: {name: web, replicas: 6}", "settle",
			cutOff("default-1"), "wait: 5s", cutOff("default-2"), cutOff("default-3"), "wait: 3m", calls("DetachNetworkEndpoints", 0)))
	})
	It("stay while those come back one after another", func() {
		story.Holds(served.Then(backend, "settle", "patch: {kind: Instance, with: {cutOff: true}}", "wait: 3m",
			"patch: {kind: Instance, name: default-1, with: {cutOff: false}}", "wait: 20s",
			"patch: {kind: Instance, with: {cutOff: false}}", "settle", calls("DetachNetworkEndpoints", 0)))
	})
})

var _ = DescribeTable("behind Envoy, old endpoints go by health alone if backend services cannot be listed", func(code string) {
	const green = "apply: {apiVersion: v1, kind: Pod, metadata: {name: green, labels: {app: green}}, spec: {containers: [{name: web, image: web, ports: [{name: app, containerPort: 8080}]}]}}"
	story.Holds(served.Then("apply: {kind: BackendService, name: edge, negs: [web], checks: envoy}", green, "settle",
		`fault: {call: "compute:ListBackendServices", effect: error, code: `+code+"}",
		"patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}", "wait: 3m", endpoints("neg: web", 1), "expect: {kind: Outage, count: 0}"))
},
	Entry("for want of a permission", "forbidden"),
	Entry("for an error that lasts", "backendError"),
)

var _ = Describe("NEGs that are empty", func() {
	const (
		scaleDown = "scale: {name: web, replicas: 0}"
		reported  = "expect: {WEB, where: {status: {conditions: [{reason: NoTargets}]}}"
		silent    = `fault: {call: "kube:PatchServiceStatus", effect: error, for: 2m}`
	)
	DescribeTable("are reported", story.Holds,
		Entry("though the process that emptied them never said so",
			served.Then(silent, scaleDown, "wait: 1m", "controller: stop", "wait: 10m", "controller: start", reported+", within: 10s}")),
		Entry("while the quota keeps failing the creation of another zone's",
			begin.Then("apply: [web.yaml, {kind: ComputeProject, negQuota: 2}]", service(namedWeb, selecting), "settle",
				"apply: {kind: ComputeProject, operationTime: 1m}", "mark", "expect: {kind: Call, where: {operation: Insert}, within: 3m}",
				"apply: {kind: ComputeProject, operationTime: 1s}", scaleDown, reported+", within: 20s}")),
		Entry("once their operations can be listed",
			served.Then(silent, scaleDown, "wait: 1m", `fault: {call: "compute:ListOperations", effect: error, for: 3m}`, "controller: crash", reported+", within: 5m}")),
	)
	DescribeTable("are not reported after a restart", story.Holds,
		Entry("if they have never had an endpoint", bare.Then("controller: crash", throughout(noWrites, "10m"))),
		Entry("if only earlier NEGs of their name have",
			served.Then(remove, "settle", service(namedWeb, manual), "settle", "mark", "controller: crash", throughout(noWrites, "10m"))),
	)
})

var _ = It("old endpoints stay until a replacement is healthy in each backend service that they serve", func() {
	const green = "apply: {apiVersion: v1, kind: Pod, metadata: {name: green, labels: {app: green}}, spec: {containers: [{name: web, image: web, ports: [{name: app, containerPort: 8080}]}]}}"
	story.Holds(served.Then(backend, "apply: {kind: BackendService, name: slow, negs: [web], firstCheck: 2m}", green, "settle", "mark",
		"patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}", "settle", endpoints("neg: web", 1), "expect: {kind: Outage, count: 0}"))
})

var _ = It("a NEG whose last detach fails is not reported as emptied", func() {
	story.Holds(served.Then(failing("a", "operations"), "scale: {name: web, replicas: 0}", "settle", "expect: {WEB, where: {status: {conditions: []}}}"))
})
