package generate

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// NEGs writes two apps and up to three Services that ask for NEGs, beside NEGs that
// others have made, and what a team might do to them in a day.
func NEGs(random *rand.Rand) string {
	h := hybrid{dice: dice{random}}
	h.apps = []app{newApp(h.dice, "app-1"), newApp(h.dice, "app-2")}
	for i := range h.apps {
		h.apps[i].gate = h.sometimes(0.6, string(hybridneg.Gate)) // No webhook adds it.
	}
	// The last name is so long that a generated name has no room for the port.
	h.services = []exposed{{"web", "app-1"}, {"api", "app-2"}, {h.pick("twin", "twin-of-the-web-service-with-a-long-name"), "app-1"}}[:1+h.IntN(3)]

	steps := []string{applying(fmt.Sprintf("{kind: NodeGroup, name: node, count: %d}", 1+h.IntN(4)), h.project(), h.strangers())}
	for i, s := range h.services {
		if i == 0 && h.IntN(4) == 0 {
			steps = append(steps, h.fromUpstream(s)...)
		} else {
			steps = append(steps, applying(h.service(s)))
		}
	}
	steps = append(steps, h.pick("settle", "settle", "wait: 10ms", "wait: 5s"))
	if h.IntN(4) > 0 {
		steps = append(steps, applying(h.backendService()))
	}
	steps = append(steps, applying(h.apps[0].deployment(), h.apps[1].deployment()), h.pause())
	for range 2 + h.IntN(6) {
		steps = append(append(steps, h.change()...), h.pause())
	}
	return scenario("controllers: neg, "+h.sometimes(0.2, "neg-deletion-limit: "+h.pick("0s", "5m")+", ")+
		h.sometimes(0.2, "enable-degraded-mode: true, ")+h.sometimes(0.15, "neg-max-concurrent-reconciles: 1, ")+h.sometimes(0.15, h.zones()), steps)
}

// Custom names that mean something in every generated world.
const (
	contestedName = "shared" // Any Service may ask for it.
	foreignName   = "theirs" // Someone else may have made it.
	upstreamName  = "legacy" // Upstream may have made it.
)

// An exposed Service leads to an app.
type exposed struct{ name, app string }

func (s exposed) generated(port int32) string {
	return record.GeneratedNEG(record.ClusterID, "default", s.name, port)
}

type hybrid struct {
	dice
	apps     []app
	services []exposed
}

// applying returns a step that applies those of the items that are not empty.
func applying(items ...string) string {
	return "apply: [" + strings.Join(slices.DeleteFunc(items, func(item string) bool { return item == "" }), ", ") + "]"
}

func (h hybrid) anyService() exposed { return h.services[h.IntN(len(h.services))] }

func (h hybrid) project() string {
	return "{kind: ComputeProject, " + h.sometimes(0.08, "negQuota: "+h.pick("4", "7")+", ") + h.sometimes(0.08, "endpointsPerNEG: 2, ") +
		h.sometimes(0.12, "subnets: ["+h.pick("10.0.64.0/18", "10.0.0.6/32", "192.168.7.0/24")+"], ") +
		h.sometimes(0.2, "operationTime: "+h.pick("200ms", "20s")+", ") + "lateRefusal: " + h.pick("true", "false") + "}"
}

func (h hybrid) zones() string {
	const a, b, c, d = "us-west-2a: us-west1-a", "us-west-2b: us-west1-b", "us-west-2c: us-west1-c", "us-west-2c: us-east4-a"
	return "zone-mapping: {" + h.pick(a, a+", "+b, b+", "+c, a+", "+b+", "+c, a+", "+b+", "+d, "us-west-2a: us-west1-b, us-west-2b: us-west1-a") + "}"
}

// strangers returns NEGs that were there before any Service.
func (h hybrid) strangers() string {
	s := h.anyService()
	theirs := h.pick("description: made by hand", "description: ''", upstreamMarks("elsewhere/"+s.name), upstreamMarks("default/"+s.name),
		fmt.Sprintf(`description: '{"cluster-uid":"another","namespace":"default","service-name":%q,"port":"80"}'`, s.name))
	return cmp.Or(
		h.sometimes(0.4, fmt.Sprintf("{kind: NEG, name: %s, %s%s}, {kind: NetworkEndpoint, neg: %[1]s, ip: 192.168.0.1}", foreignName, h.sometimes(0.3, "zone: us-west1-a, "), theirs)),
		h.sometimes(0.15, fmt.Sprintf("{kind: NEG, name: %s, %s}", s.generated(80), h.pick("description: ''", "description: made by hand", upstreamMarks("default/"+s.name)))),
		h.sometimes(0.15, fmt.Sprintf("{kind: NEG, name: %s, %s}", record.GeneratedNEG(h.pick(record.ClusterID, "another"), "default", "gone", 80), upstreamMarks("default/gone"))),
	)
}

