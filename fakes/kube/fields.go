package kube

import (
	"maps"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/internal/equal"
)

// This file reads and copies the fields that all kinds have, by reflection, which is faster than JSON.

func valueOf(object runtime.Object) reflect.Value { return reflect.ValueOf(object).Elem() }

func shallowCopy(object client.Object) client.Object {
	if u, ok := object.(*unstructured.Unstructured); ok {
		// Its setters write into the metadata map, so that is not shared.
		content := maps.Clone(u.Object)
		content["metadata"] = runtime.DeepCopyJSONValue(content["metadata"])
		return &unstructured.Unstructured{Object: content}
	}
	c := reflect.New(reflect.TypeOf(object).Elem())
	c.Elem().Set(valueOf(object))
	return c.Interface().(client.Object)
}

// statusOf returns an object's status, or the zero Value for a kind without a status.
func statusOf(object client.Object) reflect.Value {
	if u, ok := object.(*unstructured.Unstructured); ok {
		status := u.Object["status"]
		return reflect.ValueOf(&status).Elem()
	}
	return valueOf(object).FieldByName("Status")
}

// copyStatus copies the status, and reports whether the kind has a status.
func copyStatus(to, from client.Object) bool {
	status := statusOf(from)
	switch u, ok := to.(*unstructured.Unstructured); {
	case !status.IsValid():
		return false
	case !ok:
		statusOf(to).Set(status)
	case status.IsNil():
		delete(u.Object, "status")
	default:
		u.Object["status"] = status.Interface()
	}
	return true
}

func sameStatus(a, b client.Object) bool { return same(statusOf(a), statusOf(b)) }

func same(a, b reflect.Value) bool { return equal.Values(a.Addr().Interface(), b.Addr().Interface()) }

func sameMetadata(a, b client.Object) bool {
	if u, ok := a.(*unstructured.Unstructured); ok {
		return equality.Semantic.DeepEqual(u.Object["metadata"], b.(*unstructured.Unstructured).Object["metadata"])
	}
	return same(valueOf(a).FieldByName("ObjectMeta"), valueOf(b).FieldByName("ObjectMeta"))
}

// sameContent compares all but the metadata of objects that have equal status.
func sameContent(a, b client.Object) bool {
	if u, ok := a.(*unstructured.Unstructured); ok {
		other := maps.Clone(b.(*unstructured.Unstructured).Object)
		other["metadata"] = u.Object["metadata"]
		return equality.Semantic.DeepEqual(u.Object, other)
	}
	other := shallowCopy(b)
	valueOf(other).FieldByName("ObjectMeta").Set(valueOf(a).FieldByName("ObjectMeta"))
	return equal.Values(a, other)
}

// truncateTimes does to timestamps what JSON would: it drops the fractions.
func truncateTimes(v reflect.Value) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[metav1.Time]():
		if stamp := v.Addr().Interface().(*metav1.Time); stamp.Nanosecond() != 0 {
			stamp.Time = stamp.Truncate(time.Second)
		}
	case t.Kind() == reflect.Pointer && !v.IsNil():
		truncateTimes(v.Elem())
	case t.Kind() == reflect.Slice:
		for i := range v.Len() {
			truncateTimes(v.Index(i))
		}
	case t.Kind() == reflect.Struct:
		for _, i := range timeFields(t) {
			truncateTimes(v.Field(i))
		}
	}
}

var timeFieldCache sync.Map // From reflect.Type to []int.

// timeFields returns the fields of a struct that can lead to a timestamp.
func timeFields(t reflect.Type) []int {
	if known, ok := timeFieldCache.Load(t); ok {
		return known.([]int)
	}
	var indexes []int
	for f := range t.Fields() {
		if f.IsExported() && reachesTime(f.Type, map[reflect.Type]bool{}) {
			indexes = append(indexes, f.Index[0])
		}
	}
	timeFieldCache.Store(t, indexes)
	return indexes
}

func reachesTime(t reflect.Type, visited map[reflect.Type]bool) bool {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || visited[t] {
		return false
	}
	visited[t] = true
	for f := range t.Fields() {
		if f.IsExported() && reachesTime(f.Type, visited) {
			return true
		}
	}
	return t == reflect.TypeFor[metav1.Time]()
}

// copyIn returns a private copy of a client's object, in the table's Go type.
func (t *table) copyIn(object runtime.Object) (client.Object, error) {
	own := object.DeepCopyObject()
	stored, _ := own.(client.Object)
	if reflect.TypeOf(own) != t.goType {
		stored = t.newObject()
		if err := t.export(stored, own); err != nil {
			return nil, err
		}
	}
	if _, ok := stored.(*unstructured.Unstructured); !ok {
		stored.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	}
	return t.visible(stored), nil
}

// export copies from into to, converting the type if needed. The two may then share memory.
func (t *table) export(to, from runtime.Object) error {
	if t.stored != nil && reflect.TypeOf(from) == t.goType {
		from = t.visible(from.(client.Object))
	}
	if reflect.TypeOf(to) == reflect.TypeOf(from) {
		valueOf(to).Set(valueOf(from))
		return nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(from)
	if err != nil {
		return err
	}
	if u, ok := to.(*unstructured.Unstructured); ok {
		u.Object = content
		u.SetGroupVersionKind(t.kind)
		return nil
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, to)
}
