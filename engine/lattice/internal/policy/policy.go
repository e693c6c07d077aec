// Package policy reconciles IAMAuthPolicies, AccessLogPolicies, VpcAssociationPolicies and ServiceNetworks,
// writes the status of TargetGroupPolicies, and sets up --default-service-network.
//
// A finalizer comes off only after a read that shows nothing left, and that began when no creation
// could still take effect. Package consistency describes the race that this prevents.
package policy

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// The reasons of events.
const (
	reasonReconciling     = "Reconciling"
	reasonReconciled      = "Reconciled"
	reasonFailedReconcile = "FailedReconcile"
)

// reasonReconcileError is the general reason for which an object is not Programmed.
const reasonReconcileError = "ReconcileError"

// Declare returns the work queues that change Lattice, for those kinds that the cluster serves.
func Declare(d *shared.Deps) (all []engine.Controller) {
	if d.Cached.HasAuthPolicies {
		all = append(all, declareAuth(base{d, d.Env.Events("iam-auth-policy-controller")}))
	}
	if d.Env.Serves(&v1alpha1.ServiceNetwork{}) {
		all = append(all, declareNetworks(base{d, d.Env.Events("service-network-controller")}))
	}
	if d.Env.Serves(&v1alpha1.VpcAssociationPolicy{}) {
		all = append(all, declareVPC(base{d, d.Env.Events("vpc-association-policy-controller")}))
	}
	if d.Env.Serves(&v1alpha1.AccessLogPolicy{}) {
		all = append(all, declareAccessLogs(base{d, d.Env.Events("access-log-policy-controller")}))
	}
	return all
}

// base is what those queues have in common.
type base struct {
	*shared.Deps
	events engine.Recorder
}

func editedOrLostFinalizer() predicate.Predicate {
	return reconciler.OnUpdate(func(old, object client.Object) bool {
		return shared.Edited(old, object) || len(object.GetFinalizers()) < len(old.GetFinalizers())
	})
}

// state is what one reconcile of a key hands on to the next.
type state struct {
	poll shared.Poll
	// creations and writes track the requests that may still take effect, or be missing from reads.
	// creations also counts the key's first reconcile, which stands for whatever an earlier process has sent.
	creations, writes consistency.LateRequests
	// startedAt is when the present reconcile began. settled says that its reads show every creation.
	startedAt time.Time
	settled   bool
}

func (s *state) start(now time.Time) {
	if s.startedAt.IsZero() {
		s.creations.Add(now)
	}
	s.startedAt = now
	s.settled = s.creations.Settled(now)
}

