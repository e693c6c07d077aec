package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
)

// placeholderPort is the port of a route's target groups. It is never used, as each target has its own.
const placeholderPort = 80

// A GroupSpec is the part of a target group that cannot be changed.
type GroupSpec struct {
	Port     int32
	Protocol types.TargetGroupProtocol
	// Version is empty for TCP.
	Version types.TargetGroupProtocolVersion
	Family  types.IpAddressType
}

// A GroupKey identifies a target group among the groups of one route or ServiceExport.
type GroupKey struct {
	// Service is what the tags say, which for a ServiceExport is its own name.
	Service client.ObjectKey
	GroupSpec
	// ServicePort is 0 for a ServiceExport.
	ServicePort int32
}

// A Group is a desired target group.
type Group struct {
	GroupKey
	Backend     Backend
	HealthCheck HealthCheck
}

// A Backend says which endpoints are a group's targets.
type Backend struct {
	Service client.ObjectKey
	// Ports are port numbers of the Service. An empty list means all of them.
	Ports []int32
	// PortsUnknown means that targets can be deregistered, but not registered.
	PortsUnknown bool
}

// addRouteGroup adds the target group for a backendRef.
func (b *builder) addRouteGroup(service *corev1.Service, servicePort int32) (GroupKey, *Problem) {
	key := GroupKey{Service: client.ObjectKeyFromObject(service), ServicePort: servicePort}
	families := b.familiesOf(service)
	if len(families) > 1 {
		b.desired.Rejection = dualStack(service)
	}
	if !hasPort(service, servicePort) {
		return key, Problemf(gateway.RouteReasonBackendNotFound, "backendRef name: %s has no TCP port %d; name a port of the Service, not of its pods", service.Name, servicePort)
	}
	policy := b.groupPolicyOf(Ref{ServiceKind, key.Service})
	if protocol, _ := protocolsOf(policy); protocol == types.TargetGroupProtocolTcp && b.Kind != TLSRouteKind {
		policy = v1alpha1.TargetGroupPolicySpec{} // It is meant for a TLSRoute or a ServiceExport of the same Service.
	}
	key.GroupSpec = groupSpec(placeholderPort, families, policy, b.Kind)
	b.addGroup(key, Backend{Service: key.Service, Ports: []int32{servicePort}}, policy)
	return key, nil
}

func (b *builder) addGroup(key GroupKey, backend Backend, policy v1alpha1.TargetGroupPolicySpec) {
	if !slices.ContainsFunc(b.desired.Groups, func(other Group) bool { return other.GroupKey == key }) {
		b.desired.Groups = append(b.desired.Groups, Group{key, backend, healthCheckOf(policy.HealthCheck, key.Version)})
	}
}

// dualStack returns the rejection of a dual-stack Service.
// It keeps the exact message of the AWS Gateway API Controller, because programs look for it.
func dualStack(service *corev1.Service) *Problem {
	remedy := "set its spec.ipFamilyPolicy to SingleStack, or route to a second Service that has one family"
	if HasOnlySlices(service) {
		remedy = "keep only the EndpointSlices of one family"
	}
	p := Problemf(gateway.RouteReasonUnsupportedValue, "Dual stack Service is not supported")
	p.Detail = fmt.Sprintf("Service %s has both IPv4 and IPv6 addresses; %s", client.ObjectKeyFromObject(service), remedy)
	return p
}

// HasOnlySlices reports whether a Service is headless and has no selector.
// Kubernetes gives such a Service both IP families, so only its EndpointSlices tell which it uses.
func HasOnlySlices(service *corev1.Service) bool {
	return service.Spec.ClusterIP == corev1.ClusterIPNone && len(service.Spec.Selector) == 0
}

// familiesOf returns the IP families of a Service's endpoints, the primary one first.
func (b *builder) familiesOf(service *corev1.Service) []corev1.IPFamily {
	if !HasOnlySlices(service) {
		return service.Spec.IPFamilies
	}
	var withSlices, withEndpoints []corev1.IPFamily
	for _, family := range []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol} {
		for _, s := range b.Slices[client.ObjectKeyFromObject(service)] {
			if s.AddressType != discoveryv1.AddressType(family) {
				continue
			}
			withSlices = appendIfNew(withSlices, family)
			if len(s.Endpoints) > 0 {
				withEndpoints = appendIfNew(withEndpoints, family)
			}
		}
	}
	switch {
	case len(withEndpoints) > 0:
		return withEndpoints
	case len(withSlices) == 1:
		return withSlices
	default:
		return service.Spec.IPFamilies[:min(len(service.Spec.IPFamilies), 1)]
	}
}

