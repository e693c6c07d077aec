package cloud

import (
	"fmt"
	"regexp"
	"sync"
	"time"
)

// A Rule is a token bucket for some operations of one API.
type Rule struct {
	API API
	// Methods matches the names of the SDK methods that draw on the bucket.
	Methods   *regexp.Regexp
	PerSecond float64
	Burst     int
}

// MustRule builds a rule from a pattern that is known to be valid.
func MustRule(api API, methods string, perSecond float64, burst int) Rule {
	return Rule{API: api, Methods: regexp.MustCompile(methods), PerSecond: perSecond, Burst: burst}
}

func (r Rule) String() string {
	return fmt.Sprintf("%s:%s=%g:%d", r.API, r.Methods, r.PerSecond, r.Burst)
}

// A bucket is kept as the time at which it will be full again. That lets
// several buckets be booked for one common instant, which rate.Limiter cannot.
type bucket struct {
	refill time.Duration // Per token.
	burst  int
	fullAt time.Time
}

func newBucket(perSecond float64, burst int) *bucket {
	return &bucket{refill: time.Duration(float64(time.Second) / perSecond), burst: max(burst, 1)}
}

// availableAt returns the first time at which the bucket has that many tokens.
func (b *bucket) availableAt(tokens int) time.Time {
	return b.fullAt.Add(-time.Duration(b.burst-tokens) * b.refill)
}

// book takes a token from each bucket, at the first instant from earliest on at
// which every bucket has a token.
func book(buckets []*bucket, earliest time.Time) time.Time {
	at := earliest
	for _, b := range buckets {
		at = later(at, b.availableAt(1))
	}
	for _, b := range buckets {
		b.fullAt = later(b.fullAt, at).Add(b.refill)
	}
	return at
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A budget is the buckets that one operation draws on.
type budget struct {
	// requests has a bucket for each rule that matches.
	requests []*bucket
	// shares limits each priority to its part of those rules' rates.
	shares [numPriorities][]*bucket
}

// spare returns the first time from now on at which a request would still leave enough tokens for more urgent requests.
func (b budget) spare(class priority, now time.Time) time.Time {
	at := now
	for _, requests := range b.requests {
		at = later(at, requests.availableAt(class.headroom(requests.burst)+1))
	}
	return at
}

// A pacer is the client-side rate limiter of one account.
type pacer struct {
	mu      sync.Mutex
	rules   []Rule
	all     budget // Parallel to rules.
	budgets map[Operation]budget
}

func newPacer(rules []Rule) *pacer {
	p := &pacer{rules: rules, budgets: map[Operation]budget{}}
	for _, r := range rules {
		p.all.requests = append(p.all.requests, newBucket(r.PerSecond, r.Burst))
		for class := range numPriorities {
			p.all.shares[class] = append(p.all.shares[class], newBucket(r.PerSecond*class.share(), r.Burst-class.headroom(r.Burst)))
		}
	}
	return p
}

func (p *pacer) budget(op Operation) budget {
	b, known := p.budgets[op]
	if !known {
		api, method := op.Split()
		for i, r := range p.rules {
			if r.API == api && r.Methods.MatchString(method) {
				b.requests = append(b.requests, p.all.requests[i])
				for class := range numPriorities {
					b.shares[class] = append(b.shares[class], p.all.shares[class][i])
				}
			}
		}
		p.budgets[op] = b
	}
	return b
}

// reserve books a request and returns how long it must wait.
func (p *pacer) reserve(op Operation, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return book(p.budget(op).requests, now).Sub(now)
}

// refund returns the tokens of a request that was booked and never sent.
func (p *pacer) refund(op Operation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.budget(op).requests {
		b.fullAt = b.fullAt.Add(-b.refill)
	}
}

// try takes a token of a priority's share if one is free now. If not, it books nothing, and returns how long to wait.
func (p *pacer) try(class priority, op Operation, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.budget(op)
	at := b.spare(class, now)
	for _, share := range b.shares[class] {
		at = later(at, share.availableAt(1))
	}
	if at.After(now) {
		return at.Sub(now)
	}
	book(b.shares[class], now)
	return 0
}

// wait returns how long a request with a ticket must wait before it asks again.
func (p *pacer) wait(class priority, op Operation, ticket *Ticket, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.budget(op)
	if ticket.due.IsZero() {
		ticket.due = book(b.shares[class], now)
	}
	if ticket.due.After(now) {
		return ticket.due.Sub(now)
	}
	spare := b.spare(class, now)
	if spare.After(now) {
		ticket.due = book(b.shares[class], spare)
		return ticket.due.Sub(now)
	}
	*ticket = Ticket{}
	return 0
}
