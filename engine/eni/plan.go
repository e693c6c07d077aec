package eni

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
)

// A nodePlan says whether the controller looks after a Node.
type nodePlan struct {
	status
	// managed means that new pods get branches or addresses.
	managed, windows bool
	// forgetInstance drops the instance's state. trackInstance then creates that state if it is missing.
	forgetInstance, trackInstance bool
}

// planNode decides about a Node that exists. A Linux node that is no longer managed is still tracked, since
// its pods keep their branches until they end. A Windows node is not: another controller may manage it now.
func planNode(seen snapshot, known *nodeState) nodePlan {
	node := seen.node
	plan := nodePlan{managed: isManaged(node, known.cniSpec, seen.config.WindowsIPAM), windows: cluster.OS(node.Labels) == corev1.Windows}
	if preferred := preferredNode(node, seen.duplicates); preferred != node {
		why := fmt.Sprintf("instance %s is also Node %s, which is served in its place; delete the stale one", cluster.InstanceID(node), preferred.Name)
		if plan.managed {
			plan.warn(node, reasonDuplicateInstance, "The node's %s", why)
		}
		plan.warnWaiting(seen, vpc.PodENI, why)
		plan.warnWaiting(seen, vpc.WindowsAddress, why)
		return nodePlan{status: plan.status, forgetInstance: true}
	}
	if !plan.managed {
		plan.warnWaiting(seen, vpc.PodENI, "its node has no trunk; turn on ENABLE_POD_ENI in the node's CNI, or move the pod")
		plan.warnWaiting(seen, vpc.WindowsAddress, "its node's addresses are not managed; set enable-windows-ipam in the ConfigMap kube-system/"+vpc.ConfigMap)
	}
	if instance := known.instance; instance != nil {
		plan.forgetInstance = instance.Windows != plan.windows || plan.windows && !plan.managed || instance.Removal != nil
	}
	_, hadTrunk := node.Status.Capacity[vpc.PodENI]
	plan.trackInstance = plan.managed || hadTrunk && !plan.windows && cluster.InstanceID(node) != ""
	return plan
}

func inAutoMode(node *corev1.Node) bool { return node.Labels[vpc.ComputeTypeLabel] == "auto" }

func isManaged(node *corev1.Node, spec v1alpha1.CNINodeSpec, windowsIPAM bool) bool {
	os := cluster.OS(node.Labels)
	if os == "" || cluster.InstanceID(node) == "" {
		return false
	} else if os == corev1.Windows {
		return windowsIPAM
	}
	_, labelled := node.Labels[vpc.TrunkLabel]
	_, listed := spec.Feature(v1alpha1.SecurityGroupsForPods)
	return labelled || listed
}

