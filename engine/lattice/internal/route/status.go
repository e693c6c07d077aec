package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// writeStatus updates our entries in the object's status. Other controllers' entries keep their content and their order.
func (r *reconciliation) writeStatus(ctx context.Context, noTargets error) error {
	if r.owner.Deleting() {
		return nil
	}
	if export, isExport := r.owner.Object.(*v1alpha1.ServiceExport); isExport {
		return r.writeExportStatus(ctx, export, noTargets)
	}
	status := r.owner.Status
	return r.patchOwner(ctx, r.PatchStatus, func() {
		status.Parents = slices.DeleteFunc(status.Parents, func(s gateway.RouteParentStatus) bool {
			return s.ControllerName == appnet.ControllerName && !slices.ContainsFunc(r.desired.Parents, func(p model.Parent) bool { return reflect.DeepEqual(p.Ref, s.ParentRef) })
		})
		for _, parent := range r.desired.Parents {
			i := slices.IndexFunc(status.Parents, func(s gateway.RouteParentStatus) bool {
				return s.ControllerName == appnet.ControllerName && reflect.DeepEqual(parent.Ref, s.ParentRef)
			})
			if i < 0 {
				i = len(status.Parents)
				status.Parents = append(status.Parents, gateway.RouteParentStatus{ParentRef: parent.Ref, ControllerName: appnet.ControllerName})
			}
			r.setConditions(&status.Parents[i].Conditions, parent, noTargets)
		}
	})
}

func (r *reconciliation) setConditions(conditions *[]metav1.Condition, parent model.Parent, noTargets error) {
	object := r.owner.Object
	set := func(kind gateway.RouteConditionType, problem *model.Problem) {
		// A problem that only Lattice can show stays in the status until Lattice has been read again.
		old := meta.FindStatusCondition(*conditions, string(kind))
		if problem != nil || r.plan.CloudRead || old == nil || old.ObservedGeneration != object.GetGeneration() {
			r.Env.SetCondition(conditions, shared.Condition(object, kind, problem, ""))
		}
	}
	rejection := cmp.Or(r.plan.Rejection, r.plan.DomainConflicts[parent.Network], r.plan.Omission)
	set(gateway.RouteConditionAccepted, cmp.Or(parent.Rejection, rejection))
	set(gateway.RouteConditionResolvedRefs, r.plan.Unresolved)
	if problem := r.notProgrammed(parent); problem != nil || rejection == nil {
		set(model.Programmed, problem)
	} else {
		message := "The route is not accepted as a whole, and is served as far as Lattice can"
		if r.plan.KeepsLiveRules {
			message = "The route is not accepted, so its service keeps the rules that it had"
		}
		r.Env.SetCondition(conditions, shared.Condition(object, model.Programmed, nil, rejection.WithDetail(message)))
	}
	if r.failure == nil && r.plan.CloudRead {
		membership.SetProblemCondition(r.Env, conditions, membership.ConditionHealthyTargets, object.GetGeneration(), noTargets)
	}
}

// notProgrammed returns why Lattice does not serve the route for one parent, or nil.
func (r *reconciliation) notProgrammed(parent model.Parent) *model.Problem {
	blocker := cmp.Or(r.plan.Blocker, r.plan.JoinErrors[parent.Network])
	switch {
	case r.failure != nil:
		return model.Problemf(reasonFailedDeploy, "%v", r.failure)
	case !r.plan.Done() && blocker != nil:
		return model.Problemf(model.ReasonPending, "Lattice is being changed, but %v", blocker)
	case r.plan.MoveWait != "":
		return model.Problemf(model.ReasonPending, "Lattice is being changed: %s", r.plan.MoveWait)
	case !r.plan.Done():
		return model.Problemf(model.ReasonPending, "Lattice is being changed")
	case blocker != nil:
		return model.Problemf(reasonFailedDeploy, "%v", blocker)
	case parent.Rejection != nil || !r.plan.WantsService:
		return model.Problemf(model.ReasonInvalid, "%s", r.plan.Rejection.WithDetail("The route is not accepted, and has no service here"))
	default:
		return nil
	}
}

