package world

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

// This file collects the states that a run has reached, from which chaos testing reports its coverage over many runs.

func (w *World) observeCalls() {
	w.Kernel.ObserveCalls(func(c sim.CallRecord) {
		operation := c.API.Name + ":" + c.Name
		w.callCounts[operation]++
		switch {
		case c.Fault == "" && c.Result != sim.ResultOK:
			w.NoteReached("error " + c.Result)
		case c.Write && c.Result == sim.ResultOK:
			w.NoteReached("write " + operation)
		}
	})
	w.Manager.ObserveEvents(func(e kube.Event) { w.NoteReached("event " + e.Reason) })
}

// CallCounts returns how often the controllers have called each API:Operation.
func (w *World) CallCounts() map[string]int { return w.callCounts }

// NoteReached records that the run has been in a state, which is written as a category and a name.
func (w *World) NoteReached(state string) { w.reached.Insert(state) }

// ObserveWrites reports to fn each object of type T that the controllers create or update.
func ObserveWrites[T client.Object](w *World, fn func(T)) {
	w.Server.Observe(func(c kube.Change) {
		if object, ok := c.New.(T); ok && w.ByController() {
			fn(object)
		}
	})
}

// CoverGates records the states that the controllers give to the readiness gates whose types begin with a prefix.
func (w *World) CoverGates(prefix corev1.PodConditionType) {
	ObserveWrites(w, func(pod *corev1.Pod) {
		for _, c := range pod.Status.Conditions {
			if strings.HasPrefix(string(c.Type), string(prefix)) {
				w.NoteReached(strings.TrimSuffix("gate "+string(c.Status)+"/"+c.Reason, "/"))
			}
		}
	})
}

// Reached lists the states that the run has been in, each as a category and a name.
func (w *World) Reached() []string {
	for _, state := range w.ELBv2.StatesReached() {
		w.reached.Insert("target " + string(state))
	}
	for _, o := range w.Outages(0) {
		w.reached.Insert("outage " + string(o.Cause))
	}
	return sets.List(w.reached)
}
