package invariants

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks ServiceNetworks and VpcAssociationPolicies.

var (
	networkName   = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	securityGroup = regexp.MustCompile(`^sg-([0-9a-z]{8}|[0-9a-z]{17})$`)
)

func (v *review) checkNetwork(object *v1alpha1.ServiceNetwork) string {
	name := object.Name
	conditions := object.Status.Conditions
	networks := v.Lattice.ServiceNetworks()
	i := slices.IndexFunc(networks, func(n lattice.ServiceNetwork) bool { return *n.Name == name })
	switch {
	case object.DeletionTimestamp != nil && i >= 0 && v.manages(*networks[i].Arn) && !v.isDefaultNetwork(networks[i].Name, networks[i].Id):
		return v.checkNetworkDeletion(object, networks[i])
	case object.DeletionTimestamp != nil:
		return expectFinalizer(object, appnet.ServiceNetworkFinalizer, false)
	case len(name) < 3 || len(name) > 63 || !networkName.MatchString(name) || strings.HasPrefix(name, "sn-") || tagsRefusal(object) != "":
		return expectAccepted(object, conditions, "Invalid", false)
	case i < 0 && len(networks) >= v.Lattice.Quotas.Networks:
		return expectAccepted(object, conditions, "Accepted", false)
	case i < 0:
		return "its service network does not exist"
	}
	n := networks[i]
	if object.Status.ServiceNetworkARN != *n.Arn || object.Status.ServiceNetworkID != *n.Id {
		return fmt.Sprintf("its status should name %s, but names %q", *n.Id, object.Status.ServiceNetworkID)
	}
	finalizerProblem := expectFinalizer(object, appnet.ServiceNetworkFinalizer, true)
	if v.manages(*n.Arn) {
		return cmp.Or(finalizerProblem, v.expectTags(object, *n.Arn), expectAccepted(object, conditions, "Accepted", true))
	}
	return cmp.Or(finalizerProblem, expectAccepted(object, conditions, "Accepted", v.Lattice.Tags(*n.Arn)[appnet.ManagedByTag] == ""))
}

// checkNetworkDeletion checks a network that still exists though its object is being deleted:
// a Gateway or an association must block the deletion, and the status must say so.
func (d *domain) checkNetworkDeletion(object *v1alpha1.ServiceNetwork, n lattice.ServiceNetwork) string {
	programmed := currentCondition(object.Status.Conditions, "Programmed", object)
	for _, g := range byAge(check.List[*gateway.Gateway](d.Server, "Gateway")) {
		its, exists := d.networkOf(g)
		if exists && *its.Id == *n.Id && d.isOurs(g) && g.DeletionTimestamp == nil {
			return expectFailure(programmed, "DeleteBlocked", client.ObjectKeyFromObject(g).String())
		}
	}
	associated := slices.ContainsFunc(d.Lattice.VPCAssociations(), func(a lattice.VPCAssociation) bool { return *a.ServiceNetworkId == *n.Id })
	for _, s := range d.Lattice.Services() {
		associated = associated || slices.ContainsFunc(d.Lattice.Associations(s), func(a lattice.Association) bool { return *a.ServiceNetworkId == *n.Id })
	}
	if !associated {
		return "it is being deleted, and nothing uses its network, but that still exists"
	}
	return expectFailure(programmed, "DeleteError", "associated")
}

func (v *review) checkNetworkLeaks() *check.Violation {
	for _, n := range v.Lattice.ServiceNetworks() {
		if v.mustDelete(*n.Arn, n.Name, n.Id) && kube.Stored[*v1alpha1.ServiceNetwork](v.Server, client.ObjectKey{Name: *n.Name}) == nil {
			return check.NoLeak.Violated([]string{*n.Name}, "the service network %s still exists, but its ServiceNetwork is gone", *n.Name)
		}
	}
	return nil
}

func (d *domain) vpcPolicies() []*v1alpha1.VpcAssociationPolicy {
	return byAge(check.List[*v1alpha1.VpcAssociationPolicy](d.Server, "VpcAssociationPolicy"))
}

func asksToJoin(p *v1alpha1.VpcAssociationPolicy) bool {
	return p.DeletionTimestamp == nil && ptr.Deref(p.Spec.AssociateWithVpc, true)
}

func securityGroupsOf(p *v1alpha1.VpcAssociationPolicy) sets.Set[string] {
	groups := sets.New[string]()
	for _, id := range p.Spec.SecurityGroupIDs {
		groups.Insert(string(id))
	}
	return groups
}

