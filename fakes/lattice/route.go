package lattice

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
)

// A Request is what rules look at. Its path has no query.
type Request struct {
	Port         int32
	Method, Path string
	Header       http.Header
	// Signed says that it has a valid SigV4 signature.
	Signed bool
}

// A Fate lists the possible outcomes of one request.
type Fate struct {
	// Priority is the priority of the rule that matches, or 0 for the default rule.
	Priority int32
	// Targets are the addresses that can get the request, sorted.
	Targets []netip.AddrPort
	// Status is an answer that Lattice itself can give, or 0: a fixed response,
	// 403 from an auth policy, or 503 for a group with nowhere to send it.
	Status int
}

// Route tells what a service would do with a request now, from whichever network it came.
func (f *Fake) Route(service string, request Request) (fate Fate, err error) {
	rule, err := f.matchingRule(service, request)
	if err != nil {
		return fate, err
	}
	if !*rule.IsDefault {
		fate.Priority = *rule.Priority
	}
	if s, _ := f.ServiceNamed(service); !f.admits(s, request) {
		fate.Status = http.StatusForbidden
		return fate, nil
	}
	if fixed, is := rule.Action.(*types.RuleActionMemberFixedResponse); is {
		fate.Status = int(*fixed.Value.StatusCode)
		return fate, nil
	}
	for _, share := range forwards(rule.Action) {
		if weightOf(share) > 0 {
			routed := f.members[*share.TargetGroupIdentifier].routed()
			if fate.Targets = append(fate.Targets, routed...); len(routed) == 0 {
				fate.Status = http.StatusServiceUnavailable
			}
		}
	}
	if len(fate.Targets) == 0 {
		fate.Status = http.StatusServiceUnavailable
	}
	slices.SortFunc(fate.Targets, netip.AddrPort.Compare)
	fate.Targets = slices.Compact(fate.Targets)
	return fate, nil
}

// matchingRule returns the rule that decides a request.
func (f *Fake) matchingRule(service string, request Request) (Rule, error) {
	s, exists := f.ServiceNamed(service)
	if !exists {
		return Rule{}, fmt.Errorf("there is no Lattice service %s", service)
	} else if s.Status != types.ServiceStatusActive {
		return Rule{}, fmt.Errorf("the Lattice service %s is %s", service, s.Status)
	}
	listeners := f.Listeners(s)
	at := slices.IndexFunc(listeners, func(l Listener) bool { return *l.Port == request.Port })
	if at < 0 {
		return Rule{}, fmt.Errorf("the Lattice service %s has no listener on port %d", service, request.Port)
	}
	rules := f.Rules(listeners[at])
	return rules[slices.IndexFunc(rules, func(r Rule) bool { return *r.IsDefault || request.matches(r.Match) })], nil
}

// A test compares a request's text with a rule's.
type test func(given, wanted string) bool

func equal(given, wanted string) bool { return given == wanted }

// pathTest returns a path match's text and comparison. A prefix is a plain string prefix: /a matches /ab.
func pathTest(match types.PathMatchType) (string, test) {
	switch m := match.(type) {
	case *types.PathMatchTypeMemberExact:
		return m.Value, equal
	case *types.PathMatchTypeMemberPrefix:
		return m.Value, strings.HasPrefix
	default:
		return "", nil
	}
}

func headerTest(match types.HeaderMatchType) (string, test) {
	switch m := match.(type) {
	case *types.HeaderMatchTypeMemberExact:
		return m.Value, equal
	case *types.HeaderMatchTypeMemberPrefix:
		return m.Value, strings.HasPrefix
	case *types.HeaderMatchTypeMemberContains:
		return m.Value, strings.Contains
	default:
		return "", nil
	}
}

func (t test) passes(given, wanted string, caseSensitive *bool) bool {
	if !aws.ToBool(caseSensitive) {
		given, wanted = strings.ToLower(given), strings.ToLower(wanted)
	}
	return t(given, wanted)
}

func (r Request) matches(match types.RuleMatch) bool {
	m := match.(*types.RuleMatchMemberHttpMatch).Value
	if m.Method != nil && *m.Method != cmp.Or(r.Method, http.MethodGet) {
		return false
	}
	if m.PathMatch != nil {
		if wanted, t := pathTest(m.PathMatch.Match); !t.passes(cmp.Or(r.Path, "/"), wanted, m.PathMatch.CaseSensitive) {
			return false
		}
	}
	return !slices.ContainsFunc(m.HeaderMatches, func(h types.HeaderMatch) bool {
		wanted, t := headerTest(h.Match)
		return !t.passes(r.Header.Get(*h.Name), wanted, h.CaseSensitive)
	})
}
