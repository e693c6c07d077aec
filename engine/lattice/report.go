package lattice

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
	"k8s.io/apimachinery/pkg/labels"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/membership"
)

// Reasons of events.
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

// conditionProgrammed says of a route whether Lattice serves it. Gateway API has it only for Gateways.
const conditionProgrammed = "Programmed"

// told is what events have said of an object, so that polls do not repeat it.
type told struct {
	uid                k8stypes.UID
	generation         int64
	waiting, succeeded bool
	warning            string
	remindedAt         time.Time
}

func (p *pass) event(kind, reason, message string) {
	if p.source != nil {
		p.env.Events(strings.ToLower(string(p.source.kind))).Event(p.source.object, kind, reason, engine.Clip(message))
	}
}

func (p *pass) warn(reason string, err error) {
	if !errors.Is(err, errCacheBehind) {
		p.event(corev1.EventTypeWarning, reason, err.Error())
	}
}

// announce marks the start of work on a new version of the source.
func (p *pass) announce() {
	if p.source == nil || p.uid == p.source.object.GetUID() && p.generation == p.source.object.GetGeneration() {
		return
	}
	p.told = told{uid: p.source.object.GetUID(), generation: p.source.object.GetGeneration()}
	p.forgetMove()
	p.noRoomForGuards = false
	p.reset()
	if p.env.Log.V(1).Enabled() && p.model.service != nil {
		p.env.Log.V(1).Info("built a model", "source", p.source.String(), "service", p.model.service.name,
			"networks", p.model.service.networks, "listeners", len(p.model.service.listeners), "rules", len(p.model.service.rules), "groups", len(p.model.groups))
	}
	if p.source.deleting() {
		p.event(corev1.EventTypeNormal, reasonReconcile, "Deleting Reconcile")
	} else {
		p.event(corev1.EventTypeNormal, reasonReconcile, "Adding/Updating Reconcile")
	}
}

// marked reports whether the source bears anything of ours.
func (p *pass) marked() bool {
	s := p.source
	return s != nil && (controllerutil.ContainsFinalizer(s.object, s.kind.finalizer()) || s.status != nil && slices.ContainsFunc(s.status.Parents, isOurEntry))
}

func isOurEntry(s gateway.RouteParentStatus) bool { return s.ControllerName == appnet.ControllerName }

// concerned reports whether there is a source to write to.
func (p *pass) concerned() bool {
	return p.source != nil && (p.model.relevant || p.marked() || p.plan.retained != "")
}

// conclude follows the last step in the cloud: it publishes the service's names, or lets the source go.
func (p *pass) conclude(ctx context.Context) error {
	if !p.concerned() {
		return nil
	}
	if p.letGo() {
		if err := p.confirm(ctx); err != nil {
			return err
		}
		if err := p.writeStatus(ctx, nil); err != nil {
			return err
		}
	}
	object, served := p.source.object, ptr.Deref(p.plan.service, service{})
	return p.write(func() error {
		return p.patch(ctx, object, func() {
			switch {
			case p.letGo():
				controllerutil.RemoveFinalizer(object, p.source.kind.finalizer())
			case p.plan.retained != "":
				controllerutil.AddFinalizer(object, p.source.kind.finalizer())
			}
			namesStay := p.plan.retained != "" || p.plan.unready
			if p.source.kind != serviceExport && !p.source.deleting() && !namesStay {
				annotate(object, appnet.AssignedDomain, served.assigned)
				annotate(object, appnet.ServiceARN, served.arn)
			}
		})
	})
}

// annotate removes an annotation whose value is "".
func annotate(object client.Object, name, value string) {
	annotations := object.GetAnnotations()
	if value == "" {
		delete(annotations, name)
	} else {
		annotations = labels.Merge(annotations, labels.Set{name: value})
	}
	object.SetAnnotations(annotations)
}

// report publishes what the pass came to.
func (p *pass) report(ctx context.Context) error {
	if !p.concerned() || p.failure == nil && p.plan.done() && p.letGo() {
		return nil
	}
	shortage := p.shortage()
	if err := p.writeStatus(ctx, shortage); err != nil {
		return err
	}
	p.reportProgress(shortage)
	p.remindOfDeletion()
	reason, trouble := p.trouble(shortage)
	if trouble == nil {
		p.warning = ""
	} else if p.failure != nil || p.warning != trouble.Error() {
		p.warning = trouble.Error()
		p.warn(reason, trouble)
	}
	return nil
}

func (p *pass) reportProgress(shortage error) {
	waiting := p.failure == nil && p.plan.wait != ""
	asWritten := cmp.Or(p.plan.refusal, p.plan.omission) == nil
	succeeded := cmp.Or(p.failure, p.plan.anyObstacle(), shortage) == nil && asWritten && p.plan.done() && (p.plan.serves || len(p.model.groups) > 0)
	if waiting && !p.waiting {
		p.event(corev1.EventTypeNormal, reasonRetry, "retry reconcile... "+p.plan.wait)
	}
	if succeeded && !p.succeeded {
		p.event(corev1.EventTypeNormal, reasonDeployed, "Adding/Updating reconcile Done!")
	}
	p.waiting, p.succeeded = waiting, succeeded
}

