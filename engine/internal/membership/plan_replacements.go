package membership

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/reconciler"
)

// Replacements describes the wanted members (targets) of one or more sets, which are to take over from the unwanted members.
type Replacements struct {
	// Wanted says that there is a wanted member, Listed that a read shows such a member whose pod has started,
	// and Healthy that a read shows a healthy one.
	Wanted, Listed, Healthy bool
	// HealthyIn is the union of their [Health.HealthyIn].
	HealthyIn sets.Set[string]
	// listedAt is since when reads have shown a wanted member, or the zero time.
	listedAt time.Time
}

func (r Replacements) plus(other Replacements) Replacements {
	return Replacements{
		Wanted:    r.Wanted || other.Wanted,
		Listed:    r.Listed || other.Listed,
		Healthy:   r.Healthy || other.Healthy,
		HealthyIn: r.HealthyIn.Union(other.HealthyIn),
		listedAt:  reconciler.Earlier(r.listedAt, other.listedAt),
	}
}

// replacements describes the members that are to stay in this set.
func (s snapshot) replacements() Replacements {
	r := Replacements{Wanted: s.desired.claimsAny(), HealthyIn: sets.New[string]()}
	wanted := make(map[Member]Wanted, len(s.desired.Wanted))
	for _, w := range s.desired.Wanted {
		wanted[w.Member] = w
	}
	for m, member := range s.members {
		// Some sets add a pod before it has started. It counts once it has, or has passed a check.
		state := s.health(m).State
		if !state.Present() || state != Healthy && !wanted[m].MayServe() {
			continue
		}
		ours := s.desired.claims(m)
		mayBeStale := state == Healthy && s.recentlyLostHealth(m)
		if s.getsRequests(m) && !mayBeStale && (ours || s.desired.isForeign(m)) {
			r.Healthy = true
			r.HealthyIn.Insert(member.HealthyIn...)
		}
		if ours {
			r.Listed = true
			r.listedAt = reconciler.Earlier(r.listedAt, wanted[m].servingSince(member.listedAt))
		}
	}
	return r
}

// servingSince returns since when a member can have answered requests, given since when reads have listed it.
func (w Wanted) servingSince(listedAt time.Time) time.Time {
	if w.Pod == nil || listedAt.IsZero() {
		return listedAt
	}
	if ready := Condition(w.Pod, corev1.ContainersReady); ready != nil && ready.LastTransitionTime.After(listedAt) {
		return ready.LastTransitionTime.Time
	}
	return listedAt
}
