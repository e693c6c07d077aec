package neg

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/generate"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// generateNEGs writes a scenario with two apps and up to three Services that ask for NEGs, beside NEGs that
// others have made, followed by random everyday changes to them.
func generateNEGs(random generate.Random) string {
	g := negGenerator{Random: random}
	g.apps = []generate.App{generate.NewApp(g.Random, "app-1"), generate.NewApp(g.Random, "app-2")}
	for i := range g.apps {
		g.apps[i].Gate = g.Sometimes(0.6, string(hybridneg.Gate)) // No webhook adds it.
	}
	// The last name is so long that a generated name has no room for the port.
	g.services = []service{{"web", "app-1"}, {"api", "app-2"}, {g.Pick("twin", "twin-of-the-web-service-with-a-long-name"), "app-1"}}[:1+g.IntN(3)]

	steps := []string{generate.Apply(fmt.Sprintf("{kind: NodeGroup, name: node, count: %d}", 1+g.IntN(4)), g.project(), g.existingNEGs())}
	for i, s := range g.services {
		if i == 0 && g.IntN(4) == 0 {
			steps = append(steps, g.fromUpstream(s)...)
		} else {
			steps = append(steps, generate.Apply(g.service(s)))
		}
	}
	steps = append(steps, g.Pick("settle", "settle", "wait: 10ms", "wait: 5s"))
	if g.IntN(4) > 0 {
		steps = append(steps, generate.Apply(g.backendService()))
	}
	steps = append(steps, generate.Apply(g.apps[0].Deployment(), g.apps[1].Deployment()), g.Pause())
	for range 2 + g.IntN(6) {
		steps = append(append(steps, g.change()...), g.Pause())
	}
	return generate.Scenario("controllers: neg, "+g.Sometimes(0.2, "neg-deletion-limit: "+g.Pick("0s", "5m")+", ")+
		g.Sometimes(0.2, "enable-degraded-mode: true, ")+g.Sometimes(0.15, "neg-max-concurrent-reconciles: 1, ")+g.Sometimes(0.15, g.zones()), steps)
}

// NEG names that have a role in every generated scenario.
const (
	contestedName = "shared" // Any Service may ask for it.
	foreignName   = "theirs" // Someone else may have made it.
	upstreamName  = "legacy" // Upstream (k8s-hybrid-neg-controller) may have made it.
)

// A service holds the names of a Service and of the app that it selects.
type service struct{ name, app string }

// generated returns the default name of a port's NEGs.
func (s service) generated(port int32) string {
	return record.GeneratedNEG(record.ClusterID, "default", s.name, port)
}

// A negGenerator writes the parts of one scenario.
type negGenerator struct {
	generate.Random
	apps     []generate.App
	services []service
}

func (g negGenerator) anyService() service { return g.services[g.IntN(len(g.services))] }

func (g negGenerator) project() string {
	return "{kind: ComputeProject, " + g.Sometimes(0.08, "negQuota: "+g.Pick("4", "7")+", ") + g.Sometimes(0.08, "endpointsPerNEG: 2, ") +
		g.Sometimes(0.12, "subnets: ["+g.Pick("10.0.64.0/18", "10.0.0.6/32", "192.168.7.0/24")+"], ") +
		g.Sometimes(0.2, "operationTime: "+g.Pick("200ms", "20s")+", ") + "lateRefusal: " + g.Pick("true", "false") + "}"
}

func (g negGenerator) zones() string {
	const a, b, c, d = "us-west-2a: us-west1-a", "us-west-2b: us-west1-b", "us-west-2c: us-west1-c", "us-west-2c: us-east4-a"
	return "zone-mapping: {" + g.Pick(a, a+", "+b, b+", "+c, a+", "+b+", "+c, a+", "+b+", "+d, "us-west-2a: us-west1-b, us-west-2b: us-west1-a") + "}"
}

