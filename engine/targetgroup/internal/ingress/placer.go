package ingress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// readLag is how long EC2's reads may miss what is new, before that means anything.
const readLag = 10 * time.Second

// A placer turns each binding's demand into needs of security groups. Its keys are the bindings'.
type placer struct {
	*locator
	memories reconciler.States[sites]
}

func newPlacer(s shared) *placer { return &placer{locator: newLocator(s)} }

// sites is what passes over one binding hand on to the next.
type sites struct {
	uid    types.UID
	bySpot map[spot]*site
	// surveyAt is when every site is looked up again, and retryAt when the unsure ones are.
	surveyAt, retryAt time.Time
	backoff           time.Duration
	// met holds the departing members that are accounted for, and straysGone is when those that never had a site get no more requests.
	met        sets.Set[membership.Member]
	hadStrays  bool
	straysGone time.Time
	// strayPorts holds their ports until then.
	strayPorts sets.Set[int32]
	// spec is the last that was posted.
	spec *v1beta1.Networking
}

type site struct {
	Target
	location
	// unsure says that the last look-up settled nothing.
	unsure       bool
	came, leftAt time.Time
	// former is what edits of the spec have dropped, and closedAt when one last closed its port to all sources.
	former   []rule
	closedAt time.Time
}

// A placement is the answer to one posting.
type placement struct {
	generation int64
	// locations lacks the targets that are still being looked for.
	locations map[spot]location
	needs     map[groupID]sets.Set[rule]
	// former is what earlier specs asked for, and is not to be revoked yet.
	former []rule
	// complete says that the binding needs nothing else, and read is that of the [Demand].
	complete, read bool
}

func (p *placer) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	posted, found := p.board.posting(req.NamespacedName)
	m := p.memories.Get(req)
	if !found || posted.spec == nil {
		p.memories.Forget(req)
		return reconcile.Result{}, nil
	}
	if m.uid != posted.uid {
		*m = sites{uid: posted.uid, bySpot: map[spot]*site{}, met: sets.New[membership.Member](), strayPorts: sets.New[int32]()}
	}
	m.noteEdit(posted.spec, p.env.Clock.Now())
	p.lookUp(ctx, m, posted.Wanted)

	now := p.env.Clock.Now()
	if unlistedGone := p.began.Add(posted.Linger); posted.Inherited && unlistedGone.After(m.straysGone) {
		m.straysGone = unlistedGone
	}
	accounted := m.follow(posted.Demand, now)
	placed := m.placement(posted, now)
	placed.complete = placed.complete && accounted && !posted.Partial
	placed.read = posted.Read
	former, graceEnds := m.formerNeeds(posted, now)
	placed.former = former
	p.board.place(req.NamespacedName, posted, placed)

	next := reconciler.Earlier(m.surveyAt, m.retryAt)
	next = reconciler.Earlier(next, graceEnds)
	if m.straysGone.After(now) {
		next = reconciler.Earlier(next, m.straysGone)
	}
	for _, s := range m.bySpot {
		if !s.leftAt.IsZero() {
			next = reconciler.Earlier(next, s.leftAt.Add(posted.Linger))
		}
	}
	return reconciler.PollAfter(max(next.Sub(now), time.Millisecond)), nil
}

// lookUp finds the groups of the targets that are new, and of the others when they are due.
func (p *placer) lookUp(ctx context.Context, m *sites, wanted []Target) {
	now := p.env.Clock.Now()
	survey, retry := !now.Before(m.surveyAt), !now.Before(m.retryAt)
	var due []*site
	var places []Place
	for _, t := range wanted {
		s := m.bySpot[t.spot()]
		fresh := s == nil
		if fresh {
			s = &site{came: now}
			m.bySpot[t.spot()], m.backoff = s, 0
		}
		if s.Target = t; fresh || survey || s.unsure && retry {
			due, places = append(due, s), append(places, t.Place)
		}
	}
	found := p.locate(ctx, places)
	for _, s := range due {
		s.learn(found[s.Place])
	}
	if now = p.env.Clock.Now(); survey {
		m.surveyAt = now.Add(p.drift())
	}
	switch {
	case !slices.ContainsFunc(wanted, func(t Target) bool { return m.bySpot[t.spot()].unsure }):
		m.retryAt, m.backoff = time.Time{}, 0
	case len(due) > 0:
		m.backoff = membership.CacheBackoff(m.backoff)
		m.retryAt = now.Add(m.backoff)
	}
}

// learn keeps a known group unless the new location is better evidence than the old.
func (s *site) learn(at location) {
	s.unsure = at.err != nil || at.presumed
	_, ambiguous := errors.AsType[*ambiguityError](at.err)
	if s.group == "" || !s.unsure || ambiguous {
		s.location = location{group: cmp.Or(at.group, s.group), err: at.err}
	}
}

// follow notes who has left, and forgets them once their time is up. It reports whether
// every member that may still get requests has a site.
func (m *sites) follow(d Demand, now time.Time) (accounted bool) {
	wanted, leaving := sets.New[spot](), sets.New(d.Leaving...)
	for _, t := range d.Wanted {
		wanted.Insert(t.spot())
	}
	for at, s := range m.bySpot {
		m.met.Insert(at.member)
		switch {
		case wanted.Has(at) || leaving.Has(at.member):
			s.leftAt = time.Time{}
		case s.leftAt.IsZero():
			s.leftAt = now
		case !now.Before(s.leftAt.Add(d.Linger)):
			delete(m.bySpot, at)
		}
	}
	// One that was registered before we knew of it is somewhere, and lingers like the others.
	strays := !m.met.IsSuperset(leaving)
	if m.hadStrays || !m.met.HasAll(d.Draining...) {
		m.straysGone = now.Add(d.Linger)
	}
	accounted = !strays && !now.Before(m.straysGone)
	if accounted {
		clear(m.strayPorts)
	}
	for _, member := range slices.Concat(d.Leaving, d.Draining) {
		if !m.met.Has(member) {
			m.strayPorts.Insert(member.Port)
		}
	}
	m.hadStrays, m.met = strays, m.met.Intersection(leaving).Insert(d.Draining...)
	return accounted
}

func (m *sites) placement(posted posting, now time.Time) placement {
	placed := placement{generation: posted.generation, locations: map[spot]location{}, needs: map[groupID]sets.Set[rule]{}, complete: true}
	for at, s := range m.bySpot {
		if needs, _ := needsOf(posted.spec, portsOf(s.Target)); s.group != "" && len(needs) > 0 {
			if placed.needs[s.group] == nil {
				placed.needs[s.group] = sets.New[rule]()
			}
			placed.needs[s.group].Insert(needs...)
		}
		if !s.leftAt.IsZero() {
			placed.complete = placed.complete && s.group != "" // Else its rules could be anywhere.
			continue
		}
		placed.complete = placed.complete && s.err == nil
		if s.err == nil {
			placed.locations[at] = s.location
		} else if !errors.Is(s.err, errNoInterface) || now.Sub(s.came) >= readLag {
			placed.locations[at] = location{err: fmt.Errorf("finding the security group of %s: %w", s.Name, s.err)}
		}
	}
	return placed
}
