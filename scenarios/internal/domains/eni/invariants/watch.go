// Package invariants checks the ENI controller: nodes' trunk interfaces, pods' branch interfaces,
// the addresses of Windows pods, and the deletion of interfaces that have been left behind.
package invariants

import (
	"maps"
	"slices"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

type cniNode = v1alpha1.CNINode

// domain holds the history that the checks need.
type domain struct {
	*check.Checker
	// allocations holds the last pod to have been given each resource, and resourcesByPod what each unfinished pod has.
	allocations    map[resource]*allocation
	resourcesByPod map[types.UID][]resource
	coolDowns      []coolDownSetting
	// branchPods holds the pods that have asked for a branch, by UID.
	branchPods map[string]*corev1.Pod
	// anyPodAsked says that a pod has asked for a branch or an address.
	anyPodAsked     bool
	lastNodeWarning string

	instances  instanceHistory
	interfaces interfaceHistory
	policies   policyHistory
}

// instanceHistory records what has happened to instances, by instance id.
type instanceHistory struct {
	hadTrunk, hadNode, lostNode sets.Set[string]
	// finalized holds the instances whose CNINode had its finalizer removed by the controller after their Node had gone.
	finalized sets.Set[string]
	// cleanedUp holds the finalized Linux instances whose CNINode was not just being recreated.
	cleanedUp sets.Set[string]
	// terminations counts how often each id was terminated, because a scenario can use an id again.
	terminations map[string]int
	// addresses holds each address that an instance has had, with the instance as the resource's id.
	addresses sets.Set[resource]
	// recreating says, by the name of a Node, that the Node was last seen with the annotation that saves its CNINode's spec.
	recreating map[string]bool
}

// interfaceHistory records what has happened to network interfaces, by interface id.
type interfaceHistory struct {
	// created and deleted hold the interfaces that the controller has created or deleted.
	created, deleted sets.Set[string]
	// createdFor holds the created interfaces by the UID of their pod.
	createdFor map[string][]string
	// branches holds each branch as it last was on a trunk.
	branches         map[string]ec2.Interface
	firstAvailableAt map[string]time.Duration
}

var (
	_ check.Delayed = (*domain)(nil)
	_ check.Noter   = (*domain)(nil)
)

// Watch sets up the invariants.
func Watch(c *check.Checker) check.Domain {
	d := &domain{
		Checker:        c,
		allocations:    map[resource]*allocation{},
		resourcesByPod: map[types.UID][]resource{},
		coolDowns:      []coolDownSetting{{length: defaultCoolDown}},
		branchPods:     map[string]*corev1.Pod{},
		instances: instanceHistory{
			hadTrunk:     sets.New[string](),
			hadNode:      sets.New[string](),
			lostNode:     sets.New[string](),
			finalized:    sets.New[string](),
			cleanedUp:    sets.New[string](),
			terminations: map[string]int{},
			addresses:    sets.New[resource](),
			recreating:   map[string]bool{},
		},
		interfaces: interfaceHistory{
			created:          sets.New[string](),
			deleted:          sets.New[string](),
			createdFor:       map[string][]string{},
			branches:         map[string]ec2.Interface{},
			firstAvailableAt: map[string]time.Duration{},
		},
		policies: policyHistory{policyChangedAt: check.Never, accountChangedAt: check.Never},
	}
	c.Server.Observe(d.observeChange)
	c.EC2.ObserveInterfaces(d.observeInterface)
	c.Manager.ObserveEvents(func(event kube.Event) {
		if event.Type == corev1.EventTypeWarning && event.Kind == "Node" {
			d.lastNodeWarning = event.Reason + ": " + event.Message
		}
	})
	return d
}

func (d *domain) Controller() string { return "eni" }

func (d *domain) running() bool { return d.Runs(d.Controller()) }

func (d *domain) Revision() int64 { return d.EC2.Revision() }

func (d *domain) observeChange(change kube.Change) {
	now := d.Kernel.Elapsed()
	switch object := change.Object().(type) {
	case *corev1.Pod:
		d.observePod(change, object)
	case *corev1.Node:
		d.instances.hadNode.Insert(instanceID(object))
		if change.New == nil {
			d.instances.lostNode.Insert(instanceID(object))
		}
		d.instances.recreating[object.Name] = metav1.HasAnnotation(object.ObjectMeta, vpc.SavedSpecAnnotation)
	case *cniNode:
		d.recordCNINode(object)
	case *v1beta1.SecurityGroupPolicy:
		d.policies.policyChangedAt = now
		d.policies.matchesChangedAt = now
	case *corev1.ServiceAccount:
		d.policies.accountChangedAt = now
		d.policies.matchesChangedAt = now
	case *corev1.ConfigMap:
		if object.Name == vpc.ConfigMap {
			d.recordCoolDown()
		}
	}
}

func (d *domain) observePod(change kube.Change, pod *corev1.Pod) {
	old, existed := change.Old.(*corev1.Pod)
	if vpc.Requested(pod, vpc.PodENI) > 0 {
		d.branchPods[string(pod.UID)] = pod
	}
	d.anyPodAsked = d.anyPodAsked || asksForResources(pod)
	switch {
	case !existed && d.running():
		d.Report(d.checkNewPod(pod))
	case existed && !maps.Equal(old.Labels, pod.Labels):
		d.policies.matchesChangedAt = d.Kernel.Elapsed()
	}
	switch {
	case change.New == nil || check.Finished(pod):
		d.recordPodEnd(pod)
	case !existed || annotationsOf(old) != annotationsOf(pod):
		d.observeAllocation(pod)
	}
}

func (d *domain) recordCNINode(cni *cniNode) {
	instance := cni.Spec.Tags[vpc.InstanceTag]
	if !d.ByController() || slices.Contains(cni.Finalizers, vpc.Finalizer) || d.nodeOf(instance) != nil {
		return
	}
	d.instances.finalized.Insert(instance)
	if instance != "" && cni.Labels[corev1.LabelOSStable] == "linux" && !d.instances.recreating[cni.Name] {
		d.instances.cleanedUp.Insert(instance)
	}
}

func (d *domain) observeInterface(old, current *ec2.Interface) {
	if d.ByController() && d.running() {
		if old == nil {
			pod := current.Tags[vpc.PodTag]
			d.interfaces.created.Insert(current.ID)
			d.interfaces.createdFor[pod] = append(d.interfaces.createdFor[pod], current.ID)
			d.Report(d.checkBranchGroups(*current))
		}
		d.Report(d.checkForeignInterface(old, current), d.checkGracePeriod(old, current), d.checkStillInUse(old, current))
	}
	switch {
	case current != nil:
		d.recordInterface(*current)
	case d.ByController():
		d.interfaces.deleted.Insert(old.ID)
	case old.Attachment.ID != "" && old.Attachment.DeviceIndex == 0:
		d.instances.terminations[old.Attachment.Instance]++
	}
	d.recordFreed(freed(old, current))
}

func (d *domain) recordInterface(i ec2.Interface) {
	if _, known := d.interfaces.firstAvailableAt[i.ID]; !known && i.Status == ec2types.NetworkInterfaceStatusAvailable {
		d.interfaces.firstAvailableAt[i.ID] = d.Kernel.Elapsed()
	}
	if i.Association.ID != "" {
		branch := i
		branch.Attachment.Instance = d.InstanceOf(i)
		d.interfaces.branches[i.ID] = branch
	}
	if i.Type == ec2types.NetworkInterfaceTypeTrunk {
		d.instances.hadTrunk.Insert(i.Attachment.Instance)
	}
	for _, ip := range addressesIn(i.Assigned) {
		d.instances.addresses.Insert(resource{id: i.Attachment.Instance, address: ip})
	}
}
