package scenarios

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/document"
)

// A Result is the outcome of one run. Its JSON form is that of the JSON report.
type Result struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Seed   uint64 `json:"seed"`
	Passed bool   `json:"passed"`
	// TraceHash is the SHA-256 of the trace. Equal runs have equal hashes.
	TraceHash        string  `json:"traceHash"`
	SimulatedSeconds float64 `json:"simulatedSeconds"`
	WallSeconds      float64 `json:"wallSeconds"`
	Events           int     `json:"events"`
	// MarkSeconds is when the last mark step was.
	MarkSeconds float64 `json:"markSeconds,omitempty"`
	// Calls counts the controllers' requests by API:Operation.
	Calls map[string]int `json:"calls"`
	// Outages lists every outage of the run, even those before a mark step.
	Outages []Outage `json:"outages"`
	// OutagesSinceMark holds the part of each outage that lies after the last mark step, with the figures of that part alone.
	OutagesSinceMark []Outage  `json:"-"`
	Failures         []Failure `json:"failures"`
	// Notes says what was skipped or ignored, and why a pass could mean little.
	Notes []string `json:"notes,omitempty"`
	// Chaos is set for a run of a [Campaign], a search for failures under injected faults.
	Chaos *Trial `json:"chaos,omitempty"`
	// Live is set for a run of [Live], which uses a real API server and controller process.
	Live *Usage `json:"live,omitempty"`
	// Timeline is set if [Options] asked for it.
	Timeline *Timeline `json:"-"`
}

// Err returns nil if the run passed, and otherwise says where and why it failed.
func (r Result) Err() error {
	var problems []error
	for _, f := range r.Failures {
		problems = append(problems, fmt.Errorf("seed %d: %s", r.Seed, f))
	}
	return errors.Join(problems...)
}

// An Outage is a span in which requests to a target group could fail.
type Outage struct {
	Group           string  `json:"group"`
	Cause           string  `json:"cause"`
	StartSeconds    float64 `json:"startSeconds"`
	DurationSeconds float64 `json:"durationSeconds"`
	// Blame says who brought it about: the manifests, the cloud, a fault or the controller.
	Blame string `json:"blame,omitempty"`
	// Share is the part of the requests that failed, at the peak.
	Share float64 `json:"share"`
	// PeakSeconds is for how long it was at that share, in all.
	PeakSeconds float64 `json:"peakSeconds"`
	// TotalSeconds is the integral of the share over time: how many seconds' worth of all of the group's requests failed.
	TotalSeconds float64 `json:"totalSeconds"`
	// Ongoing says that it had not ended when the run did.
	Ongoing bool `json:"ongoing"`
}

func reportedOutages(measured []traffic.Outage) []Outage {
	var all []Outage
	for _, o := range measured {
		all = append(all, Outage{
			Group: o.Group, Cause: string(o.Cause), Blame: string(o.Blame), Ongoing: o.Ongoing,
			StartSeconds: seconds(o.Start), DurationSeconds: seconds(o.End - o.Start),
			Share: o.Share, PeakSeconds: roundSeconds(o.PeakSeconds), TotalSeconds: roundSeconds(o.TotalSeconds),
		})
	}
	return all
}

// roundSeconds rounds as a result's other times are rounded.
func roundSeconds(s float64) float64 {
	return seconds(time.Duration(math.Round(s * float64(time.Second))))
}

// A Failure is a step that failed, or an invariant that was broken.
type Failure struct {
	File string `json:"file"`
	// Line is the step's line. For a failure in the checks after the last step, it is the last step's line.
	Line int    `json:"line"`
	Step string `json:"step"`
	// Invariant is empty if the step itself failed.
	Invariant string  `json:"invariant"`
	Message   string  `json:"message"`
	AtSeconds float64 `json:"atSeconds"`
	// Details are the closest matches to a selector, what was pending, or a panic's stack.
	Details []string `json:"details,omitempty"`
	// Trace is the last lines of the trace that bear on the failure.
	Trace []string `json:"trace,omitempty"`
	// OverLimit says that the run was refused for its size, and checked no further.
	OverLimit bool `json:"overLimit,omitempty"`

	// subjects are the words by which the lines of Trace are picked.
	subjects []string
}

// Headline is the message, after the invariant if there is one.
func (f Failure) Headline() string {
	if f.Invariant != "" {
		return "invariant " + f.Invariant + ": " + f.Message
	}
	return f.Message
}

// Lines says where and why, for people.
func (f Failure) Lines() []string {
	lines := []string{document.Position{File: f.File, Line: f.Line}.String() + ": " + f.Headline()}
	if f.Step != "" {
		lines = append(lines, fmt.Sprintf("  at %s, in: %.160s", time.Duration(f.AtSeconds*float64(time.Second)).Round(time.Microsecond), f.Step))
	}
	section := func(title string, items []string) {
		if len(items) > 0 {
			lines = append(lines, "  "+title+":")
		}
		for _, item := range items {
			lines = append(lines, "    "+strings.ReplaceAll(item, "\t", "  "))
		}
	}
	section("details", f.Details)
	section("trace", f.Trace)
	return lines
}

func (f Failure) String() string { return strings.Join(f.Lines(), "\n") }
