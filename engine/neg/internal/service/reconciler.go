// Package service reconciles Services. From what the zonal NEGs have published in the shared cache,
// it keeps each Service's finalizer, status annotation, condition and Warnings. It calls no cloud API.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// warningInterval is the time between the events of a problem that lasts. Events expire, and most problems show nowhere else.
const warningInterval = 90 * time.Second

// New returns the reconciler. The durations are those of neg.Settings.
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

// apply carries out a plan, and returns when the next reconcile is due.
func (c *controller) apply(ctx context.Context, st *state, s snapshot, p actions) (time.Duration, error) {
	object := s.service.Object
	c.EnqueueNEGs(p.readNEGs...)
	requeueAfter := reconciler.Sooner(p.requeueAfter, c.emitWarnings(st, object, p.warnings))

	var conditionErr error
	if p.setCondition && st.patchedVersion != object.ResourceVersion {
		conditionErr = c.patchCondition(ctx, st, object, p.condition)
	}
	if st.patchedVersion == object.ResourceVersion {
		return requeueAfter, nil // The event of that patch brings the next reconcile.
	}
	err := cmp.Or(c.patchMetadata(ctx, st, s, p), conditionErr)
	st.writeErr = err
	if apierrors.IsConflict(err) {
		st.writeErr = nil
	}
	return reconciler.Sooner(requeueAfter, p.untilDeletionLimit), err
}

// emitWarnings returns when one of them must be repeated, or 0.
func (c *controller) emitWarnings(st *state, object *corev1.Service, warnings []model.Warning) time.Duration {
	var problems []reconciler.Warning
	degraded := false
	for _, w := range warnings {
		problems = append(problems, reconciler.Warning{Object: object, Reason: w.Reason, Message: w.Message})
		degraded = degraded || w.Reason == model.ReasonEnterDegraded
	}
	repeatAt := st.warnings.Report(c.Events, c.Env.Clock.Now(), warningInterval, problems...)
	if st.degraded && !degraded {
		c.Events.Event(object, corev1.EventTypeNormal, model.ReasonExitDegraded, "No endpoint is left out any more")
	}
	st.degraded = degraded
	if repeatAt.IsZero() {
		return 0
	}
	return c.DelayUntil(repeatAt)
}

// patchCondition makes the HealthyTargets condition report a warning, or removes it if that is empty.
func (c *controller) patchCondition(ctx context.Context, st *state, cached *corev1.Service, warning model.Warning) error {
	var problem error
	if warning.Reason != "" {
		problem = engine.Stalled(warning.Reason, errors.New(warning.Message))
	}
	conditions := slices.Clone(cached.Status.Conditions)
	if !membership.SetProblemCondition(c.Env, &conditions, hybridneg.ConditionHealthyTargets, cached.Generation, problem) {
		return nil
	}
	object := cached.DeepCopy()
	object.Status.Conditions = conditions
	if err := c.Env.Client.Status().Patch(ctx, object, reconciler.LockedPatch(cached)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating the conditions of Service %s: %w", client.ObjectKeyFromObject(cached), err)
	}
	st.patchedVersion = cached.ResourceVersion
	return nil
}

// patchMetadata writes the status annotation and the finalizer, once the adopted NEGs that rely on the old status are recorded.
func (c *controller) patchMetadata(ctx context.Context, st *state, s snapshot, p actions) error {
	if err := c.Adoptions.Record(ctx, s.service.Name(), p.recordAdoptions); err != nil {
		return err
	}
	for _, key := range p.recordAdoptions {
		if c.NEGs.Get(key) != s.negs[key] {
			c.EnqueueNEGs(key) // It may have been deleted meanwhile, and its entry must then go too.
		}
	}
	if p.status == nil && p.finalizer == s.service.HasFinalizer() {
		return nil
	}

	cached := s.service.Object
	object := cached.DeepCopy()
	switch {
	case p.status == nil:
	case len(p.status.Names) == 0:
		delete(object.Annotations, hybridneg.StatusAnnotation)
	default:
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, hybridneg.StatusAnnotation, p.status.String())
	}
	if p.finalizer {
		controllerutil.AddFinalizer(object, hybridneg.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(object, hybridneg.Finalizer)
	}
	if err := c.Env.Client.Patch(ctx, object, reconciler.LockedPatch(cached)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating Service %s: %w", s.service.Name(), err)
	}
	st.patchedVersion = cached.ResourceVersion
	if p.leftoverWarning != "" {
		c.Events.Event(cached, corev1.EventTypeWarning, model.ReasonSyncFailed, engine.Clip(p.leftoverWarning))
	}
	return nil
}
