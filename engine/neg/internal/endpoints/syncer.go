// Package endpoints keeps the endpoints of one zonal NEG. It selects the endpoints (members) that belong there,
// and connects a [membership.Set], which decides what to attach and detach, to Compute.
package endpoints

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/neg/internal/gce"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

const (
	// maxBatch is the most endpoints in one call.
	maxBatch = 500
	// maxDetaching bounds the cache of detaches. Few are in progress at once.
	maxDetaching = 1 << 14
	// detectionTime is how long health checks are assumed to need to find a dead endpoint, as their settings are not read.
	// Compute's defaults come to 10 s.
	detectionTime = time.Minute
)

// A Manager holds what the syncers of all NEGs share.
type Manager struct {
	*shared.Deps
	// KeptPods wakes a NEG when a pod changes that is still attached, though the Service no longer selects it.
	KeptPods  membership.KeptPods
	metrics   membership.Metrics
	startedAt time.Time
	detaches  *detachTracker
	// detaching holds each [zonalEndpoint] whose detach may be in progress, though reads still show it healthy.
	detaching *cache.LRUExpireCache
}

type zonalEndpoint struct {
	model.Key
	membership.Member
}

// NewManager is called once, at the start of the process.
func NewManager(deps *shared.Deps) *Manager {
	m := &Manager{
		Deps: deps, startedAt: deps.Env.Clock.Now(), detaches: newDetachTracker(),
		detaching: cache.NewLRUExpireCacheWithClock(maxDetaching, deps.Env.Clock),
	}
	if !deps.Config.DryRun {
		m.metrics = membership.NewMetrics(deps.Env, shared.ServiceQueue)
	}
	return m
}

// A Syncer attaches and detaches the endpoints of one NEG. Only that NEG's reconciler uses it.
type Syncer struct {
	*Manager
	key      model.Key
	metadata model.Metadata
	// preexisting is set unless this process created the NEG.
	preexisting bool
	set         *membership.Set
	listTicket  cloud.Ticket
	checks      healthChecks
	drains      hiddenDrains
	// alreadyDetached holds the endpoints that made a detach fail by not being in the NEG.
	alreadyDetached sets.Set[membership.Member]
	// negMissing is set when a reply has suggested that the NEG has been deleted or replaced.
	negMissing bool
}

// NewSyncer returns the syncer of a NEG that exists.
func (m *Manager) NewSyncer(key model.Key, metadata model.Metadata, preexisting bool) *Syncer {
	s := &Syncer{Manager: m, key: key, metadata: metadata, preexisting: preexisting, alreadyDetached: sets.New[membership.Member]()}
	opts := membership.Options{
		Name: key.Zone + "/" + key.Name, Metrics: m.metrics,
		ReplacementTimeout: m.Config.ReplacementTimeout, OnKept: m.KeptPods.For(key.Request()), ShowsChecks: s.showsChecks,
		BatchSize: maxBatch, Async: true, DriftInterval: membership.MaxDriftInterval,
		AddedHealth: s.explain(membership.Health{State: membership.Checking, FirstCheckPending: true}),
		Gate:        hybridneg.Gate, MergeGate: mergeGate, GatePoll: m.Config.GatePoll,
	}
	if preexisting {
		opts.TakenOverAt = m.startedAt
	}
	s.set = membership.NewSet(m.Env, remote{s}, opts)
	return s
}

// Sync moves the NEG's endpoints towards the desired ones.
// negMissing means that the NEG seems to have been deleted or replaced, and must be read again.
func (s *Syncer) Sync(ctx context.Context, desired membership.Desired) (outcome membership.Outcome, negMissing bool, err error) {
	s.negMissing = false
	s.checks.setGatedPods(desired.Wanted)
	if s.drains.update(s.detaches.untrackedIn(s.key), desired.Wanted) {
		s.set.Reread()
	}
	outcome, err = s.set.Sync(ctx, desired)
	return outcome, s.negMissing, err
}

// Busy reports whether an attach or a detach is in progress. It may be called on nil.
func (s *Syncer) Busy() bool { return s != nil && s.set.Busy() }

