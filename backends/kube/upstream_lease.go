package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

const (
	// holderPrefix tells our replicas from those of upstream, the controller that towtank replaces, when both use one lease.
	holderPrefix = "towtank_"
	upstreamPoll = time.Second
	// leaseDuration is assumed for a lease that states no duration. It is also how long
	// the last read is relied on while the lease cannot be read again.
	leaseDuration = 15 * time.Second
	// takeoverDelay is how long upstream's next replica may take to claim an expired lease.
	takeoverDelay = 5 * time.Second
)

// An upstreamWatcher permits reconciling while no other program holds upstream's lease.
// Two controllers of one resource would undo each other's work.
type upstreamWatcher struct {
	list   func(context.Context) ([]coordinationv1.Lease, error) // Nil if there is no lease to watch.
	log    logr.Logger
	held   engine.Instrument
	permit *permit

	renewals map[types.UID]renewal
	readAt   time.Time
	// obstacle is why the last read forbade writing, or "".
	obstacle string
}

// A renewal is when a lease says it was renewed, and when that was by our clock.
type renewal struct{ stated, ours time.Time }

// newUpstreamWatcher returns a watcher that has read the leases once.
func (h *Host) newUpstreamWatcher(ctx context.Context) (*upstreamWatcher, error) {
	u := &upstreamWatcher{log: h.log, permit: h.permit, held: instrument(engine.Metric{
		Kind: engine.Gauge, Name: "towtank_upstream_lease_held", Help: "1 while towtank writes nothing because upstream's lease is held, or cannot be read.",
	})}
	u.held(0)
	if !h.opts.watchesUpstream() {
		return u, nil
	}
	u.list = func(ctx context.Context) (all []coordinationv1.Lease, err error) {
		for _, lease := range h.opts.upstreams() {
			var found coordinationv1.LeaseList
			if err := h.live.List(ctx, &found, client.InNamespace(lease.Namespace), client.MatchingFields{nameField: lease.Name}); err != nil {
				return nil, err
			}
			all = append(all, found.Items...)
		}
		return all, nil
	}
	sent := now()
	leases, err := u.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether another controller is at work: %w; allow listing leases named %s, or set --upstream-lease", err, h.opts.UpstreamLease)
	}
	u.record(u.obstacleIn(leases, time.Now()), sent)
	return u, nil
}

// follow reads the leases again and again until ctx ends.
func (u *upstreamWatcher) follow(ctx context.Context) {
	if u.list == nil {
		return
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		attempt, cancel := context.WithTimeout(ctx, leaseDuration/3)
		defer cancel()
		sent := now()
		leases, err := u.list(attempt)
		if err == nil {
			u.record(u.obstacleIn(leases, time.Now()), sent)
		} else if ctx.Err() == nil && time.Since(u.readAt) > leaseDuration {
			u.record("upstream's lease cannot be read ("+cmp.Or(string(apierrors.ReasonForError(err)), "no reply")+
				"); check the API server, and the permission to list the lease of --upstream-lease", sent)
		}
	}, upstreamPoll)
}

// obstacleIn returns why the leases forbid writing, or "".
func (u *upstreamWatcher) obstacleIn(leases []coordinationv1.Lease, now time.Time) (obstacle string) {
	earlier := u.renewals
	u.renewals = map[types.UID]renewal{}
	u.readAt = now
	for _, lease := range leases {
		holder := ptr.Deref(lease.Spec.HolderIdentity, "")
		renewed := lease.CreationTimestamp.Time
		if at := cmp.Or(lease.Spec.RenewTime, lease.Spec.AcquireTime); at != nil {
			renewed = at.Time
		}
		// The holder's clock is believed only for a renewal that we did not see.
		r, known := earlier[lease.UID]
		if !known {
			r = renewal{stated: renewed, ours: renewed}
		}
		if renewed.Before(r.stated) {
			r.ours = renewed
		}
		if renewed.After(r.stated) || r.ours.After(now) {
			r.ours = now
		}
		r.stated = renewed
		u.renewals[lease.UID] = r
		lasts := cmp.Or(time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second, leaseDuration)
		if holder != "" && !strings.HasPrefix(holder, holderPrefix) && now.Before(r.ours.Add(lasts+takeoverDelay)) {
			obstacle = fmt.Sprintf("the upstream controller (%s) holds the lease %s, and both would manage the same resources; "+
				"stop it, or run towtank with --dry-run", holder, client.ObjectKeyFromObject(&lease))
		}
	}
	return obstacle
}

// record updates the permit from a read that was sent at the given time. obstacle is why writing is forbidden, or "".
func (u *upstreamWatcher) record(obstacle string, sent instant) {
	if obstacle == "" {
		u.permit.renew(&u.permit.upstreamAbsent, sent)
	} else {
		u.permit.withdraw(&u.permit.upstreamAbsent)
	}
	switch obstacle {
	case u.obstacle:
	case "":
		u.held(0)
		u.log.Info("upstream's lease is free, so writing may begin")
	default:
		u.held(1)
		u.log.Error(nil, "refusing to write: "+obstacle)
	}
	u.obstacle = obstacle
}
