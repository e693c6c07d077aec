package check

import (
	"time"

	"github.com/towtank/towtank/fakes/kube"
)

// A Watch sets up one controller's invariants, in a world (a simulated cluster and cloud) that is still empty.
// It subscribes to the fakes that it needs, and passes what it finds there to [Checker.Report].
//
// It is called even if the controller does not run, because a restart may switch the controller on.
// So its subscribers should always record history, but check a write only if [Checker.Runs].
type Watch func(*Checker) Domain

// A Domain is the invariants of one controller.
// It may also implement [StatusChecker], [Timed], [Delayed] and [Noter].
type Domain interface {
	// Controller returns the name in the flag --controllers. The names of its work queues begin with that name.
	Controller() string
	// Revision changes whenever the cloud does in a way that matters to Review.
	Revision() int64
	// Owns reports whether a controller's write to the cluster changed only what this controller may set.
	Owns(kube.Change) bool
	// CheckWrite checks a write that the domain owns, before the domain's own subscribers hear of it.
	CheckWrite(kube.Change) *Violation
	// Review compares the world with what the controller should have made of it by the end.
	Review() Review
}

// A Review is the result of one comparison. It is used until the cluster, the cloud or the settings change.
type Review struct {
	// Diverged is the first violation of `converges`, and Leaked the first of `no-leak`.
	Diverged, Leaked *Violation
	// WaitUntil is the end of a documented wait, such as a readiness gate's timeout, if that is why the world has not converged.
	WaitUntil time.Duration
	// Undecided says that more than one outcome is right, so the controller may still write.
	Undecided bool
	// Excuses reports whether the retry of a work queue key is justified by a problem that only a user can fix,
	// such as a full quota. It may be nil.
	Excuses func(kube.Retry) bool
}

// A StatusChecker checks its part of a status even in an update that also changes fields that its controller does not own.
type StatusChecker interface {
	CheckStatus(kube.Change) *Violation
}

// A Timed domain knows of timers that can rightly make its controller write after the world has converged.
type Timed interface {
	// TimerLeft returns how long it is until the last of those timers fires.
	TimerLeft() time.Duration
}

// A Delayed domain has a controller that is told to wait before it cleans up.
type Delayed interface {
	// CleanupDelay returns the length of that wait.
	CleanupDelay() time.Duration
}

// A Noter is a domain with advice for the scenario's author.
type Noter interface {
	// Notes lists what breaks no invariant, but is unlikely to be what the manifests mean.
	Notes() []string
}
