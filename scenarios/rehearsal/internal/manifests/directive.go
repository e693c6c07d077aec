package manifests

import (
	"slices"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// A directive is the value of a $patch key. It says what becomes of the map or the list that holds it.
type directive string

const (
	directiveKey = "$patch"

	deleteDirective  directive = "delete"
	replaceDirective directive = "replace"
	mergeDirective   directive = "merge"
)

func directiveOf(n *document.Node) directive { return directive(n.TextAt(directiveKey)) }

// directives returns the values of the $patch keys at any depth.
func directives(n *document.Node) (all []*document.Node) {
	for part := range n.All() {
		if value := part.Get(directiveKey); value != nil {
			all = append(all, value)
		}
	}
	return all
}

// hasDirective reports whether a document is marked as a patch. An object of kind [Other] may hold patches as data, so
// only its top level counts.
func (o *Object) hasDirective() bool {
	if o.Kind == Other {
		return directiveOf(o.Node) != ""
	}
	return len(directives(o.Node)) > 0
}

func checkDirectives(n *document.Node) error {
	for _, value := range directives(n) {
		if !slices.Contains([]directive{deleteDirective, replaceDirective, mergeDirective}, directive(value.Text)) {
			return value.Errorf("$patch cannot be %q; write delete, replace or merge", value.Text)
		}
	}
	return nil
}

// applyDirectives removes from old, which may be nil, what a patch deletes or replaces, and removes
// the directives from the patch. What is left is an ordinary merge, for either type of patch.
func applyDirectives(old, patch *document.Node) {
	patch.Delete(directiveKey)
	for _, e := range slices.Clone(patch.Entries) {
		switch fieldDirective(e.Value) {
		case deleteDirective:
			old.Delete(e.Key)
			patch.Delete(e.Key)
			continue
		case replaceDirective:
			old.Delete(e.Key)
		}
		if len(e.Value.Items) == 0 {
			applyDirectives(old.Get(e.Key), e.Value)
			continue
		}
		applyItemDirectives(old.Get(e.Key), e.Value)
		if len(e.Value.Items) == 0 {
			patch.Delete(e.Key) // An empty list would replace the items that remain.
		}
	}
}

// fieldDirective returns the directive of a map or a list. A list's directive is an item of its own.
func fieldDirective(n *document.Node) directive {
	i := slices.IndexFunc(n.Items, isBareDirective)
	if i >= 0 {
		return directiveOf(n.Items[i])
	}
	return directiveOf(n)
}

func isBareDirective(item *document.Node) bool {
	return len(item.Entries) == 1 && directiveOf(item) != ""
}

func applyItemDirectives(old, patch *document.Node) {
	if old == nil {
		old = &document.Node{Kind: document.List}
	}
	var kept []*document.Node
	for _, item := range slices.DeleteFunc(patch.Items, isBareDirective) {
		what := directiveOf(item)
		var earlier *document.Node
		switch i := indexOfItem(old.Items, item); {
		case i < 0:
		case what == deleteDirective, what == replaceDirective:
			old.Items = slices.Delete(old.Items, i, i+1)
		default:
			earlier = old.Items[i]
		}
		if what != deleteDirective {
			applyDirectives(earlier, item)
			kept = append(kept, item)
		}
	}
	patch.Items = kept
}

// indexOfItem finds the item that a patch's item stands for: the first that agrees in
// the scalars that both have, or else the first of its name. It returns -1 if there is none.
func indexOfItem(items []*document.Node, wanted *document.Node) int {
	i := slices.IndexFunc(items, func(item *document.Node) bool { return agree(item, wanted) })
	name := wanted.TextAt("name")
	if i >= 0 || name == "" {
		return i
	}
	return slices.IndexFunc(items, func(item *document.Node) bool { return item.TextAt("name") == name })
}

// agree reports whether two maps share at least one scalar field, and have equal values in all that they share.
func agree(a, b *document.Node) bool {
	shared := false
	for _, e := range a.Entries {
		other := b.TextAt(e.Key)
		if e.Value.Text == "" || other == "" {
			continue
		}
		if e.Value.Text != other {
			return false
		}
		shared = true
	}
	return shared
}
