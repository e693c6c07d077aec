package ec2

import (
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

// A lease ties a pod's addresses to an interface, from when the CNI takes them until they have cooled down.
type lease struct {
	interfaceID string
	addresses   []netip.Addr
	until       time.Duration
	// inPrefix says that the IPv4 address is part of a prefix, and not taken from the subnet by itself.
	inPrefix bool
}

// An addressIndex finds the interface that has an address. Entries are never removed, so callers check the interface.
type addressIndex struct {
	byBlock   map[netip.Prefix]string
	primaries map[string]string // By instance.
	// leases has an entry for each address of a lease. leased has, by interface, every IPv4 address that was ever leased on it.
	leases map[netip.Addr]*sim.History[lease]
	leased map[string]map[netip.Addr]bool
}

func newAddressIndex() addressIndex {
	return addressIndex{
		byBlock: map[netip.Prefix]string{}, primaries: map[string]string{},
		leases: map[netip.Addr]*sim.History[lease]{}, leased: map[string]map[netip.Addr]bool{},
	}
}

func single(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

func (x addressIndex) index(i Interface) {
	for _, ip := range i.Addresses {
		x.byBlock[single(ip)] = i.ID
	}
	for _, block := range i.Assigned {
		x.byBlock[block] = i.ID
	}
	if i.primary() {
		x.primaries[i.Attachment.Instance] = i.ID
	}
}

func (x addressIndex) put(now time.Duration, l lease) {
	for _, ip := range l.addresses {
		if x.leases[ip] == nil {
			x.leases[ip] = &sim.History[lease]{}
		}
		x.leases[ip].Set(now, l)
	}
	if x.leased[l.interfaceID] == nil {
		x.leased[l.interfaceID] = map[netip.Addr]bool{}
	}
	x.leased[l.interfaceID][l.addresses[0]] = true
}

func (x addressIndex) leaseAt(at time.Duration, ip netip.Addr) (l lease, held bool) {
	l, held = x.leases[ip].At(at)
	return l, held && at < l.until
}

// podAddresses lists the addresses that an interface holds for pods, in order.
func (x addressIndex) podAddresses(at time.Duration, id string) (all []netip.Addr) {
	for _, ip := range slices.SortedFunc(maps.Keys(x.leased[id]), netip.Addr.Compare) {
		switch l, held := x.leaseAt(at, ip); {
		case !held || l.interfaceID != id:
		case l.inPrefix:
			all = append(all, l.addresses[1:]...)
		default:
			all = append(all, l.addresses...)
		}
	}
	return all
}

// AssignPodAddresses is [Fake.AssignAddresses] for the VPC CNI on an instance. Until they
// have been released and have cooled down, reads show them as secondary addresses of its
// primary interface. They are not among its Assigned, and count against none of its limits.
//
// The CNI takes addresses ahead of need, so [Fake.ReadLag] does not hide them.
//
// With [Instance.PrefixDelegation], reads show only the prefix of the IPv4 address.
func (f *Fake) AssignPodAddresses(instance string) (addresses []netip.Addr, err error) {
	primary, exists := f.PrimaryInterface(instance)
	if !exists {
		return nil, fmt.Errorf("instance %s does not exist, or is terminated", instance)
	}
	launched, _ := f.Instance(instance)
	if launched.PrefixDelegation {
		addresses, err = f.takeFromPrefix(primary)
	} else {
		addresses, err = f.AssignAddresses(primary.VPC, primary.Zone)
	}
	if err == nil {
		f.addresses.put(f.kernel.Elapsed(), lease{primary.ID, slices.Clone(addresses), math.MaxInt64, launched.PrefixDelegation})
	}
	return addresses, err
}

// PrimaryInterface returns the interface at an instance's device 0, and whether there is one.
func (f *Fake) PrimaryInterface(instance string) (Interface, bool) {
	return f.Interface(f.addresses.primaries[instance])
}

// InterfaceHolding returns the interface that has an address, as its own, as a secondary
// one or within a prefix, and whether there is one. It takes constant time.
func (f *Fake) InterfaceHolding(ip netip.Addr) (Interface, bool) {
	if l, held := f.addresses.leaseAt(f.kernel.Elapsed(), ip); held {
		return f.Interface(l.interfaceID)
	}
	for _, block := range []netip.Prefix{single(ip), netip.PrefixFrom(ip, PrefixBits).Masked()} {
		if i, _ := f.Interface(f.addresses.byBlock[block]); slices.Contains(i.Addresses, ip) || slices.Contains(i.Assigned, block) {
			return i, true
		}
	}
	return Interface{}, false
}

// listedAddresses returns an interface's addresses, its own first. Those within prefixes are not among them.
func (f *Fake) listedAddresses(at time.Duration, i Interface) []netip.Addr {
	all := slices.Clone(i.Addresses)
	for _, block := range i.Assigned {
		if block.IsSingleIP() {
			all = append(all, block.Addr())
		}
	}
	return append(all, f.addresses.podAddresses(at, i.ID)...)
}

// takeFromPrefix returns a pod's addresses, of which the IPv4 one lies in a prefix of an interface.
// It adds a prefix when the existing prefixes are full, and never gives one back.
func (f *Fake) takeFromPrefix(i Interface) ([]netip.Addr, error) {
	now := f.kernel.Elapsed()
	p := f.pool(i.Subnet)
	for _, prefix := range i.Assigned {
		for _, ip := range addressesOf(prefix) {
			if _, held := f.addresses.leaseAt(now, ip); !held {
				f.revision++
				return p.withIPv6(ip), nil
			}
		}
	}
	free := p.takePrefixes(now, 1)
	if len(free) == 0 {
		return nil, fmt.Errorf("subnet %s has no free /%d for the pods of instance %s; make it larger", p.ID, PrefixBits, i.Attachment.Instance)
	}
	i.Assigned = slices.Concat(i.Assigned, free)
	f.save(i)
	return p.withIPv6(free[0].Addr()), nil
}
