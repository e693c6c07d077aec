package eni

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/config"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/consistency"
)

const (
	// addressCoolDown is how long an ended pod's address goes to no other pod.
	addressCoolDown = 30 * time.Second
	// prefixSize is the number of addresses in a delegated prefix.
	prefixSize = 16
)

// A poolPlan is the next step for a Windows node's addresses. A block is a secondary address or a prefix.
type poolPlan struct {
	status
	// prefixes says which kind of block the node should have.
	prefixes bool
	// capacity is how many pods the node can serve.
	capacity int
	// free holds the addresses that have cooled down.
	free []netip.Addr
	// annotate holds the waiting pods that have an address, whether it is reserved already or not.
	annotate []podAddress
	// unserved holds the other waiting pods, and shortage says why they wait.
	unserved []*corev1.Pod
	shortage string
	// assign is how many blocks to add, once those in unassign have been removed.
	assign   int
	unassign []netip.Prefix
}

type podAddress struct {
	pod     *corev1.Pod
	address netip.Addr
	// inPrefix is false for a secondary address.
	inPrefix bool
}

// A blockUsage counts a block's addresses that are used or cooling down, and lists the unclaimed ones.
type blockUsage struct {
	netip.Prefix
	// verified says that the block is sure to stay on the interface; see [state.Block].
	verified      bool
	used, cooling int
	unclaimed     []netip.Addr
}

func (b blockUsage) isPrefix() bool { return !b.IsSingleIP() }

// planPool gives addresses to waiting pods, and sizes the pool. The instance type's limits must have been read.
// prefixFlag is --enable-windows-prefix-delegation.
func planPool(seen snapshot, instance *state.Instance, prefixFlag bool, now time.Time) poolPlan {
	pool := instance.Pool
	plan := poolPlan{prefixes: prefixFlag && seen.config.PrefixDelegation && pool.Limits.SupportsPrefixes}
	claims := maps.Clone(pool.Claims)
	for _, address := range slices.SortedFunc(maps.Keys(claims), netip.Addr.Compare) {
		if at, released := reusableAt(cluster.Allocation{Address: address}, claims[address], seen.pods, addressCoolDown); released && plan.reached(at, now) {
			plan.free = append(plan.free, address)
			delete(claims, address)
		}
	}
	blocks, reserved := measureBlocks(pool.Blocks, claims)
	maxBlocks := pool.Limits.AddressesPerInterface - 1 // The node itself has one.
	plan.capacity = poolCapacity(blocks, maxBlocks, plan.prefixes)
	for _, pod := range instance.Waiting(seen.pods) {
		given, found := reserved[pod.UID]
		if !found && !instance.NeedsPodList {
			given, found = takeAddress(blocks, plan.prefixes)
		}
		if found {
			given.pod = pod
			plan.annotate = append(plan.annotate, given)
		} else {
			plan.unserved = append(plan.unserved, pod)
		}
	}
	plan.assign, plan.unassign = resizePool(blocks, maxBlocks, plan.prefixes, len(plan.unserved), seen.config)
	if instance.NeedsPodList && len(plan.unassign) > 0 { // A block that looks free may be in use.
		plan.assign = 0
		plan.unassign = nil
	}
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Values(claims)), (*state.Claim).Released):
		plan.shortage = "those of ended pods are cooling down, and it will start when one has"
	case slices.ContainsFunc(blocks, func(b blockUsage) bool { return !b.verified }):
		plan.shortage = fmt.Sprintf("the free ones were found, not assigned by this process, and are used after %s", consistency.RequestLanding)
	default:
		plan.shortage = "other pods hold all that the node takes; end one of them, or move this pod"
	}
	return plan
}

