package invariants

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks what the controller keeps for a route that is detached from its Gateways, or that Lattice cannot express.

func (d *domain) servicesOf(r *route) []lattice.Service {
	return check.Without(d.Lattice.Services(), func(s lattice.Service) bool { return d.sourceAt(*s.Arn) != r.String() })
}

// retentionEnd returns when a service that is tagged as unused is to be deleted.
func (d *domain) retentionEnd(s lattice.Service) (_ time.Duration, tagged bool) {
	since, err := time.Parse(time.RFC3339, d.Lattice.Tags(*s.Arn)[appnet.UnusedSinceTag])
	return d.ElapsedAt(since.Add(d.Settings().Lattice.Retention)), err == nil
}

// TimerLeft returns how long to wait for the deletion of the unused services whose retention would otherwise end
// during [check.QuietPeriod], in which any write is a violation.
func (d *domain) TimerLeft() (left time.Duration) {
	for _, s := range d.Lattice.Services() {
		end, tagged := d.retentionEnd(s)
		if until := end - d.Kernel.Elapsed(); tagged && until < 2*check.QuietPeriod {
			left = max(left, until+check.ReactionTime)
		}
	}
	return left
}

// checkDetached checks a route that no parent accepts. Its services are kept for the retention period, but leave their networks.
func (v *review) checkDetached(r *route) string {
	kept := v.servicesOf(r)
	for _, s := range kept {
		end, tagged := v.retentionEnd(s)
		switch {
		case !tagged || s.Status != types.ServiceStatusActive:
			return fmt.Sprintf("no parent accepts it, but its service %s is neither deleted nor tagged as unused", *s.Name)
		case end <= v.Kernel.Elapsed():
			return fmt.Sprintf("its service %s has outlived its retention", *s.Name)
		}
		for _, a := range v.Lattice.Associations(s) {
			if v.manages(*a.Arn) {
				return "no parent accepts it, but its service is still in the network " + *a.ServiceNetworkName
			}
		}
		v.needed.Insert(*s.Arn)
		if problem := v.checkRetainedGroups(r, s); problem != "" {
			return problem
		}
	}
	if len(kept) == 0 {
		return v.checkNames(r, lattice.Service{})
	}
	if !v.WarnedSince(check.Never, r, check.WithReason("ServiceDetached")) {
		return "its service is to be deleted, but no Warning has said so"
	}
	return ""
}

// checkRetention finds the deletion of a service whose route exists, before the retention can have ended.
func (d *domain) checkRetention(r *route, s lattice.Service) *check.Violation {
	end, tagged := d.retentionEnd(s)
	kept := r.GetDeletionTimestamp() == nil && len(d.attached(r)) == 0 && d.isLive(r, s) && d.Settings().Lattice.Retention > 0
	if kept && (!tagged || d.Kernel.Elapsed() < end) {
		return check.ServingKept.Violated([]string{*s.Name}, "service %s was deleted, though %s still exists, and may only have slipped off its Gateway", *s.Name, r)
	}
	return nil
}

// checkRetainedGroups requires that the groups of a service's rules follow their pods, whatever the route now says.
func (v *review) checkRetainedGroups(r *route, s lattice.Service) string {
	for _, g := range v.Lattice.TargetGroups() {
		tags := v.Lattice.Tags(*g.Arn)
		_, portText, _ := strings.Cut(tags[appnet.BackendTag], ":")
		port, err := strconv.ParseInt(portText, 10, 32)
		service := kube.Stored[*corev1.Service](v.Server, taggedService(tags))
		if !slices.Contains(g.ServiceArns, *s.Arn) || v.sourceOf(tags) != r.String() || err != nil || service == nil {
			continue
		}
		want := desiredGroup{source: r.String(), service: service, ports: []int32{int32(port)}, healthCheck: v1alpha1.HealthCheck{Enabled: g.Config.HealthCheck.Enabled}}
		if !strings.EqualFold(string(g.Config.IpAddressType), string(v.familiesOf(service)[0])) {
			continue
		}
		if problem := v.compareTargets(g, want); problem != "" {
			return "target group " + *g.Name + ": " + problem
		}
	}
	return ""
}

// checkFilters requires that no request gets past a custom or auth filter, even while the service's other rules are out of date.
func (v *review) checkFilters(r *route, s lattice.Service) string {
	bySpec := v.Settings().Lattice.FollowSpec
	for _, l := range v.Lattice.Listeners(s) {
		for _, c := range r.matches {
			request := c.Request
			request.Port = *l.Port
			request.Signed = true
			if !c.filtered || !c.accepts(request, bySpec && r.kind == "HTTPRoute") || !r.winner(request, bySpec).filtered {
				continue
			}
			if result, _ := v.Lattice.Route(*s.Name, request); len(result.Targets) > 0 {
				return fmt.Sprintf("on port %d, a request for %s %s skips its filter", *l.Port, cmp.Or(request.Method, "GET"), request.Path)
			}
		}
	}
	return ""
}

// needsHTTPS is what a route's status says of a target group that an HTTP listener cannot forward to.
const needsHTTPS = "needs an HTTPS listener"

// mayLackHTTPS reports whether a route has an HTTP listener, and a backend that may speak HTTP/2 or gRPC.
func (v *review) mayLackHTTPS(r *route, parents []parent) bool {
	plain := slices.ContainsFunc(parents, func(p parent) bool {
		return slices.ContainsFunc(p.listeners, func(l gateway.Listener) bool { return l.Protocol == gateway.HTTPProtocolType })
	})
	return plain && slices.ContainsFunc(r.backends, func(ref gateway.BackendRef) bool { return v.mayNeedHTTPS(r, ref) })
}

func (v *review) mayNeedHTTPS(r *route, ref gateway.BackendRef) bool {
	if want, isService := v.desiredGroupFor(r, ref); isService {
		return want.version != "HTTP1"
	}
	groups, _ := v.imported(r, ref, lattice.Service{})
	return slices.ContainsFunc(groups, func(g lattice.TargetGroup) bool {
		return g.Config.ProtocolVersion != types.TargetGroupProtocolVersionHttp1
	})
}

// saysRefused reports whether some parent's status says that the route is not accepted.
func saysRefused(r *route) bool {
	return slices.ContainsFunc(r.status.Parents, func(s gateway.RouteParentStatus) bool {
		return isLatticeEntry(s) && currentCondition(s.Conditions, "Accepted", r).Reason != "Accepted"
	})
}
