package invariants

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file reads what routes ask for.

// A route is an HTTPRoute, a GRPCRoute or a TLSRoute.
type route struct {
	client.Object
	kind      string
	parents   []gateway.ParentReference
	hostnames []gateway.Hostname
	status    gateway.RouteStatus
	// matches has each match that Lattice can express, in list order.
	matches  []routeMatch
	backends []gateway.BackendRef
	// inexpressible is set if the route uses anything that Lattice lacks.
	inexpressible bool
	// incomplete is set if a rule has a custom or auth filter, or a match beyond Lattice's limits. The other rules are served.
	incomplete bool
	// approximate is set if one rule has both such a filter and such a match, so that requests that it does not match may also get a 500.
	approximate bool
}

// A routeMatch is one match of a rule, as the simplest request that it matches.
type routeMatch struct {
	lattice.Request
	exact bool
	rule  int
	// backends is empty if the rule has a custom or auth filter.
	backends []gateway.BackendRef
	filtered bool
}

func (r *route) String() string { return r.kind + " " + client.ObjectKeyFromObject(r).String() }

func (r *route) annotation(name string) string { return r.GetAnnotations()[name] }

// routeOf returns nil for another kind of object.
func routeOf(object client.Object) *route {
	var r *route
	switch o := object.(type) {
	case *gateway.HTTPRoute:
		r = &route{Object: o, kind: "HTTPRoute", parents: o.Spec.ParentRefs, hostnames: o.Spec.Hostnames, status: o.Status.RouteStatus}
		for i, rule := range o.Spec.Rules {
			r.readHTTP(i, rule)
		}
	case *gateway.GRPCRoute:
		r = &route{Object: o, kind: "GRPCRoute", parents: o.Spec.ParentRefs, hostnames: o.Spec.Hostnames, status: o.Status.RouteStatus}
		for i, rule := range o.Spec.Rules {
			r.readGRPC(i, rule)
		}
	case *gateway.TLSRoute:
		r = &route{Object: o, kind: "TLSRoute", parents: o.Spec.ParentRefs, hostnames: o.Spec.Hostnames, status: o.Status.RouteStatus}
		r.backends = o.Spec.Rules[0].BackendRefs
		r.inexpressible = len(o.Spec.Rules) > 1 || len(o.Spec.Hostnames) == 0
		r.matches = []routeMatch{{Request: lattice.Request{Path: "/"}, backends: r.backends}}
	}
	return r
}

var latticePath = regexp.MustCompile(`^/[a-zA-Z0-9@:%_+.~#?&/=-]{0,199}$`)

func (c routeMatch) withinLimits() bool {
	for name, values := range c.Header {
		if len(name) > 100 || len(values[0]) > 200 {
			return false
		}
	}
	return len(c.Header) <= 5 && latticePath.MatchString(c.Path)
}

func (r *route) add(c routeMatch, expressible bool) {
	switch {
	case !expressible:
		r.inexpressible = true
	case !c.withinLimits():
		r.incomplete = true
		r.approximate = r.approximate || c.filtered
	default:
		r.matches = append(r.matches, c)
	}
}

// readRule takes in a rule's backends and the types of all its filters. It returns what its matches have in common.
func (r *route) readRule(index int, backends []gateway.BackendRef, filters []string) routeMatch {
	customOrAuth := func(filter string) bool { return filter == "ExtensionRef" || filter == "ExternalAuth" }
	c := routeMatch{rule: index, backends: backends[:min(len(backends), 10)], filtered: slices.ContainsFunc(filters, customOrAuth)}
	r.backends = append(r.backends, c.backends...)
	r.inexpressible = r.inexpressible || len(check.Without(filters, customOrAuth)) > 0 || len(backends) > 10
	if c.filtered {
		r.incomplete = true
		c.backends = nil
	}
	return c
}

func (r *route) readHTTP(index int, rule gateway.HTTPRouteRule) {
	var backends []gateway.BackendRef
	filters := slices.Clone(rule.Filters)
	for _, b := range rule.BackendRefs {
		backends = append(backends, b.BackendRef)
		filters = append(filters, b.Filters...)
	}
	var filterTypes []string
	for _, f := range filters {
		filterTypes = append(filterTypes, string(f.Type))
	}
	timed := rule.Timeouts != nil && (rule.Timeouts.Request != nil || rule.Timeouts.BackendRequest != nil)
	r.inexpressible = r.inexpressible || timed || rule.Retry != nil || rule.SessionPersistence != nil
	c := r.readRule(index, backends, filterTypes)
	for _, m := range rule.Matches {
		c.exact = *m.Path.Type == gateway.PathMatchExact
		c.Request = lattice.Request{Path: *m.Path.Value, Method: string(ptr.Deref(m.Method, "")), Header: http.Header{}}
		plain := *m.Path.Type != gateway.PathMatchRegularExpression && len(m.QueryParams) == 0
		for _, h := range m.Headers {
			c.Header.Add(string(h.Name), h.Value)
			plain = plain && *h.Type == gateway.HeaderMatchExact
		}
		r.add(c, plain)
	}
}

