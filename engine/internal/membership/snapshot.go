package membership

import (
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A Snapshot sums up the endpoints of all of a Service's ports. It is for choosing
// which set to look at first, and never decides what a set holds.
type Snapshot struct {
	// Version is the highest resourceVersion of the Service's slices, so it is greater for a later change.
	Version uint64
	// Split says that the endpoints of one address family are in several slices.
	Split bool
	// Ready tells, of each endpoint that is not terminating, whether it is ready.
	Ready map[EndpointID]bool
	// Terminating says that there are other endpoints too.
	Terminating bool
}

// An EndpointID tells an endpoint from another pod's at the same address.
type EndpointID struct {
	Address string
	Pod     types.UID
}

// Lost reports whether an endpoint has gone, begun to terminate or turned unready since an earlier snapshot.
func (s Snapshot) Lost(earlier Snapshot) bool {
	for id, wasReady := range earlier.Ready {
		if ready, there := s.Ready[id]; !there || wasReady && !ready {
			return true
		}
	}
	return false
}

// Snapshot reads a Service's endpoints from a cache, and their pods if it has those.
// What cannot be read counts as absent: the set's own pass will report why.
func (s Source) Snapshot(ctx context.Context, service types.NamespacedName, podsCached bool) Snapshot {
	snapshot := Snapshot{Ready: map[EndpointID]bool{}}
	add := func(address string, ref *corev1.ObjectReference, ready, terminating bool) {
		id := EndpointID{Address: address}
		if ref != nil && ref.Kind == "Pod" {
			id.Pod = ref.UID
			terminating = terminating || podsCached && s.podEnded(ctx, service.Namespace, ref)
		}
		if terminating {
			snapshot.Terminating = true
		} else {
			snapshot.Ready[id] = snapshot.Ready[id] || ready
		}
	}
	if s.Legacy {
		endpoints, _ := reconciler.Find[corev1.Endpoints](ctx, s.Reader, service)
		if endpoints == nil {
			return snapshot
		}
		snapshot.Version = versionOf(endpoints)
		for _, subset := range endpoints.Subsets {
			for _, a := range subset.Addresses {
				add(a.IP, a.TargetRef, true, false)
			}
			for _, a := range subset.NotReadyAddresses {
				add(a.IP, a.TargetRef, false, false)
			}
		}
		return snapshot
	}
	var list discoveryv1.EndpointSliceList
	_ = s.Reader.List(ctx, &list, client.InNamespace(service.Namespace), client.MatchingFields{sliceServiceField: service.Name}, client.UnsafeDisableDeepCopy)
	families := map[discoveryv1.AddressType]bool{}
	for i := range list.Items {
		families[list.Items[i].AddressType] = true
		snapshot.Version = max(snapshot.Version, versionOf(&list.Items[i]))
		for _, e := range list.Items[i].Endpoints {
			if len(e.Addresses) > 0 {
				add(e.Addresses[0], e.TargetRef, ptr.Deref(e.Conditions.Ready, true), ptr.Deref(e.Conditions.Terminating, false))
			}
		}
	}
	snapshot.Split = len(list.Items) > len(families)
	return snapshot
}

// podEnded reports what a pod often shows before its endpoint does.
func (s Source) podEnded(ctx context.Context, namespace string, ref *corev1.ObjectReference) bool {
	if ref.Namespace != "" {
		namespace = ref.Namespace
	}
	pod, _ := reconciler.Find[corev1.Pod](ctx, s.Reader, client.ObjectKey{Namespace: namespace, Name: ref.Name})
	return pod == nil || pod.DeletionTimestamp != nil || ref.UID != "" && ref.UID != pod.UID
}

// versionOf is 0 with an API server whose versions are not numbers.
func versionOf(object client.Object) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return version
}
