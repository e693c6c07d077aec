package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/fakes/sim"
)

const (
	retryDelay = time.Second
	maxRetry   = time.Minute
	// maxBurst bounds the requests that one sync has in flight.
	maxBurst = 100
)

// watchDelay is how long a component takes to notice a change.
var watchDelay = sim.Range{Min: time.Millisecond, Max: 50 * time.Millisecond}

// A workQueue syncs keys, each in its own task (a simulated goroutine), and never one key twice at once.
type workQueue struct {
	*Cluster
	name string
	sync func(ctx context.Context, k key) error
	keys map[key]*keyState
}

type keyState struct {
	queued, running, again bool
	timer                  *sim.Timer
	backoff                time.Duration
}

func newWorkQueue(c *Cluster, name string, sync func(context.Context, key) error) *workQueue {
	return &workQueue{Cluster: c, name: name, sync: sync, keys: map[key]*keyState{}}
}

func (q *workQueue) enqueue(k key) {
	s := q.keys[k]
	if s == nil {
		s = &keyState{}
		q.keys[k] = s
	}
	if s.running || s.queued {
		s.again = s.running
		return
	}
	s.queued = true
	activity := sim.Activity{What: q.name, Subject: k.Name}
	q.kernel.Transition(q.kernel.Draw(watchDelay), activity, func() {
		q.process.Go(activity, func() { q.run(k, s) })
	})
}

// enqueueAll enqueues the keys of a map, in order.
func enqueueAll[T any](q *workQueue, byKey map[key]T) {
	for _, k := range slices.SortedFunc(maps.Keys(byKey), compareKeys) {
		q.enqueue(k)
	}
}

func (q *workQueue) busy(k key) bool { return q.keys[k] != nil && q.keys[k].running }

// enqueueAfter may only be called during the key's sync. The next sync cancels the timer.
func (q *workQueue) enqueueAfter(k key, d time.Duration, what string) {
	s := q.keys[k]
	s.timer.Stop()
	s.timer = q.kernel.Transition(d, sim.Activity{What: what, Subject: k.Name}, func() { q.enqueue(k) })
}

func (q *workQueue) run(k key, s *keyState) {
	s.queued, s.running = false, true
	s.timer.Stop()
	err := q.sync(context.Background(), k)
	again := s.again
	s.running, s.again = false, false
	switch {
	case err == nil:
		s.backoff = 0
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err) && again:
		again = true // Another writer got there first, so sync again at once.
	default:
		s.backoff = min(max(2*s.backoff, retryDelay), maxRetry)
		q.kernel.Tracef(q.process.Name, "%s %s failed: %v", q.name, k.Name, err)
		q.enqueueAfter(k, s.backoff, "retry of "+q.name)
	}
	if again {
		q.enqueue(k)
	} else if !s.timer.Pending() {
		delete(q.keys, k)
	}
}

// inParallel makes a request per item, several at a time, until one fails.
func inParallel[T any](c *Cluster, items []T, request func(T) error) error {
	for burst := range slices.Chunk(items, maxBurst) {
		errs := make([]error, len(burst))
		tasks := make([]func(), len(burst))
		for i, item := range burst {
			tasks[i] = func() { errs[i] = request(item) }
		}
		c.kernel.Parallel(tasks...)
		if err := cmp.Or(errs...); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) timestamp() metav1.Time {
	return metav1.NewTime(c.kernel.Now().Truncate(time.Second))
}

// sameUID returns options that delete an object only if it has not been replaced by another object of the same name.
func sameUID(object metav1.Object) metav1.DeleteOptions {
	return *metav1.NewPreconditionDeleteOptions(string(object.GetUID()))
}

// ignoreGone drops the error from deleting an object that is already gone or has been replaced.
func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
