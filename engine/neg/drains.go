package neg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// Where Envoy checks, an endpoint that drains is listed like any other, and only its detach tells of it:
//
//  1. A pod turns unready, and is detached. It drains, for up to an hour.
//  2. The controller restarts, or loses the reply, and no longer knows of the operation.
//  3. The pod recovers. It seems to be attached, but gets no requests, and then drops out.
//
// So after step 2 the zone's running operations are listed. An operation does not say which endpoints
// it concerns, so all that are wanted in its NEG are attached again, which ends their draining and changes no other.

const (
	// drainPoll is the time between lists of a zone that has such a detach.
	drainPoll = 5 * time.Second
	// drainsAfter is the age by which a detach has taken effect. An attach that came sooner could be overtaken by it.
	drainsAfter = 30 * time.Second
	// runningDetaches is a filter of operations.
	runningDetaches = `(operationType = "detachNetworkEndpoints") (status != "DONE")`
)

// lostDetaches are a NEG's running detaches that this process does not poll. It says of each name whether it is draining yet.
type lostDetaches map[string]bool

// detaches is what the zonal keys share with the [drainFinder].
type detaches struct {
	mu     sync.Mutex
	began  time.Time
	polled sets.Set[string]
	// expectedUntil is, by zone, when a detach that was lost must have been accepted.
	expectedUntil map[string]time.Time
	lost          map[negKey]lostDetaches
}

func newDetaches(began time.Time) *detaches {
	return &detaches{began: began, polled: sets.New[string](), expectedUntil: map[string]time.Time{}, lost: map[negKey]lostDetaches{}}
}

func (d *detaches) setPolled(operation string, polled bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if polled {
		d.polled.Insert(operation)
	} else {
		d.polled.Delete(operation)
	}
}

// expect reports whether it is news that a lost detach may turn up in a zone until a time.
func (d *detaches) expect(zone string, until time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	news := until.After(d.expectedUntil[zone])
	if news {
		d.expectedUntil[zone] = until
	}
	return news
}

func (d *detaches) lostIn(key negKey) lostDetaches {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lost[key]
}

// observe takes in a zone's running detaches, from a list that began at the given time.
// It returns the NEGs for which that is news, and when to list again, or the zero time.
func (d *detaches) observe(zone string, running []*computepb.Operation, at time.Time) (changed []negKey, again time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if at.Before(d.expectedUntil[zone]) {
		again = d.expectedUntil[zone]
	}
	found := map[negKey]lostDetaches{}
	for _, op := range running {
		key, isNEG := keyOfLink(op.GetTargetLink())
		if !isNEG || d.polled.Has(op.GetName()) {
			continue
		}
		if found[key] == nil {
			found[key] = lostDetaches{}
		}
		accepted, _ := time.Parse(time.RFC3339, op.GetInsertTime()) // One of unknown age counts as old.
		found[key][op.GetName()] = at.Sub(accepted) >= drainsAfter
		again = at.Add(drainPoll)
	}
	for key := range d.lost {
		if key.zone == zone && found[key] == nil {
			delete(d.lost, key)
			changed = append(changed, key)
		}
	}
	for key, lost := range found {
		if !maps.Equal(d.lost[key], lost) {
			d.lost[key] = lost
			changed = append(changed, key)
		}
	}
	slices.SortFunc(changed, negKey.compare)
	return changed, again
}

// findLostDetaches has a zone searched for a detach that was sent by the given time.
func (s *shared) findLostDetaches(zone string, sentBy time.Time) {
	if s.detaches.expect(zone, sentBy.Add(consistency.RequestLanding)) {
		s.env.Enqueue(drainQueue, reconcile.Request{NamespacedName: types.NamespacedName{Name: zone}})
	}
}

// A drainFinder has a key for each zone. It decides nothing: it wakes the NEGs that have lost detaches.
type drainFinder struct{ *shared }

func (f drainFinder) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	zone, began := req.Name, f.env.Clock.Now()
	running, err := f.list(ctx, zone)
	if cloud.Classify(err) == cloud.Refused {
		f.env.Log.Error(err, "taking every listed endpoint to be attached; grant the role in deploy/iam/neg.yaml to let operations be listed")
	} else if err != nil {
		return reconcile.Result{}, err
	}
	changed, again := f.detaches.observe(zone, running, began)
	for _, key := range changed {
		f.env.Enqueue(zonalQueue, key.request())
	}
	if again.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconciler.PollAfter(f.next(again)), nil
}

func (f drainFinder) list(ctx context.Context, zone string) (running []*computepb.Operation, err error) {
	for token := (*string)(nil); ; {
		page, err := compute.Call(ctx, f.Account, compute.ListOperations, f.Compute.ListOperations,
			&computepb.ListZoneOperationsRequest{Project: f.opts.Project, Zone: zone, Filter: new(runningDetaches), PageToken: token})
		if err != nil {
			return nil, fmt.Errorf("listing the operations of zone %s: %w", zone, err)
		}
		running, token = append(running, page.GetItems()...), page.NextPageToken
		if page.GetNextPageToken() == "" {
			return running, nil
		}
	}
}

// hiddenDrains says which of one NEG's endpoints may be draining though they do not show it.
type hiddenDrains struct {
	// inherited is set if an earlier process may have detached some.
	inherited bool
	lost      lostDetaches
	// showsHealth is set if the last read showed some, as it then shows draining too.
	showsHealth bool
	// suspects are the wanted endpoints that have not been attached since a lost detach took effect; attached are those that have.
	suspects, attached sets.Set[membership.Member]
}

// update reports whether the NEG must be read again.
func (h *hiddenDrains) update(lost lostDetaches, wanted []membership.Wanted) (reread bool) {
	reread = !maps.Equal(lost, h.lost)
	draining := false
	for name, drains := range lost {
		if drains && !h.lost[name] {
			h.attached = sets.New[membership.Member]()
		}
		draining = draining || drains
	}
	h.lost, h.suspects = lost, nil
	if draining {
		h.suspects = sets.New(membership.Members(wanted)...).Difference(h.attached)
	} else {
		h.attached = nil
	}
	return reread || len(h.suspects) > 0 && !h.showsHealth
}

func (h *hiddenDrains) noteAttached(members []membership.Member) {
	if h.attached != nil {
		h.attached.Insert(members...)
		h.suspects.Delete(members...)
	}
}

// markDrains corrects a read, so that the endpoints which may be draining are attached again.
func (r *remote) markDrains(listed map[membership.Member]healths, judged map[membership.Member]membership.Health) {
	r.drains.showsHealth = showsHealth(listed)
	if r.drains.showsHealth || len(listed) == 0 {
		return
	}
	if r.drains.inherited {
		r.findLostDetaches(r.key.zone, r.detaches.began)
	}
	for m := range judged {
		if r.drains.suspects.Has(m) {
			judged[m] = membership.Health{State: membership.Draining}
		}
	}
}
