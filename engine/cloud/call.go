// Package cloud is the one way in which controllers call a cloud API. [Call]
// paces each request and retries transient failures, on the engine's
// clock, so that all of it runs under simulation. The SDKs' own retries are off.
//
// The sub-packages declare the ports: interfaces with the SDKs' signatures.
package cloud

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	firstRetry = 100 * time.Millisecond
	maxRetry   = 2 * time.Second
	// retryBudget bounds the retries of one call. A request is based on what its reconcile
	// observed, and after this long it is better to fail and observe again.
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

// Writes reports whether the operation changes anything.
func (o Operation) Writes() bool {
	_, method := o.Split()
	reads := []string{"Describe", "Get", "List", "AggregatedList", "AssumeRole"}
	return !slices.ContainsFunc(reads, func(verb string) bool { return strings.HasPrefix(method, verb) })
}

// A Change is one thing that a write does, in words for the log.
type Change struct{ Action, Subject, Detail string }

// An Account is one cloud account's request budget, shared by all controllers.
type Account struct {
	env         engine.Env
	pacer       *pacer
	maxAttempts int
	metrics     metrics
	// withhold and observe are set by [Account.Withhold] and [Account.Observe], and may be nil.
	withhold, observe func(Change)
}

// NewAccount returns an account whose requests obey every rule that matches them.
func NewAccount(env engine.Env, rules []Rule, maxAttempts int) *Account {
	return &Account{env: env, pacer: newPacer(rules), maxAttempts: maxAttempts, metrics: newMetrics(env)}
}

// Another returns an account with the same settings, and a budget of its own.
func (a *Account) Another() *Account {
	other := *a
	other.pacer = newPacer(a.pacer.rules)
	return &other
}

// Withhold makes the account send no more writes. Their changes go to note, and
// [Call] returns no output and no error.
func (a *Account) Withhold(note func(Change)) { a.withhold = note }

// Observe reports the changes of each write that succeeds to fn.
func (a *Account) Observe(fn func(Change)) { a.observe = fn }

// Call sends the request in through an SDK method, once the account's budget allows. Its
// error is an [*Error]. For a write, changes describes it for the log.
func Call[In, Out, Option any](ctx context.Context, a *Account, op Operation,
	method func(context.Context, In, ...Option) (Out, error), in In, changes ...Change,
) (Out, error) {
	var out Out
	if a.withhold != nil && op.Writes() {
		if len(changes) == 0 {
			changes = []Change{{Action: "call", Subject: string(op)}}
		}
		for _, c := range changes {
			a.withhold(c)
		}
		return out, nil
	}
	err := a.sendWithRetries(ctx, op, func() (err error) {
		out, err = method(ctx, in)
		return err
	})
	if err != nil {
		return out, &Error{Operation: op, Err: err}
	}
	if a.observe != nil {
		for _, c := range changes {
			a.observe(c)
		}
	}
	return out, nil
}

func (a *Account) sendWithRetries(ctx context.Context, op Operation, send func() error) error {
	clock := a.env.Clock
	deadline := clock.Now().Add(retryBudget)
	// last is the error of the previous attempt. If the next attempt is never sent, it is the more useful error to return.
	var last error
	var backoff reconciler.Backoff
	for attempt := 1; ; attempt++ {
		paced, err := a.pace(ctx, op, deadline)
		if err != nil {
			return cmp.Or(last, err)
		}
		sent := clock.Now()
		err = send()
		a.metrics.record(op, err, paced, sent, clock.Now())
		if class := Classify(err); class != Throttled && class != Transient {
			return err
		}
		longest := backoff.Next(clock.Now(), firstRetry, maxRetry)
		wait := a.env.Jitter(longest/2, longest)
		if attempt >= a.maxAttempts || clock.Now().Add(wait).After(deadline) {
			return err
		}
		last = err
		if clock.Sleep(ctx, wait) != nil {
			return last
		}
	}
}
