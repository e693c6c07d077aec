package invariant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
)

// This file holds the invariants that judge nodes and their interfaces at rest.

// podsByNode returns the unfinished pods that ask for, or have, an interface or an address.
func (e *enis) podsByNode() map[string][]*corev1.Pod {
	pods := map[string][]*corev1.Pod{}
	for _, object := range e.Server.Objects("Pod") {
		pod, is := object.(*corev1.Pod)
		if is && !isFinished(pod) && (given(pod) != [2]string{} || vpc.Requested(pod, vpc.PodENI)+vpc.Requested(pod, vpc.WindowsAddress) > 0) {
			pods[pod.Spec.NodeName] = append(pods[pod.Spec.NodeName], pod)
		}
	}
	return pods
}

// waitingFor lists the pods that are owed a resource.
func waitingFor(resource corev1.ResourceName, pods []*corev1.Pod) []*corev1.Pod {
	return without(pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || vpc.Annotated(pod, resource) || vpc.Requested(pod, resource) == 0
	})
}

func (e *enis) checkNodes() *Violation {
	if e.Settings.ENI.SweepOnly {
		return nil
	}
	for _, object := range e.Server.Objects("CNINode") {
		cni, is := object.(*cniNode)
		if is && slices.Contains(cni.Finalizers, vpc.Finalizer) && (cni.DeletionTimestamp != nil || kube.Stored[*corev1.Node](e.Server, key{Name: cni.Name}) == nil) {
			return violation(Converges, []string{cni.Name}, "CNINode %s is to go, but still has its finalizer", cni.Name)
		}
	}
	pods := e.podsByNode()
	for _, object := range e.Server.Objects("Node") {
		if node, is := object.(*corev1.Node); is && node.Labels[vpc.ComputeTypeLabel] != "auto" {
			if problem := e.nodeDivergence(node, pods[node.Name]); problem != "" {
				return violation(Converges, []string{node.Name}, "node %s: %s", node.Name, problem)
			}
		}
	}
	return e.checkMissedPods()
}

func osOf(node *corev1.Node) string {
	return cmp.Or(node.Labels[corev1.LabelOSStable], node.Labels["beta.kubernetes.io/os"])
}

// manages returns whether the controller is to provide for a node, and its CNINode if it has one.
func (e *enis) manages(node *corev1.Node) (bool, *cniNode) {
	cni := kube.Stored[*cniNode](e.Server, key{Name: node.Name})
	switch os := osOf(node); {
	case cni == nil || os == "" || instanceID(node) == "" || node.Labels[vpc.ComputeTypeLabel] == "auto":
		return false, cni
	case os == "windows":
		return e.windowsIPAM(), cni
	}
	_, labelled := node.Labels[vpc.TrunkLabel]
	_, listed := cni.Spec.Feature(v1alpha1.SecurityGroupsForPods)
	return labelled || listed, cni
}

func (e *enis) nodeDivergence(node *corev1.Node, pods []*corev1.Pod) string {
	managed, cni := e.manages(node)
	switch {
	case cni == nil:
		return "it has no CNINode"
	case cni.DeletionTimestamp != nil: // Others hold it.
	case !slices.Contains(cni.Finalizers, vpc.Finalizer) || metav1.GetControllerOfNoCopy(cni) == nil || cni.Spec.Tags[vpc.ClusterTag] != e.Settings.ClusterName,
		instanceID(node) != "" && cni.Spec.Tags[vpc.InstanceTag] != instanceID(node), osOf(node) != "" && cni.Labels[corev1.LabelOSStable] != osOf(node):
		return "its CNINode lacks its finalizer, owner, label or tags"
	case metav1.GetControllerOfNoCopy(cni).Kind == "Node" && !metav1.IsControlledBy(cni, node):
		return "its CNINode is an earlier Node's"
	case metav1.HasAnnotation(node.ObjectMeta, vpc.SavedSpecAnnotation):
		return "it still has the annotation " + vpc.SavedSpecAnnotation
	}
	for _, name := range slices.Sorted(maps.Keys(node.Annotations)) {
		former, marks := strings.CutPrefix(name, vpc.FormerInstancePrefix)
		inUse := func(pod *corev1.Pod) bool {
			return slices.ContainsFunc(vpc.Branches(pod), func(b vpc.Branch) bool { return e.associated[b.ID].Attachment.Instance == former })
		}
		if marks && (!e.runs(former) || !slices.ContainsFunc(pods, inUse)) {
			return "it still has the annotation " + name
		}
	}
	_, exists := e.EC2.Instance(instanceID(node))
	switch twin := e.nodeOf(instanceID(node)); {
	case twin != nil && twin != node:
		return "" // The instance is judged under its own name.
	case !managed:
		return cmp.Or(e.mustTell(waitingFor(vpc.PodENI, pods), "BranchAllocationFailed"), e.mustTell(waitingFor(vpc.WindowsAddress, pods), "ResourceAllocationFailed"))
	case !exists:
		return e.mustWarn(node, "InterfaceCheckFailed")
	case !e.runs(instanceID(node)):
		return "" // The Node is about to go.
	case osOf(node) == "windows":
		return e.poolDivergence(node, pods)
	default:
		return e.trunkDivergence(node, cni, pods)
	}
}

