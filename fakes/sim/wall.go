package sim

import (
	"context"
	"errors"
	"time"
)

// ErrStopped is what a [Wall] answers once it no longer runs.
var ErrStopped = errors.New("the simulation has stopped")

// A Wall runs a kernel (the simulator's scheduler) on the wall clock, and lets other goroutines into it.
// What happens then depends on their timing, so it cannot be replayed.
type Wall struct {
	kernel  *Kernel
	posts   chan func()
	stopped chan struct{}
	client  *Process // Set by [Wall.Attribute], or nil.
}

// NewWall returns a wall that is not yet running.
func NewWall(k *Kernel) *Wall {
	return &Wall{kernel: k, posts: make(chan func()), stopped: make(chan struct{})}
}

// Run owns the kernel until ctx ends or the kernel is aborted, and returns the
// cause of that abort. It can be called once.
//
//nolint:forbidigo // This is where real time comes in.
func (w *Wall) Run(ctx context.Context) error {
	defer close(w.stopped)
	k := w.kernel
	last := time.Now()
	catchUp := func() {
		now := time.Now()
		k.Advance(now.Sub(last))
		last = now
	}
	for k.Err() == nil {
		var due <-chan time.Time
		if len(k.timers) > 0 {
			due = time.After(k.timers[0].due - k.elapsed - time.Since(last))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-due:
			catchUp()
		case post := <-w.posts:
			catchUp()
			post()
		}
	}
	return k.Err()
}

// Do runs fn on the kernel's goroutine, outside any task (simulated goroutine), and waits for it.
func (w *Wall) Do(ctx context.Context, fn func()) error {
	done := make(chan error, 1)
	return w.post(ctx, done, func() {
		fn()
		done <- nil
	})
}

// Request runs fn as the only task of a new process under test, so its calls
// take time and can be hit by faults. If a fault crashes that process, the error is
// [ErrProcessDown]. If ctx ends first, fn keeps running, but nothing waits for it.
func (w *Wall) Request(ctx context.Context, client string, fn func()) error {
	done := make(chan error, 1)
	return w.post(ctx, done, func() {
		p := w.client
		if p == nil {
			p = w.kernel.NewProcess(client)
			p.UnderTest = true
		}
		outcome := ErrProcessDown
		t := p.spawn(0, Activity{What: "request of", Subject: p.Name}, func() {
			fn()
			outcome = nil
		})
		if t == nil {
			done <- outcome
			return
		}
		ownProcess := p != w.client
		t.onExit = func() {
			done <- outcome
			if ownProcess {
				w.kernel.After(0, p.Kill)
			}
		}
	})
}

func (w *Wall) post(ctx context.Context, done <-chan error, start func()) error {
	for posts := w.posts; ; posts = nil {
		select {
		case posts <- start:
		case err := <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-w.stopped:
			return ErrStopped
		}
	}
}
