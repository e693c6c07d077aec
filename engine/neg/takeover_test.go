package neg_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

const (
	greenPod = "apply: {apiVersion: v1, kind: Pod, metadata: {name: green, labels: {app: green}}, spec: {containers: [{name: web, image: web}]}}"

	webLetsGo     = "patch: {WEB, with: {metadata: {annotations: {CONFIG: null}}}}"
	removeGreen   = "delete: {kind: Service, name: green}"
	noOutage      = "expect: {kind: Outage, count: 0}"
	noRecord      = "expect: {" + record + ", where: {data: null}}"
	noSyncFailure = "expect: {kind: Event, where: {reason: SyncNetworkEndpointGroupFailed}, count: 0}"
	greenServes   = "expect: {ENDPOINT, labels: {app: green}, where: {health: HEALTHY}, count: 1}"
	greenIsOut    = "expect: {ENDPOINT, labels: {app: green}, count: 0}"
)

var (
	greenAsks    = greenAsksFor("web")
	greenReports = "expect: {kind: Service, name: green, where: {metadata: {annotations: {" + statusOf(`"80":"web"`, "abc") + "}}}}"

	// inUse has the NEGs "web" in a backend service, and a pod that is in none.
	inUse = served.Then(backend, greenPod, "settle", "mark")
	// contested also has the Service green, which waits for those NEGs.
	contested = inUse.Then(greenAsks, "settle", "mark")
	// takenOver has them pass to green.
	takenOver = contested.Then(webLetsGo, "settle", "mark")
)

func greenAsksFor(name string) string {
	return `apply: {apiVersion: v1, kind: Service, metadata: {name: green, annotations: {CONFIG: '{"exposed_ports":{"80":{"name":"` + name + `"}}}'}},
		spec: {selector: {app: green}, ports: [{port: 80}]}}`
}

