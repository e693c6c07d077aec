// Package initialsync decides when each set of targets gets its first pass.
//
// A first pass reads its set from the cloud, and hundreds of those take a minute of the
// request budget: after a start, or when many sets are created together. So they take
// turns on spare budget, hold no worker while they wait, and leave a worker free. The
// sets that may have changed while no process was leading go first, and one that loses
// an endpoint while it waits does not wait any longer.
//
// The order comes from the cluster's objects alone, so it costs no write. It can be
// wrong, which only delays a set: every set gets its pass.
package initialsync

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// recheck is the timer of a key that will be woken when it is next.
const recheck = time.Minute

// A Set is what a controller knows of a key without asking the cloud.
type Set struct {
	// UID, if the key can come to stand for another set, tells them apart.
	UID types.UID
	// Service has the set's endpoints. It is empty for a set of nodes.
	Service types.NamespacedName
	// New says that no process has written to the set.
	New bool
	// Outdated says that the controller has found a change which no process has acted on.
	Outdated bool
	// Account pays for the read.
	Account *cloud.Account
}

// Config describes one queue of a controller.
type Config struct {
	Controller string
	Workers    int
	// Read is the operation with which a first pass begins.
	Read cloud.Operation
	// Source reads endpoints from the cache. PodsCached says that it can read pods too.
	Source     membership.Source
	PodsCached bool
	// Keys lists the sets. It is called once, at the first pass of any key.
	Keys func(context.Context) []reconcile.Request
	// Describe is called before every pass. It returns false for a key that is not to wait, such as one that is being deleted.
	Describe func(context.Context, reconcile.Request) (Set, bool)
}

// Wrap returns a reconciler that holds each key's passes back until its turn has come.
func Wrap(env engine.Env, config Config, inner reconcile.Reconciler) reconcile.Reconciler {
	return &queue{
		Config: config, env: env, inner: inner,
		begun: map[reconcile.Request]types.UID{}, waiting: map[reconcile.Request]candidate{},
	}
}

type queue struct {
	Config
	env   engine.Env
	inner reconcile.Reconciler

	mu     sync.Mutex
	ranked bool
	// begun holds the keys that have had their turn.
	begun map[reconcile.Request]types.UID
	// waiting holds each waiting key, as last seen.
	waiting map[reconcile.Request]candidate
	// Each waiting key is in one of these. Those that came or changed since the start go before the backlog.
	recent, backlog []reconcile.Request
	// running counts the passes under way that took a turn.
	running int
	// woken is the key that has been told that it is next.
	woken reconcile.Request
}

func (q *queue) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	wait, tookTurn := q.admit(ctx, key)
	if wait > 0 {
		return reconciler.PollAfter(wait), nil
	}
	if tookTurn {
		defer q.finish()
	}
	return q.inner.Reconcile(ctx, key)
}

// admit returns how long a pass must wait; 0 means that it goes ahead.
func (q *queue) admit(ctx context.Context, key reconcile.Request) (wait time.Duration, tookTurn bool) {
	set, takesTurns := q.Describe(ctx, key)
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.wakeNext()
	if !q.ranked {
		q.rank(ctx)
	}
	if !takesTurns {
		q.remove(key)
		delete(q.begun, key)
		return 0, false
	}
	if uid, begun := q.begun[key]; begun && uid == set.UID {
		return 0, false
	}

	now := q.observe(ctx, key, set)
	before, wasWaiting := q.waiting[key]
	if !set.New && now.Lost(before.Snapshot) {
		q.begin(key, set)
		return 0, false
	}
	changed := !wasWaiting || now.Version != before.Version || now.Set != before.Set
	if changed && !slices.Contains(q.recent, key) {
		q.remove(key)
		q.recent = append(q.recent, key)
	}
	q.waiting[key] = now

	if next, _ := q.next(); next != key {
		return recheck, false
	}
	q.woken = key
	wait = set.Account.FirstRead(q.Read)
	if wait > 0 {
		return wait, false
	}
	q.begin(key, set)
	q.running++
	return 0, true
}

func (q *queue) finish() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running--
	q.wakeNext()
}

func (q *queue) observe(ctx context.Context, key reconcile.Request, set Set) candidate {
	c := candidate{key: key, Set: set}
	if set.Service.Name != "" {
		c.Snapshot = q.Source.Snapshot(ctx, set.Service, q.PodsCached)
	}
	return c
}

func (q *queue) begin(key reconcile.Request, set Set) {
	q.remove(key)
	q.begun[key] = set.UID
}

func (q *queue) remove(key reconcile.Request) {
	if _, waits := q.waiting[key]; !waits {
		return
	}
	delete(q.waiting, key)
	isKey := func(other reconcile.Request) bool { return other == key }
	q.recent, q.backlog = slices.DeleteFunc(q.recent, isKey), slices.DeleteFunc(q.backlog, isKey)
}

// next returns the key whose turn it is, unless that would take the last free worker.
func (q *queue) next() (key reconcile.Request, found bool) {
	switch {
	case q.running >= max(q.Workers-1, 1):
		return key, false
	case len(q.recent) > 0:
		return q.recent[0], true
	case len(q.backlog) > 0:
		return q.backlog[0], true
	default:
		return key, false
	}
}

func (q *queue) wakeNext() {
	next, found := q.next()
	if found && next != q.woken {
		q.env.Enqueue(q.Controller, next)
	}
	q.woken = next
}
