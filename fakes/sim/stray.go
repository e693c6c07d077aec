package sim

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// A StrayError is a call from a goroutine that the kernel does not schedule. It
// aborts the kernel.
type StrayError struct{ Stack string }

func (*StrayError) Error() string {
	return "a goroutine that the simulation did not start made a call; use Env.Parallel in place of go"
}

// A roster knows a kernel's own goroutines. A nil roster takes all for its own.
type roster struct {
	own   sync.Map
	stray atomic.Pointer[StrayError]
}

// goroutine identifies the calling goroutine by the function that it began with.
// That tells ours from any that a controller starts, and costs far less than its id.
func goroutine() uintptr {
	frames := make([]uintptr, 128)
	n := runtime.Callers(0, frames)
	for ; n == len(frames); n = runtime.Callers(0, frames) {
		frames = make([]uintptr, 2*n)
	}
	return runtime.FuncForPC(frames[n-2]).Entry() // The last is the runtime's own.
}

func (r *roster) enrol() {
	if r != nil {
		r.own.Store(goroutine(), true)
	}
}

// CheckGoroutine returns a [StrayError] to a stray goroutine, if the kernel catches
// those. Any goroutine may call it: fakes do, before they touch their state.
func (k *Kernel) CheckGoroutine() error {
	r := k.roster
	if r == nil {
		return nil
	}
	if _, own := r.own.Load(goroutine()); own {
		return nil
	}
	r.stray.CompareAndSwap(nil, &StrayError{Stack: string(debug.Stack())})
	return r.stray.Load()
}

func (r *roster) err() error {
	if r == nil || r.stray.Load() == nil {
		return nil
	}
	return r.stray.Load()
}
