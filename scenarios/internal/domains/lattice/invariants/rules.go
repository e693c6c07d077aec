package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks where a route's service sends requests.

func (v *review) checkBackends(r *route, service lattice.Service, resolved metav1.Condition) string {
	valid := true
	certain := true
	for _, ref := range r.backends {
		if want, isService := v.desiredGroupFor(r, ref); isService {
			if _, problem := v.findGroups(want); problem != "" {
				return problem
			}
			continue
		}
		groups, must := v.imported(r, ref, service)
		if len(groups) == 0 {
			valid = false
		} else if !must {
			certain = false
		}
	}
	if valid && !certain {
		return ""
	}
	return expectCondition(resolved, "ResolvedRefs", valid)
}

// noteRoutedServices finds the Services of the rules that give some weight to the route's own groups.
func (v *review) noteRoutedServices(r *route, service lattice.Service) {
	own := map[string]client.ObjectKey{}
	for _, g := range v.Lattice.TargetGroups() {
		if tags := v.Lattice.Tags(*g.Arn); v.sourceOf(tags) == r.String() {
			own[*g.Id] = taggedService(tags)
		}
	}
	for _, l := range v.Lattice.Listeners(service) {
		for _, rule := range v.Lattice.Rules(l) {
			weighted := check.Without(forwardsOf(rule.Action), func(s types.WeightedTargetGroup) bool { return own[*s.TargetGroupIdentifier] == client.ObjectKey{} })
			for _, s := range weighted {
				backend := kube.Stored[*corev1.Service](v.Server, own[*s.TargetGroupIdentifier])
				if backend != nil && slices.ContainsFunc(weighted, func(s types.WeightedTargetGroup) bool { return *s.Weight > 0 }) {
					v.routedServices.Insert(backend.UID)
				}
			}
		}
	}
}

func (v *review) checkListeners(r *route, parents []parent, service lattice.Service) string {
	wanted := map[int32]string{}
	for _, p := range parents {
		for _, l := range p.listeners {
			wanted[l.Port] = cmp.Or(wanted[l.Port], strings.Replace(string(l.Protocol), "TLS", "TLS_PASSTHROUGH", 1))
		}
	}
	listeners := v.Lattice.Listeners(service)
	if r.kind == "TLSRoute" && len(listeners) == 0 && v.checkAction(r, r.backends, service, nil) == "" {
		v.noteObstacle(r.String(), "needs a backend")
		return ""
	}
	for _, l := range listeners {
		if wanted[*l.Port] != string(l.Protocol) {
			return fmt.Sprintf("its service should not listen for %s on port %d", l.Protocol, *l.Port)
		}
		if problem := v.checkRules(r, service, l); problem != "" {
			return fmt.Sprintf("on port %d, %s", *l.Port, problem)
		}
	}
	if len(listeners) != len(wanted) {
		return fmt.Sprintf("its service has %d of %d listeners", len(listeners), len(wanted))
	}
	return ""
}

