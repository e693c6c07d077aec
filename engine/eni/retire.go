package eni

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
)

// retirement is the part of an estate whose Node is gone.
type retirement struct {
	retiring bool
	// listedAt is when the last complete look at what is left began.
	listedAt time.Time
	// strays are its available interfaces that are no branches.
	strays []string
}

// outlived reports whether the estate's instance no longer has this Node.
func (p *pass) outlived() bool {
	return p.estate != nil && (p.node == nil || instanceOf(p.node) != p.instanceID)
}

// predecessor reports whether the CNINode is held for an instance that no longer has this Node.
func (p *pass) predecessor() bool {
	return p.cni != nil && held(p.cni) && (p.node == nil || !belongs(p.cni, p.node))
}

// retire cleans up after a Node, and only then lets its CNINode go. The trunk of
// an instance that still runs stays with it.
func (p *pass) retire(ctx context.Context) (done bool, err error) {
	if !p.outlived() {
		if instance := p.cni.Spec.Tags[vpc.InstanceTag]; p.estate == nil && instance != "" {
			p.estate = newEstate(instance, osOf(p.cni.Labels) == corev1.Windows, p.started.Add(landing))
		} else if p.estate != nil {
			return true, p.freeCNINode(ctx) // The estate is its successor's.
		}
	}
	if p.estate != nil && !p.windows && !p.clear(ctx) {
		return false, nil
	}
	if p.predecessor() {
		if err := p.freeCNINode(ctx); err != nil {
			return false, err
		}
	}
	p.abandon()
	return true, nil
}

// clear reports whether the instance has nothing left.
func (p *pass) clear(ctx context.Context) bool {
	if !p.retiring {
		p.retiring, p.readDue = true, time.Time{}
	}
	if p.listedAt.IsZero() || p.reached(p.readDue) {
		p.try(chore{reason: reasonReadFailed}, p.subject(), func() error { return p.listRemains(ctx) })
	}
	if p.listedAt.IsZero() {
		return false
	}
	if p.sighting.ended() { // Its pods died with it, whatever their objects say.
		for _, b := range slices.Clone(p.branches) {
			b.Association = ""
			p.dispose(ctx, b, "its instance has ended")
		}
	} else {
		p.audit(ctx)
		p.release(ctx)
	}
	p.strays = slices.DeleteFunc(p.strays, func(id string) bool {
		return p.try(chore{reasonDeletionFailed, id}, p.subject(), func() error {
			if err := p.region.delete(ctx, id, "its node has ended"); !inUse(err) {
				return err
			}
			return nil
		})
	})
	// Once it is terminated, whatever appears later is available, and so is swept.
	if !p.sighting.ended() && p.listedAt.Before(p.inDoubtUntil) {
		p.readAgain(p.inDoubtUntil.Sub(p.now()))
		return false
	}
	return len(p.strays) == 0 && !slices.ContainsFunc(p.branches, func(b *branch) bool { return b.trunk != "" })
}

func (p *pass) listRemains(ctx context.Context) error {
	began := p.now()
	seen, err := p.region.survey(ctx, began, p.instanceID)
	var available []types.NetworkInterface
	if err == nil {
		available, err = p.region.strays(ctx, filter("tag:"+vpc.InstanceTag, p.instanceID))
	}
	if err != nil {
		return fmt.Errorf("listing what instance %s has left: %w", p.instanceID, err)
	}
	s := *seen[p.instanceID]
	p.listedAt, p.strays = began, nil
	for _, i := range available {
		if tag(i, vpc.TrunkTag) != "" {
			s.branches = append(s.branches, i)
		} else {
			p.strays = append(p.strays, aws.ToString(i.NetworkInterfaceId))
		}
	}
	return p.absorb(s)
}
