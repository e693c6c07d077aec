package initialsync

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/internal/membership"
)

// manyEndpoints is half of what Kubernetes puts into one EndpointSlice.
const manyEndpoints = 50

// A candidate is a key that waits for its first reconcile, with what is known of its set of targets.
type candidate struct {
	key reconcile.Request
	Set
	membership.EndpointSummary
}

// fillBacklog puts the sets that exist at the start into the backlog.
func (q *queue) fillBacklog(ctx context.Context) {
	var all []candidate
	for _, key := range q.Keys(ctx) {
		if set, mustQueue := q.Describe(ctx, key); mustQueue {
			q.waiting[key] = q.observe(ctx, key, set)
			all = append(all, q.waiting[key])
		}
	}
	q.backlog = order(all)
	q.listed = true
}

// order sorts by the time of the last change of endpoints, latest first: whatever changed while no
// process was leading is later than all that a process has seen. That misses some changes, so the sets
// that may have such changes get lists of their own. The lists are interleaved, so that a long one does not delay the others.
func order(all []candidate) []reconcile.Request {
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.Version, a.Version), cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
	})
	var outdated, existing, created, untraceable []reconcile.Request
	for _, c := range all {
		if c.New {
			created = append(created, c.key)
			continue
		}
		existing = append(existing, c.key)
		if c.Outdated || c.Terminating {
			outdated = append(outdated, c.key)
		} else if c.mayLoseMembersUnseen() {
			untraceable = append(untraceable, c.key)
		}
	}
	return interleave(outdated, existing, created, untraceable)
}

// mayLoseMembersUnseen reports whether a target can disappear without a new version of any EndpointSlice:
// because its node was deleted, or one slice of several was.
func (c candidate) mayLoseMembersUnseen() bool {
	return c.Service.Name == "" || c.Split || len(c.Ready) >= manyEndpoints
}

// interleave takes the first key of each list, then the second of each, and so on. It takes no key twice.
func interleave(lists ...[]reconcile.Request) (merged []reconcile.Request) {
	taken := map[reconcile.Request]bool{}
	longest := slices.MaxFunc(lists, func(a, b []reconcile.Request) int { return len(a) - len(b) })
	for i := range longest {
		for _, list := range lists {
			if i < len(list) && !taken[list[i]] {
				taken[list[i]] = true
				merged = append(merged, list[i])
			}
		}
	}
	return merged
}
