package kube

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func strategicMerge(current client.Object, data []byte) (client.Object, error) {
	var patch map[string]any
	if err := utiljson.Unmarshal(data, &patch); err != nil {
		return nil, err
	}
	next := shallowCopy(current)
	return next, mergeInto(valueOf(next), patch)
}

// mergeInto applies a strategic merge patch to a struct, replacing fields rather
// than changing what they point to. Only the fields that the patch names pass
// through JSON: converting a whole pod would cost several times the merge.
func mergeInto(v reflect.Value, patch map[string]any) error {
	fields := jsonFields(v.Type())
	// A directive such as $setElementOrder/conditions names its field last.
	indexOf := func(key string) (int, bool) {
		i, known := fields[key[strings.LastIndex(key, "/")+1:]]
		return i, known
	}
	for key := range patch {
		if _, known := indexOf(key); !known { // An inlined field, or a directive on the whole.
			return mergeWhole(v, patch)
		}
	}

	var touched []int
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		i, _ := indexOf(key)
		// Directives sort first, and need their field to go with them.
		if strings.HasPrefix(key, "$") || slices.Contains(touched, i) {
			touched = append(touched, i)
		} else if done, err := mergeField(v, i, patch[key]); err != nil {
			return err
		} else if done {
			delete(patch, key)
		} else {
			touched = append(touched, i)
		}
	}
	if len(touched) == 0 {
		return nil
	}
	sparse := reflect.New(v.Type()).Elem()
	for _, i := range touched {
		sparse.Field(i).Set(v.Field(i))
	}
	err := mergeWhole(sparse, patch)
	for _, i := range touched {
		v.Field(i).Set(sparse.Field(i))
	}
	return err
}

// mergeField patches field i if that needs no conversion to JSON, and reports whether it did.
func mergeField(parent reflect.Value, i int, patch any) (done bool, err error) {
	switch field := parent.Field(i); patch := patch.(type) {
	case string:
		if done = field.Kind() == reflect.String; done {
			field.SetString(patch)
		}
	case map[string]any:
		if done = field.Kind() == reflect.Struct; done {
			err = mergeInto(field, patch)
		}
	case []any:
		if mergeKey := parent.Type().Field(i).Tag.Get("patchMergeKey"); len(patch) == 1 && mergeKey != "" {
			return mergeItem(field, mergeKey, patch[0])
		}
	}
	return done, err
}

// mergeItem changes one item that a list already has, which keeps the order.
func mergeItem(list reflect.Value, mergeKey string, patch any) (done bool, err error) {
	item, _ := patch.(map[string]any)
	name, named := item[mergeKey].(string)
	keyField, known := jsonFields(list.Type().Elem())[mergeKey]
	if !named || !known || item["$patch"] != nil {
		return false, nil
	}
	for i := range list.Len() {
		if key := list.Index(i).Field(keyField); key.Kind() == reflect.String && key.String() == name {
			list.Set(reflect.AppendSlice(reflect.MakeSlice(list.Type(), 0, list.Len()), list))
			return true, mergeInto(list.Index(i), item)
		}
	}
	return false, nil
}

func mergeWhole(v reflect.Value, patch map[string]any) error {
	typed := v.Addr().Interface()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err == nil {
		content, err = strategicpatch.StrategicMergeMapPatch(content, patch, typed)
	}
	if err != nil {
		return err
	}
	v.SetZero()
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed)
}

var jsonFieldCache sync.Map // From reflect.Type to map[string]int.

func jsonFields(t reflect.Type) map[string]int {
	if known, ok := jsonFieldCache.Load(t); ok {
		return known.(map[string]int)
	}
	fields := map[string]int{}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Index[0]
		}
	}
	jsonFieldCache.Store(t, fields)
	return fields
}
