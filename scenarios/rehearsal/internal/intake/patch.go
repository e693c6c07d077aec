package intake

import (
	"cmp"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/towtank/towtank/scenarios/internal/document"
)

func (o *Object) has(field string) bool {
	n := o.Node.Get("spec", field)
	return n != nil && n.Kind != document.Null
}

// isPatch reports whether a document cannot stand in the place of an earlier one for its object.
func (p profile) isPatch(o, earlier *Object) bool {
	switch {
	case o.Kind == Namespace, o.Node.Get("spec") == nil:
		return true
	case p.essentials != nil:
		return !slices.ContainsFunc(p.essentials, o.has)
	default:
		return slices.ContainsFunc([]string{"selector", "template", "rules", "parentRefs"}, func(field string) bool {
			return earlier.has(field) && !o.has(field)
		})
	}
}

// isWhole reports whether a document can stand alone.
func (p profile) isWhole(o *Object) bool {
	portless := o.Kind == Service && (o.Node.TextAt("spec", "clusterIP") == corev1.ClusterIPNone || o.has("externalName"))
	return p.essentials == nil || portless || slices.ContainsFunc(p.essentials, o.has)
}

// explainPartial returns the error for a document that is not whole, and has nothing to patch.
func (p profile) explainPartial(o *Object) error {
	return cmp.Or(o.flaw, findSlip(o.Node, "spec"), findSlip(o.Node.Get("spec"), p.essentials[0]),
		o.Node.Errorf("%s has no spec.%s, and there is nothing before it to patch; add that field, or give the whole object first",
			o, p.essentials[0]))
}

func (p profile) merge(into, patch *Object) error {
	apply := jsonpatch.MergePatch
	if p.strategy != nil {
		apply = func(old, change []byte) ([]byte, error) {
			return strategicpatch.StrategicMergePatch(old, change, p.strategy)
		}
	}
	old := clone(into.Node)
	change := clone(patch.Node)
	applyDirectives(old, change)
	merged, err := apply(old.JSON(), change.JSON())
	if err != nil {
		return patch.Node.Errorf("this patch does not fit %s at %s: %v", into, into.First.Position, err)
	}
	nodes, err := document.Parse(patch.Node.File, merged)
	if err != nil {
		return err
	}
	trace(nodes[0], change, old, into.First.Position)
	into.Node, into.flaw = nodes[0], cmp.Or(into.flaw, patch.flaw)
	return nil
}

func clone(n *document.Node) *document.Node {
	return n.Rewrite(func(text string) string { return text })
}

// trace gives each part of a merged node the place that it came from. patch and old may be nil.
func trace(n, patch, old *document.Node, parent document.Position) {
	origin := cmp.Or(old, patch)
	if n.Kind != document.Map && n.Kind != document.List {
		origin = cmp.Or(patch, old)
	}
	if n.Position = parent; origin != nil {
		n.Position, n.Written = origin.Position, origin.Written
	}
	for i, item := range n.Items {
		trace(item, counterpart(patch, item, i), counterpart(old, item, i), n.Position)
	}
	for i, e := range n.Entries {
		trace(e.Value, patch.Get(e.Key), old.Get(e.Key), n.Position)
		n.Entries[i].Position = e.Value.Position
	}
}

// counterpart finds an item in another list, by its name if it has one.
func counterpart(list, item *document.Node, index int) *document.Node {
	if list == nil {
		return nil
	}
	if name := item.TextAt("name"); name != "" {
		index = slices.IndexFunc(list.Items, func(other *document.Node) bool { return other.TextAt("name") == name })
	}
	if index < 0 || index >= len(list.Items) {
		return nil
	}
	return list.Items[index]
}
