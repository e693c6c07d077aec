package sim

import (
	"context"
	"fmt"
	"time"
)

// This file lets a caller that drives the kernel (the simulator's scheduler) itself, in place of [Wall.Run], follow the
// wall clock one event at a time. The kernel's start must be a reading of that clock.

// Step is [Kernel.Step], but waits until the timer or the deadline is really due,
// and takes in what other goroutines post meanwhile. The end of ctx aborts the kernel.
//
//nolint:forbidigo // This is where real time comes in.
func (w *Wall) Step(ctx context.Context, deadline time.Duration) bool {
	k := w.kernel
	for k.Err() == nil {
		next := deadline
		if len(k.timers) > 0 {
			next = min(next, k.timers[0].due)
		}
		wait := next - time.Since(k.start)
		if wait <= 0 {
			return k.Step(deadline)
		}
		select {
		case <-ctx.Done():
			k.Abort(fmt.Errorf("interrupted: %w", context.Cause(ctx)))
		case <-time.After(wait):
		case post := <-w.posts:
			k.After(time.Since(k.Now()), post)
		}
	}
	return false
}

// Stop answers all later posts with [ErrStopped]. Call it once, after the last [Wall.Step].
func (w *Wall) Stop() { close(w.stopped) }

// Await blocks the calling task (simulated goroutine) while fn runs on a goroutine of its own, where it
// may block but must leave the kernel alone. If the task dies, fn keeps running, but nothing waits for it.
func (w *Wall) Await(fn func()) {
	t := w.kernel.mustBeTask("Await")
	go func() {
		fn()
		_ = w.Do(context.Background(), func() { t.wakeAfter(0) }) // A stopped wall has no task to wake.
	}()
	t.park()
}

// Attribute makes each later [Wall.Request] a task of p, so that a fault which
// crashes the request crashes p. A task of p that is about to send a write first
// runs beforeWrite, which may wait. Call it on the kernel's goroutine.
func (w *Wall) Attribute(p *Process, beforeWrite func()) {
	w.client = p
	p.beforeWrite = beforeWrite
}
