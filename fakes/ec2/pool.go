package ec2

import (
	"net/netip"
	"slices"
	"time"
)

// PrefixBits is the length of a delegated prefix.
const PrefixBits = 28

// A pool is the addresses of one subnet. Released ones are used before new
// ones, so that reuse happens as early as it can.
type pool struct {
	Subnet
	// index picks the subnet's /64 within the IPv6 block of the VPC.
	index byte
	ipv6  netip.Prefix
	// next is the lowest address that has never been handed out singly.
	next netip.Addr
	// taken holds the addresses that are in use or cooling down. released queues
	// addresses for reuse, and may have some that have been taken again since.
	taken    map[netip.Addr]bool
	cooling  []coolingAddress
	released []netip.Addr
}

type coolingAddress struct {
	ip    netip.Addr
	until time.Duration
}

// AWS keeps the first four addresses of a subnet, and the last.
const reservedAddresses = 5

func newPool(s Subnet, vpc VPC, index byte) *pool {
	p := &pool{Subnet: s, index: index, next: s.Block.Addr().Next().Next().Next().Next(), taken: map[netip.Addr]bool{}}
	if i := slices.IndexFunc(vpc.Blocks, func(b netip.Prefix) bool { return b.Addr().Is6() }); i >= 0 {
		bytes := vpc.Blocks[i].Addr().As16()
		bytes[7] = index
		p.ipv6 = netip.PrefixFrom(netip.AddrFrom16(bytes), 64)
	}
	return p
}

func (p *pool) inUse() int { return len(p.taken) - len(p.cooling) }

func (p *pool) endCoolDowns(now time.Duration) {
	for len(p.cooling) > 0 && p.cooling[0].until <= now {
		p.release(p.cooling[0].ip)
		p.cooling = p.cooling[1:]
	}
}

// free counts the addresses that can be taken.
func (p *pool) free(now time.Duration) int {
	p.endCoolDowns(now)
	return 1<<(32-p.Block.Bits()) - reservedAddresses - len(p.taken)
}

// take returns the next address. The caller must have checked that one is free.
func (p *pool) take() (ip netip.Addr) {
	for !ip.IsValid() || p.taken[ip] {
		if len(p.released) > 0 {
			ip, p.released = p.released[0], p.released[1:]
		} else {
			ip, p.next = p.next, p.next.Next()
		}
	}
	p.taken[ip] = true
	return ip
}

// claim takes one address in particular, if it is free.
func (p *pool) claim(ip netip.Addr) bool {
	if p.taken[ip] || !p.Block.Contains(ip.Next()) || !p.Block.Contains(ip.Prev().Prev().Prev().Prev()) {
		return false
	}
	p.taken[ip] = true
	return true
}

// takeDualStack returns an IPv4 address and, if the subnet has an IPv6 block, an IPv6 one.
func (p *pool) takeDualStack() []netip.Addr { return p.withIPv6(p.take()) }

func (p *pool) withIPv6(ip netip.Addr) []netip.Addr {
	if !p.ipv6.IsValid() {
		return []netip.Addr{ip}
	}
	bytes := p.ipv6.Addr().As16()
	copy(bytes[12:], ip.AsSlice())
	return []netip.Addr{ip, netip.AddrFrom16(bytes)}
}

func (p *pool) release(addresses ...netip.Addr) {
	for _, ip := range addresses {
		delete(p.taken, ip)
		if ip.Less(p.next) {
			p.released = append(p.released, ip)
		}
	}
}

// freePrefixes returns up to n prefixes of which no address is taken or reserved.
func (p *pool) freePrefixes(now time.Duration, n int) (found []netip.Prefix) {
	p.endCoolDowns(now)
	for prefix := nextPrefix(netip.PrefixFrom(p.Block.Addr(), PrefixBits)); len(found) < n && p.Block.Contains(nextPrefix(prefix).Addr()); prefix = nextPrefix(prefix) {
		if !slices.ContainsFunc(addressesOf(prefix), func(ip netip.Addr) bool { return p.taken[ip] }) {
			found = append(found, prefix)
		}
	}
	return found
}

// takePrefixes takes what [pool.freePrefixes] returns.
func (p *pool) takePrefixes(now time.Duration, n int) []netip.Prefix {
	prefixes := p.freePrefixes(now, n)
	for _, prefix := range prefixes {
		for _, ip := range addressesOf(prefix) {
			p.claim(ip)
		}
	}
	return prefixes
}

func nextPrefix(prefix netip.Prefix) netip.Prefix {
	all := addressesOf(prefix)
	return netip.PrefixFrom(all[len(all)-1].Next(), prefix.Bits())
}

func addressesOf(prefix netip.Prefix) (all []netip.Addr) {
	for ip := prefix.Addr(); prefix.Contains(ip); ip = ip.Next() {
		all = append(all, ip)
	}
	return all
}
