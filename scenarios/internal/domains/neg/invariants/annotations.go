package invariants

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// This file reads what a Service's annotations say about NEGs.

// A statusAnnotation is a Service's parsed NEG status annotation. If that is absent or malformed, it names no NEG.
type statusAnnotation struct {
	present, malformed bool
	names              map[int32]string
	// others holds the entries whose keys are not port numbers.
	others map[string]string
	zones  []string
}

func parseStatus(s *corev1.Service) statusAnnotation {
	text, present := s.Annotations[hybridneg.StatusAnnotation]
	var written struct {
		Groups map[string]string `json:"network_endpoint_groups"`
		Zones  []string          `json:"zones"`
	}
	if !present || json.Unmarshal([]byte(text), &written) != nil {
		return statusAnnotation{present: present, malformed: present}
	}
	status := statusAnnotation{present: true, names: map[int32]string{}, others: map[string]string{}, zones: written.Zones}
	for entry, name := range written.Groups {
		if port, err := strconv.ParseInt(entry, 10, 32); err == nil {
			status.names[int32(port)] = name
		} else {
			status.others[entry] = name
		}
	}
	return status
}

// negs lists every NEG that the status names, by port and then by zone.
func (s statusAnnotation) negs() (all []compute.Key) {
	for _, port := range slices.Sorted(maps.Keys(s.names)) {
		for _, zone := range s.zones {
			all = append(all, compute.Key{Zone: zone, Name: s.names[port]})
		}
	}
	return all
}

// A serviceSpec says which NEGs a Service asks for.
type serviceSpec struct {
	status statusAnnotation
	// names gives each port the name of its NEGs.
	names map[int32]string
	// duplicated holds the names that several ports ask for, and that no port has yet.
	duplicated map[string]bool
	// invalid says that something in the annotations calls for a ConfigError.
	invalid bool
	// renamed says that a port asks for a new NEG name, but keeps the name that the status gives it.
	renamed bool
	// configUnreadable says that the config cannot be read, so that no NEG is known to be unwanted.
	configUnreadable bool
	deleting         bool
}

var negNameSyntax = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

func parseSpec(s *corev1.Service, cluster string) serviceSpec {
	spec := serviceSpec{status: parseStatus(s), names: map[int32]string{}, duplicated: map[string]bool{}, deleting: s.DeletionTimestamp != nil}
	if spec.deleting {
		return spec
	}
	spec.invalid = spec.status.malformed
	var config struct {
		Ports map[int32]struct {
			Name string `json:"name"`
		} `json:"exposed_ports"`
	}
	if text, present := s.Annotations[hybridneg.ConfigAnnotation]; present && json.Unmarshal([]byte(text), &config) != nil {
		maps.Copy(spec.names, spec.status.names)
		spec.invalid = true
		spec.configUnreadable = true
		return spec
	}

	inStatus := map[string]bool{}
	asked := map[string][]int32{}
	for port, entry := range config.Ports {
		name := cmp.Or(entry.Name, record.GeneratedNEG(cluster, s.Namespace, s.Name, port))
		if kept, has := spec.status.names[port]; has {
			spec.names[port] = kept
			inStatus[kept] = true
			spec.renamed = spec.renamed || kept != name
			continue
		}
		asked[name] = append(asked[name], port)
	}
	for name, ports := range asked {
		switch {
		case inStatus[name] || !negNameSyntax.MatchString(name):
			spec.invalid = true
		case len(ports) > 1:
			spec.invalid = true
			spec.duplicated[name] = true
		default:
			spec.names[ports[0]] = name
		}
	}
	return spec
}

// portOf returns the port that is to have the NEGs of a name.
func (spec serviceSpec) portOf(name string) (int32, bool) {
	for _, port := range slices.Sorted(maps.Keys(spec.names)) {
		if spec.names[port] == name {
			return port, true
		}
	}
	return 0, false
}

// leavesAlone reports whether the controller must keep the NEGs of a name even though no port asks for them.
func (spec serviceSpec) leavesAlone(name string) bool {
	return spec.configUnreadable || !spec.deleting && slices.Contains(slices.Collect(maps.Values(spec.status.others)), name)
}

func hasFinalizer(s *corev1.Service) bool {
	return slices.Contains(s.Finalizers, hybridneg.Finalizer)
}

// usesNEGs reports whether a Service has one of the controller's annotations, or its finalizer.
func usesNEGs(s *corev1.Service) bool {
	_, configured := s.Annotations[hybridneg.ConfigAnnotation]
	_, reported := s.Annotations[hybridneg.StatusAnnotation]
	return configured || reported || hasFinalizer(s)
}

// asksGKE reports whether a Service asks GKE's own controller for NEGs.
func asksGKE(s *corev1.Service) bool {
	_, asks := s.Annotations[hybridneg.GKEAnnotation]
	return asks
}
