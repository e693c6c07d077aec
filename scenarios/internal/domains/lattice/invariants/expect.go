package invariants

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The functions named expect... compare an object with what it should say. Each returns the difference, or "".

// currentCondition returns a condition if it has observed the object's current generation, and otherwise an empty condition.
func currentCondition[T ~string](conditions []metav1.Condition, kind T, object client.Object) metav1.Condition {
	if c := meta.FindStatusCondition(conditions, string(kind)); c != nil && c.ObservedGeneration == object.GetGeneration() {
		return *c
	}
	return metav1.Condition{}
}

func expectCondition(c metav1.Condition, kind string, holds bool) string {
	if c.Status == "" || (c.Status == metav1.ConditionTrue) != holds {
		return fmt.Sprintf("%s should be %t, but is %q (%s: %s)", kind, holds, c.Status, c.Reason, c.Message)
	}
	return ""
}

// expectAccepted checks the reason of Accepted, and whether the object is said to be Programmed.
func expectAccepted(object client.Object, conditions []metav1.Condition, reason string, programmed bool) string {
	accepted := currentCondition(conditions, "Accepted", object)
	if accepted.Reason != reason {
		return fmt.Sprintf("the reason of Accepted should be %s, but is %q (%s)", reason, accepted.Reason, accepted.Message)
	}
	return expectCondition(currentCondition(conditions, "Programmed", object), "Programmed", programmed)
}

// expectFailure checks that a condition is False with the given reason, and that its message contains one of the phrases.
func expectFailure(c metav1.Condition, reason string, phrases ...string) string {
	named := slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(c.Message, phrase) })
	if c.Status != metav1.ConditionFalse || c.Reason != reason || !named {
		return fmt.Sprintf("it should report %s, and mention one of %q, but says %s: %s", reason, phrases, c.Reason, c.Message)
	}
	return ""
}

// expectMention checks that a message contains one of obstacles, which are phrases for problems that only a user can fix.
func expectMention(report string, obstacles ...string) string {
	if !slices.ContainsFunc(obstacles, func(words string) bool { return strings.Contains(report, words) }) {
		return fmt.Sprintf("it has an obstacle, but no current condition or Warning mentions %q", obstacles[0])
	}
	return ""
}

func expectFinalizer(object client.Object, finalizer string, hasFinalizer bool) string {
	if slices.Contains(object.GetFinalizers(), finalizer) != hasFinalizer {
		return fmt.Sprintf("it should have its finalizer: %t", hasFinalizer)
	}
	return ""
}

func expectAnnotation(object client.Object, name, value string) string {
	if object.GetAnnotations()[name] != value {
		return fmt.Sprintf("the annotation %s should be %q, but is %q", name, value, object.GetAnnotations()[name])
	}
	return ""
}

// notProgrammed reports whether an object has a Programmed condition for its current generation that is not True.
func notProgrammed(conditions []metav1.Condition, object client.Object) bool {
	return expectCondition(currentCondition(conditions, "Programmed", object), "Programmed", false) == ""
}
