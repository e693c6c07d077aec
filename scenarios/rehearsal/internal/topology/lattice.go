package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

// latticeClass is the name that a Lattice GatewayClass is installed with.
const latticeClass = "amazon-vpc-lattice"

// routeSpec is what every kind and version of route has.
type routeSpec struct {
	Parents []objectRef `json:"parentRefs"`
	Rules   []struct {
		Backends []objectRef `json:"backendRefs"`
	} `json:"rules"`
}

type objectRef struct {
	Kind      manifests.Kind `json:"kind"`
	Namespace string         `json:"namespace"`
	Name      string         `json:"name" jsonschema:"required"`
	Port      int32          `json:"port"`
}

// routeParents says which controllers serve a route.
type routeParents struct {
	lattice bool
	// guess says why Lattice is only assumed, and other describes a parent that is not Lattice's.
	guess, other string
}

func (s *scanner) parentsOf(route *manifests.Object, parents []objectRef) routeParents {
	var p routeParents
	if len(parents) == 0 {
		p.guess = fmt.Sprintf("%s has no parent, and is taken for a route of VPC Lattice", route)
	}
	for _, parent := range parents {
		kind := cmp.Or(parent.Kind, manifests.Gateway)
		gateway := s.Find(manifests.Gateway, cmp.Or(parent.Namespace, route.Namespace), parent.Name)
		switch {
		case kind != manifests.Gateway, route.Kind == manifests.TCPRoute, route.Kind == manifests.UDPRoute:
			p.other = fmt.Sprintf("%s/%s", kind, parent.Name)
		case gateway == nil:
			p.guess = fmt.Sprintf("Gateway/%s is not in the input, and is taken for VPC Lattice's", parent.Name)
		case s.isLattice(gateway.Node.TextAt("spec", "gatewayClassName")):
			p.lattice = true
		default:
			p.other = fmt.Sprintf("%s, of class %s", gateway, gateway.Node.TextAt("spec", "gatewayClassName"))
		}
	}
	return p
}

func (s *scanner) isLattice(class string) bool {
	if manifest := s.Find(manifests.GatewayClass, "", class); manifest != nil {
		return manifest.Node.TextAt("spec", "controllerName") == appnet.ControllerName
	}
	return class == latticeClass
}

