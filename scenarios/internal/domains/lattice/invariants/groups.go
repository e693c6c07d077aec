package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks the target groups of routes and exports.

// A desiredGroup is a target group that a route or an export must have.
type desiredGroup struct {
	// source is the route or export, as "Kind namespace/name". tagged is the Service that the group's tags name.
	source  string
	tagged  client.ObjectKey
	service *corev1.Service
	// ports are the Service ports whose endpoints are targets; empty means all ports.
	ports             []int32
	port              int32
	protocol, version string
	healthCheck       v1alpha1.HealthCheck
}

func validPolicy(p *v1alpha1.TargetGroupPolicy) bool {
	ref := p.Spec.TargetRef
	return slices.Contains([]string{"/Service", appnet.Group + "/ServiceExport"}, string(ref.Group)+"/"+string(ref.Kind)) &&
		(ref.Namespace == nil || string(*ref.Namespace) == p.Namespace) &&
		slices.Contains([]string{"HTTP", "HTTPS", "TCP"}, ptr.Deref(p.Spec.Protocol, "HTTP")) && slices.Contains([]string{"HTTP1", "HTTP2", "GRPC"}, ptr.Deref(p.Spec.ProtocolVersion, "HTTP1"))
}

// policyOf returns the TargetGroupPolicy that applies to an object, or nil.
func (d *domain) policyOf(kind gateway.Kind, name client.ObjectKey) *v1alpha1.TargetGroupPolicy {
	all := check.Without(check.List[*v1alpha1.TargetGroupPolicy](d.Server, "TargetGroupPolicy"), func(p *v1alpha1.TargetGroupPolicy) bool {
		return !validPolicy(p) || p.DeletionTimestamp != nil || p.Spec.TargetRef.Kind != kind || p.Namespace != name.Namespace || string(p.Spec.TargetRef.Name) != name.Name
	})
	if len(all) == 0 {
		return nil
	}
	return slices.MinFunc(all, func(a, b *v1alpha1.TargetGroupPolicy) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
}

// withPolicy completes a desired group from a policy, which may be nil, for a kind of route.
func (want desiredGroup) withPolicy(policy *v1alpha1.TargetGroupPolicy, kind string) desiredGroup {
	spec := ptr.Deref(policy, v1alpha1.TargetGroupPolicy{}).Spec
	want.protocol = ptr.Deref(spec.Protocol, "HTTP")
	want.version = ptr.Deref(spec.ProtocolVersion, "HTTP1")
	want.healthCheck = ptr.Deref(spec.HealthCheck, v1alpha1.HealthCheck{})
	if kind == "TLSRoute" || want.protocol == "TCP" {
		want.protocol = "TCP"
		want.version = ""
	} else if kind == "GRPCRoute" {
		want.version = "GRPC"
	}
	return want
}

// desiredGroupFor returns false for a backend that is not a port of a Service.
func (d *domain) desiredGroupFor(r *route, ref gateway.BackendRef) (desiredGroup, bool) {
	service := d.serviceOf(r, ref)
	if service == nil || !slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
		return ptr.Equal(&p.Port, ref.Port) && p.Protocol == corev1.ProtocolTCP
	}) {
		return desiredGroup{}, false
	}
	want := desiredGroup{source: r.String(), tagged: client.ObjectKeyFromObject(service), service: service, ports: []int32{*ref.Port}, port: 80}
	policy := d.policyOf("Service", want.tagged)
	if r.kind != "TLSRoute" && want.withPolicy(policy, r.kind).protocol == "TCP" {
		policy = nil
	}
	return want.withPolicy(policy, r.kind), true
}

// endpoints returns the targets of a desired group, each with the name of its pod, if any.
func (d *domain) endpoints(want desiredGroup) map[netip.AddrPort]string {
	found := map[netip.AddrPort]string{}
	family := discoveryv1.AddressType(d.familiesOf(want.service)[0])
	for _, slice := range d.EndpointSlices(want.service) {
		for _, published := range slice.Ports {
			if published.Port == nil || slice.AddressType != family || !want.hasPort(*published.Name) {
				continue
			}
			for _, e := range slice.Endpoints {
				pod := kube.Stored[*corev1.Pod](d.Server, client.ObjectKey{Namespace: slice.Namespace, Name: ptr.Deref(e.TargetRef, corev1.ObjectReference{}).Name})
				ready := ptr.Deref(e.Conditions.Ready, true)
				if pod != nil {
					ready = check.PodIs(pod, corev1.ContainersReady)
				}
				ending := ptr.Deref(e.Conditions.Terminating, false) || pod != nil && pod.DeletionTimestamp != nil
				if !ending && (ready || want.healthChecked() || d.Settings().Lattice.RegisterUnready) {
					found[netip.AddrPortFrom(check.EndpointAddress(e.Addresses[0]), uint16(*published.Port))] = ptr.Deref(pod, corev1.Pod{}).Name
				}
			}
		}
	}
	return found
}

func (want desiredGroup) hasPort(name string) bool {
	return slices.ContainsFunc(want.service.Spec.Ports, func(p corev1.ServicePort) bool {
		return p.Name == name && p.Protocol == corev1.ProtocolTCP && (len(want.ports) == 0 || slices.Contains(want.ports, p.Port))
	})
}

func (want desiredGroup) healthChecked() bool {
	return ptr.Deref(want.healthCheck.Enabled, want.version == "HTTP1")
}

