package route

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
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/appnet"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/plan"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// makePlan reads the health of target groups only if the plan turns out to depend on it.
func (r *reconciliation) makePlan(ctx context.Context) error {
	seen, err := r.observe(ctx)
	if err != nil {
		return err
	}
	if !r.move.forcedAt.IsZero() && seen.Now.Sub(r.move.forcedAt) >= consistency.RequestLanding {
		r.move = moveState{}
	}
	waited := seen.Now.Sub(cmp.Or(r.move.waitingSince, seen.Now))
	seen.MayWait = !r.Opts.DryRun && !r.move.noRoom && waited < r.Opts.ReplacementTimeout
	seen.NoRoomToFailClosed = r.noRoomToFailClosed
	next := plan.Make(r.desired, seen, r.Opts)
	for len(next.NeedsHealthOf) > 0 {
		for _, id := range next.NeedsHealthOf {
			seen.Health[id], err = r.readHealth(ctx, id, seen.Groups)
			if err != nil {
				return err
			}
		}
		next = plan.Make(r.desired, seen, r.Opts)
	}
	r.plan = next
	switch {
	case next.MoveWait != "":
		r.move.waitingSince = cmp.Or(r.move.waitingSince, seen.Now)
	case next.Done() && seen.MayWait:
		r.move = moveState{}
	case next.Done():
		r.move.forcedAt = cmp.Or(r.move.forcedAt, seen.Now)
	}
	return nil
}

// planAndApply makes a plan and applies it. If Lattice refuses an action for lack of room,
// as under a quota, and there is a way that needs less room, it plans again.
func (r *reconciliation) planAndApply(ctx context.Context) error {
	if err := r.makePlan(ctx); err != nil {
		return err
	}
	if len(r.plan.Actions)+len(r.plan.Intents) > 0 {
		if err := r.confirm(ctx); err != nil {
			return err
		}
	}
	for _, decided := range r.plan.Intents {
		r.Inventory.EditGroup(decided.ID, func(g *inventory.Group) {
			g.Intent = decided.Intent
			g.Backend = decided.Backend
		})
	}
	for _, policy := range r.plan.AwaitedPolicies {
		r.Env.Enqueue(queue.AuthPolicies, reconcile.Request{NamespacedName: policy})
	}
	if err := r.syncDNSEndpoint(ctx); err != nil {
		return err
	}
	var changes []cloud.Change
	for _, a := range r.plan.Actions {
		err := a.Apply(ctx, r.API, r.Inventory)
		switch {
		case a.Operation == port.CreateRule && cloud.Code(err) == api.CodeQuota && r.plan.ClosesBypass && !r.noRoomToFailClosed:
			r.noRoomToFailClosed = true
			return r.planAndApply(ctx)
		case r.noRoomToMove(a, err):
			r.move.noRoom = true
			return r.planAndApply(ctx)
		case err != nil:
			r.move.noRoom = false // There may be room by the time that this succeeds.
			return fmt.Errorf("%w%s", err, api.Remedy(err))
		}
		changes = append(changes, a.Change)
		r.events.succeeded = false
	}
	if len(changes) > 0 && !slices.Equal(changes, r.lastChanges) {
		r.lastChanges = changes
		r.poll = shared.Poll{}
	}
	return nil
}

// noRoomToMove reports whether an action may have been refused because the old and the new target groups are both in use.
func (r *reconciliation) noRoomToMove(a action.Action, err error) bool {
	switch a.Operation {
	case port.BatchUpdateRule, port.UpdateListener:
		return !r.move.noRoom && (cloud.Code(err) == api.CodeValidation || cloud.Code(err) == api.CodeQuota)
	case port.CreateRule:
		return r.plan.KeepsRemovedRule && cloud.Code(err) == api.CodeQuota
	default:
		return false
	}
}

// patchOwner runs one of the Deps' patch methods on the object, and remembers the version that it overwrites.
func (r *reconciliation) patchOwner(ctx context.Context, patch func(context.Context, client.Object, func()) error, edit func()) error {
	version := r.owner.Object.GetResourceVersion()
	err := patch(ctx, r.owner.Object, edit)
	if err == nil && r.owner.Object.GetResourceVersion() != version {
		r.overwrittenVersions = append(r.overwrittenVersions, version)
	}
	return err
}

func (r *reconciliation) addFinalizer(ctx context.Context) error {
	if controllerutil.ContainsFinalizer(r.owner.Object, r.owner.Finalizer()) {
		return nil
	}
	err := r.patchOwner(ctx, r.Patch, func() { controllerutil.AddFinalizer(r.owner.Object, r.owner.Finalizer()) })
	if err != nil && !errors.Is(err, shared.ErrStaleCache) {
		r.event(corev1.EventTypeWarning, reasonFailedAddFinalizer, err.Error())
	}
	return err
}

