package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// disableAuthGrace lets the rest of one `kubectl delete` arrive, so a route that is deleted with its policy is never left open.
const disableAuthGrace = 10 * time.Second

// authController puts each IAMAuthPolicy in force, and takes it off again.
// The policy's annotations name a resource before that is written to, so a crash cannot leave auth that nothing accounts for.
type authController struct {
	base
	states reconciler.States[state]
}

// An authReconciliation is one reconcile of one policy.
type authReconciliation struct {
	*authController
	*state
	key     reconcile.Request
	policy  *v1alpha1.IAMAuthPolicy
	desired desiredAuth
	// problem is why Lattice is not as the policy asks.
	problem *model.Problem
}

func declareAuth(b base) engine.Controller {
	c := &authController{base: b}
	withSameTarget := shared.MapTo(b.Deps, &v1alpha1.IAMAuthPolicyList{}, func(changed client.Object, p *v1alpha1.IAMAuthPolicy) bool {
		return b.sameTarget(b.namedTarget(p), b.namedTarget(changed.(*v1alpha1.IAMAuthPolicy)))
	})
	watches := []engine.Watch{reconciler.Watch(&v1alpha1.IAMAuthPolicy{}, reconciler.OwnKey), shared.WatchEdits(&v1alpha1.IAMAuthPolicy{}, withSameTarget)}
	return engine.Controller{Name: queue.AuthPolicies, Reconciler: b.Reconciler(queue.AuthPolicies, c.reconcile), Watches: append(watches, b.watchTargets(&v1alpha1.IAMAuthPolicyList{}, true)...)}
}

func (c *authController) reconcile(ctx context.Context, key reconcile.Request) (none reconciler.Outcome, err error) {
	if cached, err := reconciler.Find[v1alpha1.IAMAuthPolicy](ctx, c.Cached, key.NamespacedName); cached == nil {
		c.states.Forget(key)
		return none, err
	}
	r := authReconciliation{authController: c, state: c.states.Get(key), key: key}
	r.start(c.Env.Clock.Now())
	failure := c.Inventory.CheckSynced(queue.AuthPolicies, key)
	if errors.Is(failure, inventory.ErrNotSynced) {
		return shared.After(shared.BlockedPoll), nil
	}
	r.policy, r.desired, err = c.read(ctx, c.Cached, key.NamespacedName)
	if r.policy == nil || err != nil {
		return none, err
	}
	if err := c.SetFinalizer(ctx, r.policy, appnet.AuthPolicyFinalizer, true); err != nil {
		return none, err
	}
	if failure == nil {
		failure = r.sync(ctx)
	}
	if _, fromCloud := errors.AsType[*cloud.Error](failure); fromCloud {
		r.problem = callProblem(failure)
	} else if failure != nil {
		return none, failure
	}
	s := status{rejection: r.desired.rejection, problem: r.problem}
	if r.desired.deleting {
		if r.problem == nil {
			return none, c.SetFinalizer(ctx, r.policy, appnet.AuthPolicyFinalizer, false)
		}
		s.rejection = nil
	}
	if err := c.writeStatus(ctx, r.policy, r.policy.Conditions(), s); err != nil {
		return none, err
	}
	if failure != nil || r.problem != nil && r.desired.target.network != "" {
		c.Inventory.WakeOnChange(queue.AuthPolicies, key, max(r.poll.Last, shared.TransitionPoll)) // The resource may have gone, or have yet to come.
	}
	return c.schedule(r.state, failure, r.problem)
}

// sync protects the policy's target before it turns auth off on ("opens") any former target.
func (r *authReconciliation) sync(ctx context.Context) error {
	if !r.desired.deleting && r.desired.rejection == nil {
		if err := r.protectTarget(ctx); err != nil || r.problem != nil {
			return err
		}
	}
	if len(r.desired.formers) == 0 {
		return nil
	}
	return r.openFormerTargets(ctx)
}

func (r *authReconciliation) protectTarget(ctx context.Context) error {
	resources, missing := r.resourcesOf(r.desired.target)
	if len(resources) == 0 {
		r.problem = model.Problemf(model.ReasonPending, "%v", cmp.Or(missing, errors.New("the route has no service")))
		return nil
	}
	var actions []action.Action
	for _, resource := range resources {
		auth, err := r.API.Auth(ctx, resource)
		switch {
		case err != nil:
			return err
		case auth.Changing:
			r.problem = inProgress()
		default:
			actions = append(actions, action.EnableAuth(resource, auth, r.desired.document)...)
		}
	}
	if len(actions) > 0 {
		if err := r.confirm(ctx); err != nil {
			return err
		}
	}
	if err := r.annotate(ctx, resources[len(resources)-1]); err != nil {
		return err
	}
	if len(actions) > 0 && len(r.desired.formers) > 0 {
		r.problem = inProgress() // The former targets are opened once a read shows the policy in force here.
	}
	return r.apply(ctx, r.state, actions...)
}

