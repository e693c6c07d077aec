package lattice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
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
)

// maxSecurityGroups is the most that an association can have.
const maxSecurityGroups = 5

// vpcKey is the only key of its queue. A VPC can be in only one network, so all policies are judged together.
func vpcKey() reconcile.Request { return reconcile.Request{NamespacedName: key{Name: "vpc"}} }

// vpcPolicies keeps the VPC's association as the VpcAssociationPolicies ask.
type vpcPolicies struct {
	*shared
	events engine.Recorder
	reconciler.States[progress]
}

func (r *vpcPolicies) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	objects, models, err := r.readVPCPolicies(ctx, r.cached)
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(objects) == 0 {
		r.Forget(req)
		return reconcile.Result{}, nil
	}
	return ending(r.pass(ctx, r.Get(req), objects, models))
}

func (r *vpcPolicies) pass(ctx context.Context, memory *progress, objects []*v1alpha1.VpcAssociationPolicy, models []vpcModel) (reconcile.Result, error) {
	memory.begin(r.env.Clock.Now())
	seen, unread := r.observe(ctx, models)
	p := unreadVPCPlan(models, unread)
	if unread == nil {
		p = planVPC(models, seen, memory.settled, r.opts)
	}
	if p.changes(models) {
		err := confirmModel(r.shared, models, func(from view) ([]vpcModel, error) {
			_, live, err := r.readVPCPolicies(ctx, from)
			return live, err
		})
		if err != nil {
			return reconcile.Result{}, err
		}
	}
	// A policy records an association before it is changed, and before another policy lets go of it.
	for i, object := range objects {
		err := r.patch(ctx, object, func() {
			if models[i].associates() {
				controllerutil.AddFinalizer(object, appnet.VpcAssociationPolicyFinalizer)
			}
			annotate(object, appnet.AssociationARN, p[i].arn)
		})
		if err != nil {
			return reconcile.Result{}, err
		}
	}
	failure := unread
	var delays []*delay
	for i, object := range objects {
		failed := r.perform(ctx, memory, p[i].actions)
		if failed != nil {
			p[i].delay = delayOf(failed)
		}
		failure = cmp.Or(failure, failed)
		delays = append(delays, p[i].delay)
		err := r.conclude(ctx, object, models[i], p[i])
		if err != nil {
			return reconcile.Result{}, err
		}
	}
	return r.nextPass(memory, failure, delays...)
}

func (r *vpcPolicies) conclude(ctx context.Context, object *v1alpha1.VpcAssociationPolicy, m vpcModel, step vpcStep) error {
	if step.released {
		err := r.hold(ctx, object, appnet.VpcAssociationPolicyFinalizer, false)
		if err != nil || m.deleting {
			return err
		}
	}
	v := standing{rejection: m.rejection, delay: step.delay}
	if m.deleting {
		v.rejection = nil
	}
	return r.writeVerdict(ctx, r.events, object, object.Conditions(), v, func() {})
}

// readVPCPolicies returns copies of the policies, oldest first, and their models. It leaves out those that have been let go.
func (s *shared) readVPCPolicies(ctx context.Context, from view) ([]*v1alpha1.VpcAssociationPolicy, []vpcModel, error) {
	objects, err := oldestFirst[*v1alpha1.VpcAssociationPolicy](ctx, from, &v1alpha1.VpcAssociationPolicyList{})
	if err != nil {
		return nil, nil, err
	}
	objects = slices.DeleteFunc(objects, func(p *v1alpha1.VpcAssociationPolicy) bool {
		return isReleased(p, appnet.VpcAssociationPolicyFinalizer)
	})
	var models []vpcModel
	for _, object := range objects {
		m, err := s.modelVPCPolicy(ctx, from, object)
		if err != nil {
			return nil, nil, err
		}
		older := slices.IndexFunc(models, func(other vpcModel) bool { return other.contends() && other.network == m.network })
		if m.rejection == nil && older >= 0 {
			m.rejection = rejected(gateway.PolicyReasonConflicted, "the older policy %s is for the same service network; merge the two", models[older].name)
		}
		models = append(models, m)
	}
	return objects, models, nil
}

