package consistency

import (
	"maps"
	"time"
)

// A Write is a change that the controller has made to one resource.
type Write[V any] struct {
	At time.Time
	// Value is the resource as it was written, unless it was Deleted.
	Value   V
	Deleted bool
}

// Writes holds the controller's last write to each resource, for as long as reads may not show it.
type Writes[K comparable, V any] map[K]Write[V]

// Put notes that a resource was created or changed.
func (w Writes[K, V]) Put(key K, value V, at time.Time) { w[key] = Write[V]{At: at, Value: value} }

// Remove notes that a resource was deleted.
func (w Writes[K, V]) Remove(key K, at time.Time) { w[key] = Write[V]{At: at, Deleted: true} }

// MayBeMissing reports whether a read that began at readAt, and lags by at most lag, may not show the write.
func (w Write[V]) MayBeMissing(readAt time.Time, lag time.Duration) bool {
	return readAt.Before(w.At.Add(lag))
}

// Expire forgets the writes that a read which began at readAt must show, given the most that it lags.
func (w Writes[K, V]) Expire(readAt time.Time, lag time.Duration) {
	maps.DeleteFunc(w, func(_ K, write Write[V]) bool { return !write.MayBeMissing(readAt, lag) })
}

// Overlay returns a copy of a read with the writes laid over it.
// If believe is not nil, it picks the writes that win over the read.
func (w Writes[K, V]) Overlay(read map[K]V, believe func(K, Write[V]) bool) map[K]V {
	corrected := make(map[K]V, len(read))
	maps.Copy(corrected, read)
	for key, write := range w {
		switch {
		case believe != nil && !believe(key, write):
		case write.Deleted:
			delete(corrected, key)
		default:
			corrected[key] = write.Value
		}
	}
	return corrected
}
