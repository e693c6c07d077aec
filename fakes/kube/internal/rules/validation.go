package rules

import (
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	policy "github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
)

var specPath = field.NewPath("spec")

// An errorList gathers what is wrong with an object.
type errorList struct{ field.ErrorList }

func (c *errorList) add(problems ...*field.Error) { c.ErrorList = append(c.ErrorList, problems...) }

func (c *errorList) require(present bool, at *field.Path) {
	if !present {
		c.add(field.Required(at, ""))
	}
}

func (c *errorList) forbid(broken bool, at *field.Path, why string) {
	if broken {
		c.add(field.Forbidden(at, why))
	}
}

// syntax runs one of package validation's checks, and adds an error for each message.
func syntax[T any](c *errorList, at *field.Path, value T, check func(T) []string) {
	for _, message := range check(value) {
		c.add(field.Invalid(at, value, message))
	}
}

func oneOf[T ~string](c *errorList, at *field.Path, value *T, allowed ...T) {
	if value != nil && !slices.Contains(allowed, *value) {
		c.add(field.NotSupported(at, *value, allowed))
	}
}

func (c *errorList) pattern(text string, allowed *regexp.Regexp, at *field.Path) {
	if !allowed.MatchString(text) {
		c.add(field.Invalid(at, text, "must match "+allowed.String()))
	}
}

func (c *errorList) noLonger(text string, limit int, at *field.Path) {
	if utf8.RuneCountInString(text) > limit {
		c.add(field.TooLong(at, text, limit))
	}
}

func (c *errorList) atMost(count, limit int, at *field.Path) {
	if count > limit {
		c.add(field.TooMany(at, count, limit))
	}
}

func (c *errorList) within(value *int64, low, high int64, at *field.Path) {
	if value != nil && (*value < low || *value > high) {
		c.add(field.Invalid(at, *value, fmt.Sprintf("must be from %d to %d", low, high)))
	}
}

func (c *errorList) notNegative(value int64, at *field.Path) {
	if value < 0 {
		c.add(field.Invalid(at, value, "must be greater than or equal to 0"))
	}
}

func (c *errorList) port(port intstr.IntOrString, at *field.Path) {
	if port.Type == intstr.Int {
		syntax(c, at, port.IntValue(), validation.IsValidPortNum)
	} else {
		syntax(c, at, port.StrVal, validation.IsValidPortName)
	}
}

// amount checks a count or a percentage, and returns its number.
func (c *errorList) amount(value *intstr.IntOrString, at *field.Path) int {
	if value == nil {
		return 0
	}
	if value.Type == intstr.String {
		syntax(c, at, value.StrVal, validation.IsValidPercent)
	}
	number, _ := intstr.GetScaledValueFromIntOrPercent(value, 100, true)
	c.notNegative(int64(number), at)
	return number
}

func validateNode(old, node *corev1.Node) field.ErrorList {
	var c errorList
	c.forbid(old != nil && old.Spec.ProviderID != "" && old.Spec.ProviderID != node.Spec.ProviderID,
		specPath.Child("providerID"), "cannot be changed once it is set")
	for i, taint := range node.Spec.Taints {
		at := specPath.Child("taints").Index(i)
		syntax(&c, at.Child("key"), taint.Key, validation.IsQualifiedName)
		oneOf(&c, at.Child("effect"), &taint.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	}
	return c.ErrorList
}

func validateEndpoints(_, e *corev1.Endpoints) field.ErrorList {
	var c errorList
	for i, subset := range e.Subsets {
		for _, a := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			if netutils.ParseIPSloppy(a.IP) == nil {
				c.add(field.Invalid(field.NewPath("subsets").Index(i), a.IP, "must be a valid IP address"))
			}
		}
	}
	return c.ErrorList
}

func validateSlice(old, s *discoveryv1.EndpointSlice) field.ErrorList {
	var c errorList
	addressType := field.NewPath("addressType")
	oneOf(&c, addressType, &s.AddressType, discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6, discoveryv1.AddressTypeFQDN)
	c.forbid(old != nil && old.AddressType != s.AddressType, addressType, "field is immutable")
	for i, e := range s.Endpoints {
		at := func() *field.Path { return field.NewPath("endpoints").Index(i).Child("addresses") }
		if len(e.Addresses) == 0 {
			c.require(false, at())
		}
		for _, text := range e.Addresses {
			// Leading zeros pass, and so does an IPv4 address that is spelt as an IPv6 one.
			if s.AddressType != discoveryv1.AddressTypeFQDN && "IPv"+string(netutils.IPFamilyOfString(text)) != string(s.AddressType) {
				c.add(field.Invalid(at(), text, "must be a valid "+string(s.AddressType)+" address"))
			}
		}
	}
	return c.ErrorList
}

func validateBudget(_, b *policyv1.PodDisruptionBudget) field.ErrorList {
	var c errorList
	c.forbid(b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil, specPath, "minAvailable and maxUnavailable cannot be both set")
	c.amount(b.Spec.MinAvailable, specPath.Child("minAvailable"))
	c.amount(b.Spec.MaxUnavailable, specPath.Child("maxUnavailable"))
	c.add(metavalidation.ValidateLabelSelector(b.Spec.Selector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("selector"))...)
	return c.ErrorList
}

func validatePolicy(_, p *policy.SecurityGroupPolicy) field.ErrorList {
	if ids := p.Spec.SecurityGroups.GroupIDs; ids != nil && len(ids) == 0 {
		return field.ErrorList{field.Invalid(specPath.Child("securityGroups", "groupIds"), 0, "should have at least 1 items")}
	}
	return nil
}

// validateBinding checks what the CRD's schema demands. The webhook checks the rest.
func validateBinding(_, b *v1beta1.TargetGroupBinding) field.ErrorList {
	var c errorList
	spec := b.Spec
	c.require(spec.ServiceRef.Name != "", specPath.Child("serviceRef", "name"))
	c.require(spec.ServiceRef.Port != intstr.IntOrString{}, specPath.Child("serviceRef", "port"))
	oneOf(&c, specPath.Child("targetType"), spec.TargetType, v1beta1.TargetTypeInstance, v1beta1.TargetTypeIP)
	oneOf(&c, specPath.Child("ipAddressType"), spec.IPAddressType, v1beta1.IPv4, v1beta1.IPv6)
	oneOf(&c, specPath.Child("targetGroupProtocol"), spec.TargetGroupProtocol,
		v1beta1.ProtocolHTTP, v1beta1.ProtocolHTTPS, v1beta1.ProtocolTCP, v1beta1.ProtocolTLS,
		v1beta1.ProtocolUDP, v1beta1.ProtocolTCPUDP, v1beta1.ProtocolQUIC, v1beta1.ProtocolTCPQUIC)
	if spec.Networking == nil {
		return c.ErrorList
	}
	for i, rule := range spec.Networking.Ingress {
		at := specPath.Child("networking", "ingress").Index(i)
		c.require(rule.From != nil, at.Child("from"))
		c.require(rule.Ports != nil, at.Child("ports"))
		for j, port := range rule.Ports {
			oneOf(&c, at.Child("ports").Index(j).Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP)
		}
	}
	return c.ErrorList
}
