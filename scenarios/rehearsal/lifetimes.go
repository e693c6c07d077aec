package rehearsal

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// This file says for how long a terminating pod answers requests.

func gracePeriod(w *topology.Workload) time.Duration {
	seconds := ptr.Deref(w.Template.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(seconds, int64(shutdown.Forever/time.Second))) * time.Second
}

// hookIsCut reports whether the grace period ends during a hook. The program then has no time to close its connections in order.
func (t testedWorkload) hookIsCut() bool {
	return slices.ContainsFunc(t.possiblyNeededContainers(), func(c *shutdown.Container) bool { return c.Hook.Sleeps > gracePeriod(t.Workload) })
}

// givenDelay returns what the user says of the time for which a container takes requests after SIGTERM, or nil.
// That is about the user's own programs, and not about a mesh's or a database's proxy.
func (t testedWorkload) givenDelay(w *topology.Workload, c *shutdown.Container) *time.Duration {
	if c.Role == shutdown.Mesh || c.Role == shutdown.Dependency {
		return nil
	}
	return cmp.Or(t.app(w).Shutdown, t.known.Shutdown)
}

func (t testedWorkload) delay(w *topology.Workload, c *shutdown.Container) time.Duration {
	return max(c.Delay, ptr.Deref(t.givenDelay(w, c), 0))
}

// uncertaintyOf returns why a container's early stop may not lose requests after all, or nil.
func (t testedWorkload) uncertaintyOf(c *shutdown.Container) *shutdown.Uncertainty {
	switch {
	case c.Uncertainty != nil && t.givenDelay(t.Workload, c) == nil:
		return c.Uncertainty
	case t.need(c) == unknownNeed:
		return &shutdown.Uncertainty{Short: "requests need container " + c.Name, Long: "they do not"}
	default:
		return nil
	}
}

// serves returns how long a container surely answers the requests of every possible route.
func (t testedWorkload) serves(c *shutdown.Container) time.Duration {
	if t.mayBeLocal() {
		return min(c.Serves(), c.ReadyFor())
	}
	return c.Serves()
}

func (t testedWorkload) mayBeLocal() bool { return slices.ContainsFunc(t.possibleRoutes, route.local) }

// stopsEarly reports whether a container may stop while requests still come.
func (t testedWorkload) stopsEarly(c *shutdown.Container) bool {
	slowest := t.slowestRoute()
	return !c.Native && t.serves(c) < t.routedFor(slowest)+t.timing(requestTime, slowest).High+margin
}

// uncertainties lists what cannot be read from the manifests, and may decide a verdict.
func (t testedWorkload) uncertainties() (all []shutdown.Uncertainty) {
	hookTime := t.known.HookTime
	hooksOpen := hookTime == nil || hookTime.Low != hookTime.High
	if hooksOpen && slices.ContainsFunc(t.possiblyNeededContainers(), func(c *shutdown.Container) bool { return c.Hook.Opaque }) {
		all = append(all, shutdown.Uncertainty{Short: "a preStop hook that cannot be read returns at once", Long: "it lasts"})
	}
	for _, c := range t.possiblyNeededContainers() {
		if uncertainty := t.uncertaintyOf(c); uncertainty != nil && t.stopsEarly(c) {
			all = append(all, *uncertainty)
		}
	}
	return all
}

// ownTime returns how long a container takes new requests in this test case, leaving aside that it may wait for
// others.
func (tc testCase) ownTime(w *topology.Workload, c *shutdown.Container) time.Duration {
	lasts := c.Hook.Sleeps
	if c.Hook.Opaque {
		lasts = max(lasts, ptr.Deref(tc.known.HookTime, Range{0, maxTiming}).end(!tc.high(unreadable)))
	}
	lasts += tc.delay(w, c)
	if !tc.high(connections) {
		lasts += c.WhileBusy
	}
	if !tc.high(unreadable) && w == tc.Workload && tc.uncertaintyOf(c) != nil {
		lasts = shutdown.Forever
	}
	return min(lasts, gracePeriod(w))
}

// lifetime returns how long a container outlives the start of its pod's termination. A native sidecar waits for the others.
func (tc testCase) lifetime(w *topology.Workload, c *shutdown.Container) time.Duration {
	lasts := tc.ownTime(w, c)
	for _, other := range w.Containers {
		if c.Native && !other.Native {
			lasts = max(lasts, min(tc.ownTime(w, other)+tc.delay(w, c), gracePeriod(w)))
		}
	}
	return lasts
}

// answersFor returns how long after the start of termination a request can arrive and still be answered. A program
// finishes the requests that it has accepted, unless it is killed first. With externalTrafficPolicy Local, requests
// arrive only while it is ready.
func (tc testCase) answersFor(w *topology.Workload, c *shutdown.Container) time.Duration {
	lasts := tc.lifetime(w, c)
	killedAt := pick(c.Abrupt && !c.Native, lasts, gracePeriod(w))
	if slices.ContainsFunc(tc.routes, route.local) {
		lasts = min(lasts, c.ReadyFor())
	}
	return max(min(lasts, killedAt-tc.sharedTiming(requestTime)), 0)
}

// decidingContainer returns the container that decides when a group's requests begin to fail in this test case: the first to
// stop of the containers that they need.
func (tc testCase) decidingContainer(w *topology.Workload, group *topology.TargetGroup) *shutdown.Container {
	byTime := func(a, b *shutdown.Container) int { return cmp.Compare(tc.answersFor(w, a), tc.answersFor(w, b)) }
	required := []*shutdown.Container{slices.MaxFunc(tc.listeners(w, group), byTime)}
	for _, c := range w.Containers {
		if n := tc.needOf(w, group, c); n == needed || n == unknownNeed || n == possiblyNeeded && tc.high(listener) {
			required = append(required, c)
		}
	}
	return slices.MinFunc(required, byTime)
}
