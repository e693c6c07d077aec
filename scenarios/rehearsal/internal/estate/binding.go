package estate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
)

// readBindings comes after the Ingresses and Services, since an export of a cluster also has the bindings made for those.
func (s *survey) readBindings() error {
	kind := schema.GroupVersionKind{Group: v1beta1.Group, Version: v1beta1.Version, Kind: string(intake.Binding)}
	for _, o := range s.All(intake.Binding) {
		b := &v1beta1.TargetGroupBinding{}
		if err := o.Decode(b); err != nil {
			return err
		}
		// Its name, like its ARN, may be a placeholder.
		if err := o.Refuse(slices.DeleteFunc(kube.Check(kind, b), func(problem *field.Error) bool { return problem.Field == "metadata.name" })); err != nil {
			return err
		}
		c := s.claim(ELB, reference{o, o.At("spec.serviceRef"), o.Namespace, b.Spec.ServiceRef.Name}, b.Spec.ServiceRef.Port)
		if c == nil {
			continue
		}
		c = s.adopt(c, madeFor(b))
		c.Provider = SelfManaged
		if o.Type.Group == autoModeGroup {
			c.Provider = AutoMode
		}
		c.Binding, c.TargetType = b.Name, cmp.Or(TargetType(ptr.Deref(b.Spec.TargetType, "")), c.TargetType)
		c.Balancer = cmp.Or(c.Balancer, balancerOf(string(ptr.Deref(b.Spec.TargetGroupProtocol, ""))))
		if err := s.world.describeBound(c, b); err != nil {
			return err
		}
		c.deduce(b)
	}
	return nil
}

// madeFor tells, by its labels, for which balancer a controller made a binding.
func madeFor(b *v1beta1.TargetGroupBinding) Balancer {
	for key := range b.Labels {
		switch maker, _, _ := strings.Cut(key, "/stack"); maker {
		case "ingress.k8s.aws", "ingress.eks.amazonaws.com":
			return ALB
		case "service.k8s.aws", "service.eks.amazonaws.com":
			return NLB
		}
	}
	return ""
}

// adopt withdraws the last claim, a binding's, in favour of that of the Ingress or Service for which it was made.
func (s *survey) adopt(c *claim, balancer Balancer) *claim {
	for _, other := range s.claims {
		if balancer != "" && other.Balancer == balancer && other.Binding == "" && other.service == c.service && other.Port.Name == c.Port.Name {
			s.claims = slices.DeleteFunc(s.claims, func(repeat *claim) bool { return repeat != other && (repeat == c || repeat.equal(&other.Front)) })
			return other
		}
	}
	c.Balancer = balancer
	return c
}

func balancerOf(protocol string) Balancer {
	switch protocol {
	case "":
		return ""
	case "HTTP", "HTTPS":
		return ALB
	default:
		return NLB
	}
}

// deduce fills in what neither a binding nor the world states, as far as the rest allows.
func (c *claim) deduce(b *v1beta1.TargetGroupBinding) {
	switch {
	case c.TargetType != "":
	case b.Spec.NodeSelector != nil:
		c.TargetType = Instance
	case !c.service.hasNodePort(c.Port):
		c.TargetType = IP
	}
	if b.Spec.NodeSelector != nil && !slices.Contains(c.Assumptions, everyNode) {
		c.assume(everyNode)
	}
	if b.Spec.MultiClusterTargetGroup {
		c.assume("the target group is taken to have no targets in other clusters")
	}

	if c.Balancer == "" && c.Port.Protocol == corev1.ProtocolUDP {
		c.Balancer = NLB
	}
	if c.Balancer != "" || c.Check != (Check{}) {
		c.Check = c.Check.OrDefaults()
	}
}

// OrDefaults fills in those that ELBv2 and Lattice share.
func (c Check) OrDefaults() Check {
	c.Interval = cmp.Or(c.Interval, 30*time.Second)
	c.HealthyThreshold, c.UnhealthyThreshold = cmp.Or(c.HealthyThreshold, 5), cmp.Or(c.UnhealthyThreshold, 2)
	return c
}

var nameInARN = regexp.MustCompile(`:targetgroup/([^/]+)`)

// groupName returns the name inside an ARN, or "".
func groupName(arn string) string {
	if match := nameInARN.FindStringSubmatch(arn); match != nil {
		return match[1]
	}
	return ""
}

// isBound reports whether some binding names a target group.
func (s *survey) isBound(arnOrName string) bool {
	return slices.ContainsFunc(s.All(intake.Binding), func(o *intake.Object) bool {
		arn, name := o.Node.TextAt("spec", "targetGroupARN"), o.Node.TextAt("spec", "targetGroupName")
		return arn == arnOrName || cmp.Or(name, groupName(arn)) == cmp.Or(groupName(arnOrName), arnOrName)
	})
}
