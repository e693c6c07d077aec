package invariants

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
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// A review compares all nodes with their interfaces, once.
// Its methods that return a string return what is wrong, or "".
type review struct {
	*domain
	// pods holds the unfinished pods that ask for, or have, an interface or an address. It is keyed by node name.
	pods map[string][]*corev1.Pod
	// blocked holds the nodes that cannot have what they or their pods need, by name.
	blocked sets.Set[string]
}

func (d *domain) Review() check.Review {
	r := &review{domain: d, pods: map[string][]*corev1.Pod{}, blocked: sets.New[string]()}
	for _, pod := range check.List[*corev1.Pod](d.Server, "Pod") {
		if !check.Finished(pod) && (hasResources(pod) || asksForResources(pod)) {
			r.pods[pod.Spec.NodeName] = append(r.pods[pod.Spec.NodeName], pod)
		}
	}
	return check.Review{
		Diverged: r.checkNodes(),
		Leaked:   r.checkInterfaceLeaks(),
		Excuses: func(retry kube.Retry) bool {
			return retry.ByTimer && retry.Key.Namespace == "" && r.blocked.Has(retry.Key.Name)
		},
	}
}

// waitingFor lists the pods that have requested a resource, and have not been given it yet.
func waitingFor(name corev1.ResourceName, pods []*corev1.Pod) []*corev1.Pod {
	return check.Without(pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || vpc.Annotated(pod, name) || vpc.Requested(pod, name) == 0
	})
}

func (r *review) checkNodes() *check.Violation {
	if r.Settings().ENI.SweepOnly {
		return nil
	}
	for _, cni := range check.List[*cniNode](r.Server, "CNINode") {
		if slices.Contains(cni.Finalizers, vpc.Finalizer) && (cni.DeletionTimestamp != nil || kube.Stored[*corev1.Node](r.Server, client.ObjectKey{Name: cni.Name}) == nil) {
			return check.Converges.Violated([]string{cni.Name}, "CNINode %s is to go, but still has its finalizer", cni.Name)
		}
	}
	for _, node := range check.List[*corev1.Node](r.Server, "Node") {
		if node.Labels[vpc.ComputeTypeLabel] != "auto" {
			if problem := r.compareNode(node, r.pods[node.Name]); problem != "" {
				return check.Converges.Violated([]string{node.Name}, "node %s: %s", node.Name, problem)
			}
		}
	}
	return r.checkMissedPods()
}

func osOf(node *corev1.Node) string {
	return cmp.Or(node.Labels[corev1.LabelOSStable], node.Labels["beta.kubernetes.io/os"])
}

// manages returns whether the controller is to provide for a node, and its CNINode if it has one.
func (d *domain) manages(node *corev1.Node) (bool, *cniNode) {
	cni := kube.Stored[*cniNode](d.Server, client.ObjectKey{Name: node.Name})
	os := osOf(node)
	switch {
	case cni == nil || os == "" || instanceID(node) == "" || node.Labels[vpc.ComputeTypeLabel] == "auto":
		return false, cni
	case os == "windows":
		return d.windowsIPAM(), cni
	}
	_, labelled := node.Labels[vpc.TrunkLabel]
	_, listed := cni.Spec.Feature(v1alpha1.SecurityGroupsForPods)
	return labelled || listed, cni
}

func (r *review) compareNode(node *corev1.Node, pods []*corev1.Pod) string {
	managed, cni := r.manages(node)
	switch {
	case cni == nil:
		return "it has no CNINode"
	case cni.DeletionTimestamp != nil: // Other controllers' finalizers hold it.
	case !slices.Contains(cni.Finalizers, vpc.Finalizer) || metav1.GetControllerOfNoCopy(cni) == nil || cni.Spec.Tags[vpc.ClusterTag] != r.Settings().ClusterName,
		instanceID(node) != "" && cni.Spec.Tags[vpc.InstanceTag] != instanceID(node), osOf(node) != "" && cni.Labels[corev1.LabelOSStable] != osOf(node):
		return "its CNINode lacks its finalizer, owner, label or tags"
	case metav1.GetControllerOfNoCopy(cni).Kind == "Node" && !metav1.IsControlledBy(cni, node):
		return "its CNINode is an earlier Node's"
	case metav1.HasAnnotation(node.ObjectMeta, vpc.SavedSpecAnnotation):
		return "it still has the annotation " + vpc.SavedSpecAnnotation
	}
	for _, name := range slices.Sorted(maps.Keys(node.Annotations)) {
		former, namesFormer := strings.CutPrefix(name, vpc.FormerInstancePrefix)
		inUse := func(pod *corev1.Pod) bool {
			return slices.ContainsFunc(vpc.Branches(pod), func(b vpc.Branch) bool { return r.interfaces.branches[b.ID].Attachment.Instance == former })
		}
		if namesFormer && (!r.instanceRuns(former) || !slices.ContainsFunc(pods, inUse)) {
			return "it still has the annotation " + name
		}
	}
	_, exists := r.EC2.Instance(instanceID(node))
	owner := r.nodeOf(instanceID(node))
	switch {
	case owner != nil && owner != node:
		return "" // Two Nodes name the instance, and it is checked with the other Node.
	case !managed:
		return cmp.Or(r.mustWarnAll(waitingFor(vpc.PodENI, pods), "BranchAllocationFailed"), r.mustWarnAll(waitingFor(vpc.WindowsAddress, pods), "ResourceAllocationFailed"))
	case !exists:
		return r.mustReport(node, "InterfaceCheckFailed")
	case !r.instanceRuns(instanceID(node)):
		r.blocked.Insert(node.Name)
		return "" // The Node is about to go.
	case osOf(node) == "windows":
		return r.comparePool(node, pods)
	default:
		return r.compareTrunk(node, cni, pods)
	}
}

