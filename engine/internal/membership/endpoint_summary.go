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

// An EndpointSummary sums up the endpoints of all of a Service's ports. It is for choosing
// which [Set] to sync first, and never decides what a set holds.
type EndpointSummary struct {
	// Version is the highest resourceVersion of the Service's slices, so it is greater for a later change.
	Version uint64
	// Split says that the endpoints of one address family are in several slices.
	Split bool
	// Ready tells, of each endpoint that is not terminating, whether it is ready.
	Ready map[EndpointID]bool
	// Terminating says that some endpoint is terminating.
	Terminating bool
}

// An EndpointID identifies an endpoint. It includes the pod, because pods reuse addresses.
type EndpointID struct {
	Address string
	Pod     types.UID
}

// Lost reports whether an endpoint has gone, begun to terminate or turned unready since an earlier summary.
func (s EndpointSummary) Lost(earlier EndpointSummary) bool {
	for id, wasReady := range earlier.Ready {
		if ready, there := s.Ready[id]; !there || wasReady && !ready {
			return true
		}
	}
	return false
}

// Summarize reads a Service's endpoints from a cache, and also their pods if podsCached is set.
// What cannot be read counts as absent: the set's own sync will report why.
func (s Source) Summarize(ctx context.Context, service types.NamespacedName, podsCached bool) EndpointSummary {
	summary := EndpointSummary{Ready: map[EndpointID]bool{}}
	add := func(address string, ref *corev1.ObjectReference, ready, terminating bool) {
		id := EndpointID{Address: address}
		if ref != nil && ref.Kind == "Pod" {
			id.Pod = ref.UID
			terminating = terminating || podsCached && s.podEnded(ctx, service, ref)
		}
		if terminating {
			summary.Terminating = true
		} else {
			summary.Ready[id] = summary.Ready[id] || ready
		}
	}
	if s.Legacy {
		endpoints, _ := reconciler.Find[corev1.Endpoints](ctx, s.Reader, service)
		if endpoints == nil {
			return summary
		}
		summary.Version = versionOf(endpoints)
		for _, subset := range endpoints.Subsets {
			for _, a := range subset.Addresses {
				add(a.IP, a.TargetRef, true, false)
			}
			for _, a := range subset.NotReadyAddresses {
				add(a.IP, a.TargetRef, false, false)
			}
		}
		return summary
	}
	all, _ := s.listSlices(ctx, service)
	families := map[discoveryv1.AddressType]bool{}
	for i := range all {
		families[all[i].AddressType] = true
		summary.Version = max(summary.Version, versionOf(&all[i]))
		for _, e := range all[i].Endpoints {
			if len(e.Addresses) > 0 {
				add(e.Addresses[0], e.TargetRef, ptr.Deref(e.Conditions.Ready, true), ptr.Deref(e.Conditions.Terminating, false))
			}
		}
	}
	summary.Split = len(all) > len(families)
	return summary
}

// podEnded reports whether an endpoint's pod is gone or terminating. The pod often shows that first.
func (s Source) podEnded(ctx context.Context, service types.NamespacedName, ref *corev1.ObjectReference) bool {
	pod, _ := reconciler.Find[corev1.Pod](ctx, s.Reader, podName(ref, service))
	return pod == nil || pod.DeletionTimestamp != nil || ref.UID != "" && ref.UID != pod.UID
}

// versionOf is 0 with an API server whose versions are not numbers.
func versionOf(object client.Object) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return version
}
