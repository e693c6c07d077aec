package invariant

import (
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

// This file holds the parts of `converges` that need not know what a controller is for.

// A write loop is the same write this often within loopWindow.
const loopWrites, loopWindow = 1000, time.Minute

type loopDetector struct {
	since  time.Duration
	counts map[sim.Op]int
}

// checkLoop names a controller that wakes itself for ever, long before a settle would give up.
func (c *Checker) checkLoop(call sim.CallRecord) *Violation {
	if !call.Write || strings.HasPrefix(call.Name, "Create") { // Creates can share a subject.
		return nil
	}
	if now := c.Kernel.Elapsed(); c.loop.counts == nil || now-c.loop.since > loopWindow {
		c.loop = loopDetector{since: now, counts: map[sim.Op]int{}}
	}
	if c.loop.counts[call.Op]++; c.loop.counts[call.Op] < loopWrites {
		return nil
	}
	return violation(Converges, []string{call.Subject}, "the controller is in a write loop: it sent %s:%s %s %d times within %s; write only what has changed",
		call.API.Name, call.Name, call.Subject, loopWrites, loopWindow)
}

func (c *Checker) trackFinalizers(change kube.Change) {
	if change.New == nil {
		return
	}
	for _, name := range change.New.GetFinalizers() {
		if change.Old == nil || !slices.Contains(change.Old.GetFinalizers(), name) {
			c.finalizers[name] = true
		}
	}
}

// checkFinalizers finds a deletion that waits for a finalizer which the controllers put on.
func (c *Checker) checkFinalizers() *Violation {
	if len(c.finalizers) == 0 {
		return nil
	}
	for kind, object := range c.Server.All() {
		for _, name := range object.GetFinalizers() {
			if c.finalizers[name] && object.GetDeletionTimestamp() != nil {
				return violation(Converges, []string{client.ObjectKeyFromObject(object).String()}, "%s %s is being deleted, but still has the finalizer %s", kind.Kind, client.ObjectKeyFromObject(object), name)
			}
		}
	}
	return nil
}
