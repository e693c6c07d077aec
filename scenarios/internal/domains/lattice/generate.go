package lattice

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/scenarios/internal/generate"
)

// generateRoutes writes two apps and up to three routes to them, on two Gateways, and what
// a team might do to them in a day.
func generateRoutes(random generate.Random) string {
	g := routeGenerator{Random: random}
	g.apps = []generate.App{generate.NewApp(g.Random, "app-1"), generate.NewApp(g.Random, "app-2")}
	for i := range g.apps {
		// These pods get their readiness gate from Lattice's webhook, or list that gate themselves.
		if g.apps[i].Gate != "" {
			g.apps[i].Gate = appnet.Gate
		}
	}
	for i := range 1 + g.IntN(3) {
		g.routes = append(g.routes, routeName{g.Pick("HTTPRoute", "HTTPRoute", "HTTPRoute", "GRPCRoute", "TLSRoute"), fmt.Sprint("route-", i+1)})
	}
	steps := []string{
		fmt.Sprintf("apply: [{kind: NodeGroup, name: node, count: %d}, {apiVersion: v1, kind: Namespace, metadata: {name: default%s}}]",
			1+g.IntN(3), g.Sometimes(0.8, ", labels: {"+appnet.InjectLabel+": enabled}")),
		"apply: [{kind: ServiceNetwork, name: mesh}, " + g.Sometimes(0.8, "{kind: ServiceNetwork, name: edge}, ") + g.Sometimes(0.7, certificate+", ") + class + "]",
		generate.Apply(g.gateway("mesh"), g.gateway("edge"), g.service(g.apps[0]), g.service(g.apps[1])),
	}
	if g.IntN(3) == 0 {
		steps = append(steps, generate.Apply(g.export(), serviceImport))
	}
	for _, r := range g.routes {
		steps = append(steps, "apply: ["+g.Sometimes(0.2, g.authPolicy(r)+", ")+g.route(r)+"]")
	}
	steps = append(steps, g.Pick("settle", "wait: 10ms", "wait: 20s"), generate.Apply(g.apps[0].Deployment(), g.apps[1].Deployment()), g.Pause())
	for range 2 + g.IntN(6) {
		steps = append(append(steps, g.change()...), g.Pause())
	}
	steps = g.withPolicies(steps)
	return generate.Scenario("controllers: lattice, "+g.Sometimes(0.2, "follow-gateway-api: false, ")+g.Sometimes(0.2, "detached-service-retention: "+g.Pick("0s", "2m", "1h")+", ")+g.Sometimes(0.2, "disable-tagging-service-api: true"), steps)
}

const (
	gatewayAPI    = "apiVersion: gateway.networking.k8s.io/v1"
	appnetAPI     = "apiVersion: " + appnet.Group + "/v1alpha1"
	class         = "{" + gatewayAPI + ", kind: GatewayClass, metadata: {name: lattice}, spec: {controllerName: " + appnet.ControllerName + "}}"
	certificate   = `{kind: Certificate, name: wild, domains: ["*.example.com"]}`
	customFilter  = "{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}"
	serviceImport = "{" + appnetAPI + ", kind: ServiceImport, metadata: {name: app-2}, spec: {type: ClusterSetIP, ports: [{port: 80}]}}"
)

type routeName struct{ kind, name string }

// A routeGenerator writes the parts of one scenario.
type routeGenerator struct {
	generate.Random
	apps   []generate.App
	routes []routeName
}

func (g routeGenerator) gateway(name string) string {
	secure := g.Pick("{name: secure, port: 443, protocol: HTTPS}", "{name: secure, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: unused}]}}")
	return fmt.Sprintf("{%s, kind: Gateway, metadata: {name: %s}, spec: {gatewayClassName: lattice, listeners: [{name: plain, port: 80, protocol: HTTP}, %s"+
		"{name: through, port: 8443, protocol: TLS, tls: {mode: Passthrough}}]}}", gatewayAPI, name, g.Sometimes(0.9, secure+", "))
}

