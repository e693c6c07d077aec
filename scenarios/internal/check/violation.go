package check

import "fmt"

// A Name identifies an invariant.
// The names below are shared by all controllers. A [Domain] may also report under a name of its own.
type Name string

// The invariants.
const (
	NoPanic          Name = "no-panic"
	ForeignUntouched Name = "foreign-untouched"
	ServingKept      Name = "serving-kept"
	TrafficKept      Name = "traffic-kept"
	AuthKept         Name = "auth-kept"
	GateHonest       Name = "gate-honest"
	Unique           Name = "unique"
	StatusTrue       Name = "status-true"
	Converges        Name = "converges"
	NoLeak           Name = "no-leak"
	Quiescent        Name = "quiescent"
	// These two compare one run with another.
	SameOutcome   Name = "same-outcome"
	Deterministic Name = "deterministic"
	// NoBlocking is broken by code that waits on anything but the simulation.
	NoBlocking Name = "no-blocking"
)

// Waivable lists the invariants that a harness may switch off.
func Waivable() []Name {
	return []Name{ForeignUntouched, ServingKept, TrafficKept, AuthKept, GateHonest, Unique, StatusTrue, Converges, NoLeak, Quiescent}
}

// A Violation says how an invariant was broken.
type Violation struct {
	Invariant Name
	Message   string
	// Subjects are words by which to find the relevant lines of the trace.
	Subjects []string
}

func (v *Violation) Error() string { return string(v.Invariant) + ": " + v.Message }

// Violated returns a violation of the invariant.
func (n Name) Violated(subjects []string, format string, args ...any) *Violation {
	return &Violation{Invariant: n, Subjects: subjects, Message: fmt.Sprintf(format, args...)}
}
