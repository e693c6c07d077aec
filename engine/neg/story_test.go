package neg_test

import (
	"fmt"
	"strings"

	"github.com/towtank/towtank/engine/internal/story"
)

// begin has shorthand for the longer phrases of a step.
var begin = story.New(strings.NewReplacer(
	"CONFIG", "solutions.cloud.google.com/hybrid-neg",
	"STATUS", "solutions.cloud.google.com/hybrid-neg-status",
	"FINALIZER", "solutions.cloud.google.com/hybrid-neg",
	"GATE", "cloud.google.com/load-balancer-neg-ready",
	"WEB", "kind: Service, name: web",
	"ENDPOINT", "kind: NetworkEndpoint",
	"GENERATED", "k8s1-1a2b3c4d-default-web-80-c937fc57",
	"UPSTREAM", "description: Kubernetes Service, annotations: {created-by: k8s-hybrid-neg-controller, k8s-service: default/web}",
)).With("controllers: neg")

const (
	namedWeb = `"80":{"name":"web"}`
	twoPorts = namedWeb + `,"443":{"name":"tls"}`

	selecting = "selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: https, port: 443, targetPort: 8443}]"
	manual    = "ports: [{name: http, port: 80}]"

	backend    = "apply: {kind: BackendService, name: edge, negs: [web]}"
	noBackend  = "delete: {kind: BackendService}"
	remove     = "delete: {WEB}"
	moved      = "settings: {zone-mapping: {us-west-2a: us-east1-b}}"
	noWrites   = "expect: {kind: Call, where: {write: true}, count: 0}"
	untouched  = "expect: {kind: Call, where: {api: compute, write: true}, count: 0}"
	noWarnings = "expect: {kind: Event, where: {type: Warning}, count: 0}"
	noNEGs     = "expect: {kind: NEG, count: 0}"
	noService  = "expect: {WEB, count: 0}"
	noStatus   = "expect: {WEB, where: {metadata: {annotations: {STATUS: null}}}}"
	held       = "expect: {WEB, where: {metadata: {finalizers: [FINALIZER]}}}"
	released   = "expect: {WEB, where: {metadata: {finalizers: []}}}"
)

var (
	// served has three pods, one in each zone's NEG "web".
	served = begin.Then("apply: web.yaml", service(namedWeb, selecting), "settle", "mark")
	// bare has the NEGs "web", and a Service whose slices are the story's to write.
	bare = begin.Then(service(namedWeb, manual), "settle", "mark")
)

func service(ports, spec string) string {
	return fmt.Sprintf(`apply: {apiVersion: v1, kind: Service, metadata: {name: web, annotations: {CONFIG: '{"exposed_ports":{%s}}'}}, spec: {%s}}`, ports, spec)
}

func annotate(annotations string) string {
	return "patch: {WEB, with: {metadata: {annotations: {" + annotations + "}}}}"
}

func expose(ports string) string { return annotate(`CONFIG: '{"exposed_ports":{` + ports + `}}'`) }

// statusOf takes a letter for each zone.
func statusOf(names, zones string) string {
	return `STATUS: '{"network_endpoint_groups":{` + names + `},"zones":["us-west1-` + strings.Join(strings.Split(zones, ""), `","us-west1-`) + `"]}'`
}

func reports(names, zones string) string {
	return "expect: {WEB, where: {metadata: {annotations: {" + statusOf(names, zones) + "}}}}"
}

func slice(name, endpoints string) string {
	return sliceWith(name, "addressType: IPv4, ports: [{name: http, port: 8080}], endpoints: ["+endpoints+"]")
}

func sliceWith(name, fields string) string {
	return "apply: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: " + name + ", labels: {kubernetes.io/service-name: web}}, " + fields + "}"
}

func negs(name string, count int) string {
	return fmt.Sprintf("expect: {kind: NEG, name: %s, count: %d}", name, count)
}

func endpoints(where string, count int) string {
	return fmt.Sprintf("expect: {ENDPOINT, where: {%s}, count: %d}", where, count)
}

func calls(operation string, count int) string {
	return fmt.Sprintf("expect: {kind: Call, where: {operation: %s}, count: %d}", operation, count)
}

func warned(reason string) string {
	return "expect: {kind: Event, where: {type: Warning, object: Service/web, reason: " + reason + "}, within: 1m}"
}

func failing(zone, how string) string {
	return "apply: {kind: ComputeZone, name: us-west1-" + zone + ", failing: " + how + "}"
}

// within gives an expectation time; throughout makes it last.
func within(expectation, limit string) string {
	return strings.TrimSuffix(expectation, "}") + ", within: " + limit + "}"
}

func throughout(expectation, span string) string {
	return strings.TrimSuffix(expectation, "}") + ", for: " + span + "}"
}