var _ = DescribeTable("a NEG passes to another Service of its namespace", story.Holds,
	Entry("when its own lets go, with no outage",
		contested.Then(webLetsGo, "settle", greenServes, endpoints("neg: web", 1), noOutage, noSyncFailure, greenReports, noStatus, released,
			calls("Insert", 0), calls("Delete", 0), "expect: {kind: Event, where: {reason: TakeOver, object: Service/green}, count: 3}",
			"expect: {"+record+", where: {data: {us-west1-a.web: 'default/green, made for web'}}}")),
	Entry("when its own is deleted, which then waits for nothing",
		contested.Then(remove, within(noService, "5s"), "settle", greenServes, noOutage, noSyncFailure)),
	Entry("when both are edited together, in the other order",
		inUse.Then(webLetsGo, greenAsks, "settle", greenServes, noOutage)),
	Entry("when it has been emptied",
		inUse.Then(webLetsGo, "settle", "mark", greenAsks, within(greenServes, "30s"), "settle", greenReports, released,
			"expect: {kind: Event, where: {type: Warning, object: Service/green}, count: 0}")),
	Entry("when its own has long gone",
		inUse.Then(remove, "settle", "controller: crash", "wait: 10m", greenAsks, within(greenServes, "30s"))),
	Entry("when all of that happens with the controller down",
		inUse.Then("controller: stop", remove, greenAsks, "controller: start", "settle", greenServes, noOutage, noService)),
	Entry("and keeps the old endpoints until a new one is healthy, across a restart",
		contested.Then("apply: {kind: App, name: green, labels: {app: green}, healthy: false}", webLetsGo, "wait: 2m", "controller: crash", "wait: 5m",
			endpoints("health: HEALTHY", 3), "apply: {kind: App, name: green, labels: {app: green}, healthy: true}", "settle", endpoints("neg: web", 1), noOutage)),
	Entry("and stays there after a restart, though the first asks again",
		takenOver.Then("controller: stop", expose(namedWeb), "controller: start", "settle", untouched, noStatus, warned("SyncNetworkEndpointGroupFailed"))),
	Entry("and back again",
		takenOver.Then(expose(namedWeb), removeGreen, "settle", "controller: crash", "settle", endpoints("port: 8080", 3), greenIsOut, noOutage, reports(`"80":"web"`, "abc"))),
	Entry("and is collected when both have gone",
		takenOver.Then(remove, removeGreen, "settle", "controller: crash", noBackend, "settle", noNEGs, noRecord)),
	Entry("if upstream made it",
		inherited.Then(backend, greenPod, "controller: start", "settle", greenAsks, remove, "settle", "controller: crash", "settle", greenServes, greenReports, noOutage,
			removeGreen, noBackend, "settle", noNEGs, noRecord)),
	Entry("if its name is a generated one",
		begin.Then(service(`"80":{}`, manual), greenPod, "apply: {kind: BackendService, name: edge, negs: [GENERATED]}", "settle",
			greenAsksFor("GENERATED"), remove, "settle", "controller: crash", "settle", greenServes)),
	Entry("if it serves in a dropped zone",
		contested.Then("apply: {kind: ComputeZone, name: us-east1-b, failing: operations}", moved, "controller: crash", "wait: 2m", webLetsGo,
			throughout(endpoints("health: HEALTHY", 3), "5m"), "apply: {kind: ComputeZone, name: us-east1-b, failing: none}", "settle", greenServes, noOutage)),
	Entry("when a dead process's record lands late, though its own has asked again",
		contested.Then(`fault: {call: "kube:CreateConfigMap", effect: crashInFlight, by: 20s, times: 1}`, webLetsGo, "wait: 500ms", expose(namedWeb), "wait: 3m", "settle",
			"mark", "controller: crash", "settle", untouched, noOutage)),
	Entry("only once that is recorded; meanwhile it loses only the pods that end",
		contested.Then(`fault: {call: "kube:CreateConfigMap", effect: error}`, webLetsGo, "expect: {kind: Event, where: {type: Warning, object: Service/green}, within: 1m}",
			"scale: {name: web, replicas: 2}", "wait: 3m", endpoints("neg: web", 2), greenIsOut, "heal", "settle", greenServes, endpoints("neg: web", 1))),
)

var _ = DescribeTable("a NEG does not pass", story.Holds,
	Entry("while its Service's config cannot be read",
		contested.Then(annotate("CONFIG: '{'"), "settle", untouched, greenIsOut)),
	Entry("to a Service of another namespace",
		inUse.Then(`apply: {apiVersion: v1, kind: Service, metadata: {name: green, namespace: other, annotations: {CONFIG: '{"exposed_ports":{`+namedWeb+`}}'}}, spec: {`+manual+`}}`,
			remove, "settle", "expect: {kind: Event, where: {reason: TakeOver}, count: 0}", "expect: {"+record+", count: 0}")),
	Entry("from another cluster, whatever is on record",
		begin.Then("controller: stop", greenPod, greenAsks,
			`apply: {kind: NEG, name: web, description: '{"cluster-uid":"other","namespace":"default","service-name":"web","port":"80"}'}`,
			"apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: towtank-adopted-negs, namespace: kube-system}, data: {us-west1-a.web: 'default/green, made for web'}}",
			"controller: start", "settle", untouched, noRecord)),
)

var _ = It("serves a NEG that only its own Service asks for while the record of takeovers cannot be read", func() {
	story.Holds(served.Then(`fault: {call: "kube:GetConfigMap", effect: error}`, "controller: crash", "scale: {name: web, replicas: 4}",
		within(endpoints("neg: web", 4), "1m"), "heal"))
})

var _ = It("drops the record of a takeover that lands after its NEG has gone", func() {
	story.Holds(served.Then(greenAsks, "settle", `fault: {call: "kube:CreateConfigMap", effect: crashInFlight, by: 25s, times: 1}`,
		webLetsGo, "wait: 500ms", removeGreen, "wait: 3m", noNEGs, noRecord))
})
