package targetgroup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
)

// This file has the binding's own decisions, as pure functions.
// Package membership plans the registrations, and package securitygroup the rules.

// maxRuleWait is the longest that a registration waits for the target's security-group rules.
const maxRuleWait = 10 * time.Second

// planImmutable returns the immutable fields in force: from the bound-group annotation, or else from memory, or else from the spec.
// The remembered fields matter because kubectl replace removes the annotation along with an edit.
func planImmutable(b *binding, remembered bindings.Immutable, clusterVPC string) bindings.Immutable {
	fields := bindings.Specified(b)
	recorded, valid := bindings.Recorded(b)
	if valid && b.Generation > 1 {
		fields = recorded
	} else if remembered.UID == b.UID && remembered.Complete() {
		fields = remembered
	}
	if fields.VPCID == "" && b.Spec.VpcID == clusterVPC {
		fields.VPCID = clusterVPC // Setting the value that was implied is no edit.
	}
	return fields
}

// A ruleWait says which registrations wait for their security-group rules.
type ruleWait struct {
	// since holds since when each target's rules have been pending.
	since     map[membership.Member]time.Time
	postponed map[membership.Member]bool
	// recheck is when the first wait ends, or 0.
	recheck time.Duration
}

// planRuleWait postpones the targets whose rules are pending, each for at most [maxRuleWait].
// A target whose rules have failed is not pending, and is registered. It may have the rules already,
// from before the failure or because of another target, and without them it only fails its health checks.
func planRuleWait(pending []membership.Member, since map[membership.Member]time.Time, now time.Time) ruleWait {
	wait := ruleWait{since: map[membership.Member]time.Time{}, postponed: map[membership.Member]bool{}}
	for _, m := range pending {
		wait.since[m] = reconciler.Earlier(since[m], now)
		left := wait.since[m].Add(maxRuleWait).Sub(now)
		if left > 0 {
			wait.postponed[m] = true
			wait.recheck = reconciler.Sooner(wait.recheck, left)
		}
	}
	return wait
}

// planDeparting returns the group's unwanted targets that still need their rules: those still registered, and those draining.
// A deregistered target is no longer recorded as ours, so just after the controller starts, any draining target may be ours.
func planDeparting(unwanted map[membership.Member]membership.State, owned func(membership.Member) bool, justStarted bool) (leaving, draining []membership.Member) {
	for m, state := range unwanted {
		if state == membership.Draining && (justStarted || owned(m)) {
			draining = append(draining, m)
		} else if owned(m) {
			leaving = append(leaving, m)
		}
	}
	slices.SortFunc(leaving, membership.Member.Compare)
	slices.SortFunc(draining, membership.Member.Compare)
	return leaving, draining
}

// notReadyBecause returns why a reconcile that did not fail still leaves the binding not Ready, or nil.
func (r result) notReadyBecause() error {
	if r.rules.Err == nil {
		return cmp.Or(r.problem, r.noHealthyTargets)
	}
	return joinProblems(r.problem, engine.Failed(reasonFailedNetwork, r.rules.Err))
}

// tooEarlyForReady reports whether nothing is wrong, but changes are still waiting, so the status should stay as it is.
func tooEarlyForReady(b *binding, res result) bool {
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	isReady := ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == b.Generation
	return res.notReadyBecause() == nil && ((res.Queued || res.rules.Pending) && !isReady || len(res.Wait.Members) > 0)
}

// planReady returns the Ready condition, and the reconcile's failure if a retry could cure it.
func planReady(generation int64, res result, failure error) (ready metav1.Condition, retry error) {
	ready = metav1.Condition{
		Type: v1beta1.ConditionReady, ObservedGeneration: generation,
		Status: metav1.ConditionTrue, Reason: reasonReconciled, Message: "The target group matches the Service",
	}
	cause := cmp.Or(failure, res.notReadyBecause())
	if cause == nil {
		return ready, nil
	}
	ready.Status = metav1.ConditionFalse
	ready.Reason = engine.ProblemOf(cause, reasonFailedReconcile).Reason
	ready.Message = engine.Clip(cause.Error())
	if isStalled(cause) {
		return ready, nil
	}
	return ready, failure
}

// healthyTargetsProblem describes a group that depends on targets which it no longer wants, or that has lost all targets.
// The existing condition is what tells a later process that an empty group once had targets.
func healthyTargetsProblem(b *binding, outcome membership.Outcome) error {
	if err := outcome.Wait.Err(); err != nil {
		return engine.Stalled(membership.ReasonAwaitingReplacement, err)
	}
	if !outcome.Empty || !outcome.Used && !meta.IsStatusConditionFalse(b.Status.Conditions, membership.ConditionHealthyTargets) {
		return nil
	}
	remedy := "check the selector and the pods of Service " + b.Spec.ServiceRef.Name
	if bindings.TargetType(b) == v1beta1.TargetTypeInstance {
		remedy = "check spec.nodeSelector, and the nodes' readiness, labels and taints"
	}
	return engine.Stalled(membership.ReasonNoTargets, errors.New("the binding had targets, and has none left; unless that is intended, "+remedy))
}

// joinProblems keeps the first problem's reason, and both messages.
func joinProblems(a, b error) error {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return fmt.Errorf("%w; %w", a, b)
}