func (r *reconciliation) hasFinalizerOrStatus() bool {
	return r.owner != nil && (controllerutil.ContainsFinalizer(r.owner.Object, r.owner.Finalizer()) || len(r.owner.OurStatuses()) > 0)
}

// writesToOwner reports whether the object exists, and belongs or belonged to this controller.
func (r *reconciliation) writesToOwner() bool {
	return r.owner != nil && (r.desired.Managed || r.hasFinalizerOrStatus() || r.plan.Detached != "")
}

// finish runs after the last change in Lattice. It puts the service's names into the annotations, or removes the finalizer.
func (r *reconciliation) finish(ctx context.Context) error {
	if !r.writesToOwner() {
		return nil
	}
	if r.releasing() {
		if err := r.confirm(ctx); err != nil {
			return err
		}
		if err := r.writeStatus(ctx, nil); err != nil {
			return err
		}
	}
	object := r.owner.Object
	return r.patchOwner(ctx, r.Patch, func() {
		switch {
		case r.releasing():
			controllerutil.RemoveFinalizer(object, r.owner.Finalizer())
		case r.plan.Detached != "":
			controllerutil.AddFinalizer(object, r.owner.Finalizer())
		}
		if r.owner.Kind != model.ExportKind && !r.owner.Deleting() && r.plan.Detached == "" && !r.plan.Unpublished {
			service := ptr.Deref(r.plan.Service, api.Service{})
			shared.Annotate(object, appnet.AssignedDomain, service.DNSName)
			shared.Annotate(object, appnet.ServiceARN, service.ARN)
		}
	})
}

// reachableService returns the route's service if clients can get to it, and otherwise an empty one.
func reachableService(p plan.Plan) api.Service {
	if p.Service == nil || !p.Done() || p.Unpublished || len(p.JoinErrors) > 0 && len(p.Service.Associations) == 0 {
		return api.Service{}
	}
	return *p.Service
}

// syncDNSEndpoint points the route's DNSEndpoint at its service once that is reachable, and deletes it before the service goes.
func (r *reconciliation) syncDNSEndpoint(ctx context.Context) error {
	if !r.Cached.HasDNSEndpoints || r.owner == nil || r.owner.Kind == model.ExportKind {
		return nil
	}
	name := client.ObjectKey{Namespace: r.owner.Namespace, Name: appnet.DNSEndpointFor(r.owner.Name)}
	record, err := reconciler.Find[externaldns.DNSEndpoint](ctx, r.Cached, name)
	if err != nil {
		return err
	}
	record = record.DeepCopy()
	owned := record != nil && metav1.IsControlledBy(record, r.owner.Object)
	service := reachableService(r.plan)
	wanted := service.Domain != "" && service.DNSName != ""
	endpoints := []externaldns.Endpoint{{DNSName: service.Domain, Targets: []string{service.DNSName}, RecordType: "CNAME", RecordTTL: int64(plan.DNSTTL / time.Second)}}
	stays := func(e externaldns.Endpoint) bool {
		return len(e.Targets) == 1 && slices.Contains(r.plan.StayingDNSNames, e.Targets[0])
	}
	switch {
	case !wanted && !owned, service.ARN == "" && slices.ContainsFunc(record.Spec.Endpoints, stays):
	case !wanted:
		if err := r.confirm(ctx); err != nil {
			return err
		}
		err = client.IgnoreNotFound(r.Env.Client.Delete(ctx, record, client.Preconditions{UID: &record.UID}))
	case record == nil:
		record = &externaldns.DNSEndpoint{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: externaldns.DNSEndpointSpec{Endpoints: endpoints}}
		if err := cmp.Or(r.confirm(ctx), controllerutil.SetControllerReference(r.owner.Object, record, r.Env.Client.Scheme())); err != nil {
			return err
		}
		err = r.Env.Client.Create(ctx, record)
	case !owned:
		r.plan.Block(fmt.Errorf("DNSEndpoint %s is not this route's, so %s is not published; delete it", name, service.Domain))
	default:
		err = r.Patch(ctx, record, func() { record.Spec.Endpoints = endpoints })
	}
	if apierrors.IsAlreadyExists(err) {
		return shared.ErrStaleCache
	} else if err != nil {
		return fmt.Errorf("writing DNSEndpoint %s: %w", name, err)
	}
	return nil
}