// apply stops at the first action that fails.
func (b base) apply(ctx context.Context, s *state, actions ...action.Action) error {
	for _, a := range actions {
		err := a.Apply(ctx, b.API, b.Inventory)
		s.writes.Add(b.Env.Clock.Now())
		if a.Creates {
			s.creations.Add(b.Env.Clock.Now())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inProgress is the one problem that nobody has to act on.
func inProgress() *model.Problem {
	return model.Problemf(model.ReasonPending, "Lattice is being changed")
}

// callProblem describes a failed call.
func callProblem(failure error) *model.Problem {
	if api.IsOutdated(failure) {
		return model.Problemf(model.ReasonPending, "%v", failure)
	}
	return model.Problemf(reasonReconcileError, "%v%s", failure, api.Remedy(failure))
}

// schedule ends a reconcile, given its failed call and its objects' problems. Any of those may be nil.
func (b base) schedule(s *state, failure error, problems ...*model.Problem) (reconciler.Outcome, error) {
	var delay time.Duration
	switch {
	case failure != nil && cloud.Classify(failure) != cloud.Refused:
		return reconciler.Outcome{}, failure
	case b.Opts.DryRun:
		return reconciler.Outcome{Result: reconciler.PollAfter(b.NextDriftCheck()), Retrying: failure}, nil
	case failure == nil && slices.ContainsFunc(problems, func(p *model.Problem) bool { return ptr.Equal(p, inProgress()) }):
		delay = s.poll.Next(shared.TransitionPoll)
	case failure != nil || cmp.Or(problems...) != nil:
		delay = s.poll.Next(shared.BlockedPoll)
	default:
		s.poll = shared.Poll{}
		delay = b.NextDriftCheck()
	}
	// One more reconcile finds a write that is late, or that reads have yet to show.
	for _, late := range []consistency.LateRequests{s.creations, s.writes} {
		if !late.Settled(s.startedAt) {
			delay = min(delay, max(late.SettleDelay(b.Env.Clock.Now()), time.Second))
		}
	}
	return reconciler.Outcome{Result: reconciler.PollAfter(delay), Retrying: failure}, nil
}

// A status is what the conditions are to say. The zero value makes both true.
type status struct {
	// rejection is why the object is not Accepted, and problem why it is not Programmed.
	rejection, problem *model.Problem
}

// writeStatus sets the two conditions and makes the other edits. If a condition changes, it emits an event.
func (b base) writeStatus(ctx context.Context, object client.Object, conditions *[]metav1.Condition, s status, edits ...func()) error {
	if s.rejection != nil {
		s.problem = model.Problemf(model.ReasonInvalid, "It is not accepted, and what it has made in Lattice stays as it is")
	}
	before := slices.Clone(*conditions)
	err := b.PatchStatus(ctx, object, func() {
		b.Env.SetCondition(conditions, shared.Condition(object, gateway.PolicyConditionAccepted, s.rejection, ""))
		b.Env.SetCondition(conditions, shared.Condition(object, model.Programmed, s.problem, ""))
		for _, edit := range edits {
			edit()
		}
	})
	if err != nil || reflect.DeepEqual(before, *conditions) {
		return err
	}
	if old := meta.FindStatusCondition(before, string(gateway.PolicyConditionAccepted)); old == nil || old.ObservedGeneration != object.GetGeneration() {
		b.events.Event(object, corev1.EventTypeNormal, reasonReconciling, "Started reconciling")
	}
	switch {
	case s.problem == nil:
		b.events.Event(object, corev1.EventTypeNormal, reasonReconciled, "Successfully reconciled")
	case s.problem.Reason != model.ReasonPending:
		b.events.Event(object, corev1.EventTypeWarning, reasonFailedReconcile, engine.Clip(cmp.Or(s.rejection, s.problem).Message))
	}
	return nil
}

// reject is the whole reconcile of an object that is not accepted.
// The timer is for a status that looks right in the cache, although a later write of ours has changed it.
func (b base) reject(ctx context.Context, object client.Object, conditions *[]metav1.Condition, why *model.Problem) (reconciler.Outcome, error) {
	return shared.After(b.NextDriftCheck()), b.writeStatus(ctx, object, conditions, status{rejection: why})
}

// isReleased reports whether an object is being deleted, and has lost its finalizer.
func isReleased(object client.Object, finalizer string) bool {
	return object.GetDeletionTimestamp() != nil && !controllerutil.ContainsFinalizer(object, finalizer)
}

func userTags(object client.Object) (model.Tags, *model.Problem) {
	tags, err := model.UserTags(object)
	if err != nil {
		return tags, model.Problemf(model.ReasonInvalid, "annotation %s: %v", appnet.Tags, err)
	}
	return tags, nil
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// A target is what a policy applies to in Lattice: a Gateway's network, or a route's services.
type target struct {
	// network is a name or an id, and "" for a route.
	network string
	route   model.Ref
}

// namedTarget returns the target of a policy's targetRef, whether or not that is valid or exists.
func (b base) namedTarget(p v1alpha1.AttachedPolicy) target {
	ref := model.TargetOf(p)
	if ref.Kind == model.GatewayKind {
		return target{network: b.Opts.NetworkOf(ref.Name)}
	}
	return target{route: ref}
}

func targetNotFound(ref model.Ref) *model.Problem {
	return model.Problemf(gateway.PolicyReasonTargetNotFound, "%s does not exist; create it, or correct spec.targetRef", ref)
}

// resolveTarget checks a policy's targetRef. If that is valid, it returns the target even if the object is missing.
func (b base) resolveTarget(ctx context.Context, from cluster.Reader, p v1alpha1.AttachedPolicy) (_ target, rejection *model.Problem, _ error) {
	if invalid := model.ValidateTarget(p); invalid != nil {
		return target{}, invalid, nil
	}
	ref := model.TargetOf(p)
	if ref.Kind != model.GatewayKind {
		route, err := from.FindOwner(ctx, ref)
		if route == nil {
			rejection = targetNotFound(ref)
		}
		return b.namedTarget(p), rejection, err
	}
	g, err := reconciler.Find[gateway.Gateway](ctx, from, ref.ObjectKey)
	if g == nil {
		return b.namedTarget(p), targetNotFound(ref), err
	}
	managed, err := from.ManagesGateway(ctx, g)
	if !managed {
		rejection = model.Problemf(gateway.PolicyReasonTargetNotFound, "the class %s of %s is missing, or is not one of %s; correct the class, or spec.targetRef",
			g.Spec.GatewayClassName, ref, appnet.ControllerName)
	}
	return b.namedTarget(p), rejection, err
}

// sameTarget reports whether two targets are the same, even if one names a network by its id and the other by its name.
func (b base) sameTarget(x, y target) bool {
	if x == y || x.network == "" || y.network == "" {
		return x == y
	}
	return slices.ContainsFunc(b.Inventory.Networks(), func(n api.Network) bool { return n.Is(x.network) && n.Is(y.network) })
}

// resourcesOf returns a target's network, or its services with the newest last. The error says why there is no such network.
func (b base) resourcesOf(t target) (all []api.Resource, err error) {
	if t.network != "" {
		n, err := api.PickNetwork(b.Inventory.Networks(), t.network)
		if err != nil {
			return nil, err
		}
		return []api.Resource{n.Resource()}, nil
	}
	services := b.Inventory.Services(func(s api.ServiceSummary) bool { return b.Opts.OwnsService(t.route, s.Tags) })
	slices.SortStableFunc(services, func(x, y api.ServiceSummary) int { return x.CreatedAt.Compare(y.CreatedAt) })
	for _, s := range services {
		all = append(all, s.Resource())
	}
	return all, nil
}

// watchTargets wakes the policies of a kind when a Gateway, a GatewayClass or a route changes that they may be for.
// With acrossGateways, a change of one Gateway wakes the policies of all Gateways, as Gateways of several namespaces can stand for one network.
func (b base) watchTargets(kind client.ObjectList, acrossGateways bool) []engine.Watch {
	forGateways := shared.MapTo(b.Deps, kind, func(_ client.Object, p v1alpha1.AttachedPolicy) bool { return p.Target().Kind == model.GatewayKind })
	forTarget := shared.MapTo(b.Deps, kind, func(target client.Object, p v1alpha1.AttachedPolicy) bool {
		return model.TargetOf(p).ObjectKey == client.ObjectKeyFromObject(target)
	})
	forGateway := forTarget
	if acrossGateways {
		forGateway = forGateways
	}
	all := []engine.Watch{shared.WatchEdits(&gateway.Gateway{}, forGateway), shared.WatchEdits(&gateway.GatewayClass{}, forGateways)}
	for _, t := range b.Cached.Owners {
		all = append(all, shared.WatchEdits(t.Object, forTarget))
	}
	return all
}
