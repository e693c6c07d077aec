package neg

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

// A config is the annotation that asks for NEGs.
type config struct {
	Ports map[int32]struct {
		Name string `json:"name"`
	} `json:"exposed_ports"`
}

// parseConfig returns an empty config if there is none, or with an error.
func parseConfig(annotations map[string]string) (config, error) {
	var c config
	if text, has := annotations[hybridneg.ConfigAnnotation]; has {
		if err := json.Unmarshal([]byte(text), &c); err != nil {
			return config{}, fmt.Errorf(`annotation %s cannot be read: %s; write it as in {"exposed_ports":{"80":{"name":"web"},"443":{}}}. Until then the NEGs stay as they are`,
				hybridneg.ConfigAnnotation, explain(err))
		}
	}
	return c, nil
}

// strayField returns a field that may be exposed_ports misspelt: an unknown one, in a config that lacks that.
func strayField(annotations map[string]string) (name string, found bool) {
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

// A status is the annotation that says which NEGs exist: each of the names, in each of the zones.
type status struct {
	Names map[string]string `json:"network_endpoint_groups"`
	Zones []string          `json:"zones"`
}

// parseStatus returns an empty status if there is none, or with an error.
func parseStatus(annotations map[string]string) (status, error) {
	text, has := annotations[hybridneg.StatusAnnotation]
	if !has {
		return status{}, nil
	}
	var s status
	err := json.Unmarshal([]byte(text), &s)
	for _, name := range slices.Concat(slices.Sorted(maps.Values(s.ports())), s.Zones) {
		if err == nil && !nameSyntax.MatchString(name) {
			err = fmt.Errorf("%q is no name of a NEG or a zone", name)
		}
	}
	if err != nil {
		return status{}, fmt.Errorf("annotation %s cannot be read: %s; it is the controller's, and will be written anew", hybridneg.StatusAnnotation, explain(err))
	}
	return s, nil
}

// explain leaves Go's types out of a decoder's error.
func explain(err error) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("unexpected %s near character %d", mismatch.Value, mismatch.Offset)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("%v, at character %d", err, syntax.Offset)
	}
	return err.Error()
}

func portKey(port int32) string { return strconv.Itoa(int(port)) }

func parsePort(key string) (port int32, isPort bool) {
	number, err := strconv.ParseInt(key, 10, 32)
	return int32(number), err == nil && portKey(int32(number)) == key
}

// ports returns the entries whose keys are port numbers.
func (s status) ports() map[int32]string {
	ports := map[int32]string{}
	for key, name := range s.Names {
		if port, isPort := parsePort(key); isPort {
			ports[port] = name
		}
	}
	return ports
}

// oddities returns the other entries, which are kept as they are.
func (s status) oddities() map[string]string {
	odd := map[string]string{}
	for key, name := range s.Names {
		if _, isPort := parsePort(key); !isPort {
			odd[key] = name
		}
	}
	return odd
}

func (s status) names(name string) bool { return hasValue(s.Names, name) }

func (s status) lists(key negKey) bool {
	return s.names(key.name) && slices.Contains(s.Zones, key.zone)
}

func hasValue[K comparable](names map[K]string, name string) bool {
	return slices.Contains(slices.Collect(maps.Values(names)), name)
}

func (s status) equal(other status) bool {
	return maps.Equal(s.Names, other.Names) && slices.Equal(s.Zones, other.Zones)
}

func (s status) String() string {
	text, _ := json.Marshal(s) // It holds only strings.
	return string(text)
}
