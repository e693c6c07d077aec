package topology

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
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

type service struct {
	*corev1.Service
	source *manifests.Object
}

func (s *scanner) readServices() error {
	for _, o := range s.All(manifests.Service) {
		svc := &service{&corev1.Service{}, o}
		if err := o.Decode(svc.Service); err != nil {
			return err
		}
		// A cluster can have its own range of node ports.
		problems := slices.DeleteFunc(kube.Check(o.Type, svc.Service), func(problem *field.Error) bool {
			return problem.Type == field.ErrorTypeInvalid && strings.HasSuffix(problem.Field, ".nodePort")
		})
		if err := o.Invalid(problems); err != nil {
			return err
		}
		s.services[o] = svc
	}
	return nil
}

// findService returns a Service of the input, or nil.
func (s *scanner) findService(namespace, name string) *service {
	return s.services[s.Find(manifests.Service, namespace, name)]
}

func (svc *service) hasNodePort(port corev1.ServicePort) bool {
	return svc.Spec.Type == corev1.ServiceTypeNodePort || svc.Spec.Type == corev1.ServiceTypeLoadBalancer &&
		(port.NodePort != 0 || ptr.Deref(svc.Spec.AllocateLoadBalancerNodePorts, true))
}

func (svc *service) isLocal() bool {
	return svc.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

// A reference is a place in an object that sends requests to a Service.
type reference struct {
	from            *manifests.Object
	at              document.Position
	namespace, name string
}

// A candidate is a target group whose pods have not been looked up yet.
type candidate struct {
	TargetGroup
	service *service
	// checkPort is where the health check goes, if that is not the traffic port.
	checkPort string
	// unsupported says why it cannot be rehearsed, if that is so.
	unsupported string
	// negName is the name chosen for a NEG.
	negName string
}

func (c *candidate) assume(format string, args ...any) {
	c.Assumptions = append(c.Assumptions, fmt.Sprintf(format, args...))
}

// follow returns the Service that is referred to. If the input lacks it, it is recorded as unmodelled, and the result
// is nil.
func (s *scanner) follow(ref reference) *service {
	svc := s.findService(ref.namespace, ref.name)
	if svc != nil {
		return svc
	}
	remedy := "add it, and its workload"
	if slices.ContainsFunc(s.All(manifests.Service), func(o *manifests.Object) bool { return o.Name == ref.name }) {
		remedy = "one of that name is in another namespace, so check -n"
	}
	s.addUnmodelled(Unmodelled{
		Kind: string(manifests.Service), Namespace: ref.namespace, Name: ref.name, At: ref.at,
		Reason: fmt.Sprintf("%s sends requests to it, but it is not in the input; %s", ref.from, remedy),
	})
	return nil
}

// addCandidate adds a candidate for a Service's port, for the caller to fill in. If there is no such port, the Service is
// recorded as unmodelled, and the result is nil.
func (s *scanner) addCandidate(cloud Cloud, ref reference, port intstr.IntOrString) *candidate {
	svc := s.follow(ref)
	if svc == nil {
		return nil
	}
	i := slices.IndexFunc(svc.Spec.Ports, func(p corev1.ServicePort) bool {
		return p.Name != "" && p.Name == port.StrVal || int(p.Port) == port.IntValue()
	})
	if i < 0 {
		s.skipService(svc, ref.at, fmt.Sprintf("%s sends requests to port %s of %s, which has no such port; name one of its spec.ports",
			ref.from, port.String(), svc.source))
		return nil
	}
	return s.addCandidateForPort(cloud, ref, svc, svc.Spec.Ports[i])
}

func (s *scanner) addCandidateForPort(cloud Cloud, ref reference, svc *service, port corev1.ServicePort) *candidate {
	c := &candidate{service: svc, TargetGroup: TargetGroup{
		Cloud: cloud, Origin: ref.from.String(), At: ref.at, Port: port,
		Service: Manifest[*corev1.Service]{Object: svc.Service, Node: svc.source.First},
	}}
	s.candidates = append(s.candidates, c)
	return c
}

// resolve gives a candidate's target group to the workloads that its Service selects, or records why they are
// unmodelled.
func (s *scanner) resolve(c *candidate) {
	svc := c.service
	c.checkNodes()
	owners := s.selected(svc)
	switch {
	case len(svc.Spec.Selector) == 0:
		c.unsupported = "it is behind a balancer, but has no selector, so its pods are unknown"
	case len(owners) == 0:
		remedy := "add its workload"
		if slices.ContainsFunc(s.owners, func(o *owner) bool { return o.match(svc.Spec.Selector) == fullMatch }) {
			remedy = "some are in another namespace, so check -n"
		}
		c.unsupported = "it is behind a balancer, but nothing in the input makes pods that it selects; " + remedy
	}
	if c.unsupported != "" {
		s.skipService(svc, c.At, c.unsupported)
		return
	}

	group := c.TargetGroup
	for _, o := range owners {
		o.reached = true
		switch {
		case o.unsupported != "":
			s.skipOwner(o, o.First.Position, fmt.Sprintf("%s may send it requests, but %s", c.Origin, o.unsupported))
		case o.match(svc.Spec.Selector) != fullMatch:
			s.skipOwner(o, svc.source.At("spec.selector"), fmt.Sprintf("%s picks among its pods by a label that its controller adds, which is not modelled", svc.source))
		case c.Port.TargetPort.StrVal != "" && o.workload.portsNamed(c.Port.TargetPort.StrVal) == nil:
			s.skipOwner(o, svc.source.At("spec.ports"), fmt.Sprintf("%s sends requests to the port named %q, which none of its containers has; give a port that name",
				svc.source, c.Port.TargetPort.StrVal))
		default:
			group.Backends = append(group.Backends, o.workload)
		}
	}
	for _, w := range group.Backends {
		if !slices.ContainsFunc(w.TargetGroups, group.equal) {
			w.TargetGroups = append(w.TargetGroups, &group)
		}
	}
}

// equal ignores where a group is asked for, and its backends.
func (f *TargetGroup) equal(other *TargetGroup) bool {
	a := *f
	b := *other
	a.At = b.At
	a.Backends, b.Backends = nil, nil
	return reflect.DeepEqual(a, b)
}

// checkNodes finds the reasons for which a group with instance targets cannot be rehearsed.
func (c *candidate) checkNodes() {
	switch svc := c.service; {
	case c.unsupported != "":
	case c.TargetType == Instance && !svc.hasNodePort(c.Port):
		c.unsupported = fmt.Sprintf("%s has instance targets, but %s has no node port for them; set the target type to ip, or the Service's type to NodePort",
			c.Origin, svc.source)
	case c.checkPort == "":
	case c.TargetType != IP && svc.isLocal():
		c.unsupported = fmt.Sprintf("%s checks the nodes at port %s, which may pass on one that has no pod and so, with externalTrafficPolicy Local, "+
			"drops requests; leave the check's port at its default", c.Origin, c.checkPort)
	default:
		c.assume("the health check, at port %s, is taken to pass just when the traffic port serves", c.checkPort)
	}
}