func (s *scanner) readRoute(o *manifests.Object) error {
	var spec routeSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	parents := s.parentsOf(o, spec.Parents)
	for i, rule := range spec.Rules {
		for j, b := range rule.Backends {
			ref := reference{o, o.At(fmt.Sprintf("spec.rules[%d].backendRefs[%d]", i, j)), cmp.Or(b.Namespace, o.Namespace), b.Name}
			var err error
			switch cmp.Or(b.Kind, manifests.Service) {
			case manifests.Service:
				err = s.readRouteBackend(ref, b.Port, parents)
			case manifests.ServiceImport:
				s.readImport(ref)
			default:
				s.skipObject(o, ref.at, fmt.Sprintf("it sends requests to %s/%s, a kind of backend that is not modelled", b.Kind, b.Name))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) readRouteBackend(ref reference, port int32, parents routeParents) error {
	svc := s.follow(ref)
	if svc == nil {
		return nil
	}
	if parents.other != "" {
		s.skipService(svc, ref.at, fmt.Sprintf("it is behind %s of %s, whose controller is not modelled", ref.from, parents.other))
	}
	if !parents.lattice && parents.guess == "" {
		return nil
	}
	check, err := s.latticeCheck(ref.from.Kind == manifests.HTTPRoute, svc.source)
	for _, c := range s.addLatticeCandidates(ref, svc, port) {
		c.Check = check
		if !parents.lattice {
			c.assume("%s", parents.guess)
		}
	}
	return err
}

// addLatticeCandidates adds a candidate for one port of a Service or, for port 0, for each of its ports.
func (s *scanner) addLatticeCandidates(ref reference, svc *service, port int32) []*candidate {
	var candidates []*candidate
	if port == 0 && len(svc.Spec.Ports) > 0 {
		for _, p := range svc.Spec.Ports {
			candidates = append(candidates, s.addCandidateForPort(Lattice, ref, svc, p))
		}
	} else if c := s.addCandidate(Lattice, ref, intstr.FromInt32(port)); c != nil {
		candidates = append(candidates, c)
	}
	return candidates
}

// readImport records a ServiceImport as unmodelled unless its ServiceExport, which has the target group, is in the
// input.
func (s *scanner) readImport(ref reference) {
	name := ref.name
	if manifest := s.Find(manifests.ServiceImport, ref.namespace, name); manifest != nil {
		name = cmp.Or(manifest.Annotation(appnet.ImportedName).TextAt(), name)
	}
	if export := s.Find(manifests.ServiceExport, ref.namespace, name); export == nil || !isFederated(export) {
		s.addUnmodelled(Unmodelled{
			Kind: string(manifests.ServiceImport), Namespace: ref.namespace, Name: ref.name, At: ref.at,
			Reason: fmt.Sprintf("%s sends requests to it, but its ServiceExport is not in the input; add that, with its Service and workload", ref.from),
		})
	}
}

func isFederated(export *manifests.Object) bool {
	return export.Annotation(appnet.Federation).TextAt() == appnet.FederationLattice
}

func (s *scanner) readExport(o *manifests.Object) error {
	var export v1alpha1.ServiceExport
	if err := o.Decode(&export); err != nil {
		return err
	}
	if !isFederated(o) {
		s.Note(o.First.Position, "%s exports nothing, as it lacks the annotation %s: %s", o, appnet.Federation, appnet.FederationLattice)
		return nil
	}
	ref := reference{o, o.First.Position, o.Namespace, cmp.Or(export.Annotations[appnet.ExportedService], o.Name)}
	svc := s.follow(ref)
	if svc == nil {
		return nil
	}
	a := &annotations{prefix: "", objects: []*manifests.Object{o}}
	ports := export.Spec.ExportedPorts
	if len(ports) == 0 {
		for word := range strings.FieldsSeq(strings.ReplaceAll(a.text(appnet.ExportedPorts), ",", " ")) {
			ports = append(ports, v1alpha1.ExportedPort{Port: a.within(appnet.ExportedPorts, a.get(appnet.ExportedPorts), word, 1, 65535)})
		}
	}
	if len(ports) == 0 {
		ports = []v1alpha1.ExportedPort{{}}
	}
	for _, port := range ports {
		check, err := s.latticeCheck(cmp.Or(port.RouteType, v1alpha1.HTTP) == v1alpha1.HTTP, o, svc.source)
		if err != nil {
			return err
		}
		for _, c := range s.addLatticeCandidates(ref, svc, port.Port) {
			c.Check = check
		}
	}
	return a.err
}

// latticeCheck returns the health check that the first TargetGroupPolicy on any of the targets sets. Only HTTP/1 is
// checked by default.
func (s *scanner) latticeCheck(http bool, targets ...*manifests.Object) (Check, error) {
	var spec v1alpha1.TargetGroupPolicySpec
	for _, o := range slices.Backward(s.All(manifests.TargetGroupPolicy)) {
		var policy v1alpha1.TargetGroupPolicy
		if err := o.Decode(&policy); err != nil {
			return Check{}, err
		}
		if err := o.Invalid(kube.Check(o.Type, &policy)); err != nil {
			return Check{}, err
		}
		if ref := policy.Spec.TargetRef; slices.Contains(targets, s.Find(manifests.Kind(ref.Kind), o.Namespace, string(ref.Name))) {
			spec = policy.Spec
		}
	}
	given := ptr.Deref(spec.HealthCheck, v1alpha1.HealthCheck{})
	return Check{
		Disabled:           !ptr.Deref(given.Enabled, http && ptr.Deref(spec.ProtocolVersion, "HTTP1") == "HTTP1"),
		Interval:           seconds(ptr.Deref(given.IntervalSeconds, 0)),
		HealthyThreshold:   int32(ptr.Deref(given.HealthyThresholdCount, 0)),
		UnhealthyThreshold: int32(ptr.Deref(given.UnhealthyThresholdCount, 0)),
	}.OrDefaults(), nil
}
