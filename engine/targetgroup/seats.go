package targetgroup

import (
	"slices"
	"sync"
	"time"

	"github.com/towtank/towtank/engine/internal/membership"
)

// seatLag is how long a registration may take to land and to show in reads.
const seatLag = time.Minute

// seats keeps bindings that share a group from each filling it up to the cap. It
// remembers what they register, until all reads must show that. It is safe for several workers.
type seats struct {
	limit int

	mu    sync.Mutex
	taken []seat // Oldest first.
}

type seat struct {
	by     *remoteGroup
	member membership.Member
	at     time.Time
}

// A headcount is the members that a read showed, and when it began.
type headcount struct {
	members members
	at      time.Time
}

// take books a batch, unless that and what others have booked would pass the cap.
func (s *seats) take(g *remoteGroup, batch []membership.Member, now time.Time) error {
	if s.limit == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken = slices.DeleteFunc(s.taken, func(t seat) bool { return now.Sub(t.at) > membership.MaxDriftInterval+seatLag })
	occupied, rivals := g.count.members.Clone(), false
	for _, t := range s.taken {
		if t.by.arn == g.arn && t.at.Add(seatLag).After(g.count.at) {
			rivals = rivals || t.by != g
			occupied.Insert(t.member)
		}
	}
	if before := occupied.Len(); rivals && occupied.Insert(batch...).Len() > max(s.limit, before) {
		return membership.CapError(s.limit)
	}
	for _, m := range batch {
		s.taken = append(s.taken, seat{g, m, now})
	}
	return nil
}
