// Package service reconciles Services. From what the zonal NEGs have published in the shared cache,
// it keeps each Service's finalizer, status annotation, condition and Warnings. It calls no cloud API.
package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// New returns the reconciler. The durations are described in neg.Settings.
func New(deps *shared.Deps, deletionLimit, retryDelay time.Duration) reconcile.Reconciler {
	c := &controller{Deps: deps, deletionLimit: deletionLimit, retryDelay: min(max(retryDelay, time.Second), engine.MaxBackoff)}
	return reconciler.New(deps.Env, shared.ServiceQueue, c.reconcile)
}

type controller struct {
	*shared.Deps
	deletionLimit, retryDelay time.Duration
	states                    reconciler.States[state]
}

// state is what one Service's reconciles hand on to each other.
type state struct {
	uid      types.UID
	warnings reconciler.Warnings
	// degraded says that the last reconcile reported endpoints left out by --enable-degraded-mode.
	degraded bool
	// loggedKeys are the keys of the status that have been logged for not being ports.
	loggedKeys []string
	// writeErr is the error of the last reconcile's writes, unless that was a conflict.
	writeErr error
	// patchedVersion is the resource version that our last patch replaced. A cache that still shows it is behind.
	patchedVersion string
}

func (c *controller) reconcile(ctx context.Context, req reconcile.Request) (reconciler.Outcome, error) {
	requeueAfter, err := c.reconcileService(ctx, req)
	if err != nil {
		requeueAfter = reconciler.Sooner(requeueAfter, c.retryDelay)
	}
	outcome := reconciler.Outcome{Result: reconciler.PollAfter(requeueAfter)}
	if err != nil && !apierrors.IsConflict(err) {
		c.Env.Log.Error(err, "retrying", "service", req.String())
		outcome.Retrying = err
	}
	return outcome, nil
}

func (c *controller) reconcileService(ctx context.Context, req reconcile.Request) (time.Duration, error) {
	service, err := c.Cached.Service(ctx, req.NamespacedName)
	if service.Object == nil {
		c.states.Forget(req)
		return 0, err
	}
	st := c.states.Get(req)
	if st.uid != service.Object.UID {
		*st = state{uid: service.Object.UID}
	}
	c.logUnknownKeys(st, service)
	observed, err := c.observe(ctx, st, service)
	if err != nil {
		return 0, err
	}
	return c.apply(ctx, st, observed, plan(observed))
}

func (c *controller) logUnknownKeys(st *state, service model.Service) {
	keys := slices.Sorted(maps.Keys(service.Status.UnknownEntries()))
	for _, key := range keys {
		if !slices.Contains(st.loggedKeys, key) {
			c.Env.Log.Info(fmt.Sprintf("the status has the key %q, which is no port; it is kept", key), "service", service.Name().String())
		}
	}
	st.loggedKeys = keys
}

func (c *controller) observe(ctx context.Context, st *state, service model.Service) (snapshot, error) {
	s := snapshot{
		now: c.Env.Clock.Now(), config: c.Config, deletionLimit: c.deletionLimit,
		service: service, released: sets.New[model.Key](), writeErr: st.writeErr,
	}
	wanted := service.WantedNEGs()
	// This comes before the snapshot of the NEGs, so that the snapshot has all that a finished resync found.
	s.awaitingResync = service.HasFinalizer() && len(wanted) == 0 && c.NEGs.AwaitFirstResync(service.Name())
	s.negs = c.NEGs.Snapshot(service.Name(), service.MentionedNEGs())
	for _, key := range wanted {
		ownerName := s.negs[key].Owner
		if ownerName == service.Name() || ownerName.Namespace != service.Name().Namespace {
			continue
		}
		owner, err := c.Cached.Service(ctx, ownerName)
		if err != nil {
			return s, err
		}
		if owner.Releases(key) {
			s.released.Insert(key)
		}
	}
	return s, nil
}
