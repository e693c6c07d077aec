package engine

import (
	"cmp"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The wait after a failed reconcile doubles from MinBackoff to MaxBackoff.
const (
	MinBackoff = 5 * time.Millisecond
	MaxBackoff = 2 * time.Minute
)

// A Factory declares controllers. It is called at every start of the process,
// so whatever it allocates is lost in a crash.
type Factory func(Env) []Controller

// A Controller declares a reconciler and everything that feeds it.
type Controller struct {
	Name       string
	Reconciler reconcile.Reconciler
	// Workers is how many keys are reconciled at once; 0 means 1.
	Workers int
	// MaxBackoff lowers the package's MaxBackoff for this controller.
	MaxBackoff time.Duration

	Watches []Watch
	Indexes []Index
	// Keeps, if not empty, promises that the controller reads no more than these fields of
	// the kinds listed, and reads no kind from the cache that it does not watch.
	Keeps []Projection
	// Start lists keys that are reconciled at start, with no event.
	Start []reconcile.Request
	Hooks []Hook
	// Health, if set, returns an error once only a restart would help. It is called
	// concurrently with the workers.
	Health func() error
}

// RateLimiter returns the backoff of the controller's queue.
func (c Controller) RateLimiter() workqueue.TypedRateLimiter[reconcile.Request] {
	limit := min(cmp.Or(c.MaxBackoff, MaxBackoff), MaxBackoff)
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](MinBackoff, limit)
}

// A Watch turns the changes of one kind into keys.
type Watch struct {
	Object     client.Object
	Handler    handler.EventHandler
	Predicates []predicate.Predicate
	// Name, if set, says that only the objects of that name matter.
	Name string
}

// OnlyName returns the one name to which a cache of the object's kind can be
// limited, or "" if some watch needs more.
func OnlyName(controllers []Controller, object runtime.Object) string {
	names := sets.New[string]()
	for _, c := range controllers {
		for _, w := range c.Watches {
			if reflect.TypeOf(w.Object) == reflect.TypeOf(object) {
				names.Insert(w.Name)
			}
		}
	}
	if names.Len() != 1 {
		return ""
	}
	return sets.List(names)[0]
}

// An Index lets cached lists of one kind select with [client.MatchingFields].
type Index struct {
	Object  client.Object
	Field   string
	Extract client.IndexerFunc
}

// IndexOf declares an index with a typed extractor.
func IndexOf[T client.Object](object T, field string, extract func(T) []string) Index {
	return Index{Object: object, Field: field, Extract: func(o client.Object) []string { return extract(o.(T)) }}
}
