package eni

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
)

// attachPatience is how long an attachment may take before that is reported.
const attachPatience = 63 * time.Second

// trunking is the part of an estate that Linux nodes have.
type trunking struct {
	trunk *trunk
	// trunkSeed changes once the trunk of the first order has been deleted.
	trunkSeed int64
	// lostTrunk is the last one that a read showed not to be on the instance after all.
	lostTrunk string
	// custom is what the node's ENIConfig says.
	custom placement
	// branches includes those that are being made, and those that cool down.
	branches []*branch
	// deleted holds the branches that stale reads and caches may still show.
	deleted map[string]time.Time
}

type trunkState int

const (
	loose trunkState = iota
	attaching
	attached
)

type trunk struct {
	placement
	id, account, attachment string
	state                   trunkState
	// mortal says that it is deleted with its instance.
	mortal bool
	// ours is false for one that something else has made, which is used as it is.
	ours, announced bool
	// changedAt is when it was last written or first seen. No read that is older corrects it.
	changedAt time.Time
}

func (p *pass) absorbTrunk(s sighting) {
	t, seen := p.trunk, s.trunk
	fresh := t == nil || s.began.After(t.changedAt.Add(maxLag))
	if seen == nil {
		if t != nil && t.state != loose && fresh {
			p.trunk, p.lostTrunk = nil, t.id
		}
		return
	}
	id := aws.ToString(seen.NetworkInterfaceId)
	if t == nil || t.id != id {
		if t != nil && t.state != loose && !fresh {
			return
		}
		t, fresh = &trunk{id: id, changedAt: p.now()}, true
		p.trunk = t
	}
	if t.state == loose {
		t.state, t.changedAt = attaching, p.now()
	}
	if t.state == attaching && seen.Attachment.Status == types.AttachmentStatusAttached {
		t.state = attached
	}
	t.attachment, t.ours = aws.ToString(seen.Attachment.AttachmentId), aws.ToString(seen.Description) == vpc.TrunkDescription
	if fresh {
		t.placement, t.mortal = placement{aws.ToString(seen.SubnetId), groupsOf(seen.Groups)}, aws.ToBool(seen.Attachment.DeleteOnTermination)
	}
}

// tendTrunk takes the trunk as far as it can go, and reports whether it takes branches.
func (p *pass) tendTrunk(ctx context.Context) bool {
	if !p.trunkIs(attaching) && !p.trunkIs(attached) {
		p.try(chore{reason: reasonTrunkFailed}, p.node, func() error {
			err := p.makeTrunk(ctx)
			if p.unsure = err != nil && !errors.Is(err, errWithheld); p.unsure && !errors.Is(err, errPending) && !errors.Is(err, errEnded) {
				p.tell(p.node, reasonTrunkNotReady, "The node has no trunk interface yet")
			}
			return err
		})
	}
	if p.trunkIs(attaching) {
		waited := p.now().Sub(p.trunk.changedAt)
		if waited > attachPatience {
			p.warn(p.node, reasonTrunkFailed, fmt.Sprintf("Trunk %s is still not attached after %s; if it stays so, detach it, or replace the node", p.trunk.id, attachPatience))
		}
		if p.readDue.After(p.now()) {
			p.readAgain(min(2*time.Second+waited/4, time.Minute))
		}
	}
	if !p.trunkIs(attached) {
		return false
	}
	if !p.trunk.announced {
		p.trunk.announced = true
		p.tell(p.node, reasonTrunkReady, "The node has trunk interface "+p.trunk.id)
	}
	if p.custom.subnet != "" && p.custom.subnet != p.trunk.subnet {
		p.warn(p.node, reasonSubnetMismatch, fmt.Sprintf(
			"Trunk %s is in %s, but the node's ENIConfig says %s. New branches follow the ENIConfig; to move the trunk, replace the node", p.trunk.id, p.trunk.subnet, p.custom.subnet))
	}
	if p.nextAdjustment() != nil {
		p.try(chore{reasonUpdateFailed, "trunk"}, p.node, func() error { return p.adjustTrunk(ctx) })
	}
	return p.trunkIs(attached)
}

func (e *estate) trunkIs(state trunkState) bool { return e.trunk != nil && e.trunk.state == state }

func (p *pass) makeTrunk(ctx context.Context) error {
	if err := p.makeSure(ctx); err != nil || p.trunkIs(attaching) || p.trunkIs(attached) {
		return err
	}
	card, device, err := p.freeDevice(ctx)
	if err != nil {
		return err
	}
	if p.trunk == nil {
		where, err := p.place(ctx, nil)
		if err != nil {
			return err
		}
		made, err := p.region.create(ctx, order{
			placement: where, kind: types.NetworkInterfaceCreationTypeTrunk, description: vpc.TrunkDescription, instance: p.instanceID,
			seed: fmt.Sprint(aws.ToString(p.sighting.primary.NetworkInterfaceId), p.trunkSeed),
		})
		if err != nil {
			return explainTrunk(where, err)
		}
		p.trunk = &trunk{placement: where, id: aws.ToString(made.NetworkInterfaceId), account: aws.ToString(made.OwnerId), ours: true, changedAt: p.now()}
	}
	return p.attachTrunk(ctx, card, device)
}

