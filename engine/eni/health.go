package eni

import (
	"fmt"
	"sync"
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
)

const (
	// slowestChore is how long a chore can take when its requests get no reply.
	slowestChore = 2 * time.Minute
	// throttlePause is how long throttling excuses the workers. A restart would only add calls.
	throttlePause = 10 * time.Minute
)

// health knows whether the workers still get anything done, failures included.
type health struct {
	clock   engine.Clock
	workers int
	timeout time.Duration

	mu                   sync.Mutex
	busy                 int
	movedAt, pausedUntil time.Time
}

// working counts a worker in, or with -1 out.
func (h *health) working(delta int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.busy, h.movedAt = h.busy+delta, h.clock.Now()
}

// finished notes the end of a chore. Throttling during a pause does not extend it.
func (h *health) finished(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.movedAt = h.clock.Now(); cloud.Classify(err) == cloud.Throttled && !h.movedAt.Before(h.pausedUntil) {
		h.pausedUntil = h.movedAt.Add(throttlePause)
	}
}

func (h *health) check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.clock.Now()
	if still := now.Sub(h.movedAt); h.busy >= h.workers && still > slowestChore+h.timeout && !now.Before(h.pausedUntil) {
		return fmt.Errorf("all %d workers of the node manager have stood still for %s", h.workers, still.Round(time.Second))
	}
	return nil
}
