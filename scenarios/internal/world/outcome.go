package world

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
)

// An Outcome is what a run came to, in terms that timing does not decide: no
// addresses, no generated names. The maps count things by their descriptions.
type Outcome struct {
	// State is what exists at the end.
	State map[string]int
	// Changes is what the controllers created and deleted on the way.
	Changes map[string]int
	// ForPods is the part of Changes that the coming and going of pods accounts for.
	ForPods map[string]int
	// PodsGone is the number of pods that were removed.
	PodsGone int
}

// Difference returns the first way in which o differs from the outcome of a run without faults, or "".
// Reaching the same end with fewer changes does not count as a difference, nor does registering a pod
// that in the clean run was gone before the controller saw it.
func (o Outcome) Difference(clean Outcome) (what string, got, want int) {
	for _, what := range slices.Sorted(maps.Keys(o.Changes)) {
		allowed := min(max(o.ForPods[what]-clean.ForPods[what], 0), o.PodsGone)
		if o.Changes[what] > clean.Changes[what]+allowed {
			return what, o.Changes[what], clean.Changes[what]
		}
	}
	for _, what := range slices.Concat(slices.Sorted(maps.Keys(clean.State)), slices.Sorted(maps.Keys(o.State))) {
		if o.State[what] != clean.State[what] {
			return what, o.State[what], clean.State[what]
		}
	}
	return "", 0, 0
}

// ByController reports whether the request being served comes from the controllers under test.
func (w *World) ByController() bool {
	caller := w.Kernel.Caller()
	return caller != nil && caller.UnderTest
}

// ObserveOutcome has fn add to each [Outcome.State] what exists in the cloud.
func (w *World) ObserveOutcome(fn func(state map[string]int)) {
	w.outcomeObservers = append(w.outcomeObservers, fn)
}

// Outcome returns what the run has come to so far.
func (w *World) Outcome() Outcome {
	state := map[string]int{}
	for _, count := range w.outcomeObservers {
		count(state)
	}
	for kind, object := range w.Server.All() {
		if !w.isBookkeeping(kind.Kind, object) {
			state[describeObject(kind.Kind, object)]++
		}
	}
	return Outcome{State: state, Changes: maps.Clone(w.changes.all), ForPods: maps.Clone(w.changes.forPods), PodsGone: w.changes.podsGone}
}

// IgnoreConfigMaps leaves out of the outcome the ConfigMaps in which a controller keeps its notes.
func (w *World) IgnoreConfigMaps(names ...string) {
	w.ignoredConfigMaps = append(w.ignoredConfigMaps, names...)
}

// isBookkeeping reports whether two runs that end alike may still differ in whether they have an object.
func (w *World) isBookkeeping(kind string, object client.Object) bool {
	return kind == "EndpointSlice" || kind == "ReplicaSet" || kind == "ConfigMap" && slices.Contains(w.ignoredConfigMaps, object.GetName())
}

func describeObject(kind string, object client.Object) string {
	text := kind + " objects"
	if object.GetGenerateName() == "" {
		text += " named " + object.GetName()
	}
	if object.GetNamespace() != "" {
		text += " in " + object.GetNamespace()
	}
	if finalizers := object.GetFinalizers(); len(finalizers) > 0 {
		text += fmt.Sprint(" with finalizers ", slices.Sorted(slices.Values(finalizers)))
	}
	if status, has := object.GetAnnotations()[hybridneg.StatusAnnotation]; has {
		text += ", with the status " + status
	}
	if object.GetDeletionTimestamp() != nil {
		text += ", being deleted"
	}
	if ready := readiness(object); ready != "" {
		text += ", Ready=" + ready
	}
	return text
}

// readiness returns the status of an object's Ready condition, or "".
func readiness(object client.Object) string {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // Stored objects convert.
	conditions, _, _ := unstructured.NestedSlice(content, "status", "conditions")
	for _, c := range conditions {
		if c, ok := c.(map[string]any); ok && c["type"] == string(corev1.PodReady) {
			return fmt.Sprint(c["status"])
		}
	}
	return ""
}
