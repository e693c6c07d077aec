package ingress

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// An expiry is retained needs that have ended, and the turn at which the keepers were told.
type expiry struct {
	ended deadlines
	turn  uint64
}

// expire has every keeper look at its group once retained needs have ended, and reports whether their
// rules are gone. If not, the retention is woken when they are. The ConfigMap does not name the groups.
func (b *Board) expire(ended deadlines) (revoked bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(ended) == 0 {
		b.expiry = expiry{}
		return true
	}
	if !maps.EqualFunc(ended, b.expiry.ended, time.Time.Equal) {
		b.activate()
		b.turn++
		b.expiry = expiry{ended: ended, turn: b.turn}
		for _, id := range slices.Sorted(maps.Keys(b.groups)) {
			b.env.Enqueue(keeperName, groupKey(id))
		}
	}
	return b.expiredRulesAreGone()
}

func (b *Board) expiredRulesAreGone() bool {
	v := vacancy{needs: sets.KeySet(b.expiry.ended), turn: b.expiry.turn}
	for _, group := range b.groups {
		done, _ := group.tidied(v) // The keeper retries, and logs why.
		if !done {
			return false
		}
	}
	return b.swept
}

// wakeRetention lets the retention forget the needs that have ended, if their rules are gone.
func (b *Board) wakeRetention() {
	if len(b.expiry.ended) > 0 && b.expiredRulesAreGone() {
		b.env.Enqueue(retentionName, retentionKey())
	}
}
