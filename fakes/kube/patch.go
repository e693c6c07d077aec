package kube

import (
	"encoding/json"
	"fmt"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// patch returns the [edit.propose] of a patch request.
func (t *table) patch(kind types.PatchType, data []byte) func(client.Object) (client.Object, error) {
	return func(current client.Object) (next client.Object, err error) {
		switch {
		case kind == types.StrategicMergePatchType && t.builtIn:
			next, err = strategicMerge(current, data)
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
	return t.copyIn(next)
}
