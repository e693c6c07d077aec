package lattice_test

import (
	. "github.com/onsi/ginkgo/v2"
)

const (
	theAuthPolicy = "kind: IAMAuthPolicy"
	ofWeb         = "kind: HTTPRoute, name: web"
	ofMesh        = "kind: Gateway, name: mesh"
	document      = `{"Statement": [{"Effect": "Allow", "Principal": "111122223333"}]}`
	joinsNothing  = "expect: {kind: Call, where: {operation: CreateServiceNetworkServiceAssociation}, count: 0}"
)

func authPolicy(name, target, text string) string {
	return "apply: {APPNET, kind: IAMAuthPolicy, metadata: {name: " + name + "}, spec: {targetRef: {group: gateway.networking.k8s.io, " + target + "}, policy: '" + text + "'}}"
}

var (
	isProtected = []string{answers("path: /", 403), gets("signed: true", "web")}
	isOpen      = gets("path: /", "web")
	protected   = ready.Then(authPolicy("web", ofWeb, document), web(toWeb), "settle", "mark")
)

var _ = DescribeTable("an IAMAuthPolicy turns unsigned requests away until it is deleted",
	func(target, resourceType, resourceName string) {
		holds(serving.Then(authPolicy("web", target, document), "wait: 5s").Then(isProtected...).Then(has(theAuthPolicy, is("Accepted"), is("Programmed")),
			"expect: {"+theAuthPolicy+", where: {metadata: {finalizers: [P/iam-auth-policy], annotations: {"+
				"P/iam-auth-policy-resource-type: "+resourceType+", P/iam-auth-policy-resource-name: "+resourceName+"}}}}",
			"mark", "controller: crash", "wait: 10m", noWrites, "delete: {"+theAuthPolicy+"}", "settle", isOpen))
	},
	Entry("on a route's service", ofWeb, "Service", "web-default"),
	Entry("on a Gateway's network", ofMesh, "ServiceNetwork", "mesh"),
)

var _ = DescribeTable("no service joins a network before its policy is in force",
	func(target, failing string) {
		holds(ready.Then(`fault: {call: "lattice:`+failing+`", effect: error, code: AccessDeniedException}`, authPolicy("web", target, document), web(toWeb),
			"wait: 3m", "controller: crash", "wait: 5m", joinsNothing, says(`{type: Programmed, status: "False"}`), has(theAuthPolicy, `{type: Programmed, status: "False"}`),
			"heal", "settle", "expect: {SERVICE, where: {networks: [mesh]}}").Then(isProtected...))
	},
	func(target, failing string) string { return target + ", while " + failing + " fails" },
	Entry(nil, ofWeb, "PutAuthPolicy"),
	Entry(nil, ofWeb, "UpdateService"),
	Entry(nil, ofWeb, "GetAuthPolicy"),
	Entry(nil, ofMesh, "PutAuthPolicy"),
	Entry(nil, ofMesh, "UpdateServiceNetwork"),
)

var _ = DescribeTable("a policy with a slip in it", holds,
	Entry("keeps a new service off its network, and unnamed", ready.Then(authPolicy("web", ofWeb, "allow all"), web(toWeb), "settle",
		has(theAuthPolicy, isNot("Accepted", "Invalid")), says(isNot("Programmed", "FailedDeployModel")), joinsNothing,
		"expect: {ROUTE, where: {metadata: {annotations: null}}}", authPolicy("web", ofWeb, document), "settle").Then(isProtected...)),
	Entry("does so for a TLSRoute, which it cannot be for", passthrough.Then(authPolicy("web", "kind: TLSRoute, name: web", document), tlsRoute(toWeb), "settle", joinsNothing)),
	Entry("in its document leaves the last one in force", protected.Then(authPolicy("web", ofWeb, "{"), "settle", noWrites).Then(isProtected...)),
	Entry("in its target leaves the last one protected", protected.Then(authPolicy("web", "kind: HTTPRoute, name: wbe", document), "settle",
		has(theAuthPolicy, isNot("Accepted", "TargetNotFound")), noWrites, "delete: {"+theAuthPolicy+"}", "settle", isOpen)),
	Entry("in its Gateway leaves the network protected", serving.Then(authPolicy("web", ofMesh, document), "settle", "mark", wrongClass, "settle",
		calls("UpdateServiceNetwork", 0), rightClass, "settle").Then(isProtected...)),
)

