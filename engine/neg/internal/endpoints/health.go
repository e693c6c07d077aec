package endpoints

import (
	"context"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/gce"
	"github.com/towtank/towtank/engine/neg/internal/model"
)

const (
	// FirstCheckTime is how long an endpoint's first health check is given to report.
	FirstCheckTime = time.Minute
	// checkedTTL is how long it is remembered that health checks will report, or that the lookup to find that out failed.
	checkedTTL = 30 * time.Second
	// notReadyMessage names no NEG, because all of a pod's NEGs write it to the pod's one gate.
	notReadyMessage = "No backend service has found the pod healthy yet"
)

// healthChecks tells endpoints that no health check will ever report on from endpoints whose first report is still to come.
type healthChecks struct {
	// gated holds the pods whose gates are closed, by their endpoints.
	gated map[membership.Member]*corev1.Pod
	// noHealthSince is when each gated endpoint was first listed without any health.
	noHealthSince map[membership.Member]time.Time
	// podsCheckedUntil is when to stop assuming that a health check covers the gated pods, in this NEG or another.
	podsCheckedUntil time.Time
	// negCheckedUntil is when to stop assuming that a backend service checks this NEG.
	negCheckedUntil time.Time
	// listFailingSince is when listing backend services began to fail, and listFailedAt when it last failed.
	listFailingSince, listFailedAt time.Time
	// healthyIn holds the backend services in which the last read showed a healthy endpoint.
	healthyIn sets.Set[string]
}

func (c *healthChecks) setGatedPods(wanted []membership.Wanted) {
	c.gated = map[membership.Member]*corev1.Pod{}
	for _, w := range wanted {
		if model.GateClosed(w.Pod) {
			c.gated[w.Member] = w.Pod
		}
	}
}

// update takes in a read, and returns the gated endpoints that have shown no health for [FirstCheckTime], sorted.
func (c *healthChecks) update(listed gce.Endpoints, now time.Time) (overdue []membership.Member) {
	before := c.noHealthSince
	c.noHealthSince = map[membership.Member]time.Time{}
	c.healthyIn = sets.New[string]()
	for m, health := range listed {
		c.healthyIn.Insert(health.HealthyIn...)
		if !health.FirstCheckPending || c.gated[m] == nil {
			continue
		}
		since, seen := before[m]
		if !seen {
			since = now
		}
		c.noHealthSince[m] = since
		if now.Sub(since) >= FirstCheckTime {
			overdue = append(overdue, m)
		}
	}
	slices.SortFunc(overdue, membership.Member.Compare)
	return overdue
}

// noteListFailure takes in a failed list of backend services, and returns for how long they have been failing.
// A failure from an earlier wait does not count.
func (c *healthChecks) noteListFailure(began, ended time.Time) time.Duration {
	if began.Sub(c.listFailedAt) > 2*checkedTTL {
		c.listFailingSince = began
	}
	c.listFailedAt = ended
	return ended.Sub(c.listFailingSince)
}

// showsChecks reports whether a backend service's health checks will show in the NEG.
// If that cannot be read, it assumes so, until the read has failed for as long as a first check takes.
func (s *Syncer) showsChecks(ctx context.Context) bool {
	now := s.Env.Clock.Now()
	if now.Before(s.checks.negCheckedUntil) {
		return true
	}
	backends, err := s.Compute.ListBackendServices(ctx)
	switch {
	case err == nil:
		s.checks.listFailedAt = time.Time{}
		if !backends.ShowHealthIn(s.key) {
			return false
		}
	case s.checks.noteListFailure(now, s.Env.Clock.Now()) >= FirstCheckTime:
		s.logError(err, "asking whether endpoints are checked; going by their health alone")
		return false
	default:
		s.logError(err, "asking whether endpoints are checked; the old ones stay for now")
	}
	s.checks.negCheckedUntil = now.Add(checkedTTL)
	return true
}

func (s *Syncer) logError(err error, message string) {
	s.Env.Log.Error(err, message, "zone", s.key.Zone, "neg", s.key.Name)
}

// explain adds the reason and the message for a pod's gate.
func (s *Syncer) explain(health membership.Health) membership.Health {
	switch health.State {
	case membership.Checking:
		health.Reason = hybridneg.ReasonNotReady
		health.Message = notReadyMessage
	case membership.Healthy:
		health.Reason = hybridneg.ReasonReady
		health.Message = "The pod is healthy in " + s.key.String()
	case membership.Unchecked:
		health.Reason = hybridneg.ReasonUnchecked
		health.Message = "No health check reports on " + s.key.String()
	}
	return health
}

// interpretHealth returns the health of the listed endpoints, and marks those that nothing will check.
func (s *Syncer) interpretHealth(ctx context.Context, listed gce.Endpoints) map[membership.Member]membership.Health {
	result := make(map[membership.Member]membership.Health, len(listed))
	for m, health := range listed {
		result[m] = s.explain(health)
	}
	now := s.Env.Clock.Now()
	overdue := s.checks.update(listed, now)
	if len(overdue) == 0 || listed.ShowHealth() || now.Before(s.checks.podsCheckedUntil) {
		return result
	}
	unchecked, err := s.findUnchecked(ctx, overdue)
	if err != nil {
		s.logError(err, "asking whether pods are checked; their gates stay closed")
	}
	if len(unchecked) < len(overdue) {
		s.checks.podsCheckedUntil = s.Env.Clock.Now().Add(checkedTTL)
	}
	for _, m := range unchecked {
		result[m] = s.explain(membership.Health{State: membership.Unchecked})
	}
	return result
}

