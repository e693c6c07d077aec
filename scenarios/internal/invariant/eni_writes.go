package invariant

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
)

// This file holds the invariants that judge single writes of the ENI controller.

// marks returns whether an interface is tagged as this cluster's, and as another's.
func (e *enis) marks(i ec2.Interface) (ours, others bool) {
	for tag, value := range i.Tags {
		cluster, names := strings.CutPrefix(tag, vpc.ClusterTagPrefix)
		if tag == vpc.ClusterTag {
			cluster, names = value, true
		}
		ours, others = ours || names && cluster == e.Settings.ClusterName, others || names && cluster != e.Settings.ClusterName
	}
	return ours, others
}

func (e *enis) hasOwner(i ec2.Interface) bool {
	return i.VPC == e.Settings.VPCID && (i.Tags[vpc.OwnerTag] == vpc.OwnerController || i.Tags[vpc.OwnerTag] == vpc.OwnerCNI)
}

func (e *enis) checkForeignInterface(old, current *ec2.Interface) *Violation {
	i := *cmp.Or(old, current)
	ours, others := e.marks(i)
	trunk, _ := e.EC2.Interface(i.Tags[vpc.TrunkTag])
	onNode := e.nodes.Has(i.Attachment.Instance) && i.Attachment.Instance != ""
	switch {
	case e.made.Has(i.ID):
		return nil
	case others:
	case onNode && i.Attachment.DeviceIndex == 0:
		if current != nil && slices.Equal(i.Groups, current.Groups) {
			return nil
		}
	case onNode && i.Type == ec2types.NetworkInterfaceTypeTrunk && i.Description == vpc.TrunkDescription,
		e.hasOwner(i) && (ours || i.Tags[vpc.InstanceTag] != "" && e.nodes.Has(i.Tags[vpc.InstanceTag])),
		trunk.ID != "" && e.nodes.Has(trunk.Attachment.Instance), e.associated[i.ID].ID != "" && i.Tags[vpc.TrunkTag] != "":
		return nil
	}
	return violation(ForeignUntouched, []string{i.ID}, "the controller changed or deleted interface %s, which is not this cluster's", i.ID)
}

// checkGrace finds the deletion of an interface that a live node's CNI may be about to attach.
func (e *enis) checkGrace(old, current *ec2.Interface) *Violation {
	const grace = 5 * time.Minute
	if current != nil || old.Tags[vpc.OwnerTag] != vpc.OwnerCNI || e.departed.Has(old.Tags[vpc.InstanceTag]) || e.Kernel.Elapsed() >= e.firstFree[old.ID]+grace {
		return nil
	}
	return violation(ForeignUntouched, []string{old.ID}, "the CNI's interface %s was deleted, though it has been available for less than %s", old.ID, grace)
}

func (e *enis) checkGroups(made ec2.Interface) *Violation {
	pod := e.asking[made.Tags[vpc.PodTag]]
	if pod == nil || e.reselectedAt > e.horizon() {
		return nil
	}
	if groups := sets.New(e.groupsOf(pod)...); groups.Len() > 0 && !groups.Equal(sets.New(made.Groups...)) {
		return violation(Converges, []string{made.ID, pod.Name}, "the branch of pod %s was made with the groups %v, but its policies say %v", pod.Name, made.Groups, sets.List(groups))
	}
	return nil
}

func (e *enis) checkKept(old, current *ec2.Interface) *Violation {
	for _, t := range freed(old, current) {
		h := e.holdOn(t)
		// A request may have been sent before an outsider's pod laid claim to what was free.
		if h != nil && !h.ended && h.claimedAt <= e.Kernel.SentAt() {
			return violation(ServingKept, []string{old.ID, h.pod.Name}, "%s was taken from pod %s, which has not ended", t, h.pod.Name)
		}
	}
	return nil
}

func (e *enis) checkUnique(pod *corev1.Pod) *Violation {
	for _, t := range e.thingsOf(pod) {
		switch h := e.holdOn(t); {
		case h == nil || h.pod.UID == pod.UID:
		case !h.ended:
			return violation(Unique, []string{pod.Name, h.pod.Name}, "%s was given to pod %s, but pod %s has it", t, pod.Name, h.pod.Name)
		case e.Kernel.Elapsed() < h.endedAt+h.rest:
			return violation(Unique, []string{pod.Name, h.pod.Name}, "%s was given to pod %s only %s after pod %s ended; it cools down for %s",
				t, pod.Name, (e.Kernel.Elapsed() - h.endedAt).Round(time.Millisecond), h.pod.Name, h.rest)
		}
	}
	return nil
}

func (e *enis) checkAnnotation(pod *corev1.Pod, instance string) *Violation {
	for _, b := range vpc.Branches(pod) {
		i := e.associated[b.ID]
		if i.Attachment.Instance != instance || i.Association.VLAN != b.VLAN || i.Association.ID != b.Association ||
			i.Addresses[0] != b.IPv4 || !b.Subnet.Contains(b.IPv4) || e.deleted.Has(b.ID) {
			return violation(StatusTrue, []string{pod.Name, b.ID}, "pod %s was told of interface %s at %s as VLAN %d, but its node has no such branch", pod.Name, b.ID, b.IPv4, b.VLAN)
		}
	}
	if ip, has := vpc.Address(pod); has && !e.assigned.Has(thing{id: instance, address: ip}) {
		return violation(StatusTrue, []string{pod.Name, ip.String()}, "pod %s was given %s, which its node has never had", pod.Name, ip)
	}
	return nil
}

func (e *enis) checkCapacity(change kube.Change) *Violation {
	old, _ := change.Old.(*corev1.Node)
	node, _ := change.New.(*corev1.Node)
	if old == nil || node == nil || old.Status.Capacity[vpc.PodENI].Equal(node.Status.Capacity[vpc.PodENI]) || e.trunked.Has(instanceID(node)) {
		return nil
	}
	return violation(StatusTrue, []string{node.Name}, "node %s offers %s, but has never had a trunk", node.Name, vpc.PodENI)
}

// isOwnChange reports whether a write changed only what is the ENI controller's.
func isOwnChange(change kube.Change) bool {
	object := change.Object()
	if name := client.ObjectKeyFromObject(object); name == system(vpc.SweepConfigMap) || name == system(vpc.DepartedConfigMap) {
		return change.Kind.Kind == "ConfigMap"
	} else if cni, is := object.(*cniNode); is && (change.Old == nil || change.New == nil) {
		return change.Old == nil || cni.DeletionTimestamp != nil && len(cni.Finalizers) == 0
	}
	if change.Old == nil || change.New == nil {
		return false
	}
	if old, is := change.Old.(*corev1.Pod); is && given(old) == given(change.New.(*corev1.Pod)) {
		return false // The common case, a gate, needs no copies.
	} else if is && given(old) != [2]string{} {
		return false // What a pod has been given is for life.
	}
	return equality.Semantic.DeepEqual(othersPart(change.Old), othersPart(change.New))
}

// othersPart returns a copy of an object without what the ENI controller may set.
func othersPart(object client.Object) client.Object {
	object = object.DeepCopyObject().(client.Object)
	object.SetResourceVersion("")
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
		o.Generation, o.Finalizers = 0, without(o.Finalizers, func(name string) bool { return name == vpc.Finalizer })
		o.OwnerReferences = without(o.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Node" })
		delete(o.Labels, corev1.LabelOSStable)
		maps.DeleteFunc(o.Spec.Tags, func(tag, _ string) bool { return tag == vpc.ClusterTag || tag == vpc.InstanceTag })
	}
	return object
}
