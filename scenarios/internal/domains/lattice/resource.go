package lattice

import (
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A resource pairs a record (a scenario's view of a Lattice resource) with a function that deletes the resource.
// Lattice identifies most things by generated ids, which the records leave out.
type resource[T any] struct {
	record *T
	remove func() error
}

// removable returns a resource whose removal cannot fail.
func removable[T any](r *T, remove func()) resource[T] {
	return resource[T]{r, func() error {
		remove()
		return nil
	}}
}

// resourceKind declares a kind that can be deleted. A record that has gone since it was selected is skipped.
func resourceKind[T any](list func(*world.World) []resource[T], spec world.KindSpec[T]) world.Kind {
	spec.Delete = func(w world.Edit, selected *T) error {
		for _, r := range list(w.World) {
			if record.Describe(r.record) == record.Describe(selected) {
				return r.remove()
			}
		}
		return nil
	}
	return world.NewKind(func(w *world.World) []*T {
		return world.Map(list(w), func(r resource[T]) *T { return r.record })
	}, spec)
}
