package model

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// A Match is a test of a request that one Lattice rule can make.
type Match struct {
	// path is a prefix, unless exact is set.
	path, method string
	exact        bool
	headers      []header
	// widened says that it takes more requests than the route's match, of which Lattice can test only a part.
	widened bool
}

type header struct{ name, value string }

func matchAll() Match { return Match{path: "/"} }

// addHeader keeps only the first header of each name, as Gateway API requires.
func (m *Match) addHeader(name, value string) {
	if !slices.ContainsFunc(m.headers, func(h header) bool { return strings.EqualFold(h.name, name) }) {
		m.headers = append(m.headers, header{name, value})
	}
}

// bySegment returns the matches that make a prefix end at a path segment. Lattice's own prefix is a plain string test.
func (m Match) bySegment() []Match {
	trimmed := strings.TrimSuffix(m.path, "/")
	if m.exact || m.widened || trimmed == "" || len(trimmed) >= maxMatchText {
		return []Match{m}
	}
	whole, below := m, m
	whole.path = trimmed
	whole.exact = true
	below.path = trimmed + "/"
	return []Match{whole, below}
}

// comparePrecedence orders matches as Gateway API does.
func (m Match) comparePrecedence(other Match) int {
	return cmp.Or(TrueFirst(m.exact, other.exact), cmp.Compare(len(other.path), len(m.path)),
		TrueFirst(m.method != "", other.method != ""), TrueFirst(m.widened, other.widened), cmp.Compare(len(other.headers), len(m.headers)))
}

// TrueFirst is a comparison that sorts true before false.
func TrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// Includes reports whether the match takes every request that another does.
func (m Match) Includes(other Match) bool {
	missing := func(h header) bool {
		return !slices.ContainsFunc(other.headers, func(o header) bool { return strings.EqualFold(o.name, h.name) && o.value == h.value })
	}
	switch {
	case m.method != "" && m.method != other.method, slices.ContainsFunc(m.headers, missing):
		return false
	case m.exact:
		return other.exact && other.path == m.path
	default:
		return strings.HasPrefix(other.path, m.path)
	}
}

// Overlaps reports whether two matches may take the same request.
func (m Match) Overlaps(other Match) bool {
	contradicted := func(h header) bool {
		return slices.ContainsFunc(other.headers, func(o header) bool { return strings.EqualFold(o.name, h.name) && !strings.EqualFold(o.value, h.value) })
	}
	if m.method != "" && other.method != "" && m.method != other.method || slices.ContainsFunc(m.headers, contradicted) {
		return false
	}
	return m.path == other.path || !m.exact && strings.HasPrefix(other.path, m.path) || !other.exact && strings.HasPrefix(m.path, other.path)
}

