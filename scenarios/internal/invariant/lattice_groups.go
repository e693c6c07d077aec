package invariant

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
)

// This file judges the target groups of routes and exports at rest.

// A groupNeed is a target group that a route or an export must have.
type groupNeed struct {
	// source is as "Kind namespace/name". tagged is the Service that the tags name.
	source  string
	tagged  key
	service *corev1.Service
	// ports are the Service's; none means all.
	ports             []int32
	port              int32
	protocol, version string
	check             v1alpha1.HealthCheck
}

func (l *routes) owner() string {
	return l.Settings.AccountID + "/" + l.Settings.ClusterName + "/" + l.Settings.VPCID
}

// sourceOf returns the route or export that a resource's tags make it ours for, or "".
func (l *routes) sourceOf(tags map[string]string) string {
	kind, name := tags[appnet.SourceTypeTag], key{Namespace: tags[appnet.RouteNamespaceTag], Name: tags[appnet.RouteNameTag]}
	switch owner := tags[appnet.ManagedByTag]; {
	case owner != l.owner() && (owner != "" || kind == "" || tags[appnet.ClusterNameTag] != l.Settings.ClusterName):
		return ""
	case kind == "ServiceExport":
		name = taggedService(tags)
	case kind == "":
		kind = strings.ToUpper(tags[appnet.RouteTypeTag]) + "Route"
	}
	if !slices.Contains([]string{"HTTPRoute", "GRPCRoute", "TLSRoute", "ServiceExport"}, kind) {
		return ""
	}
	return kind + " " + name.String()
}

func taggedService(tags map[string]string) key {
	return key{Namespace: tags[appnet.ServiceNamespaceTag], Name: tags[appnet.ServiceNameTag]}
}

func validPolicy(p *v1alpha1.TargetGroupPolicy) bool {
	ref := p.Spec.TargetRef
	return slices.Contains([]string{"/Service", appnet.Group + "/ServiceExport"}, string(ref.Group)+"/"+string(ref.Kind)) &&
		(ref.Namespace == nil || string(*ref.Namespace) == p.Namespace) &&
		slices.Contains([]string{"HTTP", "HTTPS", "TCP"}, ptr.Deref(p.Spec.Protocol, "HTTP")) && slices.Contains([]string{"HTTP1", "HTTP2", "GRPC"}, ptr.Deref(p.Spec.ProtocolVersion, "HTTP1"))
}

// policyOf returns the one that holds for an object, or nil.
func (l *routes) policyOf(kind gateway.Kind, name key) *v1alpha1.TargetGroupPolicy {
	all := without(stored[*v1alpha1.TargetGroupPolicy](l.Server, "TargetGroupPolicy"), func(p *v1alpha1.TargetGroupPolicy) bool {
		return !validPolicy(p) || p.DeletionTimestamp != nil || p.Spec.TargetRef.Kind != kind || p.Namespace != name.Namespace || string(p.Spec.TargetRef.Name) != name.Name
	})
	if len(all) == 0 {
		return nil
	}
	return slices.MinFunc(all, func(a, b *v1alpha1.TargetGroupPolicy) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
}

// shaped completes a need from a policy, which may be nil, for a kind of route.
func (n groupNeed) shaped(policy *v1alpha1.TargetGroupPolicy, kind string) groupNeed {
	spec := ptr.Deref(policy, v1alpha1.TargetGroupPolicy{}).Spec
	n.protocol, n.version, n.check = ptr.Deref(spec.Protocol, "HTTP"), ptr.Deref(spec.ProtocolVersion, "HTTP1"), ptr.Deref(spec.HealthCheck, v1alpha1.HealthCheck{})
	if kind == "TLSRoute" || n.protocol == "TCP" {
		n.protocol, n.version = "TCP", ""
	} else if kind == "GRPCRoute" {
		n.version = "GRPC"
	}
	return n
}

// needOf returns false for a backend that is not a port of a Service.
func (l *routes) needOf(r *route, ref gateway.BackendRef) (groupNeed, bool) {
	service := l.serviceOf(r, ref)
	if service == nil || !slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
		return ptr.Equal(&p.Port, ref.Port) && p.Protocol == corev1.ProtocolTCP
	}) {
		return groupNeed{}, false
	}
	n := groupNeed{source: r.String(), tagged: client.ObjectKeyFromObject(service), service: service, ports: []int32{*ref.Port}, port: 80}
	policy := l.policyOf("Service", n.tagged)
	if r.kind != "TLSRoute" && n.shaped(policy, r.kind).protocol == "TCP" {
		policy = nil
	}
	return n.shaped(policy, r.kind), true
}

