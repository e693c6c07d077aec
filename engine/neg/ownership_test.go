package neg_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

const (
	record = "kind: ConfigMap, name: towtank-adopted-negs"
	// elsewhere is the generated name in another cluster.
	elsewhere = "k8s1-9f8e7d6c-default-web-80-df0eeb2c"
)

// inherited is what upstream leaves: NEGs of a chosen name, and a status that names them.
var inherited = begin.Then("controller: stop", "apply: [web.yaml, {kind: NEG, name: web, UPSTREAM}]", service(namedWeb, selecting),
	annotate(statusOf(`"80":"web"`, "abc")), "patch: {WEB, with: {metadata: {finalizers: [FINALIZER]}}}")

var _ = DescribeTable("N24: a NEG that is not ours is neither used nor deleted",
	func(marks string) {
		story.Holds(begin.Then("apply: [web.yaml, {kind: NEG, name: web, "+marks+"}]", service(namedWeb, selecting),
			warned("SyncNetworkEndpointGroupFailed"), "settle", noStatus, remove, within(noService, "5s"), "settle", untouched, negs("web", 3)))
	},
	Entry("another cluster's", `description: '{"cluster-uid":"other","namespace":"default","service-name":"web","port":"80"}'`),
	Entry("that of a cluster whose id begins alike", `description: '{"cluster-uid":"1a2b3c4d-2","namespace":"default","service-name":"web","port":"80"}'`),
	Entry("one of a chosen name with no description", "description: ''"),
	Entry("one described in words", "description: made by hand"),
	Entry("upstream's, for another Service", "description: Kubernetes Service, annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/api}"),
	Entry("upstream's, of a chosen name that the status lacks", "UPSTREAM"),
)

