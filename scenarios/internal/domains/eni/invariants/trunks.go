package invariants

import (
	"cmp"
	"fmt"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	port "github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file works out which trunk and branches a managed Linux node should have.

// A placement is a node's instance, and where its new interfaces go.
type placement struct {
	instance ec2.Instance
	attached []ec2.Interface
	custom   eniconfig.ENIConfigSpec
	// limit is the most branch interfaces that the node may have.
	limit int
}

// placementOf returns a node's placement. If the node can have no new interface, obstacle is the reason of the Warning that is due.
func (d *domain) placementOf(node *corev1.Node, cni *cniNode) (s placement, obstacle string) {
	s.instance, _ = d.EC2.Instance(instanceID(node))
	s.attached = d.EC2.AttachedTo(s.instance.ID)
	s.limit = min(port.BranchLimit(string(s.instance.Type)), 120)
	if limit, overridden := d.Settings().ENI.BranchLimits[string(s.instance.Type)]; overridden {
		s.limit = limit
	}
	feature, listed := cni.Spec.Feature(v1alpha1.CustomNetworking)
	label, labelled := node.Labels[vpc.ENIConfigLabel]
	config := kube.Stored[*eniconfig.ENIConfig](d.Server, client.ObjectKey{Name: cmp.Or(label, feature)})
	switch {
	case s.limit == 0:
		return s, "Unsupported"
	case !listed && !labelled:
	case label+feature == "":
		return s, "EniConfigNameNotFound"
	case config == nil:
		return s, "EniConfigNotFound"
	case config.Spec.Subnet != "":
		s.custom = config.Spec
	}
	return s, ""
}

// cannotCreate reports whether EC2 would refuse a new interface for the node. A subnet that is full only until released addresses can be used again does not count.
func (d *domain) cannotCreate(s placement, groups []string) bool {
	subnet := cmp.Or(s.custom.Subnet, s.instance.Subnet)
	for _, fallback := range [][]string{s.custom.SecurityGroups, s.attached[0].Groups} {
		if len(groups) == 0 {
			groups = fallback
		}
	}
	elsewhere := slices.ContainsFunc(d.EC2.Subnets(), func(other ec2.Subnet) bool { return other.ID == subnet && other.Zone != s.instance.Zone })
	return elsewhere || d.EC2.CreateRefusal(subnet, sets.List(sets.New(groups...))) != nil && !d.EC2.HasCoolingAddresses(subnet)
}

func (r *review) compareTrunk(node *corev1.Node, cni *cniNode, pods []*corev1.Pod) string {
	const podFailure = "BranchAllocationFailed"
	s, obstacle := r.placementOf(node, cni)
	waiting := waitingFor(vpc.PodENI, pods)
	actual := r.EC2.InstanceType(string(s.instance.Type))
	at := slices.IndexFunc(s.attached, func(i ec2.Interface) bool { return i.Type == ec2types.NetworkInterfaceTypeTrunk })
	if obstacle == "" && at < 0 {
		if !r.cannotCreate(s, nil) && len(s.attached) < actual.Interfaces && actual.Branches > 0 {
			return "it has no trunk"
		}
		obstacle = "TrunkENICreationFailed"
	}
	if obstacle != "" {
		return cmp.Or(r.mustReport(node, obstacle), r.mustWarnAll(waiting, podFailure))
	}
	trunk := s.attached[at]
	if problem := cmp.Or(r.compareTrunkSettings(node, s, trunk), compareCapacity(node, vpc.PodENI, s.limit)); problem != "" {
		return problem
	}
	// A pod keeps its slot even if someone has deleted its branch.
	slotsUsed := 0
	for _, pod := range pods {
		slotsUsed += len(vpc.Branches(pod))
	}
	// Slots go in order of age, also to pods that EC2 then refuses.
	slices.SortFunc(waiting, check.OldestFirst)
	for _, pod := range waiting {
		need := vpc.Requested(pod, vpc.PodENI)
		ready := check.Without(r.interfaces.createdFor[string(pod.UID)], func(id string) bool {
			i, _ := r.EC2.Interface(id)
			return i.Tags[vpc.TrunkTag] != trunk.ID
		})
		slotsUsed += need
		if slotsUsed <= min(s.limit, actual.Branches) && (len(ready) >= need || !r.cannotCreate(s, r.policyGroups(pod))) {
			return fmt.Sprintf("pod %s waits for a branch, and nothing stands in its way", pod.Name)
		}
		r.blocked.Insert(node.Name)
	}
	return r.mustWarnAll(waiting, podFailure)
}

func (r *review) compareTrunkSettings(node *corev1.Node, s placement, trunk ec2.Interface) string {
	groups := sets.New(s.custom.SecurityGroups...)
	ours := trunk.Description == vpc.TrunkDescription
	switch {
	case ours && !trunk.Attachment.DeleteOnTermination:
		return "its trunk would outlive it"
	case ours && groups.Len() > 0 && !groups.Equal(sets.New(trunk.Groups...)):
		if r.EC2.GroupRefusal(trunk.VPC, sets.List(groups)) != nil {
			return r.mustReport(node, "NodeUpdateFailed")
		}
		return "its trunk lacks the groups of its ENIConfig"
	case s.custom.Subnet != "" && s.custom.Subnet != trunk.Subnet:
		return r.mustReport(node, "TrunkSubnetMismatch")
	default:
		return ""
	}
}
