package rehearsal

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// This file says for how long a terminating pod answers requests.

func grace(w *estate.Workload) time.Duration {
	seconds := ptr.Deref(w.Template.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(seconds, int64(shutdown.Forever/time.Second))) * time.Second
}

// hookIsCut reports whether the grace period ends during a hook. The program then has no time to close its connections in order.
func (t troupe) hookIsCut() bool {
	return slices.ContainsFunc(t.involved(), func(c *shutdown.Container) bool { return c.Hook.Sleeps > grace(t.Workload) })
}

// givenDelay returns what the user says of the time for which a container takes requests after SIGTERM, or nil.
// That is about the user's own programs, and not about a mesh's or a database's proxy.
func (t troupe) givenDelay(w *estate.Workload, c *shutdown.Container) *time.Duration {
	if c.Role == shutdown.Mesh || c.Role == shutdown.Dependency {
		return nil
	}
	return cmp.Or(t.app(w).Shutdown, t.known.Shutdown)
}

func (t troupe) delay(w *estate.Workload, c *shutdown.Container) time.Duration {
	return max(c.Delay, ptr.Deref(t.givenDelay(w, c), 0))
}

// doubtOf returns why a container may not be what ends a pod's service, or nil.
func (t troupe) doubtOf(c *shutdown.Container) *shutdown.Doubt {
	switch {
	case c.Doubt != nil && t.givenDelay(t.Workload, c) == nil:
		return c.Doubt
	case t.need(c) == unknownNeed:
		return &shutdown.Doubt{Short: "requests need container " + c.Name, Long: "they do not"}
	default:
		return nil
	}
}

// serves returns how long a container surely answers the requests of every possible route.
func (t troupe) serves(c *shutdown.Container) time.Duration {
	if t.mayBeLocal() {
		return min(c.Serves(), c.ReadyFor())
	}
	return c.Serves()
}

func (t troupe) mayBeLocal() bool { return slices.ContainsFunc(t.possibleRoutes(), route.local) }

// stopsEarly reports whether a container may stop while requests still come.
func (t troupe) stopsEarly(c *shutdown.Container) bool {
	slowest := t.slowestRoute()
	return !c.Native && t.serves(c) < t.routedFor(slowest)+t.timing(requestTime, slowest).High+margin
}

// doubts lists what cannot be read, and may decide a verdict.
func (t troupe) doubts() (all []shutdown.Doubt) {
	hookTime := t.known.HookTime
	hooksOpen := hookTime == nil || hookTime.Low != hookTime.High
	if hooksOpen && slices.ContainsFunc(t.involved(), func(c *shutdown.Container) bool { return c.Hook.Opaque }) {
		all = append(all, shutdown.Doubt{Short: "a preStop hook that cannot be read returns at once", Long: "it lasts"})
	}
	for _, c := range t.involved() {
		if doubt := t.doubtOf(c); doubt != nil && t.stopsEarly(c) {
			all = append(all, *doubt)
		}
	}
	return all
}

// ownTime returns how long a container takes new requests in the stage's case, if it need not wait for others.
func (s stage) ownTime(w *estate.Workload, c *shutdown.Container) time.Duration {
	lasts := c.Hook.Sleeps
	if c.Hook.Opaque {
		lasts = max(lasts, narrow(Range{0, maxTiming}, s.known.HookTime, nil).at(!s.high(unread)))
	}
	lasts += s.delay(w, c)
	if !s.high(connections) {
		lasts += c.WhileBusy
	}
	if !s.high(unread) && w == s.Workload && s.doubtOf(c) != nil {
		lasts = shutdown.Forever
	}
	return min(lasts, grace(w))
}

// lifetime returns how long a container outlives the start of its pod's termination. A native sidecar waits for the others.
func (s stage) lifetime(w *estate.Workload, c *shutdown.Container) time.Duration {
	lasts := s.ownTime(w, c)
	for _, other := range w.Containers {
		if c.Native && !other.Native {
			lasts = max(lasts, min(s.ownTime(w, other)+s.delay(w, c), grace(w)))
		}
	}
	return lasts
}

// answersFor returns until when a request can come, and a container still see it through.
// A program finishes the requests that it has taken, unless it is killed first. With the policy Local, they come only while it is ready.
func (s stage) answersFor(w *estate.Workload, c *shutdown.Container) time.Duration {
	lasts := s.lifetime(w, c)
	killedAt := pick(c.Abrupt && !c.Native, lasts, grace(w))
	if slices.ContainsFunc(s.routes, route.local) {
		lasts = min(lasts, c.ReadyFor())
	}
	return max(min(lasts, killedAt-s.common(requestTime)), 0)
}

// server returns the container whose end is that of a front's requests, in the stage's case.
func (s stage) server(w *estate.Workload, front *estate.Front) *shutdown.Container {
	byTime := func(a, b *shutdown.Container) int { return cmp.Compare(s.answersFor(w, a), s.answersFor(w, b)) }
	required := []*shutdown.Container{slices.MaxFunc(s.listeners(w, front), byTime)}
	for _, c := range w.Containers {
		if n := s.needOf(w, front, c); n == needed || n == unknownNeed || n == possiblyNeeded && s.high(listener) {
			required = append(required, c)
		}
	}
	return slices.MinFunc(required, byTime)
}
