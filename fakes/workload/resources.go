package workload

import (
	"context"
	"maps"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
)

// counted lists the resources that a node can run out of. A controller provides them.
var counted = [...]corev1.ResourceName{vpc.PodENI, vpc.WindowsAddress}

// A demand is an amount of each counted resource.
type demand [len(counted)]int

func demandOf(pod *corev1.Pod) (d demand) {
	for i, name := range counted {
		d[i] = vpc.Requested(pod, name)
	}
	return d
}

// claims is what the scheduler has promised. A pod keeps its share until it has ended.
type claims struct {
	nodeOf map[types.UID]string
	byNode map[string]demand
	ports  map[string]takenPorts
}

func newClaims() claims {
	return claims{map[types.UID]string{}, map[string]demand{}, map[string]takenPorts{}}
}

func (c claims) add(pod *corev1.Pod, node string) {
	need, ports := demandOf(pod), hostPortsOf(pod)
	if need == (demand{}) && ports == nil || node == "" || c.nodeOf[pod.UID] != "" {
		return
	}
	if c.ports[node] == nil {
		c.ports[node] = takenPorts{}
	}
	c.nodeOf[pod.UID], c.ports[node][pod.UID] = node, ports
	c.shift(node, need, +1)
}

// remove reports whether that has made room.
func (c claims) remove(pod *corev1.Pod) bool {
	node, claimed := c.nodeOf[pod.UID]
	if claimed {
		delete(c.nodeOf, pod.UID)
		delete(c.ports[node], pod.UID)
		c.shift(node, demandOf(pod), -1)
	}
	return claimed
}

func (c claims) shift(node string, need demand, sign int) {
	total := c.byNode[node]
	for i := range total {
		total[i] += sign * need[i]
	}
	c.byNode[node] = total
}

func (c claims) fit(need demand, node *corev1.Node) bool {
	for i, name := range counted {
		if need[i] > 0 {
			if has := node.Status.Allocatable[name]; int64(c.byNode[node.Name][i]+need[i]) > has.Value() {
				return false
			}
		}
	}
	return true
}

// allocatable returns what a kubelet would change in a Node's list of that name, or nil.
func allocatable(node *corev1.Node) (changes corev1.ResourceList) {
	for _, name := range counted {
		capacity, has := node.Status.Capacity[name]
		if offered, offers := node.Status.Allocatable[name]; has && (!offers || !offered.Equal(capacity)) {
			if changes == nil {
				changes = corev1.ResourceList{}
			}
			changes[name] = capacity
		}
	}
	return changes
}

func (n *nodes) reportAllocatable(ctx context.Context, node *corev1.Node) error {
	changes := allocatable(node)
	node = node.DeepCopy()
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = corev1.ResourceList{}
	}
	maps.Copy(node.Status.Allocatable, changes)
	_, err := n.clientset().CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

// givenAddresses returns the addresses that a controller has given to a pod that asks for one, or nil.
func givenAddresses(pod *corev1.Pod) []netip.Addr {
	if branches := vpc.Branches(pod); len(branches) > 0 && branches[0].IPv4.IsValid() && vpc.Requested(pod, vpc.PodENI) > 0 {
		if branches[0].IPv6.IsValid() {
			return []netip.Addr{branches[0].IPv4, branches[0].IPv6}
		}
		return []netip.Addr{branches[0].IPv4}
	}
	if ip, has := vpc.Address(pod); has && vpc.Requested(pod, vpc.WindowsAddress) > 0 {
		return []netip.Addr{ip}
	}
	return nil
}

// furtherAddresses returns those of a pod's branches after the first.
func furtherAddresses(pod *corev1.Pod) (all []netip.Addr) {
	for i, b := range vpc.Branches(pod) {
		if i > 0 {
			all = append(all, b.IPv4)
		}
	}
	return all
}

// unprovided reports whether the CNI would keep a pod waiting for its annotation.
func unprovided(pod *corev1.Pod) bool {
	return !pod.Spec.HostNetwork && demandOf(pod) != (demand{}) && givenAddresses(pod) == nil
}
