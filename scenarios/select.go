package scenarios

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// A selectable is what a selector picks: a record, or a stored object.
type selectable struct {
	record record.Record
	object client.Object
}

func (t selectable) copy() client.Object { return t.object.DeepCopyObject().(client.Object) }

func (t selectable) describe(kind string) string {
	if t.record != nil {
		return record.Describe(t.record)
	}
	return kind + " " + strings.TrimPrefix(client.ObjectKeyFromObject(t.object).String(), "/")
}

func (t selectable) identity() (name string, subject record.Subject) {
	if t.object != nil {
		return t.object.GetName(), record.Subject{Namespace: t.object.GetNamespace(), Labels: t.object.GetLabels()}
	}
	if about, ok := t.record.(record.About); ok {
		subject = about.About()
	}
	return record.Name(t.record), subject
}

// content returns the record or object in the form that the selector's pattern expects: typed or unstructured.
func (t selectable) content(s *format.Selector) any {
	switch {
	case t.record != nil:
		return t.record
	case s.Type != nil || s.Pattern == nil:
		return t.object
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(t.object) // Stored objects convert.
	return content
}

// ofType reports whether an object has the selector's Go type, since a custom resource can share a built-in kind's name.
func (t selectable) ofType(s *format.Selector) bool {
	return t.object == nil || s.Type == nil || reflect.TypeOf(t.object).Elem() == s.Type
}

func (t selectable) matches(s *format.Selector) bool {
	name, subject := t.identity()
	return t.ofType(s) && (s.Name == "" || s.Name == name) && (s.Namespace == "" || s.Namespace == subject.Namespace) &&
		labels.ValidatedSetSelector(s.Labels).Matches(labels.Set(subject.Labels)) && s.Pattern.Matches(t.content(s))
}

func (t selectable) differences(s *format.Selector) []string {
	var found []string
	name, subject := t.identity()
	if s.Name != "" && s.Name != name {
		found = append(found, "another name")
	}
	if s.Namespace != "" && s.Namespace != subject.Namespace {
		found = append(found, "another namespace")
	}
	if !labels.ValidatedSetSelector(s.Labels).Matches(labels.Set(subject.Labels)) {
		found = append(found, fmt.Sprintf("labels are {%s}", labels.Set(subject.Labels)))
	}
	return append(found, s.Pattern.Differences(t.content(s))...)
}

func (r *run) selectables(s *format.Selector) []selectable {
	var all []selectable
	if s.Record != nil {
		for _, listed := range s.Record.List(r.World, 0) {
			all = append(all, selectable{record: listed})
		}
		return all
	}
	for _, object := range r.Server.Objects(s.Kind) {
		if t := (selectable{object: object}); t.ofType(s) {
			all = append(all, t)
		}
	}
	return all
}

func (r *run) matching(s *format.Selector) []selectable {
	return slices.DeleteFunc(r.selectables(s), func(t selectable) bool { return !t.matches(s) })
}

// nearest describes the records or objects of the selector's kind: those that match, and
// then those that come closest.
func (r *run) nearest(s *format.Selector) []string {
	type candidate struct {
		text        string
		differences int
	}
	var candidates []candidate
	for _, t := range r.selectables(s) {
		differences := t.differences(s)
		candidates = append(candidates, candidate{t.describe(s.Kind) + ": " + cmp.Or(strings.Join(differences, ", "), "matches"), len(differences)})
	}
	if len(candidates) == 0 {
		return []string{"there is no " + s.Kind + " at all"}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.differences, b.differences) })
	// Leave room for near misses, however many match.
	matches := slices.IndexFunc(candidates, func(c candidate) bool { return c.differences > 0 })
	var lines []string
	for i, c := range candidates {
		if i < maxDetails/2 || i >= matches {
			lines = append(lines, c.text)
		}
	}
	return abridge(lines)
}

// traceSubjects returns the words that mark trace lines about a selector's kind.
func traceSubjects(s *format.Selector) []string {
	if operation := s.Where.TextAt("operation"); s.Kind == "Call" && operation != "" {
		return []string{operation}
	}
	if s.Record != nil && s.Record.Traits().TraceWords != nil {
		return s.Record.Traits().TraceWords
	}
	return []string{s.Kind + " ", "failed"}
}
