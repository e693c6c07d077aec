package membership

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
)

// ConditionHealthyTargets is False while a set lacks wanted members that are healthy, for one of the two reasons. Otherwise it is absent.
const ConditionHealthyTargets = "HealthyTargets"

// The reasons of that condition, and of the Warnings that go with it.
const (
	// ReasonAwaitingReplacement is for a [Wait].
	ReasonAwaitingReplacement = "AwaitingReplacement"
	// ReasonNoTargets is for a set that has had members, and has none.
	ReasonNoTargets = "NoTargets"
)

// An Occupancy is what a set's passes have found, for the key that reports on it. It is comparable.
type Occupancy struct {
	// Known is set once there has been a pass.
	Known bool
	// Empty and Used are those of [Outcome].
	Empty, Used bool
	// Wait is the text of [Wait.Err], if there is one.
	Wait string
}

// After takes in one more pass.
func (o Occupancy) After(outcome Outcome) Occupancy {
	next := Occupancy{Known: true, Empty: outcome.Empty, Used: o.Used || outcome.Used}
	if err := outcome.Wait.Err(); err != nil {
		next.Wait = err.Error()
	}
	return next
}

// Emptied reports whether the set has had members, and has none.
func (o Occupancy) Emptied() bool { return o.Empty && o.Used }

// SetProblemCondition puts an [engine.Problem] into a condition of the given type, or takes the condition out
// if there is no problem. It reports whether that changed anything.
func SetProblemCondition(env engine.Env, conditions *[]metav1.Condition, kind string, generation int64, shortage error) bool {
	if shortage == nil {
		return meta.RemoveStatusCondition(conditions, kind)
	}
	return env.SetCondition(conditions, metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, ObservedGeneration: generation,
		Reason: engine.ProblemOf(shortage, ReasonNoTargets).Reason, Message: engine.Clip(shortage.Error()),
	})
}
