package workload

import (
	"context"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
)

// extendedResources lists the resources that a node can run out of. A controller advertises them.
var extendedResources = [...]corev1.ResourceName{vpc.PodENI, vpc.WindowsAddress}

// resourceAmounts holds an amount of each of [extendedResources].
type resourceAmounts [len(extendedResources)]int

func requestsOf(pod *corev1.Pod) (d resourceAmounts) {
	for i, name := range extendedResources {
		d[i] = vpc.Requested(pod, name)
	}
	return d
}

// reservations are the resources and host ports that the scheduler has given to pods. A pod keeps them until it has
// ended.
type reservations struct {
	nodeOf map[types.UID]string
	byNode map[string]resourceAmounts
	ports  map[string]takenPorts
}

func newReservations() reservations {
	return reservations{map[types.UID]string{}, map[string]resourceAmounts{}, map[string]takenPorts{}}
}

func (c reservations) add(pod *corev1.Pod, node string) {
	need := requestsOf(pod)
	ports := hostPortsOf(pod)
	if need == (resourceAmounts{}) && ports == nil || node == "" || c.nodeOf[pod.UID] != "" {
		return
	}
	if c.ports[node] == nil {
		c.ports[node] = takenPorts{}
	}
	c.nodeOf[pod.UID] = node
	c.ports[node][pod.UID] = ports
	c.shift(node, need, +1)
}

// remove releases a pod's reservations, and reports whether it had any.
func (c reservations) remove(pod *corev1.Pod) bool {
	node, reserved := c.nodeOf[pod.UID]
	if reserved {
		delete(c.nodeOf, pod.UID)
		delete(c.ports[node], pod.UID)
		c.shift(node, requestsOf(pod), -1)
	}
	return reserved
}

func (c reservations) shift(node string, need resourceAmounts, sign int) {
	total := c.byNode[node]
	for i := range total {
		total[i] += sign * need[i]
	}
	c.byNode[node] = total
}

func (c reservations) fit(need resourceAmounts, node *corev1.Node) bool {
	for i, name := range extendedResources {
		if need[i] > 0 {
			if has := node.Status.Allocatable[name]; int64(c.byNode[node.Name][i]+need[i]) > has.Value() {
				return false
			}
		}
	}
	return true
}

// allocatable returns what a kubelet would change in a Node's status.allocatable, or nil.
func allocatable(node *corev1.Node) (changes corev1.ResourceList) {
	for _, name := range extendedResources {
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

// furtherAddresses returns the addresses of a pod's branch ENIs after the first.
func furtherAddresses(pod *corev1.Pod) (all []netip.Addr) {
	for i, b := range vpc.Branches(pod) {
		if i > 0 {
			all = append(all, b.IPv4)
		}
	}
	return all
}

// awaitsAddress reports whether the CNI would keep a pod waiting for the annotation with its address.
func awaitsAddress(pod *corev1.Pod) bool {
	return !pod.Spec.HostNetwork && requestsOf(pod) != (resourceAmounts{}) && givenAddresses(pod) == nil
}

// A hostPort is a port that a pod takes on its node. An empty address means all of the node's addresses.
type hostPort struct {
	address  string
	protocol corev1.Protocol
	number   int32
}

func hostPortsOf(pod *corev1.Pod) (all []hostPort) {
	for _, c := range Containers(&pod.Spec) {
		for _, p := range c.Ports {
			if pod.Spec.HostNetwork {
				p.HostPort = p.ContainerPort
			}
			if p.HostIP == "0.0.0.0" {
				p.HostIP = ""
			}
			if p.HostPort != 0 {
				all = append(all, hostPort{p.HostIP, p.Protocol, p.HostPort})
			}
		}
	}
	return all
}

func (p hostPort) clashes(other hostPort) bool {
	return p.number == other.number && p.protocol == other.protocol && (p.address == other.address || p.address == "" || other.address == "")
}

// takenPorts holds the host ports that are in use on one node, by pod.
type takenPorts map[types.UID][]hostPort

func (t takenPorts) admit(wanted []hostPort) bool {
	for _, port := range wanted {
		for _, taken := range t {
			if slices.ContainsFunc(taken, port.clashes) {
				return false
			}
		}
	}
	return true
}
