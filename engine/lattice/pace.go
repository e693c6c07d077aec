package lattice

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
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

// later sets a timer that yields to events, so that changes go before polls.
func later(after time.Duration) reconcile.Result {
	return reconcile.Result{RequeueAfter: after, Priority: new(handler.LowPriority)}
}

// driftDue spreads the reads of what is at rest.
func (s *shared) driftDue() time.Duration {
	interval := s.opts.driftInterval()
	return s.env.Jitter(interval*16/20, interval*19/20)
}

// memories holds what passes over one key hand on to the next. Each entry belongs to its key's worker.
type memories[M any] struct {
	mu    sync.Mutex
	byKey map[reconcile.Request]*M
}

func (m *memories[M]) recall(req reconcile.Request) *M {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey == nil {
		m.byKey = map[reconcile.Request]*M{}
	}
	if m.byKey[req] == nil {
		m.byKey[req] = new(M)
	}
	return m.byKey[req]
}

func (m *memories[M]) forget(req reconcile.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byKey, req)
}
