package eni

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// retirement is the part of an estate whose Node is gone.
type retirement struct {
	retiring bool
	// listedAt is when the last complete look at what is left began.
	listedAt time.Time
	// strays are its available interfaces that are no branches.
	strays []string
	// recorded is set once the sweep can tell that the instance was ours.
	recorded bool
}

// retire cleans up after a Node that is gone, and only then lets its CNINode go.
// The trunk of an instance that still runs stays with it.
func (p *pass) retire(ctx context.Context) error {
	holds := p.cni != nil && held(p.cni)
	if holds && p.estate == nil && p.instance() != "" {
		p.estate = newEstate(p.instance(), osOf(p.cni.Labels) == corev1.Windows, p.started.Add(consistency.RequestLanding))
	}
	if p.estate != nil && !p.clear(ctx) {
		return nil
	}
	if holds {
		// A successor's CNI may have come to rely on this CNINode meanwhile.
		if successor, err := reconciler.Find[corev1.Node](ctx, p.env.Live, client.ObjectKey{Name: p.name}); err != nil {
			return err
		} else if successor != nil && present(successor) {
			p.again = true
			return nil
		}
		if !p.try(chore{reason: reasonCNINodeNotFreed}, p.cni, func() error { return p.freeCNINode(ctx) }) {
			return nil
		}
	}
	p.abandon()
	return nil
}

// clear reports whether the instance has nothing left that is to go. A Windows
// node's addresses go with its primary interface.
func (p *pass) clear(ctx context.Context) bool {
	if p.windows || len(p.twins) > 0 { // The instance lives on under another name.
		return true
	}
	if !p.retiring {
		p.retiring, p.readDue = true, time.Time{}
	}
	if !p.recorded {
		p.recorded = p.opts.DryRun || p.try(chore{reasonUpdateFailed, "departure"}, p.subject(), func() error {
			return departed{p.env, p.region}.add(ctx, p.instanceID)
		})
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
	return p.recorded && len(p.strays) == 0 && !slices.ContainsFunc(p.branches, func(b *branch) bool { return b.trunk != "" })
}

func (p *pass) listRemains(ctx context.Context) error {
	began := p.now()
	seen, err := p.region.survey(ctx, began, p.instanceID)
	if err != nil {
		return fmt.Errorf("reading instance %s: %w", p.instanceID, err)
	}
	s := *seen[p.instanceID]
	strays, err := p.addLoose(ctx, &s)
	if err != nil {
		return err
	}
	p.listedAt, p.strays = began, strays
	return p.absorb(s)
}

// addLoose adds the instance's available branches to a sighting, and returns its other available interfaces.
func (p *pass) addLoose(ctx context.Context, s *sighting) (others []string, err error) {
	available, err := p.region.strays(ctx, filter("tag:"+vpc.InstanceTag, p.instanceID))
	for _, i := range available {
		if tag(i, vpc.TrunkTag) != "" {
			s.branches = append(s.branches, i)
		} else {
			others = append(others, aws.ToString(i.NetworkInterfaceId))
		}
	}
	return others, doing("listing what instance "+p.instanceID+" has left", err)
}
