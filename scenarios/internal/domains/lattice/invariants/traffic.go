package invariants

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	latticeport "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file is the part of `traffic-kept` that is about Lattice's target groups.

func balancer(group string) check.Balancer { return check.Balancer{API: latticeport.API, Name: group} }

// checkLastHealthy finds a deregistration that takes a group's last healthy target too soon.
func (d *domain) checkLastHealthy(w lattice.Write) *check.Violation {
	g, _ := d.groupAt(w.ARN)
	if !d.Lattice.GetsRequests(g) {
		return nil
	}
	r := d.Traffic.NewRemoval(balancer(*g.Name), d.Kernel.Elapsed())
	r.Members = []traffic.Member{traffic.MemberAt(w.Deregistered)}
	r.HealthyAt = func(at time.Duration) (healthy []traffic.Member) {
		for _, target := range d.Lattice.TargetsAt(g, at) {
			if target.Status == types.TargetStatusHealthy || target.Status == types.TargetStatusUnavailable {
				healthy = append(healthy, traffic.MemberAt(target.Address))
			}
		}
		return healthy
	}
	healthy := r.HealthyAt(d.Kernel.Elapsed())
	if len(healthy) <= 1 && d.routesEditedAt < r.OldestRead {
		for _, want := range d.desiredGroupsLike(g) {
			r.Backends = append(r.Backends, d.Traffic.ServiceBackends(want.service, want.ports, r.OldestRead)...)
		}
	}
	return d.Traffic.CheckRemoval(r, healthy)
}

// checkGroupSwitch checks a rule that has moved requests from healthy targets to another group.
// It reports a switch to a group whose pods all serve, and lack only their first health check.
func (d *domain) checkGroupSwitch(w lattice.Write) *check.Violation {
	g, _ := d.groupAt(w.ARN)
	timeout := d.Settings().ReplacementTimeout
	responsible := traffic.Manifests
	switch {
	case !d.awaitsFirstCheck(g):
	case timeout == 0:
		responsible = traffic.Controller
	case d.DisruptedSince(d.OldestRead()):
		responsible = traffic.Fault
	case d.lacksRoomForBoth(g):
		responsible = traffic.Cloud
	case d.routesEditedAt+timeout > d.Kernel.Elapsed() && !d.lacksAnyGrant():
		responsible = traffic.Controller
	}
	d.Traffic.SetResponsible(balancer(*g.Name), responsible)
	if responsible != traffic.Controller || timeout == 0 {
		return nil
	}
	return check.TrafficKept.Violated([]string{*g.Name}, "a rule moved requests from healthy targets to %s before its first check; it should have waited for that", *g.Name)
}

func (d *domain) awaitsFirstCheck(g lattice.TargetGroup) bool {
	targets := check.Without(d.Lattice.Targets(g), isDraining)
	for _, target := range targets {
		if _, pod := d.Traffic.Behind(traffic.MemberAt(target.Address)); target.Status != types.TargetStatusInitial || pod == nil {
			return false
		}
	}
	return len(targets) > 0
}

// lacksRoomForBoth reports whether a group's route has more groups, old and new, than a service may use.
func (d *domain) lacksRoomForBoth(g lattice.TargetGroup) bool {
	source := d.sourceAt(*g.Arn)
	related := check.Without(d.Lattice.TargetGroups(), func(other lattice.TargetGroup) bool {
		return d.sourceAt(*other.Arn) != source && !slices.Equal(other.ServiceArns, g.ServiceArns)
	})
	return len(related) > d.Lattice.Quotas.GroupsPerService
}

// lacksAnyGrant reports whether any target group is for a Service that no ReferenceGrant lets its route use any more.
// The controller moves requests away from such a group at once.
func (d *domain) lacksAnyGrant() bool {
	for _, g := range d.Lattice.TargetGroups() {
		tags := d.Lattice.Tags(*g.Arn)
		service := taggedService(tags)
		ref := gateway.BackendRef{BackendObjectReference: gateway.BackendObjectReference{
			Kind: new(gateway.Kind("Service")), Namespace: new(gateway.Namespace(service.Namespace)), Name: gateway.ObjectName(service.Name),
		}}
		if slices.ContainsFunc(d.allRoutes(), func(r *route) bool { return r.String() == d.sourceOf(tags) && !d.permitted(r, ref) }) {
			return true
		}
	}
	return false
}
