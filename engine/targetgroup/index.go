package targetgroup

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

type binding = v1beta1.TargetGroupBinding

const (
	byService    = "targetgroup.service"
	byGroup      = "targetgroup.arn"
	byTargetType = "targetgroup.type"
	bySelector   = "targetgroup.selector"
	byGate       = "targetgroup.gate"
	byOwnGate    = "targetgroup.ownGate"
)

func indexes(opts Options) []engine.Index {
	all := []engine.Index{
		engine.IndexOf(&binding{}, byService, func(b *binding) []string { return []string{b.Spec.ServiceRef.Name} }),
		engine.IndexOf(&binding{}, byGroup, func(b *binding) []string { return []string{asBound(b).Spec.TargetGroupARN} }),
		engine.IndexOf(&binding{}, byTargetType, func(b *binding) []string { return []string{string(targetType(asBound(b)))} }),
		engine.IndexOf(&binding{}, byOwnGate, func(b *binding) []string { return []string{gateName(b)} }),
		// A selected pod has every label of the selector, so any one will do.
		engine.IndexOf(&corev1.Service{}, bySelector, func(s *corev1.Service) []string {
			if len(s.Spec.Selector) == 0 {
				return nil
			}
			key := slices.Min(slices.Collect(maps.Keys(s.Spec.Selector)))
			return []string{key + "=" + s.Spec.Selector[key]}
		}),
		engine.IndexOf(&corev1.Pod{}, byGate, gateNames),
	}
	if opts.EndpointSlices {
		all = append(all, membership.SliceIndex())
	}
	return all
}

// gateName is what follows the prefix in a binding's gate: its name, unless that is too long.
func gateName(b *binding) string { return strings.TrimPrefix(string(b.Gate()), v1beta1.GatePrefix) }

func targetType(b *binding) v1beta1.TargetType { return ptr.Deref(b.Spec.TargetType, "") }

// indexed is [client.MatchingFields] without the map, which would be made several times for each event.
func indexed(field, value string) client.ListOption {
	return client.MatchingFieldsSelector{Selector: fields.OneTermEqualSelector(field, value)}
}

// listBindings reads the cache, and undoes edits of immutable fields. The result is shared, and only to be read.
func listBindings(ctx context.Context, cache client.Reader, opts ...client.ListOption) ([]binding, error) {
	var list v1beta1.TargetGroupBindingList
	err := cache.List(ctx, &list, append(opts, client.UnsafeDisableDeepCopy)...)
	for i := range list.Items {
		if served := asBound(&list.Items[i]); served != &list.Items[i] {
			list.Items[i] = *served
		}
	}
	return list.Items, err
}

// bindingsSelecting returns the ip bindings whose Service selects the pod.
func bindingsSelecting(ctx context.Context, cache client.Reader, pod *corev1.Pod) ([]binding, error) {
	var found []binding
	namespace := client.InNamespace(pod.Namespace)
	for _, key := range slices.Sorted(maps.Keys(pod.Labels)) {
		var services corev1.ServiceList
		label := indexed(bySelector, key+"="+pod.Labels[key])
		if err := cache.List(ctx, &services, namespace, label, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for _, service := range services.Items {
			if !labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				continue
			}
			bindings, err := listBindings(ctx, cache, namespace, indexed(byService, service.Name))
			if err != nil {
				return nil, err
			}
			found = append(found, bindings...)
		}
	}
	return slices.DeleteFunc(found, func(b binding) bool { return targetType(&b) != v1beta1.TargetTypeIP }), nil
}