// Close withdraws the NEG's metrics. It may be called on nil.
func (s *Syncer) Close() {
	if s != nil {
		s.set.Forget()
	}
}

// remote implements [membership.Remote].
type remote struct{ *Syncer }

func (r remote) PollWait() time.Duration {
	return r.Compute.Account.Poll(compute.ListNetworkEndpoints, &r.listTicket)
}

func (remote) DetectionTime(context.Context) (time.Duration, error) { return detectionTime, nil }

func (r remote) List(ctx context.Context) (map[membership.Member]membership.Health, error) {
	listed, err := r.Compute.ListEndpoints(ctx, r.key)
	if err != nil {
		r.noteNotFound(err)
		return nil, err
	}
	clear(r.alreadyDetached)
	health := r.interpretHealth(ctx, listed)
	r.markHiddenDrains(listed, health)
	return health, nil
}

func (r remote) Add(ctx context.Context, batch []membership.Wanted) (membership.Operation, error) {
	members := membership.Members(batch)
	for _, m := range members {
		r.alreadyDetached.Delete(m)
		r.detaching.Remove(zonalEndpoint{r.key, m})
		delete(r.checks.noHealthSince, m)
	}
	op, err := r.Compute.Attach(ctx, r.key, members)
	if op == nil {
		return nil, r.attachError(err)
	}
	return operation{op, func(_ context.Context, err error) error {
		if err == nil {
			r.drains.noteAttached(members)
		}
		return r.attachError(err)
	}}, nil
}

func (r remote) Remove(ctx context.Context, batch []membership.Member) (membership.Operation, error) {
	members := slices.DeleteFunc(slices.Clone(batch), r.alreadyDetached.Has)
	if len(members) == 0 {
		return nil, nil
	}
	for _, m := range members {
		r.detaching.Add(zonalEndpoint{r.key, m}, true, r.Compute.SyncTimeout)
	}
	op, err := r.Compute.Detach(ctx, r.key, members)
	if op == nil {
		return nil, r.detachError(ctx, members, err)
	}
	r.detaches.track(op.Name())
	return operation{op, func(ctx context.Context, err error) error {
		r.detaches.untrack(op.Name())
		return r.detachError(ctx, members, err)
	}}, nil
}

// An operation is an attach or a detach in progress.
type operation struct {
	*gce.Operation
	// finish is called with its result, and translates the error for [membership.Set].
	finish func(context.Context, error) error
}

func (o operation) Poll(ctx context.Context) (over bool, err error) {
	over, err = o.Operation.Poll(ctx)
	if !over {
		return false, nil
	}
	return true, o.finish(ctx, err)
}

func (r remote) noteNotFound(err error) {
	if compute.Status(err) == http.StatusNotFound {
		r.negMissing = true
	}
}

// attachError marks the errors that are due to the endpoints in the batch, or to the quota.
func (r remote) attachError(err error) error {
	code := cloud.Code(err)
	switch {
	case code == "QUOTA_EXCEEDED" || code == "quotaExceeded":
		return fmt.Errorf("%w: %w", membership.ErrFull, err)
	case compute.Status(err) == http.StatusBadRequest && code != "resourceNotReady" && code != "RESOURCE_NOT_READY":
		return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
	}
	r.noteNotFound(err)
	return err
}

// detachError looks into a failed detach. It returns nil if all of the endpoints had left the NEG already.
func (r remote) detachError(ctx context.Context, members []membership.Member, err error) error {
	if cloud.Classify(err) == cloud.Unanswered {
		r.expectUntrackedDetach(r.key.Zone, r.Env.Clock.Now())
	}
	if status := compute.Status(err); status != http.StatusBadRequest && status != http.StatusNotFound {
		return err
	}
	listed, listErr := r.Compute.ListEndpoints(ctx, r.key)
	if listErr != nil {
		r.noteNotFound(listErr)
		return err
	}
	for _, m := range members {
		if _, attached := listed[m]; !attached {
			r.alreadyDetached.Insert(m)
		}
	}
	if r.alreadyDetached.HasAll(members...) {
		return nil
	}
	return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
}
