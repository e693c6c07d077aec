package cloud

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrOverBudget says that a request was never sent, as our own pacing held it back for too long.
var ErrOverBudget = errors.New("not sent, to stay within the request budget")

// A priority is a class of requests that can wait. Requests without a priority are urgent: they book their tokens in advance.
type priority int

// The priorities, highest first.
const (
	// lookups have a user waiting for them, such as an admission webhook's.
	lookups priority = iota
	// deferredWrites are writes such as target registrations, which can wait for deregistrations.
	deferredWrites
	// firstReads are reads of target sets, such as target groups or NEGs, that the process has not read yet.
	firstReads
	// polls are the reads that [Account.Poll] queues.
	polls
	numPriorities
)

// share is the most of a rule's rate that a priority may use.
func (p priority) share() float64 {
	return [numPriorities]float64{lookups: 0.7, deferredWrites: 1, firstReads: 0.7, polls: 0.7}[p]
}

// headroom is how many of a bucket's tokens a priority leaves for more urgent requests.
func (p priority) headroom(burst int) int {
	return [numPriorities]int{lookups: burst / 8, deferredWrites: burst / 4, firstReads: burst / 4, polls: burst / 2}[p]
}

// A Ticket keeps a caller's place in a queue. The zero value has no place yet.
type Ticket struct{ due time.Time }

// Poll says how long a read that can wait must wait; 0 means call now. Polls
// are queued, and use only the budget that writes leave over. It does not block:
// requeue, and ask again with the same ticket.
func (a *Account) Poll(op Operation, ticket *Ticket) time.Duration {
	return a.pacer.wait(polls, op, ticket, a.env.Clock.Now())
}

// Defer is [Account.Poll] for a write that goes before polls, but after urgent requests.
func (a *Account) Defer(op Operation, ticket *Ticket) time.Duration {
	return a.pacer.wait(deferredWrites, op, ticket, a.env.Clock.Now())
}

type lookupKey struct{}

// AsLookup returns a context whose calls wait for spare budget, and book no tokens in
// advance. However many there are, an urgent change does not queue behind them.
func AsLookup(ctx context.Context) context.Context {
	return context.WithValue(ctx, lookupKey{}, true)
}

// FirstRead says how long the first read of a target set must wait; 0 means call now. It neither
// blocks nor keeps a place in a queue, so the caller decides which set is next.
func (a *Account) FirstRead(op Operation) time.Duration {
	return a.pacer.try(firstReads, op, a.env.Clock.Now())
}

// pace waits until a request may be sent, and returns how long that took. A look-up waits no longer than the deadline.
func (a *Account) pace(ctx context.Context, op Operation, deadline time.Time) (waited time.Duration, err error) {
	clock := a.env.Clock
	for ctx.Value(lookupKey{}) != nil {
		wait := a.pacer.try(lookups, op, clock.Now())
		if wait == 0 {
			break
		}
		if clock.Now().Add(wait).After(deadline) {
			return 0, ErrOverBudget
		}
		if err := clock.Sleep(ctx, wait); err != nil {
			return 0, fmt.Errorf("%w: %w", ErrOverBudget, err)
		}
		waited += wait
	}
	wait := a.pacer.reserve(op, clock.Now())
	if wait == 0 {
		return waited, nil
	}
	if err := clock.Sleep(ctx, wait); err != nil {
		a.pacer.refund(op)
		return 0, fmt.Errorf("%w: %w", ErrOverBudget, err)
	}
	return waited + wait, nil
}
