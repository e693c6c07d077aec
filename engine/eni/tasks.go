package eni

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	firstRetry = 250 * time.Millisecond
	// These bound how long one node keeps a worker.
	newTasksPerReconcile, retriesPerReconcile = 16, 4
)

// These errors end a task without being failures, as do [state.ErrNotVisibleYet] and [ec2client.ErrDryRun].
var (
	// errReadQueued means that the resyncer will requeue the node.
	errReadQueued = errors.New("the read is queued")
	// errInstanceEnded means that the Node is about to be deleted.
	errInstanceEnded = errors.New("the instance has ended")
)

// A task identifies a part of a reconcile that fails, and is retried, by itself.
// Failing the whole reconcile would lose the node's timers, and hold up its other pods.
type task struct {
	// reason is the Warning's reason after a failure, unless the error has a reason of its own.
	reason string
	// subject tells apart tasks with the same reason, such as by a pod's UID.
	subject string
}

// A retry is the state of a task that is not done.
type retry struct {
	due     time.Time
	backoff reconciler.Backoff
	// failure is nil if the task only waits.
	failure error
}

// A taskRunner runs the tasks of one reconcile, and collects its status.
type taskRunner struct {
	status
	// requeueNow is set if work is left that can be done at once.
	requeueNow bool

	env    engine.Env
	events engine.Recorder
	health *healthCheck
	node   string
	// retries belongs to the node's state. wanted holds the tasks that this reconcile has asked for.
	retries  map[task]*retry
	wanted   sets.Set[task]
	newTasks int
	// retryCutoff, unless zero, postpones the retries that are due after it.
	retryCutoff time.Time
}

// retryCutoff returns the due time that admits only the longest overdue retries, or zero to admit all,
// so that slow failures cannot starve other tasks.
func retryCutoff(retries map[task]*retry) time.Time {
	if len(retries) <= retriesPerReconcile {
		return time.Time{}
	}
	byDue := slices.SortedFunc(maps.Values(retries), func(a, b *retry) int { return a.due.Compare(b.due) })
	return byDue[retriesPerReconcile-1].due
}

// admit reports whether a task may run now. If not, the node is requeued for it.
func (r *taskRunner) admit(t task) bool {
	r.wanted.Insert(t)
	var postponed bool
	switch pending := r.retries[t]; {
	case pending == nil:
		r.newTasks++
		postponed = r.newTasks > newTasksPerReconcile
	case !r.reached(pending.due, r.env.Clock.Now()):
		return false
	default:
		postponed = !r.retryCutoff.IsZero() && pending.due.After(r.retryCutoff)
	}
	r.requeueNow = r.requeueNow || postponed
	return !postponed
}

// run does a task unless it must wait, and reports whether it has succeeded.
// A failure becomes a Warning on the object, which may be nil.
func (r *taskRunner) run(t task, object client.Object, do func() error) bool {
	if !r.admit(t) {
		return false
	}
	err := do()
	r.health.taskFinished(err)
	if err == nil {
		delete(r.retries, t)
		return true
	}
	pending := cmp.Or(r.retries[t], &retry{})
	r.retries[t] = pending
	now := r.env.Clock.Now()
	if awaitsRead(err) { // The task stays due. Something else requeues the node, so this timer is a fallback.
		pending.due = now
		r.requeueBy(now.Add(engine.MaxBackoff))
		return false
	}
	if isFailure(err) {
		// A first conflict only means that the cache was behind.
		if pending.backoff.Failing() || !reconciler.IsStaleWrite(err) {
			r.report(engine.ProblemOf(err, t.reason).Reason, object, err)
		}
		pending.failure = err
		pending.due = now.Add(pending.backoff.NextJittered(r.env, firstRetry, engine.MaxBackoff))
	} else {
		pending.failure = nil
		pending.due = now.Add(engine.MaxBackoff)
	}
	r.requeueBy(pending.due)
	return false
}

func awaitsRead(err error) bool {
	return errors.Is(err, errReadQueued) || errors.Is(err, state.ErrNotVisibleYet)
}

func isFailure(err error) bool {
	return err != nil && !awaitsRead(err) && !errors.Is(err, ec2client.ErrDryRun) && !errors.Is(err, errInstanceEnded)
}

func (r *taskRunner) report(reason string, object client.Object, err error) {
	r.env.Log.Error(err, reason, "node", r.node)
	if object != nil {
		r.events.Event(object, corev1.EventTypeWarning, reason, err.Error())
	}
}

// failure joins the errors of the tasks that have failed, and have not succeeded since.
func (r *taskRunner) failure() error {
	var failures []error
	for _, pending := range r.retries {
		if pending.failure != nil {
			failures = append(failures, pending.failure)
		}
	}
	slices.SortFunc(failures, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(failures...)
}

// dropUnwanted forgets the retries of tasks that the reconcile had no reason to ask for.
func (r *taskRunner) dropUnwanted() {
	maps.DeleteFunc(r.retries, func(t task, _ *retry) bool { return !r.wanted.Has(t) })
}
