package invariants

import (
	"net/netip"
	"slices"
	"time"

	computeport "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file is the part of the invariant `traffic-kept` that is about backend services.

func balancer(backendService string) check.Balancer {
	return check.Balancer{API: computeport.API, Name: backendService}
}

func (d *domain) attributeOutage(name string, cause traffic.Cause, zoneFails []traffic.Member) traffic.Blame {
	services := d.Compute.BackendServices()
	b := services[slices.IndexFunc(services, func(b compute.BackendService) bool { return b.Name == name })]
	return d.Traffic.AttributeOutage(balancer(name), cause, zoneFails, d.Compute.Timing.Operation.Max+b.PropagationDelay)
}

func (d *domain) checkDetachment(w compute.Write) {
	for _, b := range d.Compute.BackendServices() {
		if slices.Contains(b.NEGs, w.Key.Name) {
			d.Report(d.checkLastHealthy(w, b))
		}
	}
}

// checkLastHealthy finds a detach that removes a backend service's last healthy endpoints too soon.
// It takes all of the backend service's NEGs together, as requests go to any of them.
func (d *domain) checkLastHealthy(w compute.Write, b compute.BackendService) *check.Violation {
	negs := check.Filter(d.Compute.NEGs(), func(neg compute.NEG) bool { return slices.Contains(b.NEGs, neg.Name) })
	r := d.Traffic.NewRemoval(balancer(b.Name), w.AcceptedAt)
	r.HealthyAt = func(at time.Duration) (healthy []traffic.Member) {
		for _, neg := range negs {
			for _, e := range d.Compute.EndpointsAt(neg.Key, at) {
				// Compute does not show the results of Envoy's health checks, so no controller can do better than to keep something attached.
				shown := slices.Contains(e.Healths, compute.Health{BackendService: b.Name, State: compute.Healthy})
				if shown || b.Checks == compute.Envoy && !e.Draining {
					healthy = append(healthy, zonalMember(e.Address, neg.Key, w))
				}
			}
		}
		return healthy
	}
	for _, address := range w.Endpoints {
		r.Members = append(r.Members, traffic.MemberAt(address))
	}
	if b.Checks == compute.Envoy || !d.healthyOnlyElsewhere(w, b.Name, r.OldestRead-readTime) {
		r.Backends = d.backendsSince(w, r.OldestRead)
	}
	return d.Traffic.CheckRemoval(r, r.HealthyAt(d.Kernel.Elapsed()))
}

// readTime is how long a controller's reads of several zones may take.
const readTime = 2 * time.Second

// healthyOnlyElsewhere reports whether the endpoints of a detach were, at a time, healthy in other backend services
// but not in this one. A NEG does not show that a further backend service has yet to check them.
func (d *domain) healthyOnlyElsewhere(w compute.Write, service string, at time.Duration) bool {
	shown := map[string]bool{}
	for _, e := range d.Compute.EndpointsAt(w.Key, max(at, 0)) {
		for _, h := range e.Healths {
			if h.State == compute.Healthy && slices.Contains(w.Endpoints, e.Address) {
				shown[h.BackendService] = true
			}
		}
	}
	return len(shown) > 0 && !shown[service]
}

// zonalMember returns an endpoint's identity for the traffic checks. If the write detaches the same address
// from a different NEG, the identity includes this endpoint's NEG, so that the two are not confused.
func zonalMember(address netip.AddrPort, in compute.Key, w compute.Write) traffic.Member {
	m := traffic.MemberAt(address)
	if in != w.Key && slices.Contains(w.Endpoints, address) {
		m.ID = in.String() + "/" + m.ID
	}
	return m
}

// backendsSince returns the Service backends that a write's NEG has stood for since a time.
// It returns none unless one Service has asked for the NEG throughout.
func (d *domain) backendsSince(w compute.Write, from time.Duration) []check.Backend {
	name := d.servedBy(*w.Before, w.AcceptedAt)
	service := d.service(name)
	history := d.services[name]
	if service == nil || history == nil || history.editedAt >= from || d.ReconfiguredSince(from) || !d.Settings().NEG.WatchPods {
		return nil
	}
	spec := d.specOf(service)
	port, wanted := spec.portOf(w.Key.Name)
	if !wanted || !d.wants(spec, w.Key) {
		return nil
	}
	return d.Traffic.ServiceBackends(service, []int32{port}, from)
}
