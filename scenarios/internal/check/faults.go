package check

import (
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sim"
)

const (
	// ReactionTime is how old a controller's reads may be when no fault is injected.
	ReactionTime = 30 * time.Second
	// DriftTime is how long a controller may take to notice a change that someone else made in the cloud.
	DriftTime = 5 * time.Minute
)

// A Fault is an injected fault, with the times at which it was active.
type Fault struct {
	*sim.Injection
	BeganAt time.Duration

	ended   bool
	endedAt time.Duration
}

// ActiveSince reports whether the fault has been active at or after a time.
func (f *Fault) ActiveSince(t time.Duration) bool { return !f.ended || f.endedAt >= t }

func (c *Checker) recordFault(injection *sim.Injection) {
	f := &Fault{Injection: injection, BeganAt: c.Kernel.Elapsed()}
	injection.OnEnd(func() {
		f.ended = true
		f.endedAt = c.Kernel.Elapsed()
	})
	c.faults = append(c.faults, f)
}

// AnyFault reports whether a fault, past or present, matches.
func (c *Checker) AnyFault(matches func(*Fault) bool) bool {
	return slices.ContainsFunc(c.faults, matches)
}

// DisruptedSince reports whether a fault has struck since a time, or the controllers have been down.
func (c *Checker) DisruptedSince(t time.Duration) bool {
	return !c.Manager.Running() || c.StartedAt() > max(t, 0) ||
		c.AnyFault(func(f *Fault) bool { return f.Hits() > 0 && f.ActiveSince(t-f.By) })
}

// OldestRead returns the time of the oldest state that a controller may still be acting on.
// That is [ReactionTime] ago, or earlier if faults have stalled its watches, delayed its calls or made its reads stale.
//
// A write is a violation only if it was wrong for every state since then.
func (c *Checker) OldestRead() time.Duration { return c.oldestRead(true) }

// OldestCloudRead is [Checker.OldestRead] for the cloud alone, which faults in Kubernetes watches do not affect.
func (c *Checker) OldestCloudRead() time.Duration { return c.oldestRead(false) }

// MaxReadAge returns how long ago [Checker.OldestRead] is, in whole seconds, for messages.
func (c *Checker) MaxReadAge() time.Duration {
	return (c.Kernel.Elapsed() - c.OldestRead()).Round(time.Second)
}

func (c *Checker) oldestRead(fromCaches bool) time.Duration {
	now := c.Kernel.Elapsed()
	oldest := now - ReactionTime
	for _, f := range slices.Backward(c.faults) {
		end := now
		if f.ended {
			end = f.endedAt
		}
		lasted := end - f.BeganAt
		switch {
		case end+f.By < oldest:
		case f.Watch != "" && (!fromCaches || f.Effect == sim.Rewind && f.Hits() == 0):
		case f.Watch != "":
			oldest -= lasted
		case f.Lag > 0:
			oldest -= f.Lag
		default: // One reconcile can meet a delay several times.
			oldest -= min(time.Duration(f.Hits())*f.By, lasted+f.By)
		}
	}
	return oldest
}
