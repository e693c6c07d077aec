package membership

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// drainingAfter is the age at which a removal that is still under way is taken to be draining.
	drainingAfter = 30 * time.Second
	// pollBudget bounds one pass's polls, so that a pod which leaves meanwhile does not wait for them all.
	pollBudget = time.Second
)

// A flight is a batch whose operation is under way. Its members get no second one.
type flight struct {
	op      Operation
	members []Member
	removal bool
	began   time.Time
	// overtaken is set once a member has been recalled. Only a read can tell what became of that.
	overtaken bool
}

func (p *pass) launch(f *flight) {
	f.began = p.env.Clock.Now()
	p.flights = append(p.flights, f)
	for _, m := range f.members {
		p.ledger.flying[m] = true
		if f.removal {
			p.ledger.left[m] = f.began
		}
	}
}

// recall frees the members that are wanted again while they drain, which can take an hour.
func (p *pass) recall() {
	now := p.env.Clock.Now()
	var wanted map[Member]bool
	for _, f := range p.flights {
		if !f.removal || now.Sub(f.began) < drainingAfter {
			continue
		}
		if wanted == nil {
			wanted = memberSet(p.goal.Wanted)
		}
		f.members = slices.DeleteFunc(f.members, func(m Member) bool {
			if wanted[m] {
				f.overtaken = true
				delete(p.ledger.flying, m)
				p.ledger.wrote(m, Health{State: Draining}, now)
			}
			return wanted[m]
		})
	}
}

// land polls the operations that are due, and reports whether any has ended.
func (p *pass) land(ctx context.Context) (landed bool) {
	now := p.env.Clock.Now()
	due := slices.DeleteFunc(slices.Clone(p.flights), func(f *flight) bool { return f.op.Due().After(now) })
	slices.SortStableFunc(due, func(a, b *flight) int { return a.op.Due().Compare(b.op.Due()) })
	for _, f := range due {
		if p.env.Clock.Now().Sub(now) > pollBudget {
			break
		}
		if over, err := f.op.Poll(ctx); over {
			p.flights = slices.DeleteFunc(p.flights, func(other *flight) bool { return other == f })
			p.conclude(f, err)
			landed = true
		}
	}
	return landed
}

// conclude records how an operation ended. Each member of one that failed waits out a
// backoff, unless halving the batch may yet clear it of blame.
func (p *pass) conclude(f *flight, err error) {
	if f.removal {
		p.removed(f.members, err)
	} else {
		p.added(f.members, err)
	}
	p.trusted = p.trusted && !f.overtaken && (err == nil || blamesBatch(err))
	for _, m := range f.members {
		delete(p.ledger.flying, m)
		switch {
		case err == nil:
		case !blamesBatch(err):
			p.ledger.limits[m] = cmp.Or(p.ledger.limits[m], p.opts.BatchSize)
			p.ledger.refuse(m, err, p.env.Clock.Now())
		case len(f.members) > 1:
			p.ledger.limits[m] = (len(f.members) + 1) / 2
		default:
			p.ledger.limits[m] = 1
			p.ledger.refuse(m, err, p.env.Clock.Now())
		}
	}
}