func (d *domain) vpcPolicyRefusal(p *v1alpha1.VpcAssociationPolicy) string {
	reason := cmp.Or(d.targetRefusal(p, "Gateway"), tagsRefusal(p))
	if reason == "" && securityGroupsOf(p).Len() > 5 {
		return "Invalid"
	}
	return reason
}

// vpcReason returns the reason that a policy's Accepted should have.
func (d *domain) vpcReason(p *v1alpha1.VpcAssociationPolicy) string {
	if d.vpcPolicyRefusal(p) != "" {
		return d.vpcPolicyRefusal(p)
	}
	for _, older := range d.vpcPolicies() {
		if older.UID == p.UID {
			break
		}
		// A policy that has been in force keeps its precedence even if it is now refused, as the edit may be a mistake.
		hasPlace := d.vpcPolicyRefusal(older) == "" || d.targetRefusal(older, "Gateway") != "Invalid" && older.Annotations[appnet.AssociationARN] != ""
		if hasPlace && older.DeletionTimestamp == nil && d.networkNamedBy(older) == d.networkNamedBy(p) {
			return "Conflicted"
		}
	}
	return "Accepted"
}

func (d *domain) vpcAssociations() []lattice.VPCAssociation {
	return check.Without(d.Lattice.VPCAssociations(), func(a lattice.VPCAssociation) bool { return *a.VpcId != d.Settings().VPCID })
}

func (d *domain) isFor(p *v1alpha1.VpcAssociationPolicy, a lattice.VPCAssociation) bool {
	return d.networkNamedBy(p) == *a.ServiceNetworkName || d.networkNamedBy(p) == *a.ServiceNetworkId
}

func (v *review) checkVPCPolicy(p *v1alpha1.VpcAssociationPolicy) string {
	const finalizer = appnet.VpcAssociationPolicyFinalizer
	if p.DeletionTimestamp != nil {
		return expectFinalizer(p, finalizer, false)
	}
	if v.vpcReason(p) != "Accepted" {
		return expectAccepted(p, p.Status.Conditions, v.vpcReason(p), false)
	}
	finalizerProblem := expectFinalizer(p, finalizer, asksToJoin(p))
	for _, a := range v.vpcAssociations() {
		if v.isFor(p, a) {
			return cmp.Or(v.checkAssociated(p, a), finalizerProblem)
		}
	}
	return cmp.Or(v.checkUnassociated(p), finalizerProblem)
}

// expectNotProgrammed requires an accepted policy not to be Programmed, and to say why.
func expectNotProgrammed(p *v1alpha1.VpcAssociationPolicy, reason, phrase string) string {
	return cmp.Or(expectAccepted(p, p.Status.Conditions, "Accepted", false), expectFailure(currentCondition(p.Status.Conditions, "Programmed", p), reason, phrase))
}

func hasMalformedGroup(p *v1alpha1.VpcAssociationPolicy) bool {
	return slices.ContainsFunc(sets.List(securityGroupsOf(p)), func(id string) bool { return !securityGroup.MatchString(id) })
}

// checkUnassociated checks an accepted policy whose network the VPC is not in.
func (d *domain) checkUnassociated(p *v1alpha1.VpcAssociationPolicy) string {
	all := d.vpcAssociations()
	_, networkExists := d.targetNetwork(p)
	switch {
	case !asksToJoin(p):
		return expectAccepted(p, p.Status.Conditions, "Accepted", true)
	case !networkExists:
		return expectNotProgrammed(p, "Pending", "no service network")
	case len(all) == 1 && d.mustLeave(p, all[0]):
		return "the VPC is still in the network that the policy named before"
	case len(all) > 0:
		return expectNotProgrammed(p, "VpcInUse", "network "+*all[0].ServiceNetworkName+",")
	case d.awaitsOlder(p):
		return expectNotProgrammed(p, "VpcInUse", "older policy")
	case hasMalformedGroup(p):
		return expectNotProgrammed(p, "ReconcileError", "security group")
	default:
		return "the VPC is not in its network"
	}
}

