package endpoints

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// A Selection is the endpoints that belong in one zonal NEG.
type Selection struct {
	membership.Desired
	// All is the port's endpoints in all zones, from which the zone's endpoints were selected.
	All []membership.Endpoint
	// LeftOut says which endpoints --enable-degraded-mode has left out for disagreeing with their pods, and why.
	LeftOut []string
}

// Select reads from the cache what the NEG is to hold for a Service.
func (s *Syncer) Select(ctx context.Context, service model.Service) (Selection, error) {
	port, _ := service.PortOf(s.key.Name)
	all, err := s.Cached.Endpoints(ctx, service, port)
	if err != nil {
		return Selection{}, err
	}
	selected, err := s.selectInZone(ctx, s.Cached, all, s.key.Zone)
	// Without pods, an endpoint that is gone from the slices cannot be told from a pod that has ended.
	if service.SpecPort(port) != nil && s.Config.WatchPods {
		selected.Workload = &membership.Pods{Source: s.Cached.Source(), Service: service.Object, Published: all}
	}
	selected.StillWanted = s.liveCheck(service, s.key)
	selected.Elsewhere = func(ctx context.Context) membership.Replacements {
		return s.replacementsInOtherZones(ctx, service, all)
	}
	return selected, err
}

// SelectDetachOnly returns a desired state that attaches nothing, and detaches what a Service does not want.
func (s *Syncer) SelectDetachOnly(ctx context.Context, service model.Service) (membership.Desired, error) {
	selected, err := s.Select(ctx, service)
	wanted := sets.New(membership.Members(selected.Wanted)...)
	return membership.Desired{Foreign: wanted.Has, Undecided: selected.Undecided, Workload: selected.Workload}, err
}

// Destinations gives the NEG in which each of a port's endpoints belongs.
type Destinations map[membership.Member]model.Key

// SelectHandover is for a NEG whose zone has been dropped from the NEG zones. Its desired state attaches nothing, and detaches the endpoints
// that no zone wants any more. Like any NEG, it keeps its last serving endpoints until replacements are healthy.
func (s *Syncer) SelectHandover(ctx context.Context, service model.Service) (membership.Desired, Destinations, error) {
	own, err := s.Select(ctx, service) // No endpoint belongs in this zone.
	if err != nil {
		return membership.Desired{}, nil, err
	}
	successors := model.InZones(service.Zones, s.key.Name)
	destinations := Destinations{}
	undecided := map[string]bool{}
	for _, successor := range successors {
		selected, err := s.selectInZone(ctx, s.Cached, own.All, successor.Zone)
		if err != nil {
			return membership.Desired{}, nil, err
		}
		for _, w := range selected.Wanted {
			destinations[w.Member] = successor
		}
		maps.Copy(undecided, selected.Undecided)
	}
	stays := func(m membership.Member) bool {
		_, wanted := destinations[m]
		return wanted || undecided[m.ID]
	}
	return membership.Desired{Foreign: stays, StillWanted: s.liveCheck(service, successors...), Workload: own.Workload, Elsewhere: own.Elsewhere}, destinations, nil
}

// selectInZone picks a zone's ready endpoints, and the endpoints of pods with the readiness gate, which could never turn ready outside the NEG.
// An address whose port is not known is marked Undecided: it is neither attached nor detached.
func (m *Manager) selectInZone(ctx context.Context, from shared.Cluster, all []membership.Endpoint, zone string) (Selection, error) {
	selected := Selection{All: all, Desired: membership.Desired{Undecided: map[string]bool{}}}
	for _, e := range all {
		if m.Config.ZoneOf(e.Zone) != zone || e.Terminating && !e.Ready {
			continue
		}
		pod, err := from.PodOf(ctx, e)
		if err != nil {
			return selected, err
		}
		if pod == nil && e.Pod.Name != "" && m.Config.WatchPods && !e.Ready {
			selected.CacheIncomplete = true // The pod may turn out to list the gate, once the cache has it.
		}
		gated := pod != nil && membership.HasGate(pod, hybridneg.Gate) && pod.DeletionTimestamp == nil
		if !e.Ready && !gated {
			continue
		}
		why, err := m.whyLeftOut(ctx, e, pod)
		switch {
		case err != nil:
			return selected, err
		case why != "":
			selected.LeftOut = append(selected.LeftOut, fmt.Sprintf("%s, as %s", e.Member, why))
		case e.Port == 0:
			selected.Undecided[e.ID] = true
		default:
			selected.Wanted = append(selected.Wanted, membership.Wanted{Member: e.Member, Pod: pod})
		}
	}
	return selected, nil
}

