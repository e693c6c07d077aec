package lattice

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// This file holds what the passes over IAMAuthPolicies, AccessLogPolicies, VpcAssociationPolicies and ServiceNetworks share.

// The reasons of their events.
const (
	reasonReconciling     = "Reconciling"
	reasonReconciled      = "Reconciled"
	reasonFailedReconcile = "FailedReconcile"
)

// Reasons for which they are not Programmed.
const (
	reasonPending        = "Pending"
	reasonInvalid        = "Invalid"
	reasonReconcileError = "ReconcileError"
)

// A delay says why the cloud is not as an object asks.
type delay struct {
	reason, message string
	// brief is set if the cloud is on its way there, so that nobody has to act.
	brief bool
}

func inProgress() *delay {
	return &delay{reason: reasonPending, message: "Lattice is being changed", brief: true}
}

func obstructed(reason, format string, args ...any) *delay {
	return &delay{reason: reason, message: fmt.Sprintf(format, args...)}
}

// delayOf describes a failed call. A conflict or a missing resource only says that the cloud has changed since it was read.
func delayOf(failure error) *delay {
	if cloud.Code(failure) == codeConflict || isNotFound(failure) {
		return obstructed(reasonPending, "%v", failure)
	}
	return obstructed(reasonReconcileError, "%v%s", failure, remedy(failure))
}

// progress is what one pass over a key hands on to the next.
//
// A finalizer comes off only after a read that shows nothing left, and that began at
// least [consistency.RequestLanding] after the last creation which may have been sent. Otherwise:
//
//  1. A creation is sent, and times out, or the process ends.
//  2. The object is deleted.
//  3. A read shows nothing, so the finalizer is removed.
//  4. The creation takes effect, and no object is left to account for the resource.
type progress struct {
	backoff
	// createdAt is when the last creation ended. At first it is the time of the
	// key's first pass, which stands for whatever an earlier process has sent.
	createdAt time.Time
	wroteAt   time.Time
	// settled says that the reads of this pass show every creation.
	settled bool
	began   time.Time
}

func (p *progress) begin(now time.Time) {
	p.began = now
	p.createdAt = cmp.Or(p.createdAt, now)
	p.settled = now.Sub(p.createdAt) >= consistency.RequestLanding
}

// perform makes changes in order, up to the first that fails.
func (s *shared) perform(ctx context.Context, p *progress, actions []action) error {
	for _, a := range actions {
		err := a.apply(ctx, s)
		p.wroteAt = s.env.Clock.Now()
		switch a.(type) {
		case createNetwork, createVPCAssociation, createSubscription, putAuthPolicy, enableIAM:
			p.createdAt = p.wroteAt
		}
		if err != nil {
			return fmt.Errorf("cannot %s %s: %w", a.change().Action, a.change().Subject, err)
		}
	}
	return nil
}

// confirmModel fails unless live reads give the model that the cache gave.
func confirmModel[M any](s *shared, cached M, build func(view) (M, error)) error {
	live, err := build(s.live)
	if err == nil && !reflect.DeepEqual(live, cached) {
		return errCacheBehind
	}
	return err
}

// nextPass ends a pass that came to some delays, of which any may be nil, or to a failure of the cloud.
func (s *shared) nextPass(p *progress, failure error, delays ...*delay) (reconcile.Result, error) {
	if failure != nil && cloud.Classify(failure) != cloud.Refused {
		return reconcile.Result{}, failure
	}
	var again time.Duration
	switch {
	case s.opts.DryRun:
		return reconciler.PollAfter(s.driftDue()), nil
	case failure == nil && slices.ContainsFunc(delays, func(d *delay) bool { return d != nil && d.brief }):
		again = p.next(transitionPoll)
	case failure != nil || cmp.Or(delays...) != nil:
		again = p.next(obstaclePoll)
	default:
		p.reset()
		again = s.driftDue()
	}
	// A write that is late, or that a read has yet to show, is found by one more pass.
	for _, sent := range []time.Time{p.createdAt, p.wroteAt} {
		landed := sent.Add(consistency.RequestLanding)
		if p.began.Before(landed) {
			again = min(again, max(landed.Sub(s.env.Clock.Now()), time.Second))
		}
	}
	return reconciler.PollAfter(again), nil
}

