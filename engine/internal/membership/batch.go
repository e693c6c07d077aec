package membership

import (
	"cmp"
	"errors"
	"slices"
)

// maxCalls bounds the calls of one kind in one pass, so that a pod which leaves
// meanwhile does not wait for a long search to end.
const maxCalls = 8

// A batcher applies one kind of change. When the remote blames a batch's
// content, it halves the batch, over several passes if need be, until the
// culprits stand alone.
type batcher struct {
	size int
	// limits holds the largest batch that a suspect may be in. It outlives the pass.
	limits  map[Member]int
	send    func(batch []Wanted) error
	refused func(m Member, err error)
}

// run returns the changes that it did not get to. It stops at an error that
// blames no member.
func (b batcher) run(queue []Wanted) (left []Wanted, err error) {
	queue = slices.Clone(queue)
	for calls := 0; len(queue) > 0 && calls < maxCalls; calls++ {
		// Members with no history go first, then the search that is nearest its end.
		slices.SortStableFunc(queue, func(x, y Wanted) int { return cmp.Compare(b.limits[x.Member], b.limits[y.Member]) })
		limit, n := b.limits[queue[0].Member], 1
		for n < min(len(queue), cmp.Or(limit, b.size)) && b.limits[queue[n].Member] == limit {
			n++
		}
		batch := queue[:n]
		switch err := b.send(batch); {
		case err == nil:
			queue = queue[n:]
		case !blamesBatch(err):
			return queue, err
		case n > 1:
			for _, w := range batch {
				b.limits[w.Member] = (n + 1) / 2
			}
		default:
			queue = b.refuse(queue, err)
		}
	}
	return queue, nil
}

// refuse takes the first change off the queue and, if it found no room, all
// that would compete for the same room.
func (b batcher) refuse(queue []Wanted, err error) []Wanted {
	culprit, full := queue[0], errors.Is(err, ErrFull)
	return slices.DeleteFunc(queue, func(w Wanted) bool {
		refused := w.Member == culprit.Member || full && w.Zone == culprit.Zone
		if refused {
			b.limits[w.Member] = 1
			b.refused(w.Member, err)
		}
		return refused
	})
}

func blamesBatch(err error) bool { return errors.Is(err, ErrBadMember) || errors.Is(err, ErrFull) }
