package sim

import (
	"container/heap"
	"time"
)

// A Timer runs a function once, at a virtual time.
type Timer struct {
	kernel *Kernel
	due    time.Duration
	serial uint64
	index  int // In the heap; -1 once run or stopped.
	run    func()
	hold   Hold
}

// After runs fn once d has passed. Timers due at the same instant run in the
// order in which they were set. fn is not a task (a simulated goroutine), so it cannot wait.
func (k *Kernel) After(d time.Duration, fn func()) *Timer {
	t := new(k.idleTimer(fn))
	t.reset(d)
	return t
}

func (k *Kernel) idleTimer(fn func()) Timer { return Timer{kernel: k, index: -1, run: fn} }

// reset sets the timer anew, whether or not it is pending.
func (t *Timer) reset(d time.Duration) {
	t.Stop()
	k := t.kernel
	k.serial++
	t.due = k.elapsed + max(d, 0)
	t.serial = k.serial
	heap.Push(&k.timers, t)
}

// Transition is [Kernel.After] for a change that keeps the simulation from being idle until it happens.
func (k *Kernel) Transition(d time.Duration, a Activity, fn func()) *Timer {
	t := k.After(d, fn)
	k.Begin(&t.hold, a)
	return t
}

// Pending reports whether the timer is still to run. A nil timer is not.
func (t *Timer) Pending() bool { return t != nil && t.index >= 0 }

// Stop cancels the timer if it is pending.
func (t *Timer) Stop() {
	if t.Pending() {
		heap.Remove(&t.kernel.timers, t.index)
		t.hold.End()
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	if h[i].due != h[j].due {
		return h[i].due < h[j].due
	}
	return h[i].serial < h[j].serial
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index = i
	h[j].index = j
}

func (h *timerHeap) Push(x any) {
	t := x.(*Timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last] = nil
	t.index = -1
	*h = (*h)[:last]
	return t
}
