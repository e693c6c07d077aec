package rehearsal

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// A target is the object that an edit is for.
type target struct{ apiVersion, kind, namespace, name string }

func (t target) groupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(t.apiVersion, t.kind).GroupKind()
}

// An edit is part of a strategic merge patch, or of a new object.
type edit struct {
	target target
	fields *document.Node
}

func (t testedWorkload) editSpec(format string, args ...any) edit {
	return edit{target{"apps/v1", string(t.Kind), t.Namespace.Name, t.Object.GetName()}, yamlf("{spec: {"+format+"}}", args...)}
}

func (t testedWorkload) editPod(format string, args ...any) edit {
	return t.editSpec("template: {spec: {"+format+"}}", args...)
}

func (t testedWorkload) editContainer(c *corev1.Container, format string, args ...any) edit {
	return t.editPod("%s: [{name: %q, "+format+"}]", append([]any{listOf(c), c.Name}, args...)...)
}

// asJSON writes only ASCII, since YAML refuses some characters that JSON leaves bare, and a terminal obeys others.
func asJSON[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // It is only given plain data.
	}
	var text strings.Builder
	for _, r := range string(data) {
		if r <= '~' {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\U%08x`, r)
		}
	}
	return text.String()
}

// A patchDocument is all that a patch has for one object.
type patchDocument struct {
	*document.Node
	// object is the input's object that the document patches. It is nil if the document is a whole object.
	object *manifests.Object
}

func (d patchDocument) isNamespace() bool { return d.TextAt("kind") == string(manifests.Namespace) }

// patchOf returns the remedies as YAML, with a document for each object.
func (r *Rehearsal) patchOf(remedies []remedy) string {
	var documents []patchDocument
	byTarget := map[target]patchDocument{}
	for _, one := range slices.Backward(remedies) {
		for _, e := range one.edits {
			d, found := byTarget[e.target]
			if !found {
				d = newPatchDocument(r.topology.Input, e.target)
				byTarget[e.target] = d
				documents = append(documents, d)
			}
			merge(d.Node, e.fields.Clone())
		}
	}
	for _, d := range documents {
		d.dropUnchangedTargetRef()
	}
	return renderPatch(documents)
}

func newPatchDocument(input *manifests.Input, t target) patchDocument {
	d := patchDocument{object: input.Target(t.groupKind(), t.namespace, t.name)}
	if d.object != nil {
		t.apiVersion = d.object.Type.GroupVersion().String() // Kustomize matches the version too.
	}
	d.Node = yamlf("{apiVersion: %q, kind: %q, metadata: {name: %q}}", t.apiVersion, t.kind, t.name)
	if needsNamespace(input, t, d.object) {
		d.setNamespace(t.namespace)
	}
	return d
}

// needsNamespace reports whether a document must state its namespace. Kustomize matches a patch before
// an overlay sets the namespace, and most bases have none, so it is left out wherever it can be.
func needsNamespace(input *manifests.Input, t target, object *manifests.Object) bool {
	if object == nil {
		return slices.ContainsFunc(input.Objects, func(o *manifests.Object) bool { return o.Namespace == t.namespace && o.StatesNamespace })
	}
	if object.FromStdin() && len(input.Named(t.groupKind(), t.name)) == 1 {
		return false
	}
	return object.StatesNamespace
}

func (d patchDocument) setName(name string) { *d.Get("metadata", "name") = *editable.Text(name) }

// setNamespace removes the field if the namespace is empty.
func (d patchDocument) setNamespace(namespace string) {
	if namespace == "" {
		d.Get("metadata").Delete("namespace")
	} else {
		d.Get("metadata").Set("namespace", namespace)
	}
}

// dropUnchangedTargetRef keeps a policy's patch from being read as a replacement of the policy.
func (d patchDocument) dropUnchangedTargetRef() {
	if d.object != nil && d.TextAt("spec", "targetRef", "name") == d.object.Node.TextAt("spec", "targetRef", "name") {
		d.Get("spec").Delete("targetRef")
	}
}

func renderPatch(documents []patchDocument) string {
	texts := make([]string, len(documents))
	for i, d := range documents {
		texts[i] = editable.Block(d.Node)
		if d.object == nil {
			texts[i] = "# Not a patch: a whole object.\n" + texts[i]
		}
	}
	return strings.Join(texts, "---\n")
}

// merge merges one patch into another. List items are matched by name; a list without names, such as arguments, is
// replaced.
func merge(into, from *document.Node) {
	if len(from.Items) > 0 && from.Items[0].TextAt("name") == "" {
		*into = *from
		return
	}
	for _, e := range from.Entries {
		if there := into.Get(e.Key); there == nil {
			into.Entries = append(into.Entries, e)
		} else {
			merge(there, e.Value)
		}
	}
	for _, named := range from.Items {
		if i := slices.IndexFunc(into.Items, func(n *document.Node) bool { return n.TextAt("name") == named.TextAt("name") }); i >= 0 {
			merge(into.Items[i], named)
		} else {
			into.Items = append(into.Items, named)
		}
	}
	if number(from) > number(into) {
		*into = *from // Of two grace periods, the longer holds.
	}
}

func number(n *document.Node) int {
	value, _ := strconv.Atoi(n.Text) // What is no number counts as 0.
	return value
}
