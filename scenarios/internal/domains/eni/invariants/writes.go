package invariants

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// clusterTags returns whether an interface is tagged for this cluster, and whether it is tagged for another cluster.
func (d *domain) clusterTags(i ec2.Interface) (ours, others bool) {
	for tag, value := range i.Tags {
		cluster, namesCluster := strings.CutPrefix(tag, vpc.ClusterTagPrefix)
		if tag == vpc.ClusterTag {
			cluster = value
			namesCluster = true
		}
		ours = ours || namesCluster && cluster == d.Settings().ClusterName
		others = others || namesCluster && cluster != d.Settings().ClusterName
	}
	return ours, others
}

// hasOwnerTag reports whether an interface in the cluster's VPC is tagged as made by this kind of controller, or by the CNI.
func (d *domain) hasOwnerTag(i ec2.Interface) bool {
	return i.VPC == d.Settings().VPCID && (i.Tags[vpc.OwnerTag] == vpc.OwnerController || i.Tags[vpc.OwnerTag] == vpc.OwnerCNI)
}

// checkForeignInterface allows writes to what the controller has created, to the addresses of a node's primary interface,
// to a node's trunk and branches, and to what is tagged for the cluster or one of its nodes.
func (d *domain) checkForeignInterface(old, current *ec2.Interface) *check.Violation {
	i := *cmp.Or(old, current)
	ours, others := d.clusterTags(i)
	trunk, _ := d.EC2.Interface(i.Tags[vpc.TrunkTag])
	onNode := d.instances.hadNode.Has(i.Attachment.Instance) && i.Attachment.Instance != ""
	switch {
	case d.interfaces.created.Has(i.ID):
		return nil
	case others:
	case onNode && i.Attachment.DeviceIndex == 0:
		if current != nil && slices.Equal(i.Groups, current.Groups) {
			return nil
		}
	case onNode && i.Type == ec2types.NetworkInterfaceTypeTrunk && i.Description == vpc.TrunkDescription,
		d.hasOwnerTag(i) && (ours || i.Tags[vpc.InstanceTag] != "" && d.instances.hadNode.Has(i.Tags[vpc.InstanceTag])),
		trunk.ID != "" && d.instances.hadNode.Has(trunk.Attachment.Instance), d.interfaces.branches[i.ID].ID != "" && i.Tags[vpc.TrunkTag] != "":
		return nil
	}
	return check.ForeignUntouched.Violated([]string{i.ID}, "the controller changed or deleted interface %s, which is not this cluster's", i.ID)
}

// checkGracePeriod finds the deletion of an interface that an existing node's CNI may be about to attach.
func (d *domain) checkGracePeriod(old, current *ec2.Interface) *check.Violation {
	const grace = 5 * time.Minute
	if current != nil || old.Tags[vpc.OwnerTag] != vpc.OwnerCNI || d.instances.lostNode.Has(old.Tags[vpc.InstanceTag]) || d.Kernel.Elapsed() >= d.interfaces.firstAvailableAt[old.ID]+grace {
		return nil
	}
	return check.ForeignUntouched.Violated([]string{old.ID}, "the CNI's interface %s was deleted, though it has been available for less than %s", old.ID, grace)
}

func (d *domain) checkBranchGroups(branch ec2.Interface) *check.Violation {
	pod := d.branchPods[branch.Tags[vpc.PodTag]]
	if pod == nil || d.policies.matchesChangedAt > d.OldestRead() {
		return nil
	}
	if groups := sets.New(d.policyGroups(pod)...); groups.Len() > 0 && !groups.Equal(sets.New(branch.Groups...)) {
		return check.Converges.Violated([]string{branch.ID, pod.Name}, "the branch of pod %s was made with the groups %v, but its policies say %v", pod.Name, branch.Groups, sets.List(groups))
	}
	return nil
}

// checkStillInUse finds a write that takes a resource from a running pod.
func (d *domain) checkStillInUse(old, current *ec2.Interface) *check.Violation {
	for _, r := range freed(old, current) {
		a := d.allocationOf(r)
		// A request may have been sent before someone else gave a free resource to a pod.
		if a != nil && !a.ended && a.claimedAt <= d.Kernel.SentAt() {
			return check.ServingKept.Violated([]string{old.ID, a.pod.Name}, "%s was taken from pod %s, which has not ended", r, a.pod.Name)
		}
	}
	return nil
}

