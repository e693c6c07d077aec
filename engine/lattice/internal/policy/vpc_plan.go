package policy

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// Reasons for which a VpcAssociationPolicy is not Programmed.
const (
	reasonNotOwned           = "NotOwned"
	reasonVPCInUse           = "VpcInUse"
	reasonSecurityGroupsKept = "SecurityGroupsKept"
)

// desiredVPC is what one VpcAssociationPolicy asks for.
type desiredVPC struct {
	// name is NAMESPACE/NAME.
	name string
	uid  k8stypes.UID
	// network is a name or an id, and "" if the targetRef is not valid.
	network                string
	rejection              *model.Problem
	associate              bool
	securityGroups         []string
	tags                   model.Tags
	annotatedARN           string
	deleting, hasFinalizer bool
}

func (d desiredVPC) inForce() bool { return d.rejection == nil && !d.deleting }

func (d desiredVPC) associates() bool { return d.inForce() && d.associate }

// takesPrecedence reports whether the policy takes precedence over newer policies for its network. A policy that has
// an association does so even while it is rejected, so that a mistake in a Gateway does not hand the association to another policy.
func (d desiredVPC) takesPrecedence() bool {
	return d.inForce() || !d.deleting && d.network != "" && d.annotatedARN != ""
}

// owns reports whether an association was made for the policy, or taken over by it.
func (d desiredVPC) owns(a api.VPCAssociation) bool {
	// The AWS Gateway API Controller annotates a policy only once its association is active.
	return d.annotatedARN == a.ARN || a.Tags[appnet.VpcAssociationPolicyTag] == d.name || d.hasFinalizer && d.annotatedARN == "" && a.Network.Is(d.network)
}

func isChanging(a api.VPCAssociation) bool {
	return slices.Contains([]types.ServiceNetworkVpcAssociationStatus{
		types.ServiceNetworkVpcAssociationStatusCreateInProgress, types.ServiceNetworkVpcAssociationStatusUpdateInProgress, types.ServiceNetworkVpcAssociationStatusDeleteInProgress,
	}, a.Status)
}

// A vpcPlan is what is to be done for one policy.
type vpcPlan struct {
	actions []action.Action
	problem *model.Problem
	// arn is what its annotation is to say.
	arn             string
	removeFinalizer bool
}

type vpcPlanner struct {
	// policies are the oldest first.
	policies     []desiredVPC
	associations []api.VPCAssociation
	// networks are read only if a policy lacks its association.
	networks []api.Network
	// settled says that the reads show every creation that has been sent.
	settled bool
	opts    model.Options
}

func (p vpcPlanner) plan(d desiredVPC) vpcPlan {
	next := vpcPlan{arn: d.annotatedARN}
	if d.rejection != nil && !d.deleting {
		return next
	}
	if a := find(p.associations, func(a api.VPCAssociation) bool { return p.mustDelete(d, a) }); a != nil {
		next.problem = inProgress()
		if inForce := p.policyInForceFor(*a); !isChanging(*a) && (inForce == nil || inForce.name == d.name) {
			next.actions = []action.Action{action.DissociateVPC(*a)}
		}
		return next
	}
	current := p.associationWith(d.network)
	switch {
	case d.associates() && current != nil:
		next.arn = current.ARN
		next.actions, next.problem = p.update(d, *current)
	case d.associates():
		next.actions, next.problem = p.create(d)
	case d.hasFinalizer && !p.settled:
		next.problem = inProgress()
	case d.deleting:
		next.removeFinalizer = true
	default:
		next.removeFinalizer = d.hasFinalizer
		next.arn = ""
		if current != nil {
			next.problem = p.notOwned(*current, "delete it")
		}
	}
	return next
}

// find returns the first item that passes a test, or nil.
func find[T any](items []T, test func(T) bool) *T {
	if i := slices.IndexFunc(items, test); i >= 0 {
		return &items[i]
	}
	return nil
}

func (p vpcPlanner) associationWith(network string) *api.VPCAssociation {
	return find(p.associations, func(a api.VPCAssociation) bool { return a.Network.Is(network) })
}

func (p vpcPlanner) policyInForceFor(a api.VPCAssociation) *desiredVPC {
	return find(p.policies, func(d desiredVPC) bool { return d.inForce() && a.Network.Is(d.network) })
}

