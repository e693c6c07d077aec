package scenarios

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/towtank/towtank/scenarios/internal/format"
)

// A lenient run skips the steps that cannot be done. In it, a write that fails at admission is sent again, as a deployment tool
// would do.
const (
	admissionTries      = 24
	admissionRetryDelay = 5 * time.Second
)

// attempt performs a step. In a lenient run, only a broken invariant fails it.
func (r *run) attempt(step *format.Step) error {
	kind := r.faultKindOf(step)
	skipped := len(r.skipped)
	err := r.runStep(step)
	if err == nil && kind != "" && len(r.skipped) == skipped {
		r.stepFaults[kind]++
	}
	switch {
	case err == nil || !r.scenario.Lenient || r.Kernel.Err() != nil:
		return err
	case step.Settle != nil && !r.Kernel.Faulty() && r.Manager.Running():
		return r.converge() // No fault is on and the controller runs, so the cluster and cloud should have settled.
	case step.Settle == nil && step.Expect == nil && step.Request == nil:
		r.skip(err)
	}
	return nil
}

// skip records that a lenient run has left out a step, or one write of it.
func (r *run) skip(why error) {
	text := why.Error()
	if failed, ok := errors.AsType[*itemError](why); ok {
		text = fmt.Sprintf("%s: %v", failed.item, failed.err) // A file's path must not change the trace.
	}
	r.Kernel.Trace("step", "skips "+text)
	r.skipped = append(r.skipped, Failure{File: r.step.Node.File, Line: r.step.Node.Line, Message: why.Error()})
}

// writeOrSkip makes one write of a step. A lenient run retries it while admission fails, and skips it after any other
// error. It must be called from a simulated goroutine, as in [run.do].
func (r *run) writeOrSkip(write func() error) error {
	err := write()
	if !r.scenario.Lenient {
		return err
	}
	for try := 1; try < admissionTries && failedAtAdmission(err); try++ {
		r.Kernel.Sleep(admissionRetryDelay)
		err = write()
	}
	if err != nil {
		r.skip(err)
	}
	return nil
}

// failedAtAdmission reports whether admission refused a write. It uses only the status, so it works with a real API server too.
// A webhook that cannot be called gives an internal error. A denial, by a webhook or by the policy that
// stands in for a missed webhook, is Forbidden. The only other Forbidden write is one to a terminating namespace.
func failedAtAdmission(err error) bool {
	return apierrors.IsInternalError(err) || apierrors.IsForbidden(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