func (e *enis) mustWarn(about client.Object, reason string) string {
	if at, given := e.reported[report{about.GetUID(), reason}]; given && e.Kernel.Elapsed()-at < time.Hour { // The cluster keeps an event that long.
		return ""
	}
	return fmt.Sprintf("%s has an obstacle, but no current Warning %s", about.GetName(), reason)
}

func (e *enis) mustTell(pods []*corev1.Pod, reason string) (problem string) {
	for _, pod := range pods {
		problem = cmp.Or(problem, e.mustWarn(pod, reason))
	}
	return problem
}

func offers(node *corev1.Node, resource corev1.ResourceName, amount int) string {
	if capacity, has := node.Status.Capacity[resource]; !has || capacity.Value() != int64(amount) {
		return fmt.Sprintf("it should offer %d of %s", amount, resource)
	}
	return ""
}

func (e *enis) checkInterfaceLeaks() *Violation {
	named, unserved := sets.New[string](), sets.New[string]()
	for _, pods := range e.podsByNode() {
		for _, pod := range pods {
			for _, b := range vpc.Branches(pod) {
				named.Insert(b.ID)
			}
			if len(vpc.Branches(pod)) == 0 && (pod.DeletionTimestamp == nil || vpc.Annotated(pod, vpc.PodENI)) {
				unserved.Insert(string(pod.UID))
			}
		}
	}
	for _, i := range e.EC2.Interfaces() {
		ours, others := e.marks(i)
		switch {
		case others || named.Has(i.ID) || unserved.Has(i.Tags[vpc.PodTag]):
		case i.Status == ec2types.NetworkInterfaceStatusAvailable && (ours || e.hasLeft(i.Tags[vpc.InstanceTag])) && e.hasOwner(i):
			return violation(NoLeak, []string{i.ID}, "interface %s is available, and nothing is going to use it", i.ID)
		case i.Association.ID != "" && i.Tags[vpc.TrunkTag] == i.Association.Trunk && e.looksAfter(i):
			return violation(NoLeak, []string{i.ID}, "branch %s is still on the trunk of %s, but no pod has it", i.ID, e.InstanceOf(i))
		}
	}
	record := cmp.Or(kube.Stored[*corev1.ConfigMap](e.Server, system(vpc.SweepConfigMap)), &corev1.ConfigMap{})
	if ids := slices.Sorted(maps.Keys(record.Data)); len(ids) > 0 {
		return violation(NoLeak, ids[:1], "ConfigMap %s still lists %s, which is no stray", record.Name, ids[0])
	}
	return nil
}

// hasLeft reports whether the controller has cleaned up after an instance's Node, or says that it has.
func (e *enis) hasLeft(instance string) bool {
	record := cmp.Or(kube.Stored[*corev1.ConfigMap](e.Server, system(vpc.DepartedConfigMap)), &corev1.ConfigMap{})
	return !e.Settings.ENI.SweepOnly && (e.retired.Has(instance) || record.Data[instance] != "")
}

// looksAfter reports whether the controller has, or has had, a branch's node in its care.
// Without a Node, its tags and those of its trunk say so too.
func (e *enis) looksAfter(branch ec2.Interface) bool {
	instance := e.InstanceOf(branch)
	node := e.nodeOf(instance)
	if e.Settings.ENI.SweepOnly {
		return false
	} else if node == nil {
		trunk, _ := e.EC2.Interface(branch.Association.Trunk)
		ours, others := e.marks(trunk)
		home := cmp.Or(kube.Stored[*corev1.Namespace](e.Server, types.NamespacedName{Name: corev1.NamespaceDefault}), &corev1.Namespace{})
		return e.cleared.Has(instance) || ours && !others && home.UID != "" && branch.Tags[vpc.ClusterUIDTag] == string(home.UID)
	}
	managed, _ := e.manages(node)
	_, hadTrunk := node.Status.Capacity[vpc.PodENI]
	return osOf(node) != "windows" && node.Labels[vpc.ComputeTypeLabel] != "auto" && (managed || hadTrunk)
}
