package invariants

import (
	"net/netip"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// A resource is what only one pod may have at a time: a branch interface, a VLAN id of a trunk, or an address.
type resource struct {
	id      string
	vlan    int
	address netip.Addr
}

func (r resource) String() string {
	switch {
	case r.address.IsValid():
		return "address " + r.address.String()
	case r.vlan != 0:
		return "VLAN id " + strconv.Itoa(r.vlan) + " of trunk " + r.id
	default:
		return "interface " + r.id
	}
}

// An allocation says which pod has a resource, or had it last.
type allocation struct {
	pod      *corev1.Pod
	instance string
	// terminations is how often the instance's id had been terminated before.
	terminations int
	// claimedAt is set if someone other than the controller has given the resource to the pod.
	claimedAt time.Duration
	// The resource is free for another pod once this pod has ended, and the cool-down has passed.
	ended             bool
	endedAt, coolDown time.Duration
}

// podAnnotations are the annotations by which the controller tells a pod what it has been given.
type podAnnotations struct{ branches, windowsAddress string }

func annotationsOf(pod *corev1.Pod) podAnnotations {
	return podAnnotations{pod.Annotations[string(vpc.PodENI)], pod.Annotations[string(vpc.WindowsAddress)]}
}

func hasResources(pod *corev1.Pod) bool { return annotationsOf(pod) != podAnnotations{} }

func asksForResources(pod *corev1.Pod) bool {
	return vpc.Requested(pod, vpc.PodENI)+vpc.Requested(pod, vpc.WindowsAddress) > 0
}

func (d *domain) resourcesOf(pod *corev1.Pod) (all []resource) {
	for _, b := range vpc.Branches(pod) {
		if _, exists := d.EC2.Interface(b.ID); !exists {
			continue // Someone else can delete a branch just before its pod is told of it.
		}
		all = append(all, resource{id: b.ID}, resource{address: b.IPv4})
		if trunk := d.interfaces.branches[b.ID].Association.Trunk; trunk != "" {
			all = append(all, resource{id: trunk, vlan: b.VLAN})
		}
	}
	if ip, has := vpc.Address(pod); has {
		all = append(all, resource{address: ip})
	}
	return all
}

func (d *domain) observeAllocation(pod *corev1.Pod) {
	node := kube.Stored[*corev1.Node](d.Server, client.ObjectKey{Name: pod.Spec.NodeName})
	if !hasResources(pod) || node == nil || !d.instanceRuns(instanceID(node)) {
		return // It has nothing, or will never run.
	}
	instance := instanceID(node)
	var claimedAt time.Duration
	switch {
	case !d.ByController():
		claimedAt = d.Kernel.Elapsed()
	case d.running():
		d.Report(d.checkAnnotation(pod, instance), d.checkUnique(pod))
	}
	for _, r := range d.resourcesOf(pod) {
		d.allocations[r] = &allocation{pod: pod, instance: instance, terminations: d.instances.terminations[instance], claimedAt: claimedAt}
		d.resourcesByPod[pod.UID] = append(d.resourcesByPod[pod.UID], r)
	}
}

func (d *domain) recordPodEnd(pod *corev1.Pod) {
	for _, r := range d.resourcesByPod[pod.UID] {
		a := d.allocations[r]
		if a == nil || a.pod.UID != pod.UID || a.ended {
			continue
		}
		a.ended = true
		a.endedAt = d.Kernel.Elapsed()
		a.coolDown = windowsCoolDown
		if vpc.Annotated(pod, vpc.PodENI) {
			a.coolDown = d.shortestCoolDown()
		}
	}
	delete(d.resourcesByPod, pod.UID)
}

func (d *domain) recordFreed(resources []resource) {
	for _, r := range resources {
		if a := d.allocations[r]; a != nil && d.ByController() {
			a.coolDown = min(a.coolDown, d.shortestCoolDown())
		} else {
			delete(d.allocations, r) // The controller cannot apply a cool-down to a resource that someone else has freed.
		}
	}
}

// allocationOf returns nil if the resource has no allocation, or its pod has died with its instance.
func (d *domain) allocationOf(r resource) *allocation {
	if a := d.allocations[r]; a != nil && a.terminations == d.instances.terminations[a.instance] {
		return a
	}
	return nil
}

const (
	defaultCoolDown = time.Minute
	minCoolDown     = 30 * time.Second
	windowsCoolDown = 30 * time.Second
)

// A coolDownSetting is one value that branch-eni-cooldown has had in the CNI's ConfigMap.
type coolDownSetting struct{ since, length time.Duration }

func (d *domain) recordCoolDown() {
	length := defaultCoolDown
	if seconds, set := d.configNumber("branch-eni-cooldown"); set {
		length = max(time.Duration(seconds)*time.Second, minCoolDown)
	}
	d.coolDowns = append(d.coolDowns, coolDownSetting{d.Kernel.Elapsed(), length})
}

func (d *domain) CleanupDelay() time.Duration { return d.coolDowns[len(d.coolDowns)-1].length }

// shortestCoolDown returns the shortest value that a recent read can have shown.
func (d *domain) shortestCoolDown() time.Duration {
	shortest := d.CleanupDelay()
	for _, setting := range slices.Backward(d.coolDowns) {
		shortest = min(shortest, setting.length)
		if setting.since < d.OldestRead() {
			break
		}
	}
	return shortest
}

// freed lists the resources that a change has taken from an interface.
func freed(old, current *ec2.Interface) (resources []resource) {
	if old == nil {
		return nil
	}
	var kept ec2.Interface
	if current != nil {
		kept = *current
	} else {
		resources = append(resources, resource{id: old.ID}, resource{address: old.Addresses[0]})
	}
	if old.Association != kept.Association && old.Association.ID != "" {
		resources = append(resources, resource{id: old.Association.Trunk, vlan: old.Association.VLAN})
	}
	for _, ip := range addressesIn(check.Without(old.Assigned, func(block netip.Prefix) bool { return slices.Contains(kept.Assigned, block) })) {
		resources = append(resources, resource{address: ip})
	}
	return resources
}

func addressesIn(blocks []netip.Prefix) (all []netip.Addr) {
	for _, block := range blocks {
		for ip := block.Addr(); block.Contains(ip); ip = ip.Next() {
			all = append(all, ip)
		}
	}
	return all
}