func upstreamMarks(service string) string {
	return fmt.Sprintf("description: %s, annotations: {%s: %s, %s: %s}", hybridneg.UpstreamDescription, hybridneg.CreatorKey, hybridneg.Creator, hybridneg.ServiceKey, service)
}

// fromUpstream returns the steps that leave a Service as upstream would have.
func (h hybrid) fromUpstream(s exposed) []string {
	name, entry := s.generated(80), `"80":{}`
	if h.IntN(3) > 0 {
		name, entry = upstreamName, `"80":{"name":"`+upstreamName+`"}`
	}
	status := fmt.Sprintf(`{"network_endpoint_groups":{"80":%q%s},"zones":["%s"]}`, name, h.sometimes(0.2, `,"http":"kept"`), strings.Join(record.ComputeZones(), `","`))
	return []string{
		"controller: stop",
		// Upstream's status can name NEGs that it has failed to create.
		applying(fmt.Sprintf("{kind: NEG, name: %s, %s%s}", name, h.sometimes(0.2, "zone: us-west1-a, "), upstreamMarks("default/"+s.name)),
			fmt.Sprintf("{kind: NetworkEndpoint, neg: %s, ip: 10.0.200.1, port: 8080}", name), h.serviceWith(s, annotated(`{"exposed_ports":{`+entry+`}}`))),
		fmt.Sprintf("patch: {kind: Service, name: %s, with: {metadata: {finalizers: [%s], annotations: {%s: '%s'}}}}", s.name, hybridneg.Finalizer, hybridneg.StatusAnnotation, status),
		"controller: start",
	}
}

func annotated(config string) string { return hybridneg.ConfigAnnotation + ": '" + config + "'" }

// config returns a Service's annotation. Port 82 is never among its ports.
func (h hybrid) config(s exposed) string {
	var entries []string
	for i, chance := range []float64{0.85, 0.35, 0.08} {
		name := h.pick("", "", "", "", s.name+"-neg", s.name+"-neg", contestedName, h.pick(foreignName, foreignName, upstreamName, "Not_Valid"))
		if name != "" {
			name = `"name":"` + name + `"`
		}
		if entry := h.sometimes(chance, fmt.Sprintf(`"%d":{%s}`, 80+i, name)); entry != "" {
			entries = append(entries, entry)
		}
	}
	return annotated(cmp.Or(h.sometimes(0.04, `{"exposed_ports":`), `{"exposed_ports":{`+strings.Join(entries, ",")+`}}`))
}

func (h hybrid) service(s exposed) string { return h.serviceWith(s, h.config(s)) }

func (h hybrid) serviceWith(s exposed, annotations string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {%s}}, spec: {ipFamilyPolicy: %s, selector: {app: %s}, ports: [{name: http, port: 80, targetPort: %s}%s]}}",
		s.name, annotations, h.pick("SingleStack", "PreferDualStack"), s.app, h.pick("8080", "8080", "9090"), h.sometimes(0.8, ", {name: admin, port: 81, targetPort: 8081}"))
}

func (h hybrid) backendService() string {
	names := []string{contestedName, upstreamName}
	for _, s := range h.services {
		names = append(names, s.generated(80), s.generated(81), s.name+"-neg")
	}
	names = slices.DeleteFunc(names, func(string) bool { return h.IntN(5) == 0 })
	return fmt.Sprintf("{kind: BackendService, name: %s, negs: [%s], checks: %s, drainingTimeout: %s, firstCheck: %s}", h.pick("edge", "edge", "mesh"),
		strings.Join(names, ", "), h.pick("centralized", "centralized", "envoy"), h.pick("0s", "0s", "30s", "5m"), h.pick("2s", "10s", "40s", "2m"))
}

