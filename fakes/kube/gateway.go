package kube

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// This file has the defaults of Gateway API's CRDs, and the validation that users meet.

func gatewayKind(name string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: gateway.GroupName, Version: "v1", Kind: name}
}

func validateClass(old, class *gateway.GatewayClass) field.ErrorList {
	var c checklist
	at := specPath.Child("controllerName")
	if name := string(class.Spec.ControllerName); !strings.Contains(name, "/") {
		c.add(field.Invalid(at, name, "must be a domain and a path"))
	}
	c.forbid(old != nil && old.Spec.ControllerName != class.Spec.ControllerName, at, "field is immutable")
	return c.ErrorList
}

func defaultGateway(g *gateway.Gateway) {
	for i := range g.Spec.Listeners {
		l := &g.Spec.Listeners[i]
		orDefault(&l.AllowedRoutes, &gateway.AllowedRoutes{})
		orDefault(&l.AllowedRoutes.Namespaces, &gateway.RouteNamespaces{})
		orDefault(&l.AllowedRoutes.Namespaces.From, new(gateway.NamespacesFromSame))
		for j := range l.AllowedRoutes.Kinds {
			orDefault(&l.AllowedRoutes.Kinds[j].Group, new(gateway.Group(gateway.GroupName)))
		}
		if l.TLS == nil {
			continue
		}
		orDefault(&l.TLS.Mode, new(gateway.TLSModeTerminate))
		for j := range l.TLS.CertificateRefs {
			orDefault(&l.TLS.CertificateRefs[j].Group, new(gateway.Group))
			orDefault(&l.TLS.CertificateRefs[j].Kind, new(gateway.Kind("Secret")))
		}
	}
}

func validateGateway(_, g *gateway.Gateway) field.ErrorList {
	var c checklist
	c.require(g.Spec.GatewayClassName != "", specPath.Child("gatewayClassName"))
	c.require(len(g.Spec.Listeners) > 0, specPath.Child("listeners"))
	for i, l := range g.Spec.Listeners {
		at := specPath.Child("listeners").Index(i)
		syntax(&c, at.Child("name"), string(l.Name), validation.IsDNS1123Subdomain)
		syntax(&c, at.Child("port"), int(l.Port), validation.IsValidPortNum)
		c.require(l.Protocol != "", at.Child("protocol"))
		c.forbid(slices.ContainsFunc(g.Spec.Listeners[:i], func(other gateway.Listener) bool {
			return other.Name == l.Name || other.Port == l.Port && other.Protocol == l.Protocol && ptr.Equal(other.Hostname, l.Hostname)
		}), at, "each listener needs its own name, and its own combination of port, protocol and hostname")
		oneOf(&c, at.Child("allowedRoutes", "namespaces", "from"), l.AllowedRoutes.Namespaces.From, gateway.NamespacesFromAll, gateway.NamespacesFromSelector, gateway.NamespacesFromSame)
		if l.Hostname != nil {
			c.hostname(*l.Hostname, at.Child("hostname"))
		}
		if l.TLS == nil {
			c.require(l.Protocol != gateway.TLSProtocolType, at.Child("tls"))
			continue
		}
		terminates := *l.TLS.Mode == gateway.TLSModeTerminate
		oneOf(&c, at.Child("tls", "mode"), l.TLS.Mode, gateway.TLSModeTerminate, gateway.TLSModePassthrough)
		c.forbid(l.Protocol == gateway.HTTPProtocolType, at.Child("tls"), "the protocol HTTP takes none")
		c.forbid(l.Protocol == gateway.HTTPSProtocolType && !terminates, at.Child("tls", "mode"), "the protocol HTTPS takes only Terminate")
		c.forbid(terminates && len(l.TLS.CertificateRefs)+len(l.TLS.Options) == 0, at.Child("tls"), "the mode Terminate needs certificateRefs or options")
	}
	return c.ErrorList
}

func (c *checklist) hostname(name gateway.Hostname, at *field.Path) {
	syntax(c, at, strings.TrimPrefix(string(name), "*."), validation.IsDNS1123Subdomain)
}

func defaultParents(spec *gateway.CommonRouteSpec) {
	for i := range spec.ParentRefs {
		orDefault(&spec.ParentRefs[i].Group, new(gateway.Group(gateway.GroupName)))
		orDefault(&spec.ParentRefs[i].Kind, new(gateway.Kind("Gateway")))
	}
}

func defaultBackend(ref *gateway.BackendRef) {
	orDefault(&ref.Group, new(gateway.Group))
	orDefault(&ref.Kind, new(gateway.Kind("Service")))
	orDefault(&ref.Weight, new(int32(1)))
}