func (g routeGenerator) service(a generate.App) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s, selector: {app: %[1]s}, ports: [{name: http, port: 80, targetPort: %[3]s}%[4]s]}}",
		a.Name, cmp.Or(g.Sometimes(0.07, "ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]"), "ipFamilyPolicy: SingleStack, ipFamilies: [IPv4]"),
		g.Pick("8080", "8080", "9090"), g.Sometimes(0.8, ", {name: admin, port: 81, targetPort: 8081}"))
}

func (g routeGenerator) export() string {
	return fmt.Sprintf("{%s, kind: ServiceExport, metadata: {name: app-2, annotations: {%s: %s}}, spec: {exportedPorts: [%s]}}", appnetAPI, appnet.Federation, appnet.FederationLattice,
		g.Pick("", "{port: 80, routeType: HTTP}", "{port: 80, routeType: HTTP}, {port: 81, routeType: GRPC}", "{port: 80, routeType: TLS}"))
}

func (g routeGenerator) policy() string {
	return fmt.Sprintf(`{%s, kind: TargetGroupPolicy, metadata: {name: %s}, spec: {targetRef: {group: "", kind: Service, name: %s}, %s}}`, appnetAPI, g.Pick("one", "two"), g.Pick("app-1", "app-2"),
		g.Pick("protocol: HTTPS", "protocolVersion: HTTP2", "healthCheck: {intervalSeconds: 5, path: /up}", "healthCheck: {enabled: false}", "protocol: UDP"))
}

// authPolicy writes an IAMAuthPolicy, which usually targets the route and is sometimes invalid.
func (g routeGenerator) authPolicy(r routeName) string {
	target := "kind: " + r.kind + ", name: " + r.name
	document := `{"Statement":[{"Effect":"Allow","Principal":"` + g.Pick("111122223333", "444455556666") + `"}]}`
	return fmt.Sprintf("{%s, kind: IAMAuthPolicy, metadata: {name: %s}, spec: {targetRef: {group: gateway.networking.k8s.io, %s}, policy: '%s'}}",
		appnetAPI, g.Pick("one", "two"), g.Pick(target, target, "kind: Gateway, name: mesh"), cmp.Or(g.Sometimes(0.1, "not JSON"), document))
}

// some returns a comma-separated list of 1 to most items, each made by calling one.
func (g routeGenerator) some(most int, one func() string) string {
	all := make([]string, 1+g.IntN(most))
	for i := range all {
		all[i] = one()
	}
	return strings.Join(all, ", ")
}

func (g routeGenerator) backend() string {
	return "{" + g.Pick("name: app-1, port: 80", "name: app-1, port: 80", "name: app-1, port: 81", "name: app-2, port: 80", "name: app-2, kind: ServiceImport", g.Pick("name: absent, port: 80", "name: app-2, port: 80")) +
		g.Pick("", "", ", weight: 10", ", weight: 5000", g.Sometimes(0.5, ", weight: 0")) + "}"
}

func (g routeGenerator) match(kind string) string {
	header := g.Sometimes(0.2, ", headers: [{name: version, value: "+g.Pick("a", "b")+"}]")
	if kind == "GRPCRoute" {
		return "{method: {" + g.Pick("service: shop.Cart", "service: shop.Cart, method: Add", "service: shop.Stock", g.Pick("service: shop.Till", "method: Add")) + "}" + header + "}"
	}
	return "{path: {value: " + g.Pick("/", "/a", "/a/b", "/ab", g.Pick("/c", "/c", "/c", "/a/$c")) + g.Pick("", "", "", ", type: Exact", g.Sometimes(0.15, ", type: RegularExpression")) + "}" + g.Sometimes(0.15, ", method: POST") + header + "}"
}