// existingNEGs returns NEGs that were there before any Service.
func (g negGenerator) existingNEGs() string {
	s := g.anyService()
	theirs := g.Pick("description: made by hand", "description: ''", upstreamNEGFields("elsewhere/"+s.name), upstreamNEGFields("default/"+s.name),
		fmt.Sprintf(`description: '{"cluster-uid":"another","namespace":"default","service-name":%q,"port":"80"}'`, s.name))
	return cmp.Or(
		g.Sometimes(0.4, fmt.Sprintf("{kind: NEG, name: %s, %s%s}, {kind: NetworkEndpoint, neg: %[1]s, ip: 192.168.0.1}", foreignName, g.Sometimes(0.3, "zone: us-west1-a, "), theirs)),
		g.Sometimes(0.15, fmt.Sprintf("{kind: NEG, name: %s, %s}", s.generated(80), g.Pick("description: ''", "description: made by hand", upstreamNEGFields("default/"+s.name)))),
		g.Sometimes(0.15, fmt.Sprintf("{kind: NEG, name: %s, %s}", record.GeneratedNEG(g.Pick(record.ClusterID, "another"), "default", "gone", 80), upstreamNEGFields("default/gone"))),
	)
}

func upstreamNEGFields(service string) string {
	return fmt.Sprintf("description: %s, annotations: {%s: %s, %s: %s}", hybridneg.UpstreamDescription, hybridneg.CreatorKey, hybridneg.Creator, hybridneg.ServiceKey, service)
}

// fromUpstream returns the steps that leave a Service as upstream would have.
func (g negGenerator) fromUpstream(s service) []string {
	name := s.generated(80)
	entry := `"80":{}`
	if g.IntN(3) > 0 {
		name = upstreamName
		entry = `"80":{"name":"` + upstreamName + `"}`
	}
	status := fmt.Sprintf(`{"network_endpoint_groups":{"80":%q%s},"zones":["%s"]}`, name, g.Sometimes(0.2, `,"http":"kept"`), strings.Join(record.ComputeZones(), `","`))
	return []string{
		"controller: stop",
		// Upstream's status can name NEGs that it has failed to create.
		generate.Apply(fmt.Sprintf("{kind: NEG, name: %s, %s%s}", name, g.Sometimes(0.2, "zone: us-west1-a, "), upstreamNEGFields("default/"+s.name)),
			fmt.Sprintf("{kind: NetworkEndpoint, neg: %s, ip: 10.0.200.1, port: 8080}", name), g.serviceWith(s, annotated(`{"exposed_ports":{`+entry+`}}`))),
		fmt.Sprintf("patch: {kind: Service, name: %s, with: {metadata: {finalizers: [%s], annotations: {%s: '%s'}}}}", s.name, hybridneg.Finalizer, hybridneg.StatusAnnotation, status),
		"controller: start",
	}
}

func annotated(config string) string { return hybridneg.ConfigAnnotation + ": '" + config + "'" }

// config returns a Service's annotation. Port 82 is never among its ports.
func (g negGenerator) config(s service) string {
	var entries []string
	for i, chance := range []float64{0.85, 0.35, 0.08} {
		name := g.Pick("", "", "", "", s.name+"-neg", s.name+"-neg", contestedName, g.Pick(foreignName, foreignName, upstreamName, "Not_Valid"))
		if name != "" {
			name = `"name":"` + name + `"`
		}
		if entry := g.Sometimes(chance, fmt.Sprintf(`"%d":{%s}`, 80+i, name)); entry != "" {
			entries = append(entries, entry)
		}
	}
	return annotated(cmp.Or(g.Sometimes(0.04, `{"exposed_ports":`), `{"exposed_ports":{`+strings.Join(entries, ",")+`}}`))
}

func (g negGenerator) service(s service) string { return g.serviceWith(s, g.config(s)) }

func (g negGenerator) serviceWith(s service, annotations string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {%s}}, spec: {ipFamilyPolicy: %s, selector: {app: %s}, ports: [{name: http, port: 80, targetPort: %s}%s]}}",
		s.name, annotations, g.Pick("SingleStack", "PreferDualStack"), s.app, g.Pick("8080", "8080", "9090"), g.Sometimes(0.8, ", {name: admin, port: 81, targetPort: 8081}"))
}

func (g negGenerator) backendService() string {
	names := []string{contestedName, upstreamName}
	for _, s := range g.services {
		names = append(names, s.generated(80), s.generated(81), s.name+"-neg")
	}
	names = slices.DeleteFunc(names, func(string) bool { return g.IntN(5) == 0 })
	return fmt.Sprintf("{kind: BackendService, name: %s, negs: [%s], checks: %s, drainingTimeout: %s, firstCheck: %s}", g.Pick("edge", "edge", "mesh"),
		strings.Join(names, ", "), g.Pick("centralized", "centralized", "envoy"), g.Pick("0s", "0s", "30s", "5m"), g.Pick("2s", "10s", "40s", "2m"))
}

