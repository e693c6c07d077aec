package estate

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

type service struct {
	*corev1.Service
	source *intake.Object
}

func (s *survey) readServices() error {
	for _, o := range s.All(intake.Service) {
		svc := &service{&corev1.Service{}, o}
		if err := o.Decode(svc.Service); err != nil {
			return err
		}
		// A cluster can have its own range of node ports.
		problems := slices.DeleteFunc(kube.Check(o.Type, svc.Service), func(problem *field.Error) bool {
			return problem.Type == field.ErrorTypeInvalid && strings.HasSuffix(problem.Field, ".nodePort")
		})
		if err := o.Refuse(problems); err != nil {
			return err
		}
		s.services[o] = svc
	}
	return nil
}

func (svc *service) hasNodePort(port corev1.ServicePort) bool {
	return svc.Spec.Type == corev1.ServiceTypeNodePort || svc.Spec.Type == corev1.ServiceTypeLoadBalancer &&
		(port.NodePort != 0 || ptr.Deref(svc.Spec.AllocateLoadBalancerNodePorts, true))
}

func (svc *service) isLocal() bool {
	return svc.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

// A reference is a place that sends requests to a Service.
type reference struct {
	from            *intake.Object
	at              document.Position
	namespace, name string
}

// A claim is a front whose pods have not been looked for yet.
type claim struct {
	Front
	service *service
	// checkPort is where the health check goes, if that is not the traffic port.
	checkPort string
	// obstacle says why it cannot be rehearsed, if that is so.
	obstacle string
	// negName is the name chosen for a NEG.
	negName string
}

func (c *claim) assume(format string, args ...any) {
	c.Assumptions = append(c.Assumptions, fmt.Sprintf(format, args...))
}

// follow returns the Service that is referred to. If there is none, that is a gap.
func (s *survey) follow(ref reference) *service {
	svc := s.services[s.Find(intake.Service, ref.namespace, ref.name)]
	if svc != nil {
		return svc
	}
	remedy := "add it, and its workload"
	if slices.ContainsFunc(s.All(intake.Service), func(o *intake.Object) bool { return o.Name == ref.name }) {
		remedy = "one of that name is in another namespace, so check -n"
	}
	s.gap(Gap{
		Kind: string(intake.Service), Namespace: ref.namespace, Name: ref.name, At: ref.at,
		Reason: fmt.Sprintf("%s sends requests to it, but it is not in the input; %s", ref.from, remedy),
	})
	return nil
}

// claim adds a claim on a port, for the caller to fill in. If there is no such port, it adds a gap and returns nil.
func (s *survey) claim(cloud Cloud, ref reference, port intstr.IntOrString) *claim {
	svc := s.follow(ref)
	if svc == nil {
		return nil
	}
	i := slices.IndexFunc(svc.Spec.Ports, func(p corev1.ServicePort) bool {
		return p.Name != "" && p.Name == port.StrVal || int(p.Port) == port.IntValue()
	})
	if i < 0 {
		s.serviceGap(svc, ref.at, fmt.Sprintf("%s sends requests to port %s of %s, which has no such port; name one of its spec.ports",
			ref.from, port.String(), svc.source))
		return nil
	}
	return s.claimPort(cloud, ref, svc, svc.Spec.Ports[i])
}

func (s *survey) claimPort(cloud Cloud, ref reference, svc *service, port corev1.ServicePort) *claim {
	c := &claim{service: svc, Front: Front{
		Cloud: cloud, Origin: ref.from.String(), At: ref.at, Port: port,
		Service: Manifest[*corev1.Service]{Object: svc.Service, Node: svc.source.First},
	}}
	s.claims = append(s.claims, c)
	return c
}

// settle turns a claim into a front of the workloads behind it, or into gaps.
func (s *survey) settle(c *claim) {
	svc := c.service
	c.checkNodes()
	owners := s.selected(svc)
	switch {
	case len(svc.Spec.Selector) == 0:
		c.obstacle = "it is behind a balancer, but has no selector, so its pods are unknown"
	case len(owners) == 0:
		remedy := "add its workload"
		if slices.ContainsFunc(s.owners, func(o *owner) bool { return o.match(svc.Spec.Selector) == wholly }) {
			remedy = "some are in another namespace, so check -n"
		}
		c.obstacle = "it is behind a balancer, but nothing in the input makes pods that it selects; " + remedy
	}
	if c.obstacle != "" {
		s.serviceGap(svc, c.At, c.obstacle)
		return
	}

	front := c.Front
	for _, o := range owners {
		o.reached = true
		switch {
		case o.obstacle != "":
			s.ownerGap(o, o.First.Position, fmt.Sprintf("%s may send it requests, but %s", c.Origin, o.obstacle))
		case o.match(svc.Spec.Selector) != wholly:
			s.ownerGap(o, svc.source.At("spec.selector"), fmt.Sprintf("%s picks among its pods by a label that its controller adds, which is not modelled", svc.source))
		case !listens(o.workload.Template, c.Port.TargetPort):
			s.ownerGap(o, svc.source.At("spec.ports"), fmt.Sprintf("%s sends requests to the port named %q, which none of its containers has; give a port that name",
				svc.source, c.Port.TargetPort.StrVal))
		default:
			front.Backends = append(front.Backends, o.workload)
		}
	}
	for _, w := range front.Backends {
		if !slices.ContainsFunc(w.Fronts, front.equal) {
			w.Fronts = append(w.Fronts, &front)
		}
	}
}

// equal disregards where a front is asked for.
func (f *Front) equal(other *Front) bool {
	a, b := *f, *other
	a.At, a.Backends, b.Backends = b.At, nil, nil
	return reflect.DeepEqual(a, b)
}

// checkNodes finds what keeps nodes from being rehearsed as targets.
func (c *claim) checkNodes() {
	switch svc := c.service; {
	case c.obstacle != "":
	case c.TargetType == Instance && !svc.hasNodePort(c.Port):
		c.obstacle = fmt.Sprintf("%s has instance targets, but %s has no node port for them; set the target type to ip, or the Service's type to NodePort",
			c.Origin, svc.source)
	case c.checkPort == "":
	case c.TargetType != IP && svc.isLocal():
		c.obstacle = fmt.Sprintf("%s checks the nodes at port %s, which may pass on one that has no pod and so, with externalTrafficPolicy Local, "+
			"drops requests; leave the check's port at its default", c.Origin, c.checkPort)
	default:
		c.assume("the health check, at port %s, is taken to pass just when the traffic port serves", c.checkPort)
	}
}

func listens(pod *corev1.PodTemplateSpec, port intstr.IntOrString) bool {
	return port.StrVal == "" || slices.ContainsFunc(shutdown.Containers(&pod.Spec), func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.StrVal })
	})
}