func (c *checklist) route(spec gateway.CommonRouteSpec, hostnames []gateway.Hostname, rules int) {
	for i, ref := range spec.ParentRefs {
		at := specPath.Child("parentRefs").Index(i)
		c.require(ref.Name != "", at.Child("name"))
		c.forbid(slices.ContainsFunc(spec.ParentRefs[:i], func(other gateway.ParentReference) bool {
			sameParent := other.Name == ref.Name && ptr.Equal(other.Namespace, ref.Namespace) && *other.Kind == *ref.Kind && *other.Group == *ref.Group
			return sameParent && (other.SectionName == nil || ref.SectionName == nil || *other.SectionName == *ref.SectionName)
		}), at, "references to one parent each need a sectionName of their own")
	}
	for i, name := range hostnames {
		c.hostname(name, specPath.Child("hostnames").Index(i))
	}
	if rules > 16 {
		c.add(field.TooMany(specPath.Child("rules"), rules, 16))
	}
}

func (c *checklist) backend(ref gateway.BackendRef, rule, index int) {
	at := specPath.Child("rules").Index(rule).Child("backendRefs").Index(index)
	c.require(ref.Name != "", at.Child("name"))
	c.require(ref.Port != nil || *ref.Group != "" || *ref.Kind != "Service", at.Child("port"))
	if ref.Port != nil {
		syntax(c, at.Child("port"), int(*ref.Port), validation.IsValidPortNum)
	}
	c.within(new(int64(*ref.Weight)), 0, 1_000_000, at.Child("weight"))
}

func (c *checklist) within(value *int64, low, high int64, at *field.Path) {
	if value != nil && (*value < low || *value > high) {
		c.add(field.Invalid(at, *value, fmt.Sprintf("must be from %d to %d", low, high)))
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
			m := &rule.Matches[j]
			orDefault(&m.Path, &gateway.HTTPPathMatch{})
			orDefault(&m.Path.Type, new(gateway.PathMatchPathPrefix))
			orDefault(&m.Path.Value, new("/"))
			for k := range m.Headers {
				orDefault(&m.Headers[k].Type, new(gateway.HeaderMatchExact))
			}
			for k := range m.QueryParams {
				orDefault(&m.QueryParams[k].Type, new(gateway.QueryParamMatchExact))
			}
		}
		for j := range rule.BackendRefs {
			defaultBackend(&rule.BackendRefs[j].BackendRef)
		}
	}
}

func validateHTTPRoute(_, r *gateway.HTTPRoute) field.ErrorList {
	var c checklist
	c.route(r.Spec.CommonRouteSpec, r.Spec.Hostnames, len(r.Spec.Rules))
	for i, rule := range r.Spec.Rules {
		for j, m := range rule.Matches {
			at := specPath.Child("rules").Index(i).Child("matches").Index(j)
			oneOf(&c, at.Child("path", "type"), m.Path.Type, gateway.PathMatchExact, gateway.PathMatchPathPrefix, gateway.PathMatchRegularExpression)
			if text := *m.Path.Value; *m.Path.Type != gateway.PathMatchRegularExpression && (!strings.HasPrefix(text, "/") || strings.Contains(text, "//")) {
				c.add(field.Invalid(at.Child("path", "value"), text, "must begin with /, and not contain //"))
			}
			oneOf(&c, at.Child("method"), m.Method, "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH")
			for k, h := range m.Headers {
				oneOf(&c, at.Child("headers").Index(k).Child("type"), h.Type, gateway.HeaderMatchExact, gateway.HeaderMatchRegularExpression)
				c.require(h.Name != "" && h.Value != "", at.Child("headers").Index(k))
			}
		}
		for j, ref := range rule.BackendRefs {
			c.backend(ref.BackendRef, i, j)
		}
	}
	return c.ErrorList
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
	var c checklist
	c.route(r.Spec.CommonRouteSpec, r.Spec.Hostnames, len(r.Spec.Rules))
	for i, rule := range r.Spec.Rules {
		for j, m := range rule.Matches {
			at := specPath.Child("rules").Index(i).Child("matches").Index(j)
			c.forbid(m.Method != nil && m.Method.Service == nil && m.Method.Method == nil, at.Child("method"), "it needs a service, a method, or both")
			for k, h := range m.Headers {
				c.require(h.Name != "" && h.Value != "", at.Child("headers").Index(k))
			}
		}
		for j, ref := range rule.BackendRefs {
			c.backend(ref.BackendRef, i, j)
		}
	}
	return c.ErrorList
}

func defaultTLSRoute(r *gateway.TLSRoute) {
	defaultParents(&r.Spec.CommonRouteSpec)
	for _, rule := range r.Spec.Rules {
		for j := range rule.BackendRefs {
			defaultBackend(&rule.BackendRefs[j])
		}
	}
}

// validateTLSRoute is that of v1alpha2, which is stored here as v1, and allows several rules and no hostname.
func validateTLSRoute(_, r *gateway.TLSRoute) field.ErrorList {
	var c checklist
	c.route(r.Spec.CommonRouteSpec, r.Spec.Hostnames, len(r.Spec.Rules))
	c.require(len(r.Spec.Rules) > 0, specPath.Child("rules"))
	for i, rule := range r.Spec.Rules {
		for j, ref := range rule.BackendRefs {
			c.backend(ref, i, j)
		}
	}
	return c.ErrorList
}

// summarizeRoute has the conditions that are not true.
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
