package eni

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ktypes "k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/internal/consistency"
)

// deletedMemory is how long a deleted branch is told from a new one.
const deletedMemory = 10 * time.Minute

// A branch is an interface for one pod. It holds its VLAN id from before it is
// made, when it has no ID yet, until it is deleted: no read takes it away.
type branch struct {
	vpc.Branch
	tenancy
	// trunk is empty while only an annotation has named it. Such a branch may be
	// anyone's, and is never deleted.
	trunk, subnet, account string
	granted                bool
	// spoiled is set for one that its pod cannot use. It goes once the pod has another.
	spoiled bool
	// missing is set if the last read should have shown it, and did not.
	missing bool
	knownAt time.Time
}

func (b *branch) asset() asset { return asset{branch: b.ID} }

func (b *branch) fill(i types.NetworkInterface, now time.Time) {
	b.ID, b.MAC, b.knownAt = aws.ToString(i.NetworkInterfaceId), aws.ToString(i.MacAddress), now
	b.trunk, b.subnet, b.account = tag(i, vpc.TrunkTag), aws.ToString(i.SubnetId), aws.ToString(i.OwnerId)
	b.IPv4, _ = netip.ParseAddr(aws.ToString(i.PrivateIpAddress)) // It may lack either family.
	if len(i.Ipv6Addresses) > 0 {
		b.IPv6, _ = netip.ParseAddr(aws.ToString(i.Ipv6Addresses[0].Ipv6Address))
	}
}

func (e *estate) findBranch(match func(*branch) bool) *branch {
	if i := slices.IndexFunc(e.branches, match); i >= 0 {
		return e.branches[i]
	}
	return nil
}

func (e *estate) noteBranches(r roster) {
	for _, named := range r.branches {
		if _, deleted := e.deleted[named.ID]; deleted {
			continue
		}
		if b := e.findBranch(func(b *branch) bool { return b.ID == named.ID }); b != nil {
			b.announced = true
			if !b.ended() {
				b.Association = named.Association
			}
		} else {
			e.branches = append(e.branches, &branch{Branch: named, tenancy: tenancy{pod: r.users[asset{branch: named.ID}].UID, announced: true}})
		}
	}
}

// absorbBranches reports whether a read has shown one that no pod seems to hold.
func (p *pass) absorbBranches(s sighting) (leak bool) {
	now := p.now()
	maps.DeleteFunc(p.deleted, func(_ string, at time.Time) bool { return now.Sub(at) > deletedMemory })
	shown := make(map[string]bool, len(s.branches))
	for _, i := range s.branches {
		id, pod := aws.ToString(i.NetworkInterfaceId), ktypes.UID(tag(i, vpc.PodTag))
		shown[id] = true
		if _, deleted := p.deleted[id]; deleted || p.region.foreign(i) {
			continue
		}
		vlan, _ := strconv.Atoi(tag(i, vpc.VLANTag)) // Without one it holds none.
		b := p.findBranch(func(b *branch) bool { return b.ID == id })
		if b == nil { // It may be one whose creation got no reply.
			b = p.findBranch(func(b *branch) bool { return b.ID == "" && b.pod == pod && b.VLAN == vlan })
		}
		if b == nil {
			b = &branch{Branch: vpc.Branch{VLAN: vlan}, tenancy: tenancy{pod: pod, announced: true}}
			p.branches, leak = append(p.branches, b), leak || !p.roster.claims(asset{branch: id}, &b.tenancy)
		}
		if b.ID == "" || b.trunk == "" {
			b.fill(i, now)
		}
	}
	for _, b := range p.branches {
		if b.knownAt.IsZero() {
			b.knownAt = now
		}
		b.missing = !shown[b.ID] && s.began.After(b.knownAt.Add(consistency.RequestLanding))
	}
	return leak
}

// release deletes the branches that have cooled down, which frees their slots and VLAN ids.
func (p *pass) release(ctx context.Context) {
	for _, b := range slices.Clone(p.branches) {
		if pod := p.roster.users[b.asset()]; pod != nil && b.missing && !p.retiring {
			p.warn(pod, reasonBranchMissing, fmt.Sprintf("EC2 does not show the pod's interface %s on the node's trunk; delete the pod, so that its successor gets a new one", b.ID))
		}
		if p.cooled(b.asset(), &b.tenancy, p.config.coolDown) {
			p.dispose(ctx, b, "its pod has ended")
		}
	}
}

func (p *pass) dispose(ctx context.Context, b *branch, why string) {
	if b.ID != "" && b.trunk != "" {
		if !p.try(chore{reasonDeletionFailed, b.ID}, p.subject(), func() error { return p.deleteBranch(ctx, b, why) }) {
			return
		}
		p.deleted[b.ID] = p.now()
	}
	p.branches = slices.DeleteFunc(p.branches, func(other *branch) bool { return other == b })
	p.again = p.again || p.roster.anyWaits()
}

func (p *pass) deleteBranch(ctx context.Context, b *branch, why string) error {
	if association := b.Association; association != "" {
		// Whether this works or not, the deletion does the same.
		_, _ = cloud.Call(ctx, p.region.Account, ec2.DisassociateTrunkInterface, p.region.EC2.DisassociateTrunkInterface,
			&sdk.DisassociateTrunkInterfaceInput{AssociationId: &association, ClientToken: new(token(association, fmt.Sprint(p.env.Rand.Int64N(math.MaxInt64))))},
			cloud.Change{Action: "disassociate branch", Subject: b.ID})
		b.Association = ""
	}
	return p.region.delete(ctx, b.ID, why)
}
