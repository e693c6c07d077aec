package targetgroup

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/instances"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/securitygroup"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
)

const (
	// nlbLongestPropagation is the longest that an NLB is said to route to a deregistered target. Users have
	// measured up to 180 s, and AWS support quotes 180 to 300 s. A rule that is revoked too soon loses requests.
	nlbLongestPropagation = 5 * time.Minute
	ruleRetentionMargin   = 15 * time.Second
)

// ruleRetention returns how long a target needs its rules after its deregistration.
func ruleRetention(b *binding) time.Duration {
	if isALB(ptr.Deref(b.Spec.TargetGroupProtocol, "")) {
		return albPropagation + ruleRetentionMargin
	}
	return nlbLongestPropagation + ruleRetentionMargin // Also if the protocol could not be looked up.
}

// A ruleRequest is one reconcile's request for security-group rules.
// It is submitted before the registrations, and again after them with what they have changed.
type ruleRequest struct {
	submit func() securitygroup.Status
	wait   ruleWait
}

func (r *bindingReconciler) requestRules(ctx context.Context, b *binding, state *bindingState, desired membership.Desired) ruleRequest {
	if b.Spec.Networking == nil {
		return ruleRequest{submit: func() securitygroup.Status { return r.rules.Withdraw(b, state.inherited) }}
	}
	request := securitygroup.Request{RetainFor: ruleRetention(b), Inherited: state.inherited}
	for _, w := range desired.Wanted {
		if target, hasGroups := r.ruleTarget(ctx, w); hasGroups {
			request.Desired = append(request.Desired, target)
		}
	}
	// Nodes are listed in any order, and the first failure is the one reported.
	slices.SortStableFunc(request.Desired, func(x, y securitygroup.Target) int { return x.Member.Compare(y.Member) })
	submit := func() securitygroup.Status {
		unwanted := maps.Collect(state.set.Known())
		for _, w := range desired.Wanted {
			delete(unwanted, w.Member)
		}
		justStarted := r.env.Clock.Now().Before(r.startedAt.Add(request.RetainFor))
		request.Leaving, request.Draining = planDeparting(unwanted, state.tracker.OwnedAtLastSync, justStarted)
		request.GroupRead = state.set.HasRead()
		request.Partial = desired.CacheIncomplete || !request.GroupRead
		return r.rules.Submit(b, request)
	}
	wait := planRuleWait(submit().PendingTargets, state.rulesPendingSince, r.env.Clock.Now())
	state.rulesPendingSince = wait.since
	return ruleRequest{submit, wait}
}

// finish submits the request again, and returns the reconcile's result with the status of the rules.
func (q ruleRequest) finish(outcome membership.Outcome, problem error) result {
	res := result{Outcome: outcome, problem: problem, rules: q.submit()}
	res.Recheck = reconciler.Sooner(res.Recheck, q.wait.recheck)
	res.rules.Pending = res.rules.Pending || len(q.wait.postponed) > 0
	return res
}

// releaseRules gives up the rules of a deleted binding whose targets are all deregistered. The rules are retained for as long as
// the load balancer may route to those targets. The status is pending while the binding must keep its finalizer.
// wait, if not 0, is the longest that this lasts.
func (r *bindingReconciler) releaseRules(ctx context.Context, b *binding, state *bindingState) (_ securitygroup.Status, wait time.Duration) {
	if b.Spec.Networking != nil {
		now := r.env.Clock.Now()
		state.emptiedAt = reconciler.Earlier(state.emptiedAt, now)
		until := state.emptiedAt.Add(ruleRetention(r.withProtocol(ctx, b, state)))
		needed, stored := r.rules.Retain(b, state.inherited, until)
		// Once the rules are stored, the binding goes, so that a new binding need not wait. Without a Service no new binding
		// is likely, and the controller may be the next thing to be uninstalled, which would leave the rules for good.
		service, _ := reconciler.Find[corev1.Service](ctx, r.env.Client, bindings.ServiceKey(b))
		if needed && (!stored || service == nil || service.DeletionTimestamp != nil) {
			return securitygroup.Status{Pending: true}, until.Sub(now)
		}
	}
	return r.rules.Withdraw(b, state.inherited), 0
}

// ruleTarget says how to find a target's network interface. It returns false if the interface has no security groups.
func (r *bindingReconciler) ruleTarget(ctx context.Context, w membership.Wanted) (target securitygroup.Target, hasGroups bool) {
	if w.Pod == nil {
		ref := securitygroup.InterfaceRef{Instance: instances.Ref{ID: w.ID, Zone: w.Zone}}
		return securitygroup.Target{Member: w.Member, Name: "instance " + w.ID, Interface: ref}, true
	}
	address, _ := netip.ParseAddr(w.ID) // The selector has parsed it.
	target = securitygroup.Target{Member: w.Member, Name: "pod " + w.Pod.Name, Interface: securitygroup.InterfaceRef{Address: address}}
	for c := range selection.Containers(w.Pod) {
		target.Ports = append(target.Ports, c.Ports...)
	}
	for _, branch := range vpcresources.Branches(w.Pod) {
		if branch.IPv4 == address || branch.IPv6 == address {
			target.Interface = securitygroup.InterfaceRef{ID: branch.ID}
			return target, true
		}
	}
	node, _ := reconciler.Find[corev1.Node](ctx, r.env.Client, client.ObjectKey{Name: w.Pod.Spec.NodeName})
	if node == nil {
		return target, true // The interface must be found by its address alone.
	}
	target.Interface, hasGroups = securitygroup.InterfaceOn(node, address)
	return target, hasGroups
}

func hasRuleWithoutPorts(b *binding) bool {
	return b.Spec.Networking != nil && slices.ContainsFunc(b.Spec.Networking.Ingress, func(rule v1beta1.IngressRule) bool { return len(rule.Ports) == 0 })
}