// reportRejection is the whole pass of an object that is not accepted.
// Its timer is for a status that the cache shows as right, though a later write of ours has changed it.
func (s *shared) reportRejection(ctx context.Context, events engine.Recorder, object client.Object, conditions *[]metav1.Condition, why *rejection) (reconcile.Result, error) {
	return reconciler.PollAfter(s.driftDue()), s.writeVerdict(ctx, events, object, conditions, standing{rejection: why}, func() {})
}

// isReleased reports whether an object is being deleted, and no longer has a finalizer.
func isReleased(object client.Object, finalizer string) bool {
	return object.GetDeletionTimestamp() != nil && !controllerutil.ContainsFinalizer(object, finalizer)
}

// A standing is what the conditions Accepted and Programmed are to say.
type standing struct {
	rejection *rejection
	delay     *delay
}

// writeVerdict sets the two conditions, with what edit changes in the status, and records an event for what is new.
func (s *shared) writeVerdict(ctx context.Context, events engine.Recorder, object client.Object, conditions *[]metav1.Condition, v standing, edit func()) error {
	accepted := condition(object, gateway.PolicyConditionAccepted, true, gateway.PolicyReasonAccepted, "")
	programmed := condition(object, conditionProgrammed, true, conditionProgrammed, "")
	switch {
	case v.rejection != nil:
		accepted = condition(object, gateway.PolicyConditionAccepted, false, v.rejection.reason, v.rejection.message)
		programmed = condition(object, conditionProgrammed, false, reasonInvalid, "It is not accepted, and what it has made in Lattice stays as it is")
	case v.delay != nil:
		programmed = condition(object, conditionProgrammed, false, v.delay.reason, v.delay.message)
	}
	before := slices.Clone(*conditions)
	err := s.patchStatus(ctx, object, func() {
		s.env.SetCondition(conditions, accepted)
		s.env.SetCondition(conditions, programmed)
		edit()
	})
	if err != nil || reflect.DeepEqual(before, *conditions) {
		return err
	}
	earlier := meta.FindStatusCondition(before, accepted.Type)
	if earlier == nil || earlier.ObservedGeneration != object.GetGeneration() {
		events.Event(object, corev1.EventTypeNormal, reasonReconciling, "Started reconciling")
	}
	switch {
	case v.rejection != nil:
		events.Event(object, corev1.EventTypeWarning, reasonFailedReconcile, accepted.Message)
	case v.delay == nil:
		events.Event(object, corev1.EventTypeNormal, reasonReconciled, "Successfully reconciled")
	case v.delay.reason != reasonPending:
		events.Event(object, corev1.EventTypeWarning, reasonFailedReconcile, programmed.Message)
	}
	return nil
}

// annotatedTags returns the tags that an object's annotation asks for.
func annotatedTags(object client.Object) (tags, *rejection) {
	parsed, err := parseTags(object.GetAnnotations()[appnet.Tags])
	if err != nil {
		return parsed, rejected(gateway.PolicyReasonInvalid, "annotation %s: %v", appnet.Tags, err)
	}
	return parsed, nil
}

// retagging returns the action, if any, that gives a resource the tags that are wanted.
func retagging(arn, subject string, current, wanted tags) []action {
	set, remove := current.changes(wanted)
	if len(set)+len(remove) == 0 {
		return nil
	}
	return []action{retag{arn: arn, subject: subject, set: set, remove: remove}}
}

func (o Options) manages(t tags) bool { return t[appnet.ManagedByTag] == o.owner() }

// inAccount reports whether an ARN is of the controller's own account.
func (o Options) inAccount(arn string) bool { return strings.Contains(arn, ":"+o.AccountID+":") }
