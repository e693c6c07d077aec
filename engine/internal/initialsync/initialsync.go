// Package initialsync decides when each set of targets, such as a target group or a NEG, is reconciled for the first time.
//
// A first reconcile reads its set from the cloud. After a start, or when many sets are created
// together, hundreds of those reads take a minute of the request budget. So they are queued: they use
// only spare budget, hold no worker while they wait, and always leave one worker free. The sets that may
// have changed while no process was leading go first. A set that loses an endpoint skips the queue.
//
// The order comes from the cluster's objects alone, so it costs no write.
// If it is wrong, a set is only delayed.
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

// fallbackDelay is the requeue delay of a waiting key. It seldom fires, because the key is enqueued when it is next.
const fallbackDelay = time.Minute

// A Set is what a controller knows of a key without asking the cloud.
type Set struct {
	// UID tells apart the sets that have had the same key, if there can be several.
	UID types.UID
	// Service has the set's endpoints. It is empty for a set of nodes.
	Service types.NamespacedName
	// New says that no process has written to the set.
	New bool
	// Outdated says that the controller has found a change which no process has acted on.
	Outdated bool
	// Account is the request budget that the read uses.
	Account *cloud.Account
}

// Config describes one queue of a controller.
type Config struct {
	Controller string
	Workers    int
	// Read is the operation with which a first reconcile begins.
	Read cloud.Operation
	// Source reads endpoints from the cache. PodsCached says that it can read pods too.
	Source     membership.Source
	PodsCached bool
	// Keys lists the sets. It is called once, at the first reconcile of any key.
	Keys func(context.Context) []reconcile.Request
	// Describe is called before every reconcile. It returns false for a key that is not to wait, such as one that is being deleted.
	Describe func(context.Context, reconcile.Request) (Set, bool)
}

// Wrap returns a reconciler that delays each key's first reconcile until the key is next in the queue.
func Wrap(env engine.Env, config Config, inner reconcile.Reconciler) reconcile.Reconciler {
	return &queue{
		Config: config, env: env, inner: inner,
		admitted: map[reconcile.Request]types.UID{}, waiting: map[reconcile.Request]candidate{},
	}
}

type queue struct {
	Config
	env   engine.Env
	inner reconcile.Reconciler

	mu sync.Mutex
	// listed is set once the backlog has been filled.
	listed bool
	// admitted holds the keys that no longer wait.
	admitted map[reconcile.Request]types.UID
	// waiting holds each waiting key, as last seen.
	waiting map[reconcile.Request]candidate
	// Each waiting key is in one of these lists. Keys that came or changed since the start go before the backlog.
	recent, backlog []reconcile.Request
	// running counts the first reconciles in progress that came from the queue.
	running int
	// woken is the key that has been enqueued because it is next.
	woken reconcile.Request
}

func (q *queue) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	wait, fromQueue := q.tryAdmit(ctx, key)
	if wait > 0 {
		return reconciler.PollAfter(wait), nil
	}
	if fromQueue {
		defer q.finish()
	}
	return q.inner.Reconcile(ctx, key)
}

// tryAdmit returns how long a reconcile must wait; 0 means that it goes ahead.
func (q *queue) tryAdmit(ctx context.Context, key reconcile.Request) (wait time.Duration, fromQueue bool) {
	set, mustQueue := q.Describe(ctx, key)
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.wakeNext()
	if !q.listed {
		q.fillBacklog(ctx)
	}
	if !mustQueue {
		q.remove(key)
		delete(q.admitted, key)
		return 0, false
	}
	if uid, admitted := q.admitted[key]; admitted && uid == set.UID {
		return 0, false
	}

	current := q.observe(ctx, key, set)
	before, wasWaiting := q.waiting[key]
	if !set.New && current.Lost(before.EndpointSummary) {
		q.admit(key, set)
		return 0, false
	}
	changed := !wasWaiting || current.Version != before.Version || current.Set != before.Set
	if changed && !slices.Contains(q.recent, key) {
		q.remove(key)
		q.recent = append(q.recent, key)
	}
	q.waiting[key] = current

	if next, _ := q.next(); next != key {
		return fallbackDelay, false
	}
	q.woken = key
	wait = set.Account.FirstRead(q.Read)
	if wait > 0 {
		return wait, false
	}
	q.admit(key, set)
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
		c.EndpointSummary = q.Source.Summarize(ctx, set.Service, q.PodsCached)
	}
	return c
}

func (q *queue) admit(key reconcile.Request, set Set) {
	q.remove(key)
	q.admitted[key] = set.UID
}

func (q *queue) remove(key reconcile.Request) {
	if _, waits := q.waiting[key]; !waits {
		return
	}
	delete(q.waiting, key)
	isKey := func(other reconcile.Request) bool { return other == key }
	q.recent = slices.DeleteFunc(q.recent, isKey)
	q.backlog = slices.DeleteFunc(q.backlog, isKey)
}

// next returns the key at the head of the queue, unless that would take the last free worker.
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
