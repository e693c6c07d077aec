package neg

import (
	"context"
	"slices"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
)

const (
	// firstCheck is how long an endpoint shows no health before it is asked whether anything checks it.
	firstCheck = time.Minute
	// siblingPoll is how long it is remembered that a pod is checked elsewhere, or that this could not be read.
	siblingPoll = 30 * time.Second
)

type healths = []*computepb.HealthStatusForNetworkEndpoint

// checks tells a NEG that nothing checks from one whose endpoints show no health yet.
type checks struct {
	// awaited holds the pods whose gates are closed, by their endpoints.
	awaited map[membership.Member]*corev1.Pod
	// silentSince is since when reads have shown each of those with no health.
	silentSince map[membership.Member]time.Time
	askAgainAt  time.Time
	// served holds the backend services in which the last read showed an endpoint healthy.
	served sets.Set[string]
	// shownUntil is until when it is taken, without asking again, that checks will show.
	shownUntil time.Time
	// failingSince is since when that question has failed, and failedAt when it last did.
	failingSince, failedAt time.Time
}

func gateClosed(pod *corev1.Pod) bool {
	return pod != nil && membership.HasGate(pod, hybridneg.Gate) && !membership.ConditionTrue(pod, hybridneg.Gate)
}

func (c *checks) expect(wanted []membership.Wanted) {
	c.awaited = map[membership.Member]*corev1.Pod{}
	for _, w := range wanted {
		if gateClosed(w.Pod) {
			c.awaited[w.Member] = w.Pod
		}
	}
}

// notReady has the same words in every NEG, as all of a pod's NEGs write them to its one gate.
func notReady() membership.Health {
	return membership.Health{State: membership.Checking, Reason: hybridneg.ReasonNotReady, Message: "No backend service has found the pod healthy yet"}
}

func unjudged() membership.Health {
	health := notReady()
	health.FirstCheckPending = true
	return health
}

// showsChecks reports whether a backend service's checks will show in the NEG. If that cannot be read, they
// may, until it has failed for as long as a first check takes.
func (r *remote) showsChecks(ctx context.Context) bool {
	now := r.env.Clock.Now()
	if now.Before(r.checks.shownUntil) {
		return true
	}
	backends, err := r.listBackendServices(ctx)
	switch {
	case err == nil:
		r.checks.failedAt = time.Time{}
		if !backends.showHealthIn(r.key) {
			return false
		}
	case r.checks.noteFailure(now, r.env.Clock.Now()) >= firstCheck:
		r.env.Log.Error(err, "asking whether endpoints are checked; going by their health alone", "zone", r.key.zone, "neg", r.key.name)
		return false
	default:
		r.env.Log.Error(err, "asking whether endpoints are checked; the old ones stay for now", "zone", r.key.zone, "neg", r.key.name)
	}
	r.checks.shownUntil = now.Add(siblingPoll)
	return true
}

// noteFailure takes in a list of backend services that failed, and returns for how long they have.
// A failure from an earlier wait does not count.
func (c *checks) noteFailure(began, ended time.Time) time.Duration {
	if began.Sub(c.failedAt) > 2*siblingPoll {
		c.failingSince = began
	}
	c.failedAt = ended
	return ended.Sub(c.failingSince)
}

func (r *remote) judge(ctx context.Context, listed map[membership.Member]healths) map[membership.Member]membership.Health {
	now := r.env.Clock.Now()
	judged, silentSince := make(map[membership.Member]membership.Health, len(listed)), map[membership.Member]time.Time{}
	var overdue []membership.Member
	for m, reports := range listed {
		if judged[m] = r.healthOf(reports); len(reports) > 0 || r.checks.awaited[m] == nil {
			continue
		}
		if silentSince[m] = r.checks.silentSince[m]; silentSince[m].IsZero() {
			silentSince[m] = now
		} else if now.Sub(silentSince[m]) >= firstCheck {
			overdue = append(overdue, m)
		}
	}
	r.checks.silentSince = silentSince
	r.checks.served = sets.New[string]()
	for _, health := range judged {
		r.checks.served.Insert(health.HealthyIn...)
	}
	if len(overdue) > 0 && !showsHealth(listed) {
		for _, m := range r.unchecked(ctx, overdue) {
			judged[m] = membership.Health{State: membership.Unchecked, Reason: hybridneg.ReasonUnchecked, Message: "No health check reports on " + r.key.String()}
		}
	}
	r.markDrains(listed, judged)
	return judged
}

func (r *remote) healthOf(reports healths) membership.Health {
	says := func(state string) bool {
		return slices.ContainsFunc(reports, func(h *computepb.HealthStatusForNetworkEndpoint) bool { return h.GetHealthState() == state })
	}
	switch {
	case says("DRAINING"):
		return membership.Health{State: membership.Draining}
	case says("HEALTHY"):
		return membership.Health{State: membership.Healthy, Reason: hybridneg.ReasonReady, Message: "The pod is healthy in " + r.key.String(), HealthyIn: healthyIn(reports)}
	case len(reports) == 0:
		return unjudged()
	default:
		return notReady()
	}
}

// healthyIn returns the links of the backend services that find an endpoint healthy.
func healthyIn(reports healths) (services []string) {
	for _, report := range reports {
		if report.GetHealthState() == "HEALTHY" {
			services = append(services, report.GetBackendService().GetBackendService())
		}
	}
	return services
}

func showsHealth(listed map[membership.Member]healths) bool {
	for _, reports := range listed {
		if len(reports) > 0 {
			return true
		}
	}
	return false
}

// share lets any of a pod's NEGs open its gate. Doubt about whose health a NEG shows stays on
// record, as a later process takes any other closed gate for a witness.
func share(pod *corev1.Pod, own corev1.PodCondition) corev1.PodCondition {
	switch current := membership.Condition(pod, hybridneg.Gate); {
	case own.Status == corev1.ConditionTrue:
		return own
	case current != nil && current.Reason == membership.ReasonAwaitingFreshCheck:
		return *current
	case own.Status == corev1.ConditionUnknown:
		own.Status, own.Reason, own.Message = corev1.ConditionFalse, notReady().Reason, notReady().Message
	}
	return own
}