// preferredNode returns the one Node of an instance whose pods get interfaces or addresses: the newest, with ready Nodes first.
func preferredNode(node *corev1.Node, duplicates []*corev1.Node) *corev1.Node {
	rank := map[bool]int{true: 1}
	return slices.MaxFunc(append(slices.Clip(duplicates), node), func(a, b *corev1.Node) int {
		return cmp.Or(rank[cluster.Ready(a)]-rank[cluster.Ready(b)], a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// inSteadyState reports whether no pod waits, and the Node and its CNINode call for no change.
func inSteadyState(seen snapshot, known *nodeState, clusterName string) bool {
	switch {
	case seen.pods.AnyWaiting():
		return false
	case seen.node == nil:
		return known.instance == nil && !hasFinalizer(seen.cniNode)
	case inAutoMode(seen.node):
		return true
	}
	plan := planCNINode(seen, known, clusterName)
	return (known.uid == "" || known.uid == seen.node.UID) && plan.action == keepCNINode && !plan.removeSavedSpec
}

// replacedInstance returns the Linux instance that had the Node's name before its current instance, or "".
func replacedInstance(seen snapshot, known *nodeState) (id string) {
	if instance := known.instance; instance != nil && instance.ID != cluster.InstanceID(seen.node) && !instance.Windows {
		id = instance.ID
	} else if hasFinalizer(seen.cniNode) && !belongsTo(seen.cniNode, seen.node) && cluster.OS(seen.cniNode.Labels) != corev1.Windows {
		id = seen.cniNode.Spec.Tags[vpc.InstanceTag]
	}
	if len(validation.IsQualifiedName(vpc.FormerInstancePrefix+id)) > 0 { // It could not be recorded in an annotation.
		return ""
	}
	return id
}

// formerInstances lists the instances that a Node's annotations record as still to be cleaned up.
func formerInstances(node *corev1.Node) (ids []string) {
	for key := range node.Annotations {
		if id, found := strings.CutPrefix(key, vpc.FormerInstancePrefix); found && id != "" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

type cniNodeAction int

const (
	keepCNINode cniNodeAction = iota
	createCNINode
	repairCNINode
	// releaseCNINode saves the spec in an annotation of the Node, and then removes the finalizer.
	// The CNI lists its features only when it starts, so they must survive a crash before the next CNINode is created.
	releaseCNINode
	// awaitCNINodeDeletion waits for other finalizers, or for the garbage collector.
	awaitCNINodeDeletion
)

type cniNodePlan struct {
	action cniNodeAction
	// spec is the CNINode's spec, or else the last spec known. A new instance inherits it, as its
	// CNI may have found its features listed already. desired is what to create or patch.
	spec    v1alpha1.CNINodeSpec
	desired *v1alpha1.CNINode
	// removeSavedSpec removes the Node's annotation once the action has succeeded.
	removeSavedSpec bool
	// serveAnyway lets the node's pods get interfaces or addresses even if the action fails or must wait. Nothing is created
	// in EC2 for an instance before a finalizer makes sure that it will be cleaned up.
	serveAnyway bool
}

// planCNINode decides about the CNINode of a Node that exists.
func planCNINode(seen snapshot, known *nodeState, clusterName string) cniNodePlan {
	saved, hasSaved := seen.node.Annotations[vpc.SavedSpecAnnotation]
	current := seen.cniNode
	tracked := known.instance != nil
	if current == nil {
		spec := known.cniSpec
		if parsed := new(v1alpha1.CNINodeSpec); hasSaved && json.Unmarshal([]byte(saved), parsed) == nil {
			spec = *parsed
		}
		desired := desiredCNINode(&v1alpha1.CNINode{ObjectMeta: metav1.ObjectMeta{Name: seen.name}, Spec: spec}, seen.node, clusterName)
		return cniNodePlan{action: createCNINode, spec: spec, desired: desired, removeSavedSpec: hasSaved, serveAnyway: tracked}
	}
	belongs := belongsTo(current, seen.node)
	switch {
	case current.DeletionTimestamp != nil && hasFinalizer(current):
		return cniNodePlan{action: releaseCNINode, spec: current.Spec, serveAnyway: tracked || belongs}
	case current.DeletionTimestamp != nil || !belongs:
		return cniNodePlan{action: awaitCNINodeDeletion, spec: current.Spec, serveAnyway: belongs}
	}
	plan := cniNodePlan{spec: current.Spec, desired: desiredCNINode(current, seen.node, clusterName), removeSavedSpec: hasSaved, serveAnyway: tracked || hasFinalizer(current)}
	if !equality.Semantic.DeepEqual(current, plan.desired) {
		plan.action = repairCNINode
	}
	return plan
}

func hasFinalizer(cniNode *v1alpha1.CNINode) bool {
	return cniNode != nil && controllerutil.ContainsFinalizer(cniNode, vpc.Finalizer)
}

// belongsTo is false for the CNINode of an earlier Node that had the same name and another instance.
func belongsTo(cniNode *v1alpha1.CNINode, node *corev1.Node) bool {
	owner := metav1.GetControllerOfNoCopy(cniNode)
	return owner == nil || owner.Kind != "Node" || owner.UID == node.UID || cniNode.Spec.Tags[vpc.InstanceTag] == cluster.InstanceID(node)
}

// desiredCNINode returns a copy with the finalizer, label, tags and owner that the controller maintains.
func desiredCNINode(current *v1alpha1.CNINode, node *corev1.Node, clusterName string) *v1alpha1.CNINode {
	desired := current.DeepCopy()
	controllerutil.AddFinalizer(desired, vpc.Finalizer)
	if os := cluster.OS(node.Labels); os != "" {
		metav1.SetMetaDataLabel(&desired.ObjectMeta, corev1.LabelOSStable, string(os))
	}
	if desired.Spec.Tags == nil {
		desired.Spec.Tags = map[string]string{}
	}
	desired.Spec.Tags[vpc.ClusterTag] = clusterName
	if id := cluster.InstanceID(node); id != "" {
		desired.Spec.Tags[vpc.InstanceTag] = id
	}
	if owner := metav1.GetControllerOfNoCopy(desired); owner == nil || owner.Kind == "Node" && owner.UID != node.UID {
		desired.OwnerReferences = append(
			slices.DeleteFunc(desired.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "Node" }),
			metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID, Controller: new(true)})
	}
	return desired
}
