package scenarios

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/towtank/towtank/scenarios/internal/format"
)

// In a lenient run, a write that a webhook fails is sent again, as a deployment
// tool would.
const insistTries, insistPause = 24, 5 * time.Second

// attempt performs a step. In a lenient run, only a broken invariant fails it.
func (r *run) attempt(step *format.Step) error {
	kind, skipped := r.disturbance(step), len(r.skipped)
	err := r.perform(step)
	if err == nil && kind != "" && len(r.skipped) == skipped {
		r.disturbed[kind]++
	}
	switch {
	case err == nil || !r.scenario.Lenient || r.Kernel.Err() != nil:
		return err
	case step.Settle != nil && !r.Kernel.Faulty() && r.Manager.Running():
		return r.converge() // Nothing excuses the wait.
	case step.Settle == nil && step.Expect == nil && step.Request == nil:
		r.skip(err)
	}
	return nil
}

func (r *run) skip(why error) {
	text := why.Error()
	if failed, ok := errors.AsType[*itemError](why); ok {
		text = fmt.Sprintf("%s: %v", failed.item, failed.err) // Where it was written must not reach the trace.
	}
	r.Kernel.Trace("step", "skips "+text)
	r.skipped = append(r.skipped, Failure{File: r.step.Node.File, Line: r.step.Node.Line, Message: why.Error()})
}

// insist makes one write of a step. It must be called from a task.
func (r *run) insist(write func() error) error {
	err := write()
	if !r.scenario.Lenient {
		return err
	}
	for try := 1; try < insistTries && err != nil && strings.Contains(err.Error(), "webhook"); try++ {
		r.Kernel.Sleep(insistPause)
		err = write()
	}
	if err != nil {
		r.skip(err)
	}
	return nil
}
