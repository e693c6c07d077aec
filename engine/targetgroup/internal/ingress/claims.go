package ingress

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// This file holds the bindings' side of the [Board]: what they claim, and the verdicts that they get.

// A posting is a demand, with the binding that made it.
type posting struct {
	Demand
	uid        types.UID
	generation int64
	// spec is nil if the binding needs no rules.
	spec *v1beta1.Networking
}

// A claim is one binding's part of the board.
type claim struct {
	posting
	placed placement
	// vacated holds the groups that may have rules which the binding no longer needs.
	vacated map[groupID]vacancy
	// untraced says that an earlier process may have left rules for the binding, nobody knows where.
	untraced bool
}

// A vacancy is needs that a binding has given up, the last of them at that turn.
type vacancy struct {
	needs sets.Set[rule]
	turn  uint64
}

// Post says what a binding needs now, and returns how that stands. It is inherited
// if an earlier process has served it.
func (b *Board) Post(from *binding, inherited bool, d Demand) Verdict {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.activate()
	key, c := b.claimOf(from, inherited)
	if c.generation != from.Generation || c.spec == nil || !c.equal(d) {
		c.Demand, c.generation, c.spec = d, from.Generation, from.Spec.Networking
		b.env.Enqueue(placerName, reconcile.Request{NamespacedName: key})
	}
	return b.verdict(c)
}

// A Retained is how the rules of a deleted binding stand.
type Retained int

// The answers of [Board.Retain].
const (
	// NotNeeded rules can go now.
	NotNeeded Retained = iota
	// InMemory rules would be lost by a restart, were the binding gone. It is woken once they are recorded.
	InMemory
	// Recorded rules stay until their time, whatever happens.
	Recorded
)

// Retain keeps a deleted binding's rules until a time, even once it is withdrawn.
func (b *Board) Retain(from *binding, inherited bool, until time.Time) Retained {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := client.ObjectKeyFromObject(from)
	mayHaveTargets := inherited
	needs, _ := needsOf(from.Spec.Networking, anyPort)
	if c := b.claims[key]; c != nil && c.uid == from.UID {
		mayHaveTargets = c.mayHaveTargets()
		needs = append(needs, c.placed.former...)
	}
	switch {
	case !mayHaveTargets || len(needs) == 0 || !b.env.Clock.Now().Before(until):
		return NotNeeded
	case b.retention.keep(key, needs, until):
		return Recorded
	default:
		return InMemory
	}
}

// mayHaveTargets reports whether the balancer may route to a target that needs the binding's rules.
func (c *claim) mayHaveTargets() bool {
	return c.spec != nil && (!c.placed.complete || len(c.placed.needs) > 0 || len(c.Wanted) > 0)
}

// Withdraw says that a binding needs no rules. The verdict is pending until its rules are gone, but for the retained ones.
func (b *Board) Withdraw(from *binding, inherited bool) Verdict {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.activate(); from.Spec.Networking == nil && b.claims[client.ObjectKeyFromObject(from)] == nil {
		return Verdict{}
	}
	key, c := b.claimOf(from, inherited)
	b.vacateShielded(key, c)
	b.clear(key, c, from.Generation)
	if c.untraced {
		if !b.swept {
			return Verdict{Pending: true, Err: b.sweepErr}
		}
		c.untraced = false
		needs, _ := needsOf(from.Spec.Networking, anyPort)
		for _, id := range slices.Sorted(maps.Keys(b.groups)) {
			b.vacate(key, c, id, sets.New(needs...))
		}
	}
	return b.verdict(c)
}

// vacateShielded has the keepers look again at the rules that they may have kept for a binding whose targets were not known.
func (b *Board) vacateShielded(key types.NamespacedName, c *claim) {
	if c.spec == nil {
		return
	}
	needs, _ := needsOf(c.spec, anyPort)
	for _, id := range slices.Sorted(maps.Keys(b.groups)) {
		if _, vacated := c.vacated[id]; vacated || b.groups[id].shielded {
			b.vacate(key, c, id, sets.New(needs...))
		}
	}
}

// Forget is for a binding that is gone.
func (b *Board) Forget(key types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.forget(key)
}