// annotate records a resource in the policy's annotations, beside the former resources that still have the policy.
func (r *authReconciliation) annotate(ctx context.Context, resource api.Resource) error {
	var formers []string
	for _, former := range r.desired.formers {
		formers = append(formers, former.id)
	}
	kind := appnet.AuthTypeService
	if resource.IsNetwork {
		kind = appnet.AuthTypeServiceNetwork
	}
	return r.Patch(ctx, r.policy, func() {
		shared.Annotate(r.policy, appnet.AuthResourceID, resource.ID)
		shared.Annotate(r.policy, appnet.AuthResourceName, resource.Name)
		shared.Annotate(r.policy, appnet.AuthResourceType, kind)
		shared.Annotate(r.policy, appnet.FormerAuthResources, strings.Join(formers, " "))
	})
}

// openFormerTargets takes the policy off its former targets, except those that another policy now protects.
func (r *authReconciliation) openFormerTargets(ctx context.Context) error {
	inGrace := r.desired.deleting && r.Env.Clock.Now().Before(r.policy.DeletionTimestamp.Add(disableAuthGrace))
	var actions []action.Action
	for _, former := range r.desired.formers {
		resources, _ := r.resourcesOf(former.target) // A network that is gone has no policy.
		switch {
		case len(resources) == 0 && !r.creations.Settled(r.Inventory.SyncedAt()):
			r.problem = inProgress() // Only a later resync can show that the resource has really gone.
			if r.settled {
				r.Inventory.WakeOnChange(queue.AuthPolicies, r.key, r.startedAt.Sub(r.creations.SettledAt()))
			}
		case len(resources) == 0, former.hasNextPolicy && !former.nextPolicyPending:
		case former.deleting:
			r.Inventory.WakeOnChange(queue.AuthPolicies, r.key, shared.BlockedPoll)
			r.problem = model.Problemf(model.ReasonPending, "%s stays protected until the route or Gateway that is being deleted has gone", resources[0])
		case former.invalidPolicy != "" && !former.hasNextPolicy:
			r.problem = model.Problemf(reasonReconcileError, "%s stays protected, as IAMAuthPolicy %s is for it but is not valid; correct or delete that", resources[0], former.invalidPolicy)
		case former.nextPolicyPending || inGrace || !r.settled:
			r.problem = inProgress()
		default:
			for _, resource := range resources {
				actions = append(actions, action.DisableAuth(resource)...)
			}
		}
	}
	if r.problem != nil {
		return nil
	}
	if err := r.confirm(ctx); err != nil {
		return err
	}
	if err := r.apply(ctx, r.state, actions...); err != nil || r.desired.deleting {
		return err
	}
	return r.Patch(ctx, r.policy, func() { shared.Annotate(r.policy, appnet.FormerAuthResources, "") })
}

func (r *authReconciliation) confirm(ctx context.Context) error {
	return shared.Confirm(ctx, r.Deps, r.read, r.key.NamespacedName, r.desired)
}

// desiredAuth is what an IAMAuthPolicy asks for, going by the cluster's objects.
type desiredAuth struct {
	uid        k8stypes.UID
	generation int64
	deleting   bool
	target     target
	// document is on one line, as Lattice wants it.
	document  string
	rejection *model.Problem
	// formers are the earlier targets. They are to lose the policy, once it is in force on its target or is being deleted.
	formers []formerTarget
}

// A formerTarget is a target that a policy has been put on, according to its annotations.
type formerTarget struct {
	target
	// id is the resource's id, as the annotations have it.
	id string
	// deleting says that its route or Gateway is being deleted, so it must stay protected until its services are gone.
	deleting bool
	// hasNextPolicy says that another policy now applies to it, and nextPolicyPending that this other policy has yet to take over.
	hasNextPolicy, nextPolicyPending bool
	// invalidPolicy names a policy that is for it, but is not valid.
	invalidPolicy string
}

