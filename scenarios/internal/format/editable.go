package format

import (
	"maps"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
)

// Editable returns the scenario in a form that can be edited, with all that it applies inline.
func (s *Scenario) Editable() editable.Scenario {
	d := editable.Scenario{Name: s.Name, Description: s.Description, Lenient: s.Lenient}
	for _, key := range slices.Sorted(maps.Keys(s.Flags)) {
		d.Settings = append(d.Settings, document.Entry{Key: key, Value: s.Flags[key]})
	}
	for _, step := range s.Steps {
		own := editable.StepOf(step.Node)
		if step.Apply != nil {
			own.Arg = &document.Node{Kind: document.List}
			for _, item := range step.Apply.Items {
				own.Arg.Items = append(own.Arg.Items, itemOf(item))
			}
		}
		d.Steps = append(d.Steps, own)
	}
	return d
}

// itemOf returns an item's node, and restores the kind field that the loader removes from non-Kubernetes items.
func itemOf(item Item) *document.Node {
	if item.Record == nil {
		return item.Node
	}
	n := *item.Node
	n.Entries = slices.Insert(slices.Clone(n.Entries), 0, document.Entry{Key: "kind", Value: editable.Text(item.Record.Name())})
	return &n
}
