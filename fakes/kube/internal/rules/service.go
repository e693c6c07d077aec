package rules

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const firstNodePort, lastNodePort = 30000, 32767

func hasNodePorts(s *corev1.Service) bool {
	return s.Spec.Type == corev1.ServiceTypeNodePort || s.Spec.Type == corev1.ServiceTypeLoadBalancer
}

func defaultService(s *corev1.Service) {
	spec := &s.Spec
	orDefault(&spec.Type, corev1.ServiceTypeClusterIP)
	orDefault(&spec.SessionAffinity, corev1.ServiceAffinityNone)
	for i := range spec.Ports {
		orDefault(&spec.Ports[i].Protocol, corev1.ProtocolTCP)
		orDefault(&spec.Ports[i].TargetPort, intstr.FromInt32(spec.Ports[i].Port))
	}
	if spec.Type != corev1.ServiceTypeExternalName {
		orDefault(&spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	}
	if hasNodePorts(s) {
		orDefault(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		orDefault(&spec.AllocateLoadBalancerNodePorts, new(true))
	}
}

func validateService(old, s *corev1.Service) field.ErrorList {
	var c errorList
	spec := s.Spec
	oneOf(&c, specPath.Child("type"), &spec.Type,
		corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeExternalName)
	c.add(metavalidation.ValidateLabels(spec.Selector, specPath.Child("selector"))...)
	c.require(len(spec.Ports) > 0 || spec.ClusterIP == corev1.ClusterIPNone || spec.Type == corev1.ServiceTypeExternalName, specPath.Child("ports"))
	names := map[string]bool{}
	for i, port := range spec.Ports {
		at := specPath.Child("ports").Index(i)
		c.require(port.Name != "" || len(spec.Ports) == 1, at.Child("name"))
		if port.Name != "" {
			syntax(&c, at.Child("name"), port.Name, validation.IsDNS1123Label)
			c.forbid(names[port.Name], at.Child("name"), "another port has this name")
		}
		names[port.Name] = true
		c.port(intstr.FromInt32(port.Port), at.Child("port"))
		c.port(port.TargetPort, at.Child("targetPort"))
		oneOf(&c, at.Child("protocol"), &port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
		c.forbid(port.NodePort != 0 && !hasNodePorts(s), at.Child("nodePort"), "may not be used when `type` is '"+string(spec.Type)+"'")
		if port.NodePort != 0 && (port.NodePort < firstNodePort || port.NodePort > lastNodePort) {
			c.add(field.Invalid(at.Child("nodePort"), port.NodePort, fmt.Sprintf("must be from %d to %d", firstNodePort, lastNodePort)))
		}
	}
	if policy := spec.ExternalTrafficPolicy; policy != "" {
		at := specPath.Child("externalTrafficPolicy")
		oneOf(&c, at, &policy, corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
		c.forbid(!hasNodePorts(s) && len(spec.ExternalIPs) == 0, at, "may only be set for externally-accessible services")
	}
	oneOf(&c, specPath.Child("ipFamilyPolicy"), spec.IPFamilyPolicy,
		corev1.IPFamilyPolicySingleStack, corev1.IPFamilyPolicyPreferDualStack, corev1.IPFamilyPolicyRequireDualStack)
	for i := range spec.IPFamilies {
		oneOf(&c, specPath.Child("ipFamilies").Index(i), &spec.IPFamilies[i], corev1.IPv4Protocol, corev1.IPv6Protocol)
	}
	c.forbid(len(spec.IPFamilies) > 1 && !dualStack(s), specPath.Child("ipFamilyPolicy"),
		"must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families are specified")
	if old != nil && old.Spec.ClusterIP != "" && spec.ClusterIP != "" {
		c.forbid(old.Spec.ClusterIP != spec.ClusterIP, specPath.Child("clusterIP"), "may not change once set")
		c.forbid(old.Spec.IPFamilies[0] != spec.IPFamilies[0], specPath.Child("ipFamilies").Index(0), "may not change once set")
	}
	return c.ErrorList
}

func dualStack(s *corev1.Service) bool {
	return ptr.Deref(s.Spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack) != corev1.IPFamilyPolicySingleStack
}

// A ServiceAllocator hands out cluster addresses and node ports.
type ServiceAllocator struct {
	addresses int
	nodePorts map[int32]types.NamespacedName
}

// NewServiceAllocator returns an allocator that has handed out nothing.
func NewServiceAllocator() *ServiceAllocator {
	return &ServiceAllocator{nodePorts: map[int32]types.NamespacedName{}}
}

// Observe notes a stored change of any object. before is nil on creation, and after on removal.
func (a *ServiceAllocator) Observe(before, after client.Object) {
	if old, ok := before.(*corev1.Service); ok {
		for _, port := range old.Spec.Ports {
			delete(a.nodePorts, port.NodePort)
		}
	}
	if s, ok := after.(*corev1.Service); ok {
		for _, port := range s.Spec.Ports {
			if port.NodePort != 0 {
				a.nodePorts[port.NodePort] = client.ObjectKeyFromObject(s)
			}
		}
	}
}

func prepareService(allocator *ServiceAllocator, old, s *corev1.Service) field.ErrorList {
	if old == nil {
		old = &corev1.Service{}
	}
	if hasNodePorts(old) && !hasNodePorts(s) {
		// Clear the fields that only the old type allows.
		s.Spec.ExternalTrafficPolicy, s.Spec.AllocateLoadBalancerNodePorts = "", nil
		for i := range s.Spec.Ports {
			s.Spec.Ports[i].NodePort = 0
		}
	}
	if s.Spec.Type == corev1.ServiceTypeExternalName {
		s.Spec.ClusterIP, s.Spec.ClusterIPs, s.Spec.IPFamilies, s.Spec.IPFamilyPolicy = "", nil, nil, nil
		return nil
	}
	allocator.assignAddresses(old, s)
	return allocator.assignNodePorts(old, s)
}

// assignAddresses models a dual-stack cluster whose first family is IPv4.
func (a *ServiceAllocator) assignAddresses(old, s *corev1.Service) {
	spec := &s.Spec
	orDefault(&spec.ClusterIP, old.Spec.ClusterIP)
	orDefault(&spec.IPFamilyPolicy, old.Spec.IPFamilyPolicy)
	if spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0 {
		orDefault(&spec.IPFamilyPolicy, new(corev1.IPFamilyPolicyRequireDualStack))
	}
	orDefault(&spec.IPFamilyPolicy, new(corev1.IPFamilyPolicySingleStack))

	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = slices.Clone(old.Spec.IPFamilies)
	}
	if !dualStack(s) && slices.Equal(spec.IPFamilies, old.Spec.IPFamilies) {
		spec.IPFamilies = spec.IPFamilies[:min(len(spec.IPFamilies), 1)]
	}
	for _, family := range []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol} {
		if len(spec.IPFamilies) == 0 || dualStack(s) && !slices.Contains(spec.IPFamilies, family) {
			spec.IPFamilies = append(spec.IPFamilies, family)
		}
	}

	if spec.ClusterIP == "" {
		spec.ClusterIP = a.nextAddress(spec.IPFamilies[0])
	}
	spec.ClusterIPs = []string{spec.ClusterIP}
	switch {
	case len(spec.IPFamilies) == 1 || spec.ClusterIP == corev1.ClusterIPNone:
	case len(old.Spec.ClusterIPs) == 2:
		spec.ClusterIPs = append(spec.ClusterIPs, old.Spec.ClusterIPs[1])
	default:
		spec.ClusterIPs = append(spec.ClusterIPs, a.nextAddress(spec.IPFamilies[1]))
	}
}

func (a *ServiceAllocator) nextAddress(family corev1.IPFamily) string {
	a.addresses++
	high, low := byte(a.addresses>>8), byte(a.addresses)
	if family == corev1.IPv6Protocol {
		return netip.AddrFrom16([16]byte{0: 0xfd, 14: high, 15: low}).String()
	}
	return netip.AddrFrom4([4]byte{172, 20, high, low}).String()
}

func (a *ServiceAllocator) assignNodePorts(old, s *corev1.Service) field.ErrorList {
	var c errorList
	ports := s.Spec.Ports
	taken := func(n int32) bool {
		_, held := a.nodePorts[n]
		return held || slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return p.NodePort == n })
	}
	for i := range ports {
		port, at := &ports[i], specPath.Child("ports").Index(i).Child("nodePort")
		if holder, held := a.nodePorts[port.NodePort]; held && holder != client.ObjectKeyFromObject(s) {
			c.add(field.Invalid(at, port.NodePort, "provided port is already allocated, to Service "+holder.String()))
		}
		if !hasNodePorts(s) || !ptr.Deref(s.Spec.AllocateLoadBalancerNodePorts, true) {
			continue
		}
		if j := slices.IndexFunc(old.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name }); j >= 0 {
			orDefault(&port.NodePort, old.Spec.Ports[j].NodePort)
		}
		// From the top down, as manifests that choose a port choose low ones.
		for n := int32(lastNodePort); port.NodePort == 0 && n >= firstNodePort; n-- {
			if !taken(n) {
				port.NodePort = n
			}
		}
		c.forbid(port.NodePort == 0, at, "the range of node ports is full")
	}
	return c.ErrorList
}
