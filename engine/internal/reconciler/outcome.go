package reconciler

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
)

// An Outcome is how a reconcile ended, if it did not return an error.
type Outcome struct {
	reconcile.Result
	// Retrying is a failure that the controller retries on a timer of its own.
	// Returning it as an error would lose the key's other timers.
	Retrying error
}

// A Func reconciles one key. An error is retried with the work queue's backoff.
type Func func(ctx context.Context, key reconcile.Request) (Outcome, error)

var errPanicked = errors.New("the reconcile panicked")

// New returns the reconciler for the work queue of that name.
// A key counts as failing in the metrics, and as being retried in a simulation,
// whether its reconcile returned an error or set [Outcome.Retrying].
func New(env engine.Env, queue string, fn Func) reconcile.Reconciler {
	gauge := func(name, help string) engine.Instrument {
		return env.Instrument(engine.Metric{Kind: engine.Gauge, Name: name, Help: help, Labels: []string{"controller"}})
	}
	r := &measured{
		env:         env,
		queue:       queue,
		fn:          fn,
		failing:     sets.New[reconcile.Request](),
		lastSuccess: gauge("towtank_reconcile_last_success_timestamp_seconds", "When a reconcile last left nothing to retry, in Unix time."),
		failingKeys: gauge("towtank_reconcile_failing_keys", "Objects whose last reconcile failed in whole or in part, and is being retried."),
	}
	r.failingKeys(0, queue)
	return r
}

// measured wraps a [Func], and records its results in metrics.
type measured struct {
	env                      engine.Env
	queue                    string
	fn                       Func
	lastSuccess, failingKeys engine.Instrument

	mu      sync.Mutex
	failing sets.Set[reconcile.Request]
}

func (r *measured) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	failure := errPanicked
	defer func() { r.record(key, failure) }()
	outcome, err := r.fn(ctx, key)
	failure = cmp.Or(err, outcome.Retrying)
	if r.env.Retrying != nil {
		r.env.Retrying(r.queue, key, outcome.Retrying)
	}
	return outcome.Result, err
}

func (r *measured) record(key reconcile.Request, failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if failure != nil {
		r.failing.Insert(key)
	} else {
		r.failing.Delete(key)
		r.lastSuccess(float64(r.env.Clock.Now().Unix()), r.queue)
	}
	r.failingKeys(float64(r.failing.Len()), r.queue)
}
