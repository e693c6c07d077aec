package model

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/apis/v1alpha2"
	"sigs.k8s.io/gateway-api/apis/v1alpha3"

	"github.com/towtank/towtank/engine/api/appnet"
)

// An Owner is a Kubernetes object that Lattice resources are made for: a route of any kind, or a ServiceExport.
type Owner struct {
	Ref
	Object     client.Object
	ParentRefs []gateway.ParentReference
	// Status points into Object. It is nil for a ServiceExport.
	Status *gateway.RouteStatus

	hostnames []gateway.Hostname
	rules     []routeRule
	// unsupported has a message for each field that Lattice cannot express, and that makes the whole route invalid.
	unsupported []string
	// omissions is the same for the fields that affect only their own rule.
	omissions []string
}

type routeRule struct {
	// matches has the matches that Lattice can test, and omitted the matches that are beyond its limits.
	matches, omitted []Match
	backends         []gateway.BackendRef
	// failClosed makes the rule answer 500; see [Rule.FailClosed].
	failClosed bool
}

// NewOwner parses a route or a ServiceExport.
func NewOwner(object client.Object) *Owner {
	o := &Owner{Ref: RefTo(ExportKind, object), Object: object}
	switch route := object.(type) {
	case *gateway.HTTPRoute:
		o.setRoute(HTTPRouteKind, route.Spec.ParentRefs, route.Spec.Hostnames, &route.Status.RouteStatus)
		for i, r := range route.Spec.Rules {
			o.addHTTPRule(rulesPath().Index(i), r)
		}
	case *gateway.GRPCRoute:
		o.setRoute(GRPCRouteKind, route.Spec.ParentRefs, route.Spec.Hostnames, &route.Status.RouteStatus)
		for i, r := range route.Spec.Rules {
			o.addGRPCRule(rulesPath().Index(i), r)
		}
	case *gateway.TLSRoute:
		o.setTLSRoute(route.Spec, &route.Status.RouteStatus)
	case *v1alpha3.TLSRoute:
		o.setTLSRoute(route.Spec, &route.Status.RouteStatus)
	case *v1alpha2.TLSRoute:
		spec := gateway.TLSRouteSpec{CommonRouteSpec: route.Spec.CommonRouteSpec, Hostnames: route.Spec.Hostnames}
		for _, r := range route.Spec.Rules {
			spec.Rules = append(spec.Rules, gateway.TLSRouteRule(r))
		}
		o.setTLSRoute(spec, &route.Status.RouteStatus)
	}
	return o
}

func (o *Owner) setRoute(kind gateway.Kind, parents []gateway.ParentReference, hostnames []gateway.Hostname, status *gateway.RouteStatus) {
	o.Kind = kind
	o.ParentRefs = parents
	o.hostnames = hostnames
	o.Status = status
}

func rulesPath() *field.Path { return field.NewPath("spec", "rules") }

func (o *Owner) rejectIf(used bool, at *field.Path, why string) {
	if used {
		o.unsupported = append(o.unsupported, at.String()+": "+why)
	}
}

func (o *Owner) omitIf(used bool, at *field.Path, why string) {
	if used {
		o.omissions = append(o.omissions, at.String()+": "+why)
	}
}

const noSessions = "Lattice has no session persistence"

// noteFilter records that Lattice cannot run a filter. If the filter may be there to deny requests, the rule fails closed.
func (o *Owner) noteFilter(rule *routeRule, at *field.Path, filter gateway.HTTPRouteFilterType) {
	mayDeny := filter == gateway.HTTPRouteFilterExtensionRef || filter == gateway.HTTPRouteFilterExternalAuth
	o.omitIf(mayDeny, at, "Lattice cannot run a custom or auth filter, so the rule answers 500; use an IAMAuthPolicy")
	o.rejectIf(!mayDeny, at, "Lattice has no filters")
	rule.failClosed = rule.failClosed || mayDeny
}

func (o *Owner) addHTTPRule(at *field.Path, r gateway.HTTPRouteRule) {
	var rule routeRule
	noteFilters := func(at *field.Path, filters []gateway.HTTPRouteFilter) {
		for i, f := range filters {
			o.noteFilter(&rule, at.Child("filters").Index(i), f.Type)
		}
	}
	noteFilters(at, r.Filters)
	o.rejectIf(r.Timeouts != nil && *r.Timeouts != gateway.HTTPRouteTimeouts{}, at.Child("timeouts"), "Lattice has no timeouts for a rule")
	o.rejectIf(r.Retry != nil, at.Child("retry"), "Lattice does not retry")
	o.rejectIf(r.SessionPersistence != nil, at.Child("sessionPersistence"), noSessions)
	for i, b := range r.BackendRefs {
		noteFilters(at.Child("backendRefs").Index(i), b.Filters)
		rule.backends = append(rule.backends, b.BackendRef)
	}
	o.rules = append(o.rules, withMatches(o, rule, at, r.Matches, o.httpMatch))
}

