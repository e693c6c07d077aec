package rules

import (
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
)

// This file has the defaults of GatewayClasses and Gateways, and the validation that users commonly run into.

var (
	controllerName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/[-A-Za-z0-9/._~%!$&'()*+,;=:]+$`)
	kindName       = regexp.MustCompile(`^[a-zA-Z]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$`)
)

func gatewayKind(name string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: gateway.GroupName, Version: "v1", Kind: name}
}

// awaitController sets the initial "Waiting for controller" conditions, if there are no conditions yet.
func awaitController(conditions *[]metav1.Condition, kinds ...string) {
	if len(*conditions) > 0 {
		return
	}
	for _, kind := range kinds {
		*conditions = append(*conditions, metav1.Condition{
			Type: kind, Status: metav1.ConditionUnknown, Reason: "Pending", Message: "Waiting for controller", LastTransitionTime: metav1.NewTime(time.Unix(0, 0)),
		})
	}
}

func defaultClass(class *gateway.GatewayClass) { awaitController(&class.Status.Conditions, "Accepted") }

func validateClass(old, class *gateway.GatewayClass) field.ErrorList {
	var c errorList
	at := specPath.Child("controllerName")
	if name := string(class.Spec.ControllerName); !controllerName.MatchString(name) {
		c.add(field.Invalid(at, name, "must be a domain and a path"))
	}
	c.noLonger(ptr.Deref(class.Spec.Description, ""), 64, specPath.Child("description"))
	c.forbid(old != nil && old.Spec.ControllerName != class.Spec.ControllerName, at, "field is immutable")
	return c.ErrorList
}

func defaultGateway(g *gateway.Gateway) {
	awaitController(&g.Status.Conditions, "Accepted", "Programmed")
	for i := range g.Spec.Addresses {
		orDefault(&g.Spec.Addresses[i].Type, new(gateway.IPAddressType))
	}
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
	var c errorList
	c.require(g.Spec.GatewayClassName != "", specPath.Child("gatewayClassName"))
	c.require(len(g.Spec.Listeners) > 0, specPath.Child("listeners"))
	c.atMost(len(g.Spec.Listeners), 64, specPath.Child("listeners"))
	for i, l := range g.Spec.Listeners {
		at := specPath.Child("listeners").Index(i)
		syntax(&c, at.Child("name"), string(l.Name), validation.IsDNS1123Subdomain)
		syntax(&c, at.Child("port"), int(l.Port), validation.IsValidPortNum)
		c.require(l.Protocol != "", at.Child("protocol"))
		c.forbid(slices.ContainsFunc(g.Spec.Listeners[:i], func(other gateway.Listener) bool {
			return other.Name == l.Name || other.Port == l.Port && other.Protocol == l.Protocol && ptr.Equal(other.Hostname, l.Hostname)
		}), at, "each listener needs its own name, and its own combination of port, protocol and hostname")
		oneOf(&c, at.Child("allowedRoutes", "namespaces", "from"), l.AllowedRoutes.Namespaces.From, gateway.NamespacesFromAll, gateway.NamespacesFromSelector, gateway.NamespacesFromSame)
		for j, k := range l.AllowedRoutes.Kinds {
			c.pattern(string(k.Kind), kindName, at.Child("allowedRoutes", "kinds").Index(j).Child("kind"))
		}
		if l.Hostname != nil {
			c.hostname(*l.Hostname, at.Child("hostname"))
			c.forbid(l.Protocol == gateway.TCPProtocolType || l.Protocol == gateway.UDPProtocolType, at.Child("hostname"), "the protocol "+string(l.Protocol)+" takes none")
		}
		c.listenerTLS(l, at.Child("tls"))
	}
	return c.ErrorList
}

func (c *errorList) listenerTLS(l gateway.Listener, at *field.Path) {
	if l.TLS == nil {
		c.require(l.Protocol != gateway.TLSProtocolType, at)
		return
	}
	terminates := *l.TLS.Mode == gateway.TLSModeTerminate
	plain := []gateway.ProtocolType{gateway.HTTPProtocolType, gateway.TCPProtocolType, gateway.UDPProtocolType}
	oneOf(c, at.Child("mode"), l.TLS.Mode, gateway.TLSModeTerminate, gateway.TLSModePassthrough)
	c.forbid(slices.Contains(plain, l.Protocol), at, "the protocol "+string(l.Protocol)+" takes none")
	c.forbid(l.Protocol == gateway.HTTPSProtocolType && !terminates, at.Child("mode"), "the protocol HTTPS takes only Terminate")
	c.forbid(terminates && len(l.TLS.CertificateRefs)+len(l.TLS.Options) == 0, at, "the mode Terminate needs certificateRefs or options")
	for i, ref := range l.TLS.CertificateRefs {
		c.reference(*ref.Group, *ref.Kind, ref.Namespace, ref.Name, at.Child("certificateRefs").Index(i))
	}
}

func (c *errorList) hostname(name gateway.Hostname, at *field.Path) {
	syntax(c, at, strings.TrimPrefix(string(name), "*."), validation.IsDNS1123Subdomain)
}

// reference checks the parts that all of Gateway API's references have.
func (c *errorList) reference(group gateway.Group, kind gateway.Kind, namespace *gateway.Namespace, name gateway.ObjectName, at *field.Path) {
	if group != "" {
		syntax(c, at.Child("group"), string(group), validation.IsDNS1123Subdomain)
	}
	c.pattern(string(kind), kindName, at.Child("kind"))
	if namespace != nil {
		syntax(c, at.Child("namespace"), string(*namespace), validation.IsDNS1123Label)
	}
	c.require(name != "", at.Child("name"))
	c.noLonger(string(name), 253, at.Child("name"))
}
