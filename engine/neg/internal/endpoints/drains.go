package endpoints

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/gce"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// Where Envoy makes the health checks, a draining endpoint is listed like any other. Only its detach operation shows it:
//
//  1. A pod turns unready, and is detached. It drains, for up to an hour.
//  2. The controller restarts, or loses the reply. The operation is now untracked: nothing polls it.
//  3. The pod recovers. It seems to be attached, but gets no requests, and then drops out.
//
// So after step 2 the zone's running operations are listed. An operation does not say which endpoints it concerns,
// so all wanted endpoints of its NEG are attached again. That restores the draining endpoints, and does nothing to the others.

const (
	// drainPoll is the time between lists of a zone that has an untracked detach.
	drainPoll = 5 * time.Second
	// drainingAfter is the age by which a running detach has begun to drain. An attach sent before then could be overtaken by the detach.
	drainingAfter = 30 * time.Second
)

// untrackedDetaches says, by operation name, whether each of a NEG's untracked detaches is draining yet.
type untrackedDetaches map[string]bool

// A detachTracker is shared by the syncers and the drain queue.
type detachTracker struct {
	mu sync.Mutex
	// tracked has the names of the operations that a syncer polls.
	tracked   sets.Set[string]
	untracked map[model.Key]untrackedDetaches
	// late has, by zone, the detach requests that got no reply, and may yet turn up as operations.
	late map[string]consistency.LateRequests
}

func newDetachTracker() *detachTracker {
	return &detachTracker{tracked: sets.New[string](), untracked: map[model.Key]untrackedDetaches{}, late: map[string]consistency.LateRequests{}}
}

func (d *detachTracker) track(operation string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tracked.Insert(operation)
}

func (d *detachTracker) untrack(operation string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tracked.Delete(operation)
}

// addLate notes a request without a reply, and reports whether the zone must be watched for longer because of it.
func (d *detachTracker) addLate(zone string, sentBy time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	late := d.late[zone]
	before := late.SettledAt()
	late.Add(sentBy)
	d.late[zone] = late
	return late.SettledAt().After(before)
}

func (d *detachTracker) untrackedIn(key model.Key) untrackedDetaches {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.untracked[key]
}

// update takes in a zone's running detaches, from a list that began at the given time.
// It returns the NEGs whose untracked detaches have changed, and when to list again, or the zero time.
func (d *detachTracker) update(zone string, running []gce.Detach, listedAt time.Time) (changed []model.Key, listAgainAt time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.late[zone].Settled(listedAt) {
		listAgainAt = d.late[zone].SettledAt()
	}
	found := map[model.Key]untrackedDetaches{}
	for _, detach := range running {
		if d.tracked.Has(detach.Name) {
			continue
		}
		if found[detach.NEG] == nil {
			found[detach.NEG] = untrackedDetaches{}
		}
		found[detach.NEG][detach.Name] = listedAt.Sub(detach.AcceptedAt) >= drainingAfter // A detach of unknown age counts as old.
		listAgainAt = listedAt.Add(drainPoll)
	}
	for key := range d.untracked {
		if key.Zone == zone && found[key] == nil {
			delete(d.untracked, key)
			changed = append(changed, key)
		}
	}
	for key, untracked := range found {
		if !maps.Equal(d.untracked[key], untracked) {
			d.untracked[key] = untracked
			changed = append(changed, key)
		}
	}
	return changed, listAgainAt
}

// expectUntrackedDetach has a zone searched for a detach that may have been sent by the given time.
func (m *Manager) expectUntrackedDetach(zone string, sentBy time.Time) {
	if m.detaches.addLate(zone, sentBy) {
		m.Env.Enqueue(shared.DrainQueue, reconcile.Request{NamespacedName: types.NamespacedName{Name: zone}})
	}
}

// FindUntrackedDetaches reconciles the drain queue, whose keys are zones. It only wakes the NEGs that have such detaches.
func (m *Manager) FindUntrackedDetaches(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	zone := req.Name
	listedAt := m.Env.Clock.Now()
	running, err := m.Compute.RunningDetaches(ctx, zone)
	if cloud.Classify(err) == cloud.Refused {
		m.Env.Log.Error(err, "taking every listed endpoint to be attached; grant the role in deploy/iam/neg.yaml to let operations be listed")
	} else if err != nil {
		return reconcile.Result{}, err
	}
	changed, listAgainAt := m.detaches.update(zone, running, listedAt)
	m.EnqueueNEGs(changed...)
	if listAgainAt.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconciler.PollAfter(m.DelayUntil(listAgainAt)), nil
}

// hiddenDrains says which of one NEG's endpoints may be draining though they do not show it.
type hiddenDrains struct {
	detaches untrackedDetaches
	// showsHealth is set if the last read showed any health. Such a NEG shows draining too.
	showsHealth bool
	// reattached has the endpoints that were attached since an untracked detach began to drain. maybeDraining has the other wanted ones.
	reattached, maybeDraining sets.Set[membership.Member]
}

// update takes in the NEG's untracked detaches, and reports whether its endpoints must be read again.
func (h *hiddenDrains) update(detaches untrackedDetaches, wanted []membership.Wanted) (reread bool) {
	changed := !maps.Equal(detaches, h.detaches)
	anyDraining := false
	for name, draining := range detaches {
		if draining && !h.detaches[name] {
			h.reattached = sets.New[membership.Member]()
		}
		anyDraining = anyDraining || draining
	}
	h.detaches = detaches
	if anyDraining {
		h.maybeDraining = sets.New(membership.Members(wanted)...).Difference(h.reattached)
	} else {
		h.maybeDraining = nil
		h.reattached = nil
	}
	return changed || len(h.maybeDraining) > 0 && !h.showsHealth
}

func (h *hiddenDrains) noteAttached(members []membership.Member) {
	if h.reattached != nil {
		h.reattached.Insert(members...)
		h.maybeDraining.Delete(members...)
	}
}

// markHiddenDrains corrects the health of a read, so that the endpoints which may be draining are attached again.
func (s *Syncer) markHiddenDrains(listed gce.Endpoints, health map[membership.Member]membership.Health) {
	s.drains.showsHealth = listed.ShowHealth()
	if s.drains.showsHealth || len(listed) == 0 {
		return
	}
	if s.preexisting {
		s.expectUntrackedDetach(s.key.Zone, s.startedAt)
	}
	for m := range listed {
		if s.drains.maybeDraining.Has(m) {
			health[m] = membership.Health{State: membership.Draining}
		}
	}
}
