// Package timeline records a run for the HTML report: the states of each pod,
// target and interface over time, and the trace with each line classified.
//
// It only watches, so a run is the same with it and without. The JSON form of a
// [Timeline] is what the report's script reads.
package timeline

import (
	"slices"
	"time"
)

// Millis is a time since the run began.
type Millis int64

func millis(d time.Duration) Millis { return Millis(d.Milliseconds()) }

// A Timeline is one run.
type Timeline struct {
	End Millis `json:"end"`
	// Lanes are in order of appearance, but a pod's targets and interfaces follow it.
	Lanes []*Lane `json:"lanes"`
	// Controller holds the spans in which the controller is up or down, which never overlap. Faults may overlap.
	Controller []Span `json:"controller"`
	Faults     []Span `json:"faults"`
	Lines      []Line `json:"lines"`
	// LeftOut counts the lines that were dropped, of a very long trace.
	LeftOut int `json:"leftOut"`
}

// A Kind is what a lane shows.
type Kind string

// The kinds of lane. Targets are those of ELBv2 and Lattice, and the endpoints of NEGs.
const (
	Pod       Kind = "pod"
	Target    Kind = "target"
	Interface Kind = "interface"
)

// A Lane is one row of the chart: the states of a pod, a target or an interface over time.
type Lane struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Within is a pod's namespace, a target's group, or an interface's type.
	Within string `json:"within"`
	// OfPod says that it belongs to the nearest pod above it.
	OfPod bool   `json:"ofPod,omitempty"`
	Spans []Span `json:"spans"`

	pod *Lane
}

// A Span is a time in one state.
type Span struct {
	From     Millis   `json:"from"`
	To       Millis   `json:"to"`
	State    string   `json:"state"`
	Category Category `json:"tone"`
	Detail   string   `json:"detail,omitempty"`
}

// open is the end of a span that has not ended.
const open Millis = -1

// A Category groups the states of different kinds that the report draws in one colour.
type Category string

// The categories.
const (
	Starting Category = "starting"
	Working  Category = "working"
	Leaving  Category = "leaving" // On its way out, but still in use.
	Idle     Category = "idle"
	Broken   Category = "broken"
	Faulty   Category = "faulty"
)

// A Line is a line of the trace.
type Line struct {
	At    Millis `json:"at"`
	Role  Role   `json:"role,omitempty"`
	Actor string `json:"actor"`
	Text  string `json:"text"`
}

// A Role is the row in which a line is marked.
type Role string

// The roles.
const (
	Unmarked Role = ""
	Step     Role = "step"
	Read     Role = "read"
	Write    Role = "write"
	Error    Role = "error" // A call that failed, or whose reply was lost.
)

// current returns the span that has not ended, or nil.
func (l *Lane) current() *Span {
	if l == nil || len(l.Spans) == 0 || l.Spans[len(l.Spans)-1].To != open {
		return nil
	}
	return &l.Spans[len(l.Spans)-1]
}

// enter begins a span, unless the lane is in that very state.
func (l *Lane) enter(at Millis, state string, category Category, detail string) {
	if s := l.current(); s != nil && s.State == state && s.Detail == detail {
		return
	}
	l.leave(at)
	l.Spans = append(l.Spans, Span{From: at, To: open, State: state, Category: category, Detail: detail})
}

func (l *Lane) leave(at Millis) {
	if s := l.current(); s != nil {
		s.To = at
	}
}

// arranged puts the pods first, each followed by what belongs to it.
func arranged(lanes []*Lane) []*Lane {
	owned := map[*Lane][]*Lane{}
	for _, l := range lanes {
		l.OfPod = l.pod != nil
		if l.OfPod {
			owned[l.pod] = append(owned[l.pod], l)
		}
	}
	all := make([]*Lane, 0, len(lanes))
	for _, kind := range []Kind{Pod, Target, Interface} {
		for _, l := range lanes {
			if l.Kind == kind && !l.OfPod {
				all = append(append(all, l), owned[l]...)
			}
		}
	}
	return all
}

// abridged drops lines until limit are left: those that say least, and of them the oldest.
func abridged(lines []Line, limit int) []Line {
	for _, role := range []Role{Read, Unmarked, Write, Error} {
		excess := len(lines) - limit
		lines = slices.DeleteFunc(lines, func(l Line) bool {
			if l.Role != role {
				return false
			}
			excess--
			return excess >= 0
		})
	}
	return lines
}
