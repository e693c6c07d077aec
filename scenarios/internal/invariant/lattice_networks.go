package invariant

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
)

// This file judges ServiceNetworks and VpcAssociationPolicies.

var (
	networkName   = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	securityGroup = regexp.MustCompile(`^sg-([0-9a-z]{8}|[0-9a-z]{17})$`)
)

func (v *review) checkNetwork(object *v1alpha1.ServiceNetwork) string {
	name, conditions := object.Name, object.Status.Conditions
	networks := v.Lattice.ServiceNetworks()
	i := slices.IndexFunc(networks, func(n lattice.ServiceNetwork) bool { return *n.Name == name })
	switch {
	case object.DeletionTimestamp != nil && i >= 0 && v.manages(*networks[i].Arn) && !v.isDefaultNetwork(networks[i].Name, networks[i].Id):
		return v.checkNetworkDeletion(object, networks[i])
	case object.DeletionTimestamp != nil:
		return holdsFinalizer(object, appnet.ServiceNetworkFinalizer, false)
	case len(name) < 3 || len(name) > 63 || !networkName.MatchString(name) || strings.HasPrefix(name, "sn-") || tagsFlaw(object) != "":
		return verdictIs(object, conditions, "Invalid", false)
	case i < 0 && len(networks) >= v.Lattice.Quotas.Networks:
		return verdictIs(object, conditions, "Accepted", false)
	case i < 0:
		return "its service network does not exist"
	}
	n := networks[i]
	if object.Status.ServiceNetworkARN != *n.Arn || object.Status.ServiceNetworkID != *n.Id {
		return fmt.Sprintf("its status should name %s, but names %q", *n.Id, object.Status.ServiceNetworkID)
	}
	held := holdsFinalizer(object, appnet.ServiceNetworkFinalizer, true)
	if v.manages(*n.Arn) {
		return cmp.Or(held, v.lacksTags(object, *n.Arn), verdictIs(object, conditions, "Accepted", true))
	}
	return cmp.Or(held, verdictIs(object, conditions, "Accepted", v.Lattice.Tags(*n.Arn)[appnet.ManagedByTag] == ""))
}

// checkNetworkDeletion wants something to stand in the way of a network's deletion, and the status to name it.
func (l *routes) checkNetworkDeletion(object *v1alpha1.ServiceNetwork, n lattice.ServiceNetwork) string {
	programmed := current(object.Status.Conditions, "Programmed", object)
	for _, g := range byAge(stored[*gateway.Gateway](l.Server, "Gateway")) {
		its, exists := l.networkOf(g)
		if exists && *its.Id == *n.Id && l.isOurs(g) && g.DeletionTimestamp == nil {
			return namesObstacle(programmed, "DeleteBlocked", client.ObjectKeyFromObject(g).String())
		}
	}
	associated := slices.ContainsFunc(l.Lattice.VPCAssociations(), func(a lattice.VPCAssociation) bool { return *a.ServiceNetworkId == *n.Id })
	for _, s := range l.Lattice.Services() {
		associated = associated || slices.ContainsFunc(l.Lattice.Associations(s), func(a lattice.Association) bool { return *a.ServiceNetworkId == *n.Id })
	}
	if !associated {
		return "it is being deleted, and nothing uses its network, but that still exists"
	}
	return namesObstacle(programmed, "DeleteError", "associated")
}

func (v *review) checkNetworkLeaks() *Violation {
	for _, n := range v.Lattice.ServiceNetworks() {
		ours := v.history.claimed.Has(*n.Arn) && v.manages(*n.Arn)
		if ours && !v.isDefaultNetwork(n.Name, n.Id) && kube.Stored[*v1alpha1.ServiceNetwork](v.Server, key{Name: *n.Name}) == nil {
			return violation(NoLeak, []string{*n.Name}, "the service network %s still exists, but its ServiceNetwork is gone", *n.Name)
		}
	}
	return nil
}

