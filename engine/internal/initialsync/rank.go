package initialsync

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/internal/membership"
)

// manyEndpoints is half of what Kubernetes puts into one slice.
const manyEndpoints = 50

// A candidate is a key that waits.
type candidate struct {
	key reconcile.Request
	Set
	membership.Snapshot
}

// rank puts the sets that are there at the start into the backlog.
func (q *queue) rank(ctx context.Context) {
	var all []candidate
	for _, key := range q.Keys(ctx) {
		if set, takesTurns := q.Describe(ctx, key); takesTurns {
			q.waiting[key] = q.observe(ctx, key, set)
			all = append(all, q.waiting[key])
		}
	}
	q.ranked, q.backlog = true, order(all)
}

// order sorts by the time of the last change of endpoints, latest first: whatever changed while no
// process was leading is later than all that a process has seen. That misses some changes,
// so there are lists for those too. The lists take turns, lest a long one hold up the others.
func order(all []candidate) []reconcile.Request {
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.Version, a.Version), cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
	})
	var outdated, inherited, created, unsure []reconcile.Request
	for _, c := range all {
		if c.New {
			created = append(created, c.key)
			continue
		}
		inherited = append(inherited, c.key)
		if c.Outdated || c.Terminating {
			outdated = append(outdated, c.key)
		} else if c.mayHaveLostUnseen() {
			unsure = append(unsure, c.key)
		}
	}
	return interleave(outdated, inherited, created, unsure)
}

// mayHaveLostUnseen reports whether a member can have gone with the only object that showed it: its node, or one slice of several.
func (c candidate) mayHaveLostUnseen() bool {
	return c.Service.Name == "" || c.Split || len(c.Ready) >= manyEndpoints
}

// interleave takes the first key of each list, then the second of each, and so on. It takes no key twice.
func interleave(lists ...[]reconcile.Request) (merged []reconcile.Request) {
	taken := map[reconcile.Request]bool{}
	for i, more := 0, true; more; i++ {
		more = false
		for _, list := range lists {
			if i >= len(list) {
				continue
			}
			more = true
			if !taken[list[i]] {
				taken[list[i]], merged = true, append(merged, list[i])
			}
		}
	}
	return merged
}
