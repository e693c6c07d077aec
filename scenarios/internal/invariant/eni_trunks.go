package invariant

import (
	"cmp"
	"fmt"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	eniconfig "github.com/towtank/towtank/engine/api/eniconfig/v1alpha1"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
	port "github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
)

// This file works out what a managed Linux node should have.

// A site is a node's instance, and where its new interfaces go.
type site struct {
	instance ec2.Instance
	attached []ec2.Interface
	custom   eniconfig.ENIConfigSpec
	limit    int
}

// siteOf also returns the reason of the Warning that is due if the node can have no new interface.
func (e *enis) siteOf(node *corev1.Node, cni *cniNode) (s site, obstacle string) {
	s.instance, _ = e.EC2.Instance(instanceID(node))
	s.attached = e.EC2.AttachedTo(s.instance.ID)
	limit, overridden := e.Settings.ENI.BranchLimits[string(s.instance.Type)]
	if s.limit = limit; !overridden {
		s.limit = min(port.BranchLimit(string(s.instance.Type)), 120)
	}
	feature, listed := cni.Spec.Feature(v1alpha1.CustomNetworking)
	label, labelled := node.Labels[vpc.ENIConfigLabel]
	switch config := kube.Stored[*eniconfig.ENIConfig](e.Server, key{Name: cmp.Or(label, feature)}); {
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

// barred reports whether EC2 would refuse a new interface for the node, for longer than addresses rest.
func (e *enis) barred(s site, groups []string) bool {
	subnet := cmp.Or(s.custom.Subnet, s.instance.Subnet)
	for _, fallback := range [][]string{s.custom.SecurityGroups, s.attached[0].Groups} {
		if len(groups) == 0 {
			groups = fallback
		}
	}
	elsewhere := slices.ContainsFunc(e.EC2.Subnets(), func(other ec2.Subnet) bool { return other.ID == subnet && other.Zone != s.instance.Zone })
	return elsewhere || e.EC2.CreateRefusal(subnet, sets.List(sets.New(groups...))) != nil && !e.EC2.Resting(subnet)
}

func (e *enis) trunkDivergence(node *corev1.Node, cni *cniNode, pods []*corev1.Pod) string {
	const podFailure = "BranchAllocationFailed"
	s, obstacle := e.siteOf(node, cni)
	waiting, actual := waitingFor(vpc.PodENI, pods), e.EC2.InstanceType(string(s.instance.Type))
	at := slices.IndexFunc(s.attached, func(i ec2.Interface) bool { return i.Type == ec2types.NetworkInterfaceTypeTrunk })
	if obstacle == "" && at < 0 {
		if obstacle = "TrunkENICreationFailed"; !e.barred(s, nil) && len(s.attached) < actual.Interfaces && actual.Branches > 0 {
			return "it has no trunk"
		}
	}
	if obstacle != "" {
		return cmp.Or(e.mustWarn(node, obstacle), e.mustTell(waiting, podFailure))
	}
	trunk := s.attached[at]
	if problem := cmp.Or(e.trunkFlaw(node, s, trunk), offers(node, vpc.PodENI, s.limit)); problem != "" {
		return problem
	}
	// A pod keeps its slot even if someone has deleted its branch.
	held := 0
	for _, pod := range pods {
		held += len(vpc.Branches(pod))
	}
	// Slots go in order of age, also to pods that EC2 then refuses.
	slices.SortFunc(waiting, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	for _, pod := range waiting {
		need := vpc.Requested(pod, vpc.PodENI)
		ready := without(e.madeFor[string(pod.UID)], func(id string) bool {
			i, _ := e.EC2.Interface(id)
			return i.Tags[vpc.TrunkTag] != trunk.ID
		})
		if held += need; held <= min(s.limit, actual.Branches) && (len(ready) >= need || !e.barred(s, e.groupsOf(pod))) {
			return fmt.Sprintf("pod %s waits for a branch, and nothing stands in its way", pod.Name)
		}
	}
	return e.mustTell(waiting, podFailure)
}

func (e *enis) trunkFlaw(node *corev1.Node, s site, trunk ec2.Interface) string {
	groups := sets.New(s.custom.SecurityGroups...)
	switch ours := trunk.Description == vpc.TrunkDescription; {
	case ours && !trunk.Attachment.DeleteOnTermination:
		return "its trunk would outlive it"
	case ours && groups.Len() > 0 && !groups.Equal(sets.New(trunk.Groups...)):
		if e.EC2.GroupRefusal(trunk.VPC, sets.List(groups)) != nil {
			return e.mustWarn(node, "NodeUpdateFailed")
		}
		return "its trunk lacks the groups of its ENIConfig"
	case s.custom.Subnet != "" && s.custom.Subnet != trunk.Subnet:
		return e.mustWarn(node, "TrunkSubnetMismatch")
	default:
		return ""
	}
}

// groupsOf returns the groups of the policies that match a pod.
func (e *enis) groupsOf(pod *corev1.Pod) (groups []string) {
	passes := func(selector *metav1.LabelSelector, set labels.Set) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		return selector == nil || err == nil && compiled.Matches(set)
	}
	account := kube.Stored[*corev1.ServiceAccount](e.Server, key{Namespace: pod.Namespace, Name: cmp.Or(pod.Spec.ServiceAccountName, "default")})
	for _, object := range e.Server.Objects("SecurityGroupPolicy") {
		policy, is := object.(*v1beta1.SecurityGroupPolicy)
		if is && policy.Namespace == pod.Namespace && cmp.Or(policy.Spec.PodSelector, policy.Spec.ServiceAccountSelector) != nil &&
			passes(policy.Spec.PodSelector, pod.Labels) && passes(policy.Spec.ServiceAccountSelector, cmp.Or(account, &corev1.ServiceAccount{}).Labels) {
			groups = append(groups, policy.Spec.SecurityGroups.GroupIDs...)
		}
	}
	return groups
}
