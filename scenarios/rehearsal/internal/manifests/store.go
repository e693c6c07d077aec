package manifests

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// A key identifies an object. The group is empty for a known [Kind]: an Ingress, say, is the same object in either of
// its groups.
type key struct {
	group, kind, namespace, name string
}

func (o *Object) key() key {
	if o.Kind == Other {
		return key{o.Type.Group, o.Type.Kind, o.Namespace, o.Name}
	}
	return key{"", o.Type.Kind, o.Namespace, o.Name}
}

// Named returns the objects of a kind and a name, in whichever namespace.
func (in *Input) Named(kind schema.GroupKind, name string) []*Object {
	var named []*Object
	for _, o := range in.Objects {
		sameGroup := o.Type.Group == kind.Group || slices.Contains(o.info.groups, kind.Group)
		if o.Name == name && o.Type.Kind == kind.Kind && sameGroup {
			named = append(named, o)
		}
	}
	return named
}

// Target returns the object that a patch is for, or nil. A patch with no namespace is for
// the object in the default namespace or, failing that, for the only object of its kind and name.
func (in *Input) Target(kind schema.GroupKind, namespace, name string) *Object {
	named := in.Named(kind, name)
	for _, o := range named {
		if o.Namespace == "" || o.Namespace == cmp.Or(namespace, in.namespace) {
			return o
		}
	}
	if namespace == "" && len(named) == 1 {
		return named[0]
	}
	return nil
}

// DefaultNamespace returns the namespace of the objects that state none.
func (in *Input) DefaultNamespace() string { return in.namespace }

// store adds a document's object, or applies the document to an earlier one.
func (in *Input) store(o *Object, inFolder bool) error {
	earlier := in.byKey[o.key()]
	if o.hasDirective() || !o.isComplete() {
		// The order of a folder's files means nothing, so a patch waits for the objects in the other files.
		if inFolder && (earlier == nil || earlier.First.File != o.First.File) {
			in.pending = append(in.pending, o)
			return nil
		}
		return in.applyPatch(o)
	}
	switch {
	case earlier == nil:
		in.insert(o)
	case o.isPatchOf(earlier):
		return earlier.merge(o)
	case inFolder && o.Kind != Other && earlier.First.File != o.First.File && !bytes.Equal(earlier.Node.JSON(), o.Node.JSON()):
		// The folder probably holds several environments, and one would silently replace another.
		return o.Node.Errorf("%s differs from the one at %s; rehearse one environment at a time, or name the files in the order in which they are applied", o, earlier.First.Position)
	default:
		in.replace(earlier, o)
	}
	return nil
}

func (in *Input) insert(o *Object) {
	in.byKey[o.key()] = o
	in.Objects = append(in.Objects, o)
}

func (in *Input) replace(earlier, o *Object) {
	in.Note(o.First.Position, "%s replaces the one at %s", o, earlier.First.Position)
	*earlier = *o
}

func (in *Input) remove(earlier, patch *Object) {
	in.Note(patch.First.Position, "%s at %s is deleted by this patch", earlier, earlier.First.Position)
	delete(in.byKey, earlier.key())
	in.Objects = slices.DeleteFunc(in.Objects, func(o *Object) bool { return o == earlier })
	in.deletions = append(in.deletions, patch)
}

// applyPending applies a folder's patches: those that replace an object first, and those that delete one last.
func (in *Input) applyPending() error {
	rank := map[directive]int{replaceDirective: -1, deleteDirective: 1}
	patches := in.pending
	in.pending = nil
	slices.SortStableFunc(patches, func(a, b *Object) int {
		return cmp.Compare(rank[directiveOf(a.Node)], rank[directiveOf(b.Node)])
	})
	for _, patch := range patches {
		if err := in.applyPatch(patch); err != nil {
			return err
		}
	}
	return nil
}

// applyPatch applies a document that has a directive, or that cannot stand alone.
func (in *Input) applyPatch(o *Object) error {
	if err := checkDirectives(o.Node); err != nil {
		return err
	}
	earlier, err := in.earlierFor(o)
	if err != nil {
		return err
	}
	switch what := directiveOf(o.Node); {
	case what == deleteDirective && earlier == nil:
		in.Note(o.First.Position, "this patch deletes %s, but there is none before it, so it is skipped", o)
	case what == deleteDirective:
		in.remove(earlier, o)
	case earlier == nil:
		return in.insertUnmatched(o)
	case what == replaceDirective:
		applyDirectives(nil, o.Node)
		if !o.isComplete() {
			return o.Node.Errorf("this patch replaces all of %s, but has no spec.%s; give the whole object, or remove `$patch: replace`", o, o.info.requiredFields[0])
		}
		in.replace(earlier, o)
	default:
		return earlier.merge(o)
	}
	return nil
}

// earlierFor returns a patch's object, or nil, and moves the patch into that object's namespace.
func (in *Input) earlierFor(patch *Object) (*Object, error) {
	earlier := in.byKey[patch.key()]
	if earlier != nil || patch.StatesNamespace {
		return earlier, nil
	}
	named := in.Named(patch.Type.GroupKind(), patch.Name)
	switch len(named) {
	case 0:
		return nil, nil
	case 1:
		patch.Namespace = named[0].Namespace
		patch.StatesNamespace = true
		patch.Node.Get("metadata").Set("namespace", patch.Namespace)
		return named[0], nil
	}
	var namespaces []string
	for _, o := range named {
		namespaces = append(namespaces, o.Namespace)
	}
	return nil, patch.Node.Errorf("this patch has no namespace, and there is a %s in each of %s; add metadata.namespace", patch, strings.Join(namespaces, ", "))
}

// insertUnmatched adds a patch that matches no object as an object of its own, if it is complete enough.
func (in *Input) insertUnmatched(o *Object) error {
	deletes := slices.ContainsFunc(directives(o.Node), func(n *document.Node) bool { return directive(n.Text) == deleteDirective })
	if o.isComplete() && !deletes {
		applyDirectives(nil, o.Node)
		in.insert(o)
		return nil
	}
	for _, deletion := range in.deletions {
		if deletion.Type.Kind == o.Type.Kind && deletion.Name == o.Name && (deletion.Namespace == o.Namespace || !o.StatesNamespace) {
			return o.Node.Errorf("this is a patch for %s, which was deleted at %s; remove one of the two", o, deletion.First.Position)
		}
	}
	if deletes {
		return o.Node.Errorf("this deletes a part of %s, but there is nothing before it to patch; give the whole object first", o)
	}
	return o.explainPartial()
}