func explainTrunk(where placement, err error) error {
	if cloud.Code(err) == "InvalidParameterValue" {
		return fmt.Errorf("creating the trunk: %w; only an account that AWS has allowed can make trunks", err)
	}
	return fmt.Errorf("creating the trunk in %s: %w", where.subnet, err)
}

// freeDevice returns the default card's highest free index, as the CNI takes the lowest.
func (p *pass) freeDevice(ctx context.Context) (card, device int32, err error) {
	instance := p.sighting.instance
	l, err := p.region.limits(ctx, instance.InstanceType)
	if err != nil {
		return 0, 0, err
	}
	var used []int32
	for _, i := range instance.NetworkInterfaces {
		if a := i.Attachment; a != nil && aws.ToInt32(a.NetworkCardIndex) == l.card {
			used = append(used, aws.ToInt32(a.DeviceIndex))
		}
	}
	if len(used) >= l.interfaces {
		return 0, 0, fmt.Errorf("the instance has all %d interfaces that %s takes, so a trunk has no room; detach one", l.interfaces, instance.InstanceType)
	}
	for device = int32(l.interfaces) - 1; slices.Contains(used, device); {
		device--
	}
	return l.card, device, nil
}

// attachTrunk deletes a trunk that EC2 refuses, and keeps one whose fate is open.
func (p *pass) attachTrunk(ctx context.Context, card, device int32) error {
	t := p.trunk
	err := p.region.grant(ctx, t.id, t.account)
	if err == nil {
		_, err = cloud.Call(ctx, p.region.Account, ec2.AttachNetworkInterface, p.region.EC2.AttachNetworkInterface,
			&sdk.AttachNetworkInterfaceInput{NetworkInterfaceId: &t.id, InstanceId: &p.instanceID, NetworkCardIndex: &card, DeviceIndex: &device},
			cloud.Change{Action: "attach trunk", Subject: p.instanceID, Detail: t.id})
	}
	tooNew := cloud.Code(err) == codeNotFound && p.now().Sub(t.changedAt) < maxLag
	if cloud.Classify(err) == cloud.Refused && !inUse(err) && !tooNew {
		if undone := p.region.delete(ctx, t.id, "the trunk cannot be attached"); undone == nil {
			p.trunk, p.trunkSeed = nil, p.env.Rand.Int64N(math.MaxInt64)
		} else if inUse(undone) {
			err = undone
		}
	}
	if inUse(err) && t.id == p.lostTrunk {
		p.trunk, p.trunkSeed = nil, p.env.Rand.Int64N(math.MaxInt64)
		return fmt.Errorf("trunk %s is attached to something else, so another will be made: %w", t.id, err)
	} else if err != nil && !inUse(err) {
		return fmt.Errorf("attaching trunk %s: %w", t.id, err)
	}
	t.state, t.changedAt = attaching, p.now()
	return nil
}

// nextAdjustment returns the next change that an attached trunk needs, or nil.
func (e *estate) nextAdjustment() *sdk.ModifyNetworkInterfaceAttributeInput {
	switch t := e.trunk; {
	case !e.trunkIs(attached) || !t.ours:
		return nil
	case !t.mortal:
		changes := &types.NetworkInterfaceAttachmentChanges{AttachmentId: new(t.attachment), DeleteOnTermination: new(true)}
		return &sdk.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &t.id, Attachment: changes}
	case len(e.custom.groups) > 0 && !slices.Equal(e.custom.groups, t.groups):
		return &sdk.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &t.id, Groups: e.custom.groups}
	default:
		return nil
	}
}

func (p *pass) adjustTrunk(ctx context.Context) error {
	if err := p.makeSure(ctx); err != nil {
		return err
	}
	for in := p.nextAdjustment(); in != nil; in = p.nextAdjustment() {
		t, change := p.trunk, cloud.Change{Action: "set the groups of trunk", Subject: p.trunk.id, Detail: fmt.Sprint(in.Groups)}
		if in.Attachment != nil {
			change = cloud.Change{Action: "set delete-on-termination of trunk", Subject: t.id}
		}
		if _, err := cloud.Call(ctx, p.region.Account, ec2.ModifyNetworkInterfaceAttribute, p.region.EC2.ModifyNetworkInterfaceAttribute, in, change); err != nil {
			p.unsure = true
			return fmt.Errorf("changing trunk %s: %w", t.id, err)
		}
		if t.changedAt, t.mortal = p.now(), true; in.Groups != nil {
			t.groups = in.Groups
		}
	}
	return nil
}
