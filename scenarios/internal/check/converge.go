package check

import (
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/fakes/kube"
)

// A combinedReview sums up the reviews of all domains (each is one controller's invariants) whose controllers run.
type combinedReview struct {
	// revision identifies the state of the world (the simulated cluster and cloud) that was reviewed.
	revision  int64
	violation *Violation
	undecided bool
	waitUntil time.Duration
	// excuses holds each [Review.Excuses], by controller.
	excuses map[string]func(kube.Retry) bool
}

// Unsettled returns why `converges`, `no-leak` or a custom invariant does not hold now, or nil.
func (c *Checker) Unsettled() *Violation {
	c.followSettings()
	if c.Settings().DryRun {
		return nil
	}
	if revision := c.revision(); revision != c.lastReview.revision {
		c.lastReview = combinedReview{revision: revision, excuses: map[string]func(kube.Retry) bool{}}
		c.lastReview.violation = c.review(&c.lastReview)
	}
	if c.lastReview.violation != nil || slices.Contains(c.waived, Converges) {
		return c.lastReview.violation
	}
	for _, retry := range c.Manager.Retries() {
		if !c.excused(retry) {
			return Converges.Violated([]string{retry.Key.Name}, "%s is still being retried: %v", retry.Key, retry.Err)
		}
	}
	return nil
}

// Undecided reports whether more than one outcome is correct, so that the controllers may still write after the world has converged.
func (c *Checker) Undecided() bool { return c.lastReview.undecided }

// Waiting reports whether the world has not converged because a documented wait is not over.
func (c *Checker) Waiting() bool {
	return c.Unsettled() != nil && c.Kernel.Elapsed() < c.lastReview.waitUntil+ReactionTime
}

// revision changes whenever the review may. It includes the domains whose controllers do not run, since a custom invariant may read their part of the cloud.
func (c *Checker) revision() int64 {
	sum := c.Server.Revision() + c.warnings.events + c.settings.changes
	for _, domain := range c.domains {
		sum += domain.Revision()
	}
	return sum
}

// review returns the first violation, and adds what else the domains have found to sum.
func (c *Checker) review(sum *combinedReview) *Violation {
	for domain := range c.running {
		review := domain.Review()
		sum.undecided = sum.undecided || review.Undecided
		sum.waitUntil = max(sum.waitUntil, review.WaitUntil)
		if review.Excuses != nil {
			sum.excuses[domain.Controller()] = review.Excuses
		}
		for _, v := range []*Violation{review.Diverged, review.Leaked} {
			if c.counts(v) {
				return v
			}
		}
	}
	if v := c.checkFinalizers(); c.counts(v) {
		return v
	}
	return c.checkCustom(func(custom Custom) func() error { return custom.AtRest })
}

// excused reports whether a retry is justified, according to the domain whose work queue it is in.
// A harness names its queues as it likes, so any domain may excuse a key of a queue that belongs to no domain.
func (c *Checker) excused(retry kube.Retry) bool {
	owner, _, _ := strings.Cut(retry.Controller, "-")
	for controller, excuses := range c.lastReview.excuses {
		if (controller == owner || !c.Runs(owner)) && excuses(retry) {
			return true
		}
	}
	return false
}
