package check

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
)

// ChangesOnly helps with [Domain.Owns]. It reports whether a write is an update
// that changes nothing but the fields which removeOwn removes from a copy of the object.
func ChangesOnly(change kube.Change, removeOwn func(client.Object)) bool {
	if change.Old == nil || change.New == nil {
		return false
	}
	remainder := func(object client.Object) client.Object {
		object = object.DeepCopyObject().(client.Object)
		object.SetResourceVersion("")
		removeOwn(object)
		return object
	}
	return equality.Semantic.DeepEqual(remainder(change.Old), remainder(change.New))
}

// CompletesDeletion reports whether a write removed the last finalizer of an object that was being deleted.
func CompletesDeletion(change kube.Change) bool {
	return change.New == nil && change.Old.GetDeletionTimestamp() != nil && len(change.Old.GetFinalizers()) == 0
}

func foreignWrite(change kube.Change) *Violation {
	object := change.Object()
	return ForeignUntouched.Violated([]string{object.GetName()}, "the controller changed %s of %s %s, which is not its own",
		changedPart(change.Old, change.New), change.Kind.Kind, client.ObjectKeyFromObject(object))
}

func changedPart(old, current client.Object) string {
	switch {
	case old == nil || current == nil:
		return "the existence"
	case !slices.Equal(old.GetFinalizers(), current.GetFinalizers()):
		return "a finalizer"
	case !maps.Equal(old.GetLabels(), current.GetLabels()):
		return "a label"
	case !maps.Equal(old.GetAnnotations(), current.GetAnnotations()):
		return "an annotation"
	case old.GetGeneration() != current.GetGeneration():
		return "the spec"
	case !equality.Semantic.DeepEqual(statusOf(old), statusOf(current)):
		return "a status entry"
	default:
		return "the content"
	}
}

// statusOf returns nil for a type that has no Status field.
func statusOf(object client.Object) any {
	status := reflect.ValueOf(object).Elem().FieldByName("Status")
	if !status.IsValid() {
		return nil
	}
	return status.Interface()
}

func (c *Checker) recordFinalizers(change kube.Change) {
	if change.New == nil {
		return
	}
	for _, name := range change.New.GetFinalizers() {
		if change.Old == nil || !slices.Contains(change.Old.GetFinalizers(), name) {
			c.finalizers.Insert(name)
		}
	}
}

// checkFinalizers finds a deletion that waits for the finalizer of a controller which has no [Domain] of invariants.
func (c *Checker) checkFinalizers() *Violation {
	if len(c.finalizers) == 0 {
		return nil
	}
	for kind, object := range c.Server.All() {
		for _, finalizer := range object.GetFinalizers() {
			if c.finalizers.Has(finalizer) && object.GetDeletionTimestamp() != nil {
				name := client.ObjectKeyFromObject(object).String()
				return Converges.Violated([]string{name}, "%s %s is being deleted, but still has the finalizer %s", kind.Kind, name, finalizer)
			}
		}
	}
	return nil
}