func (o *Owner) addGRPCRule(at *field.Path, r gateway.GRPCRouteRule) {
	var rule routeRule
	noteFilters := func(at *field.Path, filters []gateway.GRPCRouteFilter) {
		for i, f := range filters {
			o.noteFilter(&rule, at.Child("filters").Index(i), gateway.HTTPRouteFilterType(f.Type))
		}
	}
	noteFilters(at, r.Filters)
	o.rejectIf(r.SessionPersistence != nil, at.Child("sessionPersistence"), noSessions)
	for i, b := range r.BackendRefs {
		noteFilters(at.Child("backendRefs").Index(i), b.Filters)
		rule.backends = append(rule.backends, b.BackendRef)
	}
	o.rules = append(o.rules, withMatches(o, rule, at, r.Matches, o.grpcMatch))
}

func (o *Owner) setTLSRoute(spec gateway.TLSRouteSpec, status *gateway.RouteStatus) {
	o.setRoute(TLSRouteKind, spec.ParentRefs, spec.Hostnames, status)
	o.rejectIf(len(spec.Hostnames) == 0, field.NewPath("spec", "hostnames"), "Lattice passes TLS through only for a hostname")
	o.rejectIf(len(spec.Rules) != 1, rulesPath(), "Lattice takes exactly one rule for TLS")
	if len(spec.Rules) > 0 {
		o.rules = []routeRule{{matches: []Match{matchAll()}, backends: spec.Rules[0].BackendRefs}}
	}
}

// Annotation returns the value of one of the object's annotations.
func (o *Owner) Annotation(name string) string { return o.Object.GetAnnotations()[name] }

// Deleting reports whether the object is being deleted.
func (o *Owner) Deleting() bool { return o.Object.GetDeletionTimestamp() != nil }

// Finalizer returns the finalizer for the object's kind, which is the one that the AWS Gateway API Controller uses.
func (o *Owner) Finalizer() string {
	return map[gateway.Kind]string{
		HTTPRouteKind: appnet.HTTPRouteFinalizer, GRPCRouteKind: appnet.GRPCRouteFinalizer,
		TLSRouteKind: appnet.TLSRouteFinalizer, ExportKind: appnet.ExportFinalizer,
	}[o.Kind]
}

// OurStatuses returns this controller's entries of a route's status.parents.
func (o *Owner) OurStatuses() []gateway.RouteParentStatus {
	if o.Status == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.Status.Parents), func(s gateway.RouteParentStatus) bool { return s.ControllerName != appnet.ControllerName })
}

// Parent returns the Gateway that a parentRef names, if it names one.
func (o *Owner) Parent(ref gateway.ParentReference) (_ Ref, isGateway bool) {
	parent := o.refTo(ptr.Deref(ref.Kind, GatewayKind), ref.Namespace, ref.Name)
	return parent, parent.Kind == GatewayKind && ptr.Deref(ref.Group, gateway.GroupName) == gateway.GroupName
}

// backend returns the object that a backendRef names. It ignores the API group, which users leave out for ServiceImports.
func (o *Owner) backend(ref gateway.BackendRef) Ref {
	return o.refTo(ptr.Deref(ref.Kind, ServiceKind), ref.Namespace, ref.Name)
}

func (o *Owner) refTo(kind gateway.Kind, namespace *gateway.Namespace, name gateway.ObjectName) Ref {
	return NewRef(kind, string(ptr.Deref(namespace, gateway.Namespace(o.Namespace))), name)
}

// ExportedService returns the Service of a ServiceExport.
func (o *Owner) ExportedService() client.ObjectKey {
	return client.ObjectKey{Namespace: o.Namespace, Name: cmp.Or(o.Annotation(appnet.ExportedService), o.Name)}
}

// References lists the objects that this one depends on, once each.
func (o *Owner) References() (all []Ref) {
	if o.Kind == ExportKind {
		return []Ref{{ServiceKind, o.ExportedService()}, BackendsIn(o.Namespace)}
	}
	for _, ref := range o.ParentRefs {
		if parent, isGateway := o.Parent(ref); isGateway {
			all = appendIfNew(all, parent)
		}
	}
	for _, r := range o.rules {
		for _, ref := range r.backends {
			if b := o.backend(ref); b.Kind == ServiceKind || b.Kind == ImportKind {
				all = appendIfNew(all, b)
				all = appendIfNew(all, BackendsIn(b.Namespace))
			}
		}
	}
	return all
}

func appendIfNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
