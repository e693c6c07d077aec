package lattice

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
)

// Why an import is not resolved, beyond Gateway API's reasons.
const (
	reasonInvalidExternal   gateway.RouteConditionReason = "InvalidExternalTargetGroup"
	reasonExternalNotFound  gateway.RouteConditionReason = "ExternalTargetGroupNotFound"
	reasonImportAnnotations gateway.RouteConditionReason = "ConflictingServiceImportAnnotations"
	reasonBackendInUse      gateway.RouteConditionReason = "BackendInUse"
)

// An importModel says which target groups an import can stand for.
type importModel struct {
	name string
	// arn, if set, is all that counts.
	arn          string
	export       key
	vpc, cluster string
	// port is the backendRef's, or 0. It only chooses among an export's groups.
	port int32
}

func importOf(i *v1alpha1.ServiceImport, number int32) (*importModel, *cause) {
	a := i.Annotations
	m := &importModel{
		name: i.Name, arn: a[appnet.ImportedGroup], vpc: a[appnet.ImportedVPC], cluster: a[appnet.ImportedCluster], port: number,
		export: key{Namespace: i.Namespace, Name: cmp.Or(a[appnet.ImportedName], i.Name)},
	}
	switch {
	case m.arn == "":
	case a[appnet.ImportedName]+m.vpc+m.cluster != "":
		return nil, because(reasonImportAnnotations, "ServiceImport %s has the annotation %s, and others that choose an export; remove either", i.Name, appnet.ImportedGroup)
	case !strings.HasPrefix(m.arn, "arn:") || !strings.Contains(m.arn, ":vpc-lattice:") || !strings.Contains(m.arn, ":targetgroup/tg-"):
		return nil, because(reasonInvalidExternal, "ServiceImport %s names %q, which is not the ARN of a Lattice target group", i.Name, m.arn)
	}
	return m, nil
}

// covers reports whether a group is one that the import names, whatever its state.
func (m importModel) covers(g group) bool {
	if m.arn != "" {
		return g.arn == m.arn
	}
	return g.tags.source() == sourceKey{serviceExport, m.export} && cmp.Or(m.vpc, g.vpc) == g.vpc && (m.cluster == "" || m.cluster == g.tags[appnet.ClusterNameTag])
}

// suits reports whether a kind of route can forward to a group.
func suits(kind sourceKind, g group) bool {
	return (kind == tlsRoute) == (g.protocol == types.TargetGroupProtocolTcp) && (kind != grpcRoute || g.version != types.TargetGroupProtocolVersionHttp1)
}

// choose returns the import's group for a route, whose service has that ARN, if any.
func (m importModel) choose(groups []group, kind sourceKind, service string) (group, *cause) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return !m.covers(g) || !g.usable() || g.claim == retired })
	fitting := slices.DeleteFunc(slices.Clone(groups), func(g group) bool {
		// A cluster makes a second group for a port only to replace the first.
		return !suits(kind, g) || g.claim != wanted && slices.ContainsFunc(groups, func(newer group) bool {
			return newer.vpc == g.vpc && newer.tags[appnet.ClusterNameTag] == g.tags[appnet.ClusterNameTag] && newer.port == g.port &&
				suits(kind, newer) && newer.status == types.TargetGroupStatusActive && newer.created.After(g.created)
		})
	})
	switch {
	case len(fitting) > 0:
	case m.arn != "" && len(groups) > 0:
		return group{}, because(reasonInvalidExternal, "ServiceImport %s names a target group whose protocol a %s cannot use", m.name, kind)
	case m.arn != "":
		return group{}, because(reasonExternalNotFound, "ServiceImport %s names the target group %s, which does not exist; correct its annotation", m.name, m.arn)
	default:
		return group{}, because(gateway.RouteReasonBackendNotFound, "backendRef name: %s has no target group for a %s; export %s from some cluster of the account", m.name, kind, m.export)
	}
	plain := func(g group) bool { return (g.version == types.TargetGroupProtocolVersionGrpc) == (kind == grpcRoute) }
	g := slices.MinFunc(fitting, func(a, b group) int {
		return cmp.Or(trueFirst(a.port == m.port, b.port == m.port), trueFirst(a.usedBy(service), b.usedBy(service)),
			trueFirst(plain(a), plain(b)), cmp.Compare(a.port, b.port), a.created.Compare(b.created), cmp.Compare(a.id, b.id))
	})
	if g.user != "" && g.user != service {
		return g, because(reasonBackendInUse, "ServiceImport %s stands for target group %s, which service %s uses; Lattice lets a group serve only one, so export it again under another name",
			m.name, g.name, path.Base(g.user))
	}
	return g, nil
}