func federated(e *v1alpha1.ServiceExport) bool {
	return e != nil && e.DeletionTimestamp == nil && e.Annotations[appnet.Federation] == appnet.FederationLattice
}

// exportNeeds returns an export's groups, and whether it can be told which ports they are for.
func (l *routes) exportNeeds(e *v1alpha1.ServiceExport) (all []groupNeed, legible bool) {
	if !federated(e) {
		return nil, true
	}
	name, backend := client.ObjectKeyFromObject(e), key{Namespace: e.Namespace, Name: cmp.Or(e.Annotations[appnet.ExportedService], e.Name)}
	n := groupNeed{source: "ServiceExport " + name.String(), tagged: name, service: kube.Stored[*corev1.Service](l.Server, backend), port: 80}
	if n.service == nil {
		return nil, true
	}
	policy := l.policyOf("ServiceExport", name)
	if ofService := l.policyOf("Service", backend); policy == nil && ofService != nil {
		policy = &v1alpha1.TargetGroupPolicy{Spec: v1alpha1.TargetGroupPolicySpec{HealthCheck: ofService.Spec.HealthCheck}}
	}
	for _, entry := range e.Spec.ExportedPorts {
		n.port, n.ports = entry.Port, []int32{entry.Port}
		all = append(all, n.shaped(policy, string(entry.RouteType)+"Route"))
	}
	if len(all) > 0 {
		return all, true
	}
	for word := range strings.FieldsFuncSeq(e.Annotations[appnet.ExportedPorts], func(r rune) bool { return r == ',' || r == ' ' }) {
		number, err := strconv.ParseUint(word, 10, 16)
		if err != nil {
			return nil, false
		}
		n.ports = append(n.ports, int32(number))
	}
	return []groupNeed{n.shaped(policy, "HTTPRoute")}, true
}

// endpoints returns the targets that a need asks for, each with the name of its pod, if any.
func (l *routes) endpoints(n groupNeed) map[netip.AddrPort]string {
	found := map[netip.AddrPort]string{}
	for _, slice := range l.slices[client.ObjectKeyFromObject(n.service)] {
		for _, published := range slice.Ports {
			if published.Port == nil || slice.AddressType != discoveryv1.AddressType(l.familiesOf(n.service)[0]) || !slices.ContainsFunc(n.service.Spec.Ports, func(p corev1.ServicePort) bool {
				return p.Name == *published.Name && p.Protocol == corev1.ProtocolTCP && (len(n.ports) == 0 || slices.Contains(n.ports, p.Port))
			}) {
				continue
			}
			for _, e := range slice.Endpoints {
				pod := kube.Stored[*corev1.Pod](l.Server, key{Namespace: slice.Namespace, Name: ptr.Deref(e.TargetRef, corev1.ObjectReference{}).Name})
				ready := ptr.Deref(e.Conditions.Ready, true)
				if pod != nil {
					ready = podCondition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue
				}
				ending := ptr.Deref(e.Conditions.Terminating, false) || pod != nil && pod.DeletionTimestamp != nil
				if !ending && (ready || n.checked() || l.Settings.Lattice.RegisterUnready) {
					found[netip.AddrPortFrom(endpointAddress(e.Addresses[0]), uint16(*published.Port))] = ptr.Deref(pod, corev1.Pod{}).Name
				}
			}
		}
	}
	return found
}

func (n groupNeed) checked() bool { return ptr.Deref(n.check.Enabled, n.version == "HTTP1") }

