package sim

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// A StrayError is a call from a goroutine that the kernel (the simulator's scheduler) does not run. It
// aborts the kernel.
type StrayError struct{ Stack string }

func (*StrayError) Error() string {
	return "a goroutine that the simulation did not start made a call; use Env.Parallel in place of go"
}

// A goroutineSet has the goroutines that may call into a kernel. A nil set allows all.
type goroutineSet struct {
	own   sync.Map
	stray atomic.Pointer[StrayError]
}

// goroutine identifies the calling goroutine by the function that it began with.
// That tells the simulator's goroutines from those that a controller starts, and costs far less than its id.
func goroutine() uintptr {
	frames := make([]uintptr, 128)
	n := runtime.Callers(0, frames)
	for ; n == len(frames); n = runtime.Callers(0, frames) {
		frames = make([]uintptr, 2*n)
	}
	return runtime.FuncForPC(frames[n-2]).Entry() // The last is the runtime's own.
}

func (set *goroutineSet) addCurrent() {
	if set != nil {
		set.own.Store(goroutine(), true)
	}
}

// CheckGoroutine returns a [StrayError] to a goroutine that the kernel did not start, if
// [Options.CatchStrays] is set. Any goroutine may call it. Fakes do so before they touch their state.
func (k *Kernel) CheckGoroutine() error {
	set := k.goroutines
	if set == nil {
		return nil
	}
	if _, own := set.own.Load(goroutine()); own {
		return nil
	}
	set.stray.CompareAndSwap(nil, &StrayError{Stack: string(debug.Stack())})
	return set.stray.Load()
}

func (set *goroutineSet) err() error {
	if set == nil || set.stray.Load() == nil {
		return nil
	}
	return set.stray.Load()
}