// checkAssociated checks an accepted policy whose network the VPC is in.
func (d *domain) checkAssociated(p *v1alpha1.VpcAssociationPolicy, a lattice.VPCAssociation) string {
	groups := securityGroupsOf(p)
	ours := d.manages(*a.Arn) && *a.CreatedBy == d.Lattice.Account
	matches := groups.Equal(sets.New(a.SecurityGroupIds...))
	annotationProblem := expectAnnotation(p, appnet.AssociationARN, *a.Arn)
	switch {
	case !asksToJoin(p) && ours:
		return "the VPC is still in its network"
	case !asksToJoin(p):
		return expectNotProgrammed(p, "NotOwned", *a.Id)
	case !ours && !matches && groups.Len() > 0:
		return cmp.Or(annotationProblem, expectNotProgrammed(p, "NotOwned", *a.Id))
	case !ours:
		return cmp.Or(annotationProblem, expectAccepted(p, p.Status.Conditions, "Accepted", true))
	case !matches && groups.Len() == 0:
		return cmp.Or(annotationProblem, d.expectTags(p, *a.Arn), expectNotProgrammed(p, "SecurityGroupsKept", *a.Id))
	case !matches && !hasMalformedGroup(p):
		return fmt.Sprintf("its association has the security groups %v", a.SecurityGroupIds)
	default:
		return cmp.Or(annotationProblem, d.expectTags(p, *a.Arn), expectAccepted(p, p.Status.Conditions, "Accepted", matches))
	}
}

// mustLeave reports whether an association is one that a policy has moved away from, and that nothing else needs.
func (d *domain) mustLeave(p *v1alpha1.VpcAssociationPolicy, a lattice.VPCAssociation) bool {
	if !d.manages(*a.Arn) || !d.accountsFor(p, a) || d.isDefaultNetwork(a.ServiceNetworkName, a.ServiceNetworkId) || d.awaitsOlder(p) {
		return false
	}
	return !slices.ContainsFunc(d.vpcPolicies(), func(other *v1alpha1.VpcAssociationPolicy) bool {
		return other.UID != p.UID && (d.isFor(other, a) || d.accountsFor(other, a))
	})
}

// accountsFor reports whether a policy's annotation names an association, or the association's tag names the policy.
func (d *domain) accountsFor(p *v1alpha1.VpcAssociationPolicy, a lattice.VPCAssociation) bool {
	return p.Annotations[appnet.AssociationARN] == *a.Arn || d.Lattice.Tags(*a.Arn)[appnet.VpcAssociationPolicyTag] == client.ObjectKeyFromObject(p).String()
}

// awaitsOlder reports whether an older policy asks for the VPC, which can be in only one network.
func (d *domain) awaitsOlder(p *v1alpha1.VpcAssociationPolicy) bool {
	for _, other := range d.vpcPolicies() {
		_, exists := d.targetNetwork(other)
		if exists && asksToJoin(other) && d.vpcReason(other) == "Accepted" {
			return other.UID != p.UID
		}
	}
	return false
}

func (v *review) checkVPCLeaks() *check.Violation {
	for _, a := range v.vpcAssociations() {
		if !v.mustDelete(*a.Arn, a.ServiceNetworkName, a.ServiceNetworkId) {
			continue
		}
		explained := slices.ContainsFunc(v.vpcPolicies(), func(p *v1alpha1.VpcAssociationPolicy) bool {
			return asksToJoin(p) && v.isFor(p, a) || v.accountsFor(p, a) && notProgrammed(p.Status.Conditions, p)
		})
		if !explained {
			return check.NoLeak.Violated([]string{*a.ServiceNetworkName}, "the VPC is still in the service network %s, but no VpcAssociationPolicy asks for that", *a.ServiceNetworkName)
		}
	}
	return nil
}

// checkVPCKept finds the deletion of an association that a policy has long asked for, whatever has become of its Gateway.
func (d *domain) checkVPCKept(arn string) *check.Violation {
	all := d.vpcAssociations()
	i := slices.IndexFunc(all, func(a lattice.VPCAssociation) bool { return *a.Arn == arn })
	if i < 0 || all[i].Status != types.ServiceNetworkVpcAssociationStatusActive || d.policies.vpcEditedAt >= d.OldestRead() {
		return nil
	}
	for _, p := range d.vpcPolicies() {
		switch {
		case p.DeletionTimestamp != nil || !d.isFor(p, all[i]):
		case !asksToJoin(p):
			return nil
		case p.Annotations[appnet.AssociationARN] == arn:
			return check.ServingKept.Violated([]string{p.Name}, "the VPC was taken out of %s, though VpcAssociationPolicy %s/%s needs it there", *all[i].ServiceNetworkName, p.Namespace, p.Name)
		}
	}
	return nil
}
