package membership

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/towtank/towtank/engine/internal/reconciler"
)

// maxCalls bounds the calls for one list of changes, so that a pod which leaves
// meanwhile does not wait for a long search for a bad member (a target that the cloud refuses) to end.
const maxCalls = 8

// retries holds the members whose last change failed. When the cloud refuses a batch because of what is in
// it, the batch is halved, over several syncs if need be, until each bad member is alone. That member then backs off.
type retries map[Member]retry

type retry struct {
	// batchLimit is the largest batch that the member may be in.
	batchLimit int
	// err is why the change was refused. It is nil while the member has only been in a failed batch with others.
	err     error
	backoff reconciler.Backoff
}

func (r retries) refused(m Member) bool { return r[m].err != nil }

func (r retries) halve(m Member, batchSize int) {
	next := r[m]
	next.batchLimit = (batchSize + 1) / 2
	r[m] = next
}

func (r retries) backOff(m Member, batchLimit int, err error, now time.Time) {
	next := retry{batchLimit: batchLimit, err: err, backoff: r[m].backoff}
	next.backoff.AfterFailure(now)
	r[m] = next
}

// sendInBatches returns the changes that it did not get to. It stops at an error that blames no member.
func (r retries) sendInBatches(queue []Wanted, size int, now func() time.Time, call func([]Wanted) error) (unsent []Wanted, err error) {
	queue = slices.Clone(queue)
	for calls := 0; len(queue) > 0 && calls < maxCalls; calls++ {
		// Members that have not failed go first, and then the search that is nearest its end.
		slices.SortStableFunc(queue, func(a, b Wanted) int { return cmp.Compare(r[a.Member].batchLimit, r[b.Member].batchLimit) })
		limit := r[queue[0].Member].batchLimit
		n := 1
		for n < min(len(queue), cmp.Or(limit, size)) && r[queue[n].Member].batchLimit == limit {
			n++
		}
		err := call(queue[:n])
		switch {
		case err == nil:
			queue = queue[n:]
		case !blamesBatch(err):
			return queue, err
		case n > 1:
			for _, w := range queue[:n] {
				r.halve(w.Member, n)
			}
		default:
			// If there was no room for this member, there is no room for the others in its zone either.
			bad := queue[0]
			var refused []Wanted
			refused, queue = partition(queue, func(w Wanted) bool {
				return w.Member == bad.Member || errors.Is(err, ErrFull) && w.Zone == bad.Zone
			})
			for _, w := range refused {
				r.backOff(w.Member, 1, err, now())
			}
		}
	}
	return queue, nil
}

// blamesBatch reports whether a call failed because of the members in its batch, so that a smaller batch may succeed.
func blamesBatch(err error) bool { return errors.Is(err, ErrBadMember) || errors.Is(err, ErrFull) }
