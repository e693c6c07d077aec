package state

import (
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A Claim says which pod a branch interface or a Windows address is for.
type Claim struct {
	Pod types.UID
	// MayBeAnnotated is false only if no pod can ever have been annotated with the
	// branch or address. It then needs no cool-down.
	MayBeAnnotated bool
	// ReleasedAt is when a live list (from the API server, not the cache) showed no pod that may use it. The cool-down counts from then.
	ReleasedAt time.Time
	// recheck is the backoff between live lists while the cache disagrees with them.
	recheck reconciler.Backoff
}

// Released reports whether the claim's pod is gone.
func (c *Claim) Released() bool { return !c.ReleasedAt.IsZero() }

func (c *Claim) agreesWith(pods cluster.Pods, a cluster.Allocation) bool {
	return pods.MayUse(a, c.Pod) != c.Released()
}

// claims yields the claims on branches and on addresses, in no order.
func (i *Instance) claims() iter.Seq2[cluster.Allocation, *Claim] {
	return func(yield func(cluster.Allocation, *Claim) bool) {
		for _, b := range i.Branches {
			if !yield(b.Allocation(), &b.Claim) {
				return
			}
		}
		for address, c := range i.Pool.Claims {
			if !yield(cluster.Allocation{Address: address}, c) {
				return
			}
		}
	}
}

// Waiting lists the pods that still need a branch or an address, oldest first.
func (i *Instance) Waiting(pods cluster.Pods) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods.Waiting[i.Resource()]), func(pod *corev1.Pod) bool { return i.Served.Has(pod.UID) })
}

// ObserveAnnotations adds the branches or addresses that pods' annotations name.
func (i *Instance) ObserveAnnotations(pods cluster.Pods) {
	switch {
	case i.Removal != nil: // The pods may be those of another instance with the same Node name.
	case i.Windows:
		for a, pod := range pods.Users {
			if a.Address.IsValid() && i.Pool.Claims[a.Address] == nil {
				i.Pool.Claims[a.Address] = &Claim{Pod: pod.UID, MayBeAnnotated: true}
			}
		}
	default:
		i.observeAnnotatedBranches(pods)
	}
}

// ObserveCachedPods takes in the cache's list of the node's pods. It releases
// nothing, because a pod that the cache lacks may only be newer than the cache.
func (i *Instance) ObserveCachedPods(cached cluster.Pods) {
	i.ObserveAnnotations(cached)
	i.Served = i.Served.Intersection(cached.Unannotated)
	for a, c := range i.claims() {
		if c.agreesWith(cached, a) {
			c.recheck.Reset()
		}
	}
}

// NextPodList returns when the pods are next to be listed live, if that is needed.
// It is needed while the cache disagrees with a claim.
func (i *Instance) NextPodList(cached cluster.Pods) (due time.Time, needed bool) {
	needed = i.NeedsPodList
	for a, c := range i.claims() {
		if !c.agreesWith(cached, a) && (!needed || c.recheck.RetryAt().Before(due)) {
			due = c.recheck.RetryAt()
			needed = true
		}
	}
	return due, needed
}

// ObserveLivePods releases the claims that no pod may use, and restores the claims that a pod may use.
func (i *Instance) ObserveLivePods(live, cached cluster.Pods, now time.Time) {
	i.NeedsPodList = false
	i.ObserveAnnotations(live)
	for a, c := range i.claims() {
		if user := live.Users[a]; user != nil {
			c.Pod = user.UID
			c.MayBeAnnotated = true
		}
		if live.MayUse(a, c.Pod) {
			c.ReleasedAt = time.Time{}
		} else if !c.Released() {
			c.ReleasedAt = now
		}
		if !c.agreesWith(cached, a) {
			c.recheck.AfterStaleCache(now)
		}
	}
}
