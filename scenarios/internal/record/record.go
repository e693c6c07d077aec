// Package record holds what all records have in common. A record is something that a scenario can
// apply or select and that is not a Kubernetes object, such as a target group or a logged API call.
// The kinds of record are declared in the packages below domains.
package record

import (
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// A Record is a pointer to a struct whose json and jsonschema tags say how scenarios spell it.
// If it has a field Name, selectors and updates find it by that.
type Record any

// Name returns a record's name, or "" if its kind has none.
func Name(r Record) string {
	name := reflect.ValueOf(r).Elem().FieldByName("Name")
	if !name.IsValid() {
		return ""
	}
	return name.String()
}

// A Describer is a record that needs more than its kind and name to be told from others.
type Describer interface {
	Describe() string
}

// Describe identifies a record in messages.
func Describe(r Record) string {
	if own, ok := r.(Describer); ok {
		return own.Describe()
	}
	return strings.TrimSpace(reflect.TypeOf(r).Elem().Name() + " " + Name(r))
}

// A Subject is the namespace and the labels by which a selector finds a record.
type Subject struct {
	Namespace string
	Labels    map[string]string
}

// About is implemented by a record that concerns a Kubernetes object.
type About interface {
	About() Subject
}

// PodHolder is embedded in a record that has an IP address, so that it can be selected by the pod at that address.
type PodHolder struct {
	Pod string `json:"pod,omitempty" jsonschema:"readOnly=true" jsonschema_description:"The pod that holds the address now."`

	subject Subject
}

// HeldBy returns the PodHolder of a pod, which may be nil.
func HeldBy(pod *corev1.Pod) PodHolder {
	if pod == nil {
		return PodHolder{}
	}
	return PodHolder{Pod: pod.Name, subject: Subject{Namespace: pod.Namespace, Labels: pod.Labels}}
}

// About implements [About].
func (h PodHolder) About() Subject { return h.subject }

// PodSuffix returns the end of the record's description: its pod in brackets, or "".
func (h PodHolder) PodSuffix() string {
	if h.Pod == "" {
		return ""
	}
	return " (pod " + h.Pod + ")"
}

// Duration is a span of time such as 30s.
type Duration = document.Duration

// DurationOr returns a record's duration, or the fallback if the record has none.
func DurationOr(given *Duration, fallback time.Duration) time.Duration {
	return time.Duration(ptr.Deref(given, Duration(fallback)))
}

// OptionalDuration converts a duration that may be absent, between a record's type and a fake cloud API's type.
func OptionalDuration[To, From ~int64](d *From) *To {
	if d == nil {
		return nil
	}
	return new(To(*d))
}
