package neg

import (
	"context"
	"fmt"
	"math"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
)

const (
	// The pause between polls is a quarter of the operation's age, within these.
	minPoll, maxPoll = time.Second, 30 * time.Second
	// landing is how long a request is given to take effect if its end cannot be seen.
	landing = 30 * time.Second
)

// An operation is a request that Compute has accepted. It is polled on the
// engine's clock, a request at a time, and holds no worker in between.
type operation struct {
	*shared
	request cloud.Operation
	zone    string
	last    *computepb.Operation
	timeout time.Duration

	began, due time.Time
	// blindSince is when the polls began to fail, if the last one did.
	blindSince time.Time
	ticket     cloud.Ticket
}

func (s *shared) await(request cloud.Operation, zone string, accepted *computepb.Operation, timeout time.Duration) *operation {
	o := &operation{shared: s, request: request, zone: zone, last: accepted, timeout: timeout, began: s.env.Clock.Now()}
	if o.due = o.began; !o.done() {
		o.due = o.began.Add(minPoll)
	}
	return o
}

func (o *operation) done() bool { return o.last.GetStatus() == computepb.Operation_DONE }

// Due implements [membership.Operation].
func (o *operation) Due() time.Time { return o.due }

// Poll implements [membership.Operation].
func (o *operation) Poll(ctx context.Context) (over bool, err error) {
	if !o.done() {
		if wait := o.Account.Poll(compute.GetOperation, &o.ticket); wait > 0 {
			o.due = o.env.Clock.Now().Add(wait)
			return false, nil
		}
		var latest *computepb.Operation
		if latest, err = compute.Call(ctx, o.Account, compute.GetOperation, o.Compute.GetOperation,
			&computepb.GetZoneOperationRequest{Project: o.opts.Project, Zone: o.zone, Operation: o.last.GetName()}); err == nil {
			o.last = latest
		}
	}
	now := o.env.Clock.Now()
	if err == nil {
		o.blindSince = time.Time{}
	} else if o.blindSince.IsZero() {
		o.blindSince = now
	}
	switch age := now.Sub(o.began); {
	case o.done():
		if failure := compute.Failure(o.last); failure != nil {
			return true, &cloud.Error{Operation: o.request, Err: failure}
		}
		return true, nil
	case err != nil && now.Sub(o.blindSince) > landing:
		// The poll's error must not pass for the operation's own.
		return true, fmt.Errorf("%s: its end cannot be seen: %s", o.request, err.Error())
	case age > o.timeout:
		return true, fmt.Errorf("%s: it has not ended after %s", o.request, o.timeout)
	default:
		o.due = now.Add(min(max(age/4, minPoll), maxPoll))
		return false, nil
	}
}

// requestID returns a random UUID. It makes the retries within one call harmless.
func (s *shared) requestID() *string {
	high, low := s.env.Rand.Int64N(math.MaxInt64), s.env.Rand.Int64N(math.MaxInt64)
	return new(fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", high>>28&0xffffffff, high>>12&0xffff, high&0xfff, low>>48&0x3fff|0x8000, low&0xffffffffffff))
}
