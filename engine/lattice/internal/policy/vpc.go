package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

// maxSecurityGroups is the most that an association can have.
const maxSecurityGroups = 5

// vpcController keeps the VPC's association as the VpcAssociationPolicies ask.
// A VPC can be in only one network, so all policies are reconciled together, under one key.
type vpcController struct {
	base
	states reconciler.States[state]
}

func declareVPC(b base) engine.Controller {
	c := &vpcController{base: b}
	onlyKey := func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: "vpc"}}}
	}
	policies := shared.MapTo(b.Deps, &v1alpha1.VpcAssociationPolicyList{}, func(_, _ client.Object) bool { return true })
	ifAnyPolicy := func(ctx context.Context, o client.Object) []reconcile.Request {
		if len(policies(ctx, o)) == 0 {
			return nil
		}
		return onlyKey(ctx, o)
	}
	return engine.Controller{Name: queue.VPCPolicies, Reconciler: b.Reconciler(queue.VPCPolicies, c.reconcile), Watches: []engine.Watch{
		reconciler.Watch(&v1alpha1.VpcAssociationPolicy{}, onlyKey, editedOrLostFinalizer()),
		shared.WatchEdits(&gateway.Gateway{}, ifAnyPolicy),
		shared.WatchEdits(&gateway.GatewayClass{}, ifAnyPolicy),
	}}
}

func (c *vpcController) reconcile(ctx context.Context, key reconcile.Request) (none reconciler.Outcome, err error) {
	policies, desired, err := c.readVPCPolicies(ctx, c.Cached, struct{}{})
	if err != nil {
		return none, err
	}
	if len(policies) == 0 {
		c.states.Forget(key)
		return none, nil
	}
	s := c.states.Get(key)
	s.start(c.Env.Clock.Now())
	planner := vpcPlanner{policies: desired, settled: s.settled, opts: c.Opts}
	failure := c.observe(ctx, &planner)
	var plans []vpcPlan
	var changes bool
	for _, d := range desired {
		p := vpcPlan{arn: d.annotatedARN, problem: callProblem(failure)}
		if failure == nil {
			p = planner.plan(d)
		}
		plans = append(plans, p)
		changes = changes || len(p.actions) > 0 || p.removeFinalizer || p.arn != d.annotatedARN
	}
	if changes {
		if err := shared.Confirm(ctx, c.Deps, c.readVPCPolicies, struct{}{}, desired); err != nil {
			return none, err
		}
	}
	// A policy records an association before that is changed, and before another policy gives it up.
	for i, policy := range policies {
		err := c.Patch(ctx, policy, func() {
			if desired[i].associates() {
				controllerutil.AddFinalizer(policy, appnet.VpcAssociationPolicyFinalizer)
			}
			shared.Annotate(policy, appnet.AssociationARN, plans[i].arn)
		})
		if err != nil {
			return none, err
		}
	}
	var problems []*model.Problem
	for i, p := range plans {
		if err := c.apply(ctx, s, p.actions...); err != nil {
			p.problem = callProblem(err)
			failure = cmp.Or(failure, err)
		}
		problems = append(problems, p.problem)
		if err := c.finish(ctx, policies[i], desired[i], p); err != nil {
			return none, err
		}
	}
	return c.schedule(s, failure, problems...)
}

// finish removes a policy's finalizer if the plan says so, and writes its status.
func (c *vpcController) finish(ctx context.Context, policy *v1alpha1.VpcAssociationPolicy, d desiredVPC, p vpcPlan) error {
	if p.removeFinalizer {
		if err := c.SetFinalizer(ctx, policy, appnet.VpcAssociationPolicyFinalizer, false); err != nil || d.deleting {
			return err
		}
	}
	s := status{rejection: d.rejection, problem: p.problem}
	if d.deleting {
		s.rejection = nil
	}
	return c.writeStatus(ctx, policy, policy.Conditions(), s)
}