// slice returns a hand-written EndpointSlice, in which one endpoint names a pod that is gone.
func (g negGenerator) slice(s service) string {
	return fmt.Sprintf("{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: by-hand, labels: {kubernetes.io/service-name: %s}}, addressType: IPv4, "+
		"ports: [{name: %s, port: 8080}], endpoints: [{addresses: [192.168.7.1%s]%s}, {addresses: [192.168.8.1], conditions: {ready: %s}, targetRef: {kind: Pod, name: gone}}]}",
		s.name, g.Pick("http", "http", "other"), g.Sometimes(0.3, ", 192.168.8.2"), g.Pick("", ", zone: us-west-2b", ", zone: rack-9"), g.Pick("true", "false"))
}

func (g negGenerator) change() []string {
	if g.IntN(3) == 0 {
		return g.changePods()
	}
	s := g.anyService()
	if g.IntN(5) == 0 {
		return g.apps[slices.IndexFunc(g.apps, func(a generate.App) bool { return a.Name == s.app })].Cutover(s.name)
	}
	switch g.IntN(18) {
	case 0, 1, 2:
		steps := []string{"delete: {kind: Service, name: " + s.name + "}"}
		if g.IntN(3) > 0 {
			steps = append(steps, g.Pick("settle", "wait: 1s", "wait: 1m"), generate.Apply(g.service(s)))
		}
		return steps
	case 3:
		// A name moves to another port.
		const named = `{"exposed_ports":{"%d":{"name":"%s-neg"}}}`
		return []string{generate.Apply(g.serviceWith(s, annotated(fmt.Sprintf(named, 80, s.name)))), g.Pause(), generate.Apply(g.serviceWith(s, annotated(fmt.Sprintf(named, 81, s.name))))}
	case 4:
		return []string{generate.Apply(g.serviceWith(s, g.Sometimes(0.3, hybridneg.GKEAnnotation+`: '{"ingress":true}'`)))}
	case 5:
		return []string{fmt.Sprintf("patch: {kind: Service, name: %s, with: {metadata: {%s}}}", s.name, g.Pick("finalizers: null",
			"annotations: {"+hybridneg.StatusAnnotation+": null}", "annotations: {"+hybridneg.StatusAnnotation+": garbled}"))}
	case 6, 7:
		return []string{generate.Apply(g.backendService())}
	case 8, 9:
		return []string{"delete: {kind: BackendService}"}
	case 10:
		return []string{"settings: {" + g.zones() + "}", "controller: crash"}
	case 11:
		return []string{generate.Apply(g.slice(s)), g.Pause(), g.Pick("mark", "delete: {kind: EndpointSlice, name: by-hand}")}
	case 12, 13:
		return g.moveName(s, g.anyService())
	default:
		return []string{generate.Apply(g.service(s))}
	}
}

// moveName gives one Service a NEG name, and then has a second Service ask for it, before or after the first releases it.
func (g negGenerator) moveName(from, to service) []string {
	asking := annotated(`{"exposed_ports":{"81":{"name":"` + contestedName + `"}}}`)
	ask := generate.Apply(g.serviceWith(to, asking))
	release := g.Pick(generate.Apply(g.serviceWith(from, "")), "delete: {kind: Service, name: "+from.name+"}")
	steps := []string{generate.Apply(g.serviceWith(from, asking)), g.Pause()}
	if g.IntN(2) == 0 {
		return append(steps, ask, g.Pause(), release)
	}
	return append(steps, release, g.Pause(), ask)
}

func (g negGenerator) changePods() []string {
	a := g.apps[g.IntN(len(g.apps))]
	behaviour := a.ChangeBehaviour()
	switch g.IntN(6) {
	case 0, 1:
		return []string{a.Scale(g.IntN(6))}
	case 2, 3:
		return []string{a.Rollout()}
	case 4:
		// Once a deleted pod's address has cooled down, the next pod takes it, perhaps before the controller has seen the change.
		return []string{g.Pick("mark", "controller: stop"), a.Scale(0), "wait: 55s", behaviour,
			a.Scale(2), "wait: 5s", "controller: start"}
	default:
		return []string{behaviour}
	}
}
