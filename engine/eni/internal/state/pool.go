package state

import (
	"net/netip"
	"time"

	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// A Pool is the addresses that a Windows node's primary interface has for pods.
type Pool struct {
	// Blocks holds the delegated prefixes, and each secondary address as a /32.
	Blocks map[netip.Prefix]Block
	// Claims holds the addresses that are reserved, in use or cooling down.
	Claims map[netip.Addr]*Claim
	// Limits is nil until the instance type has been read.
	Limits *ec2client.Limits
	writes consistency.Writes[netip.Prefix, Block]
}

// A Block is a secondary address or a prefix. A block that this process has assigned is verified at once.
// Any other block is verified by a second read, because of this race:
//
//  1. A request to unassign the block times out, or the process that sent it dies.
//  2. A read still shows the block, and a pod is given one of its addresses.
//  3. The request takes effect, and the pod loses its address.
type Block struct {
	// unassignment tracks a request to unassign the block that may still take effect.
	unassignment consistency.LateRequests
}

// Verified reports whether the block is sure to stay on the interface, so that pods may use it.
func (b Block) Verified() bool { return b.unassignment.SettledAt().IsZero() }

// Assigned notes that EC2 has assigned a block.
func (p *Pool) Assigned(prefix netip.Prefix, now time.Time) { p.put(prefix, Block{}, now) }

// MaybeUnassigned notes that a request to unassign a block may have taken effect, or may yet.
func (p *Pool) MaybeUnassigned(prefix netip.Prefix, now time.Time) {
	var b Block
	b.unassignment.Add(now)
	p.put(prefix, b, now)
}

// Unassigned notes that EC2 has taken a block back.
func (p *Pool) Unassigned(prefix netip.Prefix, now time.Time) {
	delete(p.Blocks, prefix)
	p.writes.Remove(prefix, now)
}

func (p *Pool) put(prefix netip.Prefix, b Block, now time.Time) {
	p.Blocks[prefix] = b
	p.writes.Put(prefix, b, now)
}

func (i *Instance) observeBlocks(read ec2client.Instance, now time.Time) {
	p := &i.Pool
	p.writes.Expire(read.ReadAt, consistency.MaxReadLag)
	shown := map[netip.Prefix]Block{}
	for _, prefix := range read.Primary.Blocks {
		b, known := p.Blocks[prefix]
		switch {
		case !known && !p.writes[prefix].Deleted:
			p.MaybeUnassigned(prefix, now)
			i.NeedsPodList = true
		case !b.Verified() && b.unassignment.Settled(read.ReadAt):
			p.Blocks[prefix] = Block{}
			i.NeedsPodList = true
		}
		shown[prefix] = p.Blocks[prefix]
	}
	p.Blocks = p.writes.Overlay(shown, nil)
	for _, b := range p.Blocks {
		if !b.Verified() {
			i.ReadBy(b.unassignment.SettledAt())
		}
	}
}
