package kube

import (
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/fakes/sim"
)

// A controller runs an [engine.Controller]: it has its queue and its workers.
type controller struct {
	engine.Controller
	kernel  *sim.Kernel
	process *sim.Process
	queue   *queue
	ctx     context.Context // Carries the log.
	// failing holds the keys that wait for a retry.
	failing map[reconcile.Request]Retry
	// retriedByTimer holds the failure that a running reconcile has passed to Env.Retrying.
	retriedByTimer map[reconcile.Request]error
}

var errRequeued = errors.New("its reconcile returned Requeue")

func newController(k *sim.Kernel, process *sim.Process, log logr.Logger, declared engine.Controller) *controller {
	c := &controller{
		Controller: declared, kernel: k, process: process,
		ctx: logr.NewContext(context.Background(), log), failing: map[reconcile.Request]Retry{}, retriedByTimer: map[reconcile.Request]error{},
	}
	c.queue = newQueue(k, declared.RateLimiter(), c.dispatch)
	return c
}

// dispatch gives ready keys to idle workers.
func (c *controller) dispatch() {
	for len(c.queue.active) < max(c.Workers, 1) {
		it := c.queue.take()
		if it == nil {
			return
		}
		start := c.process.GoPeriodic
		if it.woken {
			start = c.process.Go
		}
		start(sim.Activity{What: "reconcile of", Subject: it.key.Name}, func() { c.work(it.key, it.priority) })
	}
}

// work reconciles one key, and requeues as controller-runtime does.
func (c *controller) work(key reconcile.Request, priority int) {
	result, err := c.Reconciler.Reconcile(c.ctx, key)
	again := priorityqueue.AddOpts{Priority: new(ptr.Deref(result.Priority, priority))}
	delete(c.failing, key)
	retry := func(cause error, byTimer bool) {
		c.failing[key] = Retry{Controller: c.Name, Key: key.NamespacedName, Err: cause, ByTimer: byTimer}
	}
	if failure := c.retriedByTimer[key]; failure != nil {
		retry(failure, true)
		delete(c.retriedByTimer, key)
	}
	if err != nil {
		c.kernel.Tracef(c.process.Name, "%s %s failed: %v", c.Name, keyText(key.NamespacedName), err)
	}
	switch {
	case errors.Is(err, reconcile.TerminalError(nil)):
	case err != nil:
		retry(err, false)
		again.RateLimited = true
	case result.RequeueAfter > 0:
		c.queue.Forget(key)
		again.After = result.RequeueAfter
	case result.Requeue: //nolint:staticcheck // Deprecated, but a real manager honours it.
		retry(errRequeued, false)
		again.RateLimited = true
	default:
		c.queue.Forget(key)
	}
	if again.RateLimited || again.After > 0 {
		c.queue.AddWithOpts(again, key)
	}
	c.queue.Done(key)
}

// handle passes a change through a watch's predicates to its handler.
func (c *controller) handle(w engine.Watch, change Change, initial bool) {
	ctx := c.ctx
	passes := func(test func(predicate.Predicate) bool) bool {
		return !slices.ContainsFunc(w.Predicates, func(p predicate.Predicate) bool { return !test(p) })
	}
	c.queue.gather(func() {
		switch {
		case change.Old == nil:
			e := event.CreateEvent{Object: change.New, IsInInitialList: initial}
			if passes(func(p predicate.Predicate) bool { return p.Create(e) }) {
				w.Handler.Create(ctx, e, c.queue)
			}
		case change.New == nil:
			e := event.DeleteEvent{Object: change.Old}
			if passes(func(p predicate.Predicate) bool { return p.Delete(e) }) {
				w.Handler.Delete(ctx, e, c.queue)
			}
		default:
			e := event.UpdateEvent{ObjectOld: change.Old, ObjectNew: change.New}
			if passes(func(p predicate.Predicate) bool { return p.Update(e) }) {
				w.Handler.Update(ctx, e, c.queue)
			}
		}
	})
}
