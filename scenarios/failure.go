package scenarios

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/document"
)

const (
	maxDetails    = 6
	maxTraceLines = 12
)

// A stepError is a step's failure, with what helps to explain it.
type stepError struct {
	message   string
	invariant check.Name
	details   []string
	// subjects are words that mark the trace lines which bear on it.
	subjects []string
}

func (e *stepError) Error() string { return e.message }

type limitError struct{ message string }

func (e *limitError) Error() string { return e.message }

func (r *run) failure(at document.Position, step string, err error) Failure {
	// An error that aborted the simulation also explains why the step failed.
	if aborted := r.Kernel.Err(); aborted != nil {
		err = aborted
	}
	f := Failure{Step: step, Message: err.Error(), AtSeconds: seconds(r.Kernel.Elapsed())}
	var subjects []string
	if e, ok := errors.AsType[*stepError](err); ok {
		f.Invariant = string(e.invariant)
		f.Details = e.details
		subjects = e.subjects
	} else if v, ok := errors.AsType[*check.Violation](err); ok {
		f.Invariant = string(v.Invariant)
		f.Message = v.Message
		subjects = v.Subjects
	} else if p, ok := errors.AsType[*sim.PanicError](err); ok {
		f.Details = stackLines(p.Stack)
		if p.Process.UnderTest {
			f.Invariant = string(check.NoPanic)
		}
	} else if stray, ok := errors.AsType[*sim.StrayError](err); ok {
		f.Invariant = string(check.Deterministic)
		f.Details = stackLines(stray.Stack)
	}
	_, overLimit := errors.AsType[*limitError](err)
	f.File = at.File
	f.Line = at.Line
	f.OverLimit = overLimit || errors.Is(err, kube.ErrTooManyObjects)
	f.Trace = relevantLines(r.Kernel.RecentTrace(), subjects)
	f.subjects = subjects
	return f
}

var stackNoise = regexp.MustCompile(`(?m)^goroutine \d+ |\([^()]*0x[^()]*\)$| \+0x[0-9a-f]+$| in goroutine \d+$`)

// stackLines drops the addresses and the numbers that differ from run to run.
func stackLines(stack string) []string {
	stack = stackNoise.ReplaceAllStringFunc(stack, func(noise string) string {
		if noise[0] == '(' {
			return "(...)"
		}
		return ""
	})
	return strings.Split(strings.TrimSpace(stack), "\n")
}

// relevantLines returns the last lines that mention a subject, or simply the last lines if there are
// no subjects. Of equal lines, such as polls, only the last is kept.
func relevantLines(lines []sim.Line, subjects []string) []string {
	var picked []string
	seen := map[string]bool{}
	for _, line := range slices.Backward(lines) {
		text := line.Actor + " " + line.Text
		mentions := func(subject string) bool { return subject != "" && strings.Contains(text, subject) }
		if seen[text] || len(subjects) > 0 && line.Actor != "step" && line.Actor != "fault" && !slices.ContainsFunc(subjects, mentions) {
			continue
		}
		seen[text] = true
		picked = append(picked, line.String())
		if len(picked) == maxTraceLines {
			break
		}
	}
	slices.Reverse(picked)
	return picked
}

func abridge(lines []string) []string {
	if len(lines) <= maxDetails {
		return lines
	}
	return append(lines[:maxDetails-1:maxDetails-1], fmt.Sprintf("and %d more", len(lines)-maxDetails+1))
}

func (r *run) faultNeverHit(fault scriptedFault) error {
	if fault.Webhook != "" {
		return &stepError{
			message: fmt.Sprintf("the fault on webhook %s never struck; check its path, and put it before a write that reaches the webhook while the controller runs", fault.Webhook),
			details: []string{"webhooks called in this run: " + strings.Join(r.Server.CalledHooks(), ", ")},
		}
	}
	made := slices.Sorted(maps.Keys(r.CallCounts()))
	return &stepError{
		message:  fmt.Sprintf("the fault on %s never struck; put it before the steps that cause the call, and let time pass after them", fault.Call),
		details:  []string{"calls made in this run: " + strings.Join(made, ", ")},
		subjects: []string{strings.Trim(fault.Call, "*")},
	}
}
