package kube

import (
	"cmp"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1alpha1"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// This file serves a version that is not stored, as for a CRD that has no conversion
// webhook. Requests see only that version's fields, so a write to a stored object drops
// the other fields, without raising its generation for that. Admission hooks of the stored version are called.

var (
	bindingKind    = schema.GroupVersionKind{Group: v1beta1.Group, Version: v1beta1.Version, Kind: "TargetGroupBinding"}
	oldBindingKind = bindingKind.GroupKind().WithVersion(v1alpha1.Version)
)

// view returns a table for a version that is served but not stored, or nil for any other version.
// It shares the objects, the rules and the Go type of the stored version.
func (s *Server) view(kind schema.GroupVersionKind) *table {
	if kind != oldBindingKind {
		return nil
	}
	stored := s.table(bindingKind)
	if stored.goType != reflect.TypeFor[*v1beta1.TargetGroupBinding]() {
		return nil // A harness has replaced the scheme.
	}
	view := *stored
	view.kind, view.stored, view.served = kind, stored, reflect.TypeFor[v1alpha1.TargetGroupBinding]()
	return &view
}

// storage returns the table whose objects t serves.
func (t *table) storage() *table { return cmp.Or(t.stored, t) }

// visible returns what requests to t see of a stored object. If that is all of
// it, it is the object itself.
func (t *table) visible(object client.Object) client.Object {
	if t.stored == nil {
		return object
	}
	served, pruned := reflect.New(t.served).Interface().(runtime.Object), t.newObject()
	// Both Go types are our own, and agree on the fields that they share.
	utilruntime.Must(t.stored.export(served, object))
	utilruntime.Must(t.stored.export(pruned, served))
	if sameContent(object, pruned) && sameStatus(object, pruned) {
		return object
	}
	return pruned
}

// watchable is [Server.tableOf] for a watch or an index, which get stored objects.
func (s *Server) watchable(object runtime.Object) (*table, error) {
	t, err := s.tableOf(object)
	if err == nil && t.stored != nil {
		return nil, notModelled("watching a version other than the stored " + t.stored.kind.Version)
	}
	return t, err
}
