package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/towtank/towtank/engine/api/hybridneg"
)

// exposedPorts is the part of the config annotation that asks for NEGs.
type exposedPorts map[int32]struct {
	Name string `json:"name"`
}

func parseConfig(annotations map[string]string) (exposedPorts, error) {
	text, has := annotations[hybridneg.ConfigAnnotation]
	if !has {
		return nil, nil
	}
	var config struct {
		Ports exposedPorts `json:"exposed_ports"`
	}
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return nil, fmt.Errorf(`annotation %s cannot be read: %s; write it as in {"exposed_ports":{"80":{"name":"web"},"443":{}}}. Until then the NEGs stay as they are`,
			hybridneg.ConfigAnnotation, describeJSONError(err))
	}
	return config.Ports, nil
}

// misspeltField returns an unknown field of a config annotation that lacks exposed_ports.
func misspeltField(annotations map[string]string) (name string, found bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(annotations[hybridneg.ConfigAnnotation]), &fields) != nil {
		return "", false
	}
	delete(fields, "ingress")
	names := slices.Sorted(maps.Keys(fields))
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "exposed_ports") }) {
		return "", false
	}
	return names[0], true
}

// A Status is the annotation that says which NEGs exist: each of the names, in each of the zones.
type Status struct {
	// Names gives the NEGs' name by port.
	Names map[string]string `json:"network_endpoint_groups"`
	Zones []string          `json:"zones"`
}

// parseStatus reads the status annotation. The status is empty if the annotation is missing or cannot be read.
func parseStatus(annotations map[string]string) (Status, error) {
	text, has := annotations[hybridneg.StatusAnnotation]
	if !has {
		return Status{}, nil
	}
	var s Status
	err := json.Unmarshal([]byte(text), &s)
	for _, name := range slices.Concat(slices.Sorted(maps.Values(s.Ports())), s.Zones) {
		if err == nil && !nameSyntax.MatchString(name) {
			err = fmt.Errorf("%q is no name of a NEG or a zone", name)
		}
	}
	if err != nil {
		return Status{}, fmt.Errorf("annotation %s cannot be read: %s; it is the controller's, and will be written anew", hybridneg.StatusAnnotation, describeJSONError(err))
	}
	return s, nil
}

// describeJSONError leaves Go's types out of a decoder's error.
func describeJSONError(err error) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("unexpected %s near character %d", mismatch.Value, mismatch.Offset)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("%v, at character %d", err, syntax.Offset)
	}
	return err.Error()
}

// FormatPort returns a port as it is written in annotations.
func FormatPort(port int32) string { return strconv.Itoa(int(port)) }

func parsePort(key string) (port int32, isPort bool) {
	number, err := strconv.ParseInt(key, 10, 32)
	return int32(number), err == nil && FormatPort(int32(number)) == key
}

// Ports returns the entries whose keys are port numbers.
func (s Status) Ports() map[int32]string {
	ports := map[int32]string{}
	for key, name := range s.Names {
		if port, isPort := parsePort(key); isPort {
			ports[port] = name
		}
	}
	return ports
}

// UnknownEntries returns the entries whose keys are not port numbers. They are kept as they are.
func (s Status) UnknownEntries() map[string]string {
	unknown := map[string]string{}
	for key, name := range s.Names {
		if _, isPort := parsePort(key); !isPort {
			unknown[key] = name
		}
	}
	return unknown
}

// HasName reports whether the status lists NEGs of a name.
func (s Status) HasName(name string) bool { return hasValue(s.Names, name) }

// Lists reports whether the status has a NEG's name and its zone.
func (s Status) Lists(key Key) bool { return s.HasName(key.Name) && slices.Contains(s.Zones, key.Zone) }

func (s Status) String() string {
	text, _ := json.Marshal(s) // It holds only strings.
	return string(text)
}

func hasValue[K comparable](names map[K]string, name string) bool {
	return slices.Contains(slices.Collect(maps.Values(names)), name)
}
