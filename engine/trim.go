package engine

import (
	"reflect"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Projection is the part of one kind that a controller reads from the cache.
// Names, UID, versions, timestamps and labels are always part of it.
type Projection struct {
	Object client.Object
	// Copy copies the projected fields, and may do so shallowly. It must not modify from, which may be trimmed already.
	Copy func(to, from client.Object)
}

// Keep declares a projection with a typed function.
func Keep[T client.Object](object T, assign func(to, from T)) Projection {
	return Projection{Object: object, Copy: func(to, from client.Object) { assign(to.(T), from.(T)) }}
}

// Trimmer returns the function that cuts an object down to what the controllers
// keep of it, for the cache that they share. An object that one of them may need
// whole is returned as it is. Its result may be trimmed again, to no effect.
func Trimmer(controllers []Controller) func(client.Object) client.Object {
	kept := map[reflect.Type][]Projection{}
	for _, c := range controllers {
		for _, p := range c.Keeps {
			kind := reflect.TypeOf(p.Object)
			if !slices.ContainsFunc(controllers, func(other Controller) bool { return other.needsWhole(kind) }) {
				kept[kind] = append(kept[kind], p)
			}
		}
	}
	return func(whole client.Object) client.Object {
		kind := reflect.TypeOf(whole)
		if kept[kind] == nil {
			return whole
		}
		slim := reflect.New(kind.Elem()).Interface().(client.Object)
		copyIdentity(slim, whole)
		for _, p := range kept[kind] {
			p.Copy(slim, whole)
		}
		return slim
	}
}

func (c Controller) needsWhole(kind reflect.Type) bool {
	watches := slices.ContainsFunc(c.Watches, func(w Watch) bool { return reflect.TypeOf(w.Object) == kind })
	keeps := slices.ContainsFunc(c.Keeps, func(p Projection) bool { return reflect.TypeOf(p.Object) == kind })
	return len(c.Keeps) == 0 || watches && !keeps
}

func copyIdentity(to, from client.Object) {
	to.SetNamespace(from.GetNamespace())
	to.SetName(from.GetName())
	to.SetUID(from.GetUID())
	to.SetResourceVersion(from.GetResourceVersion())
	to.SetGeneration(from.GetGeneration())
	to.SetCreationTimestamp(from.GetCreationTimestamp())
	to.SetDeletionTimestamp(from.GetDeletionTimestamp())
	to.SetLabels(from.GetLabels())
}
