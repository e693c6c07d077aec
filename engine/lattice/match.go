package lattice

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// Lattice's limits on a match.
const maxHeaders, maxMatchText = 5, 200

const noPatterns = "Lattice has no regular expressions"

// A match is a test of a request that one Lattice rule can make.
type match struct {
	// path is a prefix, unless exact.
	path, method string
	exact        bool
	headers      []header
}

type header struct{ name, value string }

func everything() match { return match{path: "/"} }

// matchesOf leaves out the matches that convert refuses.
func matchesOf[M any](s *source, rule *field.Path, given []M, convert func(*field.Path, M) match) (all []match) {
	if len(given) == 0 {
		return []match{everything()}
	}
	for i, g := range given {
		at, refused := rule.Child("matches").Index(i), len(s.unsupported)
		m := convert(at, g)
		s.refuse(len(m.path) > maxMatchText, at, fmt.Sprintf("Lattice matches paths of at most %d characters", maxMatchText))
		s.refuse(len(m.headers) > maxHeaders, at.Child("headers"), fmt.Sprintf("Lattice matches at most %d headers", maxHeaders))
		s.refuse(slices.ContainsFunc(m.headers, func(h header) bool { return len(h.value) > maxMatchText }),
			at.Child("headers"), fmt.Sprintf("Lattice matches values of at most %d characters", maxMatchText))
		if len(s.unsupported) == refused {
			all = append(all, m)
		}
	}
	return all
}

func (s *source) httpMatch(at *field.Path, given gateway.HTTPRouteMatch) match {
	p := ptr.Deref(given.Path, gateway.HTTPPathMatch{})
	kind := ptr.Deref(p.Type, gateway.PathMatchPathPrefix)
	m := match{path: ptr.Deref(p.Value, "/"), exact: kind == gateway.PathMatchExact, method: string(ptr.Deref(given.Method, ""))}
	s.refuse(!m.exact && kind != gateway.PathMatchPathPrefix, at.Child("path", "type"), noPatterns)
	s.refuse(len(given.QueryParams) > 0, at.Child("queryParams"), "Lattice does not match query parameters")
	for i, h := range given.Headers {
		s.refuse(ptr.Deref(h.Type, gateway.HeaderMatchExact) != gateway.HeaderMatchExact, at.Child("headers").Index(i).Child("type"), noPatterns)
		m.addHeader(string(h.Name), h.Value)
	}
	return m
}

func (s *source) grpcMatch(at *field.Path, given gateway.GRPCRouteMatch) match {
	m, call := match{path: "/", method: http.MethodPost}, ptr.Deref(given.Method, gateway.GRPCMethodMatch{})
	service, method := ptr.Deref(call.Service, ""), ptr.Deref(call.Method, "")
	s.refuse(ptr.Deref(call.Type, gateway.GRPCMethodMatchExact) != gateway.GRPCMethodMatchExact, at.Child("method", "type"), noPatterns)
	s.refuse(service == "" && method != "", at.Child("method", "service"), "Lattice cannot match a method without its service")
	if service != "" {
		m.path, m.exact = "/"+service+"/"+method, method != ""
	}
	for i, h := range given.Headers {
		s.refuse(ptr.Deref(h.Type, gateway.GRPCHeaderMatchExact) != gateway.GRPCHeaderMatchExact, at.Child("headers").Index(i).Child("type"), noPatterns)
		m.addHeader(string(h.Name), h.Value)
	}
	return m
}

// addHeader keeps only the first of each name, as Gateway API says.
func (m *match) addHeader(name, value string) {
	if !slices.ContainsFunc(m.headers, func(h header) bool { return strings.EqualFold(h.name, name) }) {
		m.headers = append(m.headers, header{name, value})
	}
}

// bySegment returns the matches that make a prefix end at a path segment. Lattice's own is a plain string test.
func (m match) bySegment() []match {
	trimmed := strings.TrimSuffix(m.path, "/")
	if m.exact || trimmed == "" {
		return []match{m}
	}
	whole, below := m, m
	whole.path, whole.exact, below.path = trimmed, true, trimmed+"/"
	return []match{whole, below}
}

// precedes orders matches by Gateway API's precedence.
func (m match) precedes(other match) int {
	return cmp.Or(trueFirst(m.exact, other.exact), cmp.Compare(len(other.path), len(m.path)),
		trueFirst(m.method != "", other.method != ""), cmp.Compare(len(other.headers), len(m.headers)))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

func (m match) toLattice(caseSensitiveHeaders bool) types.RuleMatch {
	out := types.HttpMatch{PathMatch: &types.PathMatch{CaseSensitive: new(true), Match: &types.PathMatchTypeMemberPrefix{Value: m.path}}}
	if m.exact {
		out.PathMatch.Match = &types.PathMatchTypeMemberExact{Value: m.path}
	}
	if m.method != "" {
		out.Method = &m.method
	}
	for _, h := range m.headers {
		out.HeaderMatches = append(out.HeaderMatches, types.HeaderMatch{
			Name: &h.name, CaseSensitive: &caseSensitiveHeaders, Match: &types.HeaderMatchTypeMemberExact{Value: h.value},
		})
	}
	return &types.RuleMatchMemberHttpMatch{Value: out}
}

// describeMatch gives equal matches, and only those, equal texts.
func describeMatch(m types.RuleMatch) string {
	given, isHTTP := m.(*types.RuleMatchMemberHttpMatch)
	if !isHTTP {
		return "an unknown match"
	}
	var tests []string
	for _, h := range given.Value.HeaderMatches {
		text := "an unknown test"
		switch t := h.Match.(type) {
		case *types.HeaderMatchTypeMemberExact:
			text = describeTest("is", t.Value, h.CaseSensitive)
		case *types.HeaderMatchTypeMemberPrefix:
			text = describeTest("begins", t.Value, h.CaseSensitive)
		case *types.HeaderMatchTypeMemberContains:
			text = describeTest("contains", t.Value, h.CaseSensitive)
		}
		tests = append(tests, "header "+strings.ToLower(aws.ToString(h.Name))+" "+text)
	}
	if method := aws.ToString(given.Value.Method); method != "" {
		tests = append(tests, "method "+method)
	}
	if p := given.Value.PathMatch; p != nil {
		switch t := p.Match.(type) {
		case *types.PathMatchTypeMemberExact:
			tests = append(tests, "path "+describeTest("is", t.Value, p.CaseSensitive))
		case *types.PathMatchTypeMemberPrefix:
			tests = append(tests, "path "+describeTest("begins", t.Value, p.CaseSensitive))
		}
	}
	slices.Sort(tests)
	return strings.Join(tests, ", ")
}

func describeTest(verb, value string, caseSensitive *bool) string {
	if aws.ToBool(caseSensitive) {
		return fmt.Sprintf("%s %q", verb, value)
	}
	return fmt.Sprintf("%s %q in any case", verb, value)
}
