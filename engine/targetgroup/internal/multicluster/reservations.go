package multicluster

import (
	"slices"
	"sync"
	"time"

	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
)

// sendDelay is the time that may pass between a reservation and its request, for the write to the ConfigMap, rate limiting and retries.
const sendDelay = 15 * time.Second

// reservations keeps the bindings that share a group from each filling it up to [Config.MaxTargets].
// It remembers what they register until all reads must show that. It is safe for several workers.
type reservations struct {
	mu  sync.Mutex
	all []reservation
}

type reservation struct {
	by     *Tracker
	member membership.Member
	// listedBy is when reads must show the registration.
	listedBy time.Time
}

// reserve reserves room for a batch of targets.
// It returns false if the batch, the tracker's last read and other trackers' reservations together would exceed the limit.
func (r *reservations) reserve(t *Tracker, batch []membership.Member, limit int, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	// No tracker's last read is older than MaxDriftInterval.
	r.all = slices.DeleteFunc(r.all, func(old reservation) bool { return now.Sub(old.listedBy) > membership.MaxDriftInterval })
	occupied := t.listed.Clone()
	contended := false
	for _, other := range r.all {
		if other.by.arn == t.arn && other.listedBy.After(t.listedAt) {
			contended = contended || other.by != t
			occupied.Insert(other.member)
		}
	}
	room := max(limit, occupied.Len())
	if contended && occupied.Insert(batch...).Len() > room {
		return false
	}
	for _, m := range batch {
		r.all = append(r.all, reservation{t, m, now.Add(sendDelay + consistency.RequestLanding)})
	}
	return true
}