// targetsProblem returns what the condition HealthyTargets is to report:
// the groups that have lost all their targets, or else a group that is waiting for healthy targets.
func (r *reconciliation) targetsProblem() error {
	var emptied []string
	var waiting error
	if r.plan.MoveStalled {
		waiting = engine.Stalled(membership.ReasonAwaitingReplacement, errors.New(r.plan.MoveWait))
	}
	for _, g := range r.plan.KeptGroups {
		if r.statusSaysEmpty(g) {
			// Only the status can tell a new process that an empty group once had targets.
			r.Inventory.EditGroup(g.ID, func(stored *inventory.Group) {
				stored.Occupancy.Used = true
				stored.Occupancy.Empty = stored.Occupancy.Empty || !stored.Occupancy.Known
				g = *stored
			})
		}
		switch {
		case g.Occupancy.Emptied():
			emptied = append(emptied, g.Name)
		case g.Occupancy.Wait != "" && waiting == nil:
			waiting = engine.Stalled(membership.ReasonAwaitingReplacement, fmt.Errorf("target group %s: %s", g.Name, g.Occupancy.Wait))
		}
	}
	if len(emptied) > 0 {
		return engine.Stalled(membership.ReasonNoTargets, fmt.Errorf(
			"target group %s had targets, and has none left; unless that is intended, check the selector and the pods of its Service", strings.Join(emptied, " and ")))
	}
	serviceMissing := r.desired.Kind == model.ExportKind && r.desired.Managed && len(r.desired.Groups) == 0
	if serviceMissing && len(r.Inventory.GroupsOf(r.desired.Ref))+len(r.targetsConditions()) > 0 {
		return engine.Stalled(membership.ReasonNoTargets, fmt.Errorf("the export had targets, and has none left, as Service %s is gone", r.owner.ExportedService()))
	}
	return waiting
}

// statusSaysEmpty reports whether a HealthyTargets condition already names the group as having lost all its targets.
func (r *reconciliation) statusSaysEmpty(g inventory.Group) bool {
	return slices.ContainsFunc(r.targetsConditions(), func(c metav1.Condition) bool {
		return c.Reason == membership.ReasonNoTargets && strings.Contains(c.Message, g.Name)
	})
}

// targetsConditions returns the HealthyTargets conditions in the object's status: one for each parent of a route, or a ServiceExport's only one.
func (r *reconciliation) targetsConditions() (all []metav1.Condition) {
	for _, s := range r.owner.OurStatuses() {
		all = append(all, s.Conditions...)
	}
	if export, isExport := r.owner.Object.(*v1alpha1.ServiceExport); isExport {
		for _, c := range export.Status.Conditions {
			all = append(all, metav1.Condition{
				Type: c.Type, Status: c.Status, Reason: ptr.Deref(c.Reason, ""), Message: ptr.Deref(c.Message, ""),
				LastTransitionTime: ptr.Deref(c.LastTransitionTime, metav1.Time{}),
			})
		}
	}
	return slices.DeleteFunc(all, func(c metav1.Condition) bool { return c.Type != membership.ConditionHealthyTargets })
}

// writeExportStatus patches the object itself, as its CRD has no status subresource.
func (r *reconciliation) writeExportStatus(ctx context.Context, export *v1alpha1.ServiceExport, noTargets error) error {
	conditions := r.targetsConditions()
	if r.failure != nil || !r.plan.CloudRead || !membership.SetProblemCondition(r.Env, &conditions, membership.ConditionHealthyTargets, 0, noTargets) {
		return nil
	}
	err := r.patchOwner(ctx, r.Patch, func() {
		export.Status.Conditions = slices.DeleteFunc(export.Status.Conditions, func(c v1alpha1.ServiceExportCondition) bool { return c.Type == membership.ConditionHealthyTargets })
		for _, c := range conditions {
			export.Status.Conditions = append(export.Status.Conditions, v1alpha1.ServiceExportCondition{
				Type: c.Type, Status: c.Status, Reason: &c.Reason, Message: &c.Message, LastTransitionTime: &c.LastTransitionTime,
			})
		}
	})
	if err == nil {
		r.events.generation = export.Generation // The patch has raised it, but the spec is the same.
	}
	return err
}

// The reasons of events.
const (
	reasonReconcile          = "Reconcile"
	reasonDeployed           = "DeploySucceed"
	reasonRetry              = "Retry-Reconcile"
	reasonFailedAddFinalizer = "FailedAddFinalizer"
	reasonFailedBuild        = "FailedBuildModel"
	reasonFailedDeploy       = "FailedDeployModel"
	reasonDetached           = "ServiceDetached"
)

// reminderInterval is the time between Warnings of a deletion that is to come. The API server keeps an event for an hour.
const reminderInterval = 30 * time.Minute

// eventState is what events have said about one generation of an object, so that polls do not repeat it.
type eventState struct {
	uid                 k8stypes.UID
	generation          int64
	waiting, succeeded  bool
	problems, reminders reconciler.Warnings
	nextReminder        time.Time
}

func (r *reconciliation) recorder() engine.Recorder {
	return r.Env.Events(strings.ToLower(string(r.owner.Kind)))
}

