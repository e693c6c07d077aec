package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// patch returns the proposal of a patch request.
func (t *table) patch(kind types.PatchType, data []byte) func(client.Object) (client.Object, error) {
	return func(current client.Object) (next client.Object, err error) {
		switch {
		case kind == types.StrategicMergePatchType && t.builtIn:
			next, err = t.strategicMerge(current, data)
		case kind == types.StrategicMergePatchType:
			return nil, statusError(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
				"custom resources do not take strategic merge patches")
		case kind == types.MergePatchType:
			next, err = t.throughJSON(current, func(doc []byte) ([]byte, error) { return jsonpatch.MergePatch(doc, data) })
		case kind == types.JSONPatchType:
			var operations jsonpatch.Patch
			if operations, err = jsonpatch.DecodePatch(data); err == nil {
				next, err = t.throughJSON(current, operations.Apply)
			}
		default:
			return nil, notModelled(string(kind))
		}
		if err != nil {
			return nil, statusError(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, fmt.Sprintf("applying the patch: %v", err))
		}
		return next, nil
	}
}

func statusError(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

func (t *table) throughJSON(current client.Object, change func([]byte) ([]byte, error)) (client.Object, error) {
	doc, err := json.Marshal(current)
	if err == nil {
		doc, err = change(doc)
	}
	if err != nil {
		return nil, err
	}
	next := t.newObject()
	if err := utiljson.Unmarshal(doc, next); err != nil {
		return nil, err
	}
	return t.intake(next)
}

// strategicMerge patches a sparse object that has only the fields which the
// patch names. Converting a whole pod would cost several times the patch.
func (t *table) strategicMerge(current client.Object, data []byte) (client.Object, error) {
	var patch map[string]any
	if err := utiljson.Unmarshal(data, &patch); err != nil {
		return nil, err
	}
	touched := touchedFields(t.goType.Elem(), patch, nil)
	sparse := t.newObject()
	copyFields(sparse, current, touched)

	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(sparse)
	if err == nil {
		content, err = strategicpatch.StrategicMergeMapPatch(content, patch, sparse)
	}
	if err != nil {
		return nil, err
	}
	patched := t.newObject()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, patched); err != nil {
		return nil, err
	}
	next := shallowCopy(current)
	copyFields(next, patched, touched)
	return next, nil
}

func copyFields(to, from client.Object, paths [][]int) {
	for _, path := range paths {
		source, target := valueOf(from), valueOf(to)
		for _, i := range path {
			source, target = source.Field(i), target.Field(i)
		}
		target.Set(source)
	}
}

// touchedFields returns the paths of the fields below at that a patch can change.
func touchedFields(t reflect.Type, patch map[string]any, at []int) [][]int {
	var paths [][]int
	fields := jsonFields(t)
	for key, value := range patch {
		// A directive such as $setElementOrder/conditions names its field last.
		i, known := fields[key[strings.LastIndex(key, "/")+1:]]
		if !known {
			return [][]int{at} // An inlined field, or a directive on the whole struct.
		}
		path := append(at[:len(at):len(at)], i)
		if nested, ok := value.(map[string]any); ok && t.Field(i).Type.Kind() == reflect.Struct {
			paths = append(paths, touchedFields(t.Field(i).Type, nested, path)...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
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
