package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
)

// Lattice's limits on a rule.
const (
	MaxPriority = 2000
	MaxBackends = 10
)

// Reasons for which a ServiceImport is not resolved, beyond those of Gateway API.
const (
	ReasonInvalidExternal   = "InvalidExternalTargetGroup"
	reasonImportAnnotations = "ConflictingServiceImportAnnotations"
)

// A Rule is a desired Lattice rule. A route's rule needs one for each of its matches.
type Rule struct {
	Priority int32
	Match    types.RuleMatch
	// Requests is the same match, in the form in which matches are compared.
	Requests Match
	// Backends has only the valid backends. If it is empty, the rule answers 500.
	Backends []WeightedBackend
	// FailClosed says that the route's rule has an auth or custom filter, which Lattice cannot run.
	// The rule then answers 500, so that no request bypasses the filter.
	FailClosed bool
}

// A WeightedBackend is one of the desired target groups, or else a ServiceImport.
type WeightedBackend struct {
	Group  GroupKey
	Import *Import
	Weight int32
}

// An Import says which existing target groups a ServiceImport can stand for.
type Import struct {
	Name string
	// ARN, if set, names the group, and the other fields do not count.
	ARN          string
	Export       client.ObjectKey
	VPC, Cluster string
	// Port is the backendRef's port, or 0. It only chooses among the groups of one ServiceExport.
	Port int32
}

// orderedRules returns the rules by priority. Those whose priority is set by
// an annotation come first, and the others count on from the last of them.
func (b *builder) orderedRules() (all []Rule) {
	var candidates []Rule // Their priority is the annotation's, or 0.
	for i, r := range b.rules {
		rule := Rule{Priority: b.annotatedPriority(i), Backends: b.resolveBackends(i, r), FailClosed: r.failClosed}
		if r.failClosed {
			rule.Backends = nil
		}
		for _, m := range r.matches {
			rule.Requests = m
			candidates = append(candidates, rule)
		}
	}
	slices.SortStableFunc(candidates, func(x, y Rule) int {
		order := cmp.Or(TrueFirst(x.Priority > 0, y.Priority > 0), cmp.Compare(x.Priority, y.Priority))
		if order == 0 && b.opts.FollowSpec {
			return x.Requests.comparePrecedence(y.Requests)
		}
		return order
	})
	var priority int32
	seen := sets.New[string]()
	for _, r := range candidates {
		for _, m := range b.latticeMatches(r.Requests) {
			match := m.toLattice(b.opts.FollowSpec)
			if seen.Has(DescribeMatch(match)) {
				continue // No request would get this far.
			}
			seen.Insert(DescribeMatch(match))
			priority = max(priority+1, r.Priority)
			if priority > MaxPriority {
				b.rejectf("spec.rules: Lattice has no priority above %d; lower those of the annotations", MaxPriority)
				return all
			}
			requests, _ := MatchFromLattice(match) // It was made from a Match.
			all = append(all, Rule{Priority: priority, Match: match, Requests: requests, Backends: r.Backends, FailClosed: r.FailClosed})
		}
	}
	return all
}

// latticeMatches returns the matches that Lattice needs for one match of the route.
func (b *builder) latticeMatches(m Match) []Match {
	if b.opts.FollowSpec && b.Kind == HTTPRouteKind {
		return m.bySegment()
	}
	return []Match{m}
}

func (b *builder) annotatedPriority(rule int) int32 {
	name := fmt.Sprintf(appnet.RulePriority, rule)
	text := b.Annotation(name)
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if text != "" && (err != nil || n < 1 || n > MaxPriority) {
		b.rejectf("annotation %s: a priority is a number from 1 to %d; this is %q", name, MaxPriority, text)
		return 0
	}
	return int32(n)
}

// resolveBackends returns a rule's valid backends, and records the first invalid one in [Desired.Unresolved].
func (b *builder) resolveBackends(index int, r routeRule) (all []WeightedBackend) {
	if len(r.backends) > MaxBackends {
		b.rejectf("spec.rules[%d].backendRefs: Lattice forwards to at most %d", index, MaxBackends)
	}
	for _, ref := range r.backends[:min(len(r.backends), MaxBackends)] {
		backend, invalid := b.resolveBackend(ref)
		if invalid != nil {
			b.desired.Unresolved = cmp.Or(b.desired.Unresolved, invalid)
			continue
		}
		all = append(all, backend)
		if backend.Import != nil {
			b.desired.Imports = appendIfNew(b.desired.Imports, *backend.Import)
		}
	}
	return all
}

func (b *builder) resolveBackend(ref gateway.BackendRef) (backend WeightedBackend, invalid *Problem) {
	backend.Weight = ptr.Deref(ref.Weight, 1)
	to := b.backend(ref)
	switch {
	case to.Kind != ServiceKind && to.Kind != ImportKind:
		invalid = Problemf(gateway.RouteReasonInvalidKind, "%s", to.Kind)
	case !b.opts.MayUseBackend(b.Grants, b.Ref, to):
		invalid = Problemf(gateway.RouteReasonRefNotPermitted, "no ReferenceGrant in namespace %s lets this route use %s %s; create one", to.Namespace, to.Kind, to.Name)
	case to.Kind == ServiceKind && b.Services[to.ObjectKey] != nil:
		backend.Group, invalid = b.addRouteGroup(b.Services[to.ObjectKey], ptr.Deref(ref.Port, 0))
	case to.Kind == ImportKind && b.Imports[to.ObjectKey] != nil:
		backend.Import, invalid = parseImport(b.Imports[to.ObjectKey], ptr.Deref(ref.Port, 0))
	default:
		invalid = Problemf(gateway.RouteReasonBackendNotFound, "backendRef name: %s", to.Name)
	}
	return backend, invalid
}

// MayUseBackend reports whether a route needs no ReferenceGrant for a backend, or has one.
func (o Options) MayUseBackend(grants []*grant.ReferenceGrant, route, backend Ref) bool {
	return !o.FollowSpec || backend.Namespace == route.Namespace ||
		Granted(grants, route, backend, corev1.GroupName) || backend.Kind == ImportKind && Granted(grants, route, backend, appnet.Group)
}

func parseImport(object *v1alpha1.ServiceImport, number int32) (*Import, *Problem) {
	a := object.Annotations
	i := &Import{
		Name: object.Name, ARN: a[appnet.ImportedGroup], VPC: a[appnet.ImportedVPC], Cluster: a[appnet.ImportedCluster], Port: number,
		Export: client.ObjectKey{Namespace: object.Namespace, Name: cmp.Or(a[appnet.ImportedName], object.Name)},
	}
	switch {
	case i.ARN == "":
	case a[appnet.ImportedName]+i.VPC+i.Cluster != "":
		return nil, Problemf(reasonImportAnnotations, "ServiceImport %s has the annotation %s, and others that choose an export; remove either", i.Name, appnet.ImportedGroup)
	case !strings.HasPrefix(i.ARN, "arn:") || !strings.Contains(i.ARN, ":vpc-lattice:") || !strings.Contains(i.ARN, ":targetgroup/tg-"):
		return nil, Problemf(ReasonInvalidExternal, "ServiceImport %s names %q, which is not the ARN of a Lattice target group", i.Name, i.ARN)
	}
	return i, nil
}
