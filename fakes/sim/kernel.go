package sim

import (
	"cmp"
	"container/heap"
	"io"
	"math/rand/v2"
	"time"
)

// Options configures a kernel.
type Options struct {
	// Seed decides every latency and every other random choice.
	Seed uint64
	// Trace, if set, receives the trace line by line.
	Trace io.Writer
	// Start is the time at the start. Default: midnight UTC on 1 January 2030.
	Start time.Time
	// CatchStrays makes a call from any goroutine but the one that calls New, or
	// a task (a simulated goroutine), fail with a [StrayError]. It slows every call.
	CatchStrays bool
}

// A Kernel is the scheduler of one simulation, and owns its time and its randomness.
type Kernel struct {
	start   time.Time
	elapsed time.Duration
	rand    *rand.Rand
	timers  timerHeap
	serial  uint64
	events  int
	err     error

	underWay activityList // Unfinished work. The simulation is idle when this is empty.
	trace    trace

	network    *Process // Carries requests, which outlive their callers.
	processes  []*Process
	current    *task
	coroutines []*coroutine
	idle       []*coroutine

	faults         []*Injection
	observers      []func(CallRecord)
	faultObservers []func(*Injection)
	sendObservers  []func(Op, Effect)
	goroutines     *goroutineSet
}

// New returns a kernel. Call [Kernel.Close] when done with it.
func New(opts Options) *Kernel {
	k := &Kernel{start: cmp.Or(opts.Start, epoch), rand: rand.New(rand.NewPCG(opts.Seed, 0)), trace: newTrace(opts.Trace)}
	if opts.CatchStrays {
		k.goroutines = &goroutineSet{}
		k.goroutines.addCurrent()
	}
	k.network = k.NewProcess("network")
	return k
}

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Now returns the virtual time.
func (k *Kernel) Now() time.Time { return k.start.Add(k.elapsed) }

// Elapsed returns the virtual time since the start.
func (k *Kernel) Elapsed() time.Duration { return k.elapsed }

// Events returns how many timers have run.
func (k *Kernel) Events() int { return k.events }

// Rand returns the simulation's only source of randomness.
func (k *Kernel) Rand() *rand.Rand { return k.rand }

// A Range is a span of durations, both ends included.
type Range struct{ Min, Max time.Duration }

// Draw picks a duration from r, uniformly.
func (k *Kernel) Draw(r Range) time.Duration {
	return r.Min + time.Duration(k.rand.Int64N(int64(r.Max-r.Min)+1))
}

// Step runs the next timer that is due by the deadline, given as time since the
// start. If there is none it moves the clock to the deadline and returns false.
// An aborted kernel stands still.
func (k *Kernel) Step(deadline time.Duration) bool {
	if k.Err() != nil {
		return false
	}
	if len(k.timers) == 0 || k.timers[0].due > deadline {
		k.elapsed = max(k.elapsed, deadline)
		return false
	}
	t := heap.Pop(&k.timers).(*Timer)
	t.hold.End()
	k.elapsed = t.due
	k.events++
	t.run()
	return true
}

// Advance runs everything that is due within d.
func (k *Kernel) Advance(d time.Duration) {
	for deadline := k.elapsed + d; k.Step(deadline); {
	}
}

// Abort stops the simulation for good. The first cause is kept.
func (k *Kernel) Abort(cause error) {
	if k.err == nil {
		k.err = cause
	}
}

// Err returns why the kernel was aborted, or nil.
func (k *Kernel) Err() error { return cmp.Or(k.goroutines.err(), k.err) }

// Close stops every task and frees the goroutines behind them.
func (k *Kernel) Close() {
	for len(k.processes) > 0 {
		k.processes[len(k.processes)-1].Kill()
	}
	for _, c := range k.coroutines {
		c.stop()
	}
	k.coroutines = nil
	k.idle = nil
}
