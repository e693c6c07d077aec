package rehearsal

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// What is assumed of the timings. docs/rehearse.md gives the source of each.
var (
	assumedStartup     = Range{0, 10 * time.Second}
	assumedProxyDelay  = Range{100 * time.Millisecond, 2 * time.Second}
	assumedKeepAlive   = Range{0, time.Minute}
	assumedRequestTime = Range{0, 2 * time.Second}

	// How long a drained node goes on running, once it has no pod left.
	assumedNodeShutdown   = Range{5 * time.Second, 90 * time.Second}
	karpenterNodeShutdown = Range{0, 10 * time.Second}

	albLags     = lags{propagation: Range{5 * time.Second, 20 * time.Second}, registration: Range{5 * time.Second, 15 * time.Second}}
	latticeLags = lags{propagation: Range{5 * time.Second, 5 * time.Minute}, registration: albLags.registration}
	negLags     = lags{propagation: Range{5 * time.Second, 90 * time.Second}, registration: albLags.registration}
	nlbLags     = lags{
		propagation: Range{time.Minute, 5 * time.Minute}, registration: Range{30 * time.Second, 5 * time.Minute},
		unhealthy: Range{30 * time.Second, 40 * time.Second},
	}
)

// lags are a balancer's.
type lags struct{ propagation, registration, unhealthy Range }

func (t troupe) lagsOf(front estate.Front) lags {
	assumed := albLags
	switch {
	case front.Cloud == estate.NEG:
		assumed = negLags
	case front.Cloud == estate.Lattice:
		assumed = latticeLags
	case front.Balancer == NLB:
		assumed = nlbLags
	}
	return lags{
		propagation:  narrow(assumed.propagation, t.known.Propagation, front.PropagationDelay),
		registration: narrow(assumed.registration, t.known.Registration, front.RegistrationDelay),
		unhealthy:    narrow(assumed.unhealthy, t.known.UnhealthyDelay, nil),
	}
}

// narrow prefers what the world says of one thing to what a flag says of all.
func narrow(assumed Range, flag *Range, world *time.Duration) Range {
	if world != nil {
		return exactly(*world)
	}
	return *cmp.Or(flag, &assumed)
}

// app returns what the world says of a workload's program. Of two records, the one with more labels wins, and then the later.
func (t troupe) app(w *estate.Workload) (all estate.App) {
	byLabels := func(a, b estate.App) int { return len(a.Labels) - len(b.Labels) }
	for _, app := range slices.SortedStableFunc(slices.Values(t.estate.Apps), byLabels) {
		if labels.SelectorFromValidatedSet(app.Labels).Matches(labels.Set(w.Template.Labels)) {
			all.Startup, all.Shutdown = cmp.Or(app.Startup, all.Startup), cmp.Or(app.Shutdown, all.Shutdown)
		}
	}
	return all
}

// timing returns the values that a timing can have on a route.
func (t troupe) timing(f factor, r route) Range {
	switch f {
	case propagation:
		return r.lags.propagation
	case registration:
		return r.lags.registration
	case unhealthyDelay:
		return r.lags.unhealthy
	case startup:
		return narrow(assumedStartup, t.known.Startup, t.app(t.Workload).Startup)
	case proxyDelay:
		return narrow(assumedProxyDelay, t.known.ProxyDelay, nil)
	case keepAlive:
		return narrow(assumedKeepAlive, t.known.KeepAlive, nil)
	case requestTime:
		return narrow(assumedRequestTime, t.known.RequestTime, nil)
	default:
		return narrow(pick(t.Nodes.Karpenter, karpenterNodeShutdown, assumedNodeShutdown), t.known.NodeShutdown, nil)
	}
}

// matters reports whether a timing can decide the fate of a route's requests.
func (t troupe) matters(f factor, r route) bool {
	switch f {
	case propagation:
		return r.toPods() || t.drains()
	case registration:
		return r.toPods()
	case proxyDelay:
		return !r.toPods()
	case unhealthyDelay:
		return r.local() && r.lags.unhealthy.High > 0
	case keepAlive:
		return !r.toPods() || t.hookIsCut()
	case requestTime:
		abrupt := slices.ContainsFunc(t.involved(), func(c *shutdown.Container) bool { return c.Abrupt && !c.Native })
		return abrupt || grace(t.Workload) < t.routedFor(r)+t.timing(requestTime, r).High+margin
	case nodeShutdown:
		return t.drains() && (r.toEveryNode() || t.Kind == estate.DaemonSet && !r.toPods())
	default:
		return f == startup
	}
}

// span returns all the values that a timing can have on some routes, if it matters to any.
func (t troupe) span(f factor, routes []route) (span Range, matters bool) {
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

// value returns a timing on a route, in the stage's case. Where it does not matter it is always the same, so that such cases are played once.
func (s stage) value(f factor, r route) time.Duration {
	return s.timing(f, r).at(f.isLong(s.high(f) || !s.matters(f, r)))
}

// common returns a timing that is the same on all routes, in the stage's case.
func (s stage) common(f factor) time.Duration {
	i := slices.IndexFunc(s.routes, func(r route) bool { return s.matters(f, r) })
	return s.value(f, s.routes[max(i, 0)])
}

// routedFor returns the longest that a route's requests can come to a pod which has begun to terminate.
func (t troupe) routedFor(r route) time.Duration {
	if r.toPods() {
		return r.lags.propagation.High
	}
	lag := t.timing(proxyDelay, r).High
	longest := lag + t.timing(keepAlive, r).High
	if r.local() {
		longest = max(longest, lag+time.Duration(r.Check.UnhealthyThreshold)*r.Check.Interval+r.lags.unhealthy.High)
	}
	if r.local() && t.drains() { // A node that is being deregistered is no longer checked.
		longest = max(longest, r.lags.propagation.High)
	}
	return longest
}

// slowestRoute returns the possible route whose requests come for longest.
func (t troupe) slowestRoute() route {
	return slices.MaxFunc(t.possibleRoutes(), func(a, b route) int { return cmp.Compare(t.routedFor(a), t.routedFor(b)) })
}
