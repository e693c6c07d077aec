package shrink

import (
	"slices"
	"time"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
)

// simplerSteps returns the simpler steps that could replace a step.
func simplerSteps(step editable.Step) []editable.Step {
	var args []*document.Node
	switch step.Verb {
	case "expect":
		return []editable.Step{{Verb: "settle"}, editable.Stepf("wait: 10s")}
	case "settle":
		if step.Arg != nil {
			return []editable.Step{{Verb: "settle"}}
		}
	case "fault":
		args = without(step.Arg, "probability", "skip", "code")
		args = append(args, lowered(step.Arg, "times")...)
	case "scale":
		args = lowered(step.Arg, "replicas")
	case "apply":
		for i, item := range step.Arg.Items {
			for _, simpler := range simplerItems(item) {
				args = append(args, list(slices.Replace(slices.Clone(step.Arg.Items), i, i+1, simpler)))
			}
		}
	}
	steps := make([]editable.Step, len(args))
	for i, arg := range args {
		steps[i] = editable.Step{Verb: step.Verb, Arg: arg, At: step.At}
	}
	return steps
}

func simplerItems(item *document.Node) []*document.Node {
	if item.Get("apiVersion") != nil {
		return lowered(item, "spec", "replicas")
	}
	var optional []string
	for _, e := range item.Entries {
		if e.Key != "kind" && e.Key != "name" && e.Key != "count" {
			optional = append(optional, e.Key)
		}
	}
	return append(without(item, optional...), lowered(item, "count")...)
}

// without returns, for each of the keys that a map has, a copy without that key.
func without(n *document.Node, keys ...string) (all []*document.Node) {
	for _, key := range keys {
		if n.Get(key) != nil {
			all = append(all, editable.With(n, nil, key))
		}
	}
	return all
}

// lowered returns a copy in which the number at a path is 1, or nothing if it is not above 1.
func lowered(n *document.Node, path ...string) []*document.Node {
	if number := n.Get(path...); number == nil || number.Text == "0" || number.Text == "1" {
		return nil
	}
	return []*document.Node{editable.With(n, editable.Number(1), path...)}
}

// merge returns one step that does what the first two do, if there is one.
func merge(steps []editable.Step) (editable.Step, bool) {
	if len(steps) < 2 || steps[0].Verb != steps[1].Verb {
		return editable.Step{}, false
	}
	first := steps[0]
	second := steps[1]
	switch first.Verb {
	case "apply":
		first.Arg = list(slices.Concat(first.Arg.Items, second.Arg.Items))
		return first, true
	case "wait":
		a, errA := time.ParseDuration(first.Arg.Text)
		b, errB := time.ParseDuration(second.Arg.Text)
		first.Arg = editable.Text((a + b).String())
		return first, errA == nil && errB == nil
	default:
		return editable.Step{}, false
	}
}
