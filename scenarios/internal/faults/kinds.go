package faults

import (
	"github.com/towtank/towtank/fakes/sim"
)

// A Kind is a kind of fault.
type Kind string

// The kinds that are not named after an effect on calls.
const (
	Crash         Kind = "crash"
	Stop          Kind = "stop"
	StaleWatch    Kind = "staleWatch"
	DroppedWatch  Kind = "droppedWatch"
	Rewind        Kind = "rewind" // A cache that starts during the fault shows the state from when the fault began.
	StaleReads    Kind = "staleReads"
	Webhook       Kind = "webhook"
	OutsideChange Kind = "outsideChange" // A person or another tool edits or deletes a resource.
	LostMachine   Kind = "lostMachine"   // An instance is stopped or terminated.
	CutOff        Kind = "cutOff"        // Nodes lose their connection to the API server.
)

// Kinds lists every kind.
func Kinds() []Kind {
	return []Kind{
		Kind(sim.Error), Kind(sim.Throttle), Kind(sim.Delay), Kind(sim.LostReply),
		Kind(sim.CrashBefore), Kind(sim.CrashAfter), Kind(sim.CrashInFlight),
		Crash, Stop, StaleWatch, DroppedWatch, Rewind, StaleReads, Webhook, OutsideChange, LostMachine, CutOff,
	}
}

// KindOf returns the kind of an injected fault.
func KindOf(f sim.Fault) Kind {
	switch {
	case f.Webhook != "":
		return Webhook
	case f.Reads != "":
		return StaleReads
	case f.Effect == sim.Stale:
		return StaleWatch
	case f.Effect == sim.Drop:
		return DroppedWatch
	default:
		return Kind(f.Effect)
	}
}
