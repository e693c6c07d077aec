package eni

import (
	"iter"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/internal/consistency"
)

// A pool is the part of an estate that Windows nodes have: the addresses of the primary interface.
type pool struct {
	// blocks holds the secondary addresses, as /32, and the prefixes.
	blocks map[netip.Prefix]*block
	// returned holds the blocks that a stale read may still show.
	returned map[netip.Prefix]time.Time
	// leases holds the addresses that are in use, set aside, or cooling down.
	leases map[netip.Addr]*tenancy
	// typeLimits is nil until it has been read.
	typeLimits *limits
}

// A block is trusted if we were given it, or if two reads have shown it, far enough
// apart. One read may be stale, or a request to unassign it may be on its way.
type block struct {
	trusted bool
	since   time.Time
}

func newPool() pool {
	return pool{blocks: map[netip.Prefix]*block{}, returned: map[netip.Prefix]time.Time{}, leases: map[netip.Addr]*tenancy{}}
}

// parseBlock reads an address or a prefix, as EC2 writes them.
func parseBlock(text *string) (netip.Prefix, bool) {
	if ip, err := netip.ParseAddr(aws.ToString(text)); err == nil {
		return netip.PrefixFrom(ip, ip.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(aws.ToString(text))
	return prefix, err == nil
}

func (p *pass) absorbAddresses(s sighting) {
	shown := map[netip.Prefix]bool{}
	for _, a := range s.primary.PrivateIpAddresses {
		if prefix, valid := parseBlock(a.PrivateIpAddress); valid && !aws.ToBool(a.Primary) {
			shown[prefix] = true
		}
	}
	for _, delegated := range s.primary.Ipv4Prefixes {
		if prefix, valid := parseBlock(delegated.Ipv4Prefix); valid {
			shown[prefix] = true
		}
	}
	fresh := func(since time.Time) bool { return s.began.After(since.Add(maxLag)) }
	maps.DeleteFunc(p.returned, func(_ netip.Prefix, at time.Time) bool { return fresh(at) })
	maps.DeleteFunc(p.blocks, func(prefix netip.Prefix, b *block) bool { return !shown[prefix] && fresh(b.since) })
	for prefix := range shown {
		switch b := p.blocks[prefix]; {
		case b == nil && p.returned[prefix].IsZero():
			p.blocks[prefix], p.mustAudit = &block{since: p.now()}, true
		case b != nil && !b.trusted && !s.began.Before(b.since.Add(consistency.RequestLanding)):
			b.trusted, p.mustAudit = true, true
		}
	}
	for _, b := range p.blocks {
		if !b.trusted {
			p.readBy(b.since.Add(consistency.RequestLanding))
		}
	}
}

// blocksOf lists the prefixes, or else the secondary addresses, in order.
func (p pool) blocksOf(prefixes bool) []netip.Prefix {
	all := slices.SortedFunc(maps.Keys(p.blocks), netip.Prefix.Compare)
	return slices.DeleteFunc(all, func(b netip.Prefix) bool { return b.IsSingleIP() == prefixes })
}

func addressesIn(block netip.Prefix) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		for ip := block.Addr(); block.Contains(ip) && yield(ip); {
			ip = ip.Next()
		}
	}
}

// load counts a block's addresses that pods hold, and those that cool down.
func (p pool) load(block netip.Prefix) (used, cooling int) {
	for ip := range addressesIn(block) {
		if t := p.leases[ip]; t != nil && t.ended() {
			cooling++
		} else if t != nil {
			used++
		}
	}
	return used, cooling
}

// spare lists the blocks of one kind that may be unassigned, in order.
func (p pool) spare(prefixes bool) []netip.Prefix {
	return slices.DeleteFunc(p.blocksOf(prefixes), func(b netip.Prefix) bool {
		used, cooling := p.load(b)
		return used+cooling > 0 || !p.blocks[b].trusted
	})
}

// blockOf returns the block that holds an address, and whether there is one.
func (p pool) blockOf(ip netip.Addr) (netip.Prefix, bool) {
	for b := range p.blocks {
		if b.Contains(ip) {
			return b, true
		}
	}
	return netip.Prefix{}, false
}

// leaseOf returns an address that has been set aside for a pod, and is still ours.
func (p pool) leaseOf(pod types.UID) (netip.Addr, bool) {
	for _, ip := range slices.SortedFunc(maps.Keys(p.leases), netip.Addr.Compare) {
		if t := p.leases[ip]; t.pod == pod && !t.ended() {
			if _, ours := p.blockOf(ip); ours {
				return ip, true
			}
		}
	}
	return netip.Addr{}, false
}

// lease sets an address aside for a pod, from the fullest block that has one, so that others can empty.
func (p pool) lease(pod types.UID, prefixes bool) bool {
	var best netip.Addr
	fullest := -1
	for _, b := range p.blocksOf(prefixes) {
		used, _ := p.load(b)
		for ip := range addressesIn(b) {
			if p.blocks[b].trusted && used > fullest && p.leases[ip] == nil {
				best, fullest = ip, used
			}
		}
	}
	if best.IsValid() {
		p.leases[best] = &tenancy{pod: pod}
	}
	return best.IsValid()
}
