package kube

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/towtank/towtank/engine"
)

// A term is one unbroken period in which this replica may write. Each term builds the controllers anew.

// permitPoll is how often a waiting term or reconcile checks whether it may begin.
const permitPoll = 50 * time.Millisecond

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// A declaration holds the controllers that one call of the [engine.Factory] has built.
type declaration struct {
	controllers []engine.Controller
	// queues maps controllers' names to their queues. A standby has no queues.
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

// lead runs the controllers whenever this replica may write. Each term starts with no
// state, as another controller may have been at work since the last term, or etcd been restored.
func (h *Host) lead(ctx context.Context) error {
	for {
		term := h.awaitTerm(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err := h.serveTerm(ctx, term); err != nil {
			return err
		}
		h.declare(ctx) // The webhooks go on, with nothing of the term left.
	}
}

// awaitTerm waits until this replica may write, or ctx ends. It returns a context that ends with the term.
func (h *Host) awaitTerm(ctx context.Context) (term context.Context) {
	_ = wait.PollUntilContextCancel(ctx, permitPoll, true, func(context.Context) (bool, error) { // It fails only with ctx.
		term = h.permit.currentTerm()
		return h.MayWrite() == nil && term.Err() == nil, nil
	})
	return term
}

// serveTerm runs the controllers until either context ends. Reconciles end with the
// term, but outlive ctx for a while, so that a shutdown leaves no change half done.
func (h *Host) serveTerm(ctx, term context.Context) error {
	reconciling, abort := context.WithCancel(term)
	defer abort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, abort) })()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(term, stop)()

	d := h.declare(reconciling)
	var built []controller.Controller
	for _, c := range d.controllers {
		running, err := h.build(reconciling, d, c)
		if err != nil {
			return fmt.Errorf("starting the %s controller: %w", c.Name, err)
		}
		built = append(built, running)
	}
	group, running := errgroup.WithContext(ctx)
	for _, c := range built {
		group.Go(func() error { return c.Start(running) })
	}
	err := group.Wait()
	if ctx.Err() == nil && term.Err() == nil {
		return err
	}
	return nil
}

func (h *Host) build(reconciling context.Context, d *declaration, c engine.Controller) (controller.Controller, error) {
	q := priorityqueue.New(c.Name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = c.RateLimiter() })
	d.queues.Store(c.Name, q)
	for _, key := range c.Start {
		q.Add(key)
	}
	built, err := controller.NewUnmanaged(c.Name, controller.Options{
		Reconciler: h.withinTerm(reconciling, c.Reconciler), MaxConcurrentReconciles: c.Workers, Logger: h.log,
		NewQueue:           func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue { return q },
		SkipNameValidation: new(true), // Each term uses the names again.
	})
	if err != nil {
		return nil, err
	}
	for _, w := range c.Watches {
		informer, err := h.caches.GetCache().GetInformer(reconciling, w.Object, cache.BlockUntilSynced(false))
		if err != nil {
			return nil, err
		}
		if err := built.Watch(&source.Informer{Informer: &termInformer{informer, reconciling}, Handler: w.Handler, Predicates: w.Predicates}); err != nil {
			return nil, err
		}
	}
	return built, nil
}

// withinTerm runs reconciles with ctx, in place of their controller's context. No reconcile
// begins while its writes would be refused, as it might decide from a wrong cache.
func (h *Host) withinTerm(ctx context.Context, r reconcile.Reconciler) reconcile.Func {
	return func(own context.Context, key reconcile.Request) (reconcile.Result, error) {
		if h.MayWrite() != nil {
			h.awaitTerm(own)
		}
		if own.Err() != nil || ctx.Err() != nil {
			return reconcile.Result{}, nil // The next term repeats it.
		}
		result, err := r.Reconcile(log.IntoContext(ctx, log.FromContext(own)), key)
		if ctx.Err() != nil {
			return reconcile.Result{}, nil // It was cut short, and the next term repeats it.
		}
		return result, err
	}
}

// A termInformer outlives a term, and removes the term's handlers when the term ends.
type termInformer struct {
	cache.Informer
	term context.Context
}

func (i termInformer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, opts toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	added, err := i.Informer.AddEventHandlerWithOptions(handler, opts)
	if err == nil {
		context.AfterFunc(i.term, func() { _ = i.RemoveEventHandler(added) }) // It fails only for another informer's handler.
	}
	return added, err
}
