// Package cloud is the one way in which controllers call a cloud API. [Call]
// paces each request and retries the failures that may pass, on the engine's
// clock, so that all of it runs under simulation. The SDKs' own retries are off.
//
// The sub-packages declare the ports: interfaces with the SDKs' signatures.
package cloud

import (
	"context"
	"strings"
	"time"

	"github.com/towtank/towtank/engine"
)

const (
	firstRetry = 100 * time.Millisecond
	maxRetry   = 2 * time.Second
	// A request acts on what its pass saw. Past this age it is better to fail
	// the pass and decide again.
	retryBudget = 8 * time.Second
)

// An API is a cloud service, such as "elbv2".
type API string

// An Operation is a request, as API:Method.
type Operation string

// Split returns the operation's service and its SDK method's name.
func (o Operation) Split() (api API, method string) {
	service, method, _ := strings.Cut(string(o), ":")
	return API(service), method
}

// An Account is one cloud account's request budget, shared by all controllers.
type Account struct {
	env         engine.Env
	pacer       *pacer
	maxAttempts int
}

// NewAccount returns an account whose requests obey every rule that matches them.
func NewAccount(env engine.Env, rules []Rule, maxAttempts int) *Account {
	return &Account{env: env, pacer: newPacer(rules), maxAttempts: maxAttempts}
}

// Call sends in through an SDK method, once the account's budget allows. Its
// error is an [*Error].
func Call[In, Out, Option any](ctx context.Context, a *Account, op Operation,
	method func(context.Context, In, ...Option) (Out, error), in In,
) (Out, error) {
	var out Out
	err := a.attempt(ctx, op, func() (err error) {
		out, err = method(ctx, in)
		return err
	})
	if err != nil {
		return out, &Error{Operation: op, Err: err}
	}
	return out, nil
}

func (a *Account) attempt(ctx context.Context, op Operation, send func() error) error {
	clock := a.env.Clock
	giveUp := clock.Now().Add(retryBudget)
	for attempt, backoff := 1, firstRetry; ; attempt, backoff = attempt+1, min(2*backoff, maxRetry) {
		if wait := a.pacer.reserve(op, clock.Now()); wait > 0 {
			if err := clock.Sleep(ctx, wait); err != nil {
				return err
			}
		}
		err := send()
		if class := Classify(err); class != Throttled && class != Transient {
			return err
		}
		wait := a.env.Jitter(backoff/2, backoff)
		if attempt >= a.maxAttempts || clock.Now().Add(wait).After(giveUp) {
			return err
		}
		if err := clock.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// A Ticket keeps a poller's place in line. The zero value has no place yet.
type Ticket struct{ turn time.Time }

// Poll says how long a read that can wait must wait; 0 means call now. Polls
// take turns, and only use budget that changes leave over. It does not block:
// requeue, and ask again with the same ticket.
func (a *Account) Poll(op Operation, ticket *Ticket) time.Duration {
	return a.pacer.poll(op, ticket, a.env.Clock.Now())
}
