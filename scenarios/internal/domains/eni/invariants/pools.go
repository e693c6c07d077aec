package invariants

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
)

// This file works out which addresses a managed Windows node should have.
// A block is what takes one slot of its primary interface: a single address or, with prefix delegation, a /28.

func (r *review) comparePool(node *corev1.Node, pods []*corev1.Pod) string {
	instance, _ := r.EC2.Instance(instanceID(node))
	primary := r.EC2.AttachedTo(instance.ID)[0]
	limits := r.EC2.InstanceType(string(instance.Type))
	prefixes := r.Settings().ENI.PrefixDelegation && r.configEnabled("enable-windows-prefix-delegation") && limits.Nitro
	size := 1
	if prefixes {
		size = 16
	}
	podsIn := map[netip.Prefix]int{}
	for _, pod := range pods {
		ip, has := vpc.Address(pod)
		if at := slices.IndexFunc(primary.Assigned, func(block netip.Prefix) bool { return block.Contains(ip) }); at >= 0 {
			podsIn[primary.Assigned[at]]++
		} else if has && r.instances.addresses.Has(resource{id: instance.ID, address: ip}) {
			return fmt.Sprintf("pod %s has %s, which the node no longer has", pod.Name, ip)
		}
	}
	var blocks, occupied, used int
	capacity := (limits.Addresses - 1) * size
	for _, block := range primary.Assigned {
		switch {
		case block.IsSingleIP() != prefixes: // The block is of the kind that the current mode uses.
			blocks++
			occupied += min(podsIn[block], 1)
			used += podsIn[block]
		case podsIn[block] == 0:
			return fmt.Sprintf("it still has %s, which is of the other mode and unused", block)
		case prefixes: // This slot serves one pod.
			capacity -= size - 1
		}
	}
	if problem := compareCapacity(node, vpc.WindowsAddress, capacity); problem != "" {
		return problem
	}
	waiting := waitingFor(vpc.WindowsAddress, pods)
	wanted := r.wantedBlocks(size, used+len(waiting), occupied)
	lacking := min(wanted-blocks, limits.Addresses-1-len(primary.Assigned))
	switch {
	case len(waiting) > 0 && used < blocks*size:
		return fmt.Sprintf("pod %s waits, though an address is free", waiting[0].Name)
	case blocks > max(wanted, occupied):
		return fmt.Sprintf("it holds %d addresses or prefixes, but needs %d", blocks, wanted)
	case lacking <= 0:
		return r.mustWarnAll(waiting, "ResourceAllocationFailed")
	case len(waiting) > 0:
		lacking = 1
	}
	reason := "AddressPoolFailed"
	refusal := r.EC2.AssignRefusal(primary, lacking, 0)
	if prefixes {
		reason = "InsufficientCidrBlocks"
		refusal = r.EC2.AssignRefusal(primary, 0, lacking)
	}
	if refusal == nil || r.EC2.HasCoolingAddresses(primary.Subnet) {
		return fmt.Sprintf("it holds %d addresses or prefixes, but needs %d", blocks, wanted)
	}
	return cmp.Or(r.mustReport(node, reason), r.mustWarnAll(waiting, "ResourceAllocationFailed"))
}

// wantedBlocks returns how many blocks of a size a node should hold for some pods.
func (d *domain) wantedBlocks(size, pods, occupied int) int {
	target := func(name string) (int, bool) { return d.configNumber(name, "windows-"+name) }
	enough := func(addresses int) int { return (addresses + size - 1) / size }
	warm, warmSet := target("warm-ip-target")
	minimum, minimumSet := target("minimum-ip-target")
	warmPrefixes, _ := target("warm-prefix-target")
	switch {
	case warmSet || minimumSet:
		return enough(max(pods+max(warm, 1), minimum))
	case size == 1:
		return pods + 3
	case warmPrefixes > 0:
		return max(enough(pods), occupied) + warmPrefixes
	default:
		return enough(pods + 1)
	}
}
