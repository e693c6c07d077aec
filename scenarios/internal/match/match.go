package match

import (
	"fmt"
	"reflect"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/scenarios/internal/document"
)

// Matches reports whether a value of the compiled type matches. A nil pattern
// matches everything.
func (p *Pattern) Matches(value any) bool {
	return p == nil || p.matches(reflect.ValueOf(value), false)
}

// matches compares one value. omitted says that its field is left out of JSON when empty, so that an empty value
// matches both null and its zero.
func (p *Pattern) matches(v reflect.Value, omitted bool) bool {
	if p.kind == document.Null {
		return !concrete(v).IsValid() || omitted && empty(v)
	}
	v = concrete(v)
	switch {
	case p.min != nil || p.max != nil:
		s := scalarOf(v)
		return s.kind == document.Number && (p.min == nil || s.number >= *p.min) && (p.max == nil || s.number <= *p.max)
	case p.kind == document.Map:
		for _, e := range p.entries {
			if !e.pattern.matches(e.of(v)) {
				return false
			}
		}
		return true
	case p.kind == document.List && len(p.items) == 0:
		return !v.IsValid() || v.Kind() == reflect.Slice && v.Len() == 0
	case p.kind == document.List:
		for _, item := range p.items {
			if !item.matchesAny(v) {
				return false
			}
		}
		return true
	default:
		return scalarOf(v) == p.scalar
	}
}

func (p *Pattern) matchesAny(list reflect.Value) bool {
	for i := 0; list.Kind() == reflect.Slice && i < list.Len(); i++ {
		if p.matches(list.Index(i), false) {
			return true
		}
	}
	return false
}

// of returns the field or map value that the entry names, and whether JSON omits it when empty.
func (e entry) of(v reflect.Value) (inner reflect.Value, omitted bool) {
	switch {
	case e.field != nil && v.Kind() == reflect.Struct:
		return v.FieldByIndex(e.field.Index), e.field.OmitEmpty
	case v.Kind() == reflect.Map:
		return v.MapIndex(reflect.ValueOf(e.key).Convert(v.Type().Key())), false
	default:
		return reflect.Value{}, false
	}
}

// concrete follows pointers and interfaces. The result is invalid for nil.
func concrete(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

func empty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

// A scalar is a leaf in a form that compares with ==. Durations are numbers.
type scalar struct {
	kind   document.Kind
	text   string
	number float64
}

func scalarOf(v reflect.Value) scalar {
	switch {
	case !v.IsValid():
		return scalar{}
	case v.Kind() == reflect.String:
		return scalar{kind: document.String, text: v.String()}
	case v.Kind() == reflect.Bool:
		return scalar{kind: document.Bool, text: strconv.FormatBool(v.Bool())}
	case v.CanInt():
		return scalar{kind: document.Number, number: float64(v.Int())}
	case v.CanUint():
		return scalar{kind: document.Number, number: float64(v.Uint())}
	case v.CanFloat():
		return scalar{kind: document.Number, number: v.Float()}
	}
	switch leaf := v.Interface().(type) {
	case intstr.IntOrString:
		if leaf.Type == intstr.Int {
			return scalar{kind: document.Number, number: float64(leaf.IntVal)}
		}
		return scalar{kind: document.String, text: leaf.StrVal}
	case resource.Quantity:
		return scalar{kind: document.Number, number: leaf.AsApproximateFloat64()}
	case metav1.Time:
		return scalar{kind: document.Number, number: float64(leaf.Unix())}
	default:
		return scalar{kind: document.String, text: fmt.Sprint(leaf)}
	}
}
