package membership

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
)

const (
	// MaxDriftInterval bounds the time between reads of a set at rest.
	MaxDriftInterval = 5 * time.Minute
	// gatePoll leaves room for a read and a patch within 2 s of health.
	gatePoll = 1500 * time.Millisecond
	// cacheWait is the pause before asking again whether a cache has caught up.
	cacheWait = 2 * time.Second
)

// Options configures a [Set].
type Options struct {
	// BatchSize is the most members in one call.
	BatchSize int
	// Added is the health of a member between adding it and the next read.
	Added Health
	// Gate is the readiness gate that reports health to the pods that have it.
	Gate corev1.PodConditionType
	// IdlePoll is the time between reads while every closed gate is [Idle].
	IdlePoll time.Duration
	// DriftInterval, up to [MaxDriftInterval], is the most time between reads.
	DriftInterval time.Duration
}

// A Set remembers one remote set between passes. It belongs to one key, so it
// needs no lock; losing it costs one read.
type Set struct {
	env    engine.Env
	remote Remote
	opts   Options

	ledger ledger
	gates  gatekeeper
	// trusted is false until the first read, and after a call that failed.
	trusted bool
	// missing holds the members to add that the last read did not show.
	missing map[Member]bool
	readAt  time.Time // When the last read began.
	readDue time.Time // When the next is due, gates aside.
}

// NewSet returns a set that knows nothing yet.
func NewSet(env engine.Env, remote Remote, opts Options) *Set {
	return &Set{env: env, remote: remote, opts: opts, ledger: newLedger(), gates: newGatekeeper(env, remote, opts.Gate)}
}

// A Goal is what one pass aims for.
type Goal struct {
	Wanted []Wanted
	// Incomplete says that a cache lacked something needed to judge an endpoint.
	Incomplete bool
	// Spare is asked before removing members that no pass has seen wanted, which
	// may only mean that the cache is behind. From live reads, it returns those
	// that must stay. If nil, none must.
	Spare func(ctx context.Context, strangers []Member) ([]Member, error)
}

// An Outcome is what one pass did. It is valid even if the pass failed.
type Outcome struct {
	Added, Removed []Member
	// Refused lists the changes that are still refused. They are retried.
	Refused []Refusal
	// Recheck is when the next pass is due.
	Recheck time.Duration
}

// Distrust makes the next pass begin with a read.
func (s *Set) Distrust() { s.trusted = false }

// Sync moves the remote set to the goal, and reports health to the pods' gates.
func (s *Set) Sync(ctx context.Context, goal Goal) (Outcome, error) {
	p := pass{Set: s, goal: goal}
	if err := p.converge(ctx); err != nil {
		// A throttled request changed nothing. Were it followed by a read, that
		// could take every token from the write.
		if cloud.Classify(err) != cloud.Throttled {
			s.Distrust()
		}
		return p.Outcome, err
	}
	err := s.gates.report(ctx, goal.Wanted, s.ledger, s.readAt)
	p.schedule()
	return p.Outcome, err
}

type pass struct {
	*Set
	Outcome
	goal     Goal
	pollWait time.Duration // Set if a read was due and had to wait its turn.
}

func (p *pass) plan() plan {
	p.ledger.vouch(p.goal.Wanted)
	return p.ledger.plan(p.goal.Wanted, p.env.Clock.Now())
}

func (p *pass) converge(ctx context.Context) error {
	todo := p.plan()
	if p.trusted {
		// A departing pod is losing requests: this does not wait for a read.
		if err := p.remove(ctx, todo.remove); err != nil {
			return err
		}
		todo.remove = nil
	}
	// A read comes before every addition, as proof that the health seen
	// afterwards was earned by this member and not by its address's last holder.
	unproven := slices.ContainsFunc(todo.add, func(w Wanted) bool { return !p.missing[w.Member] })
	if !p.trusted || unproven || len(todo.add) == 0 && p.pollNow() {
		if err := p.read(ctx); err != nil {
			return err
		}
		todo = p.plan()
		p.missing = memberSet(todo.add)
	}
	strangers, err := p.confirm(ctx, todo.strangers)
	if err != nil {
		return err
	}
	if err := p.remove(ctx, slices.SortedFunc(slices.Values(append(todo.remove, strangers...)), Member.Compare)); err != nil {
		return err
	}
	return p.add(ctx, todo.add)
}

