// Package cluster reads the Kubernetes objects that the Lattice controller works from.
//
// The same code reads the cache and the API server, so a result from the cache can be confirmed before it is acted on.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/apis/v1alpha2"
	"sigs.k8s.io/gateway-api/apis/v1alpha3"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// A Reader reads from the cache, or directly from the API server.
type Reader struct {
	client.Reader
	Kinds
	IsCache bool
}

// Kinds says which optional kinds the cluster served when the process began.
type Kinds struct {
	// Owners are the kinds of route, and ServiceExport.
	Owners                                                                    []OwnerType
	HasImports, HasGroupPolicies, HasAuthPolicies, HasDNSEndpoints, HasGrants bool
}

// An OwnerType is a kind of route, or ServiceExport, in the version that the cluster serves. Its objects are only ever copied.
type OwnerType struct {
	Kind   gateway.Kind
	Object client.Object
	list   client.ObjectList
}

// ServedKinds asks the cluster which kinds it has.
func ServedKinds(env engine.Env, opts model.Options) Kinds {
	k := Kinds{
		Owners:           []OwnerType{{model.HTTPRouteKind, &gateway.HTTPRoute{}, &gateway.HTTPRouteList{}}},
		HasImports:       env.Serves(&v1alpha1.ServiceImport{}),
		HasGroupPolicies: env.Serves(&v1alpha1.TargetGroupPolicy{}),
		HasDNSEndpoints:  env.Serves(&externaldns.DNSEndpoint{}),
		HasGrants:        opts.FollowSpec && env.Serves(&grant.ReferenceGrant{}),
		HasAuthPolicies:  env.Serves(&v1alpha1.IAMAuthPolicy{}),
	}
	for _, t := range []OwnerType{
		{model.GRPCRouteKind, &gateway.GRPCRoute{}, &gateway.GRPCRouteList{}},
		{model.TLSRouteKind, &gateway.TLSRoute{}, &gateway.TLSRouteList{}},
		{model.TLSRouteKind, &v1alpha3.TLSRoute{}, &v1alpha3.TLSRouteList{}},
		{model.TLSRouteKind, &v1alpha2.TLSRoute{}, &v1alpha2.TLSRouteList{}},
		{model.ExportKind, &v1alpha1.ServiceExport{}, &v1alpha1.ServiceExportList{}},
	} {
		if !k.Serves(t.Kind) && env.Serves(t.Object) {
			k.Owners = append(k.Owners, t)
		}
	}
	return k
}

// Serves reports whether the cluster has a kind of route, or ServiceExport.
func (k Kinds) Serves(kind gateway.Kind) bool { return k.indexOf(kind) >= 0 }

func (k Kinds) indexOf(kind gateway.Kind) int {
	return slices.IndexFunc(k.Owners, func(t OwnerType) bool { return t.Kind == kind })
}

// byReference indexes routes and ServiceExports by each of their [model.Owner.References].
const byReference = "lattice.reference"

// Indexes returns the cache indexes that the controller needs.
func (k Kinds) Indexes() (all []engine.Index) {
	for _, t := range k.Owners {
		all = append(all, engine.Index{Object: t.Object, Field: byReference, Extract: func(o client.Object) (values []string) {
			for _, ref := range model.NewOwner(o).References() {
				values = append(values, ref.String())
			}
			return values
		}})
	}
	return append(all, membership.SliceIndex())
}

// FindOwner returns a copy of a route or a ServiceExport, or nil if it or its kind does not exist.
func (r Reader) FindOwner(ctx context.Context, ref model.Ref) (*model.Owner, error) {
	if !r.Serves(ref.Kind) {
		return nil, nil
	}
	object := r.Owners[r.indexOf(ref.Kind)].Object.DeepCopyObject().(client.Object)
	if err := r.Get(ctx, ref.ObjectKey, object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return model.NewOwner(object), nil
}

// ListOwners returns routes and ServiceExports in order. The caller must not change them.
func (r Reader) ListOwners(ctx context.Context, opts ...client.ListOption) (all []*model.Owner, err error) {
	for _, t := range r.Owners {
		objects, err := List[client.Object](ctx, r, t.list, append(opts, client.UnsafeDisableDeepCopy)...)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			all = append(all, model.NewOwner(object))
		}
	}
	slices.SortFunc(all, func(a, b *model.Owner) int { return cmp.Compare(a.String(), b.String()) })
	return all, nil
}

