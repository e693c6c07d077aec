package model

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"
)

// The kinds that a [Ref] can have.
const (
	HTTPRouteKind gateway.Kind = "HTTPRoute"
	GRPCRouteKind gateway.Kind = "GRPCRoute"
	TLSRouteKind  gateway.Kind = "TLSRoute"
	ExportKind    gateway.Kind = "ServiceExport"
	ImportKind    gateway.Kind = "ServiceImport"
	ServiceKind   gateway.Kind = "Service"
	GatewayKind   gateway.Kind = "Gateway"
)

// A Ref names a Kubernetes object, whether or not it exists.
type Ref struct {
	Kind gateway.Kind
	client.ObjectKey
}

// NewRef returns the Ref with these parts.
func NewRef[N ~string](kind gateway.Kind, namespace string, name N) Ref {
	return Ref{kind, client.ObjectKey{Namespace: namespace, Name: string(name)}}
}

// RefTo returns the Ref of an object of that kind.
func RefTo(kind gateway.Kind, object client.Object) Ref {
	return NewRef(kind, object.GetNamespace(), object.GetName())
}

// BackendsIn returns a Ref that stands for every backend in a namespace.
func BackendsIn(namespace string) Ref { return NewRef("", namespace, "") }

func (r Ref) String() string { return string(r.Kind) + " " + r.ObjectKey.String() }

// Request returns the key of a route or a ServiceExport. All kinds share one work queue, so the key includes the kind.
func (r Ref) Request() reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: r.Namespace, Name: string(r.Kind) + "/" + r.Name}}
}

// RefFromRequest is the inverse of [Ref.Request].
func RefFromRequest(req reconcile.Request) Ref {
	kind, name, _ := strings.Cut(req.Name, "/")
	return NewRef(gateway.Kind(kind), req.Namespace, name)
}

// Granted reports whether a ReferenceGrant lets one object refer to another, which is in one of these API groups.
func Granted(grants []*grant.ReferenceGrant, from, to Ref, groups ...gateway.Group) bool {
	referrer := gateway.ReferenceGrantFrom{Group: gateway.GroupName, Kind: from.Kind, Namespace: gateway.Namespace(from.Namespace)}
	namesTarget := func(t gateway.ReferenceGrantTo) bool {
		return t.Kind == to.Kind && slices.Contains(groups, t.Group) && (t.Name == nil || string(*t.Name) == to.Name)
	}
	return slices.ContainsFunc(grants, func(g *grant.ReferenceGrant) bool {
		return g.Namespace == to.Namespace && slices.Contains(g.Spec.From, referrer) && slices.ContainsFunc(g.Spec.To, namesTarget)
	})
}

// A Problem is why a status condition is false.
type Problem struct {
	Reason, Message string
	// Detail, if any, is only for events and for the condition Programmed.
	Detail string
}

// Problemf returns a Problem with a formatted message.
func Problemf[R ~string](reason R, format string, args ...any) *Problem {
	return &Problem{Reason: string(reason), Message: fmt.Sprintf(format, args...)}
}

// WithDetail adds the problem's detail, if any, to a message. The problem may be nil.
func (p *Problem) WithDetail(message string) string {
	if p == nil || p.Detail == "" {
		return message
	}
	return message + ": " + p.Detail
}