// familiesOf returns at least one. Those of a headless Service with no selector are its slices'.
func (l *routes) familiesOf(s *corev1.Service) []corev1.IPFamily {
	families := slices.Clone(s.Spec.IPFamilies)
	if len(families) == 0 {
		families = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	if s.Spec.ClusterIP != corev1.ClusterIPNone || len(s.Spec.Selector) > 0 {
		return families
	}
	published := sets.New[corev1.IPFamily]()
	filled := sets.New[corev1.IPFamily]()
	for _, slice := range l.slices[client.ObjectKeyFromObject(s)] {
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

func (l *routes) hasShape(g lattice.TargetGroup, n groupNeed) bool {
	tags, c := l.Lattice.Tags(*g.Arn), g.Config
	return l.sourceOf(tags) == n.source && taggedService(tags) == n.tagged && *c.Port == n.port && string(c.Protocol) == n.protocol &&
		string(c.ProtocolVersion) == n.version && strings.EqualFold(string(c.IpAddressType), string(l.familiesOf(n.service)[0]))
}

// meet returns the groups that are as a need asks, or else says how the nearest differs.
func (v *review) meet(n groupNeed) (good []lattice.TargetGroup, problem string) {
	problem = fmt.Sprintf("there is no %s %s target group for Service %s", n.protocol, n.version, n.tagged)
	for _, g := range v.Lattice.TargetGroups() {
		if g.Status != types.TargetGroupStatusActive || !v.hasShape(g, n) {
			continue
		}
		if differs := cmp.Or(v.compareCheck(g, n), v.compareBackend(g, n), v.compareMembers(g, n)); differs != "" {
			problem = "target group " + *g.Name + ": " + differs
		} else {
			good = append(good, g)
		}
	}
	if len(good) == 0 {
		return nil, problem
	}
	// Each need justifies one group. Two needs can look alike, if their ports have the same endpoints.
	identity := fmt.Sprint(n.source, n.tagged, n.ports, n.port, n.protocol, n.version)
	slices.SortStableFunc(good, func(a, b lattice.TargetGroup) int { return len(b.ServiceArns) - len(a.ServiceArns) })
	if i := slices.IndexFunc(good, func(g lattice.TargetGroup) bool { return !v.justified.Has(*g.Arn) }); i >= 0 && !v.justified.Has(identity) {
		v.justified.Insert(identity, *good[i].Arn)
	}
	return good, ""
}

func (l *routes) compareCheck(g lattice.TargetGroup, n groupNeed) string {
	has, enabled := g.Config.HealthCheck, n.checked()
	if *has.Enabled != enabled || enabled && (*has.Path != ptr.Deref(n.check.Path, "/") || int64(*has.HealthCheckIntervalSeconds) != ptr.Deref(n.check.IntervalSeconds, 30)) {
		return "its health check is not the policy's"
	}
	if enabled && n.check.ProtocolVersion == nil && (n.version == "HTTP2") != (has.ProtocolVersion == types.HealthCheckProtocolVersionHttp2) {
		return "its health check does not speak the group's version of HTTP"
	}
	return ""
}

// compareBackend matters though the members are right: after a restart, the tag says what they are to be.
func (l *routes) compareBackend(g lattice.TargetGroup, n groupNeed) string {
	tag, tagged := l.Lattice.Tags(*g.Arn)[appnet.BackendTag]
	name, text, _ := strings.Cut(tag, ":")
	wanted := sets.New[string]()
	for _, port := range n.ports {
		wanted.Insert(fmt.Sprint(port))
	}
	if tagged && (name != n.service.Name || !wanted.Equal(sets.New(strings.Fields(strings.ReplaceAll(text, "+", " "))...))) {
		return fmt.Sprintf("it is tagged for the backend %s", tag)
	}
	return ""
}

func (v *review) compareMembers(g lattice.TargetGroup, n groupNeed) string {
	missing, targets := v.endpoints(n), v.Lattice.Targets(g)
	for _, t := range targets {
		if _, needed := missing[t.Address]; !needed && t.Status != types.TargetStatusDraining {
			return fmt.Sprintf("target %s is registered, but not wanted", t.Address)
		} else if t.Status != types.TargetStatusDraining {
			delete(missing, t.Address)
		}
	}
	vpc, _ := v.EC2.VPC(*g.Config.VpcIdentifier)
	for _, address := range slices.SortedFunc(maps.Keys(missing), netip.AddrPort.Compare) {
		if vpc.Contains(address.Addr()) && len(targets) < v.Lattice.Quotas.TargetsPerGroup {
			return fmt.Sprintf("target %s is wanted, but not registered", address)
		}
		v.hinder(n.source, "targets are refused")
	}
	return ""
}

func (v *review) checkExport(e *v1alpha1.ServiceExport) string {
	if held := slices.Contains(e.Finalizers, appnet.ExportFinalizer); held != federated(e) {
		return fmt.Sprintf("it is exported: %t; it has its finalizer: %t", federated(e), held)
	}
	source := "ServiceExport " + client.ObjectKeyFromObject(e).String()
	needs, legible := v.exportNeeds(e)
	if !legible || strings.Contains(v.warnings[e.UID], "ServiceQuotaExceeded") && v.atQuota() {
		v.excuse(source, e)
		return mentions(v.warnings[e.UID], "Failed")
	}
	if federated(e) && len(needs) == 0 {
		return mentions(v.warnings[e.UID], "BackendNotFound")
	}
	for _, n := range needs {
		v.fronted.Insert(n.service.UID)
		if _, problem := v.meet(n); problem != "" {
			return problem
		}
	}
	if obstacles := v.hindered[source]; len(obstacles) > 0 {
		return mentions(v.warnings[e.UID], obstacles...)
	}
	return ""
}

func mentions(report string, obstacles ...string) string {
	if !slices.ContainsFunc(obstacles, func(words string) bool { return strings.Contains(report, words) }) {
		return fmt.Sprintf("it has an obstacle, but no current condition or Warning mentions %q", obstacles[0])
	}
	return ""
}

func (l *routes) atQuota() bool {
	f := l.Lattice
	return len(f.Services()) >= f.Quotas.Services || len(f.TargetGroups()) >= f.Quotas.TargetGroups
}

// imported returns the groups that an import can stand for, and whether the route must use one.
func (v *review) imported(r *route, ref gateway.BackendRef, service lattice.Service) (groups []lattice.TargetGroup, must bool) {
	i := kube.Stored[*v1alpha1.ServiceImport](v.Server, r.keyOf(ref.Namespace, ref.Name))
	if *ref.Kind != "ServiceImport" || i == nil || !v.permitted(r, ref) {
		return nil, false
	}
	a, export := i.Annotations, key{Namespace: i.Namespace, Name: cmp.Or(i.Annotations[appnet.ImportedName], i.Name)}
	taken := false
	for _, g := range v.Lattice.TargetGroups() {
		tags := v.Lattice.Tags(*g.Arn)
		named := tags[appnet.SourceTypeTag] == "ServiceExport" && taggedService(tags) == export &&
			cmp.Or(a[appnet.ImportedVPC], *g.Config.VpcIdentifier) == *g.Config.VpcIdentifier && cmp.Or(a[appnet.ImportedCluster], tags[appnet.ClusterNameTag]) == tags[appnet.ClusterNameTag]
		if arn := a[appnet.ImportedGroup]; arn != "" {
			named = arn == *g.Arn && a[appnet.ImportedName]+a[appnet.ImportedVPC]+a[appnet.ImportedCluster] == ""
		}
		usable := (r.kind == "TLSRoute") == (g.Config.Protocol == types.TargetGroupProtocolTcp) && (r.kind != "GRPCRoute" || g.Config.ProtocolVersion != types.TargetGroupProtocolVersionHttp1)
		if named && usable && g.Status == types.TargetGroupStatusActive && !v.withdrawn(g, tags) {
			groups, taken = append(groups, g), taken || len(g.ServiceArns) > 0 && g.ServiceArns[0] != aws.ToString(service.Arn)
		}
	}
	return groups, len(groups) > 0 && !taken
}

// withdrawn reports whether a group is of an export of ours that no longer asks for it.
// One that is in use stays while a quota keeps its successor from being created.
func (v *review) withdrawn(g lattice.TargetGroup, tags map[string]string) bool {
	source := v.sourceOf(tags)
	if !strings.HasPrefix(source, "ServiceExport ") || v.justified.Has(source) && len(g.ServiceArns) > 0 {
		return false
	}
	needs, legible := v.exportNeeds(kube.Stored[*v1alpha1.ServiceExport](v.Server, taggedService(tags)))
	return legible && !slices.ContainsFunc(needs, func(n groupNeed) bool { return v.hasShape(g, n) })
}

// checkRouteShortage finds a route's condition HealthyTargets that has outlived its cause.
func (v *review) checkRouteShortage(conditions []metav1.Condition) string {
	c := meta.FindStatusCondition(conditions, healthyTargets)
	if c == nil {
		return ""
	}
	namedAndEmpty := func(g lattice.TargetGroup) bool {
		inGroup := func(t lattice.Target) bool { return t.Status != types.TargetStatusDraining }
		return strings.Contains(c.Message, *g.Name) && !slices.ContainsFunc(v.Lattice.Targets(g), inGroup)
	}
	if c.Reason == noTargets && slices.ContainsFunc(v.Lattice.TargetGroups(), namedAndEmpty) {
		return ""
	}
	return fmt.Sprintf("its groups are as they should be, but it reports %s: %s", c.Reason, c.Message)
}