// OwnersReferringTo returns the routes and ServiceExports that depend on an object.
func (r Reader) OwnersReferringTo(ctx context.Context, to model.Ref) ([]*model.Owner, error) {
	if r.IsCache {
		return r.ListOwners(ctx, client.MatchingFields{byReference: to.String()})
	}
	all, err := r.ListOwners(ctx)
	return slices.DeleteFunc(all, func(o *model.Owner) bool { return !slices.Contains(o.References(), to) }), err
}

// ManagesGateway reports whether a Gateway's class names this controller.
func (r Reader) ManagesGateway(ctx context.Context, g *gateway.Gateway) (bool, error) {
	class, err := reconciler.Find[gateway.GatewayClass](ctx, r, client.ObjectKey{Name: string(g.Spec.GatewayClassName)})
	return class != nil && class.Spec.ControllerName == appnet.ControllerName, err
}

// GatewaysOfClass returns the sorted names of the Gateways of a class.
func (r Reader) GatewaysOfClass(ctx context.Context, class string) (names []client.ObjectKey, err error) {
	all, err := List[*gateway.Gateway](ctx, r, &gateway.GatewayList{}, client.UnsafeDisableDeepCopy)
	for _, g := range all {
		if string(g.Spec.GatewayClassName) == class {
			names = append(names, client.ObjectKeyFromObject(g))
		}
	}
	slices.SortFunc(names, func(a, b client.ObjectKey) int { return cmp.Compare(a.String(), b.String()) })
	return names, err
}

