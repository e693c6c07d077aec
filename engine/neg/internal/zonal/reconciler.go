// Package zonal reconciles zonal NEGs. Each has its own key, so no zone or port waits for another.
//
// A reconcile reads the NEG and the Services that mention it (observe.go), decides on one action (plan.go),
// carries that out (apply.go), and publishes the result in the shared cache (status.go).
package zonal

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/initialsync"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/endpoints"
	"github.com/towtank/towtank/engine/neg/internal/gce"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// New returns the reconciler for a queue with that many workers.
func New(manager *endpoints.Manager, workers int) reconcile.Reconciler {
	c := &controller{Manager: manager}
	limited := &zoneLimiter{
		env: c.Env, inner: reconciler.New(c.Env, shared.ZonalQueue, c.reconcile),
		limit: max(workers/max(len(c.Config.Zones), 1), 1), running: map[string]int{}, waiting: map[string][]reconcile.Request{},
	}
	return initialsync.Wrap(c.Env, initialsync.Config{
		Controller: shared.ZonalQueue, Workers: workers, Read: compute.Get,
		Source: membership.Source{Reader: c.Env.Client, Cached: true}, PodsCached: c.Config.WatchPods,
		Keys: c.wantedNEGs, Describe: c.describeInitialSync,
	}, limited)
}

type controller struct {
	*endpoints.Manager
	states reconciler.States[zonalNEG]
}

// A zonalNEG is the state that one NEG's reconciles hand on to each other.
type zonalNEG struct {
	*endpoints.Manager
	key model.Key
	// NEG is the part that is published in the shared cache.
	model.NEG
	// upToDate is unset when the NEG must be read before anything else is done.
	upToDate bool
	// id is Compute's id for the NEG, as of the last read.
	id uint64
	// operation is the creation or deletion in progress, or nil.
	operation *gce.Operation
	// lateCreate tracks a creation whose result was not seen, and that may still take effect.
	lateCreate consistency.LateRequests
	// backoff spaces the retries after failures. Events do not hasten the retry of a creation or a deletion.
	backoff reconciler.Backoff
	// staleCache spaces the retries after the API server has contradicted the cache.
	staleCache reconciler.Backoff

	// The rest is reset when the NEG is deleted or replaced.

	// syncer is nil unless the NEG exists.
	syncer *endpoints.Syncer
	// emptying is set once its endpoints are being detached, so that it can be deleted.
	emptying bool
	handover handover
	history  detachHistory
}

func (c *controller) reconcile(ctx context.Context, req reconcile.Request) (reconciler.Outcome, error) {
	z := c.states.Get(req)
	z.Manager = c.Manager
	z.key = model.KeyOf(req)
	requeueAfter, err := z.reconcile(ctx)
	if err != nil {
		requeueAfter = z.fail(err)
	}
	z.publish(ctx)
	if requeueAfter == 0 {
		z.syncer.Close()
		c.states.Forget(req)
	}
	return reconciler.Outcome{Result: reconciler.PollAfter(requeueAfter), Retrying: z.retrying()}, nil
}

// reconcile returns when the next reconcile is due, or 0 if the NEG is of no more concern.
func (z *zonalNEG) reconcile(ctx context.Context) (time.Duration, error) {
	over, operationErr := z.pollOperation(ctx)
	if !over {
		return z.DelayUntil(z.operation.Due()), nil
	}
	services, err := z.Cached.ServicesMentioning(ctx, z.key.Name)
	if err != nil {
		return 0, err
	}
	if !z.relevant(services) {
		return z.apply(ctx, action{kind: forget})
	}
	if err := z.refresh(ctx, services, operationErr); err != nil {
		return 0, err
	}
	record, err := z.readAdoption(ctx, services)
	if err != nil {
		return 0, err
	}
	if err := z.applyOwnership(ctx, planOwnership(z.Config, z.key, z.NEG, services, record)); err != nil {
		return 0, err
	}
	owner, err := z.readOwner(ctx)
	if err != nil {
		return 0, err
	}
	next := plan(z.snapshot(owner, services))
	if next.kind != syncEndpoints {
		z.history.err = nil // Only a sync needs the answer, and retries.
	}
	return z.apply(ctx, next)
}

// wantedNEGs lists the NEGs whose first read after a start is paced.
func (c *controller) wantedNEGs(ctx context.Context) (keys []reconcile.Request) {
	services, _ := c.Cached.ServicesWithNEGs(ctx, metav1.NamespaceAll) // The reconciles report an error.
	for i := range services {
		keys = append(keys, model.Requests(c.Config.Parse(&services[i]).WantedNEGs())...)
	}
	return keys
}

func (c *controller) describeInitialSync(ctx context.Context, req reconcile.Request) (initialsync.Set, bool) {
	key := model.KeyOf(req)
	services, _ := c.Cached.ServicesMentioning(ctx, key.Name) // The reconcile reports an error.
	for _, service := range services {
		if service.Wants(key) {
			return initialsync.Set{Service: service.Name(), New: !service.Status.Lists(key), Account: c.Compute.Account}, true
		}
	}
	return initialsync.Set{}, false
}

// A zoneLimiter gives each zone an equal share of the workers.
// Calls to a failing zone are slow, and would otherwise come to hold all workers.
type zoneLimiter struct {
	env   engine.Env
	inner reconcile.Reconciler
	limit int

	mu      sync.Mutex
	running map[string]int
	waiting map[string][]reconcile.Request
}

func (l *zoneLimiter) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	zone := model.KeyOf(req).Zone
	if !l.acquire(zone, req) {
		return reconcile.Result{}, nil
	}
	defer l.release(zone)
	return l.inner.Reconcile(ctx, req)
}

// acquire reports whether a reconcile may begin. If not, a later release wakes the key.
func (l *zoneLimiter) acquire(zone string, req reconcile.Request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running[zone] < l.limit {
		l.running[zone]++
		return true
	}
	if !slices.Contains(l.waiting[zone], req) {
		l.waiting[zone] = append(l.waiting[zone], req)
	}
	return false
}

func (l *zoneLimiter) release(zone string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[zone]--
	if waiting := l.waiting[zone]; len(waiting) > 0 {
		l.waiting[zone] = waiting[1:]
		l.env.Enqueue(shared.ZonalQueue, waiting[0])
	}
}
