package targetgroup_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

var _ = Describe("make before break", func() {
	const (
		green = "apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: green}, spec: {replicas: 2, selector: {matchLabels: {app: green}}, " +
			"template: {metadata: {labels: {app: green}}, spec: {containers: [{name: web, image: web, ports: [{name: app, containerPort: 8080}]}]}}}}"
		sickGreen   = "apply: {kind: App, name: green, labels: {app: green}, healthy: false}"
		selectGreen = "patch: {kind: Service, name: web, with: {spec: {selector: {app: green}}}}"
		taintAll    = "patch: {kind: Node, with: {spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}}}"
		noOutage    = "expect: {kind: Outage, count: 0}"
	)
	old := func(state, rest string) string {
		return "expect: {kind: Target, labels: {app: web}, where: {state: " + state + "}, " + rest + "}"
	}
	taint := func(node string) string { return strings.Replace(taintAll, "Node,", "Node, name: "+node+",", 1) }
	waiting := strings.Replace(reportsReason("AwaitingReplacement"), "5s", "10s", 1)
	stuck := serving("").Then(sickGreen, green, "settle", selectGreen)

	DescribeTable("keeps the last targets that serve", story.Holds,
		Entry("until a replacement is healthy, and then reports success",
			serving("").Then(green, "settle", selectGreen, waiting, old("healthy", "count: 3"),
				"expect: {kind: Target, labels: {app: green}, where: {state: healthy}, within: 1m}", old("draining", "count: 3, within: 6s"),
				"expect: {BINDING, where: READY, within: 1s}", "settle", noOutage)),
		Entry("when the Service is applied some seconds before its Deployment",
			serving("").Then(selectGreen, "wait: 8s", green, "settle", old("healthy", "count: 0"), noOutage)),
		Entry("for no longer than the timeout",
			stuck.Then(old("healthy", "count: 3, for: 14m55s"), old("draining", "count: 3, within: 10s"))),
		Entry("for as long as the flag says",
			stuck.With("replacement-timeout: 2m").Then(old("healthy", "count: 3, for: 115s"), old("draining", "count: 3, within: 10s"))),
		Entry("across a restart",
			stuck.Then("wait: 1m", "controller: crash", old("healthy", "count: 3, for: 10m"), noOutage)),
		Entry("while the only replacement terminates, to be made again",
			stuck.Then("patch: {kind: Deployment, name: green, with: {spec: {strategy: {type: Recreate, rollingUpdate: null}}}}",
				"apply: {kind: App, name: green, shutdown: 20s}", "wait: 1m", "rollout: {name: green}", old("healthy", "count: 3, for: 2m"), noOutage)),
		Entry("across a restart, on their nodes' network",
			bound("").Then("apply: pods.yaml", "patch: {kind: Deployment, name: web, with: {spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {hostNetwork: true}}}}}",
				"settle", "mark", sickGreen, green, "settle", selectGreen, "wait: 1m", "controller: crash", "wait: 5m", noOutage)),
		Entry("when a lagging read shows the replacements as they were before they were taken out",
			serving("").Then(green, "settle", selectGreen, old("draining", "count: 3, within: 2m"), "wait: 5s", "fault: {reads: elbv2, effect: stale, lag: 13s, for: 30s}",
				"patch: {kind: Service, name: web, with: {spec: {selector: {app: web}}}}", "expect: {kind: Target, labels: {app: green}, where: {state: healthy}, for: 9s}", "settle", noOutage)),
		Entry("while reads fail",
			serving("").Then(green, "settle", `fault: {call: "elbv2:DescribeTargetHealth", effect: error, for: 3m}`, selectGreen, old("healthy", "count: 3, for: 3m"), "settle", noOutage)),
		Entry("though they have yet to pass their first checks",
			bound("registrationDelay: 4m").Then("apply: pods.yaml", green, "wait: 2m", selectGreen, old("healthy", "count: 3, within: 3m"), "settle", noOutage)),
		Entry("when the binding is given another Service",
			serving("").Then(green, "apply: {apiVersion: v1, kind: Service, metadata: {name: green}, spec: {selector: {app: green}, ports: [{port: 80, targetPort: 8080}]}}", "settle",
				"patch: {BINDING, name: web, with: {spec: {serviceRef: {name: green}}}}", "settle", old("healthy", "count: 0"), noOutage)),
		Entry("when the target port changes",
			serving("balancer: nlb, propagationDelay: 0s").Then("patch: {BINDING, name: web, with: {spec: {serviceRef: {port: 81}}}}", "settle",
				"expect: {kind: Target, where: {port: 9090, state: healthy}, count: 3}", noOutage)),
		Entry("when every node is tainted, until a new node is healthy",
			serving("type: instance").Then(taintAll, waiting, "expect: {kind: Target, where: {state: healthy}, for: 10m}",
				"apply: {kind: NodeGroup, name: fresh, count: 1}", "settle", "expect: {kind: Target, count: 1}", noOutage)),
		Entry("when Endpoints are read, and deleted",
			serving("").With("enable-endpoint-slices: false").Then("delete: {kind: Endpoints, name: web}", "settle",
				"expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}")),
		Entry("but gives up half of them if the replacements have no room",
			serving("maxTargets: 3").Then(green, "settle", selectGreen, old("draining", "count: 1, within: 10s"), "settle", old("healthy", "count: 0"), noOutage)),
	)

	const (
		cutOff    = "patch: {kind: Instance, with: {cutOff: true}}"
		firstBack = "patch: {kind: Instance, name: default-1, with: {cutOff: false}}"
		allBack   = "patch: {kind: Instance, with: {cutOff: false}}"
		untouched = "expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}"
	)
	silence := func(node string) string { return strings.Replace(cutOff, "Instance,", "Instance, name: "+node+",", 1) }
	DescribeTable("judges a change of all nodes as a whole", story.Holds,
		Entry("when they are tainted one after another",
			serving("type: instance").Then(taint("default-1"), "wait: 700ms", taint("default-2"), "wait: 700ms", taint("default-3"), "wait: 1m", untouched)),
		Entry("when their taints are taken off",
			serving("type: instance").Then(taintAll, "wait: 1m", "patch: {kind: Node, name: default-1, with: {spec: {taints: null}}}", "wait: 700ms",
				"patch: {kind: Node, with: {spec: {taints: null}}}", "settle", untouched)),
		Entry("when Kubernetes finds them silent in rounds, 5 s apart",
			serving("").Then(silence("default-1"), silence("default-2"), "wait: 5s", silence("default-3"), "wait: 3m", untouched)),
		Entry("and likewise for instance targets that are found so",
			serving("type: instance").Then(silence("default-1"), silence("default-2"), "wait: 5s", silence("default-3"), "wait: 3m", untouched)),
		Entry("but waits only 6 s for the next round",
			serving("type: instance").Then(silence("default-1"), silence("default-2"), "wait: 50s", "expect: {kind: Target, where: {state: draining}, count: 2, within: 7s}")),
		Entry("when they fall silent, and come back one first",
			serving("").Then(cutOff, "wait: 3m", firstBack, "wait: 20s", allBack, "settle", untouched)),
		Entry("and likewise for instance targets",
			serving("type: instance").Then(cutOff, "wait: 3m", firstBack, "wait: 20s", allBack, "settle", untouched)),
		Entry("when the controller comes back with the first of them",
			serving("").Then("controller: stop", cutOff, "wait: 3m", firstBack, "wait: 2s", "controller: start", "wait: 20s", allBack, "settle", untouched)),
		Entry("but waits no more than 30 s for those that stay away",
			serving("type: instance").Then(cutOff, "wait: 3m", firstBack, "expect: {kind: Target, where: {state: draining}, count: 2, within: 33s}")),
	)

	DescribeTable("removes a target at once", story.Holds,
		Entry("whose pod ends during the wait",
			stuck.Then("wait: 1m", "scale: {name: web, replicas: 1}", old("draining", "count: 2, within: 2s"), old("healthy", "count: 1"))),
		Entry("whose pod ends while registrations fail",
			begin.Then("apply: [{kind: TargetGroup, name: web}, service.yaml, pods.yaml]", "settle", "apply: binding.yaml", green, "settle",
				`fault: {call: "elbv2:RegisterTargets", effect: error, code: AccessDenied}`, selectGreen, "wait: 5m",
				"scale: {name: web, replicas: 1}", old("draining", "count: 2, within: 2s"))),
		Entry("whose containers turn unready during the wait",
			stuck.Then("wait: 1m", "apply: {kind: App, name: web, labels: {app: web}, ready: false}", old("draining", "count: 3, within: 10s"))),
		Entry("or within 2 s, whose node is tainted while another is healthy",
			serving("type: instance").Then(taint("default-1"), "expect: {kind: Target, where: {state: draining}, count: 1, within: 2s}")),
		Entry("whose node is tainted, with a timeout of 0",
			serving("type: instance").With("replacement-timeout: 0s").Then(taint("default-1"), "expect: {kind: Target, where: {state: draining}, count: 1, within: 500ms}")),
		Entry("with a timeout of 0, as upstream does, and is blamed for the outage",
			serving("registrationDelay: 1m").With("replacement-timeout: 0s").Then(green, "wait: 1m", selectGreen, old("draining", "count: 3, within: 1s"), "settle",
				"expect: {kind: Outage, where: {cause: noTarget, blame: controller}, count: 1}")),
	)

	DescribeTable("reports a group that is emptied", story.Holds,
		Entry("by a selector that matches nothing, which it follows within seconds",
			serving("").Then(selectGreen, old("draining", "count: 3, within: 11s"), reportsReason("NoTargets"),
				"expect: {kind: Event, where: {reason: SuccessfullyReconciled}, count: 0}", green, "settle", "expect: {BINDING, where: READY}")),
		Entry("even if the process dies straight after the deregistration",
			serving("").Then(`fault: {call: "elbv2:DeregisterTargets", effect: crashAfter, times: 1}`, selectGreen, "settle", reportsReason("NoTargets"))),
		Entry("because its Service has gone, even if the group has too",
			serving("").Then("delete: {kind: TargetGroup}", "delete: {kind: Service}",
				"expect: {BINDING, where: {status: {conditions: [{type: HealthyTargets, reason: NoTargets}]}}, within: 10s}", "apply: {kind: TargetGroup, name: web}")),
		Entry("but not one that has never had a target",
			bound("").Then("expect: {BINDING, where: READY}", "expect: {kind: Event, where: {type: Warning}, count: 0}")),
	)
})
