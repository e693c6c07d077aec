package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// NodeNameIndex is both a field selector of the API server and an index of the cache.
// The cache indexes only the pods for which [UsesVPCResources] holds.
const NodeNameIndex = "spec.nodeName"

// UsesVPCResources reports whether a pod is scheduled, and requests or has a branch interface or a Windows address.
func UsesVPCResources(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && (annotated(pod) || vpc.Requested(pod, vpc.PodENI) > 0 || vpc.Requested(pod, vpc.WindowsAddress) > 0)
}

func annotated(pod *corev1.Pod) bool {
	return vpc.Annotated(pod, vpc.PodENI) || vpc.Annotated(pod, vpc.WindowsAddress)
}

// WaitsFor reports whether a pod requests a resource, and has yet to be annotated with it.
func WaitsFor(pod *corev1.Pod, resource corev1.ResourceName) bool {
	return pod.DeletionTimestamp == nil && !reconciler.Finished(pod) && !vpc.Annotated(pod, resource) && vpc.Requested(pod, resource) > 0
}

// An Allocation is what a pod's annotation can name: a branch interface, or else a Windows address.
type Allocation struct {
	BranchID string
	Address  netip.Addr
}

// Pods says what a set of unfinished pods use and wait for.
type Pods struct {
	// Branches are the branch interfaces that the pods' annotations name.
	Branches []vpc.Branch
	// Users maps each allocation to the pod whose annotation names it.
	Users map[Allocation]*corev1.Pod
	// Unannotated holds the pods that may yet be annotated.
	Unannotated sets.Set[types.UID]
	// Unreadable lists the pods whose annotation cannot be parsed, and which may therefore be using anything.
	Unreadable []*corev1.Pod
	// Waiting lists the pods of the node itself that wait for each resource, oldest first.
	Waiting map[corev1.ResourceName][]*corev1.Pod
}

// NewPods summarizes pods. Only those on the named node count as waiting.
func NewPods(node string, pods ...corev1.Pod) Pods {
	var unfinished []*corev1.Pod
	for i := range pods {
		if pod := &pods[i]; UsesVPCResources(pod) && !reconciler.Finished(pod) {
			unfinished = append(unfinished, pod)
		}
	}
	slices.SortFunc(unfinished, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	p := Pods{Users: map[Allocation]*corev1.Pod{}, Unannotated: sets.New[types.UID](), Waiting: map[corev1.ResourceName][]*corev1.Pod{}}
	for _, pod := range unfinished {
		branches := vpc.Branches(pod)
		for _, b := range branches {
			if b.ID != "" {
				p.Branches = append(p.Branches, b)
				p.Users[Allocation{BranchID: b.ID}] = pod
			}
		}
		address, hasAddress := vpc.Address(pod)
		if hasAddress {
			p.Users[Allocation{Address: address}] = pod
		}
		if vpc.Annotated(pod, vpc.PodENI) && len(branches) == 0 || vpc.Annotated(pod, vpc.WindowsAddress) && !hasAddress {
			p.Unreadable = append(p.Unreadable, pod)
		}
		if pod.DeletionTimestamp == nil && !annotated(pod) {
			p.Unannotated.Insert(pod.UID)
		}
		for _, resource := range []corev1.ResourceName{vpc.PodENI, vpc.WindowsAddress} {
			if WaitsFor(pod, resource) && pod.Spec.NodeName == node {
				p.Waiting[resource] = append(p.Waiting[resource], pod)
			}
		}
	}
	return p
}

// AnyWaiting reports whether a pod waits for either resource.
func (p Pods) AnyWaiting() bool { return len(p.Waiting) > 0 }

// MayUse reports whether a pod uses an allocation, or may come to.
// reservedFor is the pod for which the allocation was made, or "" if that is not known.
func (p Pods) MayUse(a Allocation, reservedFor types.UID) bool {
	return p.Users[a] != nil || p.Unannotated.Has(reservedFor) ||
		slices.ContainsFunc(p.Unreadable, func(pod *corev1.Pod) bool { return reservedFor == pod.UID || reservedFor == "" })
}

// ListPods lists the pods of a node, and of the other Nodes of the same instance.
func ListPods(ctx context.Context, from client.Reader, node string, duplicates []*corev1.Node) (Pods, error) {
	names := sets.New(node)
	for _, duplicate := range duplicates {
		names.Insert(duplicate.Name)
	}
	var all []corev1.Pod
	for _, name := range sets.List(names) {
		var pods corev1.PodList
		if err := from.List(ctx, &pods, client.MatchingFields{NodeNameIndex: name}, client.UnsafeDisableDeepCopy); err != nil {
			return Pods{}, fmt.Errorf("listing the pods of %s: %w", name, err)
		}
		if all == nil { // A node's pods are listed at every reconcile, so the usual case avoids a copy.
			all = pods.Items
		} else {
			all = append(all, pods.Items...)
		}
	}
	return NewPods(node, all...), nil
}

// ListAllPods lists the pods of the whole cluster.
func ListAllPods(ctx context.Context, live client.Reader) (Pods, error) {
	var all []corev1.Pod
	for next := ""; ; {
		var page corev1.PodList
		if err := live.List(ctx, &page, client.Limit(500), client.Continue(next)); err != nil {
			return Pods{}, fmt.Errorf("listing pods, to spare their interfaces: %w", err)
		}
		all = append(all, slices.DeleteFunc(page.Items, func(pod corev1.Pod) bool { return !UsesVPCResources(&pod) })...)
		next = page.Continue
		if next == "" {
			return NewPods("", all...), nil
		}
	}
}