// whyLeftOut says why degraded mode leaves an endpoint out, or returns "". A live (uncached) read must confirm what the cache shows.
func (m *Manager) whyLeftOut(ctx context.Context, e membership.Endpoint, cached *corev1.Pod) (string, error) {
	if !m.Config.DegradedMode || mismatch(e, cached) == "" {
		return "", nil
	}
	live, err := m.Live.PodOf(ctx, e)
	return mismatch(e, live), err
}

// mismatch says how an endpoint disagrees with its pod, or returns "".
func mismatch(e membership.Endpoint, pod *corev1.Pod) string {
	_, err := netip.ParseAddr(e.ID)
	switch {
	case err != nil:
		return "it is no IP address"
	case e.Pod.Name == "":
		return ""
	case pod == nil:
		return "pod " + e.Pod.Name + " is gone"
	case reconciler.Finished(pod):
		return "pod " + e.Pod.Name + " has finished"
	case pod.Status.PodIP != e.ID && !slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: e.ID}):
		return "pod " + e.Pod.Name + " has another address"
	default:
		return ""
	}
}

// liveCheck returns the check that runs before detaching endpoints that the cache has never shown as wanted.
// The check returns the endpoints that live reads show to be wanted in any of the given NEGs.
func (s *Syncer) liveCheck(service model.Service, negs ...model.Key) func(context.Context, []membership.Member) ([]membership.Member, error) {
	return func(ctx context.Context, unknown []membership.Member) (keep []membership.Member, err error) {
		// Unknown endpoints also appear when someone else has made a new NEG under our name.
		metadata, _, err := s.Compute.Get(ctx, s.key)
		if err != nil {
			return nil, err
		}
		if metadata != s.metadata {
			s.negMissing = true
			return nil, errors.New("it has been deleted or replaced")
		}
		for _, key := range negs {
			wanted, err := s.wantedLive(ctx, service, key, unknown)
			if err != nil {
				return nil, err
			}
			keep = append(keep, wanted...)
		}
		return keep, nil
	}
}

// wantedLive returns those of the given endpoints (members) that live reads show to be wanted in a NEG.
func (m *Manager) wantedLive(ctx context.Context, cached model.Service, key model.Key, members []membership.Member) ([]membership.Member, error) {
	service, err := m.Live.Service(ctx, cached.Name())
	if err != nil {
		return nil, err
	}
	if !service.Wants(key) {
		return members, nil // They stay until the cache shows that change too.
	}
	port, _ := service.PortOf(key.Name)
	all, err := m.Live.Endpoints(ctx, service, port)
	if err != nil {
		return nil, err
	}
	// Each endpoint costs a live read of its pod, so the others are skipped.
	ids := sets.New[string]()
	for _, member := range members {
		ids.Insert(member.ID)
	}
	all = slices.DeleteFunc(all, func(e membership.Endpoint) bool { return !ids.Has(e.ID) })
	live, err := m.selectInZone(ctx, m.Live, all, key.Zone)
	wanted := sets.New(membership.Members(live.Wanted)...)
	return slices.DeleteFunc(slices.Clone(members), func(member membership.Member) bool { return !live.Undecided[member.ID] && !wanted.Has(member) }), err
}

// replacementsInOtherZones describes the wanted endpoints of the NEGs that have this one's name in other zones.
// They count as replacements, since a backend service sends its requests to any zone.
//
// It lists those NEGs itself, because what their own reconcilers know may be minutes old. It selects from the same
// endpoints as this NEG did. Otherwise each zone could count on endpoints that another zone is detaching, and all be emptied.
func (s *Syncer) replacementsInOtherZones(ctx context.Context, service model.Service, all []membership.Endpoint) membership.Replacements {
	found := membership.Replacements{HealthyIn: sets.New[string]()}
	for _, other := range model.InZones(service.Zones, s.key.Name) {
		if other == s.key {
			continue
		}
		selected, err := s.selectInZone(ctx, s.Cached, all, other.Zone)
		if err == nil && len(selected.Wanted) == 0 {
			continue
		}
		found.Wanted = true
		if neg := s.NEGs.Get(other); neg.Phase != model.Present || neg.Owner != service.Name() {
			continue
		}
		listed, err := s.Compute.ListEndpoints(ctx, other)
		if err != nil {
			s.Env.Log.Error(err, "looking for healthy endpoints in another zone", "zone", other.Zone, "neg", other.Name)
			continue
		}
		for _, w := range selected.Wanted {
			health := listed[w.Member]
			_, detaching := s.detaching.Get(zonalEndpoint{other, w.Member})
			if health.State.Present() && !detaching {
				found.Listed = found.Listed || w.MayServe()
				found.Healthy = found.Healthy || health.State == membership.Healthy
				found.HealthyIn.Insert(health.HealthyIn...)
			}
		}
		if found.Healthy && found.HealthyIn.IsSuperset(s.checks.healthyIn) {
			break
		}
	}
	return found
}
