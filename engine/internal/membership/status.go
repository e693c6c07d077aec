package membership

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
)

// ConditionHealthyTargets is False while a set (such as a target group) lacks healthy wanted members (targets),
// for one of the two reasons below. Otherwise the condition is absent.
const ConditionHealthyTargets = "HealthyTargets"

// The reasons of that condition, and of the Warnings that go with it.
const (
	// ReasonAwaitingReplacement is for a [Wait].
	ReasonAwaitingReplacement = "AwaitingReplacement"
	// ReasonNoTargets is for a set that has had members, and is now empty.
	ReasonNoTargets = "NoTargets"
)

// A Wait lists the members that a set keeps although it does not want them.
type Wait struct {
	Members []Member
	// Cause is empty during the first seconds, in which most waits end.
	Cause   Cause
	Timeout time.Duration
}

// Err describes a wait that is worth reporting, and is otherwise nil.
func (w Wait) Err() error {
	if w.Cause == "" {
		return nil
	}
	members := w.Members[0].String()
	if more := len(w.Members) - 1; more > 0 {
		members += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Errorf("keeping the last members that serve (%s), as %s; they go after %s at the latest (--replacement-timeout)", members, w.Cause, w.Timeout)
}

// An Occupancy says whether a set has members, for a reconciler that reports on the set but does not sync it. It is comparable.
type Occupancy struct {
	// Known is set once there has been a sync.
	Known bool
	// Empty and Used are [Outcome.Empty] and [Outcome.Used].
	Empty, Used bool
	// Wait is the text of [Wait.Err], if there is one.
	Wait string
}

// After returns the occupancy after one more sync.
func (o Occupancy) After(outcome Outcome) Occupancy {
	next := Occupancy{Known: true, Empty: outcome.Empty, Used: o.Used || outcome.Used}
	if err := outcome.Wait.Err(); err != nil {
		next.Wait = err.Error()
	}
	return next
}

// Emptied reports whether the set has had members, and is now empty.
func (o Occupancy) Emptied() bool { return o.Empty && o.Used }

// SetProblemCondition puts an [engine.Problem] into a condition of the given type, or takes the condition out
// if there is no problem. It reports whether that changed anything.
func SetProblemCondition(env engine.Env, conditions *[]metav1.Condition, kind string, generation int64, problem error) bool {
	if problem == nil {
		return meta.RemoveStatusCondition(conditions, kind)
	}
	return env.SetCondition(conditions, metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, ObservedGeneration: generation,
		Reason: engine.ProblemOf(problem, ReasonNoTargets).Reason, Message: engine.Clip(problem.Error()),
	})
}
