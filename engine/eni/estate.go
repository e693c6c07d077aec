package eni

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
)

const (
	// The time between checks begins at minCheck, and grows while they find no
	// leak. maxCheck leaves room to wait for a turn within 5 min.
	minCheck, maxCheck = time.Minute, 285 * time.Second
	maxGrowth          = 6
)

// An estate is what one instance has in EC2: its reads, corrected by our own writes.
type estate struct {
	instanceID string
	windows    bool
	// sighting is the last read, without its branches. It is nil until there is one.
	sighting *sighting
	// unseenSince is when the reads began that do not show the instance.
	unseenSince time.Time
	// checkDue is when the periodic read is due, and readDue when any is.
	checkDue, readDue time.Time
	checkInterval     time.Duration
	// unsure is set while a write that failed may have changed the instance.
	unsure bool
	// inDoubtUntil is when a write that we know nothing of can no longer appear.
	inDoubtUntil time.Time
	advertised   advertisement

	// served holds the pods that only the cache still shows as waiting.
	served map[types.UID]bool
	// mustAudit is set while there are addresses whose users only a live list can tell.
	mustAudit bool

	trunking
	pool
	retirement
}

func newEstate(instanceID string, windows bool, inDoubtUntil time.Time) *estate {
	return &estate{
		instanceID: instanceID, windows: windows, inDoubtUntil: inDoubtUntil, checkInterval: minCheck,
		served: map[types.UID]bool{}, trunking: trunking{deleted: map[string]time.Time{}}, pool: newPool(),
	}
}

// resource is what the node's pods ask for.
func (e *estate) resource() corev1.ResourceName {
	if e.windows {
		return vpc.WindowsAddress
	}
	return vpc.PodENI
}

func (e *estate) readBy(t time.Time) {
	if t.Before(e.readDue) {
		e.readDue = t
	}
}

// readAgain has the node woken for a read.
func (p *pass) readAgain(after time.Duration) {
	p.readBy(p.now().Add(after))
	p.wakeAt(p.readDue)
}

// look reads EC2 if that is due: at once if something waits for it, and otherwise in a batch.
func (p *pass) look(ctx context.Context, hurry bool) {
	if !p.reached(p.readDue) {
		return
	}
	p.try(chore{reason: reasonReadFailed}, p.subject(), func() error {
		if hurry {
			return p.read(ctx)
		}
		r := p.surveyor.ask(errand{p.name, p.instanceID}, p.readDue)
		if r == nil {
			return errPending
		} else if r.err != nil {
			return fmt.Errorf("reading instance %s: %w", p.instanceID, r.err)
		}
		return p.absorb(*r.sighting)
	})
}

// subject returns what a Warning about the instance goes on, or nil.
func (p *pass) subject() client.Object {
	switch {
	case p.node != nil:
		return p.node
	case p.cni != nil:
		return p.cni
	default:
		return nil
	}
}

func (p *pass) read(ctx context.Context) error {
	seen, err := p.region.survey(ctx, p.now(), p.instanceID)
	if err != nil {
		return fmt.Errorf("reading instance %s: %w", p.instanceID, err)
	}
	s := *seen[p.instanceID]
	if s.trunk == nil && s.primary != nil && !p.windows && p.sighting == nil { // An earlier trunk may have left branches.
		if _, err := p.addLoose(ctx, &s); err != nil {
			return err
		}
	}
	p.unsure = false
	return p.absorb(s)
}

// makeSure reads again before a chore repeats a write that has no token.
func (p *pass) makeSure(ctx context.Context) error {
	if !p.unsure {
		return nil
	}
	return p.read(ctx)
}

// absorb takes in a read, and sets the time of the next.
func (p *pass) absorb(s sighting) error {
	if s.primary == nil && !p.retiring && (s.instance.State == nil || !s.ended()) {
		if p.unseenSince.IsZero() {
			p.unseenSince = s.began
		}
		if s.began.Sub(p.unseenSince) > maxLag {
			return fmt.Errorf("EC2 does not show instance %s with a primary interface; check the Node's providerID, and the controller's region and account", p.instanceID)
		}
		p.readDue = p.now().Add(time.Second) // It may be too new to show.
		p.wakeAt(p.readDue)
		return errPending
	}
	leak := false
	if !p.windows {
		p.absorbTrunk(s)
		leak = p.absorbBranches(s)
	}
	now := p.now()
	if leak {
		p.checkInterval, p.checkDue = minCheck, now.Add(minCheck)
	} else if !s.began.Before(p.checkDue) {
		p.checkInterval = min(p.env.Jitter(p.checkInterval, maxGrowth*p.checkInterval), p.env.Jitter(maxCheck*5/6, maxCheck))
		p.checkDue = now.Add(p.checkInterval)
	}
	if p.readDue, p.unseenSince = p.checkDue, (time.Time{}); p.windows && s.primary != nil {
		p.absorbAddresses(s)
	}
	s.branches, p.sighting = nil, &s
	p.wakeAt(p.readDue)
	return nil
}