func (l *routes) vpcPolicies() []*v1alpha1.VpcAssociationPolicy {
	return byAge(stored[*v1alpha1.VpcAssociationPolicy](l.Server, "VpcAssociationPolicy"))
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

func (l *routes) vpcFlaw(p *v1alpha1.VpcAssociationPolicy) string {
	flaw := cmp.Or(l.targetFlaw(p, "Gateway"), tagsFlaw(p))
	if flaw == "" && securityGroupsOf(p).Len() > 5 {
		return "Invalid"
	}
	return flaw
}

// vpcReason returns the reason that a policy's Accepted should have.
func (l *routes) vpcReason(p *v1alpha1.VpcAssociationPolicy) string {
	if l.vpcFlaw(p) != "" {
		return l.vpcFlaw(p)
	}
	for _, older := range l.vpcPolicies() {
		if older.UID == p.UID {
			break
		}
		// One that has been in force keeps its place through a slip.
		hasPlace := l.vpcFlaw(older) == "" || l.targetFlaw(older, "Gateway") != "Invalid" && older.Annotations[appnet.AssociationARN] != ""
		if hasPlace && older.DeletionTimestamp == nil && l.networkNamedBy(older) == l.networkNamedBy(p) {
			return "Conflicted"
		}
	}
	return "Accepted"
}

func (l *routes) vpcAssociations() []lattice.VPCAssociation {
	return without(l.Lattice.VPCAssociations(), func(a lattice.VPCAssociation) bool { return *a.VpcId != l.Settings.VPCID })
}

func (l *routes) isFor(p *v1alpha1.VpcAssociationPolicy, a lattice.VPCAssociation) bool {
	return l.networkNamedBy(p) == *a.ServiceNetworkName || l.networkNamedBy(p) == *a.ServiceNetworkId
}

func (v *review) checkVPCPolicy(p *v1alpha1.VpcAssociationPolicy) string {
	const finalizer = appnet.VpcAssociationPolicyFinalizer
	if p.DeletionTimestamp != nil {
		return holdsFinalizer(p, finalizer, false)
	}
	if v.vpcReason(p) != "Accepted" {
		return verdictIs(p, p.Status.Conditions, v.vpcReason(p), false)
	}
	held := holdsFinalizer(p, finalizer, asksToJoin(p))
	for _, a := range v.vpcAssociations() {
		if v.isFor(p, a) {
			return cmp.Or(v.checkAssociated(p, a), held)
		}
	}
	return cmp.Or(v.checkUnassociated(p), held)
}

// reportsObstacle wants an accepted policy not to be Programmed, and to say why.
func reportsObstacle(p *v1alpha1.VpcAssociationPolicy, reason, phrase string) string {
	return cmp.Or(verdictIs(p, p.Status.Conditions, "Accepted", false), namesObstacle(current(p.Status.Conditions, "Programmed", p), reason, phrase))
}

func hasMalformedGroup(p *v1alpha1.VpcAssociationPolicy) bool {
	return slices.ContainsFunc(sets.List(securityGroupsOf(p)), func(id string) bool { return !securityGroup.MatchString(id) })
}

// checkUnassociated judges an accepted policy whose network the VPC is not in.
func (l *routes) checkUnassociated(p *v1alpha1.VpcAssociationPolicy) string {
	all := l.vpcAssociations()
	_, networkExists := l.targetNetwork(p)
	switch {
	case !asksToJoin(p):
		return verdictIs(p, p.Status.Conditions, "Accepted", true)
	case !networkExists:
		return reportsObstacle(p, "Pending", "no service network")
	case len(all) == 1 && l.mustLeave(p, all[0]):
		return "the VPC is still in the network that the policy named before"
	case len(all) > 0:
		return reportsObstacle(p, "VpcInUse", "network "+*all[0].ServiceNetworkName+",")
	case l.awaitsOlder(p):
		return reportsObstacle(p, "VpcInUse", "older policy")
	case hasMalformedGroup(p):
		return reportsObstacle(p, "ReconcileError", "security group")
	default:
		return "the VPC is not in its network"
	}
}

// checkAssociated judges an accepted policy whose network the VPC is in.
func (l *routes) checkAssociated(p *v1alpha1.VpcAssociationPolicy, a lattice.VPCAssociation) string {
	groups := securityGroupsOf(p)
	ours := l.manages(*a.Arn) && *a.CreatedBy == l.Lattice.Account
	matches := groups.Equal(sets.New(a.SecurityGroupIds...))
	recorded := annotationIs(p, appnet.AssociationARN, *a.Arn)
	switch {
	case !asksToJoin(p) && ours:
		return "the VPC is still in its network"
	case !asksToJoin(p):
		return reportsObstacle(p, "NotOwned", *a.Id)
	case !ours && !matches && groups.Len() > 0:
		return cmp.Or(recorded, reportsObstacle(p, "NotOwned", *a.Id))
	case !ours:
		return cmp.Or(recorded, verdictIs(p, p.Status.Conditions, "Accepted", true))
	case !matches && groups.Len() == 0:
		return cmp.Or(recorded, l.lacksTags(p, *a.Arn), reportsObstacle(p, "SecurityGroupsKept", *a.Id))
	case !matches && !hasMalformedGroup(p):
		return fmt.Sprintf("its association has the security groups %v", a.SecurityGroupIds)
	default:
		return cmp.Or(recorded, l.lacksTags(p, *a.Arn), verdictIs(p, p.Status.Conditions, "Accepted", matches))
	}
}

// mustLeave reports whether an association is one that a policy has moved away from, and that nothing else needs.
func (l *routes) mustLeave(p *v1alpha1.VpcAssociationPolicy, a lattice.VPCAssociation) bool {
	if !l.manages(*a.Arn) || !l.accountsFor(p, a) || l.isDefaultNetwork(a.ServiceNetworkName, a.ServiceNetworkId) || l.awaitsOlder(p) {
		return false
	}
	return !slices.ContainsFunc(l.vpcPolicies(), func(other *v1alpha1.VpcAssociationPolicy) bool {
		return other.UID != p.UID && (l.isFor(other, a) || l.accountsFor(other, a))
	})
}

// accountsFor reports whether a policy's annotation names an association, or the association's tag the policy.
func (l *routes) accountsFor(p *v1alpha1.VpcAssociationPolicy, a lattice.VPCAssociation) bool {
	return p.Annotations[appnet.AssociationARN] == *a.Arn || l.Lattice.Tags(*a.Arn)[appnet.VpcAssociationPolicyTag] == client.ObjectKeyFromObject(p).String()
}

// awaitsOlder reports whether an older policy asks for the VPC, which can be in only one network.
func (l *routes) awaitsOlder(p *v1alpha1.VpcAssociationPolicy) bool {
	for _, other := range l.vpcPolicies() {
		_, exists := l.targetNetwork(other)
		if exists && asksToJoin(other) && l.vpcReason(other) == "Accepted" {
			return other.UID != p.UID
		}
	}
	return false
}

func (v *review) checkVPCLeaks() *Violation {
	for _, a := range v.vpcAssociations() {
		if !v.history.claimed.Has(*a.Arn) || !v.manages(*a.Arn) || v.isDefaultNetwork(a.ServiceNetworkName, a.ServiceNetworkId) {
			continue
		}
		explained := slices.ContainsFunc(v.vpcPolicies(), func(p *v1alpha1.VpcAssociationPolicy) bool {
			reportsTrouble := says(current(p.Status.Conditions, "Programmed", p), "Programmed", false) == ""
			return asksToJoin(p) && v.isFor(p, a) || v.accountsFor(p, a) && reportsTrouble
		})
		if !explained {
			return violation(NoLeak, []string{*a.ServiceNetworkName}, "the VPC is still in the service network %s, but no VpcAssociationPolicy asks for that", *a.ServiceNetworkName)
		}
	}
	return nil
}

// checkVPCKept finds the deletion of an association that a policy has long asked for, whatever has become of its Gateway.
func (l *routes) checkVPCKept(arn string) *Violation {
	all := l.vpcAssociations()
	i := slices.IndexFunc(all, func(a lattice.VPCAssociation) bool { return *a.Arn == arn })
	if i < 0 || all[i].Status != types.ServiceNetworkVpcAssociationStatusActive || l.history.vpcEditedAt >= l.horizon() {
		return nil
	}
	for _, p := range l.vpcPolicies() {
		switch {
		case p.DeletionTimestamp != nil || !l.isFor(p, all[i]):
		case !asksToJoin(p):
			return nil
		case p.Annotations[appnet.AssociationARN] == arn:
			return violation(ServingKept, []string{p.Name}, "the VPC was taken out of %s, though VpcAssociationPolicy %s/%s needs it there", *all[i].ServiceNetworkName, p.Namespace, p.Name)
		}
	}
	return nil
}
