package ingress

import (
	"context"
	"fmt"
	"maps"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	// watchInterval is the time between reads of a group that may not be as it seems. Others get
	// several such reads in which to notice that a rule of theirs was released.
	watchInterval = 15 * time.Second
	// tolerance is how long a group may be unreadable before the bindings that it admits are told.
	tolerance = time.Minute
)

// A keeper makes a security group's rules the union of the bindings' needs. Its keys are the groups' ids.
type keeper struct {
	shared
	us       party
	passes   *engine.Passes
	memories reconciler.States[keeping]
}

// keeping is what passes over one group hand on to the next.
type keeping struct {
	*journal
	used         bool
	failingSince time.Time
	shieldWait   time.Duration
}

func newKeeper(s shared, us party) *keeper {
	return &keeper{shared: s, us: us, passes: s.env.Passes(keeperName)}
}

func (k *keeper) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	p := &pass{keeper: k, keeping: k.memories.Get(req), id: groupID(req.Name), leftovers: map[rule]error{}}
	failed := true // It stays so after a panic.
	defer func() { k.passes.Record(req, failed) }()
	if err := p.run(ctx); err != nil {
		err = fmt.Errorf("security group %s: %w", p.id, err)
		p.fail(err)
		return reconcile.Result{}, err
	}
	p.failingSince, failed = time.Time{}, len(p.refusals) > 0
	if p.next.IsZero() && k.board.drop(p.id) {
		k.memories.Forget(req) // The sweep looks after it from now on.
		return reconcile.Result{}, nil
	}
	now := k.env.Clock.Now()
	return reconciler.PollAfter(max(reconciler.Earlier(p.next, now.Add(k.drift())).Sub(now), time.Millisecond)), nil
}

// fail tells the bindings that wait for a verdict at once, and the others if it lasts.
func (p *pass) fail(err error) {
	now := p.env.Clock.Now()
	p.failingSince = reconciler.Earlier(p.failingSince, now)
	needs, _ := p.board.needs(p.id)
	p.board.publish(p.id, func(r *report) {
		r.failure, r.verdicts = err, maps.Clone(r.verdicts)
		if r.verdicts == nil {
			r.verdicts = map[rule]access{}
		}
		for need := range needs {
			if open := r.verdicts[need].open; !open || now.Sub(p.failingSince) >= tolerance {
				r.verdicts[need] = access{open: open, err: err}
			}
		}
	})
}
