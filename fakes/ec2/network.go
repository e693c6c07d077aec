package ec2

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"
)

// AddressCoolDown is how long a released address waits before it is used again.
const AddressCoolDown = 30 * time.Second

// A VPC is a network, with its IPv4 and IPv6 blocks.
type VPC struct {
	ID     string
	Blocks []netip.Prefix
	Tags   map[string]string
}

// Contains reports whether an address lies in one of the VPC's blocks.
func (v VPC) Contains(ip netip.Addr) bool {
	return slices.ContainsFunc(v.Blocks, func(b netip.Prefix) bool { return b.Contains(ip) })
}

// A Subnet is an IPv4 block in one zone. If its VPC has an IPv6 block, it has a
// /64 of that too.
type Subnet struct {
	ID, VPC, Zone string
	Block         netip.Prefix
}

// PutVPC creates a VPC or replaces its blocks and tags.
func (f *Fake) PutVPC(v VPC) {
	v.Blocks = slices.Clone(v.Blocks)
	v.Tags = maps.Clone(v.Tags)
	f.vpcs.put(f.kernel.Elapsed(), v.ID, v)
	f.changed("VPC %s has %v", v.ID, v.Blocks)
}

// VPC returns a VPC, and whether it exists.
func (f *Fake) VPC(id string) (VPC, bool) { return f.vpcs[id].At(f.kernel.Elapsed()) }

// VPCs lists the VPCs by id.
func (f *Fake) VPCs() []VPC { return f.vpcs.all(f.kernel.Elapsed()) }

// Subnets lists the subnets by id.
func (f *Fake) Subnets() []Subnet { return f.subnets.all(f.kernel.Elapsed()) }

// PutSubnet creates a subnet, or replaces one that is not in use. A block
// outside the VPC's is added to the VPC.
func (f *Fake) PutSubnet(s Subnet) error {
	vpc, exists := f.VPC(s.VPC)
	if !exists {
		return fmt.Errorf("subnet %s: there is no VPC %s", s.ID, s.VPC)
	}
	if bits := s.Block.Bits(); !s.Block.Addr().Is4() || bits < 16 || bits > 28 || s.Block != s.Block.Masked() {
		return fmt.Errorf("subnet %s: %s is not an IPv4 block from /16 to /28", s.ID, s.Block)
	}
	for _, p := range f.pools {
		if p.Subnet == s {
			return nil
		}
		if p.ID != s.ID && p.Block.Overlaps(s.Block) {
			return fmt.Errorf("subnet %s: %s overlaps subnet %s (%s); choose a free block", s.ID, s.Block, p.ID, p.Block)
		}
	}
	if err := f.DeleteSubnet(s.ID); err != nil {
		return err
	}
	if !vpc.Contains(s.Block.Addr()) {
		f.PutVPC(VPC{ID: vpc.ID, Blocks: slices.Concat(vpc.Blocks, []netip.Prefix{s.Block}), Tags: vpc.Tags})
	}
	f.subnets.put(f.kernel.Elapsed(), s.ID, s)
	f.pools = append(f.pools, newPool(s, vpc, f.freeIPv6Index()))
	f.changed("subnet %s is %s in %s", s.ID, s.Block, s.Zone)
	return nil
}

func (f *Fake) freeIPv6Index() byte {
	var index byte
	for slices.ContainsFunc(f.pools, func(p *pool) bool { return p.index == index }) && index < 255 {
		index++
	}
	return index
}

// DeleteSubnet removes a subnet, if there is one, unless its addresses are in use.
func (f *Fake) DeleteSubnet(id string) error {
	i := slices.IndexFunc(f.pools, func(p *pool) bool { return p.ID == id })
	if i < 0 {
		return nil
	}
	if used := f.pools[i].inUse(); used > 0 {
		return fmt.Errorf("subnet %s has %d addresses in use; change it before any node or pod is in it", id, used)
	}
	f.pools = slices.Delete(f.pools, i, i+1)
	f.subnets[id].Delete(f.kernel.Elapsed())
	f.changed("subnet %s is deleted", id)
	return nil
}

// ZoneOf returns the zone of the subnet that holds an address, or "".
func (f *Fake) ZoneOf(ip netip.Addr) string {
	if p := f.poolOf(ip); p != nil {
		return p.Zone
	}
	return ""
}

func (f *Fake) poolOf(ip netip.Addr) *pool {
	for _, p := range f.pools {
		if p.Block.Contains(ip) || p.ipv6.Contains(ip) {
			return p
		}
	}
	return nil
}

func (f *Fake) pool(subnet string) *pool {
	if i := slices.IndexFunc(f.pools, func(p *pool) bool { return p.ID == subnet }); i >= 0 {
		return f.pools[i]
	}
	return nil
}

// AssignAddresses takes an IPv4 address, and an IPv6 one if the subnet has an IPv6 block,
// from the first of a VPC's subnets in a zone that has room.
func (f *Fake) AssignAddresses(vpc, zone string) ([]netip.Addr, error) {
	for _, p := range f.pools {
		if p.VPC == vpc && p.Zone == zone && p.free(f.kernel.Elapsed()) > 0 {
			f.revision++
			return p.takeDualStack(), nil
		}
	}
	return nil, fmt.Errorf("no subnet in %s has a free address; add a Subnet there", zone)
}

// HasCoolingAddresses reports whether a subnet has addresses that are cooling down.
func (f *Fake) HasCoolingAddresses(subnet string) bool {
	p := f.pool(subnet)
	return p != nil && len(p.cooling) > 0 && p.cooling[len(p.cooling)-1].until > f.kernel.Elapsed()
}

// ReleaseAddresses gives back the result of one [Fake.AssignAddresses] or
// [Fake.AssignPodAddresses]. The addresses cool down for [AddressCoolDown], as they do in the CNI.
func (f *Fake) ReleaseAddresses(addresses []netip.Addr) {
	p := f.poolOf(addresses[0])
	now := f.kernel.Elapsed()
	l, held := f.addresses.leaseAt(now, addresses[0])
	if !held || !l.inPrefix {
		p.cooling = append(p.cooling, coolingAddress{addresses[0], now + AddressCoolDown})
	}
	if held {
		l.until = now + AddressCoolDown
		f.addresses.put(now, l)
	}
}
