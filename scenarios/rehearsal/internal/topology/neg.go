package topology

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/engine/api/hybridneg"
)

const gkeAnnotation = hybridneg.GKEAnnotation

// A negConfig is an annotation that asks for NEGs.
type negConfig struct {
	// Ingress asks GKE for NEGs for the ports that an Ingress uses.
	Ingress bool `json:"ingress"`
	Ports   map[int32]struct {
		Name string `json:"name"`
	} `json:"exposed_ports"`
}

func negConfigOf(svc *service, annotation string) (negConfig, error) {
	var config negConfig
	n := svc.source.Annotation(annotation)
	if n == nil {
		return config, nil
	}
	var fields map[string]json.RawMessage
	unreadable := json.Unmarshal([]byte(n.Text), &fields) != nil || json.Unmarshal([]byte(n.Text), &config) != nil
	delete(fields, "ingress")
	if unreadable || config.Ports == nil && len(fields) > 0 {
		return config, n.Errorf(`annotation %s cannot be read; write it as in {"exposed_ports":{"80":{"name":"web"},"443":{}}}`, annotation)
	}
	return config, nil
}

func (s *scanner) readNEGs(svc *service) error {
	for _, annotation := range []string{hybridneg.ConfigAnnotation, gkeAnnotation} {
		config, err := negConfigOf(svc, annotation)
		if err != nil {
			return err
		}
		for _, port := range slices.Sorted(maps.Keys(config.Ports)) {
			ref := reference{svc.source, svc.source.Annotation(annotation).Position, svc.Namespace, svc.Name}
			s.addNEGCandidate(ref, intstr.FromInt32(port), annotation, config.Ports[port].Name)
		}
	}
	return nil
}

func (s *scanner) addNEGCandidate(ref reference, port intstr.IntOrString, annotation, name string) {
	c := s.addCandidate(NEG, ref, port)
	if c == nil {
		return
	}
	// An Ingress uses the NEGs that its port is exposed with.
	if slices.ContainsFunc(s.candidates, func(other *candidate) bool {
		return other != c && other.Cloud == NEG && other.service == c.service && other.Port.Port == c.Port.Port
	}) {
		s.candidates = s.candidates[:len(s.candidates)-1]
		return
	}
	c.negName = name
	c.Check = Check{Interval: 5 * time.Second, HealthyThreshold: 2, UnhealthyThreshold: 2}
	if annotation == gkeAnnotation {
		c.Provider = GKE
		c.assume("GKE's own NEGs are taken to behave as hybrid ones do")
	} else if strings.HasSuffix(ref.namespace, "-system") {
		c.assume("the controller is taken to run with --exclude-system-namespaces=false")
	}
}
