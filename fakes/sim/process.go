package sim

import (
	"errors"
	"slices"
	"time"
)

// A Process is a group of tasks (simulated goroutines) that die together.
type Process struct {
	// Name is the process's name in the trace.
	Name string
	// UnderTest marks the process whose calls are recorded and hit by faults.
	UnderTest bool
	// OnCrash, if set, is called after [Process.Crash] has killed the process.
	OnCrash func()

	kernel      *Kernel
	tasks       []*task
	dead        bool
	beforeWrite func() // May be nil.
}

// Why [Process.Invoke] did not see its function return.
var (
	ErrProcessDown = errors.New("the process is not running")
	ErrTimeout     = errors.New("timed out")
)

// NewProcess starts a process with no tasks.
func (k *Kernel) NewProcess(name string) *Process {
	p := &Process{Name: name, kernel: k}
	k.processes = append(k.processes, p)
	return p
}

// Alive reports whether the process runs. A nil process does not.
func (p *Process) Alive() bool { return p != nil && !p.dead }

// Go starts fn as a task. Until fn returns, the simulation is not idle,
// and the activity says what it is waiting for.
func (p *Process) Go(a Activity, fn func()) {
	if t := p.spawn(0, a, fn); t != nil {
		t.markUnderWay()
	}
}

// GoPeriodic starts a task that is expected to find nothing to do. It keeps the
// simulation from being idle only once it makes a write or gets an injected fault.
func (p *Process) GoPeriodic(a Activity, fn func()) { p.spawn(0, a, fn) }

// Invoke runs fn as a task of p and makes the calling task wait for it, as one
// server calls another. After a timeout fn keeps running, but nothing waits for it. Outside a task,
// fn runs at once.
func (p *Process) Invoke(a Activity, timeout time.Duration, fn func()) error {
	if !p.Alive() {
		return ErrProcessDown
	}
	k := p.kernel
	if k.current == nil {
		p.Guard(fn)
		return nil
	}
	caller := k.mustBeTask("Invoke")
	outcome := ErrProcessDown
	t := p.spawn(0, a, func() {
		fn()
		outcome = nil
	})
	t.markUnderWay()
	t.onExit = func() { caller.wakeAfter(0) }
	caller.wakeAfter(timeout)
	caller.park()
	if !t.exited {
		t.onExit = nil
		return ErrTimeout
	}
	return outcome
}

// Kill stops every task of the process where it stands. Deferred functions run,
// but their API calls fail. Requests already sent still take effect.
// A task must not kill its own process.
func (p *Process) Kill() {
	if p.dead {
		return
	}
	p.dead = true
	for len(p.tasks) > 0 {
		p.tasks[len(p.tasks)-1].resume()
	}
	k := p.kernel
	k.processes = slices.DeleteFunc(k.processes, func(q *Process) bool { return q == p })
}

// Crash kills the process and calls OnCrash.
func (p *Process) Crash() {
	if p.dead {
		return
	}
	p.kernel.Trace(p.Name, "crashes")
	p.Kill()
	if p.OnCrash != nil {
		p.OnCrash()
	}
}