func (d *domain) checkUnique(pod *corev1.Pod) *check.Violation {
	for _, r := range d.resourcesOf(pod) {
		a := d.allocationOf(r)
		switch {
		case a == nil || a.pod.UID == pod.UID:
		case !a.ended:
			return check.Unique.Violated([]string{pod.Name, a.pod.Name}, "%s was given to pod %s, but pod %s has it", r, pod.Name, a.pod.Name)
		case d.Kernel.Elapsed() < a.endedAt+a.coolDown:
			return check.Unique.Violated([]string{pod.Name, a.pod.Name}, "%s was given to pod %s only %s after pod %s ended; it cools down for %s",
				r, pod.Name, (d.Kernel.Elapsed() - a.endedAt).Round(time.Millisecond), a.pod.Name, a.coolDown)
		}
	}
	return nil
}

func (d *domain) checkAnnotation(pod *corev1.Pod, instance string) *check.Violation {
	for _, b := range vpc.Branches(pod) {
		i := d.interfaces.branches[b.ID]
		if i.Attachment.Instance != instance || i.Association.VLAN != b.VLAN || i.Association.ID != b.Association ||
			i.Addresses[0] != b.IPv4 || !b.Subnet.Contains(b.IPv4) || d.interfaces.deleted.Has(b.ID) {
			return check.StatusTrue.Violated([]string{pod.Name, b.ID}, "pod %s was told of interface %s at %s as VLAN %d, but its node has no such branch", pod.Name, b.ID, b.IPv4, b.VLAN)
		}
	}
	if ip, has := vpc.Address(pod); has && !d.instances.addresses.Has(resource{id: instance, address: ip}) {
		return check.StatusTrue.Violated([]string{pod.Name, ip.String()}, "pod %s was given %s, which its node has never had", pod.Name, ip)
	}
	return nil
}

// CheckWrite finds a node that offers branches before it has a trunk. A pod's annotations are checked as they are recorded.
func (d *domain) CheckWrite(change kube.Change) *check.Violation { return d.CheckStatus(change) }

func (d *domain) CheckStatus(change kube.Change) *check.Violation {
	old, _ := change.Old.(*corev1.Node)
	node, _ := change.New.(*corev1.Node)
	if old == nil || node == nil || old.Status.Capacity[vpc.PodENI].Equal(node.Status.Capacity[vpc.PodENI]) || d.instances.hadTrunk.Has(instanceID(node)) {
		return nil
	}
	return check.StatusTrue.Violated([]string{node.Name}, "node %s offers %s, but has never had a trunk", node.Name, vpc.PodENI)
}

func (d *domain) Owns(change kube.Change) bool {
	switch object := change.Object().(type) {
	case *corev1.ConfigMap:
		name := client.ObjectKeyFromObject(object)
		return name == inKubeSystem(vpc.SweepConfigMap) || name == inKubeSystem(vpc.DepartedConfigMap)
	case *cniNode:
		if d.Settings().ENI.SweepOnly {
			return false
		}
		return change.Old == nil || check.CompletesDeletion(change) || check.ChangesOnly(change, removeOwnFields)
	case *corev1.Pod:
		// What a pod has been given must never change.
		old, existed := change.Old.(*corev1.Pod)
		return existed && !hasResources(old) && hasResources(object) && check.ChangesOnly(change, removeOwnFields)
	case *corev1.Node:
		return check.ChangesOnly(change, removeOwnFields)
	default:
		return false
	}
}

func removeOwnFields(object client.Object) {
	switch o := object.(type) {
	case *corev1.Pod:
		delete(o.Annotations, string(vpc.PodENI))
		delete(o.Annotations, string(vpc.WindowsAddress))
	case *corev1.Node:
		maps.DeleteFunc(o.Annotations, func(name, _ string) bool {
			return name == vpc.SavedSpecAnnotation || strings.HasPrefix(name, vpc.FormerInstancePrefix)
		})
		delete(o.Status.Capacity, vpc.PodENI)
		delete(o.Status.Capacity, vpc.WindowsAddress)
	case *cniNode:
		o.Generation = 0
		o.Finalizers = check.Without(o.Finalizers, func(name string) bool { return name == vpc.Finalizer })
		o.OwnerReferences = check.Without(o.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Node" })
		delete(o.Labels, corev1.LabelOSStable)
		maps.DeleteFunc(o.Spec.Tags, func(tag, _ string) bool { return tag == vpc.ClusterTag || tag == vpc.InstanceTag })
	}
}
