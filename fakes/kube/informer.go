package kube

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/sim"
)

// An informer caches one kind. It gets the watch events in order, but after a delay.
type informer struct {
	*cache
	table *table
	// onlyName, if set, hides the objects of all other names.
	onlyName  string
	objects   map[types.NamespacedName]client.Object
	indexes   map[string]*index
	listeners []func(Change)

	inTransit []watchEvent
	timer     *sim.Timer
	// stuck keeps the simulation from being idle while a fault holds events back.
	stuck   sim.Hold
	waiting bool
	lost    bool // Events were dropped, so only a new list can catch up.
}

type watchEvent struct {
	Change
	due time.Duration
}

func (in *informer) activity() sim.Activity {
	return sim.Activity{What: "undelivered watch event for", Subject: in.table.kind.Kind}
}

func (in *informer) send(change Change) {
	if !in.holds(change.Object()) {
		return
	}
	in.inTransit = append(in.inTransit, watchEvent{change, in.kernel.Elapsed() + in.kernel.Draw(watchLag)})
	in.schedule()
}

func (in *informer) schedule() {
	switch {
	case in.timer.Pending() || in.waiting || !in.process.Alive():
	case len(in.inTransit) > 0:
		in.timer = in.kernel.Transition(in.inTransit[0].due-in.kernel.Elapsed(), in.activity(), in.deliver)
	case in.lost:
		in.timer = in.kernel.Transition(0, in.activity(), in.deliver)
	}
}

// holdFor keeps events back until a fault ends.
func (in *informer) holdFor(fault *sim.Injection) {
	fault.CountHit()
	in.waiting = true
	in.kernel.Begin(&in.stuck, in.activity())
	fault.OnEnd(in.resume)
}

func (in *informer) deliver() {
	if fault := in.kernel.WatchFault(in.table.kind.Kind); fault != nil {
		in.lost = in.lost || fault.Effect == sim.Drop
		in.holdFor(fault)
		return
	}
	if in.lost {
		in.relist()
		return
	}
	// Events that have queued up behind a slow one arrive together.
	for len(in.inTransit) > 0 && in.inTransit[0].due <= in.kernel.Elapsed() {
		next := in.inTransit[0]
		in.inTransit[0] = watchEvent{}
		in.inTransit = in.inTransit[1:]
		in.apply(next.Change)
	}
	in.schedule()
}

func (in *informer) resume() {
	in.waiting = false
	in.stuck.End()
	in.schedule()
}

// relist jumps to the present. Handlers see only the net change of each object.
func (in *informer) relist() {
	in.lost, in.inTransit = false, nil
	keys := slices.AppendSeq(slices.Collect(maps.Keys(in.objects)), maps.Keys(in.table.objects))
	slices.SortFunc(keys, compareKeys)
	for _, key := range slices.Compact(keys) {
		old, current := in.objects[key], in.table.objects[key]
		unchanged := old != nil && current != nil && old.GetResourceVersion() == current.GetResourceVersion()
		if change := (Change{Kind: in.table.kind, Old: old, New: current}); !unchanged && in.holds(change.Object()) {
			in.apply(change)
		}
	}
}

func (in *informer) apply(change Change) {
	key := client.ObjectKeyFromObject(change.Object())
	if change.New == nil {
		change.Old = in.trim(change.Old)
		delete(in.objects, key)
	} else {
		change.Old, change.New = in.objects[key], in.trim(change.New)
		in.objects[key] = change.New
	}
	in.process.Guard(func() {
		for _, x := range in.indexes {
			x.update(key, change.Old, change.New)
		}
		for _, listen := range in.listeners {
			listen(change)
		}
	})
}

func (in *informer) stop() {
	in.inTransit = nil
	in.timer.Stop()
	in.stuck.End()
}