// familiesOf returns a Service's IP families, at least one. A headless Service with no selector has the families of its EndpointSlices.
func (d *domain) familiesOf(s *corev1.Service) []corev1.IPFamily {
	families := slices.Clone(s.Spec.IPFamilies)
	if len(families) == 0 {
		families = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	if s.Spec.ClusterIP != corev1.ClusterIPNone || len(s.Spec.Selector) > 0 {
		return families
	}
	published := sets.New[corev1.IPFamily]()
	filled := sets.New[corev1.IPFamily]()
	for _, slice := range d.EndpointSlices(s) {
		if slice.AddressType == discoveryv1.AddressTypeFQDN {
			continue
		}
		published.Insert(corev1.IPFamily(slice.AddressType))
		if len(slice.Endpoints) > 0 {
			filled.Insert(corev1.IPFamily(slice.AddressType))
		}
	}
	if published.Len() > 1 {
		published = filled // Empty slices of a second family make no Service dual-stack.
	}
	if published.Len() == 0 {
		return families[:1]
	}
	return sets.List(published)
}

func (d *domain) sameIdentity(g lattice.TargetGroup, want desiredGroup) bool {
	tags := d.Lattice.Tags(*g.Arn)
	c := g.Config
	return d.sourceOf(tags) == want.source && taggedService(tags) == want.tagged && *c.Port == want.port && string(c.Protocol) == want.protocol &&
		string(c.ProtocolVersion) == want.version && strings.EqualFold(string(c.IpAddressType), string(d.familiesOf(want.service)[0]))
}

// findGroups returns the groups that are as desired, or else says how a group with the same identity differs.
func (v *review) findGroups(want desiredGroup) (good []lattice.TargetGroup, problem string) {
	problem = fmt.Sprintf("there is no %s %s target group for Service %s", want.protocol, want.version, want.tagged)
	for _, g := range v.Lattice.TargetGroups() {
		if g.Status != types.TargetGroupStatusActive || !v.sameIdentity(g, want) {
			continue
		}
		if differs := cmp.Or(v.compareHealthCheck(g, want), v.compareBackend(g, want), v.compareTargets(g, want)); differs != "" {
			problem = "target group " + *g.Name + ": " + differs
		} else {
			good = append(good, g)
		}
	}
	if len(good) == 0 {
		return nil, problem
	}
	// Each desired group keeps one real group from being a leak. Two groups can look alike, if their ports have the same endpoints.
	identity := fmt.Sprint(want.source, want.tagged, want.ports, want.port, want.protocol, want.version)
	slices.SortStableFunc(good, func(a, b lattice.TargetGroup) int { return len(b.ServiceArns) - len(a.ServiceArns) })
	if i := slices.IndexFunc(good, func(g lattice.TargetGroup) bool { return !v.needed.Has(*g.Arn) }); i >= 0 && !v.needed.Has(identity) {
		v.needed.Insert(identity, *good[i].Arn)
	}
	return good, ""
}

func (d *domain) compareHealthCheck(g lattice.TargetGroup, want desiredGroup) string {
	has := g.Config.HealthCheck
	enabled := want.healthChecked()
	if *has.Enabled != enabled || enabled && (*has.Path != ptr.Deref(want.healthCheck.Path, "/") || int64(*has.HealthCheckIntervalSeconds) != ptr.Deref(want.healthCheck.IntervalSeconds, 30)) {
		return "its health check is not the policy's"
	}
	if enabled && want.healthCheck.ProtocolVersion == nil && (want.version == "HTTP2") != (has.ProtocolVersion == types.HealthCheckProtocolVersionHttp2) {
		return "its health check does not speak the group's version of HTTP"
	}
	return ""
}

// compareBackend checks the tag that names a group's Service and ports. It matters even if the targets are right:
// after a restart, the tag tells the controller which targets the group should have.
func (d *domain) compareBackend(g lattice.TargetGroup, want desiredGroup) string {
	tag, tagged := d.Lattice.Tags(*g.Arn)[appnet.BackendTag]
	name, text, _ := strings.Cut(tag, ":")
	wanted := sets.New[string]()
	for _, port := range want.ports {
		wanted.Insert(fmt.Sprint(port))
	}
	if tagged && (name != want.service.Name || !wanted.Equal(sets.New(strings.Fields(strings.ReplaceAll(text, "+", " "))...))) {
		return fmt.Sprintf("it is tagged for the backend %s", tag)
	}
	return ""
}

func isDraining(t lattice.Target) bool { return t.Status == types.TargetStatusDraining }

func (v *review) compareTargets(g lattice.TargetGroup, want desiredGroup) string {
	missing := v.endpoints(want)
	targets := v.Lattice.Targets(g)
	for _, t := range check.Without(targets, isDraining) {
		if _, needed := missing[t.Address]; !needed {
			return fmt.Sprintf("target %s is registered, but not wanted", t.Address)
		}
		delete(missing, t.Address)
	}
	vpc, _ := v.EC2.VPC(*g.Config.VpcIdentifier)
	for _, address := range slices.SortedFunc(maps.Keys(missing), netip.AddrPort.Compare) {
		if vpc.Contains(address.Addr()) && len(targets) < v.Lattice.Quotas.TargetsPerGroup {
			return fmt.Sprintf("target %s is wanted, but not registered", address)
		}
		v.noteObstacle(want.source, "targets are refused")
		v.excused.Insert(client.ObjectKey{Name: *g.Id})
	}
	return ""
}
