package world

import (
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/api/vpcresources"
	computeport "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
)

// An Outcome is what a run came to, in terms that timing does not decide: no
// addresses, no generated names. Both maps count things by their descriptions.
type Outcome struct {
	// State is what exists at the end.
	State map[string]int
	// Changes is what the controllers created and deleted on the way.
	Changes map[string]int
}

// Difference returns the first way in which o departs from a clean run's outcome,
// or "". To get to the same end with fewer changes is no departure.
func (o Outcome) Difference(clean Outcome) (what string, got, want int) {
	for _, what := range slices.Sorted(maps.Keys(o.Changes)) {
		if o.Changes[what] > clean.Changes[what] {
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

func (w *World) countChanges() {
	w.changes = map[string]int{}
	w.Server.Observe(func(c kube.Change) {
		switch {
		case !w.ByController() || bookkeeping(c.Kind.Kind, c.Object()):
		case c.Old == nil:
			w.changes[c.Kind.Kind+" objects created"]++
		case c.New == nil && c.Old.GetDeletionTimestamp() == nil,
			c.New != nil && c.Old.GetDeletionTimestamp() == nil && c.New.GetDeletionTimestamp() != nil:
			w.changes[c.Kind.Kind+" objects deleted"]++
		}
	})
	w.EC2.ObserveInterfaces(func(old, current *ec2.Interface) {
		switch {
		case !w.ByController():
		case old == nil:
			w.changes["network interfaces created"]++
		case current == nil:
			w.changes["network interfaces deleted"]++
		}
	})
	w.Lattice.ObserveWrites(func(write lattice.Write) {
		switch kind := path.Base(path.Dir(write.ARN[strings.LastIndex(write.ARN, ":")+1:])); {
		case !w.ByController():
		case write.Created:
			w.changes["Lattice "+kind+"s created"]++
		case write.Registered.IsValid():
			w.changes["Lattice targets registered"]++
		case write.Deregistered.IsValid():
			w.changes["Lattice targets deregistered"]++
		}
	})
	w.ELBv2.ObserveWrites(func(write elbv2.Write) {
		switch {
		case !w.ByController():
		case write.Created:
			w.changes["target groups created"]++
		case write.Deleted:
			w.changes["target groups deleted"]++
		default:
			w.changes["targets registered"] += len(write.Registered)
			w.changes["targets deregistered"] += len(write.Deregistered)
		}
	})
	w.Compute.ObserveWrites(w.countComputeChange)
}

// countComputeChange leaves out what a write repeats, as a caller that has crashed cannot know of its operations.
func (w *World) countComputeChange(write compute.Write) {
	switch {
	case write.Stage != compute.Effective:
	case write.Operation == computeport.Insert:
		w.changes["NEGs created"]++
	case write.Operation == computeport.Delete:
		w.changes["NEGs deleted"]++
	default:
		attached := map[netip.AddrPort]bool{}
		for _, e := range w.Compute.Endpoints(write.Key) {
			attached[e.Address] = !e.Draining
		}
		for _, address := range write.Endpoints {
			switch attaches := write.Operation == computeport.AttachNetworkEndpoints; {
			case attaches && !attached[address]:
				w.changes["network endpoints attached"]++
			case !attaches && attached[address]:
				w.changes["network endpoints detached"]++
			}
		}
	}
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
	return Outcome{State: state, Changes: maps.Clone(w.changes)}
}

// bookkeeping reports whether an object's existence depends on the way, not on the end.
func bookkeeping(kind string, object client.Object) bool {
	return kind == "EndpointSlice" || kind == "ReplicaSet" ||
		kind == "ConfigMap" && (object.GetName() == vpcresources.SightingsConfigMap || object.GetName() == hybridneg.AdoptionsConfigMap)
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
