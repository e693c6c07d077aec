package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
)

// A Service is a Kubernetes Service with its NEG annotations parsed.
// The zero value stands for a Service that is gone or is not managed, and asks for nothing.
type Service struct {
	// Object may be the cache's own copy, so it must not be changed.
	Object *corev1.Service
	Status Status
	// Ports gives the name of each exposed port's NEGs. They are wanted in Zones, unless the Service is being deleted.
	Ports map[int32]string
	Zones []string
	// ConfigErrors are what the user must correct.
	ConfigErrors []string
	// configUnreadable means that no NEG is known to be unwanted. Ports is then taken from the status.
	configUnreadable bool
}

// UsesNEGs reports whether a Service has either of the annotations, or the finalizer.
func UsesNEGs(service *corev1.Service) bool {
	_, hasConfig := service.Annotations[hybridneg.ConfigAnnotation]
	_, hasStatus := service.Annotations[hybridneg.StatusAnnotation]
	return hasConfig || hasStatus || controllerutil.ContainsFinalizer(service, hybridneg.Finalizer)
}

// UsesGKENEGs reports whether a Service asks GKE's own controller for NEGs.
func UsesGKENEGs(service *corev1.Service) bool {
	return service.Annotations[hybridneg.GKEAnnotation] != ""
}

// GateClosed reports whether a pod, which may be nil, waits for the NEG readiness gate.
func GateClosed(pod *corev1.Pod) bool {
	return pod != nil && membership.HasGate(pod, hybridneg.Gate) && !membership.ConditionTrue(pod, hybridneg.Gate)
}

// Parse reads the annotations of a Service, which may be nil.
func (c *Config) Parse(object *corev1.Service) Service {
	if object == nil || !c.Serves(object.Namespace) || !UsesNEGs(object) {
		return Service{}
	}
	status, err := parseStatus(object.Annotations)
	s := Service{Object: object, Status: status, Zones: c.Zones}
	if err != nil {
		s.ConfigErrors = append(s.ConfigErrors, err.Error())
	}
	exposed, err := parseConfig(object.Annotations)
	if err != nil {
		s.ConfigErrors = append(s.ConfigErrors, err.Error())
		s.configUnreadable = true
		s.Ports = status.Ports()
	} else {
		s.assignNames(exposed, c.ClusterID)
	}
	if field, found := misspeltField(object.Annotations); found {
		s.annotationErrorf(`has the unknown field %q and exposes no port; list the ports under "exposed_ports"`, field)
	}
	for _, port := range s.SortedPorts() {
		if s.SpecPort(port) == nil {
			s.annotationErrorf("exposes port %d, which is not in spec.ports, so NEG %s is empty; add the port there, or take it out of the annotation", port, s.Ports[port])
		}
	}
	return s
}

func (s *Service) annotationErrorf(format string, args ...any) {
	s.ConfigErrors = append(s.ConfigErrors, "annotation "+hybridneg.ConfigAnnotation+" "+fmt.Sprintf(format, args...))
}

// assignNames fills in Ports. The ports in the status go first, and keep the names that they have there.
func (s *Service) assignNames(exposed exposedPorts, clusterID string) {
	s.Ports = map[int32]string{}
	current := s.Status.Ports()
	var listed, added []int32
	for _, port := range slices.Sorted(maps.Keys(exposed)) {
		if current[port] != "" {
			listed = append(listed, port)
		} else {
			added = append(added, port)
		}
	}
	for _, port := range slices.Concat(listed, added) {
		name := exposed[port].Name
		if name == "" {
			name = generateName(clusterID, s.Name(), port)
		}
		if old := current[port]; old != "" && old != name {
			s.annotationErrorf("asks for NEG %s for port %d, which keeps NEG %s, as a name cannot be changed while its port is in the status; "+
				"give the port the name %[3]q again, or take the port out of the annotation and NEG %[3]s out of its backend services, and put the port back once the status drops it",
				name, port, old)
			name = old
		}
		other, taken := s.PortOf(name)
		switch {
		case !nameSyntax.MatchString(name):
			s.annotationErrorf("gives port %d the name %q, which no NEG can have; use up to 63 lower-case letters, digits and inner hyphens, beginning with a letter", port, name)
		case taken:
			s.annotationErrorf("gives port %d the name %q, which is that of port %d; give each port a name of its own", port, name, other)
		default:
			s.Ports[port] = name
		}
	}
}