func (s *shared) modelVPCPolicy(ctx context.Context, from view, p *v1alpha1.VpcAssociationPolicy) (vpcModel, error) {
	target, untargeted, err := s.resolveTarget(ctx, from, p, gatewayKind)
	annotated, mistagged := annotatedTags(p)
	m := vpcModel{
		name: client.ObjectKeyFromObject(p), uid: p.UID, network: target.network, rejection: cmp.Or(untargeted, mistagged),
		wanted: ptr.Deref(p.Spec.AssociateWithVpc, true), tags: annotated, recorded: p.Annotations[appnet.AssociationARN],
		deleting: p.DeletionTimestamp != nil, held: controllerutil.ContainsFinalizer(p, appnet.VpcAssociationPolicyFinalizer),
	}
	for _, id := range p.Spec.SecurityGroupIDs {
		m.groups = append(m.groups, string(id))
	}
	m.groups = sortedSet(m.groups)
	if m.rejection == nil && len(m.groups) > maxSecurityGroups {
		m.rejection = rejected(gateway.PolicyReasonInvalid, "spec.securityGroupIds can name up to %d groups", maxSecurityGroups)
	}
	return m, err
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// policiesDecideVPC reports whether a policy has taken the VPC's association out of the hands of --default-service-network.
func (s *shared) policiesDecideVPC(ctx context.Context, defaultNetwork network) (bool, error) {
	if !s.env.Serves(&v1alpha1.VpcAssociationPolicy{}) {
		return false, nil
	}
	_, models, err := s.readVPCPolicies(ctx, s.live)
	return slices.ContainsFunc(models, func(m vpcModel) bool {
		return m.contends() && (m.wanted || defaultNetwork.is(m.network))
	}), err
}

func (r *vpcPolicies) observe(ctx context.Context, models []vpcModel) (seen vpcState, err error) {
	listed, err := r.listVPCAssociations(ctx)
	if err != nil {
		return seen, fmt.Errorf("listing the associations of VPC %s: %w", r.opts.VPCID, err)
	}
	for _, item := range listed {
		a, err := r.readVPCAssociation(ctx, item)
		if err != nil {
			return seen, fmt.Errorf("reading VPC association %s: %w", a.id, err)
		}
		seen.associations = append(seen.associations, a)
	}
	if slices.ContainsFunc(models, func(m vpcModel) bool { return m.associates() && seen.with(m.network) == nil }) {
		seen.networks, err = r.visibleNetworks(ctx)
	}
	return seen, err
}

func (r *vpcPolicies) readVPCAssociation(ctx context.Context, item types.ServiceNetworkVpcAssociationSummary) (vpcAssociation, error) {
	a := vpcAssociation{id: aws.ToString(item.Id), arn: aws.ToString(item.Arn), status: item.Status, network: networkOfAssociation(item)}
	// Another account's association can have an ARN of this account, and its reads fail with codes that the API's model lacks.
	creator := cmp.Or(aws.ToString(item.CreatedBy), r.opts.AccountID)
	foreign := creator != r.opts.AccountID || !r.opts.inAccount(a.arn)
	read, err := r.readTags(ctx, a.arn)
	if err != nil && !foreign {
		return a, err
	}
	a.tags = read
	out, err := cloud.Call(ctx, r.Account, port.GetServiceNetworkVPCAssociation, r.Lattice.GetServiceNetworkVpcAssociation,
		&sdk.GetServiceNetworkVpcAssociationInput{ServiceNetworkVpcAssociationIdentifier: &a.arn})
	if err == nil {
		a.status = out.Status
		a.groups = sortedSet(out.SecurityGroupIds)
	} else if !foreign || r.opts.manages(a.tags) {
		return a, err
	}
	return a, nil
}
