package sim

import (
	"fmt"
	"iter"
	"runtime/debug"
	"time"
)

// A PanicError is a panic in a task (a simulated goroutine). It aborts the simulation.
type PanicError struct {
	Process *Process
	Value   string
	Stack   string
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("%s panicked: %s", e.Process.Name, e.Value)
}

// killed unwinds a task whose process has died. runtime.Goexit would not do:
// iter.Pull would pass it on to the scheduler.
type killed struct{}

type task struct {
	process   *Process
	slot      int // In process.tasks.
	fn        func()
	onExit    func()
	exited    bool
	activity  Activity
	hold      Hold
	wakeTimer Timer
	routine   *coroutine // Nil until the task first runs.
	// client and sentAt are set for a request: the task that sent it, and when.
	client *task
	sentAt time.Duration
	// parent is the task that waits for it in [Kernel.Parallel].
	parent *task
}

// A coroutine runs one task after another, so that its grown stack is reused.
type coroutine struct {
	task  *task
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
}

func (k *Kernel) takeCoroutine() *coroutine {
	if last := len(k.idle) - 1; last >= 0 {
		c := k.idle[last]
		k.idle = k.idle[:last]
		return c
	}
	c := &coroutine{}
	c.next, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		k.goroutines.addCurrent()
		for more := true; more; more = yield(struct{}{}) {
			c.task.run()
			c.task = nil
			k.idle = append(k.idle, c)
		}
	})
	k.coroutines = append(k.coroutines, c)
	return c
}

// spawn starts a task after a delay. It returns nil if the process is dead.
func (p *Process) spawn(after time.Duration, a Activity, fn func()) *task {
	if p.dead {
		return nil
	}
	t := &task{process: p, slot: len(p.tasks), fn: fn, activity: a}
	t.wakeTimer = p.kernel.idleTimer(t.resume)
	p.tasks = append(p.tasks, t)
	t.wakeAfter(after)
	return t
}

// markUnderWay keeps the simulation from being idle until the task exits.
func (t *task) markUnderWay() {
	if !t.exited && t.hold.list == nil {
		t.process.kernel.Begin(&t.hold, t.activity)
	}
	if t.parent != nil { // The parent has yet to act on the child's result.
		t.parent.markUnderWay()
	}
}

func (t *task) run() {
	defer t.exit()
	if !t.process.dead {
		t.process.Guard(t.fn)
	}
}

// Guard runs code of the process at once, and turns a panic into a [PanicError].
func (p *Process) Guard(fn func()) {
	defer func() {
		if v := recover(); v != nil && v != (killed{}) {
			p.kernel.Abort(&PanicError{Process: p, Value: fmt.Sprint(v), Stack: string(debug.Stack())})
		}
	}()
	fn()
}

func (t *task) exit() {
	p := t.process
	last := len(p.tasks) - 1
	p.tasks[last].slot = t.slot
	p.tasks[t.slot] = p.tasks[last]
	p.tasks[last] = nil
	p.tasks = p.tasks[:last]
	t.exited = true
	t.wakeTimer.Stop()
	t.hold.End()
	if t.onExit != nil {
		t.onExit()
	}
}

// resume runs the task until it parks or ends.
func (t *task) resume() {
	if t.exited {
		return
	}
	k := t.process.kernel
	if t.routine == nil {
		t.routine = k.takeCoroutine()
		t.routine.task = t
	}
	outer := k.current
	k.current = t
	t.routine.next()
	k.current = outer
}

func (t *task) wakeAfter(d time.Duration) {
	if !t.exited {
		t.wakeTimer.reset(d)
	}
}

func (t *task) park() {
	t.dieIfKilled()
	t.routine.yield(struct{}{})
	t.dieIfKilled()
}

func (t *task) dieIfKilled() {
	if t.process.dead {
		panic(killed{})
	}
}

func (k *Kernel) mustBeTask(operation string) *task {
	if k.current == nil {
		panic("sim: " + operation + " waits, so it needs a task; start one with Process.Go")
	}
	k.current.dieIfKilled()
	return k.current
}

// Sleep parks the calling task for d.
func (k *Kernel) Sleep(d time.Duration) {
	if k.CheckGoroutine() != nil {
		return
	}
	t := k.mustBeTask("Sleep")
	t.wakeAfter(d)
	t.park()
}

// Parallel runs fns as siblings of the calling task, and waits for them all.
func (k *Kernel) Parallel(fns ...func()) {
	if k.CheckGoroutine() != nil {
		return
	}
	parent := k.mustBeTask("Parallel")
	running := len(fns)
	for _, fn := range fns {
		child := parent.process.spawn(0, parent.activity, fn)
		child.parent = parent
		child.onExit = func() {
			running--
			if running == 0 {
				parent.wakeAfter(0)
			}
		}
	}
	if running > 0 {
		parent.park()
	}
}
