package lattice

import (
	"reflect"
	"sync"
)

// as converts a struct to type To, deep-copying the fields that have the same name and type in both.
// The API shows each resource in many shapes that differ in little else.
func as[To, From any](from From) *To {
	to, source := new(To), reflect.Indirect(reflect.ValueOf(from))
	if !source.IsValid() { // As with the SDK, a nil input is an empty one.
		return to
	}
	for _, pair := range sharedFields(reflect.TypeFor[To](), source.Type()) {
		if value := source.Field(pair[1]); !value.IsZero() {
			reflect.ValueOf(to).Elem().Field(pair[0]).Set(deepCopy(value))
		}
	}
	return to
}

var sharedFieldCache sync.Map // From two types to the result of sharedFields.

// sharedFields returns the indexes, in each struct, of the fields that they have in common.
func sharedFields(to, from reflect.Type) (pairs [][2]int) {
	if known, ok := sharedFieldCache.Load([2]reflect.Type{to, from}); ok {
		return known.([][2]int)
	}
	for field := range to.Fields() {
		if same, has := from.FieldByName(field.Name); has && field.IsExported() && same.Type == field.Type {
			pairs = append(pairs, [2]int{field.Index[0], same.Index[0]})
		}
	}
	sharedFieldCache.Store([2]reflect.Type{to, from}, pairs)
	return pairs
}

// each applies [as] to every item.
func each[To, From any](from []From) []To {
	all := make([]To, len(from))
	for i := range from {
		all[i] = *as[To](from[i])
	}
	return all
}

func deepCopy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	if v.IsZero() {
		return copied
	}
	switch copied.Set(v); v.Kind() {
	case reflect.Pointer:
		copied.Set(deepCopy(v.Elem()).Addr())
	case reflect.Interface:
		copied.Set(deepCopy(v.Elem()))
	case reflect.Slice:
		copied.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			copied.Index(i).Set(deepCopy(v.Index(i)))
		}
	case reflect.Map:
		copied.Set(reflect.MakeMap(v.Type()))
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, deepCopy(value))
		}
	case reflect.Struct:
		for i := range copied.NumField() {
			if value := copied.Field(i); value.CanSet() && !value.IsZero() {
				value.Set(deepCopy(value))
			}
		}
	default:
	}
	return copied
}
