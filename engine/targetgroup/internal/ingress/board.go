package ingress

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

type binding = v1beta1.TargetGroupBinding

// A Board carries demands one way and verdicts the other. It makes no calls,
// and is safe for several workers.
type Board struct {
	env       engine.Env
	bindings  string
	retention *retention
	began     time.Time

	mu     sync.Mutex
	claims map[types.NamespacedName]*claim
	groups map[groupID]*notice
	// turn counts the changes of needs, so that a keeper can say which it has seen.
	turn uint64
	// active is set once any binding has come.
	active bool
	// swept is set once a sweep has entered every group that holds rules of ours. Until then sweepErr may say why not.
	swept    bool
	sweepErr error
}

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

// A notice is one group's part of the board.
type notice struct {
	claims map[types.NamespacedName]*claim
	report
}

// A report is a keeper's word on its group.
type report struct {
	verdicts map[rule]access
	// turn is that of the last whole pass, and failure why there has been none since.
	turn    uint64
	failure error
	// leftovers are the spare rules that are still there, with the error of each that is not just waiting.
	leftovers map[rule]error
	// shielded says that some rule stays only for a shield's sake.
	shielded bool
}

// tidied reports whether the rules for a vacancy's needs are gone. Those of other bindings do not matter.
func (r report) tidied(v vacancy) (done bool, err error) {
	if r.turn < v.turn {
		return false, r.failure
	}
	done = true
	for _, left := range sorted(r.leftovers) {
		if slices.ContainsFunc(v.needs.UnsortedList(), left.overlaps) {
			done, err = false, cmp.Or(err, r.leftovers[left])
		}
	}
	return done, err
}

func newBoard(env engine.Env, opts Options) *Board {
	return &Board{
		env: env, bindings: opts.Bindings, retention: newRetention(env, opts), began: env.Clock.Now(),
		claims: map[types.NamespacedName]*claim{}, groups: map[groupID]*notice{},
	}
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

func (b *Board) isActive() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.active
}

func (b *Board) activate() {
	if !b.active {
		b.active = true
		b.env.Enqueue(sweepName, sweepKey())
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

// wakeShielded has the keepers look again at the rules that stay only for a shield's sake.
func (b *Board) wakeShielded() {
	for _, id := range slices.Sorted(maps.Keys(b.groups)) {
		if b.groups[id].shielded {
			b.env.Enqueue(keeperName, groupKey(id))
		}
	}
}

func (b *Board) vacate(key types.NamespacedName, c *claim, id groupID, needs sets.Set[rule]) {
	b.turn++
	c.vacated[id], b.notice(id).claims[key] = vacancy{needs.Union(c.vacated[id].needs), b.turn}, c
	b.env.Enqueue(keeperName, groupKey(id))
}

func (b *Board) notice(id groupID) *notice {
	if b.groups[id] == nil {
		b.groups[id] = &notice{claims: map[types.NamespacedName]*claim{}}
	}
	return b.groups[id]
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

// needs returns the union of a group's needs, and the turn at which it was taken.
func (b *Board) needs(id groupID) (sets.Set[rule], uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	union := sets.New[rule]()
	for _, c := range b.notice(id).claims {
		maps.Copy(union, c.placed.needs[id])
	}
	return union, b.turn
}

// hasWithdrawal reports whether a binding that needs no rules is waiting for a group's keeper.
func (b *Board) hasWithdrawal(id groupID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range b.notice(id).claims {
		if c.spec == nil {
			return true
		}
	}
	return false
}

// shields returns all that these bindings could need beyond what is on the board.
func (b *Board) shields(bindings []binding) []rule {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := sets.New[rule]()
	justBegun := b.env.Clock.Now().Before(b.began.Add(firstReadWait))
	for i := range bindings {
		one := &bindings[i]
		var placed placement
		if c := b.claims[client.ObjectKeyFromObject(one)]; c != nil && c.uid == one.UID {
			placed = c.placed
		}
		all.Insert(placed.former...)
		served := controllerutil.ContainsFinalizer(one, v1beta1.Finalizer)
		known := placed.generation >= one.Generation && placed.complete
		if known || one.DeletionTimestamp != nil && !served {
			continue
		}
		needs, _ := needsOf(one.Spec.Networking, anyPort)
		if justBegun && served && one.Generation > 1 && !placed.read && len(needs) > 0 {
			needs = fromAnySource(0, maxPort) // It may have targets that need the ports and sources of an earlier spec.
		}
		all.Insert(needs...)
	}
	return sorted(all)
}

// publish lets a keeper change its report, and wakes the bindings to which that is news.
func (b *Board) publish(id groupID, change func(*report)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := b.notice(id)
	before := n.report
	change(&n.report)
	var woken []types.NamespacedName
	for key, c := range n.claims {
		v, vacated := c.vacated[id]
		_, errBefore := before.tidied(v)
		tidy, err := n.tidied(v)
		news := vacated && (tidy || !sameError(errBefore, err))
		for need := range c.placed.needs[id] {
			was, is := before.verdicts[need], n.verdicts[need]
			news = news || was.open != is.open || !sameError(was.err, is.err)
		}
		if tidy {
			if delete(c.vacated, id); c.placed.needs[id] == nil {
				delete(n.claims, key)
			}
		}
		if news {
			woken = append(woken, key)
		}
	}
	wake(b.env, b.bindings, woken)
}

// drop forgets a group in which no binding has a part.
func (b *Board) drop(id groupID) (dropped bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.notice(id).claims) > 0 {
		return false
	}
	delete(b.groups, id)
	return true
}

// enter takes the result of a sweep. The groups that the board knows have timers of their own.
func (b *Board) enter(found []groupID, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range found {
		if b.groups[id] == nil {
			b.notice(id)
			b.env.Enqueue(keeperName, groupKey(id))
		}
	}
	if b.swept || err != nil && sameError(err, b.sweepErr) {
		return
	}
	b.swept, b.sweepErr = err == nil, err
	var woken []types.NamespacedName
	for key, c := range b.claims {
		if c.untraced && c.spec == nil {
			woken = append(woken, key)
		}
	}
	wake(b.env, b.bindings, woken)
}

// wake enqueues bindings, in order.
func wake(env engine.Env, controller string, keys []types.NamespacedName) {
	slices.SortFunc(keys, func(x, y types.NamespacedName) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	for _, key := range keys {
		env.Enqueue(controller, reconcile.Request{NamespacedName: key})
	}
}

func groupKey(id groupID) (key reconcile.Request) {
	key.Name = string(id)
	return key
}
