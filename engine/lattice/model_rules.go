package lattice

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	grant "sigs.k8s.io/gateway-api/apis/v1beta1"

	"github.com/towtank/towtank/engine/api/appnet"
)

// Lattice's limits on a rule.
const maxPriority, maxWeight, maxShares = 2000, 999, 10

// A ruleModel is one match of a route's rule.
type ruleModel struct {
	priority int32
	match    types.RuleMatch
	// requests is the same match, in the form in which matches are compared.
	requests match
	// shares has the valid backends. With none, the rule answers 500.
	shares []share
	// guarded is that of [routeRule].
	guarded bool
}

// A share is a weight for one of the model's groups, or else for an import.
type share struct {
	group    groupKey
	imported *importModel
	weight   int32
}

// A rankedMatch has the priority that its rule's annotation asks for, or 0.
type rankedMatch struct {
	match
	asked   int32
	shares  []share
	guarded bool
}

// orderedRules returns the rules by priority. Those with an annotation come first,
// and the others count on from the last of them.
func (b *builder) orderedRules() (all []ruleModel) {
	var ranked []rankedMatch
	for i, r := range b.rules {
		asked := b.askedPriority(i)
		shares := b.shares(i, r)
		if r.guarded {
			shares = nil
		}
		for _, m := range r.matches {
			ranked = append(ranked, rankedMatch{m, asked, shares, r.guarded})
		}
	}
	slices.SortStableFunc(ranked, func(x, y rankedMatch) int {
		order := cmp.Or(trueFirst(x.asked > 0, y.asked > 0), cmp.Compare(x.asked, y.asked))
		if order == 0 && b.opts.FollowSpec {
			return x.precedes(y.match)
		}
		return order
	})
	var priority int32
	seen := sets.New[string]()
	for _, r := range ranked {
		for _, m := range b.latticeMatches(r.match) {
			test := m.toLattice(b.opts.FollowSpec)
			if seen.Has(describeMatch(test)) {
				continue // No request would get this far.
			}
			seen.Insert(describeMatch(test))
			if priority = max(priority+1, r.asked); priority > maxPriority {
				b.unsupported = append(b.unsupported, fmt.Sprintf("spec.rules: Lattice has no priority above %d; lower those of the annotations", maxPriority))
				return all
			}
			requests, _ := matchFromLattice(test) // It was made from a match.
			all = append(all, ruleModel{priority: priority, match: test, requests: requests, shares: r.shares, guarded: r.guarded})
		}
	}
	return all
}

// latticeMatches returns the matches that Lattice needs for one of the route's.
func (b *builder) latticeMatches(m match) []match {
	if b.opts.FollowSpec && b.kind == httpRoute {
		return m.bySegment()
	}
	return []match{m}
}

func (b *builder) askedPriority(rule int) int32 {
	name := fmt.Sprintf(appnet.RulePriority, rule)
	text := b.annotation(name)
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if text != "" && (err != nil || n < 1 || n > maxPriority) {
		b.refuseAnnotation(name, "a priority is a number from 1 to %d; this is %q", maxPriority, text)
		return 0
	}
	return int32(n)
}

// shares resolves a rule's backends, and leaves out those that are not valid.
func (b *builder) shares(rule int, r routeRule) (all []share) {
	if len(r.backends) > maxShares {
		b.unsupported = append(b.unsupported, fmt.Sprintf("spec.rules[%d].backendRefs: Lattice forwards to at most %d", rule, maxShares))
	}
	for _, ref := range r.backends[:min(len(r.backends), maxShares)] {
		if s, invalid := b.resolve(ref); invalid != nil {
			b.model.unresolved = cmp.Or(b.model.unresolved, invalid)
		} else {
			s.weight = ptr.Deref(ref.Weight, 1)
			all = append(all, s)
			if s.imported != nil && !slices.Contains(b.imported, *s.imported) {
				b.imported = append(b.imported, *s.imported)
			}
		}
	}
	return all
}

func (b *builder) resolve(ref gateway.BackendRef) (s share, invalid *cause) {
	switch to := b.backend(ref); {
	case to.kind != serviceKind && to.kind != importKind:
		return s, because(gateway.RouteReasonInvalidKind, "%s", to.kind)
	case b.opts.FollowSpec && to.Namespace != b.Namespace && !granted(b.grants, b.sourceKey, to):
		return s, because(gateway.RouteReasonRefNotPermitted, "no ReferenceGrant in namespace %s lets this route use %s %s; create one", to.Namespace, to.kind, to.Name)
	case to.kind == serviceKind && b.services[to.key] != nil:
		s.group, invalid = b.routeGroup(b.services[to.key], ref.Port)
	case to.kind == importKind && b.imports[to.key] != nil:
		s.imported, invalid = importOf(b.imports[to.key], ptr.Deref(ref.Port, 0))
	default:
		invalid = because(gateway.RouteReasonBackendNotFound, "backendRef name: %s", to.Name)
	}
	return s, invalid
}

// granted reports whether a route may use a backend of another namespace.
func granted(grants []grant.ReferenceGrant, route sourceKey, to reference) bool {
	from := gateway.ReferenceGrantFrom{Group: gateway.GroupName, Kind: gateway.Kind(route.kind), Namespace: gateway.Namespace(route.Namespace)}
	return slices.ContainsFunc(grants, func(g grant.ReferenceGrant) bool {
		return g.Namespace == to.Namespace && slices.Contains(g.Spec.From, from) && slices.ContainsFunc(g.Spec.To, func(t gateway.ReferenceGrantTo) bool {
			return t.Kind == to.kind && (t.Group == "" || t.Kind == importKind && t.Group == appnet.Group) && (t.Name == nil || string(*t.Name) == to.Name)
		})
	})
}