// mustDelete reports whether an association must go before a policy, which is in force or being deleted, is done.
func (p vpcPlanner) mustDelete(d desiredVPC, a api.VPCAssociation) bool {
	if !p.opts.Manages(a.Tags) {
		return false
	}
	if inForce := p.policyInForceFor(a); inForce != nil {
		return !inForce.associate && (inForce.name == d.name || d.owns(a))
	}
	ofRejectedPolicy := slices.ContainsFunc(p.policies, func(other desiredVPC) bool { return other.rejection != nil && !other.deleting && other.owns(a) })
	if ofRejectedPolicy || a.Network.Is(p.opts.DefaultNetwork) || !d.owns(a) {
		return false
	}
	if !d.associates() || p.associationWith(d.network) != nil {
		return true
	}
	// The policy has moved to another network. The old association must go first, but only if the new one can then be made.
	return len(p.associations) == 1 && p.nextToAssociate() == d.name
}

// nextToAssociate names the oldest policy that asks for a network which exists.
func (p vpcPlanner) nextToAssociate() string {
	for _, d := range p.policies {
		if _, err := api.PickNetwork(p.networks, d.network); err == nil && d.associates() {
			return d.name
		}
	}
	return ""
}

func (p vpcPlanner) create(d desiredVPC) ([]action.Action, *model.Problem) {
	n, err := api.PickNetwork(p.networks, d.network)
	switch {
	case err != nil:
		return nil, model.Problemf(model.ReasonPending, "%v", err)
	case len(p.associations) > 0 && p.associations[0].Status == types.ServiceNetworkVpcAssociationStatusDeleteInProgress:
		return nil, inProgress()
	case len(p.associations) > 0:
		return nil, model.Problemf(reasonVPCInUse, "VPC %s is in service network %s, and can be in only one; end that association, as with associateWithVpc: false",
			p.opts.VPCID, p.associations[0].Network.Name)
	case p.nextToAssociate() != d.name:
		return nil, model.Problemf(reasonVPCInUse, "the older policy %s asks for another service network, and a VPC can be in only one; delete one of the two", p.nextToAssociate())
	}
	tags := p.opts.ResourceTags(d.tags)
	tags[appnet.VpcAssociationPolicyTag] = d.name
	return []action.Action{action.AssociateVPC(n, p.opts.VPCID, d.securityGroups, tags)}, inProgress()
}

func (p vpcPlanner) update(d desiredVPC, a api.VPCAssociation) ([]action.Action, *model.Problem) {
	groupsDiffer := !slices.Equal(a.SecurityGroups, d.securityGroups)
	managed := p.opts.Manages(a.Tags)
	switch {
	case isChanging(a):
		return nil, inProgress()
	case !managed && a.Status != types.ServiceNetworkVpcAssociationStatusActive:
		return nil, p.notOwned(a, "repair it, as it is "+string(a.Status)+",")
	case !managed && groupsDiffer && len(d.securityGroups) > 0:
		return nil, p.notOwned(a, "set its security groups")
	case !managed:
		return nil, nil
	case a.Status == types.ServiceNetworkVpcAssociationStatusCreateFailed:
		return []action.Action{action.DissociateVPC(a)}, model.Problemf(reasonReconcileError, "association %s has failed, and is made anew; check spec.securityGroupIds", a.ID)
	}
	tags := p.opts.ResourceTags(d.tags)
	if a.Tags.Has(appnet.VpcAssociationPolicyTag) {
		tags[appnet.VpcAssociationPolicyTag] = d.name
	}
	actions := action.Retag(a.ARN, a.Network.Name, a.Tags, tags)
	switch {
	case groupsDiffer && len(d.securityGroups) == 0:
		return actions, model.Problemf(reasonSecurityGroupsKept, "Lattice cannot remove the last security group, so association %s keeps %v; "+
			"list them again, or set associateWithVpc to false and then to true, which interrupts traffic", a.ID, a.SecurityGroups)
	case groupsDiffer:
		return append(actions, action.SetSecurityGroups(a, d.securityGroups)), inProgress()
	default:
		return actions, nil
	}
}

func (p vpcPlanner) notOwned(a api.VPCAssociation, task string) *model.Problem {
	return model.Problemf(reasonNotOwned, "association %s with service network %s is not this cluster's; %s with the tool that made it, or hand it over with the tag %s=%s",
		a.ID, a.Network.Name, task, appnet.ManagedByTag, p.opts.ManagedBy())
}
