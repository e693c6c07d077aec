package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// An Attachment is the result of one parentRef that names a Gateway of this controller.
type Attachment struct {
	Gateway *gateway.Gateway
	// Listeners are the Gateway's listeners that accept the route. If there are none, rejection says why.
	Listeners []gateway.Listener
	ref       gateway.ParentReference
	rejection *Problem
}

// Attach finds the listeners of a Gateway that accept a route, whose namespace has these labels.
func Attach(route *Owner, namespace labels.Set, ref gateway.ParentReference, parent *gateway.Gateway) Attachment {
	a := Attachment{ref: ref, Gateway: parent, Listeners: slices.Clone(parent.Spec.Listeners)}
	filter := func(reason gateway.RouteConditionReason, requirement string, keep func(gateway.Listener) bool) {
		a.Listeners = slices.DeleteFunc(a.Listeners, func(l gateway.Listener) bool { return !keep(l) })
		if len(a.Listeners) == 0 && a.rejection == nil {
			a.rejection = Problemf(reason, "Gateway %s has no listener %s", client.ObjectKeyFromObject(parent), requirement)
		}
	}
	filter(gateway.RouteReasonNoMatchingParent, "of that sectionName and port; correct the parentRef", func(l gateway.Listener) bool {
		return ptr.Deref(ref.SectionName, l.Name) == l.Name && ptr.Deref(ref.Port, l.Port) == l.Port
	})
	filter(gateway.RouteReasonNoMatchingListenerHostname, "for any of spec.hostnames; correct them, or the listener's hostname", func(l gateway.Listener) bool {
		return len(route.hostnames) == 0 || slices.ContainsFunc(route.hostnames, func(h gateway.Hostname) bool { return admitsHostname(l, h) })
	})
	filter(gateway.RouteReasonNotAllowedByListeners, fmt.Sprintf("that takes a %s from namespace %s; check its protocol and allowedRoutes", route.Kind, route.Namespace),
		func(l gateway.Listener) bool {
			kinds, _ := RouteKindsOf(l)
			return slices.Contains(kinds, route.Kind) && allowsNamespace(l, parent.Namespace == route.Namespace, namespace)
		})
	return a
}

func admitsHostname(l gateway.Listener, name gateway.Hostname) bool {
	return l.Hostname == nil || matchesHostname(*l.Hostname, name) || matchesHostname(name, *l.Hostname)
}

func matchesHostname(pattern, name gateway.Hostname) bool {
	suffix, wildcard := strings.CutPrefix(string(pattern), "*")
	return pattern == name || wildcard && strings.HasSuffix(string(name), suffix)
}

// AllowedNamespaces returns a listener's allowedRoutes.namespaces, or the zero value.
func AllowedNamespaces(l gateway.Listener) gateway.RouteNamespaces {
	return ptr.Deref(ptr.Deref(l.AllowedRoutes, gateway.AllowedRoutes{}).Namespaces, gateway.RouteNamespaces{})
}

func allowsNamespace(l gateway.Listener, sameNamespace bool, namespace labels.Set) bool {
	allowed := AllowedNamespaces(l)
	switch ptr.Deref(allowed.From, gateway.NamespacesFromSame) {
	case gateway.NamespacesFromAll:
		return true
	case gateway.NamespacesFromSelector:
		selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
		return err == nil && selector.Matches(namespace)
	default:
		return sameNamespace
	}
}

// TLSMode returns "" for a listener without TLS.
func TLSMode(l gateway.Listener) gateway.TLSModeType {
	if l.TLS == nil {
		return ""
	}
	return ptr.Deref(l.TLS.Mode, gateway.TLSModeTerminate)
}

// ProtocolOf returns Lattice's protocol for a listener, or "" if there is none.
func ProtocolOf(l gateway.Listener) types.ListenerProtocol {
	switch {
	case l.Protocol == gateway.HTTPProtocolType:
		return types.ListenerProtocolHttp
	case l.Protocol == gateway.HTTPSProtocolType:
		return types.ListenerProtocolHttps
	case l.Protocol == gateway.TLSProtocolType && TLSMode(l) == gateway.TLSModePassthrough:
		return types.ListenerProtocolTlsPassthrough
	default:
		return ""
	}
}

// RouteKindsOf returns the kinds of route that a listener accepts, and whether its protocol supports all that it asks for.
func RouteKindsOf(l gateway.Listener) (kinds []gateway.Kind, valid bool) {
	supported := map[types.ListenerProtocol][]gateway.Kind{
		types.ListenerProtocolHttp:           {HTTPRouteKind},
		types.ListenerProtocolHttps:          {HTTPRouteKind, GRPCRouteKind},
		types.ListenerProtocolTlsPassthrough: {TLSRouteKind},
	}[ProtocolOf(l)]
	if l.AllowedRoutes == nil || len(l.AllowedRoutes.Kinds) == 0 {
		return supported, true
	}
	for _, k := range l.AllowedRoutes.Kinds {
		if ptr.Deref(k.Group, gateway.GroupName) == gateway.GroupName && slices.Contains(supported, k.Kind) {
			kinds = append(kinds, k.Kind)
		}
	}
	return kinds, len(kinds) == len(l.AllowedRoutes.Kinds)
}
