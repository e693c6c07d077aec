package gce

import (
	"context"
	"fmt"
	"math"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

const (
	// The time between polls of an operation is a quarter of its age, within these limits.
	minPoll = time.Second
	maxPoll = 30 * time.Second
	// pollFailureLimit is how long polls may fail before the write is treated as a request that got no reply.
	pollFailureLimit = 30 * time.Second
)

// An Operation is a write that Compute has accepted. Later reconciles poll it, so it holds no worker in between.
type Operation struct {
	client  *Client
	request cloud.Operation
	zone    string
	latest  *computepb.Operation
	timeout time.Duration
	// ticket keeps the next poll's place in the rate limiter's queue.
	ticket cloud.Ticket

	startedAt, due time.Time
	// failingSince is when the polls began to fail, if the last one did.
	failingSince time.Time
}

// start sends a write, and returns its operation.
func start[In interface{ GetZone() string }](
	ctx context.Context, c *Client, op cloud.Operation, write method[In, *computepb.Operation], timeout time.Duration, request In, changes ...cloud.Change,
) (*Operation, error) {
	accepted, err := compute.Call(ctx, c.Account, op, write, request, changes...)
	if accepted == nil || err != nil {
		return nil, err
	}
	now := c.Env.Clock.Now()
	o := &Operation{client: c, request: op, zone: request.GetZone(), latest: accepted, timeout: timeout, startedAt: now, due: now}
	if !o.done() {
		o.due = now.Add(minPoll)
	}
	return o, nil
}

// requestID returns a random UUID. It makes the retries within one call harmless.
func (c *Client) requestID() *string {
	high := c.Env.Rand.Int64N(math.MaxInt64)
	low := c.Env.Rand.Int64N(math.MaxInt64)
	return new(fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", high>>28&0xffffffff, high>>12&0xffff, high&0xfff, low>>48&0x3fff|0x8000, low&0xffffffffffff))
}

func (o *Operation) done() bool { return o.latest.GetStatus() == computepb.Operation_DONE }

// Name returns Compute's name for the operation.
func (o *Operation) Name() string { return o.latest.GetName() }

// Due returns when to poll.
func (o *Operation) Due() time.Time { return o.due }

// Poll reports whether the wait is over and, if so, how the write ended.
// An error of class [cloud.Unanswered] means that this is not known.
func (o *Operation) Poll(ctx context.Context) (over bool, err error) {
	c := o.client
	if !o.done() {
		if wait := c.Account.Poll(compute.GetOperation, &o.ticket); wait > 0 {
			o.due = c.Env.Clock.Now().Add(wait)
			return false, nil
		}
		err = o.refresh(ctx)
	}
	now := c.Env.Clock.Now()
	age := now.Sub(o.startedAt)
	switch {
	case o.done():
		if failure := compute.Failure(o.latest); failure != nil {
			return true, &cloud.Error{Operation: o.request, Err: failure}
		}
		return true, nil
	case err != nil && now.Sub(o.failingSince) > pollFailureLimit:
		// The poll's error is not wrapped, so that it cannot be taken for the write's own.
		return true, fmt.Errorf("%s: its end cannot be seen: %s", o.request, err.Error())
	case age > o.timeout:
		return true, fmt.Errorf("%s: it has not ended after %s", o.request, o.timeout)
	default:
		o.due = now.Add(min(max(age/4, minPoll), maxPoll))
		return false, nil
	}
}

func (o *Operation) refresh(ctx context.Context) error {
	c := o.client
	latest, err := compute.Call(ctx, c.Account, compute.GetOperation, c.Port.GetOperation,
		&computepb.GetZoneOperationRequest{Project: c.Project, Zone: o.zone, Operation: o.Name()})
	if err == nil {
		o.latest = latest
		o.failingSince = time.Time{}
	} else if o.failingSince.IsZero() {
		o.failingSince = c.Env.Clock.Now()
	}
	return err
}

// A Detach is a detach operation, as it is listed. It does not say which endpoints it concerns.
type Detach struct {
	Name string
	NEG  model.Key
	// AcceptedAt is the zero time if it is not known.
	AcceptedAt time.Time
}

// RunningDetaches lists a zone's detach operations that have not ended.
func (c *Client) RunningDetaches(ctx context.Context, zone string) (running []Detach, err error) {
	request := &computepb.ListZoneOperationsRequest{Project: c.Project, Zone: zone, Filter: new(`(operationType = "detachNetworkEndpoints") (status != "DONE")`)}
	for page, err := range pages(ctx, c, compute.ListOperations, c.Port.ListOperations, request, &request.PageToken) {
		if err != nil {
			return nil, fmt.Errorf("listing the operations of zone %s: %w", zone, err)
		}
		for _, op := range page.GetItems() {
			if key, isNEG := keyOfLink(op.GetTargetLink()); isNEG {
				acceptedAt, _ := time.Parse(time.RFC3339, op.GetInsertTime())
				running = append(running, Detach{Name: op.GetName(), NEG: key, AcceptedAt: acceptedAt})
			}
		}
	}
	return running, nil
}

// EverDetached reports whether Compute remembers a detach from the NEG with an id. It does so for at least an hour.
func (c *Client) EverDetached(ctx context.Context, key model.Key, id uint64) (bool, error) {
	filter := fmt.Sprintf(`(operationType = "detachNetworkEndpoints") (targetId = "%d")`, id)
	request := &computepb.ListZoneOperationsRequest{Project: c.Project, Zone: key.Zone, Filter: &filter}
	for page, err := range pages(ctx, c, compute.ListOperations, c.Port.ListOperations, request, &request.PageToken) {
		if err != nil {
			return false, fmt.Errorf("listing the operations of %s: %w", key, err)
		}
		if len(page.GetItems()) > 0 {
			return true, nil
		}
	}
	return false, nil
}
