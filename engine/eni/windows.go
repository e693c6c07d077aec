package eni

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// addressCoolDown is how long an ended pod's address goes to no other.
const addressCoolDown = 30 * time.Second

// A shape is what a node's pool is made of, and how large it can be.
type shape struct {
	prefixes bool
	// slots is the most blocks, of both kinds together.
	slots int
}

// capacity is how many pods the node can serve. After a switch to prefixes, a pod that
// keeps its secondary address keeps a whole slot. The way back costs nothing, as
// a prefix that stays has a pod in it.
func (p pool) capacity(s shape) int {
	if !s.prefixes {
		return s.slots
	}
	kept := 0
	for _, b := range p.blocksOf(false) {
		used, _ := p.load(b)
		kept += used
	}
	return kept + max(s.slots-kept, 0)*prefixSize
}

// servePool gives a Windows node's waiting pods their addresses, and keeps some warm.
func (p *pass) servePool(ctx context.Context) {
	if p.typeLimits == nil {
		p.try(chore{reasonReadFailed, "limits"}, p.node, func() error {
			l, err := p.region.limits(ctx, p.sighting.instance.InstanceType)
			if err == nil {
				p.typeLimits = &l
			}
			return err
		})
	}
	if p.typeLimits == nil {
		return
	}
	s := shape{prefixes: p.opts.PrefixDelegation && p.config.prefixes && p.typeLimits.takesPrefixes, slots: p.typeLimits.addresses - 1}
	if p.advertise(ctx, p.capacity(s)); p.mustAudit {
		return
	}
	maps.DeleteFunc(p.leases, func(ip netip.Addr, t *tenancy) bool { return p.cooled(asset{address: ip}, t, addressCoolDown) })
	p.handOut(ctx, s)
	if grow, shrink := p.resizing(s); grow > 0 || len(shrink) > 0 {
		p.try(chore{reason: reasonPoolFailed}, p.node, func() error { return p.resize(ctx, s) })
	}
	if p.sighting.ended() || p.mustAudit { // A read has come between.
		p.again = p.again || !p.sighting.ended()
		return
	}
	p.handOut(ctx, s)
	for _, pod := range p.unplaced() {
		p.warn(pod, reasonAddressFailed, fmt.Sprintf("The pod waits for an address on %s: %s", p.name, p.shortage()))
	}
}

func (p *pass) shortage() string {
	switch {
	case p.failing():
		return "EC2 assigns no more; see the Node's events"
	case slices.ContainsFunc(slices.Collect(maps.Values(p.leases)), (*tenancy).ended):
		return "those of ended pods are cooling down, and it will start when one has"
	case slices.ContainsFunc(slices.Collect(maps.Values(p.blocks)), func(b *block) bool { return !b.trusted }):
		return fmt.Sprintf("the free ones were found, not assigned by this process, and are used after %s", consistency.RequestLanding)
	default:
		return "other pods hold all that the node takes; end one of them, or move this pod"
	}
}

// unplaced lists the waiting pods for which no address is set aside.
func (p *pass) unplaced() []*corev1.Pod {
	return slices.DeleteFunc(p.queue(), func(pod *corev1.Pod) bool {
		_, has := p.leaseOf(pod.UID)
		return has
	})
}

func (p *pass) handOut(ctx context.Context, s shape) {
	for _, pod := range p.unplaced() {
		p.lease(pod.UID, s.prefixes)
	}
	for _, cached := range p.queue() {
		ip, has := p.leaseOf(cached.UID)
		if !has {
			continue
		}
		p.try(chore{reasonAddressFailed, string(cached.UID)}, cached, func() error {
			bits := ip.BitLen()
			if b, _ := p.blockOf(ip); b.IsSingleIP() {
				subnet, err := p.region.subnet(ctx, aws.ToString(p.sighting.primary.SubnetId))
				if bits = subnet.ipv4.Bits(); err != nil {
					return err
				}
			}
			pod, err := p.confirm(ctx, cached)
			if pod == nil {
				return err
			}
			p.leases[ip].announced = true
			return p.announce(ctx, pod, netip.PrefixFrom(ip, bits).String())
		})
	}
}

