package targetgroup

import (
	"cmp"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
	"github.com/towtank/towtank/engine/targetgroup/internal/multicluster"
)

const targetsPerCall = 200

// A bindingState is what one reconcile of a binding hands on to the next.
type bindingState struct {
	uid     types.UID
	group   *elb.Group
	set     *membership.Set
	tracker *multicluster.Tracker
	gaps    preStopGaps
	// inherited says that an earlier process has served the binding.
	// confirmed says that an uncached read has since shown the cached binding to be current.
	inherited, confirmed bool
	cacheBackoff         reconciler.Backoff

	// immutable holds the values in use for the immutable fields, even if the spec was edited.
	// mustRecord says that they must be stored in the bound-group annotation.
	immutable  bindings.Immutable
	mustRecord bool
	// groupMissingSince is when the target group was first not found.
	groupMissingSince time.Time
	// groupSpec holds the group's own fields, once a spec has lacked them. A failed lookup is not repeated before groupSpecRetryAt.
	groupSpec        *v1beta1.TargetGroupBindingSpec
	groupSpecRetryAt time.Time

	// rulesPendingSince holds since when each target has waited for its security-group rules.
	rulesPendingSince map[membership.Member]time.Time
	// emptiedAt is when the last target of a deleted binding was known to be deregistered.
	emptiedAt time.Time

	// warnings are those emitted for warnedGeneration. An edit that leaves a problem in place gets its Warning again.
	warnings         reconciler.Warnings
	warnedGeneration int64
	// successEventDue is set while targets have changed, and no event has said so.
	successEventDue bool
	// prunedConditions are those that the API server dropped, because the CRD has no field for them.
	prunedConditions []metav1.Condition
}

func (r *bindingReconciler) newState(b *binding) bindingState {
	// The finalizer is added before the first write, so without it no earlier process has written to the group.
	var takenOverAt time.Time
	if hasFinalizer(b) {
		takenOverAt = r.startedAt
	}
	key := client.ObjectKeyFromObject(b)
	tracker := r.multiCluster.NewTracker(b.Spec.TargetGroupARN, takenOverAt)
	group := r.elb.NewGroup(b.Spec.TargetGroupARN, cmp.Or(b.Spec.VpcID, r.opts.VPCID), tracker)
	set := membership.NewSet(r.env, group, membership.Options{
		Name:               key.String(),
		ReplacementTimeout: r.opts.ReplacementTimeout,
		OnKept:             r.keptPods.For(reconcile.Request{NamespacedName: key}),
		AddWait:            group.AddWait,
		BatchSize:          targetsPerCall,
		MaxMembers:         r.opts.MaxTargets,
		Gate:               b.Gate(),
		AddedHealth: membership.Health{
			State:             membership.Checking,
			Reason:            string(elbtypes.TargetHealthReasonEnumRegistrationInProgress),
			Message:           "Target registration is in progress",
			FirstCheckPending: true,
		},
		InterimReason: string(elbtypes.TargetHealthReasonEnumInitialHealthChecking),
		GatePoll:      r.opts.GatePoll,
		IdlePoll:      r.opts.IdlePoll,
		DriftInterval: r.opts.DriftInterval,
		Metrics:       r.metrics,
		TakenOverAt:   takenOverAt,
	})
	return bindingState{
		uid: b.UID, group: group, set: set, tracker: tracker, inherited: hasFinalizer(b),
		gaps: preStopGaps{serving: map[membership.Member]departingPod{}},
	}
}
