// Package match compiles a selector's `where` against the Go type that it will
// meet, so that a misspelt field is an error rather than a pattern that never
// matches.
package match

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// A Pattern matches part of a value.
type Pattern struct {
	kind document.Kind

	entries  []entry    // Of a map: each must match.
	items    []*Pattern // Of a list: each must match some item.
	scalar   scalar
	min, max *float64 // Set for a range.
}

type entry struct {
	key     string
	field   *document.Field // Nil for a key of a map.
	pattern *Pattern
}

// Compile checks n against t. A nil t stands for decoded JSON of any shape.
func Compile(n *document.Node, t reflect.Type, path string) (*Pattern, error) {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	p := &Pattern{kind: n.Kind}
	switch leaf := t != nil && document.IsLeaf(t); {
	case n.Kind == document.Null:
		return p, nil
	case isRange(n) && (leaf || t == nil):
		return p, p.compileRange(n, t, path)
	case n.Kind == document.Map && !leaf && (t == nil || t.Kind() != reflect.Slice):
		return p, p.compileMap(n, t, path)
	case n.Kind == document.List && !leaf && (t == nil || t.Kind() == reflect.Slice):
		return p, p.compileList(n, t, path)
	default:
		var err error
		p.kind = document.String
		p.scalar, err = compileScalar(n, t, path)
		return p, err
	}
}

func isRange(n *document.Node) bool {
	return len(n.Entries) > 0 && !slices.ContainsFunc(n.Entries, func(e document.Entry) bool {
		return e.Key != "min" && e.Key != "max" || e.Value.Kind == document.Map
	})
}

func (p *Pattern) compileRange(n *document.Node, t reflect.Type, path string) error {
	for _, e := range n.Entries {
		bound, err := compileScalar(e.Value, t, path+"."+e.Key)
		if err != nil {
			return err
		}
		if bound.kind != document.Number || e.Value.Kind == document.Null {
			return e.Errorf("%s takes a range only of numbers, durations or times", path)
		}
		if e.Key == "min" {
			p.min = &bound.number
		} else {
			p.max = &bound.number
		}
	}
	if p.min != nil && p.max != nil && *p.min > *p.max {
		return n.Errorf("%s has min above max, so nothing can match", path)
	}
	return nil
}

func (p *Pattern) compileMap(n *document.Node, t reflect.Type, path string) error {
	for _, e := range n.Entries {
		compiled := entry{key: e.Key}
		at := path + "." + e.Key
		var inner reflect.Type
		if t != nil && t.Kind() == reflect.Map {
			inner = t.Elem()
		} else if t != nil {
			f, err := document.FieldOf(t, e, path)
			if err = cmp.Or(err, checkValue(f, e.Value, at)); err != nil {
				return err
			}
			compiled.field = &f
			inner = f.Type
		}
		var err error
		if compiled.pattern, err = Compile(e.Value, inner, at); err != nil {
			return err
		}
		p.entries = append(p.entries, compiled)
	}
	return nil
}

// kubernetesEnums are the choices of the types that selectors commonly meet.
var kubernetesEnums = map[reflect.Type][]string{
	reflect.TypeFor[corev1.PodPhase]():        {"Pending", "Running", "Succeeded", "Failed", "Unknown"},
	reflect.TypeFor[corev1.ServiceType]():     {"ClusterIP", "NodePort", "LoadBalancer", "ExternalName"},
	reflect.TypeFor[corev1.ConditionStatus](): {"True", "False", "Unknown"},
	reflect.TypeFor[metav1.ConditionStatus](): {"True", "False", "Unknown"},
}

// checkValue refuses a value, or the low end of a range, that the field cannot have.
func checkValue(f document.Field, n *document.Node, path string) error {
	if f.Enum == nil {
		f.Enum = kubernetesEnums[f.Type]
	}
	if n.Kind == document.Bool && f.Enum != nil {
		n = &document.Node{Position: n.Position, Kind: document.String, Text: n.Written}
	}
	if least := n.Get("min"); least != nil && f.Enum == nil {
		f.Min = nil
		return f.Check(least, path+".min")
	}
	return f.Check(n, path)
}

func (p *Pattern) compileList(n *document.Node, t reflect.Type, path string) error {
	if t != nil {
		t = t.Elem()
	}
	for i, item := range n.Items {
		compiled, err := Compile(item, t, path+"["+strconv.Itoa(i)+"]")
		if err != nil {
			return err
		}
		p.items = append(p.items, compiled)
	}
	return nil
}

func compileScalar(n *document.Node, t reflect.Type, path string) (scalar, error) {
	if t == nil {
		if n.Kind == document.Number {
			number, _ := strconv.ParseFloat(n.Text, 64)
			return scalar{kind: n.Kind, number: number}, nil
		}
		return scalar{kind: n.Kind, text: n.Text}, nil
	}
	// Decoding into the field's type makes `status: True` the text "True", and 5s a number.
	value := reflect.New(t)
	if err := document.Decode(n, value.Interface(), path); err != nil {
		return scalar{}, err
	}
	return scalarOf(value.Elem()), nil
}
