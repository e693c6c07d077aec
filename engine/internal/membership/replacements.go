package membership

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/reconciler"
)

// Replacements describes the wanted members of a set, or of several.
type Replacements struct {
	// Wanted says that there are some, Listed that a read shows one whose pod has started, and Healthy that it shows one healthy.
	Wanted, Listed, Healthy bool
	// HealthyIn is the union of their [Health.HealthyIn].
	HealthyIn sets.Set[string]
}

// unreplaced returns the members that are healthy in a balancer in which no replacement is or, if none is healthy at all, every member.
func (p *pass) unreplaced(members []Member, own, others Replacements) []Member {
	if !own.Healthy && !others.Healthy {
		return members
	}
	covered := own.HealthyIn.Union(others.HealthyIn)
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return covered.HasAll(p.ledger.health(m).HealthyIn...) })
}

// replacements describes the members that are to stay in the set, and says since when reads have listed one.
func (p *pass) replacements() (r Replacements, listedAt time.Time) {
	r.Wanted = len(p.goal.Wanted)+len(p.goal.Undecided) > 0
	r.HealthyIn = sets.New[string]()
	wanted := make(map[Member]Wanted, len(p.goal.Wanted))
	for _, w := range p.goal.Wanted {
		wanted[w.Member] = w
	}
	for m, e := range p.ledger.entries {
		w, ours := wanted[m]
		ours = ours || p.goal.Undecided[m.ID]
		// Some sets take a pod in before it has started, and only a check that it has passed proves more than that.
		state := p.ledger.health(m).State
		if !state.Present() || state != Healthy && !w.MayServe() {
			continue
		}
		// A lagging read can show a member that has just been put back with the health of its earlier life.
		doubtful := state == Healthy && p.ledger.justFell(m)
		if p.isHealthy(m) && !doubtful && (ours || p.goal.Foreign != nil && p.goal.Foreign(m)) {
			r.Healthy = true
			r.HealthyIn.Insert(e.HealthyIn...)
		}
		if ours {
			r.Listed, listedAt = true, reconciler.Earlier(listedAt, w.servingSince(e.listedAt))
		}
	}
	return r, listedAt
}

// servingSince returns since when a member that reads have listed since a time can have answered requests.
func (w Wanted) servingSince(listedAt time.Time) time.Time {
	if w.Pod == nil || listedAt.IsZero() {
		return listedAt
	}
	if ready := Condition(w.Pod, corev1.ContainersReady); ready != nil && ready.LastTransitionTime.After(listedAt) {
		return ready.LastTransitionTime.Time
	}
	return listedAt
}

// replacementsElsewhere asks [Desired.Elsewhere], no more often than the set reads its own members.
func (p *pass) replacementsElsewhere(ctx context.Context) Replacements {
	w, now := &p.waiting, p.env.Clock.Now()
	if p.goal.Elsewhere == nil {
		return Replacements{}
	}
	if w.elsewhere.Healthy || now.Sub(w.elsewhereAt) >= replacementPoll {
		w.elsewhere, w.elsewhereAt = p.goal.Elsewhere(ctx), now
	}
	if w.elsewhere.Listed {
		w.listedElsewhereAt = reconciler.Earlier(w.listedElsewhereAt, now)
	} else {
		w.listedElsewhereAt = time.Time{}
	}
	return w.elsewhere
}