// IsTCP reports whether a Service's port is one that Lattice can forward to.
func IsTCP(p corev1.ServicePort) bool {
	return cmp.Or(p.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP
}

func hasPort(service *corev1.Service, number int32) bool {
	return slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == number && IsTCP(p) })
}

func groupSpec(number int32, families []corev1.IPFamily, policy v1alpha1.TargetGroupPolicySpec, route gateway.Kind) GroupSpec {
	s := GroupSpec{Port: number, Family: types.IpAddressTypeIpv4}
	s.Protocol, s.Version = protocolsOf(policy)
	if len(families) > 0 && families[0] == corev1.IPv6Protocol {
		s.Family = types.IpAddressTypeIpv6
	}
	if route == GRPCRouteKind {
		s.Version = types.TargetGroupProtocolVersionGrpc
	}
	if route == TLSRouteKind || s.Protocol == types.TargetGroupProtocolTcp {
		s.Protocol = types.TargetGroupProtocolTcp
		s.Version = ""
	}
	return s
}

// groupPolicyOf returns the TargetGroupPolicy of the first target that has one, or an empty one.
func (b *builder) groupPolicyOf(targets ...Ref) v1alpha1.TargetGroupPolicySpec {
	for _, target := range targets {
		if p := GroupPolicyFor(b.GroupPolicies, target); p != nil {
			return p.Spec
		}
	}
	return v1alpha1.TargetGroupPolicySpec{}
}

func (b *builder) buildExport() {
	name := b.ExportedService()
	service := b.Services[name]
	if service == nil {
		b.desired.Unresolved = Problemf(gateway.RouteReasonBackendNotFound, "Service %s does not exist; create it, or correct the annotation %s", name, appnet.ExportedService)
		return
	}
	// A policy on the Service can give the health check, but never the protocol.
	policy := b.groupPolicyOf(b.Ref)
	policy.HealthCheck = b.groupPolicyOf(b.Ref, Ref{ServiceKind, name}).HealthCheck
	add := func(number int32, route gateway.Kind, backend Backend) {
		for _, p := range backend.Ports {
			if !hasPort(service, p) {
				b.desired.Unresolved = Problemf(gateway.RouteReasonBackendNotFound, "Service %s has no TCP port %d; export a port of the Service, not of its pods", name, p)
			}
		}
		b.addGroup(GroupKey{Service: b.ObjectKey, GroupSpec: groupSpec(number, b.familiesOf(service), policy, route)}, backend, policy)
	}
	entries := b.Object.(*v1alpha1.ServiceExport).Spec.ExportedPorts
	for _, e := range entries {
		add(e.Port, gateway.Kind(e.RouteType+"Route"), Backend{Service: name, Ports: []int32{e.Port}})
	}
	if len(entries) > 0 {
		return
	}
	text := b.Annotation(appnet.ExportedPorts)
	ports, valid := parsePorts(text, ",")
	if !valid {
		b.rejectf("annotation %s: write the Service's ports with commas between; this is %q", appnet.ExportedPorts, text)
	}
	add(placeholderPort, HTTPRouteKind, Backend{Service: name, Ports: ports, PortsUnknown: !valid})
}

func parsePorts(text, separator string) (ports []int32, valid bool) {
	for word := range strings.SplitSeq(text, separator) {
		word = strings.TrimSpace(word)
		if word == "" {
			continue
		}
		n, err := strconv.ParseUint(word, 10, 16)
		if err != nil {
			return nil, false
		}
		ports = append(ports, int32(n))
	}
	return ports, true
}

// A HealthCheck has every default filled in, so that two can be compared. The zero value means that it is not known.
type HealthCheck struct {
	enabled                               bool
	interval, timeout, healthy, unhealthy int32
	// port is 0 to check each target on its own port.
	port        int32
	path, codes string
	protocol    types.TargetGroupProtocol
	version     types.HealthCheckProtocolVersion
}