// readVPCPolicies returns copies of all policies, oldest first, and what each asks for. It takes no key, as there is only one.
func (b base) readVPCPolicies(ctx context.Context, from cluster.Reader, _ struct{}) (policies []*v1alpha1.VpcAssociationPolicy, all []desiredVPC, err error) {
	policies, err = cluster.OldestFirst[*v1alpha1.VpcAssociationPolicy](ctx, from, &v1alpha1.VpcAssociationPolicyList{})
	policies = slices.DeleteFunc(policies, func(p *v1alpha1.VpcAssociationPolicy) bool {
		return isReleased(p, appnet.VpcAssociationPolicyFinalizer)
	})
	for _, p := range policies {
		t, badTarget, err := b.resolveTarget(ctx, from, p)
		if err != nil {
			return nil, nil, err
		}
		tags, badTags := userTags(p)
		d := desiredVPC{
			name: client.ObjectKeyFromObject(p).String(), uid: p.UID, network: t.network, rejection: cmp.Or(badTarget, badTags),
			associate: ptr.Deref(p.Spec.AssociateWithVpc, true), tags: tags, annotatedARN: p.Annotations[appnet.AssociationARN],
			deleting: p.DeletionTimestamp != nil, hasFinalizer: controllerutil.ContainsFinalizer(p, appnet.VpcAssociationPolicyFinalizer),
		}
		for _, id := range p.Spec.SecurityGroupIDs {
			d.securityGroups = append(d.securityGroups, string(id))
		}
		d.securityGroups = sortedSet(d.securityGroups)
		older := slices.IndexFunc(all, func(other desiredVPC) bool { return other.takesPrecedence() && other.network == d.network })
		switch {
		case d.rejection != nil:
		case len(d.securityGroups) > maxSecurityGroups:
			d.rejection = model.Problemf(model.ReasonInvalid, "spec.securityGroupIds can name up to %d groups", maxSecurityGroups)
		case older >= 0:
			d.rejection = model.Problemf(gateway.PolicyReasonConflicted, "the older policy %s is for the same service network; merge the two", all[older].name)
		}
		all = append(all, d)
	}
	return policies, all, err
}

// observe gives the planner its associations and networks.
func (c *vpcController) observe(ctx context.Context, p *vpcPlanner) (err error) {
	p.associations, err = c.API.VPCAssociations(ctx)
	if err != nil {
		return fmt.Errorf("listing the associations of VPC %s: %w", c.Opts.VPCID, err)
	}
	for i, a := range p.associations {
		if err := c.readDetails(ctx, &p.associations[i]); err != nil {
			return fmt.Errorf("reading VPC association %s: %w", a.ID, err)
		}
	}
	if slices.ContainsFunc(p.policies, func(d desiredVPC) bool { return d.associates() && p.associationWith(d.network) == nil }) {
		p.networks, err = c.API.Networks(ctx)
	}
	return err
}

// readDetails adds an association's tags and security groups.
func (c *vpcController) readDetails(ctx context.Context, a *api.VPCAssociation) (err error) {
	// Another account's association can have an ARN of this account, and its reads fail with codes that the API's model lacks.
	foreign := a.CreatedBy != "" && a.CreatedBy != c.Opts.AccountID || !c.Opts.InAccount(a.ARN)
	a.Tags, err = c.API.Tags(ctx, a.ARN)
	if err != nil && !foreign {
		return err
	}
	out, err := cloud.Call(ctx, c.API.Account, port.GetServiceNetworkVPCAssociation, c.API.Lattice.GetServiceNetworkVpcAssociation,
		&sdk.GetServiceNetworkVpcAssociationInput{ServiceNetworkVpcAssociationIdentifier: new(a.ARN)})
	if err == nil {
		a.Status = out.Status
		a.SecurityGroups = sortedSet(out.SecurityGroupIds)
	} else if !foreign || c.Opts.Manages(a.Tags) {
		return err
	}
	return nil
}
