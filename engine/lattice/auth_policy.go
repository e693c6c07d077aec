package lattice

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// unprotectGrace lets the rest of one deletion arrive. A route that goes with its policy is then never left open.
const unprotectGrace = 10 * time.Second

// authPolicies puts each IAMAuthPolicy in force, and takes it off again. Its annotations
// name a resource before that is written to, so no crash leaves a policy that nothing knows of.
type authPolicies struct {
	*shared
	events engine.Recorder
	reconciler.States[progress]
}

// An authPass is one turn of one policy.
type authPass struct {
	*authPolicies
	memory  *progress
	self    waiter
	policy  *v1alpha1.IAMAuthPolicy
	verdict authVerdict
	// delay is why the cloud is not as the policy asks.
	delay *delay
}

func (r *authPolicies) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	cached, err := reconciler.Find[v1alpha1.IAMAuthPolicy](ctx, r.cached, req.NamespacedName)
	if cached == nil {
		r.Forget(req)
		return reconcile.Result{}, err
	}
	p := authPass{authPolicies: r, memory: r.Get(req), self: waiter{authQueue, req}, policy: cached.DeepCopy()}
	return ending(p.run(ctx))
}

func (p *authPass) run(ctx context.Context) (_ reconcile.Result, err error) {
	p.memory.begin(p.env.Clock.Now())
	failure := p.inventory.open(p.self)
	if errors.Is(failure, errUnsurveyed) {
		return reconciler.PollAfter(obstaclePoll), nil
	}
	p.verdict, err = p.judgeAuthPolicy(ctx, p.cached, p.self.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	if err := p.hold(ctx, p.policy, appnet.AuthPolicyFinalizer, true); err != nil {
		return reconcile.Result{}, err
	}
	if failure == nil {
		failure = p.act(ctx)
	}
	if _, ofCloud := errors.AsType[*cloud.Error](failure); failure != nil && !ofCloud {
		return reconcile.Result{}, failure
	}
	if failure != nil {
		p.delay = delayOf(failure)
	}
	if p.policy.DeletionTimestamp != nil && p.delay == nil {
		return reconcile.Result{}, p.hold(ctx, p.policy, appnet.AuthPolicyFinalizer, false)
	}
	if err := p.report(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if failure != nil || p.delay != nil && p.verdict.target.network != "" {
		p.inventory.await(p.self, max(p.memory.last, transitionPoll)) // The resource may have gone, or have yet to come.
	}
	return p.nextPass(p.memory, failure, p.delay)
}

// act protects the policy's target before it opens any other.
func (p *authPass) act(ctx context.Context) error {
	if !p.verdict.deleting && p.verdict.rejection == (rejection{}) {
		if err := p.enforce(ctx); err != nil || p.delay != nil {
			return err
		}
	}
	if len(p.verdict.formers) == 0 {
		return nil
	}
	return p.release(ctx)
}

// release takes the policy off its former targets, but for those that another policy holds for.
func (p *authPass) release(ctx context.Context) error {
	deleted := p.policy.DeletionTimestamp
	inGrace := deleted != nil && p.env.Clock.Now().Before(deleted.Add(unprotectGrace))
	var actions []action
	for _, former := range p.verdict.formers {
		resources, _ := p.authResources(former.policyTarget) // A network that is gone has no policy.
		switch {
		case len(resources) == 0 && !p.inventory.showsAllOf(p.memory.createdAt):
			p.awaitSurvey()
		case len(resources) == 0, former.hasHeir && !former.heirPending:
		case former.going:
			p.inventory.await(p.self, obstaclePoll)
			p.delay = obstructed(reasonPending, "%s stays protected until the route or Gateway that is being deleted has gone", resources[0])
		case former.flawedHeir != "" && !former.hasHeir:
			p.delay = obstructed(reasonReconcileError, "%s stays protected, as IAMAuthPolicy %s is for it but is not valid; correct or delete that", resources[0], former.flawedHeir)
		case former.heirPending || inGrace || !p.memory.settled:
			p.delay = inProgress()
		default:
			for _, r := range resources {
				actions = append(actions, unprotect(r)...)
			}
		}
	}
	if p.delay != nil {
		return nil
	}
	if err := p.confirm(ctx); err != nil {
		return err
	}
	if err := p.perform(ctx, p.memory, actions); err != nil || deleted != nil {
		return err
	}
	return p.patch(ctx, p.policy, func() { annotate(p.policy, appnet.FormerAuthResources, "") })
}

// awaitSurvey waits for a survey that is late enough to show that a resource has gone.
func (p *authPass) awaitSurvey() {
	p.delay = inProgress()
	if p.memory.settled {
		p.inventory.await(p.self, p.memory.began.Sub(p.memory.createdAt.Add(consistency.RequestLanding)))
	}
}

func (p *authPass) enforce(ctx context.Context) error {
	resources, missing := p.authResources(p.verdict.target)
	if len(resources) == 0 {
		p.delay = obstructed(reasonPending, "%v", cmp.Or(missing, errors.New("the route has no service")))
		return nil
	}
	var actions []action
	for _, r := range resources {
		found, err := p.readAuth(ctx, r)
		switch {
		case err != nil:
			return err
		case found.changing:
			p.delay = inProgress()
		default:
			actions = append(actions, protect(r, found, p.verdict.document)...)
		}
	}
	if len(actions) > 0 {
		if err := p.confirm(ctx); err != nil {
			return err
		}
	}
	if err := p.record(ctx, resources[len(resources)-1]); err != nil {
		return err
	}
	if len(actions) > 0 && len(p.verdict.formers) > 0 {
		p.delay = inProgress() // They are opened once a read shows it in force here.
	}
	return p.perform(ctx, p.memory, actions)
}

// record names a resource in the annotations, beside those that have yet to lose the policy.
func (p *authPass) record(ctx context.Context, r authResource) error {
	var formers []string
	for _, former := range p.verdict.formers {
		formers = append(formers, former.id)
	}
	return p.patch(ctx, p.policy, func() {
		annotate(p.policy, appnet.AuthResourceID, r.id)
		annotate(p.policy, appnet.AuthResourceName, r.name)
		annotate(p.policy, appnet.AuthResourceType, r.kind())
		annotate(p.policy, appnet.FormerAuthResources, strings.Join(formers, " "))
	})
}

// confirm checks, before anything is changed, that live reads give the same verdict.
func (p *authPass) confirm(ctx context.Context) error {
	return confirmModel(p.shared, p.verdict, func(from view) (authVerdict, error) { return p.judgeAuthPolicy(ctx, from, p.self.NamespacedName) })
}

func (p *authPass) report(ctx context.Context) error {
	v := standing{delay: p.delay}
	if p.verdict.rejection != (rejection{}) && p.policy.DeletionTimestamp == nil {
		v.rejection = &p.verdict.rejection
	}
	return p.writeVerdict(ctx, p.events, p.policy, p.policy.Conditions(), v, func() {})
}
