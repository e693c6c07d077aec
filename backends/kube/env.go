package kube

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

// env returns the engine's environment for a real cluster.
func (h *Host) env(ctx context.Context, d *declaration) engine.Env {
	return engine.Env{
		Clock: clock{}, Rand: random{}, Client: h.manager.GetClient(), Live: h.live, Serves: h.serves,
		Events: func(source string) engine.Recorder {
			// Not the newer recorder: alerts and dashboards select core events by their source.
			return recorder{ctx, h.manager.GetEventRecorderFor(source)}
		},
		Log: h.log, Metrics: instrument, Parallel: parallel, Enqueue: d.enqueue,
	}
}

// serves reports whether the API server serves a kind. The answer is fixed for the life of the process,
// as the caches are built only once. If it cannot tell, it says yes, and [Cluster.checkWatches] reports why.
func (h *Host) serves(object client.Object) bool {
	kind := reflect.TypeOf(object)
	if _, asked := h.served[kind]; !asked {
		_, err := h.live.IsObjectNamespaced(object)
		h.served[kind] = !meta.IsNoMatchError(err)
	}
	return h.served[kind]
}

type clock struct{}

func (clock) Now() time.Time { return time.Now() }

func (clock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

type random struct{}

func (random) Int64N(n int64) int64 { return rand.Int64N(n) }

// parallel turns a panic into an error, as the manager does for a whole reconcile.
func parallel(ctx context.Context, fns ...func(context.Context) error) error {
	errs := make([]error, len(fns))
	var group sync.WaitGroup
	for i, fn := range fns {
		group.Go(func() {
			defer func() {
				if v := recover(); v != nil {
					errs[i] = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
				}
			}()
			errs[i] = fn(ctx)
		})
	}
	group.Wait()
	return errors.Join(errs...)
}
