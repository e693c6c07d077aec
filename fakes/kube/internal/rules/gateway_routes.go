package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// This file has the defaults of Gateway API's routes, and the validation that users commonly run into.
// The insides of filters and timeouts are not checked.

var (
	headerName  = regexp.MustCompile("^[-A-Za-z0-9!#$%&'*+.^_`|~]+$")
	plainPath   = regexp.MustCompile(`^/([-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*$`)
	uncleanPath = regexp.MustCompile(`//|/\.\.?(/|$)|%2[fF]`)
	grpcService = regexp.MustCompile(`^\.?[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
	grpcMethod  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func defaultParents(spec *gateway.CommonRouteSpec) {
	for i := range spec.ParentRefs {
		orDefault(&spec.ParentRefs[i].Group, new(gateway.Group(gateway.GroupName)))
		orDefault(&spec.ParentRefs[i].Kind, new(gateway.Kind("Gateway")))
	}
}

func defaultReference(ref *gateway.BackendObjectReference) {
	orDefault(&ref.Group, new(gateway.Group))
	orDefault(&ref.Kind, new(gateway.Kind("Service")))
}

func defaultBackend(ref *gateway.BackendRef) {
	defaultReference(&ref.BackendObjectReference)
	orDefault(&ref.Weight, new(int32(1)))
}

func (c *errorList) parents(refs []gateway.ParentReference) {
	c.atMost(len(refs), 32, specPath.Child("parentRefs"))
	for i, ref := range refs {
		at := specPath.Child("parentRefs").Index(i)
		c.reference(*ref.Group, *ref.Kind, ref.Namespace, ref.Name, at)
		if ref.SectionName != nil {
			syntax(c, at.Child("sectionName"), string(*ref.SectionName), validation.IsDNS1123Subdomain)
		}
		if ref.Port != nil {
			syntax(c, at.Child("port"), int(*ref.Port), validation.IsValidPortNum)
		}
		c.forbid(slices.ContainsFunc(refs[:i], func(other gateway.ParentReference) bool {
			sameParent := other.Name == ref.Name && ptr.Equal(other.Namespace, ref.Namespace) && *other.Kind == *ref.Kind && *other.Group == *ref.Group
			return sameParent && (other.SectionName == nil || ref.SectionName == nil || *other.SectionName == *ref.SectionName)
		}), at, "references to one parent each need a sectionName of their own")
	}
}

func (c *errorList) hostnames(names []gateway.Hostname, limit int) {
	c.atMost(len(names), limit, specPath.Child("hostnames"))
	for i, name := range names {
		c.hostname(name, specPath.Child("hostnames").Index(i))
	}
}

// eachRule calls check, which returns how many matches and backends a rule has.
func eachRule[R any](c *errorList, rules []R, check func(R, *field.Path) (matches, backends int)) {
	all, total := specPath.Child("rules"), 0
	c.atMost(len(rules), 16, all)
	for i, rule := range rules {
		matches, backends := check(rule, all.Index(i))
		c.atMost(matches, 64, all.Index(i).Child("matches"))
		c.atMost(backends, 16, all.Index(i).Child("backendRefs"))
		total += matches
	}
	c.forbid(total > 128, all, "they may have 128 matches in all")
}

func (c *errorList) backend(ref gateway.BackendRef, at *field.Path) {
	c.reference(*ref.Group, *ref.Kind, ref.Namespace, ref.Name, at)
	c.require(ref.Port != nil || *ref.Group != "" || *ref.Kind != "Service", at.Child("port"))
	if ref.Port != nil {
		syntax(c, at.Child("port"), int(*ref.Port), validation.IsValidPortNum)
	}
	c.within(new(int64(*ref.Weight)), 0, 1_000_000, at.Child("weight"))
}

// A valueMatch is a route's match on a header or a query parameter.
type valueMatch struct{ kind, name, value string }

func valueMatches[M any](c *errorList, all []M, at *field.Path, open func(M) valueMatch) {
	c.atMost(len(all), 16, at)
	for i, item := range all {
		m := open(item)
		oneOf(c, at.Index(i).Child("type"), &m.kind, "Exact", "RegularExpression")
		c.pattern(m.name, headerName, at.Index(i).Child("name"))
		c.require(m.value != "", at.Index(i).Child("value"))
		if slices.ContainsFunc(all[:i], func(other M) bool { return open(other).name == m.name }) {
			c.add(field.Duplicate(at.Index(i), m.name))
		}
	}
}

func defaultHTTPRoute(r *gateway.HTTPRoute) {
	if defaultParents(&r.Spec.CommonRouteSpec); len(r.Spec.Rules) == 0 {
		r.Spec.Rules = make([]gateway.HTTPRouteRule, 1)
	}
	for i := range r.Spec.Rules {
		rule := &r.Spec.Rules[i]
		if len(rule.Matches) == 0 {
			rule.Matches = make([]gateway.HTTPRouteMatch, 1)
		}
		for j := range rule.Matches {
			defaultHTTPMatch(&rule.Matches[j])
		}
		defaultFilters(rule.Filters)
		for j := range rule.BackendRefs {
			defaultBackend(&rule.BackendRefs[j].BackendRef)
			defaultFilters(rule.BackendRefs[j].Filters)
		}
	}
}

func defaultHTTPMatch(m *gateway.HTTPRouteMatch) {
	orDefault(&m.Path, &gateway.HTTPPathMatch{})
	orDefault(&m.Path.Type, new(gateway.PathMatchPathPrefix))
	orDefault(&m.Path.Value, new("/"))
	for i := range m.Headers {
		orDefault(&m.Headers[i].Type, new(gateway.HeaderMatchExact))
	}
	for i := range m.QueryParams {
		orDefault(&m.QueryParams[i].Type, new(gateway.QueryParamMatchExact))
	}
}

func defaultFilters(filters []gateway.HTTPRouteFilter) {
	for _, f := range filters {
		if f.RequestRedirect != nil {
			orDefault(&f.RequestRedirect.StatusCode, new(302))
		}
		if f.RequestMirror != nil {
			defaultReference(&f.RequestMirror.BackendRef)
		}
	}
}

func validateHTTPRoute(_, r *gateway.HTTPRoute) field.ErrorList {
	var c errorList
	c.parents(r.Spec.ParentRefs)
	c.hostnames(r.Spec.Hostnames, 16)
	eachRule(&c, r.Spec.Rules, func(rule gateway.HTTPRouteRule, at *field.Path) (int, int) {
		for i, m := range rule.Matches {
			c.httpMatch(m, at.Child("matches").Index(i))
		}
		for i, ref := range rule.BackendRefs {
			c.backend(ref.BackendRef, at.Child("backendRefs").Index(i))
		}
		redirects := slices.ContainsFunc(rule.Filters, func(f gateway.HTTPRouteFilter) bool { return f.RequestRedirect != nil })
		c.forbid(redirects && len(rule.BackendRefs) > 0, at, "a rule that redirects takes no backendRefs")
		return len(rule.Matches), len(rule.BackendRefs)
	})
	return c.ErrorList
}

func (c *errorList) httpMatch(m gateway.HTTPRouteMatch, at *field.Path) {
	oneOf(c, at.Child("path", "type"), m.Path.Type, gateway.PathMatchExact, gateway.PathMatchPathPrefix, gateway.PathMatchRegularExpression)
	text := *m.Path.Value
	c.noLonger(text, 1024, at.Child("path", "value"))
	if *m.Path.Type != gateway.PathMatchRegularExpression && (!plainPath.MatchString(text) || uncleanPath.MatchString(text)) {
		c.add(field.Invalid(at.Child("path", "value"), text, "must begin with /, have only the characters of a URL's path, and no //, %2F, . or .. in it"))
	}
	oneOf(c, at.Child("method"), m.Method, "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH")
	valueMatches(c, m.Headers, at.Child("headers"), func(h gateway.HTTPHeaderMatch) valueMatch {
		return valueMatch{string(*h.Type), string(h.Name), h.Value}
	})
	valueMatches(c, m.QueryParams, at.Child("queryParams"), func(q gateway.HTTPQueryParamMatch) valueMatch {
		return valueMatch{string(*q.Type), string(q.Name), q.Value}
	})
}

func defaultGRPCRoute(r *gateway.GRPCRoute) {
	defaultParents(&r.Spec.CommonRouteSpec)
	for _, rule := range r.Spec.Rules {
		for _, m := range rule.Matches {
			if m.Method != nil {
				orDefault(&m.Method.Type, new(gateway.GRPCMethodMatchExact))
			}
			for k := range m.Headers {
				orDefault(&m.Headers[k].Type, new(gateway.GRPCHeaderMatchExact))
			}
		}
		for j := range rule.BackendRefs {
			defaultBackend(&rule.BackendRefs[j].BackendRef)
		}
	}
}

func validateGRPCRoute(_, r *gateway.GRPCRoute) field.ErrorList {
	var c errorList
	c.parents(r.Spec.ParentRefs)
	c.hostnames(r.Spec.Hostnames, 16)
	eachRule(&c, r.Spec.Rules, func(rule gateway.GRPCRouteRule, at *field.Path) (int, int) {
		for i, m := range rule.Matches {
			at := at.Child("matches").Index(i)
			if m.Method != nil {
				c.grpcMethod(*m.Method, at.Child("method"))
			}
			valueMatches(&c, m.Headers, at.Child("headers"), func(h gateway.GRPCHeaderMatch) valueMatch {
				return valueMatch{string(*h.Type), string(h.Name), h.Value}
			})
		}
		for i, ref := range rule.BackendRefs {
			c.backend(ref.BackendRef, at.Child("backendRefs").Index(i))
		}
		return len(rule.Matches), len(rule.BackendRefs)
	})
	return c.ErrorList
}

func (c *errorList) grpcMethod(m gateway.GRPCMethodMatch, at *field.Path) {
	oneOf(c, at.Child("type"), m.Type, gateway.GRPCMethodMatchExact, gateway.GRPCMethodMatchRegularExpression)
	c.forbid(m.Service == nil && m.Method == nil, at, "it needs a service, a method, or both")
	if *m.Type == gateway.GRPCMethodMatchExact && m.Service != nil {
		c.pattern(*m.Service, grpcService, at.Child("service"))
	}
	if *m.Type == gateway.GRPCMethodMatchExact && m.Method != nil {
		c.pattern(*m.Method, grpcMethod, at.Child("method"))
	}
}

func defaultTLSRoute(r *gateway.TLSRoute) {
	defaultParents(&r.Spec.CommonRouteSpec)
	for _, rule := range r.Spec.Rules {
		for j := range rule.BackendRefs {
			defaultBackend(&rule.BackendRefs[j])
		}
	}
}

// validateTLSRoute follows v1alpha2, which allows several rules and no hostname, although the route is stored here as v1.
func validateTLSRoute(_, r *gateway.TLSRoute) field.ErrorList {
	var c errorList
	c.parents(r.Spec.ParentRefs)
	c.hostnames(r.Spec.Hostnames, 1024)
	c.require(len(r.Spec.Rules) > 0, specPath.Child("rules"))
	eachRule(&c, r.Spec.Rules, func(rule gateway.TLSRouteRule, at *field.Path) (int, int) {
		c.require(len(rule.BackendRefs) > 0, at.Child("backendRefs"))
		for i, ref := range rule.BackendRefs {
			c.backend(ref, at.Child("backendRefs").Index(i))
		}
		return 0, len(rule.BackendRefs)
	})
	return c.ErrorList
}

// summarizeRoute describes a route for the trace, with the conditions that are not true.
func summarizeRoute(object client.Object, status gateway.RouteStatus) string {
	words := []string{fmt.Sprintf("generation %d, %d parent(s)", object.GetGeneration(), len(status.Parents))}
	for _, p := range status.Parents {
		for _, c := range p.Conditions {
			if c.Status != metav1.ConditionTrue {
				words = append(words, c.Type+"="+string(c.Status)+"/"+c.Reason)
			}
		}
	}
	return strings.Join(words, ", ")
}
