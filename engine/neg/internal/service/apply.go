package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

// warningInterval is the time between the events of a problem that lasts. Events expire, and most problems show nowhere else.
const warningInterval = 90 * time.Second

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

// emitWarnings emits the Warning events that are due, and returns the delay until one must be repeated, or 0.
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

// patchCondition makes the HealthyTargets condition report a warning, or removes the condition if the warning is empty.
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