// slice returns endpoints that someone has written by hand, of which one names a pod that is gone.
func (h hybrid) slice(s exposed) string {
	return fmt.Sprintf("{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: by-hand, labels: {kubernetes.io/service-name: %s}}, addressType: IPv4, "+
		"ports: [{name: %s, port: 8080}], endpoints: [{addresses: [192.168.7.1%s]%s}, {addresses: [192.168.8.1], conditions: {ready: %s}, targetRef: {kind: Pod, name: gone}}]}",
		s.name, h.pick("http", "http", "other"), h.sometimes(0.3, ", 192.168.8.2"), h.pick("", ", zone: us-west-2b", ", zone: rack-9"), h.pick("true", "false"))
}

func (h hybrid) change() []string {
	if h.IntN(3) == 0 {
		return h.changePods()
	}
	s := h.anyService()
	if h.IntN(5) == 0 {
		return h.apps[slices.IndexFunc(h.apps, func(a app) bool { return a.name == s.app })].cutover(s.name)
	}
	switch h.IntN(18) {
	case 0, 1, 2:
		steps := []string{"delete: {kind: Service, name: " + s.name + "}"}
		if h.IntN(3) > 0 {
			steps = append(steps, h.pick("settle", "wait: 1s", "wait: 1m"), applying(h.service(s)))
		}
		return steps
	case 3:
		// A name moves to another port.
		const named = `{"exposed_ports":{"%d":{"name":"%s-neg"}}}`
		return []string{applying(h.serviceWith(s, annotated(fmt.Sprintf(named, 80, s.name)))), h.pause(), applying(h.serviceWith(s, annotated(fmt.Sprintf(named, 81, s.name))))}
	case 4:
		return []string{applying(h.serviceWith(s, h.sometimes(0.3, hybridneg.GKEAnnotation+`: '{"ingress":true}'`)))}
	case 5:
		return []string{fmt.Sprintf("patch: {kind: Service, name: %s, with: {metadata: {%s}}}", s.name, h.pick("finalizers: null",
			"annotations: {"+hybridneg.StatusAnnotation+": null}", "annotations: {"+hybridneg.StatusAnnotation+": garbled}"))}
	case 6, 7:
		return []string{applying(h.backendService())}
	case 8, 9:
		return []string{"delete: {kind: BackendService}"}
	case 10:
		return []string{"settings: {" + h.zones() + "}", "controller: crash"}
	case 11:
		return []string{applying(h.slice(s)), h.pause(), h.pick("mark", "delete: {kind: EndpointSlice, name: by-hand}")}
	case 12, 13:
		return h.moveName(s, h.anyService())
	default:
		return []string{applying(h.service(s))}
	}
}

// moveName gives one Service a name, and then has another ask for it, before or after the first lets go.
func (h hybrid) moveName(from, to exposed) []string {
	asking := annotated(`{"exposed_ports":{"81":{"name":"` + contestedName + `"}}}`)
	ask := applying(h.serviceWith(to, asking))
	release := h.pick(applying(h.serviceWith(from, "")), "delete: {kind: Service, name: "+from.name+"}")
	steps := []string{applying(h.serviceWith(from, asking)), h.pause()}
	if h.IntN(2) == 0 {
		return append(steps, ask, h.pause(), release)
	}
	return append(steps, release, h.pause(), ask)
}

func (h hybrid) changePods() []string {
	a := h.apps[h.IntN(len(h.apps))]
	behaviour := fmt.Sprintf("apply: [{kind: App, name: %s, labels: {app: %[1]s}, ready: %s, healthy: %s, startup: %s}]",
		a.name, h.pick("true", "true", "false"), h.pick("true", "false"), h.pick("1s", "5s", "50s"))
	switch h.IntN(6) {
	case 0, 1:
		return []string{fmt.Sprintf("scale: {name: %s, replicas: %d}", a.name, h.IntN(6))}
	case 2, 3:
		return []string{"rollout: {name: " + a.name + "}"}
	case 4:
		// Once its address has cooled down, the next pod takes it, perhaps unseen.
		return []string{h.pick("mark", "controller: stop"), "scale: {name: " + a.name + ", replicas: 0}", "wait: 55s", behaviour,
			"scale: {name: " + a.name + ", replicas: 2}", "wait: 5s", "controller: start"}
	default:
		return []string{behaviour}
	}
}
