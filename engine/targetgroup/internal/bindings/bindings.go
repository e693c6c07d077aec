// Package bindings reads TargetGroupBindings: their fields, the cache's indexes of them, and the record of their immutable fields.
package bindings

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

type binding = v1beta1.TargetGroupBinding

// TargetType returns "" for a binding that was never defaulted.
func TargetType(b *binding) v1beta1.TargetType { return ptr.Deref(b.Spec.TargetType, "") }

// IsQUIC reports whether the binding's targets need QUIC server IDs.
func IsQUIC(b *binding) bool {
	protocol := ptr.Deref(b.Spec.TargetGroupProtocol, "")
	return protocol == v1beta1.ProtocolQUIC || protocol == v1beta1.ProtocolTCPQUIC
}

// ServiceKey returns the key of the binding's Service.
func ServiceKey(b *binding) client.ObjectKey {
	return client.ObjectKey{Namespace: b.Namespace, Name: b.Spec.ServiceRef.Name}
}

// MayShareGroup reports whether two bindings may have the same target group.
func MayShareGroup(a, b *binding) bool {
	return a.Spec.MultiClusterTargetGroup && b.Spec.MultiClusterTargetGroup
}

// CompareAge orders bindings from the oldest to the newest.
func CompareAge(a, b *binding) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
}

// Gates returns those of a pod's readiness gates that belong to bindings.
func Gates(pod *corev1.Pod) (gates []string) {
	for _, gate := range pod.Spec.ReadinessGates {
		if strings.HasPrefix(string(gate.ConditionType), v1beta1.GatePrefix) {
			gates = append(gates, string(gate.ConditionType))
		}
	}
	return gates
}

// An Index is a field index of the cache.
type Index string

// The indexes. Their objects are bindings unless the name says otherwise.
const (
	ByService          Index = "targetgroup.service"
	ByTargetType       Index = "targetgroup.type"
	ByGate             Index = "targetgroup.ownGate"
	PodsByGate         Index = "targetgroup.gate"
	byGroup            Index = "targetgroup.arn"
	servicesBySelector Index = "targetgroup.selector"
)

// Is selects by the index. It is [client.MatchingFields] without the map, which would be allocated several times for each event.
func (i Index) Is(value string) client.ListOption {
	return client.MatchingFieldsSelector{Selector: fields.OneTermEqualSelector(string(i), value)}
}

// Indexes declares the indexes.
func Indexes() []engine.Index {
	index := func(name Index, value func(*binding) string) engine.Index {
		return engine.IndexOf(&binding{}, string(name), func(b *binding) []string { return []string{value(withRecordedFields(b))} })
	}
	return []engine.Index{
		index(ByService, func(b *binding) string { return b.Spec.ServiceRef.Name }),
		index(byGroup, func(b *binding) string { return b.Spec.TargetGroupARN }),
		index(ByTargetType, func(b *binding) string { return string(TargetType(b)) }),
		index(ByGate, func(b *binding) string { return string(b.Gate()) }),
		// A selected pod has every label of the selector, so indexing any one label will do.
		engine.IndexOf(&corev1.Service{}, string(servicesBySelector), func(s *corev1.Service) []string {
			if len(s.Spec.Selector) == 0 {
				return nil
			}
			key := slices.Min(slices.Collect(maps.Keys(s.Spec.Selector)))
			return []string{key + "=" + s.Spec.Selector[key]}
		}),
		engine.IndexOf(&corev1.Pod{}, string(PodsByGate), Gates),
	}
}

// List returns bindings with any edits of their immutable fields reverted. They share memory with the cache, so must not be changed.
func List(ctx context.Context, from client.Reader, opts ...client.ListOption) ([]binding, error) {
	var list v1beta1.TargetGroupBindingList
	err := from.List(ctx, &list, append(opts, client.UnsafeDisableDeepCopy)...)
	for i := range list.Items {
		list.Items[i] = *withRecordedFields(&list.Items[i])
	}
	return list.Items, err
}

// OthersOfGroup returns the other bindings of b's target group, oldest first.
func OthersOfGroup(ctx context.Context, cache client.Reader, b *binding) ([]binding, error) {
	if b.Spec.TargetGroupARN == "" {
		return nil, nil
	}
	others, err := List(ctx, cache, byGroup.Is(b.Spec.TargetGroupARN))
	others = slices.DeleteFunc(others, func(other binding) bool { return other.UID == b.UID })
	slices.SortFunc(others, func(x, y binding) int { return CompareAge(&x, &y) })
	return others, err
}

// Selecting returns the bindings with ip targets whose Service selects the pod.
func Selecting(ctx context.Context, cache client.Reader, pod *corev1.Pod) ([]binding, error) {
	var found []binding
	namespace := client.InNamespace(pod.Namespace)
	for _, key := range slices.Sorted(maps.Keys(pod.Labels)) {
		var services corev1.ServiceList
		if err := cache.List(ctx, &services, namespace, servicesBySelector.Is(key+"="+pod.Labels[key]), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for i := range services.Items {
			if !reconciler.Selects(&services.Items[i], pod) {
				continue
			}
			ofService, err := List(ctx, cache, namespace, ByService.Is(services.Items[i].Name))
			if err != nil {
				return nil, err
			}
			found = append(found, ofService...)
		}
	}
	return slices.DeleteFunc(found, func(b binding) bool { return TargetType(&b) != v1beta1.TargetTypeIP }), nil
}