var _ = DescribeTable("an IAMAuthPolicy", holds,
	Entry("is put in force even if the route's cache has missed it", ready.Then("fault: {watch: IAMAuthPolicy, effect: stale, for: 5m}",
		authPolicy("web", ofWeb, document), web(toWeb), "wait: 4m", joinsNothing, "settle").Then(isProtected...)),
	Entry("follows an edit", protected.Then(authPolicy("web", ofWeb, `{"Statement": []}`), "settle", calls("PutAuthPolicy", 1), calls("UpdateService", 0))),
	Entry("is put back within 5 min", protected.Then("patch: {SERVICE, with: {authType: NONE}}", "expect: {SERVICE, where: {authType: AWS_IAM}, within: 5m}")),
	Entry("is on a service that is made anew before that joins", protected.Then("delete: {SERVICE}", "expect: {SERVICE, where: {networks: [mesh]}, within: 10m}",
		"expect: {SERVICE, where: {authType: AWS_IAM}}")),
	Entry("is on both services after a change of name", protected.Then(renamed("", toWeb), "expect: {SERVICE, where: {networks: [mesh]}, count: 2, within: 10m}",
		"expect: {SERVICE, where: {authType: AWS_IAM}, count: 2}", "settle")),
	Entry("gives way to an older one, and takes over with no gap", protected.Then(authPolicy("second", ofWeb, `{"Statement": []}`), "settle",
		has(theAuthPolicy+", name: second", isNot("Accepted", "Conflicted")), noWrites,
		"delete: {"+theAuthPolicy+", name: web}", "settle", calls("PutAuthPolicy", 1), calls("UpdateService", 0), calls("DeleteAuthPolicy", 0))),
	Entry("moves to another route", protected.Then(route("HTTPRoute", "name: api", onMesh(toAPI)), "settle", authPolicy("web", "kind: HTTPRoute, name: api", document), "settle",
		isOpen, "request: {service: api-default, status: 403}")),
	Entry("that is deleted just before its route never leaves the service open", protected.Then("delete: {"+theAuthPolicy+"}", "wait: 1s", "delete: {ROUTE}", "settle",
		noService, "expect: {"+theAuthPolicy+", count: 0}", calls("UpdateService", 0))),
	Entry("is taken off again after a crash in its first write", serving.Then(`fault: {call: "lattice:UpdateService", effect: crashAfter, times: 1}`,
		authPolicy("web", ofWeb, document), "wait: 2s", "delete: {"+theAuthPolicy+"}", "settle", isOpen)),
	Entry("leaves alone the auth that something else has set", serving.Then("patch: {SERVICE, with: {authType: AWS_IAM}}", web(toAPI), "settle", "expect: {SERVICE, where: {authType: AWS_IAM}}")),
)

var staysOffItsNetwork = []string{"wait: 20m", joinsNothing, says(isNot("Programmed", "FailedDeployModel"))}

var _ = DescribeTable("a protected service is not replaced by an open one", holds,
	Entry("after a slip in the policy's target", protected.Then(authPolicy("web", "kind: HTTPRoute, name: wbe", document), renamed("", toWeb)).
		Then(staysOffItsNetwork...).Then(isProtected...).Then(authPolicy("web", ofWeb, document), "settle", "expect: {SERVICE, where: {authType: NONE}, count: 0}")),
	Entry("if it is deleted during such a slip", protected.Then(authPolicy("web", "kind: HTTPRoute, name: wbe", document), "delete: {SERVICE}").Then(staysOffItsNetwork...)),
	Entry("if something else has set its auth", serving.Then("patch: {SERVICE, with: {authType: AWS_IAM}}", renamed("", toWeb)).Then(staysOffItsNetwork...)),
)

var _ = DescribeTable("a target stays protected", holds,
	Entry("until its policy is in force on the next", protected.Then(denied("PutAuthPolicy"), authPolicy("web", ofMesh, document), "wait: 5m", "controller: crash", "wait: 5m").
		Then(isProtected...).Then("heal", "settle", "expect: {SERVICE, where: {authType: NONE}}").Then(isProtected...)),
	Entry("while its policy moves twice, and no longer", protected.Then(route("HTTPRoute", "name: api", onMesh(toAPI)), "settle",
		authPolicy("web", ofMesh, document), "wait: 2s", authPolicy("web", "kind: HTTPRoute, name: api", document), "controller: crash", "settle",
		isOpen, "request: {service: api-default, status: 403}")),
	Entry("if its policy moves to a target that an older one has", ready.Then(authPolicy("api", "kind: HTTPRoute, name: api", document), route("HTTPRoute", "name: api", onMesh(toAPI)),
		"wait: 1m", authPolicy("web", ofWeb, document), web(toWeb), "settle", authPolicy("web", "kind: HTTPRoute, name: api", document), "settle").Then(isProtected...)),
	Entry("if the policy that replaces its own is not valid", protected.Then(authPolicy("second", ofWeb, "{"), "delete: {"+theAuthPolicy+", name: web}", "settle").
		Then(isProtected...).Then("delete: {"+theAuthPolicy+", name: second}", "settle", isOpen)),
	Entry("while its Gateway, its route and its policy are deleted together", serving.Then(authPolicy("web", ofMesh, document), "settle",
		denied("DeleteServiceNetworkServiceAssociation"), "delete: {"+theAuthPolicy+"}", "delete: {kind: Gateway}", "delete: {ROUTE}", "wait: 5m", answers("path: /", 403),
		"heal", "settle", "expect: {"+theAuthPolicy+", count: 0}")),
)

var _ = DescribeTable("a deleted IAMAuthPolicy is taken off a resource that a lagging list leaves out",
	func(target string) {
		holds(ready.Then("delete: {kind: ServiceNetwork}", "settle", "apply: {kind: ServiceNetwork, name: mesh}", "controller: crash", authPolicy("web", target, document), web(toWeb),
			"expect: {"+theAuthPolicy+", where: {status: {conditions: [{type: Programmed, status: 'True'}]}}, within: 1m}",
			"controller: stop", "delete: {"+theAuthPolicy+"}", "fault: {reads: lattice, effect: stale, lag: 30s, for: 5s}", "controller: start",
			"settle", "expect: {"+theAuthPolicy+", count: 0}", isOpen))
	},
	Entry("a network", ofMesh),
	Entry("a service", ofWeb),
)
