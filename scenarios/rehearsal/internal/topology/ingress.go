package topology

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
)

const (
	albPrefix          = "alb.ingress.kubernetes.io/"
	albController      = "ingress.k8s.aws/alb"
	autoModeController = "eks.amazonaws.com/alb"
	// useAnnotation, as a backend's port, says that the backend's name is that of an action annotation.
	useAnnotation = "use-annotation"
)

// ingressSpec has the fields of every API version of an Ingress.
type ingressSpec struct {
	ClassName      string          `json:"ingressClassName"`
	DefaultBackend *ingressBackend `json:"defaultBackend"`
	Backend        *ingressBackend `json:"backend"`
	Rules          []struct {
		HTTP struct {
			Paths []struct {
				Backend *ingressBackend `json:"backend"`
			} `json:"paths"`
		} `json:"http"`
	} `json:"rules"`
}

type ingressBackend struct {
	Service     networkingv1.IngressServiceBackend `json:"service"`
	ServiceName string                             `json:"serviceName"`
	ServicePort intstr.IntOrString                 `json:"servicePort"`
	Resource    *document.Node                     `json:"resource"`
}

// A backend is a port of a Service that is referred to.
type backend struct {
	reference
	port intstr.IntOrString
}

func (spec ingressSpec) backends(o *manifests.Object) ([]backend, error) {
	var found []backend
	var err error
	add := func(b *ingressBackend, path string) {
		if b == nil || b.Resource != nil {
			return
		}
		name := cmp.Or(b.Service.Name, b.ServiceName)
		if name == "" {
			err = cmp.Or(err, o.At(path).Errorf("Kubernetes would refuse %s: %s names no Service", o, path))
		}
		port := cmp.Or(intstr.FromInt32(b.Service.Port.Number), b.ServicePort, intstr.FromString(b.Service.Port.Name))
		found = append(found, backend{reference{o, o.At(path), o.Namespace, name}, port})
	}
	add(spec.DefaultBackend, "spec.defaultBackend")
	add(spec.Backend, "spec.backend")
	for i, rule := range spec.Rules {
		for j, path := range rule.HTTP.Paths {
			add(cmp.Or(path.Backend, &ingressBackend{}), fmt.Sprintf("spec.rules[%d].http.paths[%d].backend", i, j))
		}
	}
	return found, err
}

// An ingressClass is what is known of an Ingress's class.
type ingressClass struct {
	name, controller string
	// guessed says that the input lacks the IngressClass.
	guessed bool
	// targetType comes from its IngressClassParams, and overrides the annotations.
	targetType  TargetType
	assumptions []string
}

func (s *scanner) classOf(o *manifests.Object, spec ingressSpec) (ingressClass, error) {
	class := ingressClass{name: cmp.Or(o.Annotation("kubernetes.io/ingress.class").TextAt(), spec.ClassName)}
	for _, candidate := range s.All(manifests.IngressClass) {
		if class.name == "" && candidate.Annotation(networkingv1.AnnotationIsDefaultIngressClass).TextAt() == "true" {
			class.name = candidate.Name
		}
	}
	manifest := s.Find(manifests.IngressClass, "", class.name)
	if manifest == nil {
		class.guessed = true
		if class.name == "alb" {
			class.controller = albController
		} else if hasAnnotation(o, albPrefix) && (class.name == "" || strings.Contains(class.name, "alb")) {
			class.controller = albController
			class.assumptions = append(class.assumptions, fmt.Sprintf("%s is taken for an ALB by its annotations, as its class is not in the input", o))
		}
		return class, nil
	}

	var given networkingv1.IngressClassSpec
	if err := manifest.DecodeSpec(&given); err != nil {
		return class, err
	}
	class.controller = given.Controller
	if given.Parameters == nil {
		return class, nil
	}
	parameters := s.Find(manifests.IngressClassParams, "", given.Parameters.Name)
	if parameters == nil {
		class.assumptions = append(class.assumptions, fmt.Sprintf("IngressClassParams/%s is not in the input, and is taken to set no target type", given.Parameters.Name))
		return class, nil
	}
	var forced struct {
		TargetType TargetType `json:"targetType" jsonschema:"enum=ip,enum=instance"`
	}
	err := parameters.DecodeSpec(&forced)
	class.targetType = forced.TargetType
	return class, err
}

