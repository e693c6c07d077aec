package invariants

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
)

// This file checks ServiceExports, and the routes that use them through ServiceImports.

func isExported(e *v1alpha1.ServiceExport) bool {
	return e != nil && e.DeletionTimestamp == nil && e.Annotations[appnet.Federation] == appnet.FederationLattice
}

// exportedGroups returns the target groups that an export needs. readable is false if its annotation of ports cannot be parsed.
func (d *domain) exportedGroups(e *v1alpha1.ServiceExport) (all []desiredGroup, readable bool) {
	if !isExported(e) {
		return nil, true
	}
	name := client.ObjectKeyFromObject(e)
	backend := client.ObjectKey{Namespace: e.Namespace, Name: cmp.Or(e.Annotations[appnet.ExportedService], e.Name)}
	want := desiredGroup{source: "ServiceExport " + name.String(), tagged: name, service: kube.Stored[*corev1.Service](d.Server, backend), port: 80}
	if want.service == nil {
		return nil, true
	}
	policy := d.policyOf("ServiceExport", name)
	if ofService := d.policyOf("Service", backend); policy == nil && ofService != nil {
		policy = &v1alpha1.TargetGroupPolicy{Spec: v1alpha1.TargetGroupPolicySpec{HealthCheck: ofService.Spec.HealthCheck}}
	}
	for _, entry := range e.Spec.ExportedPorts {
		want.port = entry.Port
		want.ports = []int32{entry.Port}
		all = append(all, want.withPolicy(policy, string(entry.RouteType)+"Route"))
	}
	if len(all) > 0 {
		return all, true
	}
	for word := range strings.FieldsFuncSeq(e.Annotations[appnet.ExportedPorts], func(r rune) bool { return r == ',' || r == ' ' }) {
		number, err := strconv.ParseUint(word, 10, 16)
		if err != nil {
			return nil, false
		}
		want.ports = append(want.ports, int32(number))
	}
	return []desiredGroup{want.withPolicy(policy, "HTTPRoute")}, true
}

func (v *review) checkExport(e *v1alpha1.ServiceExport) string {
	if hasFinalizer := slices.Contains(e.Finalizers, appnet.ExportFinalizer); hasFinalizer != isExported(e) {
		return fmt.Sprintf("it is exported: %t; it has its finalizer: %t", isExported(e), hasFinalizer)
	}
	source := "ServiceExport " + client.ObjectKeyFromObject(e).String()
	desired, readable := v.exportedGroups(e)
	if !readable || strings.Contains(v.LastWarning(e), "ServiceQuotaExceeded") && v.atQuota() {
		v.leaveUnchecked(source)
		return expectMention(v.LastWarning(e), "Failed")
	}
	if isExported(e) && len(desired) == 0 {
		return expectMention(v.LastWarning(e), "BackendNotFound")
	}
	for _, want := range desired {
		v.routedServices.Insert(want.service.UID)
		if _, problem := v.findGroups(want); problem != "" {
			return problem
		}
	}
	if obstacles := v.obstacles[source]; len(obstacles) > 0 {
		return expectMention(v.LastWarning(e), obstacles...)
	}
	return ""
}

// imported returns the target groups that a ServiceImport can resolve to, and whether the route must use one of them.
func (v *review) imported(r *route, ref gateway.BackendRef, service lattice.Service) (groups []lattice.TargetGroup, must bool) {
	i := kube.Stored[*v1alpha1.ServiceImport](v.Server, r.keyOf(ref.Namespace, ref.Name))
	if *ref.Kind != "ServiceImport" || i == nil || !v.permitted(r, ref) {
		return nil, false
	}
	a := i.Annotations
	export := client.ObjectKey{Namespace: i.Namespace, Name: cmp.Or(i.Annotations[appnet.ImportedName], i.Name)}
	usedElsewhere := false
	for _, g := range v.Lattice.TargetGroups() {
		tags := v.Lattice.Tags(*g.Arn)
		named := tags[appnet.SourceTypeTag] == "ServiceExport" && taggedService(tags) == export &&
			cmp.Or(a[appnet.ImportedVPC], *g.Config.VpcIdentifier) == *g.Config.VpcIdentifier && cmp.Or(a[appnet.ImportedCluster], tags[appnet.ClusterNameTag]) == tags[appnet.ClusterNameTag]
		if arn := a[appnet.ImportedGroup]; arn != "" {
			named = arn == *g.Arn && a[appnet.ImportedName]+a[appnet.ImportedVPC]+a[appnet.ImportedCluster] == ""
		}
		usable := (r.kind == "TLSRoute") == (g.Config.Protocol == types.TargetGroupProtocolTcp) && (r.kind != "GRPCRoute" || g.Config.ProtocolVersion != types.TargetGroupProtocolVersionHttp1)
		if named && usable && g.Status == types.TargetGroupStatusActive && !v.withdrawn(g, tags) {
			groups = append(groups, g)
			usedElsewhere = usedElsewhere || len(g.ServiceArns) > 0 && g.ServiceArns[0] != aws.ToString(service.Arn)
		}
	}
	return groups, len(groups) > 0 && !usedElsewhere
}

// withdrawn reports whether a target group was made for a ServiceExport of this cluster that no longer asks for it.
// A group that is in use stays while a quota keeps its successor from being created.
func (v *review) withdrawn(g lattice.TargetGroup, tags map[string]string) bool {
	source := v.sourceOf(tags)
	if !strings.HasPrefix(source, "ServiceExport ") || v.needed.Has(source) && len(g.ServiceArns) > 0 {
		return false
	}
	desired, readable := v.exportedGroups(kube.Stored[*v1alpha1.ServiceExport](v.Server, taggedService(tags)))
	return readable && !slices.ContainsFunc(desired, func(want desiredGroup) bool { return v.sameIdentity(g, want) })
}
