package invariant

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// This file reads what a Service's annotations say about NEGs.

// A negStatus is a status annotation. An absent or garbled one names nothing.
type negStatus struct {
	present, garbled bool
	names            map[int32]string
	// others holds the entries whose keys are no port numbers.
	others map[string]string
	zones  []string
}

func negStatusOf(s *corev1.Service) negStatus {
	text, present := s.Annotations[hybridneg.StatusAnnotation]
	var written struct {
		Groups map[string]string `json:"network_endpoint_groups"`
		Zones  []string          `json:"zones"`
	}
	if !present || json.Unmarshal([]byte(text), &written) != nil {
		return negStatus{present: present, garbled: present}
	}
	status := negStatus{present: true, names: map[int32]string{}, others: map[string]string{}, zones: written.Zones}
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
func (s negStatus) negs() (all []negID) {
	for _, port := range slices.Sorted(maps.Keys(s.names)) {
		for _, zone := range s.zones {
			all = append(all, negID{Zone: zone, Name: s.names[port]})
		}
	}
	return all
}

// An exposure is what a Service asks for.
type exposure struct {
	status negStatus
	// names gives each port the name of its NEGs.
	names map[int32]string
	// disputed holds the names that several ports ask for, and that none has yet.
	disputed map[string]bool
	// faulty says that something in the annotations calls for a ConfigError.
	faulty bool
	// renamed says that a port asks for another name than the one that it keeps.
	renamed bool
	// frozen says that the config cannot be read, so that no NEG is known to be unwanted.
	frozen   bool
	deleting bool
}

var negNameSyntax = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

func exposureOf(s *corev1.Service, cluster string) exposure {
	e := exposure{status: negStatusOf(s), names: map[int32]string{}, disputed: map[string]bool{}}
	if e.deleting = s.DeletionTimestamp != nil; e.deleting {
		return e
	}
	e.faulty = e.status.garbled
	var config struct {
		Ports map[int32]struct {
			Name string `json:"name"`
		} `json:"exposed_ports"`
	}
	if text, present := s.Annotations[hybridneg.ConfigAnnotation]; present && json.Unmarshal([]byte(text), &config) != nil {
		maps.Copy(e.names, e.status.names)
		e.faulty, e.frozen = true, true
		return e
	}

	held, asked := map[string]bool{}, map[string][]int32{}
	for port, entry := range config.Ports {
		name := cmp.Or(entry.Name, record.GeneratedNEG(cluster, s.Namespace, s.Name, port))
		if kept, has := e.status.names[port]; has {
			e.names[port], held[kept] = kept, true
			e.renamed = e.renamed || kept != name
			continue
		}
		asked[name] = append(asked[name], port)
	}
	for name, ports := range asked {
		switch {
		case held[name] || !negNameSyntax.MatchString(name):
			e.faulty = true
		case len(ports) > 1:
			e.faulty, e.disputed[name] = true, true
		default:
			e.names[ports[0]] = name
		}
	}
	return e
}

// portOf returns the port that is to have the NEGs of a name.
func (e exposure) portOf(name string) (int32, bool) {
	for _, port := range slices.Sorted(maps.Keys(e.names)) {
		if e.names[port] == name {
			return port, true
		}
	}
	return 0, false
}

// spares reports whether NEGs of a name are kept as they are, if they are not wanted.
func (e exposure) spares(name string) bool {
	return e.frozen || !e.deleting && slices.Contains(slices.Collect(maps.Values(e.status.others)), name)
}

func holdsNEGFinalizer(s *corev1.Service) bool {
	return slices.Contains(s.Finalizers, hybridneg.Finalizer)
}

// concernsNEGs reports whether a Service bears any of the controller's marks.
func concernsNEGs(s *corev1.Service) bool {
	_, configured := s.Annotations[hybridneg.ConfigAnnotation]
	_, reported := s.Annotations[hybridneg.StatusAnnotation]
	return configured || reported || holdsNEGFinalizer(s)
}

func asksGKE(s *corev1.Service) bool {
	_, asks := s.Annotations[hybridneg.GKEAnnotation]
	return asks
}
