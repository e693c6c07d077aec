package check

import (
	"strings"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

// A write loop is the same write, sent loopWrites times within loopWindow.
const (
	loopWrites = 1000
	loopWindow = time.Minute
)

type loopDetector struct {
	since  time.Duration
	counts map[sim.Op]int
}

// checkLoop finds a controller whose writes trigger it for ever, long before a `settle` step would time out.
func (c *Checker) checkLoop(write sim.CallRecord) *Violation {
	if strings.HasPrefix(write.Name, "Create") { // Different creates can have the same subject.
		return nil
	}
	if now := c.Kernel.Elapsed(); c.loop.counts == nil || now-c.loop.since > loopWindow {
		c.loop = loopDetector{since: now, counts: map[sim.Op]int{}}
	}
	c.loop.counts[write.Op]++
	if c.loop.counts[write.Op] < loopWrites {
		return nil
	}
	return Converges.Violated([]string{write.Subject}, "the controller is in a write loop: it sent %s:%s %s %d times within %s; write only what has changed",
		write.API.Name, write.Name, write.Subject, loopWrites, loopWindow)
}
