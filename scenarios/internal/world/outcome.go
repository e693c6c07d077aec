package world

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/api/vpcresources"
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

// Difference returns the first way in which o departs from a clean run's outcome,
// or "". To get to the same end with fewer changes is no departure. Nor is it to
// serve a pod that in the clean run ended before it was seen.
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

// ByController reports whether the request being served is the controllers'.
func (w *World) ByController() bool {
	caller := w.Kernel.Caller()
	return caller != nil && caller.UnderTest
}

// Outcome returns what the run has come to so far.
func (w *World) Outcome() Outcome {
	state := map[string]int{}
	for _, g := range w.ELBv2.Groups() {
		name := "a group that the controllers made"
		if _, applied := w.targetGroups[g.Name]; applied {
			name = g.Name
		}
		state["target groups"]++
		for _, t := range w.ELBv2.Targets(g.ARN) {
			state[fmt.Sprintf("%s targets in %s", t.State, name)]++
		}
	}
	for _, s := range w.Lattice.Services() {
		state[fmt.Sprintf("Lattice services named %s, in %v", *s.Name, slices.Sorted(slices.Values(w.serviceRecord(s).Networks)))]++
		for _, l := range w.Lattice.Listeners(s) {
			state[fmt.Sprintf("rules of %s:%d", *s.Name, *l.Port)] += len(w.Lattice.Rules(l))
		}
	}
	for _, n := range w.Lattice.ServiceNetworks() {
		state["service networks named "+*n.Name]++
	}
	for _, a := range w.Lattice.VPCAssociations() {
		state[fmt.Sprintf("VPC associations with %s, in groups %v", *a.ServiceNetworkName, a.SecurityGroupIds)]++
	}
	for _, s := range w.Lattice.Subscriptions() {
		state[fmt.Sprintf("subscriptions of %s to %s", w.Lattice.LoggedName(s), *s.DestinationArn)]++
	}
	for _, g := range w.Lattice.TargetGroups() {
		state["Lattice target groups named "+*g.Name]++
		for _, t := range w.Lattice.Targets(g) {
			state[fmt.Sprintf("%s targets in %s", t.Status, *g.Name)]++
		}
	}
	for _, n := range w.Compute.NEGs() {
		state[fmt.Sprintf("NEGs named %s in %s", n.Name, n.Zone)]++
		state["endpoints in the NEGs named "+n.Name] += len(w.Compute.Endpoints(n.Key))
	}
	for _, i := range w.EC2.Interfaces() {
		state[fmt.Sprintf("%s interfaces of type %s in groups %v", i.Status, i.Type, i.Groups)]++
		state["assigned addresses and prefixes"] += len(i.Assigned)
	}
	for _, r := range w.EC2.Rules() {
		state[fmt.Sprintf("rules for %s, described %q", r, r.Description)]++
	}
	for kind, object := range w.Server.All() {
		if !bookkeeping(kind.Kind, object) {
			state[describeObject(kind.Kind, object)]++
		}
	}
	return Outcome{State: state, Changes: maps.Clone(w.changes.all), ForPods: maps.Clone(w.changes.forPods), PodsGone: w.changes.podsGone}
}

// bookkeeping reports whether an object's existence depends on the way, not on the end.
func bookkeeping(kind string, object client.Object) bool {
	return kind == "EndpointSlice" || kind == "ReplicaSet" ||
		kind == "ConfigMap" && slices.Contains([]string{
			vpcresources.SweepConfigMap, vpcresources.DepartedConfigMap, hybridneg.AdoptionsConfigMap, v1beta1.RetainedRulesConfigMap,
		}, object.GetName())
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
