package engine

import (
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Timestamp returns the time as the API server stores it, in whole seconds.
func (e Env) Timestamp() metav1.Time { return metav1.NewTime(e.Clock.Now().Truncate(time.Second)) }

// SetCondition puts c into conditions and reports whether that changed them.
// The transition time moves only with the status.
func (e Env) SetCondition(conditions *[]metav1.Condition, c metav1.Condition) bool {
	c.LastTransitionTime = e.Timestamp()
	return meta.SetStatusCondition(conditions, c)
}

// A Problem is an error with a reason that programs can rely on. Its message is
// for people, and names the object, the cause and the remedy.
type Problem struct {
	Reason string
	Err    error
	// Stalled means that retrying is pointless until someone edits an object.
	Stalled bool
}

func (p *Problem) Error() string { return p.Err.Error() }
func (p *Problem) Unwrap() error { return p.Err }

// Failed returns a problem that is retried.
func Failed(reason string, err error) error { return &Problem{Reason: reason, Err: err} }

// Stalled returns a problem that waits for an edit.
func Stalled(reason string, err error) error {
	return &Problem{Reason: reason, Err: err, Stalled: true}
}

// ProblemOf describes err, with the fallback reason unless it wraps a [Problem].
func ProblemOf(err error, fallback string) Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return Problem{Reason: p.Reason, Err: err, Stalled: p.Stalled}
	}
	return Problem{Reason: fallback, Err: err}
}

// Clip keeps a message within what an event may hold.
func Clip(message string) string {
	const limit = 1024
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-3], "") + "..."
}
