package workload

import (
	"context"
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

// reaction is how long a component takes to notice a change.
var reaction = sim.Range{Min: time.Millisecond, Max: 50 * time.Millisecond}

// A loop syncs keys, each in its own task and never two tasks for one key.
type loop struct {
	*Cluster
	name string
	sync func(ctx context.Context, k key) error
	keys map[key]*loopState
}

type loopState struct {
	queued, running, again bool
	alarm                  *sim.Timer
	backoff                time.Duration
}

func newLoop(c *Cluster, name string, sync func(context.Context, key) error) *loop {
	return &loop{Cluster: c, name: name, sync: sync, keys: map[key]*loopState{}}
}

func (l *loop) wake(k key) {
	s := l.keys[k]
	if s == nil {
		s = &loopState{}
		l.keys[k] = s
	}
	if s.running || s.queued {
		s.again = s.running
		return
	}
	s.queued = true
	activity := sim.Activity{What: l.name, Subject: k.Name}
	l.kernel.Transition(l.kernel.Draw(reaction), activity, func() {
		l.process.Go(activity, func() { l.run(k, s) })
	})
}

func (l *loop) busy(k key) bool { return l.keys[k] != nil && l.keys[k].running }

// wakeAfter is for a sync to call. The next sync cancels the timer.
func (l *loop) wakeAfter(k key, d time.Duration, what string) {
	s := l.keys[k]
	s.alarm.Stop()
	s.alarm = l.kernel.Transition(d, sim.Activity{What: what, Subject: k.Name}, func() { l.wake(k) })
}

func (l *loop) run(k key, s *loopState) {
	s.queued, s.running = false, true
	s.alarm.Stop()
	err := l.sync(context.Background(), k)
	again := s.again
	s.running, s.again = false, false
	switch {
	case err == nil:
		s.backoff = 0
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err) && again:
		again = true // Someone else was first.
	default:
		s.backoff = min(max(2*s.backoff, retryDelay), maxRetry)
		l.kernel.Tracef(l.process.Name, "%s %s failed: %v", l.name, k.Name, err)
		l.wakeAfter(k, s.backoff, "retry of "+l.name)
	}
	if again {
		l.wake(k)
	} else if !s.alarm.Pending() {
		delete(l.keys, k)
	}
}

// each makes a request per item, several at a time, until one fails.
func each[T any](c *Cluster, items []T, request func(T) error) error {
	for burst := range slices.Chunk(items, maxBurst) {
		errs, tasks := make([]error, len(burst)), make([]func(), len(burst))
		for i, item := range burst {
			tasks[i] = func() { errs[i] = request(item) }
		}
		c.kernel.Parallel(tasks...)
		if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
			return errs[i]
		}
	}
	return nil
}

func (c *Cluster) timestamp() metav1.Time {
	return metav1.NewTime(c.kernel.Now().Truncate(time.Second))
}

func exactly(object metav1.Object) metav1.DeleteOptions {
	return *metav1.NewPreconditionDeleteOptions(string(object.GetUID()))
}

// ignoreGone drops the errors of deleting what is gone or replaced.
func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
