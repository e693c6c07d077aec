package ingress

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// This file holds the groups' side of the [Board]: what their keepers read from it, and what they report.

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

// wakeShielded has the keepers look again at the rules that stay only for a shield's sake.
func (b *Board) wakeShielded() {
	for _, id := range slices.Sorted(maps.Keys(b.groups)) {
		if b.groups[id].shielded {
			b.env.Enqueue(keeperName, groupKey(id))
		}
	}
}

func (b *Board) notice(id groupID) *notice {
	if b.groups[id] == nil {
		b.groups[id] = &notice{claims: map[types.NamespacedName]*claim{}}
	}
	return b.groups[id]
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
	b.wakeRetention()
}

// drop forgets a group in which no binding has a part.
func (b *Board) drop(id groupID) (dropped bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.notice(id).claims) > 0 {
		return false
	}
	delete(b.groups, id)
	b.wakeRetention()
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
	b.wakeRetention()
	var woken []types.NamespacedName
	for key, c := range b.claims {
		if c.untraced && c.spec == nil {
			woken = append(woken, key)
		}
	}
	wake(b.env, b.bindings, woken)
}

func groupKey(id groupID) (key reconcile.Request) {
	key.Name = string(id)
	return key
}
