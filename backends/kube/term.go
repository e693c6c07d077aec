package kube

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/towtank/towtank/engine"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// A declaration is the result of one call of the factory.
type declaration struct {
	controllers []engine.Controller
	// queues maps controllers' names to their queues. A standby has none.
	queues sync.Map
}

// declare calls the factory. Once ctx has ended, its controllers emit no events.
func (h *Host) declare(ctx context.Context) *declaration {
	d := &declaration{}
	d.controllers = h.factory(h.env(ctx, d))
	h.current.Store(d)
	return d
}

func (d *declaration) enqueue(controller string, key reconcile.Request) {
	if q, running := d.queues.Load(controller); running {
		q.(queue).Add(key)
	}
}

// lead runs the controllers whenever the guard permits. Each term starts with
// empty memory, as another controller has been at work since the last.
func (h *Host) lead(ctx context.Context) error {
	for {
		permit, granted := h.guard.await(ctx)
		if !granted {
			return nil
		}
		if err := h.serveTerm(ctx, permit); err != nil {
			return err
		}
	}
}

// serveTerm runs the controllers until either context ends. Passes end with the
// permit, but outlive ctx for a while, so that a shutdown cuts no change in two.
func (h *Host) serveTerm(ctx, permit context.Context) error {
	passes, abort := context.WithCancel(permit)
	defer abort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(passGrace, abort) })()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(permit, stop)()

	d := h.declare(passes)
	var built []controller.Controller
	for _, c := range d.controllers {
		running, err := h.build(passes, d, c)
		if err != nil {
			return fmt.Errorf("starting the %s controller: %w", c.Name, err)
		}
		built = append(built, running)
	}
	group, running := errgroup.WithContext(ctx)
	for _, c := range built {
		group.Go(func() error { return c.Start(running) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (h *Host) build(passes context.Context, d *declaration, c engine.Controller) (controller.Controller, error) {
	q := priorityqueue.New(c.Name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = c.RateLimiter() })
	d.queues.Store(c.Name, q)
	for _, key := range c.Start {
		q.Add(key)
	}
	built, err := controller.NewUnmanaged(c.Name, controller.Options{
		Reconciler: h.measured(passes, c), MaxConcurrentReconciles: c.Workers, Logger: h.log,
		NewQueue:           func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue { return q },
		SkipNameValidation: new(true), // Each term uses the names again.
	})
	if err != nil {
		return nil, err
	}
	for _, w := range c.Watches {
		if err := built.Watch(source.Kind(h.manager.GetCache(), w.Object, w.Handler, w.Predicates...)); err != nil {
			return nil, err
		}
	}
	return built, nil
}

// measured runs a controller's passes under ctx, and records how they end.
func (h *Host) measured(ctx context.Context, c engine.Controller) reconcile.Func {
	gauge := func(name, help string) engine.Instrument {
		return instrument(engine.Metric{Kind: engine.Gauge, Name: name, Help: help, Labels: []string{"controller"}})
	}
	lastSuccess := gauge("towtank_reconcile_last_success_timestamp_seconds", "When a pass last ended without an error, in Unix time.")
	failingKeys := gauge("towtank_reconcile_failing_keys", "Objects whose last pass failed, and is being retried.")
	failingKeys(0, c.Name)

	var mu sync.Mutex
	failing := sets.New[reconcile.Request]()
	return func(_ context.Context, key reconcile.Request) (reconcile.Result, error) {
		result, err := c.Reconciler.Reconcile(ctx, key)
		if ctx.Err() != nil {
			return reconcile.Result{}, nil // It was cut short, and the next term repeats it.
		}
		mu.Lock()
		defer mu.Unlock()
		if failing.Insert(key); err == nil {
			failing.Delete(key)
			lastSuccess(float64(time.Now().Unix()), c.Name)
		}
		failingKeys(float64(failing.Len()), c.Name)
		return result, err
	}
}
