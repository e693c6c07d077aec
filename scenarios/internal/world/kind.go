package world

import (
	"context"
	"reflect"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// An Access is a set of things that a scenario may do to a kind of record. Every kind can be selected.
// A record is anything in a scenario that is not a Kubernetes object, such as a target group.
type Access int

// The steps that change records.
const (
	Apply Access = 1 << iota
	Patch
	Delete
)

// An Edit is one step's change of a record. It runs in a simulated goroutine, so it may call the API server.
type Edit struct {
	*World
	Context context.Context
	// Fields is what the step itself gives. It is nil in a deletion.
	Fields *document.Node
}

// MergeInto sets those fields of a record that the step gives.
func (e Edit) MergeInto(r record.Record) error {
	return document.Options{Partial: true}.Decode(e.Fields, r, reflect.TypeOf(r).Elem().Name())
}

// A KindSpec says how records of type T behave. All of it is optional: with none, they can only be selected.
type KindSpec[T any] struct {
	// Put creates or updates a record, and lets scenarios apply and patch the kind.
	// It gets the present record, if there is one, with the step's fields merged in.
	Put func(Edit, *T) error
	// Present returns the record that those fields are merged into. Default: the listed one of that name, or else an empty one.
	Present func(w *World, name string) *T
	// Patch replaces Put in a patch step, for a kind that has no name. It gets the record that was selected.
	Patch func(Edit, *T) error
	// NoPatch refuses patch steps although there is a Put.
	NoPatch bool
	// Delete removes a listed record, and lets scenarios delete the kind.
	Delete func(Edit, *T) error
	// Validate holds the rules that a struct tag cannot state. It is called at loading, and in a patch most fields are unset.
	Validate func(*T, *document.Node) error
	// ValidateApply holds further rules, which a patch need not meet.
	ValidateApply func(*T, *document.Node) error
	// Revision changes whenever the list may have changed, so an expect step that is waiting lists again only then.
	// Default: the length of the trace.
	Revision func(*World) int64
	Traits   Traits
}

// Traits are what the loader and the runner need to know about a kind.
type Traits struct {
	// Log says that the records are a log of what the controllers did, which only grows until the next mark step.
	Log bool
	// InCluster says that the records describe the cluster, and nothing in the cloud.
	InCluster bool
	// IsBackendGroup says that a record is a load balancer's group of backends.
	// HasBackendGroup says that its field "group" names such a record, so the loader can catch a typo there.
	IsBackendGroup, HasBackendGroup bool
	// TraceWords pick the trace lines to show when a step about the kind fails. Default: those with its name.
	TraceWords []string
}

// A Kind is a kind of record, with its Go type erased. [NewKind] makes one.
type Kind interface {
	// Name is the kind's name in scenarios, which is that of its Type.
	Name() string
	Type() reflect.Type
	Access() Access
	Traits() Traits
	// List returns the records, leaving out the first skip records.
	List(w *World, skip int) []record.Record
	Revision(w *World) int64
	// Validate checks a record that was decoded from n, for a step that is to [Apply] or to [Patch] it.
	Validate(r record.Record, n *document.Node, step Access) error
	// Apply, Patch and Delete may be called only if Access allows it.
	Apply(e Edit) error
	Patch(e Edit, listed record.Record) error
	Delete(e Edit, listed record.Record) error
}

// NewKind declares the kind of the records that list returns.
func NewKind[T any](list func(*World) []*T, spec KindSpec[T]) Kind { return &kind[T]{list, spec} }

// NewSingleton declares a kind of which there is always exactly one record.
func NewSingleton[T any](get func(*World) *T, spec KindSpec[T]) Kind {
	spec.Present = func(w *World, _ string) *T { return get(w) }
	return NewKind(func(w *World) []*T { return []*T{get(w)} }, spec)
}

type kind[T any] struct {
	list func(*World) []*T
	spec KindSpec[T]
}

func (k *kind[T]) Name() string       { return k.Type().Name() }
func (k *kind[T]) Type() reflect.Type { return reflect.TypeFor[T]() }
func (k *kind[T]) Traits() Traits     { return k.spec.Traits }

func (k *kind[T]) Access() (access Access) {
	if k.spec.Put != nil {
		access |= Apply
	}
	if k.spec.Put != nil && !k.spec.NoPatch {
		access |= Patch
	}
	if k.spec.Delete != nil {
		access |= Delete
	}
	return access
}

func (k *kind[T]) List(w *World, skip int) []record.Record {
	return Map(k.list(w)[skip:], func(r *T) record.Record { return r })
}

func (k *kind[T]) Revision(w *World) int64 {
	if k.spec.Revision != nil {
		return k.spec.Revision(w)
	}
	return int64(w.Kernel.TraceLen())
}

func (k *kind[T]) Validate(r record.Record, n *document.Node, step Access) (err error) {
	if k.spec.Validate != nil {
		err = k.spec.Validate(r.(*T), n)
	}
	if err == nil && step == Apply && k.spec.ValidateApply != nil {
		err = k.spec.ValidateApply(r.(*T), n)
	}
	return err
}

func (k *kind[T]) Apply(e Edit) error { return k.put(e, e.Fields.TextAt("name")) }

func (k *kind[T]) Patch(e Edit, listed record.Record) error {
	if k.spec.Patch != nil {
		return k.spec.Patch(e, listed.(*T))
	}
	return k.put(e, record.Name(listed))
}

func (k *kind[T]) put(e Edit, name string) error {
	merged := k.present(e.World, name)
	if err := e.MergeInto(merged); err != nil {
		return err
	}
	return k.spec.Put(e, merged)
}

func (k *kind[T]) present(w *World, name string) *T {
	if k.spec.Present != nil {
		return k.spec.Present(w, name)
	}
	if name != "" {
		for _, r := range k.list(w) {
			if record.Name(r) == name {
				return r
			}
		}
	}
	return new(T)
}

func (k *kind[T]) Delete(e Edit, listed record.Record) error {
	if !k.spec.Traits.InCluster {
		e.cloudDeletedAt = new(e.Kernel.Elapsed())
	}
	return k.spec.Delete(e, listed.(*T))
}

// Map converts each item of a list, as from a fake's type to a record.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// State returns the simulation's one value of type T, which starts as the zero value.
// Each controller's scenario package keeps there, under a type of its own, whatever no fake API holds.
func State[T any](w *World) *T {
	key := reflect.TypeFor[T]()
	if w.state[key] == nil {
		w.state[key] = new(T)
	}
	return w.state[key].(*T)
}

// Stored returns the simulation's one map of values of type T, such as records by name.
func Stored[T any](w *World) map[string]T {
	stored := State[map[string]T](w)
	if *stored == nil {
		*stored = map[string]T{}
	}
	return *stored
}