// findUnchecked returns those of the endpoints whose pods no health check will report on, in this NEG or any other.
// A pod has one gate, so a NEG that nothing checks must not open it while another of the pod's NEGs is checked.
func (s *Syncer) findUnchecked(ctx context.Context, overdue []membership.Member) (unchecked []membership.Member, err error) {
	// A zone's first endpoint has no neighbours that would show health, so the Service's other NEGs count too.
	owner := s.NEGs.Get(s.key).Owner
	showsHealth := map[model.Key]bool{s.key: false}
	shown, err := s.anyShowsHealth(ctx, s.possibleNEGs(owner, model.InZones(s.Config.Zones, s.key.Name)), showsHealth)
	if shown || err != nil {
		return nil, err
	}

	// An open gate is final, so a cache that lacks a Service must not decide.
	services, err := s.Live.ServicesWithNEGs(ctx, owner.Namespace)
	if err != nil {
		return nil, err
	}
	negsByPod, err := s.negsByPod(ctx, services, overdue)
	if err != nil {
		return nil, err
	}
	backends, err := s.Compute.ListBackendServices(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range overdue {
		pod := s.checks.gated[m]
		negs := negsByPod[client.ObjectKeyFromObject(pod)]
		if servedByGKE(services, pod) || slices.ContainsFunc(negs, backends.ShowHealthIn) {
			continue
		}
		shown, err := s.anyShowsHealth(ctx, negs, showsHealth)
		if err != nil {
			return nil, err
		}
		if !shown {
			unchecked = append(unchecked, m)
		}
	}
	return unchecked, nil
}

// possibleNEGs returns a Service's NEGs, and the candidates, except for NEGs known to be absent or not to belong to that Service.
func (s *Syncer) possibleNEGs(service types.NamespacedName, candidates []model.Key) []model.Key {
	negs := s.NEGs.Snapshot(service, candidates)
	return slices.DeleteFunc(negs.Keys(), func(key model.Key) bool { return negs[key].Phase == model.Absent || negs[key].ForeignTo(service) })
}

// anyShowsHealth reports whether a health check has reported in any of the NEGs. known remembers the answer for each.
func (s *Syncer) anyShowsHealth(ctx context.Context, negs []model.Key, known map[model.Key]bool) (bool, error) {
	for _, key := range negs {
		if _, read := known[key]; !read {
			listed, err := s.Compute.ListEndpoints(ctx, key)
			if err != nil && compute.Status(err) != http.StatusNotFound {
				return false, err
			}
			known[key] = listed.ShowHealth()
		}
		if known[key] {
			return true, nil
		}
	}
	return false, nil
}

// negsByPod returns the NEGs, in all zones, of each port that leads to a pod. It covers at least the pods of the gated endpoints given.
func (s *Syncer) negsByPod(ctx context.Context, objects []corev1.Service, gated []membership.Member) (map[types.NamespacedName][]model.Key, error) {
	negs := map[types.NamespacedName][]model.Key{}
	for i := range objects {
		object := &objects[i]
		service := s.Config.Parse(object)
		selectsOne := slices.ContainsFunc(gated, func(m membership.Member) bool { return reconciler.Selects(object, s.checks.gated[m]) })
		if service.Deleting() || len(object.Spec.Selector) > 0 && !selectsOne {
			continue
		}
		possible := s.possibleNEGs(service.Name(), service.WantedNEGs())
		for _, port := range service.SortedPorts() {
			endpoints, err := s.Live.Endpoints(ctx, service, port)
			if err != nil {
				return nil, err
			}
			keys := slices.DeleteFunc(slices.Clone(possible), func(key model.Key) bool { return key.Name != service.Ports[port] })
			for _, e := range endpoints {
				negs[e.Pod] = append(negs[e.Pod], keys...)
			}
		}
	}
	return negs, nil
}

// servedByGKE reports whether GKE's controller has a NEG for a pod too, and so will open its gate.
// It requires GKE's status, since a manifest can bring GKE's annotation to a cluster where nothing acts on it.
func servedByGKE(services []corev1.Service, pod *corev1.Pod) bool {
	return slices.ContainsFunc(services, func(service corev1.Service) bool {
		return model.UsesGKENEGs(&service) && service.Annotations[hybridneg.GKEStatusAnnotation] != "" && reconciler.Selects(&service, pod)
	})
}

// mergeGate combines one NEG's condition for a pod with the pod's gate, which any of its NEGs may open.
// No NEG overwrites AwaitingFreshCheck with another closed reason: a later process would then trust health
// that may belong to an earlier pod with the same address.
func mergeGate(pod *corev1.Pod, own corev1.PodCondition) corev1.PodCondition {
	current := membership.Condition(pod, hybridneg.Gate)
	switch {
	case own.Status == corev1.ConditionTrue:
		return own
	case current != nil && current.Reason == membership.ReasonAwaitingFreshCheck:
		return *current
	case own.Status == corev1.ConditionUnknown:
		own.Status = corev1.ConditionFalse
		own.Reason = hybridneg.ReasonNotReady
		own.Message = notReadyMessage
	}
	return own
}
