package reconciler

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/towtank/towtank/engine"
)

// KeepNothing returns the [engine.Controller.Keeps] of a controller that reads no built-in kind from the cache.
// An empty list would make the cache keep every field.
func KeepNothing() []engine.Projection {
	return []engine.Projection{engine.Keep(&appsv1.Deployment{}, func(_, _ *appsv1.Deployment) {})}
}

// KeepKey copies one entry of a map into the trimmed object that the cache stores, beside the entries that other controllers keep.
func KeepKey[M ~map[K]V, K comparable, V any](to *M, from M, key K) {
	if value, has := from[key]; has {
		if *to == nil {
			*to = M{}
		}
		(*to)[key] = value
	}
}
