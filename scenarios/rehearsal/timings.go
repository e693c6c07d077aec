package rehearsal

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// assumedTiming returns the range that holds unless the user gives one. docs/rehearse.md has the source of each.
func (t testedWorkload) assumedTiming(f factor, r route) Range {
	all := [factorCount]Range{
		propagation:  cloudOf(r).propagation,
		registration: {5 * time.Second, 15 * time.Second},
		startup:      {0, 10 * time.Second},
		proxyDelay:   {100 * time.Millisecond, 2 * time.Second},
		keepAlive:    {0, time.Minute},
		requestTime:  {0, 2 * time.Second},
		nodeShutdown: {5 * time.Second, 90 * time.Second},
	}
	if r.Balancer == NLB {
		all[propagation] = Range{time.Minute, 5 * time.Minute}
		all[registration] = Range{30 * time.Second, 5 * time.Minute}
		all[unhealthyDelay] = Range{30 * time.Second, 40 * time.Second}
	}
	if t.Nodes.Karpenter {
		all[nodeShutdown] = Range{0, 10 * time.Second}
	}
	return all[f]
}

// worldTiming returns the value that a --world file gives a timing, or nil.
func (t testedWorkload) worldTiming(f factor, r route) *time.Duration {
	if f == startup {
		return t.app(t.Workload).Startup
	}
	return [factorCount]*time.Duration{propagation: r.PropagationDelay, registration: r.RegistrationDelay}[f]
}

// app returns what the user's --world files say about a workload's program. Of two records, the one with more labels wins, and then
// the later one.
func (t testedWorkload) app(w *topology.Workload) (all topology.App) {
	byLabels := func(a, b topology.App) int { return len(a.Labels) - len(b.Labels) }
	for _, app := range slices.SortedStableFunc(slices.Values(t.topology.Apps), byLabels) {
		if labels.SelectorFromValidatedSet(app.Labels).Matches(labels.Set(w.Template.Labels)) {
			all.Startup, all.Shutdown = cmp.Or(app.Startup, all.Startup), cmp.Or(app.Shutdown, all.Shutdown)
		}
	}
	return all
}

// timing returns the values that a timing can have on a route. What --world says about one object wins over a flag.
func (t testedWorkload) timing(f factor, r route) Range {
	if given := t.worldTiming(f, r); given != nil {
		return exactly(*given)
	}
	return ptr.Deref(*t.known.of(f), t.assumedTiming(f, r))
}

// matters reports whether a timing can decide whether a route's requests are lost.
func (t testedWorkload) matters(f factor, r route) bool {
	switch f {
	case propagation:
		return r.toPods() || t.drains()
	case registration:
		return r.toPods()
	case proxyDelay:
		return !r.toPods()
	case unhealthyDelay:
		return r.local() && t.timing(unhealthyDelay, r).High > 0
	case keepAlive:
		return !r.toPods() || t.hookIsCut()
	case requestTime:
		abrupt := slices.ContainsFunc(t.possiblyNeededContainers(), func(c *shutdown.Container) bool { return c.Abrupt && !c.Native })
		return abrupt || gracePeriod(t.Workload) < t.routedFor(r)+t.timing(requestTime, r).High+margin
	case nodeShutdown:
		return t.drains() && (r.toEveryNode() || t.isDaemonSet() && !r.toPods())
	default:
		return f == startup
	}
}

// timingRange returns all the values that a timing can have on some routes, if it matters to any.
func (t testedWorkload) timingRange(f factor, routes []route) (span Range, matters bool) {
	for _, r := range routes {
		if !t.matters(f, r) {
			continue
		}
		one := t.timing(f, r)
		if !matters {
			span = one
			matters = true
		}
		span = Range{min(span.Low, one.Low), max(span.High, one.High)}
	}
	return span, matters
}

// timingOn returns a timing on a route in this test case. A timing that does not matter is always high, so that cases
// which differ only in it give the same scenario.
func (tc testCase) timingOn(f factor, r route) time.Duration {
	return tc.timing(f, r).end(f.isLong(tc.high(f) || !tc.matters(f, r)))
}

// sharedTiming returns a timing that is the same on all routes, in this test case.
func (tc testCase) sharedTiming(f factor) time.Duration {
	i := slices.IndexFunc(tc.routes, func(r route) bool { return tc.matters(f, r) })
	return tc.timingOn(f, tc.routes[max(i, 0)])
}

// routedFor returns the longest that a route's requests can come to a pod which has begun to terminate.
func (t testedWorkload) routedFor(r route) time.Duration {
	if r.toPods() {
		return t.timing(propagation, r).High
	}
	lag := t.timing(proxyDelay, r).High
	longest := lag + t.timing(keepAlive, r).High
	if r.local() {
		longest = max(longest, lag+time.Duration(r.Check.UnhealthyThreshold)*r.Check.Interval+t.timing(unhealthyDelay, r).High)
	}
	if r.local() && t.drains() { // A node that is being deregistered is no longer checked.
		longest = max(longest, t.timing(propagation, r).High)
	}
	return longest
}

// slowestRoute returns the possible route whose requests come for longest.
func (t testedWorkload) slowestRoute() route {
	return slices.MaxFunc(t.possibleRoutes, func(a, b route) int { return cmp.Compare(t.routedFor(a), t.routedFor(b)) })
}