var _ = DescribeTable("N24: ownership", story.Holds,
	Entry("passes from upstream for a generated name, with no status",
		begin.Then("apply: [web.yaml, {kind: NEG, name: GENERATED, UPSTREAM}]", service(`"80":{}`, selecting), "settle",
			calls("Insert", 0), endpoints("port: 8080", 3), remove, "settle", noNEGs, "expect: {"+record+", count: 0}")),
	Entry("covers a generated name with no description",
		begin.Then("apply: [web.yaml, {kind: NEG, name: GENERATED}]", service(`"80":{}`, selecting), "settle", calls("Insert", 0), endpoints("port: 8080", 3), remove, "settle", noNEGs)),
	Entry("covers what upstream forgot under a generated name",
		begin.Then("apply: {kind: NEG, name: GENERATED, UPSTREAM}", within(noNEGs, "135s"))),
	Entry("does not cover what it forgot under a chosen one",
		begin.Then("apply: {kind: NEG, name: web, UPSTREAM}", throughout(untouched, "10m"))),
	Entry("passes from upstream for a name in the status",
		inherited.Then("controller: start", "settle", calls("Insert", 0), calls("PatchService", 0), endpoints("neg: web", 3), remove, "settle", noNEGs)),
	Entry("is not given by a status that names another cluster's NEG",
		inherited.Then(`apply: {kind: NEG, name: web, description: '{"cluster-uid":"other","namespace":"default","service-name":"web","port":"80"}'}`,
			"controller: start", "settle", noStatus, untouched)),
	Entry("is not given by a status that was copied from a cluster with generated names",
		begin.Then("controller: stop", "apply: [web.yaml, {kind: NEG, name: "+elsewhere+", UPSTREAM}, {ENDPOINT, neg: "+elsewhere+", ip: 192.168.0.1}]",
			service(`"80":{}`, selecting), annotate(statusOf(`"80":"`+elsewhere+`"`, "abc")), "controller: start", "settle",
			endpoints("neg: "+elsewhere, 1), endpoints("neg: GENERATED", 3), reports(`"80":"GENERATED"`, "abc"))),
	Entry("is left on record for a namespace that is not served",
		begin.With("watch-namespace: default").Then("controller: stop",
			"apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: towtank-adopted-negs, namespace: kube-system}, data: {us-west1-a.old: other/api}}",
			"controller: start", throughout(noWrites, "5m"))),
	Entry("is not given by a status that lists the name in other zones only",
		begin.Then("apply: [{kind: NEG, name: web, zone: us-west1-a, UPSTREAM}, {ENDPOINT, neg: web, ip: 192.168.0.1}]", service(namedWeb, manual),
			"settle", reports(`"80":"web"`, "bc"), "controller: crash", throughout(endpoints("neg: web", 1), "10m"))),
	Entry("outlasts the status, in a zone that could not be read",
		inherited.Then(failing("b", "calls"), expose(`"443":{"name":"tls"}`), "controller: start", within(reports(`"443":"tls"`, "ac"), "2m"),
			"controller: crash", "wait: 1m", failing("b", "none"), "settle", negs("web", 0), "expect: {"+record+", where: {data: null}}")),
	Entry("outlasts the status, in a zone that the flags have dropped",
		inherited.Then(backend, "settings: {neg-zones: [us-west1-a]}", "controller: start", "settle", reports(`"80":"web"`, "a"),
			"controller: crash", "wait: 1m", noBackend, within(negs("web", 1), "2m"))),
	Entry("is not lost with the Service before it has been recorded",
		inherited.With("neg-deletion-limit: 10s").Then(backend, "controller: start", "settle", `fault: {call: "kube:CreateConfigMap", effect: error}`, remove,
			throughout(held, "2m"), "heal", within(noService, "15s"), "expect: {"+record+", where: {data: {us-west1-a.web: default/web}}}")),
	Entry("passes to a Service that is made again, across restarts",
		inherited.Then(backend, "controller: start", "settle", remove, within(noService, "32s"), "controller: crash", "wait: 1m", service(namedWeb, selecting),
			within(endpoints("health: HEALTHY", 3), "30s"), "settle", reports(`"80":"web"`, "abc"), calls("Insert", 0),
			remove, within(noService, "32s"), "controller: crash", noBackend, "settle", noNEGs, "expect: {"+record+", where: {data: null}}")),
	Entry("outlasts a Service whose limit ran out while the controller was down",
		inherited.Then(backend, failing("b", "calls"), remove, "wait: 5m", "controller: start", within(noService, "5s"), "controller: crash", "wait: 1m",
			noBackend, failing("b", "none"), "settle", noNEGs, "expect: {"+record+", where: {data: null}}")),
	Entry("is recorded in time for many Services that are deleted at once",
		begin.Then("controller: stop", `apply: {kind: Repeat, count: 30, items: [{kind: BackendService, name: edge-%n, negs: [web-%n]},
			  {kind: NEG, name: web-%n, description: Kubernetes Service, annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web-%n}},
			  {apiVersion: v1, kind: Service, metadata: {name: web-%n, finalizers: [FINALIZER],
			    annotations: {CONFIG: '{"exposed_ports":{"80":{"name":"web-%n"}}}', `+statusOf(`"80":"web-%n"`, "abc")+`}}, spec: {`+manual+`}}]}`,
			"controller: start", "settle", "delete: {kind: Service}", "expect: {kind: Service, count: 0, within: 45s}", "controller: crash", noBackend, "settle", noNEGs)),
	Entry("ends when a NEG is replaced under its name",
		served.Then("delete: {kind: NEG}", "apply: {kind: NEG, name: web, description: theirs}", "apply: {ENDPOINT, neg: web, ip: 192.168.0.1}", "wait: 10m", untouched, noStatus)),
	Entry("goes whole to one of two Services that ask at once, and then to the other",
		begin.Then("controller: stop", service(namedWeb, manual),
			`apply: {apiVersion: v1, kind: Service, metadata: {name: zoo, annotations: {CONFIG: '{"exposed_ports":{`+namedWeb+`}}'}}, spec: {`+manual+`}}`,
			"controller: start", "settle", reports(`"80":"web"`, "abc"), "expect: {kind: Event, where: {type: Warning, object: Service/zoo}}",
			remove, "settle", "expect: {kind: Service, name: zoo, where: {metadata: {annotations: {"+statusOf(`"80":"web"`, "abc")+"}}}}")),
)
