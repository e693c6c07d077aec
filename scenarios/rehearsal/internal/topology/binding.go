package topology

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
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// readBindings must run after the Ingresses and Services are read, since an export of a cluster also has the bindings
// that their controller made.
func (s *scanner) readBindings() error {
	kind := schema.GroupVersionKind{Group: v1beta1.Group, Version: v1beta1.Version, Kind: string(manifests.Binding)}
	for _, o := range s.All(manifests.Binding) {
		b := &v1beta1.TargetGroupBinding{}
		if err := o.Decode(b); err != nil {
			return err
		}
		// A binding's name, like its ARN, may be a placeholder.
		if err := o.Invalid(slices.DeleteFunc(kube.Check(kind, b), func(problem *field.Error) bool { return problem.Field == "metadata.name" })); err != nil {
			return err
		}
		c := s.addCandidate(ELB, reference{o, o.At("spec.serviceRef"), o.Namespace, b.Spec.ServiceRef.Name}, b.Spec.ServiceRef.Port)
		if c == nil {
			continue
		}
		c = s.mergeGenerated(c, generatedFor(b))
		c.Provider = SelfManaged
		if o.Type.Group == autoModeGroup {
			c.Provider = AutoMode
		}
		c.Binding = b.Name
		c.TargetType = cmp.Or(TargetType(ptr.Deref(b.Spec.TargetType, "")), c.TargetType)
		c.Balancer = cmp.Or(c.Balancer, balancerOf(string(ptr.Deref(b.Spec.TargetGroupProtocol, ""))))
		if err := s.world.describeBound(c, b); err != nil {
			return err
		}
		c.inferFromBinding(b)
	}
	return nil
}

// generatedFor tells from a binding's labels whether a controller generated it for an ALB or an NLB. It returns ""
// otherwise.
func generatedFor(b *v1beta1.TargetGroupBinding) Balancer {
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

// mergeGenerated merges a generated binding's candidate into the candidate of the Ingress or Service that it was generated for,
// if there is one, and returns the candidate that remains.
func (s *scanner) mergeGenerated(c *candidate, balancer Balancer) *candidate {
	for _, other := range s.candidates {
		if balancer != "" && other.Balancer == balancer && other.Binding == "" && other.service == c.service && other.Port.Name == c.Port.Name {
			s.candidates = slices.DeleteFunc(s.candidates, func(repeat *candidate) bool {
				return repeat != other && (repeat == c || repeat.equal(&other.TargetGroup))
			})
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

// inferFromBinding fills in what neither a binding nor a --world file states, where only one value is possible.
func (c *candidate) inferFromBinding(b *v1beta1.TargetGroupBinding) {
	switch {
	case c.TargetType != "":
	case b.Spec.NodeSelector != nil:
		c.TargetType = Instance
	case !c.service.hasNodePort(c.Port):
		c.TargetType = IP
	}
	if b.Spec.NodeSelector != nil && !slices.Contains(c.Assumptions, everyNodeAssumption) {
		c.assume(everyNodeAssumption)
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

// OrDefaults fills in the defaults, which are the same for ELBv2 and Lattice.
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
func (s *scanner) isBound(arnOrName string) bool {
	return slices.ContainsFunc(s.All(manifests.Binding), func(o *manifests.Object) bool {
		arn, name := o.Node.TextAt("spec", "targetGroupARN"), o.Node.TextAt("spec", "targetGroupName")
		return arn == arnOrName || cmp.Or(name, groupName(arn)) == cmp.Or(groupName(arnOrName), arnOrName)
	})
}
