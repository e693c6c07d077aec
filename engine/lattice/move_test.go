package lattice_test

import (
	. "github.com/onsi/ginkgo/v2"
)

const (
	slowChecks = "apply: {kind: LatticeTiming, registrationDelay: 1m}"
	probedAPI  = "apply: {apiVersion: v1, kind: Pod, metadata: {name: api, labels: {app: api}}, spec: {containers: [{name: c, image: c, readinessProbe: {tcpSocket: {port: 8080}}}]}}"
	sickAPI    = "apply: {kind: App, name: api, labels: {app: api}, healthy: false}"
)

var _ = DescribeTable("requests move to a new group only once it is healthy",
	func(edit, path string) {
		holds(serving.Then(slowChecks, edit, "expect: {RULE, where: {weights: [0]}, within: 2m}", gets(path, "web"), "controller: crash", "settle", gets(path, "api"), noOutage))
	},
	Entry("for a rule's new backend", web(toAPI), "path: /"),
	Entry("for a new rule that takes some of another's", web(prefix("/api", toAPI), toWeb), "path: /api"),
)

var _ = DescribeTable("a move", holds,
	Entry("gives a canary its share only once it is healthy", serving.Then(slowChecks, web("backendRefs: [{name: web, port: 80, weight: 9}, {name: api, port: 80}]"),
		"expect: {RULE, where: {weights: [1, 0]}, within: 2m}", "settle", "expect: {RULE, where: {weights: [9, 1]}}", noOutage)),
	Entry("to the group of a rule that goes keeps that group's health", withAdmin.Then(slowChecks, web(toAPI), "settle", gets("path: /", "api"), noOutage)),
	Entry("of a TLSRoute waits too", passthrough.Then(tlsRoute(toWeb), "settle", slowChecks, tlsRoute(toAPI), "settle", gets("port: 443", "api"), noOutage)),
	Entry("waits for pods that are starting, in a group with no check", passthrough.Then(tlsRoute(toWeb), "delete: {kind: Pod, name: api}", "settle",
		"apply: {kind: App, name: api, labels: {app: api}, startup: 5m}", probedAPI, tlsRoute(toAPI), "wait: 4m", gets("port: 443", "web"),
		"settle", gets("port: 443", "api"), noOutage)),
	Entry("to targets that fail their checks says so, and waits no longer than the timeout", serving.Then(sickAPI, web(toAPI), warns("AwaitingReplacement"),
		says(isNot("HealthyTargets", "AwaitingReplacement"), isNot("Programmed", "Pending")), "wait: 12m", gets("path: /", "web"), "wait: 5m", gets("path: /", "api"))),
	Entry("to a Service with no pods is made, and is an outage by the manifests", serving.Then("delete: {kind: Pod, name: api}", "settle", web(toAPI), "settle",
		answers("path: /", 503), "expect: {kind: Outage, where: {cause: noTarget, blame: manifests}, count: 1}")),
	Entry("is made at once with a timeout of 0, as upstream does, and is blamed for the outage", serving.With("replacement-timeout: 0s").Then(web(toAPI), "settle",
		"expect: {kind: Outage, where: {cause: noTarget, blame: controller}, count: 1}")),
	Entry("is an outage if the service has no room for both groups", serving.Then(quota("groups-per-service", 1), web(toAPI), "settle",
		"expect: {kind: Outage, where: {cause: noTarget}, count: 1}")),
	Entry("is none for requests that no rule took before", routed(prefix("/web", toWeb)).Then(web(prefix("/web", toWeb), prefix("/api", toAPI)), "settle", noOutage)),
)

func renamed(hostname string, rules ...string) string {
	return route("HTTPRoute", "name: web, annotations: {P/service-name-override: front}", "hostnames: ["+hostname+"], "+onMesh(rules...))
}

const frontServes = "request: {service: front, reaches: {labels: {app: web}}}"

var _ = DescribeTable("a route's new service", holds,
	Entry("is published only once it serves, and the old one serves for the record's time to live after that", ownName.Then("mark", slowChecks, renamed("new.example.com", toWeb),
		"expect: {kind: DNSEndpoint, where: {spec: {endpoints: [{dnsName: new.example.com}]}}, within: 10m}", frontServes,
		"expect: {SERVICE, where: {networks: [mesh]}, count: 2, for: 280s}", gets("path: /", "web"),
		"settle", "expect: {SERVICE, count: 1}", "expect: {GROUP, count: 1}", frontServes, noOutage)),
	Entry("is dropped if the name is put back meanwhile", ownName.Then("mark", renamed("new.example.com", toWeb), "expect: {SERVICE, count: 2, within: 1m}",
		hosted("web.example.com"), "settle", "expect: {SERVICE, name: web-default, count: 1}", "expect: {SERVICE, count: 1}", publishes("web.example.com"), noOutage)),
	Entry("takes the same domain over only once it is healthy, and the gap is an outage", ownName.Then("mark", slowChecks, renamed("web.example.com", toWeb),
		"expect: {SERVICE, name: web-default, where: {networks: []}, within: 10m}", frontServes, "settle", "expect: {SERVICE, name: front, where: {networks: [mesh]}}",
		"expect: {kind: Outage, where: {cause: noTarget}, count: 1}")),
	Entry("takes an imported group over, and the gap is an outage", imported.Then("mark", renamed("", toImport), "settle", frontServes,
		"expect: {SERVICE, count: 1}", "expect: {kind: Outage, where: {cause: noTarget}}")),
)

var _ = DescribeTable("make before break also holds", holds,
	Entry("for a rule that gives way to a wider one", routed(prefix("/shop", toWeb)).Then("mark", web(toAPI), "settle", noOutage, gets("path: /shop", "api"), "expect: {RULE, count: 1}")),
	Entry("with no wait for a rule that gets no request", ready.With(asUpstream).Then("apply: {kind: App, name: api, labels: {app: api}, healthy: false}",
		web(toWeb, prefix("/shop", toAPI)), "settle", "mark", "wait: 40m", noWrites)),
	Entry("for a new name, though a network that the last service lacks too is missing", ready.Then(gateway("edge", plainListener), webOn("{name: mesh}, {name: edge}"), "settle", "mark",
		annotate("HTTPRoute", "P/service-name-override: front"), "settle", "expect: {SERVICE, count: 1}", "expect: {SERVICE, name: front}", noOutage)),
)

var _ = It("a group keeps its serving targets though a lagging read shows it in no service", func() {
	holds(ready.Then(web(toWeb), "expect: {kind: LatticeTarget, where: {state: HEALTHY}, within: 3m}", "expect: {SERVICE, where: {networks: [mesh]}, within: 1m}", slowChecks,
		"patch: {kind: Service, name: web, with: {spec: {selector: {app: api}}}}", "fault: {reads: lattice, effect: stale, lag: 15s, for: 30s}",
		gateway("other", plainListener), "wait: 30s", "expect: {kind: Call, where: {operation: DeregisterTargets}, count: 0}"))
})