// mustReport marks a node as blocked by a problem that only a user can fix, and requires a Warning event with the given reason.
func (r *review) mustReport(node *corev1.Node, reason string) string {
	r.blocked.Insert(node.Name)
	return r.mustWarn(node, reason)
}

// mustWarn requires a Warning event with the given reason that has not expired yet.
func (r *review) mustWarn(about client.Object, reason string) string {
	const eventTTL = time.Hour
	if r.WarnedSince(r.Kernel.Elapsed()-eventTTL, about, check.WithReason(reason)) {
		return ""
	}
	return fmt.Sprintf("%s has an obstacle, but no current Warning %s", about.GetName(), reason)
}

func (r *review) mustWarnAll(pods []*corev1.Pod, reason string) (problem string) {
	for _, pod := range pods {
		problem = cmp.Or(problem, r.mustWarn(pod, reason))
	}
	return problem
}

func compareCapacity(node *corev1.Node, name corev1.ResourceName, amount int) string {
	if capacity, has := node.Status.Capacity[name]; !has || capacity.Value() != int64(amount) {
		return fmt.Sprintf("it should offer %d of %s", amount, name)
	}
	return ""
}

func (r *review) checkInterfaceLeaks() *check.Violation {
	inUse := sets.New[string]()
	waitingPods := sets.New[string]()
	for _, pods := range r.pods {
		for _, pod := range pods {
			for _, b := range vpc.Branches(pod) {
				inUse.Insert(b.ID)
			}
			if len(vpc.Branches(pod)) == 0 && (pod.DeletionTimestamp == nil || vpc.Annotated(pod, vpc.PodENI)) {
				waitingPods.Insert(string(pod.UID))
			}
		}
	}
	for _, i := range r.EC2.Interfaces() {
		ours, others := r.clusterTags(i)
		switch {
		case others || inUse.Has(i.ID) || waitingPods.Has(i.Tags[vpc.PodTag]):
		case i.Status == ec2types.NetworkInterfaceStatusAvailable && (ours || r.isCleanedUp(i.Tags[vpc.InstanceTag])) && r.hasOwnerTag(i):
			return check.NoLeak.Violated([]string{i.ID}, "interface %s is available, and nothing is going to use it", i.ID)
		case i.Association.ID != "" && i.Tags[vpc.TrunkTag] == i.Association.Trunk && r.managesBranch(i):
			return check.NoLeak.Violated([]string{i.ID}, "branch %s is still on the trunk of %s, but no pod has it", i.ID, r.InstanceOf(i))
		}
	}
	if ids := slices.Sorted(maps.Keys(r.configMap(vpc.SweepConfigMap))); len(ids) > 0 {
		return check.NoLeak.Violated(ids[:1], "ConfigMap %s still lists %s, which is not waiting to be deleted", vpc.SweepConfigMap, ids[0])
	}
	return nil
}

// isCleanedUp reports whether the controller has cleaned up after an instance's Node, or says that it has.
func (d *domain) isCleanedUp(instance string) bool {
	return !d.Settings().ENI.SweepOnly && (d.instances.cleanedUp.Has(instance) || d.configMap(vpc.DepartedConfigMap)[instance] != "")
}

// managesBranch reports whether the controller manages a branch's node, or has done so.
// If the Node is gone, the tags of the branch and of its trunk can also say that.
func (d *domain) managesBranch(branch ec2.Interface) bool {
	instance := d.InstanceOf(branch)
	node := d.nodeOf(instance)
	if d.Settings().ENI.SweepOnly {
		return false
	}
	if node == nil {
		trunk, _ := d.EC2.Interface(branch.Association.Trunk)
		ours, others := d.clusterTags(trunk)
		// The UID of this namespace identifies the cluster.
		namespace := cmp.Or(kube.Stored[*corev1.Namespace](d.Server, client.ObjectKey{Name: corev1.NamespaceDefault}), &corev1.Namespace{})
		return d.instances.finalized.Has(instance) || ours && !others && namespace.UID != "" && branch.Tags[vpc.ClusterUIDTag] == string(namespace.UID)
	}
	managed, _ := d.manages(node)
	_, hadTrunk := node.Status.Capacity[vpc.PodENI]
	return osOf(node) != "windows" && node.Labels[vpc.ComputeTypeLabel] != "auto" && (managed || hadTrunk)
}