// Grants returns the ReferenceGrants of a namespace.
func (r Reader) Grants(ctx context.Context, namespace string) ([]*grant.ReferenceGrant, error) {
	if !r.HasGrants {
		return nil, nil
	}
	return List[*grant.ReferenceGrant](ctx, r, &grant.ReferenceGrantList{}, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
}

// GroupPolicies returns the TargetGroupPolicies of a namespace, oldest first.
func (r Reader) GroupPolicies(ctx context.Context, namespace string) ([]*v1alpha1.TargetGroupPolicy, error) {
	if !r.HasGroupPolicies {
		return nil, nil
	}
	return OldestFirst[*v1alpha1.TargetGroupPolicy](ctx, r, &v1alpha1.TargetGroupPolicyList{}, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
}

// List returns the objects of a kind, which is given as an empty list.
func List[T client.Object](ctx context.Context, from Reader, kind client.ObjectList, opts ...client.ListOption) (all []T, err error) {
	list := kind.DeepCopyObject().(client.ObjectList)
	if err := from.List(ctx, list, opts...); err != nil {
		return nil, fmt.Errorf("listing %s objects: %w", strings.TrimSuffix(reflect.TypeOf(list).Elem().Name(), "List"), err)
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		all = append(all, item.(T))
		return nil
	})
	return all, err
}

// OldestFirst is [List] in the order of precedence among policies.
func OldestFirst[T client.Object](ctx context.Context, from Reader, kind client.ObjectList, opts ...client.ListOption) ([]T, error) {
	all, err := List[T](ctx, from, kind, opts...)
	slices.SortFunc(all, func(a, b T) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
			cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return all, err
}

// Inputs reads the objects that affect a route or a ServiceExport, which may be nil.
// It stops as soon as it is clear that the object is not this controller's.
func (r Reader) Inputs(ctx context.Context, owner *model.Owner) (model.Inputs, error) {
	in := model.Inputs{
		Owner:    owner,
		Services: map[client.ObjectKey]*corev1.Service{},
		Slices:   map[client.ObjectKey][]*discoveryv1.EndpointSlice{},
		Imports:  map[client.ObjectKey]*v1alpha1.ServiceImport{},
	}
	if !in.Exists() {
		return in, nil
	}
	for _, ref := range owner.ParentRefs {
		if err := r.addParent(ctx, &in, ref); err != nil {
			return in, err
		}
	}
	if !in.Managed() {
		return in, nil
	}
	for _, ref := range owner.References() {
		var err error
		switch {
		case ref.Kind == model.ServiceKind:
			err = r.addService(ctx, &in, ref.ObjectKey)
		case ref.Kind == model.ImportKind && r.HasImports:
			in.Imports[ref.ObjectKey], err = reconciler.Find[v1alpha1.ServiceImport](ctx, r, ref.ObjectKey)
		case ref == model.BackendsIn(ref.Namespace):
			err = r.addBackendNamespace(ctx, &in, ref.Namespace)
		}
		if err != nil {
			return in, err
		}
	}
	err := r.addAuthPolicies(ctx, &in)
	return in, err
}

// Attach finds the listeners that accept a route, with [model.Attach]. It reads the route's Namespace only if a listener selects by label.
func (r Reader) Attach(ctx context.Context, route *model.Owner, ref gateway.ParentReference, parent *gateway.Gateway) (_ model.Attachment, err error) {
	var namespace *corev1.Namespace
	if slices.ContainsFunc(parent.Spec.Listeners, func(l gateway.Listener) bool { return model.AllowedNamespaces(l).Selector != nil }) {
		namespace, err = reconciler.Find[corev1.Namespace](ctx, r, client.ObjectKey{Name: route.Namespace})
	}
	return model.Attach(route, ptr.Deref(namespace, corev1.Namespace{}).Labels, ref, parent), err
}

func (r Reader) addParent(ctx context.Context, in *model.Inputs, ref gateway.ParentReference) error {
	name, isGateway := in.Parent(ref)
	if !isGateway {
		return nil
	}
	parent, err := reconciler.Find[gateway.Gateway](ctx, r, name.ObjectKey)
	if parent == nil {
		return err
	}
	if managed, err := r.ManagesGateway(ctx, parent); !managed {
		return err
	}
	attachment, err := r.Attach(ctx, in.Owner, ref, parent)
	in.Attachments = append(in.Attachments, attachment)
	return err
}

func (r Reader) addService(ctx context.Context, in *model.Inputs, name client.ObjectKey) error {
	service, err := reconciler.Find[corev1.Service](ctx, r, name)
	in.Services[name] = service
	if service != nil && model.HasOnlySlices(service) {
		in.Slices[name], err = List[*discoveryv1.EndpointSlice](ctx, r, &discoveryv1.EndpointSliceList{},
			client.InNamespace(name.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: name.Name}, client.UnsafeDisableDeepCopy)
	}
	return err
}

func (r Reader) addBackendNamespace(ctx context.Context, in *model.Inputs, namespace string) error {
	policies, err := r.GroupPolicies(ctx, namespace)
	in.GroupPolicies = append(in.GroupPolicies, policies...)
	if err != nil || namespace == in.Namespace {
		return err
	}
	grants, err := r.Grants(ctx, namespace)
	in.Grants = append(in.Grants, grants...)
	return err
}

// addAuthPolicies reads the IAMAuthPolicies in the namespaces of the route and of its Gateways.
func (r Reader) addAuthPolicies(ctx context.Context, in *model.Inputs) error {
	if !r.HasAuthPolicies || in.Kind == model.ExportKind {
		return nil
	}
	namespaces := sets.New(in.Namespace)
	for _, a := range in.Attachments {
		namespaces.Insert(a.Gateway.Namespace)
	}
	for _, namespace := range sets.List(namespaces) {
		found, err := OldestFirst[*v1alpha1.IAMAuthPolicy](ctx, r, &v1alpha1.IAMAuthPolicyList{}, client.InNamespace(namespace))
		if err != nil {
			return err
		}
		in.AuthPolicies = append(in.AuthPolicies, found...)
	}
	return nil
}
