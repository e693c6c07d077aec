package kube

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A permit says whether the leases allow this replica to write. It compares times whenever
// it is asked, since after a pause the workers may run before any timer does.
type permit struct {
	now func() instant

	mu sync.Mutex
	// leaseHeld is about our own lease. upstreamAbsent says that no controller that towtank replaces holds a lease.
	leaseHeld, upstreamAbsent condition
	// term lasts for one unbroken period in which the replica may write. It is replaced whenever a condition has failed, however briefly.
	term       context.Context
	cancelTerm context.CancelFunc
}

// A condition holds for a time after the request that confirmed it was sent. The time
// of the reply would not do: the process may have been paused while the reply was on its way.
type condition struct {
	required bool
	lasts    time.Duration

	confirmed bool
	sent      instant
}

func (c *condition) holds(at instant) bool {
	return !c.required || c.confirmed && at.since(c.sent) < c.lasts
}

func newPermit(opts Options, now func() instant) *permit {
	p := &permit{
		now:            now,
		leaseHeld:      condition{required: opts.elects(), lasts: opts.leaseTiming().validity},
		upstreamAbsent: condition{required: opts.watchesUpstream(), lasts: leaseDuration},
	}
	p.term, p.cancelTerm = context.WithCancel(context.Background())
	return p
}

// check returns why the replica may not write now, or nil.
func (p *permit) check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := p.now()
	switch {
	case !p.leaseHeld.holds(at):
		return errors.New("this replica holds no valid lease")
	case !p.upstreamAbsent.holds(at):
		return errors.New("upstream's lease is not known to be free")
	default:
		return nil
	}
}

// renew records that a request has confirmed one of the permit's conditions.
func (p *permit) renew(c *condition, sent instant) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.confirmed && !c.holds(p.now()) {
		p.nextTerm()
	}
	c.confirmed = true
	c.sent = sent
}

// withdraw records that one of the permit's conditions has failed.
func (p *permit) withdraw(c *condition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.confirmed {
		p.nextTerm()
	}
	c.confirmed = false
}

// endTerm cancels the running reconciles, and makes the controllers start again with no state.
func (p *permit) endTerm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nextTerm()
}

func (p *permit) nextTerm() {
	p.cancelTerm()
	p.term, p.cancelTerm = context.WithCancel(context.Background())
}

func (p *permit) currentTerm() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.term
}