func (g routeGenerator) route(r routeName) string {
	rules := "{backendRefs: [" + g.some(2, g.backend) + "]}"
	hostnames := g.Sometimes(0.3, g.Pick(r.name, r.name, "common")+".example.com")
	if r.kind == "TLSRoute" {
		hostnames = cmp.Or(g.Sometimes(0.1, "other.example.com"), r.name+".example.com")
	} else {
		rules = g.some(3, func() string {
			return "{matches: [" + g.some(2, func() string { return g.match(r.kind) }) + "], backendRefs: [" + g.some(2, g.backend) + "]" +
				g.Sometimes(0.03, ", sessionPersistence: {}") + g.Sometimes(0.05, ", filters: ["+customFilter+"]") + "}"
		})
	}
	annotations := g.Sometimes(0.2, appnet.Tags+": '"+g.Pick("team=a", "team=b,tier=1")+"', ") + g.Sometimes(0.1, fmt.Sprintf(appnet.RulePriority, 1)+": '50', ") +
		g.Sometimes(0.1, appnet.NameOverride+": shared-name, ") + g.Sometimes(0.1, appnet.Standalone+": 'true'")
	parents := g.Pick("{name: mesh}", "{name: mesh}", "{name: mesh}", "{name: mesh}, {name: edge}", "{name: edge}", "{name: mesh, sectionName: secure}", g.Pick("{name: theirs}", "{name: mesh, port: 1}", "{name: theirs}, {name: mesh}"))
	return fmt.Sprintf("{%s, kind: %s, metadata: {name: %s, annotations: {%s}}, spec: {parentRefs: [%s], hostnames: [%s], rules: [%s]}}", gatewayAPI, r.kind, r.name, annotations, parents, hostnames, rules)
}

func (g routeGenerator) change() []string {
	a := g.apps[g.IntN(len(g.apps))]
	r := g.routes[g.IntN(len(g.routes))]
	apply := func(items ...string) []string { return []string{generate.Apply(items...)} }
	if g.IntN(8) == 0 {
		return a.Cutover(a.Name)
	}
	switch g.IntN(22) {
	case 18:
		return apply(g.authPolicy(r))
	case 19:
		return g.DeleteAndRestore("IAMAuthPolicy", g.Pick("one", "two"), g.authPolicy(r))
	case 20:
		class := func(name string) string {
			return "patch: {kind: Gateway, name: mesh, with: {spec: {gatewayClassName: " + name + "}}}"
		}
		return []string{class("slip"), g.Pick("settle", "wait: 1s", "wait: 5m"), class("lattice")}
	case 21:
		return []string{fmt.Sprintf("patch: {kind: %s, name: %s, with: {metadata: {annotations: {%s: %[2]s-%[4]s}}}}", r.kind, r.name, appnet.NameOverride, g.Pick("blue", "green"))}
	case 0, 1:
		return []string{a.Scale(g.IntN(5))}
	case 2, 3:
		return []string{a.Rollout()}
	case 4:
		// Once its address has cooled down, the next pod takes it, perhaps before the controller has seen the change.
		return []string{g.Pick("mark", "controller: stop"), a.Scale(0), "wait: 55s",
			fmt.Sprintf("apply: [{kind: App, name: %s, labels: {app: %[1]s}, healthy: %s}]", a.Name, g.Pick("true", "false")),
			a.Scale(2), "wait: 5s", "controller: start"}
	case 5:
		return apply(g.service(a))
	case 6:
		return g.DeleteAndRestore("Service", a.Name, g.service(a))
	case 7:
		return apply(g.export(), serviceImport)
	case 8:
		return g.DeleteAndRestore("ServiceExport", "app-2", g.export())
	case 9:
		return apply(g.policy())
	case 10:
		return apply(g.gateway(g.Pick("mesh", "edge")))
	case 11:
		if g.IntN(2) == 0 {
			return g.DeleteAndRestore("GatewayClass", "lattice", class)
		}
		return g.DeleteAndRestore("Gateway", "edge", g.gateway("edge"))
	case 12:
		return apply(g.Pick(certificate, "{kind: ServiceNetwork, name: edge}", "{kind: Certificate, name: own, domains: [route-1.example.com]}"))
	case 13, 14:
		return g.DeleteAndRestore(r.kind, r.name, g.route(r))
	default:
		return apply(g.route(r))
	}
}
