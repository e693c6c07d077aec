package engine

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Env is a controller's only access to anything outside itself, cloud APIs aside. All of it is
// safe for use by several workers.
type Env struct {
	Clock Clock
	Rand  Rand

	// Client reads from caches, which lag, and writes to the API server.
	Client client.Client
	// Live reads from the API server. Absence from a cache is not evidence:
	// ask Live before destroying something because an object is missing.
	Live client.Reader

	// Serves reports whether the cluster served an object's kind and version when
	// the process began. It is for kinds whose CRDs are optional. Call it only in a [Factory].
	Serves func(client.Object) bool
	// Events returns the recorder for a source component.
	Events func(source string) Recorder
	Log    logr.Logger
	// Metrics is nil where nothing collects metrics; use [Env.Instrument].
	Metrics func(Metric) Instrument

	// Parallel runs the functions side by side and joins their errors, in order.
	Parallel func(ctx context.Context, fns ...func(context.Context) error) error
	// Enqueue adds a key to the work queue of the named controller.
	Enqueue func(controller string, key reconcile.Request)
	// Retrying, if not nil, is called at the end of a reconcile with the failure that the controller retries
	// on a timer of its own, or with nil. After a failure, a simulation counts that key as being retried.
	Retrying func(controller string, key reconcile.Request, failure error)
}

// A Clock tells the time and waits.
type Clock interface {
	Now() time.Time
	// Sleep returns after d, or with the context's error. It occupies a worker:
	// for a long wait, return RequeueAfter instead.
	Sleep(ctx context.Context, d time.Duration) error
}

// Rand is a source of random numbers, for jitter and identifiers.
type Rand interface {
	// Int64N returns a number in [0, n).
	Int64N(n int64) int64
}

// A Recorder emits Kubernetes events.
type Recorder interface {
	Event(object runtime.Object, eventType, reason, message string)
}

// Jitter returns a duration from low up to, but not beyond, high.
func (e Env) Jitter(low, high time.Duration) time.Duration {
	return low + time.Duration(e.Rand.Int64N(int64(high-low)+1))
}