// resizing returns how many blocks to add, once those that are to go have gone.
func (p *pass) resizing(s shape) (grow int, shrink []netip.Prefix) {
	own, u := p.blocksOf(s.prefixes), usage{waiting: len(p.unplaced())}
	doubtful := 0 // These may be gone, so they make nothing else a surplus.
	for _, b := range own {
		if used, _ := p.load(b); used > 0 {
			u.used, u.occupied = u.used+used, u.occupied+1
		} else if !p.blocks[b].trusted {
			doubtful++
		}
	}
	wanted := p.config.targets.addresses(u)
	if s.prefixes {
		wanted = p.config.targets.prefixes(u)
	}
	spare := p.spare(s.prefixes)
	keep := max(len(spare)-max(len(own)-doubtful-wanted, 0), 0)
	shrink = slices.Concat(p.spare(!s.prefixes), spare[keep:])
	return max(min(wanted-len(own), s.slots-len(p.blocks)+len(shrink)), 0), shrink
}

func (p *pass) resize(ctx context.Context, s shape) error {
	if err := p.makeSure(ctx); err != nil {
		return err
	} else if p.sighting.ended() {
		return errEnded
	}
	grow, shrink := p.resizing(s)
	if p.mustAudit && len(shrink) > 0 { // What that read has confirmed may be in use.
		grow, shrink = 0, nil
	}
	p.unsure = true // Neither request has a token.
	for _, prefixes := range []bool{false, true} {
		if err := p.unassign(ctx, slices.DeleteFunc(slices.Clone(shrink), func(b netip.Prefix) bool { return b.IsSingleIP() == prefixes })); err != nil {
			return err
		}
	}
	err := p.assign(ctx, grow, s.prefixes)
	if code := cloud.Code(err); (code == codeNoAddress || code == codeNoPrefix) && grow > 1 && len(p.unplaced()) > 0 {
		// A request gets all or nothing, and a pod matters more than the target.
		err, p.again = p.assign(ctx, 1, s.prefixes), true
	}
	if p.unsure = err != nil; cloud.Code(err) == codeNoPrefix {
		return engine.Failed(reasonNoPrefix, fmt.Errorf("%w; make room in the subnet, or turn enable-windows-prefix-delegation off", err))
	}
	return err
}

func (p *pass) assign(ctx context.Context, count int, prefixes bool) error {
	if count == 0 {
		return nil
	}
	in, what := &sdk.AssignPrivateIpAddressesInput{NetworkInterfaceId: p.sighting.primary.NetworkInterfaceId}, "addresses"
	if prefixes {
		in.Ipv4PrefixCount, what = new(int32(count)), "prefixes"
	} else {
		in.SecondaryPrivateIpAddressCount = new(int32(count))
	}
	out, err := cloud.Call(ctx, p.region.Account, ec2.AssignPrivateIPAddresses, p.region.EC2.AssignPrivateIpAddresses, in,
		cloud.Change{Action: "assign " + what, Subject: p.instanceID, Detail: fmt.Sprint(count)})
	if err != nil {
		return fmt.Errorf("assigning %d %s: %w", count, what, err)
	} else if out == nil {
		return errWithheld
	}
	take := func(text *string) {
		if prefix, valid := parseBlock(text); valid {
			p.blocks[prefix] = &block{trusted: true, since: p.now()}
			delete(p.returned, prefix)
		}
	}
	for _, a := range out.AssignedPrivateIpAddresses {
		take(a.PrivateIpAddress)
	}
	for _, delegated := range out.AssignedIpv4Prefixes {
		take(delegated.Ipv4Prefix)
	}
	return nil
}

// unassign takes blocks of one kind.
func (p *pass) unassign(ctx context.Context, blocks []netip.Prefix) error {
	if len(blocks) == 0 {
		return nil
	}
	in := &sdk.UnassignPrivateIpAddressesInput{NetworkInterfaceId: p.sighting.primary.NetworkInterfaceId}
	var changes []cloud.Change
	for _, b := range blocks {
		if changes = append(changes, cloud.Change{Action: "unassign", Subject: p.instanceID, Detail: b.String()}); b.IsSingleIP() {
			in.PrivateIpAddresses = append(in.PrivateIpAddresses, b.Addr().String())
		} else {
			in.Ipv4Prefixes = append(in.Ipv4Prefixes, b.String())
		}
	}
	_, err := cloud.Call(ctx, p.region.Account, ec2.UnassignPrivateIPAddresses, p.region.EC2.UnassignPrivateIpAddresses, in, changes...)
	for _, b := range blocks {
		if err == nil {
			delete(p.blocks, b)
			p.returned[b] = p.now()
		} else if cloud.Classify(err) != cloud.Throttled {
			p.blocks[b] = &block{since: p.now()}
			p.readAgain(consistency.RequestLanding)
		}
	}
	if err != nil {
		return fmt.Errorf("unassigning %v: %w", blocks, err)
	}
	return nil
}
