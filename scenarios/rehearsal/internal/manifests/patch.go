package manifests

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

// isPatchOf reports whether a document is too partial to replace an earlier one for the same object.
func (o *Object) isPatchOf(earlier *Object) bool {
	switch {
	case o.Kind == Namespace, o.Node.Get("spec") == nil:
		return true
	case o.info.requiredFields != nil:
		return !slices.ContainsFunc(o.info.requiredFields, o.has)
	default:
		return slices.ContainsFunc([]string{"selector", "template", "rules", "parentRefs"}, func(field string) bool {
			return earlier.has(field) && !o.has(field)
		})
	}
}

// isComplete reports whether a document can stand alone.
func (o *Object) isComplete() bool {
	portless := o.Kind == Service && (o.Node.TextAt("spec", "clusterIP") == corev1.ClusterIPNone || o.has("externalName"))
	return o.info.requiredFields == nil || portless || slices.ContainsFunc(o.info.requiredFields, o.has)
}

// explainPartial returns the error for a document that is incomplete, and has nothing to patch.
func (o *Object) explainPartial() error {
	return cmp.Or(o.parseErr, findTypo(o.Node, "spec"), findTypo(o.Node.Get("spec"), o.info.requiredFields[0]),
		o.Node.Errorf("%s has no spec.%s, and there is nothing before it to patch; add that field, or give the whole object first",
			o, o.info.requiredFields[0]))
}

func (o *Object) merge(patch *Object) error {
	apply := jsonpatch.MergePatch
	if o.info.patchSchema != nil {
		apply = func(old, change []byte) ([]byte, error) {
			return strategicpatch.StrategicMergePatch(old, change, o.info.patchSchema)
		}
	}
	old := o.Node.Clone()
	change := patch.Node.Clone()
	applyDirectives(old, change)
	merged, err := apply(old.JSON(), change.JSON())
	if err != nil {
		return patch.Node.Errorf("this patch does not fit %s at %s: %v", o, o.First.Position, err)
	}
	nodes, err := document.Parse(patch.Node.File, merged)
	if err != nil {
		return err
	}
	restorePositions(nodes[0], change, old, o.First.Position)
	o.Node = nodes[0]
	o.parseErr = cmp.Or(o.parseErr, patch.parseErr)
	return nil
}

// restorePositions gives each part of a merged node the position that it had in the patch or the old object. Either may be nil.
func restorePositions(n, patch, old *document.Node, parent document.Position) {
	origin := cmp.Or(old, patch)
	if n.Kind != document.Map && n.Kind != document.List {
		origin = cmp.Or(patch, old)
	}
	n.Position = parent
	if origin != nil {
		n.Position, n.Written = origin.Position, origin.Written
	}
	for i, item := range n.Items {
		restorePositions(item, counterpart(patch, item, i), counterpart(old, item, i), n.Position)
	}
	for i, e := range n.Entries {
		restorePositions(e.Value, patch.Get(e.Key), old.Get(e.Key), n.Position)
		n.Entries[i].Position = e.Value.Position
	}
}

// counterpart finds the item that corresponds to item in another list, by its name if it has one.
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