// checkRules sends a request for each of the route's matches, and one for each of the listener's rules.
func (v *review) checkRules(r *route, service lattice.Service, l lattice.Listener) string {
	if r.approximate {
		return v.checkFilters(r, service)
	}
	rules := v.Lattice.Rules(l)
	bySpec := v.Settings().Lattice.FollowSpec
	var requests []lattice.Request
	for _, c := range r.matches {
		requests = append(requests, c.Request)
		// Requests alone would not miss a rule that has the same action as a broader rule.
		hasRule := func(exact bool) bool {
			return slices.ContainsFunc(rules[:len(rules)-1], func(rule lattice.Rule) bool {
				_, isExact := simplestRequest(rule.Match)
				return c.resembles(rule) && isExact == exact
			})
		}
		// A prefix that ends at a segment needs an exact rule too, for the path itself.
		segment := strings.TrimSuffix(c.Path, "/")
		needsExact := c.exact || bySpec && r.kind == "HTTPRoute" && segment != "" && len(segment) < 200
		if r.kind != "TLSRoute" && (!hasRule(c.exact) || needsExact && !hasRule(true)) {
			return "there is no rule for " + c.Path
		}
	}
	for _, rule := range rules[:len(rules)-1] {
		request, exact := simplestRequest(rule.Match)
		requests = append(requests, request)
		if !exact {
			request.Path += "x"
			requests = append(requests, request)
		}
		if !slices.ContainsFunc(r.matches, func(c routeMatch) bool { return c.resembles(rule) }) {
			return fmt.Sprintf("the rule of priority %d is none of the route's", *rule.Priority)
		}
	}
	for _, request := range requests {
		request.Port = *l.Port
		result, _ := v.Lattice.Route(*service.Name, request) // The service is active, and has the port.
		rule := rules[slices.IndexFunc(rules, func(rule lattice.Rule) bool { return *rule.IsDefault || *rule.Priority == result.Priority })]
		matched := slices.ContainsFunc(r.matches, func(c routeMatch) bool { return c.accepts(request, bySpec && r.kind == "HTTPRoute") })
		problem := ""
		if r.kind != "TLSRoute" && matched == *rule.IsDefault {
			problem = fmt.Sprintf("should match a rule: %t", matched)
		} else if matched {
			backends := r.winner(request, bySpec).backends
			unfit := l.Protocol == types.ListenerProtocolHttp && slices.ContainsFunc(backends, func(ref gateway.BackendRef) bool { return v.mayNeedHTTPS(r, ref) })
			if !unfit || !saysRefused(r) { // Otherwise the rule may be as it was.
				problem = v.checkAction(r, backends, service, forwardsOf(rule.Action))
			}
		}
		if problem != "" {
			return fmt.Sprintf("a request for %s %s %s", cmp.Or(request.Method, http.MethodGet), request.Path, problem)
		}
	}
	return ""
}

func (c routeMatch) resembles(rule lattice.Rule) bool {
	request, _ := simplestRequest(rule.Match)
	return strings.TrimRight(c.Path, "/") == strings.TrimRight(request.Path, "/") && c.Method == request.Method && len(c.Header) == len(request.Header)
}

func simplestRequest(match types.RuleMatch) (request lattice.Request, exact bool) {
	m := match.(*types.RuleMatchMemberHttpMatch).Value
	request = lattice.Request{Method: aws.ToString(m.Method), Path: "/", Header: http.Header{}}
	for _, h := range m.HeaderMatches {
		if value, is := h.Match.(*types.HeaderMatchTypeMemberExact); is {
			request.Header.Set(*h.Name, value.Value)
		}
	}
	switch p := ptr.Deref(m.PathMatch, types.PathMatch{}).Match.(type) {
	case *types.PathMatchTypeMemberExact:
		request.Path = p.Value
		exact = true
	case *types.PathMatchTypeMemberPrefix:
		request.Path = p.Value
	}
	return request, exact
}

// checkAction compares a rule's weighted target groups with backends: the same groups, in the same proportions.
func (v *review) checkAction(r *route, backends []gateway.BackendRef, service lattice.Service, weighted []types.WeightedTargetGroup) string {
	got, want := map[string]float64{}, map[string]float64{}
	var gotSum, wantSum float64
	for _, s := range weighted {
		got[*s.TargetGroupIdentifier] += float64(*s.Weight)
		gotSum += float64(*s.Weight)
	}
	for _, ref := range backends {
		groups, must := v.imported(r, ref, service)
		if want, isService := v.desiredGroupFor(r, ref); isService {
			groups, _ = v.findGroups(want)
			must = true
		}
		groups = check.Without(groups, func(g lattice.TargetGroup) bool { return got[*g.Id] == 0 })
		switch {
		case *ref.Weight == 0:
		case len(groups) > 0:
			// Groups that look alike count as one.
			for _, alike := range groups[1:] {
				got[*groups[0].Id] += got[*alike.Id]
				delete(got, *alike.Id)
			}
			want[*groups[0].Id] += float64(*ref.Weight)
			wantSum += float64(*ref.Weight)
		case must:
			return fmt.Sprintf("cannot reach %s %s", *ref.Kind, ref.Name)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(got)) {
		if got[id] > 0 && (want[id] == 0 || math.Abs(got[id]/gotSum-want[id]/wantSum) > 0.01) {
			return fmt.Sprintf("goes to %s with a weight of %g in %g, which the route does not ask for", id, got[id], gotSum)
		}
	}
	return ""
}