func (c HealthCheck) withDefaults() HealthCheck {
	c.interval = cmp.Or(c.interval, 30)
	c.timeout = cmp.Or(c.timeout, 5)
	c.healthy = cmp.Or(c.healthy, 5)
	c.unhealthy = cmp.Or(c.unhealthy, 2)
	c.path = cmp.Or(c.path, "/")
	c.codes = cmp.Or(c.codes, "200")
	c.protocol = cmp.Or(c.protocol, types.TargetGroupProtocolHttp)
	c.version = cmp.Or(c.version, types.HealthCheckProtocolVersionHttp1)
	return c
}

func healthCheckOf(policy *v1alpha1.HealthCheck, version types.TargetGroupProtocolVersion) HealthCheck {
	p := ptr.Deref(policy, v1alpha1.HealthCheck{})
	number := func(n *int64) int32 { return int32(aws.ToInt64(n)) }
	if p.ProtocolVersion == nil && version == types.TargetGroupProtocolVersionHttp2 {
		p.ProtocolVersion = new(string(types.HealthCheckProtocolVersionHttp2))
	}
	return HealthCheck{
		enabled:  ptr.Deref(p.Enabled, version == types.TargetGroupProtocolVersionHttp1),
		interval: number(p.IntervalSeconds), timeout: number(p.TimeoutSeconds), healthy: number(p.HealthyThresholdCount), unhealthy: number(p.UnhealthyThresholdCount),
		port: number(p.Port), path: aws.ToString(p.Path), codes: aws.ToString(p.StatusMatch),
		protocol: types.TargetGroupProtocol(aws.ToString(p.Protocol)), version: types.HealthCheckProtocolVersion(aws.ToString(p.ProtocolVersion)),
	}.withDefaults()
}

// HealthCheckFromLattice converts from the SDK's form.
func HealthCheckFromLattice(given *types.HealthCheckConfig) HealthCheck {
	g := ptr.Deref(given, types.HealthCheckConfig{})
	c := HealthCheck{
		enabled: aws.ToBool(g.Enabled), interval: aws.ToInt32(g.HealthCheckIntervalSeconds), timeout: aws.ToInt32(g.HealthCheckTimeoutSeconds),
		healthy: aws.ToInt32(g.HealthyThresholdCount), unhealthy: aws.ToInt32(g.UnhealthyThresholdCount),
		port: aws.ToInt32(g.Port), path: aws.ToString(g.Path), protocol: g.Protocol, version: g.ProtocolVersion,
	}
	if codes, has := g.Matcher.(*types.MatcherMemberHttpCode); has {
		c.codes = codes.Value
	}
	return c.withDefaults()
}

// ToLattice converts to the SDK's form.
func (c HealthCheck) ToLattice() *types.HealthCheckConfig {
	return &types.HealthCheckConfig{
		Enabled: &c.enabled, HealthCheckIntervalSeconds: &c.interval, HealthCheckTimeoutSeconds: &c.timeout,
		HealthyThresholdCount: &c.healthy, UnhealthyThresholdCount: &c.unhealthy, Port: &c.port,
		Path: &c.path, Matcher: &types.MatcherMemberHttpCode{Value: c.codes}, Protocol: c.protocol, ProtocolVersion: c.version,
	}
}

// Known is false for the zero value.
func (c HealthCheck) Known() bool { return c != HealthCheck{} }

// Enabled reports whether Lattice checks the targets of a group with that protocol version. If the check is not known, it gives Lattice's default.
func (c HealthCheck) Enabled(version types.TargetGroupProtocolVersion) bool {
	return c.enabled || !c.Known() && version == types.TargetGroupProtocolVersionHttp1
}

// Equal counts all disabled checks as equal.
func (c HealthCheck) Equal(other HealthCheck) bool { return c == other || !c.enabled && !other.enabled }

// DetectionTime returns the longest that a dead target can stay healthy.
func (c HealthCheck) DetectionTime() time.Duration {
	c = c.withDefaults()
	return time.Duration(c.interval*c.unhealthy+c.timeout) * time.Second
}