func (p *pass) pollNow() bool {
	if p.env.Clock.Now().Before(p.nextRead()) {
		return false
	}
	p.pollWait = p.remote.PollWait()
	return p.pollWait == 0
}

func (p *pass) nextRead() time.Time {
	due := p.readDue
	for _, w := range p.goal.Wanted {
		switch state := p.ledger.health(w.Member).State; {
		case !state.present() || !p.gates.closed(w, state):
		case state == Idle:
			due = earlier(due, p.readAt.Add(p.opts.IdlePoll))
		default:
			due = earlier(due, p.readAt.Add(gatePoll))
		}
	}
	return due
}

func (p *pass) read(ctx context.Context) error {
	began := p.env.Clock.Now()
	listed, err := p.remote.List(ctx)
	if err != nil {
		return err
	}
	// Jitter spreads the sets out, and leaves time to wait for a turn.
	drift := min(p.opts.DriftInterval, MaxDriftInterval)
	driftDue := began.Add(p.env.Jitter(drift*16/20, drift*19/20))
	p.trusted, p.readAt, p.readDue = true, began, earlier(driftDue, p.ledger.observe(listed, began))
	p.gates.witness(p.goal.Wanted, listed)
	return nil
}

// confirm returns the strangers that may go.
func (p *pass) confirm(ctx context.Context, strangers []Member) ([]Member, error) {
	if len(strangers) == 0 || p.goal.Spare == nil {
		return strangers, nil
	}
	spared, err := p.goal.Spare(ctx, strangers)
	if err != nil {
		return nil, err
	}
	p.goal.Incomplete = p.goal.Incomplete || len(spared) > 0
	return slices.DeleteFunc(slices.Clone(strangers), func(m Member) bool { return slices.Contains(spared, m) }), nil
}

func (p *pass) remove(ctx context.Context, members []Member) error {
	b := batcher[Member]{size: p.opts.BatchSize, refused: p.refuse, send: func(batch []Member) error {
		if err := p.remote.Remove(ctx, batch); err != nil {
			return err
		}
		for _, m := range batch {
			p.ledger.wrote(m, Health{State: Draining}, p.env.Clock.Now())
		}
		p.Removed = append(p.Removed, batch...)
		return nil
	}}
	return b.run(members, p.wasRefused)
}

func (p *pass) add(ctx context.Context, wanted []Wanted) error {
	b := batcher[Wanted]{
		size:    p.opts.BatchSize,
		refused: func(w Wanted, err error) { p.refuse(w.Member, err) },
		send: func(batch []Wanted) error {
			err := p.remote.Add(ctx, batch)
			for _, w := range batch {
				if err == nil {
					p.ledger.wrote(w.Member, p.opts.Added, p.env.Clock.Now())
					delete(p.missing, w.Member)
					p.Added = append(p.Added, w.Member)
				} else if !blamesBatch(err) {
					p.ledger.mayHaveAdded(w.Member)
				}
			}
			return err
		},
	}
	return b.run(wanted, func(w Wanted) bool { return p.wasRefused(w.Member) })
}

func (p *pass) refuse(m Member, err error) { p.ledger.refuse(m, err, p.env.Clock.Now()) }
func (p *pass) wasRefused(m Member) bool   { return p.ledger.refusals[m] != nil }

// schedule sets the outcome's timer to the first thing that the set waits for.
func (p *pass) schedule() {
	now := p.env.Clock.Now()
	var next time.Time
	p.Refused, next = p.ledger.refused()
	if p.pollWait > 0 {
		next = earlier(next, now.Add(p.pollWait))
	} else {
		next = earlier(next, p.nextRead())
	}
	if p.goal.Incomplete {
		next = earlier(next, now.Add(cacheWait))
	}
	p.Recheck = max(next.Sub(now), time.Millisecond)
}
