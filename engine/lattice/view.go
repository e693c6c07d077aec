package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A view reads the cluster, from the cache or live.
type view struct {
	client.Reader
	kinds
	indexed bool
}

// findSource returns nil for a source that does not exist. Its object is a copy.
func (v view) findSource(ctx context.Context, name sourceKey) (*source, error) {
	t, _ := v.source(name.kind)
	object := t.object.DeepCopyObject().(client.Object)
	if err := v.Get(ctx, name.key, object); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return sourceOf(object), nil
}

// listSources returns sources in order. They are only to be read.
func (v view) listSources(ctx context.Context, opts ...client.ListOption) (all []*source, err error) {
	for _, t := range v.sources {
		list := t.list.DeepCopyObject().(client.ObjectList)
		if err := v.List(ctx, list, append(opts, client.UnsafeDisableDeepCopy)...); err != nil {
			return nil, fmt.Errorf("listing %ss: %w", t.kind, err)
		}
		items, _ := meta.ExtractList(list) // It is a list.
		for _, item := range items {
			all = append(all, sourceOf(item.(client.Object)))
		}
	}
	slices.SortFunc(all, func(a, b *source) int { return cmp.Compare(a.String(), b.String()) })
	return all, nil
}

// referring returns the sources that make a reference.
func (v view) referring(ctx context.Context, to reference) ([]*source, error) {
	if v.indexed {
		return v.listSources(ctx, client.MatchingFields{byReference: to.String()})
	}
	all, err := v.listSources(ctx)
	return slices.DeleteFunc(all, func(s *source) bool { return !slices.Contains(s.references(), to) }), err
}

// isOurs reports whether a Gateway's class names this controller.
func (v view) isOurs(ctx context.Context, g *gateway.Gateway) (bool, error) {
	class, err := reconciler.Find[gateway.GatewayClass](ctx, v, key{Name: string(g.Spec.GatewayClassName)})
	return class != nil && class.Spec.ControllerName == appnet.ControllerName, err
}

// attach judges a parentRef. It reads the route's Namespace only if that can matter.
func (v view) attach(ctx context.Context, route *source, ref gateway.ParentReference, parent *gateway.Gateway) (attachment, error) {
	var set labels.Set
	if slices.ContainsFunc(parent.Spec.Listeners, func(l gateway.Listener) bool { return allowedNamespaces(l).Selector != nil }) {
		namespace, err := reconciler.Find[corev1.Namespace](ctx, v, key{Name: route.Namespace})
		if err != nil {
			return attachment{}, err
		} else if namespace != nil {
			set = namespace.Labels
		}
	}
	return attach(route, set, ref, parent), nil
}

// facts are a source, and all in the cluster that bears on it. A missing object is nil.
type facts struct {
	*source
	attachments []attachment
	services    map[key]*corev1.Service
	// sliceFamilies is only for the Services that [hasOnlySlices] is true of.
	sliceFamilies map[key][]corev1.IPFamily
	imports       map[key]*v1alpha1.ServiceImport
	policies      []v1alpha1.TargetGroupPolicy
	// authPolicies are the oldest first in each namespace.
	authPolicies []*v1alpha1.IAMAuthPolicy
	grants       []grant.ReferenceGrant
}

// gather reads no more than it takes to tell that a source is none of ours.
func (v view) gather(ctx context.Context, s *source) (facts, error) {
	f := facts{source: s, services: map[key]*corev1.Service{}, sliceFamilies: map[key][]corev1.IPFamily{}, imports: map[key]*v1alpha1.ServiceImport{}}
	if s == nil || s.deleting() {
		return f, nil
	}
	if err := v.gatherParents(ctx, &f); err != nil || !f.relevant() {
		return f, err
	}
	for _, r := range s.references() {
		var err error
		switch {
		case r.kind == serviceKind:
			err = v.gatherService(ctx, &f, r.key)
		case r.kind == importKind && v.imports:
			f.imports[r.key], err = reconciler.Find[v1alpha1.ServiceImport](ctx, v, r.key)
		case r == backendsIn(r.Namespace):
			err = v.gatherNamespace(ctx, &f, r.Namespace)
		}
		if err != nil {
			return f, err
		}
	}
	err := v.gatherAuth(ctx, &f)
	return f, err
}

func (f facts) relevant() bool {
	if f.source == nil || f.deleting() {
		return false
	}
	return len(f.attachments) > 0 || f.kind == serviceExport && f.annotation(appnet.Federation) == appnet.FederationLattice
}

func (v view) gatherParents(ctx context.Context, f *facts) error {
	for _, ref := range f.parentRefs {
		name, isGateway := f.parent(ref)
		if !isGateway {
			continue
		}
		parent, err := reconciler.Find[gateway.Gateway](ctx, v, name)
		ours := false
		if parent != nil {
			ours, err = v.isOurs(ctx, parent)
		}
		if ours {
			var a attachment
			a, err = v.attach(ctx, f.source, ref, parent)
			f.attachments = append(f.attachments, a)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v view) gatherService(ctx context.Context, f *facts, name key) error {
	service, err := reconciler.Find[corev1.Service](ctx, v, name)
	f.services[name] = service
	if service == nil || !hasOnlySlices(service) {
		return err
	}
	var list discoveryv1.EndpointSliceList
	err = v.List(ctx, &list, client.InNamespace(name.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: name.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return fmt.Errorf("listing the EndpointSlices of Service %s: %w", name, err)
	}
	f.sliceFamilies[name] = publishedFamilies(list.Items)
	return nil
}

// publishedFamilies returns the families that have endpoints or, with none, the only one that has slices.
func publishedFamilies(all []discoveryv1.EndpointSlice) []corev1.IPFamily {
	var declared, filled []corev1.IPFamily
	for _, family := range []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol} {
		ofFamily := func(s discoveryv1.EndpointSlice) bool { return s.AddressType == discoveryv1.AddressType(family) }
		if slices.ContainsFunc(all, ofFamily) {
			declared = append(declared, family)
		}
		if slices.ContainsFunc(all, func(s discoveryv1.EndpointSlice) bool { return ofFamily(s) && len(s.Endpoints) > 0 }) {
			filled = append(filled, family)
		}
	}
	if len(declared) == 1 {
		return declared
	}
	return filled
}

func (v view) gatherNamespace(ctx context.Context, f *facts, namespace string) error {
	policies, err := v.listPolicies(ctx, namespace)
	f.policies = append(f.policies, policies...)
	if err != nil || namespace == f.Namespace {
		return err
	}
	grants, err := v.listGrants(ctx, namespace)
	f.grants = append(f.grants, grants...)
	return err
}

func (v view) listGrants(ctx context.Context, namespace string) ([]grant.ReferenceGrant, error) {
	if !v.grants {
		return nil, nil
	}
	var list grant.ReferenceGrantList
	if err := v.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing ReferenceGrants: %w", err)
	}
	return list.Items, nil
}

func (v view) listPolicies(ctx context.Context, namespace string) ([]v1alpha1.TargetGroupPolicy, error) {
	var list v1alpha1.TargetGroupPolicyList
	if !v.policies {
		return nil, nil
	} else if err := v.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing TargetGroupPolicies: %w", err)
	}
	return list.Items, nil
}