func (r *route) readGRPC(index int, rule gateway.GRPCRouteRule) {
	var backends []gateway.BackendRef
	filters := slices.Clone(rule.Filters)
	for _, b := range rule.BackendRefs {
		backends = append(backends, b.BackendRef)
		filters = append(filters, b.Filters...)
	}
	var filterTypes []string
	for _, f := range filters {
		filterTypes = append(filterTypes, string(f.Type))
	}
	r.inexpressible = r.inexpressible || rule.SessionPersistence != nil
	c := r.readRule(index, backends, filterTypes)
	if len(rule.Matches) == 0 {
		c.Request = lattice.Request{Path: "/"}
		r.add(c, true)
	}
	for _, m := range rule.Matches {
		c.Request = lattice.Request{Path: "/", Method: http.MethodPost, Header: http.Header{}}
		c.exact = false
		plain := true
		if call := m.Method; call != nil {
			c.Path = "/" + ptr.Deref(call.Service, "") + "/" + ptr.Deref(call.Method, "")
			c.exact = call.Method != nil
			plain = *call.Type == gateway.GRPCMethodMatchExact && call.Service != nil
		}
		for _, h := range m.Headers {
			c.Header.Add(string(h.Name), h.Value)
			plain = plain && *h.Type == gateway.GRPCHeaderMatchExact
		}
		r.add(c, plain)
	}
}

// accepts reports whether a request meets the match. With bySpec it does so as Gateway API says.
func (c routeMatch) accepts(request lattice.Request, bySpec bool) bool {
	for name := range c.Header {
		if got, want := request.Header.Get(name), c.Header.Get(name); got != want && (bySpec || !strings.EqualFold(got, want)) {
			return false
		}
	}
	switch {
	case c.Method != "" && c.Method != cmp.Or(request.Method, http.MethodGet):
		return false
	case c.exact:
		return request.Path == c.Path
	case bySpec && len(strings.TrimSuffix(c.Path, "/")) < 200:
		return strings.HasPrefix(request.Path+"/", strings.TrimSuffix(c.Path, "/")+"/")
	default:
		return strings.HasPrefix(request.Path, c.Path)
	}
}

// winner returns the match that must get a request. At least one must accept it.
func (r *route) winner(request lattice.Request, bySpec bool) routeMatch {
	rank := func(c routeMatch) []int {
		priority, err := strconv.Atoi(strings.TrimSpace(r.annotation(fmt.Sprintf(appnet.RulePriority, c.rule))))
		if err != nil || priority < 1 || priority > 2000 {
			priority = 2001
		}
		if !bySpec {
			return []int{priority}
		}
		specific := -len(c.Path)
		if c.exact {
			specific -= 1000
		}
		return []int{priority, specific, -min(len(c.Method), 1), -len(c.Header)}
	}
	accepting := check.Filter(r.matches, func(c routeMatch) bool { return c.accepts(request, bySpec && r.kind == "HTTPRoute") })
	return slices.MinFunc(accepting, func(a, b routeMatch) int { return slices.Compare(rank(a), rank(b)) })
}

func (r *route) keyOf(namespace *gateway.Namespace, name gateway.ObjectName) client.ObjectKey {
	return client.ObjectKey{Namespace: string(ptr.Deref(namespace, gateway.Namespace(r.GetNamespace()))), Name: string(name)}
}

func (d *domain) allRoutes() (all []*route) {
	for _, object := range slices.Concat(d.Server.Objects("HTTPRoute"), d.Server.Objects("GRPCRoute"), d.Server.Objects("TLSRoute")) {
		if r := routeOf(object); r != nil {
			all = append(all, r)
		}
	}
	return all
}

var notInNames = regexp.MustCompile(`[-.]+`)

func (r *route) serviceName() string {
	cut := func(name string, n int) string {
		return strings.Trim(notInNames.ReplaceAllString(name[:min(n, len(name))], "-"), "-")
	}
	usual := cut(r.GetName(), 20) + "-" + cut(r.GetNamespace(), 18)
	if strings.HasPrefix(usual, "svc-") {
		usual = "svc" + usual[len("svc-"):]
	}
	if name := r.annotation(appnet.NameOverride); len(name) >= 3 && len(name) <= 40 && !strings.Contains(name, "--") && !strings.HasPrefix(name, "svc-") && len(validation.IsDNS1123Label(name)) == 0 {
		return name
	}
	return usual
}

// usedBackends returns the backends of the rules that can get a request, and forward it to a Service.
func (d *domain) usedBackends(r *route) (all []gateway.BackendRef) {
	bySpec := d.Settings().Lattice.FollowSpec
	for _, c := range r.matches {
		if !c.accepts(c.Request, bySpec && r.kind == "HTTPRoute") {
			continue
		}
		getsRequests := func(ref gateway.BackendRef) bool {
			_, valid := d.desiredGroupFor(r, ref)
			return valid && *ref.Weight > 0
		}
		if backends := r.winner(c.Request, bySpec).backends; slices.ContainsFunc(backends, getsRequests) {
			all = append(all, backends...)
		}
	}
	return all
}