// trouble returns the one that most deserves a Warning, or nil.
func (p *pass) trouble(shortage error) (reason string, _ error) {
	if err := cmp.Or(p.failure, p.plan.anyObstacle()); err != nil {
		return reasonFailedDeploy, err
	}
	if c := cmp.Or(p.plan.refusal, p.parentRefusal(), p.plan.omission, p.plan.unresolved); c != nil {
		return reasonFailedBuild, fmt.Errorf("%s: %s", c.reason, c.describe())
	}
	if shortage != nil {
		return engine.ProblemOf(shortage, "").Reason, shortage
	}
	return "", nil
}

func (p *pass) remindOfDeletion() {
	now := p.env.Clock.Now()
	switch {
	case p.plan.informed && p.plan.retained == "":
		p.remindedAt = time.Time{}
	case p.plan.retained != "" && now.Sub(p.remindedAt) >= reminderInterval:
		p.remindedAt = now
		p.event(corev1.EventTypeWarning, reasonDetached, fmt.Sprintf(
			"no Gateway of this controller accepts the route, so its service %s is taken off its networks, and is deleted at %s (--detached-service-retention); "+
				"to keep its DNS name and policies, correct the parentRefs, or the Gateway's class and listeners", p.plan.retained, p.plan.expiry.UTC().Format(time.RFC3339)))
	}
}

// parentRefusal returns the first parent's, if none accepts the route.
func (p *pass) parentRefusal() *cause {
	if p.model.service != nil || len(p.model.parents) == 0 {
		return nil
	}
	return p.model.parents[0].refusal
}

// writeStatus leaves other controllers' entries as they are, and where they are.
func (p *pass) writeStatus(ctx context.Context, shortage error) error {
	if p.source.deleting() {
		return nil
	}
	if export, isExport := p.source.object.(*v1alpha1.ServiceExport); isExport {
		return p.writeExportStatus(ctx, export, shortage)
	}
	status := p.source.status
	return p.write(func() error {
		return p.patchStatus(ctx, p.source.object, func() {
			status.Parents = slices.DeleteFunc(status.Parents, func(s gateway.RouteParentStatus) bool {
				return isOurEntry(s) && !slices.ContainsFunc(p.model.parents, func(v verdict) bool { return reflect.DeepEqual(v.ref, s.ParentRef) })
			})
			for _, v := range p.model.parents {
				i := slices.IndexFunc(status.Parents, func(s gateway.RouteParentStatus) bool { return isOurEntry(s) && reflect.DeepEqual(v.ref, s.ParentRef) })
				if i < 0 {
					i, status.Parents = len(status.Parents), append(status.Parents, gateway.RouteParentStatus{ParentRef: v.ref, ControllerName: appnet.ControllerName})
				}
				p.setConditions(&status.Parents[i].Conditions, v)
				if p.failure == nil && p.plan.informed {
					membership.SetProblemCondition(p.env, &status.Parents[i].Conditions, membership.ConditionHealthyTargets, p.source.object.GetGeneration(), shortage)
				}
			}
		})
	})
}

func (p *pass) setConditions(conditions *[]metav1.Condition, v verdict) {
	object := p.source.object
	set := func(kind gateway.RouteConditionType, against *cause) {
		c := ptr.Deref(against, cause{reason: gateway.RouteConditionReason(kind)})
		// What only the cloud can tell stands until the cloud has been read again.
		if old := meta.FindStatusCondition(*conditions, string(kind)); against == nil && !p.plan.informed && old != nil && old.ObservedGeneration == object.GetGeneration() {
			return
		}
		p.env.SetCondition(conditions, condition(object, kind, against == nil, c.reason, c.message))
	}
	refusal := cmp.Or(p.plan.refusal, p.plan.domainTaken[v.network], p.plan.omission)
	set(gateway.RouteConditionAccepted, cmp.Or(v.refusal, refusal))
	set(gateway.RouteConditionResolvedRefs, p.plan.unresolved)
	if against := p.unprogrammed(v); against != nil || refusal == nil {
		set(conditionProgrammed, against)
		return
	}
	message := "The route is not accepted as a whole, and is served as far as Lattice can"
	if p.plan.frozen {
		message = "The route is not accepted, so its service keeps the rules that it had"
	}
	p.env.SetCondition(conditions, condition(object, conditionProgrammed, true, conditionProgrammed, withDetail(message, refusal)))
}

// unprogrammed returns why Lattice does not serve the route for one parent, or nil.
func (p *pass) unprogrammed(v verdict) *cause {
	switch obstacle := cmp.Or(p.plan.obstacle, p.plan.unjoined[v.network]); {
	case p.failure != nil:
		return because(reasonFailedDeploy, "%v", p.failure)
	case !p.plan.done() && obstacle != nil:
		return because(gateway.RouteReasonPending, "Lattice is being changed, but %v", obstacle)
	case p.plan.moving != "":
		return because(gateway.RouteReasonPending, "Lattice is being changed: %s", p.plan.moving)
	case !p.plan.done():
		return because(gateway.RouteReasonPending, "Lattice is being changed")
	case obstacle != nil:
		return because(reasonFailedDeploy, "%v", obstacle)
	case v.refusal != nil || !p.plan.serves:
		return because("Invalid", "%s", withDetail("The route is not accepted, and has no service here", p.plan.refusal))
	default:
		return nil
	}
}

func withDetail(message string, refusal *cause) string {
	if refusal == nil || refusal.detail == "" {
		return message
	}
	return message + ": " + refusal.detail
}