func (s *scanner) readIngress(o *manifests.Object) error {
	var spec ingressSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	backends, err := spec.backends(o)
	if err != nil {
		return err
	}
	class, err := s.classOf(o, spec)
	if err != nil {
		return err
	}
	for _, given := range backends {
		targets := []backend{given}
		if given.port.StrVal == useAnnotation {
			if targets, err = s.readAction(given.reference); err != nil {
				return err
			}
		}
		for _, b := range targets {
			if err := s.readIngressBackend(b, class); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) readIngressBackend(b backend, class ingressClass) error {
	if class.controller != albController && class.controller != autoModeController {
		return s.readOtherIngressBackend(b, class)
	}
	c := s.addCandidate(ELB, b.reference, b.port)
	if c == nil {
		return nil
	}
	a := &annotations{prefix: albPrefix, objects: []*manifests.Object{c.service.source, b.from}}
	c.Balancer = ALB
	c.Assumptions = append(c.Assumptions, class.assumptions...)
	if class.controller == autoModeController {
		c.Provider = AutoMode
	} else if class.guessed {
		c.Provider = s.providerOf(c.service)
	}
	c.TargetType = cmp.Or(class.targetType, a.targetType("target-type"))
	if c.TargetType == "" {
		c.defaultTargetType()
	}
	c.Check = a.check(Check{Interval: 15 * time.Second, HealthyThreshold: 2, UnhealthyThreshold: 2},
		"healthcheck-interval-seconds", "healthy-threshold-count", "unhealthy-threshold-count")
	a.groupAttributes(&c.TargetGroup)
	a.readTargetOptions(c)
	return a.err
}

// defaultTargetType leaves the type unknown if the controller is unknown and the Service allows both types.
func (c *candidate) defaultTargetType() {
	switch {
	case c.Provider == SelfManaged:
		c.TargetType = Instance
	case c.Provider == AutoMode, !c.service.hasNodePort(c.Port):
		c.TargetType = IP
	default:
		return
	}
	c.assume("%s gives no target type, so it has its controller's default, %s", c.Origin, c.TargetType)
}

func (s *scanner) readOtherIngressBackend(b backend, class ingressClass) error {
	svc := s.follow(b.reference)
	if svc == nil {
		return nil
	}
	if class.name == "" || class.name == "gce" || class.name == "gce-internal" {
		if config, err := negConfigOf(svc, gkeAnnotation); err != nil || config.Ingress {
			s.addNEGCandidate(b.reference, b.port, gkeAnnotation, "")
			return err
		}
	}
	reason := fmt.Sprintf("it is behind %s of class %s, whose controller is not modelled; if that makes ALBs, add the IngressClass", b.from, class.name)
	switch {
	case class.name == "":
		reason = fmt.Sprintf("it is behind %s, which has no class; if that is an ALB, set its ingressClassName to alb", b.from)
	case class.controller != "":
		reason = fmt.Sprintf("it is behind %s, whose controller, %s, is not modelled", b.from, class.controller)
	}
	s.skipService(svc, b.at, reason)
	return nil
}

// An action is the JSON of an alb.ingress.kubernetes.io/actions annotation.
type action struct {
	Type string
	actionTarget
	ForwardConfig struct{ TargetGroups []actionTarget }
}

type actionTarget struct {
	ServiceName, TargetGroupARN, TargetGroupName string
	ServicePort                                  intstr.IntOrString
}

// readAction returns the backends to which an action forwards.
func (s *scanner) readAction(ref reference) ([]backend, error) {
	key := albPrefix + "actions." + ref.name
	n := ref.from.Annotation(key)
	if n == nil { // Argo Rollouts, for one, writes it later.
		reason := fmt.Sprintf("%s lacks the annotation %s, so where its requests go is unknown", ref.from, key)
		if svc := s.findService(ref.namespace, ref.name); svc != nil {
			s.skipService(svc, ref.at, reason)
		} else {
			s.skipObject(ref.from, ref.at, reason)
		}
		return nil, nil
	}
	var a action
	if err := json.Unmarshal([]byte(n.Text), &a); err != nil {
		return nil, n.Errorf(`annotation %s cannot be read; write JSON such as {"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web","servicePort":80}]}}`, key)
	}
	switch a.Type {
	case "redirect", "fixed-response":
		return nil, nil
	case "forward":
	default:
		return nil, n.Errorf("annotation %s cannot have the type %q; %s", key, a.Type, document.Suggest(a.Type, []string{"forward", "redirect", "fixed-response"}))
	}
	targets := a.ForwardConfig.TargetGroups
	if len(targets) == 0 {
		targets = []actionTarget{a.actionTarget}
	}
	var backends []backend
	for _, t := range targets {
		switch group := cmp.Or(t.TargetGroupARN, t.TargetGroupName); {
		case t.ServiceName != "":
			backends = append(backends, backend{reference{ref.from, n.Position, ref.namespace, t.ServiceName}, t.ServicePort})
		case group == "":
			return nil, n.Errorf("annotation %s forwards to nothing; give a serviceName or a targetGroupARN", key)
		case !s.isBound(group):
			s.skipObject(ref.from, n.Position, fmt.Sprintf("it forwards to the target group %s, which no TargetGroupBinding in the input fills; add the binding", group))
		}
	}
	return backends, nil
}