// Name returns the Service's namespace and name. It must not be called on the zero value.
func (s Service) Name() types.NamespacedName { return client.ObjectKeyFromObject(s.Object) }

// Deleting reports whether the Service is being deleted, or is gone.
func (s Service) Deleting() bool { return s.Object == nil || s.Object.DeletionTimestamp != nil }

// HasFinalizer reports whether the Service has the controller's finalizer.
func (s Service) HasFinalizer() bool {
	return s.Object != nil && controllerutil.ContainsFinalizer(s.Object, hybridneg.Finalizer)
}

// SortedPorts returns the keys of Ports in order.
func (s Service) SortedPorts() []int32 { return slices.Sorted(maps.Keys(s.Ports)) }

// PortOf returns the lowest port whose NEGs have a name.
func (s Service) PortOf(name string) (port int32, found bool) {
	for p, n := range s.Ports {
		if n == name && (!found || p < port) {
			port = p
			found = true
		}
	}
	return port, found
}

// SpecPort finds a port in the spec, or returns nil. If several ports have the number, it takes the TCP port.
func (s Service) SpecPort(number int32) (found *corev1.ServicePort) {
	for i, p := range s.Object.Spec.Ports {
		if p.Port == number && (found == nil || p.Protocol == corev1.ProtocolTCP) {
			found = &s.Object.Spec.Ports[i]
		}
	}
	return found
}

// Wants reports whether a NEG is to exist, and hold the Service's endpoints.
func (s Service) Wants(key Key) bool {
	return s.AsksFor(key.Name) && slices.Contains(s.Zones, key.Zone)
}

// AsksFor reports whether the Service wants NEGs of a name, in whichever zones.
func (s Service) AsksFor(name string) bool {
	_, found := s.PortOf(name)
	return found && !s.Deleting()
}

// Keeps reports whether a NEG of the Service must not be deleted: it is wanted, or the annotations leave that unclear.
func (s Service) Keeps(key Key) bool {
	return s.Wants(key) || !s.Deleting() && (s.configUnreadable || hasValue(s.Status.UnknownEntries(), key.Name))
}

// Releases reports whether another Service may take over a NEG of this Service.
func (s Service) Releases(key Key) bool { return !s.AsksFor(key.Name) && !s.Keeps(key) }

// WantedNEGs lists the NEGs that the Service wants.
func (s Service) WantedNEGs() []Key {
	if s.Deleting() {
		return nil
	}
	return InZones(s.Zones, sortedUnique(slices.Collect(maps.Values(s.Ports)))...)
}

// MentionedNames lists the valid NEG names in either annotation, sorted.
func (s Service) MentionedNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Values(s.Ports)), maps.Values(s.Status.Names))
	return sortedUnique(slices.DeleteFunc(names, func(name string) bool { return !nameSyntax.MatchString(name) }))
}

// MentionedZones lists the configured NEG zones and the zones in the status, sorted.
func (s Service) MentionedZones() []string {
	return sortedUnique(slices.Concat(s.Zones, s.Status.Zones))
}

// MentionedNEGs lists the NEGs that the annotations lead to, wanted or not.
func (s Service) MentionedNEGs() []Key { return InZones(s.MentionedZones(), s.MentionedNames()...) }

// ReportsEmptied reports whether the Service's condition says that the NEGs of a name have lost all of their endpoints.
// That is how a new process knows that they once had endpoints.
func (s Service) ReportsEmptied(name string) bool {
	condition := meta.FindStatusCondition(s.Object.Status.Conditions, hybridneg.ConditionHealthyTargets)
	return condition != nil && condition.Reason == membership.ReasonNoTargets && slices.Contains(strings.Fields(condition.Message), name)
}

// sortedUnique sorts the names and drops duplicates, in place.
func sortedUnique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
