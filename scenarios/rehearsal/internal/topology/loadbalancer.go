package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

const (
	nlbPrefix     = "service.beta.kubernetes.io/aws-load-balancer-"
	nlbClass      = "service.k8s.aws/nlb"
	autoModeClass = "eks.amazonaws.com/nlb"
)

// otherProviders are the prefixes of annotations for load balancers that are not AWS's.
var otherProviders = []string{
	"cloud.google.com/", "networking.gke.io/", "metallb.", "lbipam.cilium.io/", "io.cilium/lb-ipam", "kube-vip.io/",
	"load-balancer.hetzner.cloud/", "loadbalancer.openstack.org/", "oci.oraclecloud.com/", "kubernetes.digitalocean.com/",
	"service.kubernetes.io/ibm-", "service.beta.kubernetes.io/azure-", "service.beta.kubernetes.io/do-", "service.beta.kubernetes.io/oci-",
	"service.beta.kubernetes.io/alibaba-", "service.beta.kubernetes.io/linode-", "service.beta.kubernetes.io/scw-", "service.beta.kubernetes.io/openstack-",
}

func (s *scanner) readLoadBalancer(svc *service) error {
	a := &annotations{prefix: nlbPrefix, objects: []*manifests.Object{svc.source}}
	// Older controllers go by the annotation alone, whatever the Service's type.
	asked := svc.Spec.Type == corev1.ServiceTypeNodePort && (a.text("type") == "external" || a.text("type") == "nlb-ip")
	if svc.Spec.Type != corev1.ServiceTypeLoadBalancer && !asked {
		return nil
	}
	at := svc.source.At("spec.type")
	if other := s.otherBalancer(svc, a); other != "" {
		s.skipService(svc, at, fmt.Sprintf("it is behind %s, whose balancer is %s and is not modelled", svc.source, other))
		return nil
	}
	for _, port := range svc.Spec.Ports {
		c := s.addCandidateForPort(ELB, reference{from: svc.source, at: at}, svc, port)
		c.Balancer = NLB
		switch ptr.Deref(svc.Spec.LoadBalancerClass, "") {
		case autoModeClass:
			c.Provider = AutoMode
		case "":
			c.Provider = s.providerOf(svc)
		}
		c.readNLBTargetType(a)
		c.readNLBCheck(a)
		if n := a.get("cross-zone-load-balancing-enabled"); n != nil {
			c.CrossZone = a.boolean("cross-zone-load-balancing-enabled", n, n.Text)
		}
		c.ResetsUnhealthy = true
		a.attributes("attributes", &c.TargetGroup)
		a.groupAttributes(&c.TargetGroup)
	}
	return a.err
}

// otherBalancer describes a Service's balancer, unless that is an NLB.
func (s *scanner) otherBalancer(svc *service, a *annotations) string {
	switch class, kind := ptr.Deref(svc.Spec.LoadBalancerClass, ""), a.text("type"); {
	case class == nlbClass, class == autoModeClass:
		return ""
	case class != "":
		return "of class " + class
	case kind == "external", kind == "nlb-ip", kind == "nlb":
		return ""
	case kind != "":
		return fmt.Sprintf("of type %q, rather than external, nlb-ip or nlb,", kind)
	case !hasAnnotation(svc.source, nlbPrefix) && hasAnnotation(svc.source, otherProviders...):
		return "another provider's, to judge by its annotations,"
	case !hasAnnotation(svc.source, nlbPrefix) && slices.ContainsFunc(s.Objects, showsGKE):
		return "GKE's, to judge by the rest of the input,"
	default:
		return ""
	}
}

func (c *candidate) readNLBTargetType(a *annotations) {
	class := ptr.Deref(c.service.Spec.LoadBalancerClass, "")
	kind := a.text("type")
	c.TargetType = a.targetType("nlb-target-type")
	switch {
	case kind == "nlb-ip":
		c.TargetType = IP
	case class == "" && kind == "nlb" && c.TargetType == IP && c.service.hasNodePort(c.Port):
		c.TargetType = ""
		c.assume("%s asks for ip targets, but with the type nlb, rather than external, the legacy cloud provider may give it instances", c.Origin)
	case class == "" && kind == "" && c.Provider == SelfManaged:
		c.TargetType = cmp.Or(c.TargetType, Instance)
		c.assume("%s names no class or type of balancer, and is taken for an NLB of %s targets", c.Origin, c.TargetType)
	case c.TargetType == "":
		c.defaultTargetType()
	}
}

func (c *candidate) readNLBCheck(a *annotations) {
	defaults := Check{Interval: 10 * time.Second, HealthyThreshold: 3, UnhealthyThreshold: 3}
	local := c.service.isLocal() && c.TargetType != IP
	if local {
		defaults.HealthyThreshold = 2
		defaults.UnhealthyThreshold = 2
	}
	c.Check = a.check(defaults, "healthcheck-interval", "healthcheck-healthy-threshold", "healthcheck-unhealthy-threshold")
	a.readTargetOptions(c)
	if port := a.text("healthcheck-port"); local && (port == "" || port == strconv.Itoa(int(c.service.Spec.HealthCheckNodePort))) {
		c.Check.OfNode = true
		c.checkPort = ""
		if strings.EqualFold(a.text("healthcheck-protocol"), "tcp") {
			c.unsupported = fmt.Sprintf("%s checks the nodes by TCP, which passes on one that has no pod and so, with externalTrafficPolicy Local, "+
				"drops requests; set the check's protocol to http", c.Origin)
		}
	}
}