func (b *Board) forget(key types.NamespacedName) {
	if c := b.claims[key]; c != nil {
		if c.mayHaveTargets() { // A user has removed the finalizer.
			needs, _ := needsOf(c.spec, anyPort)
			b.retention.keep(key, append(needs, c.placed.former...), b.env.Clock.Now().Add(c.Linger))
		}
		b.clear(key, c, 0)
		for id := range c.vacated {
			delete(b.groups[id].claims, key)
		}
		delete(b.claims, key)
	}
}

func (b *Board) claimOf(from *binding, inherited bool) (types.NamespacedName, *claim) {
	key := client.ObjectKeyFromObject(from)
	if c := b.claims[key]; c == nil || c.uid != from.UID {
		b.forget(key)
		b.claims[key] = &claim{posting: posting{uid: from.UID}, vacated: map[groupID]vacancy{}, untraced: inherited}
	}
	return key, b.claims[key]
}

func (b *Board) clear(key types.NamespacedName, c *claim, generation int64) {
	if c.spec != nil {
		b.env.Enqueue(placerName, reconcile.Request{NamespacedName: key})
	}
	c.Demand, c.generation, c.spec = Demand{}, generation, nil
	b.settle(key, c, placement{generation: generation, complete: true})
}

// settle records a placement, and wakes the groups whose needs it changes.
func (b *Board) settle(key types.NamespacedName, c *claim, placed placement) {
	if len(uncovered(c.placed.former, placed.former)) > 0 {
		b.wakeShielded()
	}
	before := c.placed.needs
	c.placed = placed
	for _, id := range sets.List(sets.KeySet(before).Union(sets.KeySet(placed.needs))) {
		if !placed.needs[id].IsSuperset(before[id]) {
			b.vacate(key, c, id, before[id].Difference(placed.needs[id]))
		} else if !before[id].IsSuperset(placed.needs[id]) {
			b.notice(id).claims[key] = c
			b.env.Enqueue(keeperName, groupKey(id))
		}
	}
}

func (b *Board) vacate(key types.NamespacedName, c *claim, id groupID, needs sets.Set[rule]) {
	b.turn++
	c.vacated[id], b.notice(id).claims[key] = vacancy{needs.Union(c.vacated[id].needs), b.turn}, c
	b.env.Enqueue(keeperName, groupKey(id))
}

func (b *Board) verdict(c *claim) (v Verdict) {
	for _, t := range c.Wanted {
		known, err := b.access(c, t)
		if !known {
			v.Pending, v.Awaited = true, append(v.Awaited, t.Member)
		}
		v.Err = cmp.Or(v.Err, err)
	}
	for _, id := range slices.Sorted(maps.Keys(c.vacated)) {
		_, err := b.groups[id].tidied(c.vacated[id])
		v.Pending, v.Err = v.Pending || c.spec == nil, cmp.Or(v.Err, err)
	}
	return v
}

// access reports whether EC2 has answered for all needs of one target and, if so, the first failure.
func (b *Board) access(c *claim, t Target) (known bool, err error) {
	needs, err := needsOf(c.spec, portsOf(t))
	at, located := c.placed.locations[t.spot()]
	switch {
	case len(needs) == 0:
		return true, err
	case !located || c.placed.generation != c.generation:
		return false, nil
	case at.err != nil:
		return true, at.err
	case b.groups[at.group] == nil:
		return false, nil
	}
	for _, need := range needs {
		a := b.groups[at.group].verdicts[need]
		if !a.open && a.err == nil {
			return false, nil
		}
		err = cmp.Or(err, a.err)
	}
	return true, err
}

func (b *Board) posting(key types.NamespacedName) (posting, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.claims[key]; c != nil {
		return c.posting, true
	}
	return posting{}, false
}

// place takes the answer to a posting, unless that has been withdrawn meanwhile.
func (b *Board) place(key types.NamespacedName, posted posting, placed placement) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.claims[key]
	if c == nil || c.uid != posted.uid || c.spec == nil {
		return
	}
	before := b.verdict(c)
	b.settle(key, c, placed)
	if c.untraced = c.untraced && !placed.complete; !before.equal(b.verdict(c)) {
		b.env.Enqueue(b.bindings, reconcile.Request{NamespacedName: key})
	}
}