func (r *reconciliation) event(kind, reason, message string) {
	r.recorder().Event(r.owner.Object, kind, reason, engine.Clip(message))
}

// startGeneration resets the key's waits and emits an event, if the object's spec is new.
func (r *reconciliation) startGeneration() {
	if r.owner == nil || r.events.uid == r.owner.Object.GetUID() && r.events.generation == r.owner.Object.GetGeneration() {
		return
	}
	r.events = eventState{uid: r.owner.Object.GetUID(), generation: r.owner.Object.GetGeneration()}
	r.move = moveState{}
	r.noRoomToFailClosed = false
	r.poll = shared.Poll{}
	if s := r.desired.Service; s != nil {
		r.Env.Log.V(1).Info("built a model", "object", r.owner.String(), "service", s.Name,
			"networks", s.Networks, "listeners", len(s.Listeners), "rules", len(s.Rules), "groups", len(r.desired.Groups))
	}
	if r.owner.Deleting() {
		r.event(corev1.EventTypeNormal, reasonReconcile, "Deleting Reconcile")
	} else {
		r.event(corev1.EventTypeNormal, reasonReconcile, "Adding/Updating Reconcile")
	}
}

// report writes the status and emits the events for the reconcile's result.
func (r *reconciliation) report(ctx context.Context) error {
	if !r.writesToOwner() || r.failure == nil && r.plan.Done() && r.releasing() {
		return nil
	}
	noTargets := r.targetsProblem()
	if err := r.writeStatus(ctx, noTargets); err != nil {
		return err
	}
	r.reportProgress(noTargets)
	now := r.Env.Clock.Now()
	// The reminder has the time of deletion, which moves until it has been recorded in a tag. That is no reason to repeat it.
	if r.plan.CloudRead && (r.plan.Detached == "" || !now.Before(r.events.nextReminder)) {
		r.events.nextReminder = r.events.reminders.Report(r.recorder(), now, reminderInterval, r.deletionReminder()...)
	}
	if r.failure != nil {
		r.events.problems = reconciler.Warnings{} // Each failed attempt is reported, so that the event counts them.
	}
	r.events.problems.Report(r.recorder(), now, 0, r.worstProblem(noTargets)...)
	return nil
}

func (r *reconciliation) reportProgress(noTargets error) {
	waiting := r.failure == nil && r.plan.Wait != ""
	noProblem := cmp.Or(r.failure, r.plan.AnyBlocker(), noTargets) == nil && cmp.Or(r.plan.Rejection, r.plan.Omission) == nil
	succeeded := noProblem && r.plan.Done() && (r.plan.WantsService || len(r.desired.Groups) > 0)
	if waiting && !r.events.waiting {
		r.event(corev1.EventTypeNormal, reasonRetry, "retry reconcile... "+r.plan.Wait)
	}
	if succeeded && !r.events.succeeded {
		r.event(corev1.EventTypeNormal, reasonDeployed, "Adding/Updating reconcile Done!")
	}
	r.events.waiting = waiting
	r.events.succeeded = succeeded
}

func (r *reconciliation) warning(reason, message string) []reconciler.Warning {
	return []reconciler.Warning{{Object: r.owner.Object, Reason: reason, Message: message}}
}

// worstProblem returns at most one Warning.
func (r *reconciliation) worstProblem(noTargets error) []reconciler.Warning {
	if err := cmp.Or(r.failure, r.plan.AnyBlocker()); err != nil {
		return r.warning(reasonFailedDeploy, err.Error())
	}
	var noParent *model.Problem
	if r.desired.Service == nil && len(r.desired.Parents) > 0 {
		noParent = r.desired.Parents[0].Rejection
	}
	if p := cmp.Or(r.plan.Rejection, noParent, r.plan.Omission, r.plan.Unresolved); p != nil {
		return r.warning(reasonFailedBuild, p.Reason+": "+p.WithDetail(p.Message))
	}
	if noTargets != nil {
		return r.warning(engine.ProblemOf(noTargets, "").Reason, noTargets.Error())
	}
	return nil
}

func (r *reconciliation) deletionReminder() []reconciler.Warning {
	if r.plan.Detached == "" {
		return nil
	}
	return r.warning(reasonDetached, fmt.Sprintf(
		"no Gateway of this controller accepts the route, so its service %s is taken off its networks, and is deleted at %s (--detached-service-retention); "+
			"to keep its DNS name and policies, correct the parentRefs, or the Gateway's class and listeners", r.plan.Detached, r.plan.DeleteAt.UTC().Format(time.RFC3339)))
}
