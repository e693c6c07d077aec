package rehearsal

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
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

// searchPods is the most pods on which a patch is searched for.
const searchPods = 8

// A cure is a patch, and for each drill that it makes safe the causes that it removes.
type cure struct {
	patch  string
	causes map[Drill][]Cause
}

// findCure tries all remedies together, and then drops each that the drills can do without. Every
// try reads the input again with the patch's text after it, as a user's second run would.
// A large workload is searched on fewer pods, and only the result is played on all.
func (r *Rehearsal) findCure(ctx context.Context, t troupe) cure {
	safeOn := func(most int32, remedies []remedy, drill Drill) bool {
		patched, ok := r.patched(t, patchOf(remedies))
		if !ok || patched.obstacle(drill) != "" {
			return false
		}
		if len(patched.Budgets) == 0 || patched.Budgets[0].Object.Spec.MinAvailable == nil { // That may be a count of pods.
			patched.Replicas = min(patched.Replicas, most)
		}
		return r.player.allSafe(ctx, patched, drill, patched.cases())
	}
	safe := func(remedies []remedy, drill Drill) bool { return safeOn(searchPods, remedies, drill) }
	remedies := t.remedies()
	cured := slices.DeleteFunc(judged(), func(drill Drill) bool { return !safe(remedies, drill) })
	for i := 0; i < len(remedies); {
		if fewer := slices.Delete(slices.Clone(remedies), i, i+1); every(cured, func(drill Drill) bool { return safe(fewer, drill) }) {
			remedies = fewer
		} else {
			i++
		}
	}
	found := cure{patch: patchOf(remedies), causes: map[Drill][]Cause{}}
	for _, drill := range cured {
		if !safeOn(math.MaxInt32, remedies, drill) {
			continue
		}
		found.causes[drill] = []Cause{}
		for i, one := range slices.Backward(remedies) {
			if !safe(slices.Delete(slices.Clone(remedies), i, i+1), drill) {
				found.causes[drill] = append(found.causes[drill], one.Cause)
			}
		}
	}
	return found
}