// measureBlocks returns the blocks in order, and the first address in them that each pod has claimed.
func measureBlocks(blocks map[netip.Prefix]state.Block, claims map[netip.Addr]*state.Claim) (usage []blockUsage, reserved map[types.UID]podAddress) {
	reserved = map[types.UID]podAddress{}
	for _, prefix := range slices.SortedFunc(maps.Keys(blocks), netip.Prefix.Compare) {
		b := blockUsage{Prefix: prefix, verified: blocks[prefix].Verified()}
		for address := prefix.Addr(); prefix.Contains(address); address = address.Next() {
			switch claim := claims[address]; {
			case claim == nil:
				b.unclaimed = append(b.unclaimed, address)
			case claim.Released():
				b.cooling++
			default:
				b.used++
				if _, found := reserved[claim.Pod]; !found {
					reserved[claim.Pod] = podAddress{address: address, inPrefix: b.isPrefix()}
				}
			}
		}
		usage = append(usage, b)
	}
	return usage, reserved
}

// poolCapacity returns how many pods the node can serve. After a switch to prefixes, a pod that keeps its secondary address
// takes the place of a whole prefix. A switch back costs nothing, as each prefix that stays has a pod.
func poolCapacity(blocks []blockUsage, maxBlocks int, prefixes bool) int {
	if !prefixes {
		return maxBlocks
	}
	secondary := 0
	for _, b := range blocks {
		if !b.isPrefix() {
			secondary += b.used
		}
	}
	return secondary + max(maxBlocks-secondary, 0)*prefixSize
}

// takeAddress takes an address out of the fullest block that has a free address, so that other blocks can become empty.
func takeAddress(blocks []blockUsage, prefixes bool) (given podAddress, found bool) {
	var fullest *blockUsage
	for i, b := range blocks {
		if b.isPrefix() == prefixes && b.verified && len(b.unclaimed) > 0 && (fullest == nil || b.used > fullest.used) {
			fullest = &blocks[i]
		}
	}
	if fullest == nil {
		return given, false
	}
	given = podAddress{address: fullest.unclaimed[0], inPrefix: prefixes}
	fullest.unclaimed = fullest.unclaimed[1:]
	fullest.used++
	return given, true
}

// resizePool removes the empty blocks of the wrong kind and the surplus of the right kind, and adds what is lacking.
func resizePool(blocks []blockUsage, maxBlocks int, prefixes bool, unserved int, c config.Config) (assign int, unassign []netip.Prefix) {
	var held, occupied, unverified int
	var spare []netip.Prefix
	pods := unserved
	for _, b := range blocks {
		removable := b.verified && b.used+b.cooling == 0
		if b.isPrefix() != prefixes {
			if removable {
				unassign = append(unassign, b.Prefix)
			}
			continue
		}
		held++
		pods += b.used
		switch {
		case b.used > 0:
			occupied++
		case !b.verified: // It may be gone, so it makes no other block a surplus.
			unverified++
		case removable:
			spare = append(spare, b.Prefix)
		}
	}
	desired := desiredBlocks(c, prefixes, pods, occupied)
	surplus := min(max(held-unverified-desired, 0), len(spare))
	unassign = append(unassign, spare[len(spare)-surplus:]...)
	return max(min(desired-held, maxBlocks-len(blocks)+len(unassign)), 0), unassign
}

// desiredBlocks applies the warm and minimum targets. pods counts the pods that have or wait for an address,
// and occupied the blocks that have a pod. Addresses that cool down count as free, since they soon will be.
func desiredBlocks(c config.Config, prefixes bool, pods, occupied int) int {
	wholePrefixes := func(addresses int) int { return (addresses + prefixSize - 1) / prefixSize }
	warm, minimum := 3, 3
	switch {
	case c.WarmIPTarget != nil || c.MinimumIPTarget != nil:
		warm = max(ptr.Deref(c.WarmIPTarget, 0), 1)
		minimum = ptr.Deref(c.MinimumIPTarget, 0)
	case prefixes && ptr.Deref(c.WarmPrefixTarget, 0) > 0:
		return max(occupied, wholePrefixes(pods)) + *c.WarmPrefixTarget
	case prefixes:
		warm = 1
	}
	addresses := max(pods+warm, minimum)
	if prefixes {
		return wholePrefixes(addresses)
	}
	return addresses
}
