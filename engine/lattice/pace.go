package lattice

import (
	"time"
)

// The longest pauses: for a cloud transition, and for what someone else must do.
const transitionPoll, obstaclePoll = 10 * time.Second, time.Minute

// A backoff is the pause of a key that is waiting. It starts over when the key has made progress.
type backoff struct{ last time.Duration }

func (b *backoff) next(limit time.Duration) time.Duration {
	b.last = min(max(2*b.last, 250*time.Millisecond), limit)
	return b.last
}

func (b *backoff) reset() { b.last = 0 }

// driftDue spreads the reads of what is at rest.
func (s *shared) driftDue() time.Duration {
	interval := s.opts.driftInterval()
	return s.env.Jitter(interval*16/20, interval*19/20)
}
