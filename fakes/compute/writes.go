package compute

import (
	"net/netip"
	"slices"
	"time"

	"github.com/towtank/towtank/engine/cloud"
)

// A Stage is how far a write has come.
type Stage int

// The stages of a write. One whose operation fails never becomes effective.
const (
	Accepted Stage = iota
	// Effective is when the NEG changes. For a detachment, that is when draining begins.
	Effective
)

// A Write is a request that has become an operation. Changes made through the fake's own methods, such as [Fake.PutNEG], are not writes.
type Write struct {
	// Operation is the API call: Insert, Delete, AttachNetworkEndpoints or DetachNetworkEndpoints.
	Operation cloud.Operation
	Key       Key
	// Name is the operation's name, and is the same at each stage.
	Name       string
	Stage      Stage
	AcceptedAt time.Duration
	// Before is the NEG as it is when the write is reported, or nil if there is none.
	Before *NEG
	// Inserted is the NEG that an insertion asks for.
	Inserted NEG
	// Endpoints are those that the request attaches or detaches.
	Endpoints []netip.AddrPort
}

// ObserveWrites reports each later write to fn when it is accepted, and again just
// before it takes effect. [Fake.Endpoints] then still shows the state before it.
func (f *Fake) ObserveWrites(fn func(Write)) { f.observers = append(f.observers, fn) }

// Pending lists the writes whose operations are not done, oldest first.
func (f *Fake) Pending() (all []Write) {
	for _, o := range f.operations.running {
		all = append(all, f.report(o))
	}
	return all
}

func (f *Fake) notify(o *operation) {
	for _, observe := range f.observers {
		observe(f.report(o))
	}
}

func (f *Fake) report(o *operation) Write {
	w := o.Write
	w.Inserted = w.Inserted.clone()
	w.Endpoints = slices.Clone(w.Endpoints)
	if neg, exists := f.NEG(w.Key); exists {
		w.Before = &neg
	}
	return w
}
