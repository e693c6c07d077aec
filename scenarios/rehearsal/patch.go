package rehearsal

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/draft"
)

// A target is the object that an edit is for.
type target struct{ apiVersion, kind, namespace, name string }

// isWhole reports whether an edit of the target can be applied by itself.
func (t target) isWhole() bool {
	return slices.Contains([]string{"Namespace", "PodDisruptionBudget", "TargetGroupPolicy"}, t.kind)
}

// An edit is part of a strategic merge patch, or of a new object.
type edit struct {
	target target
	fields *document.Node
}

func (t troupe) editSpec(format string, args ...any) edit {
	return edit{target{"apps/v1", string(t.Kind), t.Namespace.Name, t.Object.GetName()}, item("{spec: {"+format+"}}", args...)}
}

func (t troupe) editPod(format string, args ...any) edit {
	return t.editSpec("template: {spec: {"+format+"}}", args...)
}

func (t troupe) editContainer(c *corev1.Container, format string, args ...any) edit {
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

// patchOf returns the remedies as YAML, with a document for each object.
func patchOf(remedies []remedy) string {
	var order []target
	documents := map[target]*document.Node{}
	for _, r := range slices.Backward(remedies) {
		for _, e := range r.edits {
			if documents[e.target] == nil {
				order = append(order, e.target)
				documents[e.target] = item("{apiVersion: %q, kind: %q, metadata: {name: %q, namespace: %q}}", e.target.apiVersion, e.target.kind, e.target.name, e.target.namespace)
				if e.target.namespace == "" {
					documents[e.target].Get("metadata").Delete("namespace")
				}
			}
			merge(documents[e.target], e.fields.Rewrite(func(text string) string { return text }))
		}
	}
	texts := make([]string, len(order))
	for i, object := range order {
		texts[i] = pick(object.isWhole(), "# Not a patch: a whole object.\n", "") + draft.Block(documents[object])
	}
	return strings.Join(texts, "---\n")
}

// merge joins two maps. Lists that both have are of containers, which go by name.
func merge(into, from *document.Node) {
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