// read returns a copy of a policy, or nil, and what it asks for.
func (c *authController) read(ctx context.Context, from cluster.Reader, name client.ObjectKey) (_ *v1alpha1.IAMAuthPolicy, d desiredAuth, err error) {
	all, err := cluster.OldestFirst[*v1alpha1.IAMAuthPolicy](ctx, from, &v1alpha1.IAMAuthPolicyList{})
	i := slices.IndexFunc(all, func(p *v1alpha1.IAMAuthPolicy) bool { return client.ObjectKeyFromObject(p) == name })
	if i < 0 {
		return nil, d, err
	}
	p := all[i]
	d = desiredAuth{uid: p.UID, generation: p.Generation, deleting: p.DeletionTimestamp != nil}
	d.target, d.rejection, err = c.resolveTarget(ctx, from, p)
	if err != nil {
		return nil, d, err
	}
	d.rejection = cmp.Or(model.ValidateAuthPolicy(p), d.rejection)
	if d.rejection == nil {
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(p.Spec.Policy)) // It has been validated.
		d.document = compact.String()
		oldest, err := c.policyFor(ctx, from, all, d.target)
		if err != nil {
			return nil, d, err
		}
		if oldest != nil && oldest.UID != p.UID {
			d.rejection = model.Problemf(gateway.PolicyReasonConflicted, "The older policy %s/%s has the same target; merge the two", oldest.Namespace, oldest.Name)
		}
	}
	if d.rejection != nil && !d.deleting {
		return p, d, nil // A mistake in the policy leaves its last target protected.
	}
	for _, id := range sortedSet(strings.Fields(p.Annotations[appnet.AuthResourceID] + " " + p.Annotations[appnet.FormerAuthResources])) {
		former := formerTarget{target: c.targetOfResource(p, id, d.target), id: id}
		if former.target == (target{}) || !d.deleting && c.sameTarget(former.target, d.target) {
			continue
		}
		if err := c.describeFormer(ctx, from, all, p, &former); err != nil {
			return nil, d, err
		}
		d.formers = append(d.formers, former)
	}
	return p, d, nil
}

// describeFormer fills in what decides whether a former target of policy p may be opened.
func (c *authController) describeFormer(ctx context.Context, from cluster.Reader, all []*v1alpha1.IAMAuthPolicy, p *v1alpha1.IAMAuthPolicy, former *formerTarget) error {
	next, err := c.policyFor(ctx, from, all, former.target)
	if err != nil {
		return err
	}
	if next != nil {
		former.hasNextPolicy = true
		former.nextPolicyPending = !c.sameTarget(c.targetOfResource(next, next.Annotations[appnet.AuthResourceID], former.target), former.target)
	}
	for _, other := range all {
		if other.DeletionTimestamp == nil && model.ValidateAuthPolicy(other) != nil && c.sameTarget(c.namedTarget(other), former.target) {
			former.invalidPolicy = client.ObjectKeyFromObject(other).String()
		}
	}
	if former.network != "" {
		g, err := reconciler.Find[gateway.Gateway](ctx, from, model.TargetOf(p).ObjectKey)
		former.deleting = g != nil && g.DeletionTimestamp != nil && c.sameTarget(c.namedTarget(p), former.target)
		return err
	}
	route, err := from.FindOwner(ctx, former.route)
	former.deleting = from.Serves(former.route.Kind) && (route == nil || route.Deleting())
	return err
}

// policyFor returns the oldest valid policy for a target, or nil. Gateways of several namespaces can stand for one network.
func (c *authController) policyFor(ctx context.Context, from cluster.Reader, oldestFirst []*v1alpha1.IAMAuthPolicy, t target) (*v1alpha1.IAMAuthPolicy, error) {
	for _, p := range oldestFirst {
		if p.DeletionTimestamp != nil || model.ValidateAuthPolicy(p) != nil || !c.sameTarget(c.namedTarget(p), t) {
			continue
		}
		if _, rejection, err := c.resolveTarget(ctx, from, p); err != nil || rejection == nil {
			return p, err
		}
	}
	return nil, nil
}

// targetOfResource returns the target of a resource that a policy's annotations name, or the zero target.
// A service that is gone may have been replaced, so it counts as belonging to the policy's present target.
func (c *authController) targetOfResource(p *v1alpha1.IAMAuthPolicy, id string, present target) target {
	switch {
	case id == "":
		return target{}
	case strings.HasPrefix(path.Base(id), "sn-"):
		return target{network: path.Base(id)}
	}
	found := c.Inventory.Services(func(s api.ServiceSummary) bool { return s.ID == path.Base(id) })
	switch {
	case len(found) == 0:
		return target{route: present.route}
	case found[0].Tags.Route().Namespace != p.Namespace:
		return target{} // An annotation must not reach into another namespace.
	default:
		return target{route: found[0].Tags.Route()}
	}
}