func (m Match) toLattice(caseSensitiveHeaders bool) types.RuleMatch {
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

// MatchFromLattice converts the SDK's form. It reports false for a form that no route asks for.
func MatchFromLattice(from types.RuleMatch) (m Match, known bool) {
	given, isHTTP := from.(*types.RuleMatchMemberHttpMatch)
	if !isHTTP {
		return m, false
	}
	m = Match{path: "/", method: aws.ToString(given.Value.Method)}
	switch t := ptr.Deref(given.Value.PathMatch, types.PathMatch{}).Match.(type) {
	case *types.PathMatchTypeMemberExact:
		m.path = t.Value
		m.exact = true
	case *types.PathMatchTypeMemberPrefix:
		m.path = t.Value
	}
	for _, h := range given.Value.HeaderMatches {
		value, isExact := h.Match.(*types.HeaderMatchTypeMemberExact)
		if !isExact {
			return m, false
		}
		m.addHeader(aws.ToString(h.Name), value.Value)
	}
	return m, true
}

// SameMatch reports whether two matches make the same tests, in any order.
func SameMatch(a, b types.RuleMatch) bool { return DescribeMatch(a) == DescribeMatch(b) }

// DescribeMatch returns a text that is equal for equal matches, and only for those.
func DescribeMatch(m types.RuleMatch) string {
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
	p := ptr.Deref(given.Value.PathMatch, types.PathMatch{})
	switch t := p.Match.(type) {
	case *types.PathMatchTypeMemberExact:
		tests = append(tests, "path "+describeTest("is", t.Value, p.CaseSensitive))
	case *types.PathMatchTypeMemberPrefix:
		tests = append(tests, "path "+describeTest("begins", t.Value, p.CaseSensitive))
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

// Lattice's limits on a match.
const maxHeaders, maxHeaderName, maxMatchText = 5, 100, 200

// pathPunctuation is what a path may have beside letters and digits, according to Lattice's API model.
const pathPunctuation = "@:%_+.~#?&/=-"

const noPatterns = "Lattice has no regular expressions"

// withMatches gives a rule its matches. A match that Lattice cannot test is left out. If the rule fails
// closed, such a match is widened instead, because its requests must not fall through to another rule.
func withMatches[M any](o *Owner, rule routeRule, at *field.Path, given []M, convert func(*field.Path, M) Match) routeRule {
	if len(given) == 0 {
		rule.matches = []Match{matchAll()}
	}
	for i, g := range given {
		at := at.Child("matches").Index(i)
		m := convert(at, g)
		fits := o.checkLimits(at, m)
		switch {
		case rule.failClosed && !fits:
			rule.matches = append(rule.matches, m.widenedToLimits())
		case rule.failClosed, fits && !m.widened:
			rule.matches = append(rule.matches, m)
		case !fits:
			rule.omitted = append(rule.omitted, m)
		}
	}
	return rule
}

// checkLimits records each of Lattice's limits that a match exceeds.
func (o *Owner) checkLimits(at *field.Path, m Match) (fits bool) {
	const leftOut = ", so this match is left out"
	before := len(o.omissions)
	o.omitIf(len(m.path) > maxMatchText, at, fmt.Sprintf("Lattice matches paths of at most %d characters%s", maxMatchText, leftOut))
	o.omitIf(strings.ContainsFunc(m.path, invalidInPath), at, "Lattice matches paths of only letters, digits and "+pathPunctuation+leftOut)
	o.omitIf(len(m.headers) > maxHeaders, at.Child("headers"), fmt.Sprintf("Lattice matches at most %d headers%s", maxHeaders, leftOut))
	o.omitIf(slices.ContainsFunc(m.headers, header.tooLong), at.Child("headers"),
		fmt.Sprintf("Lattice matches names of at most %d characters, and values of at most %d%s", maxHeaderName, maxMatchText, leftOut))
	return len(o.omissions) == before
}

func invalidInPath(r rune) bool {
	alphanumeric := r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	return !alphanumeric && !strings.ContainsRune(pathPunctuation, r)
}

func (h header) tooLong() bool { return len(h.name) > maxHeaderName || len(h.value) > maxMatchText }

// widenedToLimits returns the narrowest match that Lattice can test, and that takes all of this one's requests.
func (m Match) widenedToLimits() Match {
	end := min(len(m.path), maxMatchText)
	if i := strings.IndexFunc(m.path[:end], invalidInPath); i >= 0 {
		end = i
	}
	m.exact = m.exact && end == len(m.path)
	m.path = m.path[:end]
	m.headers = slices.DeleteFunc(slices.Clone(m.headers), header.tooLong)
	m.headers = m.headers[:min(len(m.headers), maxHeaders)]
	m.widened = true
	return m
}

// widenIf handles a feature that Lattice cannot express. If the match uses it, widenIf rejects the route
// and marks the match as widened. It returns used.
func (o *Owner) widenIf(used bool, m *Match, at *field.Path, why string) bool {
	o.rejectIf(used, at, why)
	m.widened = m.widened || used
	return used
}

func (o *Owner) httpMatch(at *field.Path, given gateway.HTTPRouteMatch) Match {
	p := ptr.Deref(given.Path, gateway.HTTPPathMatch{})
	kind := ptr.Deref(p.Type, gateway.PathMatchPathPrefix)
	m := Match{path: ptr.Deref(p.Value, "/"), exact: kind == gateway.PathMatchExact, method: string(ptr.Deref(given.Method, ""))}
	if o.widenIf(!m.exact && kind != gateway.PathMatchPathPrefix, &m, at.Child("path", "type"), noPatterns) {
		m.path = literalPrefix(m.path)
	}
	o.widenIf(len(given.QueryParams) > 0, &m, at.Child("queryParams"), "Lattice does not match query parameters")
	for i, h := range given.Headers {
		isPattern := ptr.Deref(h.Type, gateway.HeaderMatchExact) != gateway.HeaderMatchExact
		if !o.widenIf(isPattern, &m, at.Child("headers").Index(i).Child("type"), noPatterns) {
			m.addHeader(string(h.Name), h.Value)
		}
	}
	return m
}

// literalPrefix returns what every path that matches a regular expression begins with.
func literalPrefix(pattern string) string {
	compiled, err := regexp.Compile(strings.TrimPrefix(pattern, "^"))
	if err != nil {
		return "/"
	}
	prefix, _ := compiled.LiteralPrefix()
	if !strings.HasPrefix(prefix, "/") {
		return "/"
	}
	return prefix
}

func (o *Owner) grpcMatch(at *field.Path, given gateway.GRPCRouteMatch) Match {
	m := Match{path: "/", method: http.MethodPost}
	call := ptr.Deref(given.Method, gateway.GRPCMethodMatch{})
	service, method := ptr.Deref(call.Service, ""), ptr.Deref(call.Method, "")
	o.widenIf(ptr.Deref(call.Type, gateway.GRPCMethodMatchExact) != gateway.GRPCMethodMatchExact, &m, at.Child("method", "type"), noPatterns)
	o.widenIf(service == "" && method != "", &m, at.Child("method", "service"), "Lattice cannot match a method without its service")
	if service != "" && !m.widened {
		m.path = "/" + service + "/" + method
		m.exact = method != ""
	}
	for i, h := range given.Headers {
		isPattern := ptr.Deref(h.Type, gateway.GRPCHeaderMatchExact) != gateway.GRPCHeaderMatchExact
		if !o.widenIf(isPattern, &m, at.Child("headers").Index(i).Child("type"), noPatterns) {
			m.addHeader(string(h.Name), h.Value)
		}
	}
	return m
}
