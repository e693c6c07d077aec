package scenarios

import (
	"fmt"
	"time"

	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/format"
)

// settled reports whether nothing is in progress in the simulation, and the invariants find nothing left to converge.
func (r *run) settled() bool { return !r.Kernel.Busy() && r.checker.Unsettled() == nil }

func (r *run) settle(limit time.Duration) error {
	if r.runUntil(limit, r.settled) {
		return nil
	}
	return r.unsettled(limit)
}

func (r *run) unsettled(limit time.Duration) error {
	failure := &stepError{message: fmt.Sprintf("did not settle within %s", limit)}
	if v := r.checker.Unsettled(); v != nil {
		failure.message += ": " + v.Message
		failure.invariant = v.Invariant
		failure.subjects = v.Subjects
	}
	for _, activity := range r.Kernel.UnderWay() {
		failure.details = append(failure.details, "under way: "+activity.String())
	}
	if !r.Manager.Running() {
		failure.message += "; the controller is not running"
	}
	failure.details = abridge(failure.details)
	return failure
}

const closingPhase = "closing phase"

// heal ends all faults, and the disruptions of zones.
func (r *run) heal() {
	r.Kernel.Heal()
	r.EC2.EndDisruptions()
}

// close runs the closing phase: it ends all faults, and checks that the cluster and cloud converge, and that the controllers
// then stop writing.
func (r *run) close() error {
	r.Kernel.Trace("step", closingPhase)
	r.heal()
	r.startController()
	err := r.converge()
	if left := r.checker.LongestTimer(); err == nil && left > 0 {
		r.runUntil(r.watchFor(left), never)
		err = r.converge()
	}
	if err == nil && (r.hasUncheckedWork || r.checker.Undecided()) {
		err = r.awaitLastWrite()
	}
	if err != nil {
		return err
	}
	r.checker.ExpectQuiet()
	r.runUntil(r.watchFor(check.QuietPeriod), never)
	return nil
}

const writePause, maxWritePauses = 10 * time.Minute, 6

// awaitLastWrite waits for the writes to end by themselves, since what a timer still has
// to do is invisible.
func (r *run) awaitLastWrite() error {
	for range maxWritePauses {
		writes := len(r.writes)
		r.runUntil(r.watchFor(writePause), never)
		if len(r.writes) == writes {
			break
		}
	}
	return r.converge()
}

// converge waits for the cluster and cloud to settle, as they must when no fault is active.
func (r *run) converge() error {
	// A long rollout or a long drain is not the controller's fault, so the limit
	// starts over while something is still in progress.
	const pause = 10 * time.Second
	rounds := 48
	if r.live != nil {
		rounds = 3 // Enough for the longest drain.
	}
	limit := max(time.Duration(format.DefaultSettle), 2*r.checker.LongestCleanupDelay())
	for round := 1; !r.runUntil(limit, r.settled); round++ {
		if round == rounds || !r.runUntil(pause, func() bool { return r.Kernel.Busy() || r.settled() || r.checker.Waiting() }) {
			return r.unsettled(time.Duration(round) * limit)
		}
	}
	return nil
}
