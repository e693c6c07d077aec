package eni

import (
	"fmt"
	"sync"
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
)

const (
	// slowestTask is how long a task (a step of a reconcile; see [task]) can take when its requests get no reply.
	slowestTask = 2 * time.Minute
	// throttlePause is how long the check passes after throttling, since a restart would only add calls.
	throttlePause = 10 * time.Minute
)

// healthCheck fails when all workers are busy and none finishes a task. A task that fails counts as progress.
type healthCheck struct {
	clock   engine.Clock
	workers int
	timeout time.Duration

	mu                        sync.Mutex
	busy                      int
	lastProgress, pausedUntil time.Time
}

// addBusy changes the count of busy workers.
func (h *healthCheck) addBusy(delta int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.busy += delta
	h.lastProgress = h.clock.Now()
}

// taskFinished notes progress. Throttling during a pause does not extend the pause.
func (h *healthCheck) taskFinished(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastProgress = h.clock.Now()
	if cloud.Classify(err) == cloud.Throttled && !h.lastProgress.Before(h.pausedUntil) {
		h.pausedUntil = h.lastProgress.Add(throttlePause)
	}
}

func (h *healthCheck) check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.clock.Now()
	stuckFor := now.Sub(h.lastProgress)
	if h.busy >= h.workers && stuckFor > slowestTask+h.timeout && !now.Before(h.pausedUntil) {
		return fmt.Errorf("all %d workers of the node manager have stood still for %s", h.workers, stuckFor.Round(time.Second))
	}
	return nil
}
