package rehearsal

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// pick returns a if first is true, and b otherwise.
func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func filtered[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// distinct keeps the first of the items that have the same key.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := sets.New[K]()
	return slices.DeleteFunc(items, func(item T) bool {
		k := key(item)
		defer seen.Insert(k)
		return seen.Has(k)
	})
}
