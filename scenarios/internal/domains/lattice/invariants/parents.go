package invariants

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file works out which Gateways accept a route, and which backends the route may use.

// A parent is a parentRef that names a Gateway of this controller's class, with the listeners that accept the route.
type parent struct {
	ref       gateway.ParentReference
	gateway   *gateway.Gateway
	listeners []gateway.Listener
}

func (d *domain) isOurs(g *gateway.Gateway) bool {
	class := kube.Stored[*gateway.GatewayClass](d.Server, client.ObjectKey{Name: string(g.Spec.GatewayClassName)})
	return class != nil && class.Spec.ControllerName == appnet.ControllerName
}

func (d *domain) parentsOf(r *route) (all []parent) {
	for _, ref := range r.parents {
		g := kube.Stored[*gateway.Gateway](d.Server, r.keyOf(ref.Namespace, ref.Name))
		if *ref.Kind != "Gateway" || *ref.Group != gateway.GroupName || g == nil || !d.isOurs(g) {
			continue
		}
		all = append(all, parent{ref, g, check.Without(g.Spec.Listeners, func(listener gateway.Listener) bool {
			named := (ref.SectionName == nil || *ref.SectionName == listener.Name) && (ref.Port == nil || *ref.Port == listener.Port)
			return !named || !hostnamesIntersect(listener.Hostname, r.hostnames) || !d.admits(g, listener, r)
		})})
	}
	return all
}

func hostnamesIntersect(listener *gateway.Hostname, names []gateway.Hostname) bool {
	return listener == nil || len(names) == 0 || slices.ContainsFunc(names, func(name gateway.Hostname) bool {
		one, _ := path.Match(string(*listener), string(name))
		other, _ := path.Match(string(name), string(*listener))
		return one || other
	})
}

func (d *domain) admits(g *gateway.Gateway, listener gateway.Listener, r *route) bool {
	var fits bool
	switch r.kind {
	case "HTTPRoute":
		fits = listener.Protocol == gateway.HTTPProtocolType || listener.Protocol == gateway.HTTPSProtocolType
	case "GRPCRoute":
		fits = listener.Protocol == gateway.HTTPSProtocolType
	default:
		fits = listener.Protocol == gateway.TLSProtocolType && *listener.TLS.Mode == gateway.TLSModePassthrough
	}
	allowed := listener.AllowedRoutes
	if !fits || len(allowed.Kinds) > 0 && !slices.ContainsFunc(allowed.Kinds, func(k gateway.RouteGroupKind) bool { return string(k.Kind) == r.kind && *k.Group == gateway.GroupName }) {
		return false
	}
	if *allowed.Namespaces.From != gateway.NamespacesFromSelector {
		return *allowed.Namespaces.From == gateway.NamespacesFromAll || g.Namespace == r.GetNamespace()
	}
	selector, err := metav1.LabelSelectorAsSelector(allowed.Namespaces.Selector)
	namespace := kube.Stored[*corev1.Namespace](d.Server, client.ObjectKey{Name: r.GetNamespace()})
	return err == nil && namespace != nil && selector.Matches(labels.Set(namespace.Labels))
}

// permitted reports whether a route may use a backend.
func (d *domain) permitted(r *route, ref gateway.BackendRef) bool {
	to := r.keyOf(ref.Namespace, ref.Name)
	return !d.Settings().Lattice.FollowSpec || to.Namespace == r.GetNamespace() || slices.ContainsFunc(check.List[*grant.ReferenceGrant](d.Server, "ReferenceGrant"), func(g *grant.ReferenceGrant) bool {
		return g.Namespace == to.Namespace &&
			slices.ContainsFunc(g.Spec.From, func(f gateway.ReferenceGrantFrom) bool {
				return f.Group == gateway.GroupName && string(f.Kind) == r.kind && string(f.Namespace) == r.GetNamespace()
			}) &&
			slices.ContainsFunc(g.Spec.To, func(t gateway.ReferenceGrantTo) bool {
				return t.Kind == *ref.Kind && ptr.Deref(t.Name, ref.Name) == ref.Name && (t.Group == "" || t.Group == appnet.Group && t.Kind != "Service")
			})
	})
}

// serviceOf returns a backend's Service, if it is one that the route may use.
func (d *domain) serviceOf(r *route, ref gateway.BackendRef) *corev1.Service {
	if *ref.Kind != "Service" || !d.permitted(r, ref) {
		return nil
	}
	return kube.Stored[*corev1.Service](d.Server, r.keyOf(ref.Namespace, ref.Name))
}

// attached returns the parents that accept a route.
func (d *domain) attached(r *route) []parent {
	return check.Without(d.parentsOf(r), func(p parent) bool { return len(p.listeners) == 0 })
}

// domainOf returns the custom domain that a route asks for.
func (d *domain) domainOf(r *route, parents []parent) string {
	for _, name := range r.hostnames {
		fits := func(listener gateway.Listener) bool {
			return hostnamesIntersect(listener.Hostname, []gateway.Hostname{name})
		}
		if !d.Settings().Lattice.FollowSpec || slices.ContainsFunc(parents, func(p parent) bool { return slices.ContainsFunc(p.listeners, fits) }) {
			return string(name)
		}
	}
	return ""
}
