// Package editable holds a scenario as a tree of nodes that a program can change and write out as YAML.
// Fault injection, the shrinker and rehearsals build their runs with it, so each run is an ordinary scenario that needs no other file.
package editable

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// What marks a document as a scenario.
const (
	APIVersion = "towtank/v1"
	Kind       = "Scenario"
)

// A Scenario is a scenario file that can be edited. Its nodes are shared with its copies, so an edit replaces them.
type Scenario struct {
	Name, Description string
	Seed              uint64
	Lenient           bool
	Settings          []document.Entry
	Steps             []Step
}

// A Step is a verb and its argument, which is nil for a bare verb.
type Step struct {
	Verb string
	Arg  *document.Node
	At   document.Position
}

// StepOf returns the step that a YAML node describes.
func StepOf(n *document.Node) Step {
	if n.Kind == document.String {
		return Step{Verb: n.Text, At: n.Position}
	}
	step := Step{Verb: n.Entries[0].Key, At: n.Position}
	if arg := n.Entries[0].Value; arg.Kind != document.Null {
		step.Arg = arg
	}
	return step
}

// Added is the file name in the positions of the steps that [Stepf] makes.
const Added = "(chaos)"

// Stepf parses a step that the program itself has written. Its items, if it is
// an apply, must be a list.
func Stepf(text string, args ...any) Step {
	parsed, err := document.Parse(Added, fmt.Appendf(nil, text, args...))
	if err != nil {
		panic(err)
	}
	return StepOf(parsed[0])
}

// Text returns a node of text.
func Text(text string) *document.Node { return &document.Node{Kind: document.String, Text: text} }

// Number returns a node of a number.
func Number(n uint64) *document.Node {
	return &document.Node{Kind: document.Number, Text: strconv.FormatUint(n, 10)}
}

// With returns a copy of a map in which the key at a path has a value, or is gone
// if that is nil. The path must lead through maps that exist.
func With(n, value *document.Node, path ...string) *document.Node {
	if len(path) > 1 {
		value = With(n.Get(path[0]), value, path[1:]...)
	}
	changed := *n
	changed.Entries = slices.Clone(n.Entries)
	switch i := slices.IndexFunc(n.Entries, func(e document.Entry) bool { return e.Key == path[0] }); {
	case value == nil:
		changed.Delete(path[0])
	case i < 0:
		changed.Entries = append(changed.Entries, document.Entry{Key: path[0], Value: value})
	default:
		changed.Entries[i].Value = value
	}
	return &changed
}

// Splice returns the scenario with other steps in place of those from i up to j.
func (d Scenario) Splice(i, j int, steps ...Step) Scenario {
	d.Steps = slices.Concat(d.Steps[:i], steps, d.Steps[j:])
	return d
}

// Waits reports whether the step only lets time pass.
func (s Step) Waits() bool { return s.Verb == "wait" || s.Verb == "settle" || s.Verb == "expect" }

// Actions returns the scenario in lenient mode (only invariants can fail it), without the steps that only
// check something. Expectations that take time stay, as later steps may rely on that.
func (d Scenario) Actions() Scenario {
	d.Lenient = true
	d.Steps = slices.DeleteFunc(slices.Clone(d.Steps), func(s Step) bool {
		return s.Verb == "mark" || s.Verb == "request" || s.Verb == "expect" && s.Arg.Get("within") == nil && s.Arg.Get("for") == nil
	})
	for i, s := range d.Steps {
		if s.Verb == "expect" && s.Arg.Get("for") != nil {
			d.Steps[i] = Step{Verb: "wait", Arg: s.Arg.Get("for"), At: s.At}
		} else if s.Verb == "fault" {
			d.Steps[i].Arg = With(s.Arg, nil, "compare")
		}
	}
	return d
}

// Node returns the scenario as a document of its own, which a loader may keep.
func (d Scenario) Node() *document.Node {
	return d.node().Rewrite(func(text string) string { return text })
}

func (d Scenario) node() *document.Node {
	root := &document.Node{Kind: document.Map}
	add := func(key string, value *document.Node, wanted bool) {
		if wanted {
			root.Entries = append(root.Entries, document.Entry{Key: key, Value: value})
		}
	}
	steps := &document.Node{Kind: document.List}
	for _, s := range d.Steps {
		n := Text(s.Verb)
		if s.Arg != nil {
			n = &document.Node{Kind: document.Map, Entries: []document.Entry{{Position: s.At, Key: s.Verb, Value: s.Arg}}}
		}
		n.Position = s.At
		steps.Items = append(steps.Items, n)
	}
	add("apiVersion", Text(APIVersion), true)
	add("kind", Text(Kind), true)
	add("name", Text(d.Name), d.Name != "")
	add("description", Text(d.Description), d.Description != "")
	add("seed", Number(d.Seed), true)
	add("lenient", &document.Node{Kind: document.Bool, Text: "true"}, d.Lenient)
	add("settings", &document.Node{Kind: document.Map, Entries: d.Settings}, len(d.Settings) > 0)
	add("steps", steps, true)
	return root
}
