package lattice

import (
	"context"
	"errors"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

var errCacheBehind = errors.New("the cache is behind the API server")

// cacheRetry is for a pass that lost to a newer version of its object. The cache's own event usually comes first.
const cacheRetry = 5 * time.Second

// patch writes what edit changes, if anything, unless the object has changed since it was read.
func (s *shared) patch(ctx context.Context, object client.Object, edit func()) error {
	return patchWith(object, edit, func(p client.Patch) error { return s.env.Client.Patch(ctx, object, p) })
}

func (s *shared) patchStatus(ctx context.Context, object client.Object, edit func()) error {
	return patchWith(object, edit, func(p client.Patch) error { return s.env.Client.Status().Patch(ctx, object, p) })
}

func patchWith(object client.Object, edit func(), send func(client.Patch) error) error {
	before := object.DeepCopyObject().(client.Object)
	if edit(); reflect.DeepEqual(before, object) || equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	err := send(reconciler.LockedPatch(before))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errCacheBehind
	}
	return err
}

// hold adds or removes a finalizer. None can be added to an object that is being deleted.
func (s *shared) hold(ctx context.Context, object client.Object, finalizer string, held bool) error {
	if controllerutil.ContainsFinalizer(object, finalizer) == held || held && object.GetDeletionTimestamp() != nil {
		return nil
	}
	return s.patch(ctx, object, func() {
		if !controllerutil.RemoveFinalizer(object, finalizer) {
			controllerutil.AddFinalizer(object, finalizer)
		}
	})
}

// ending turns the error of a pass that only concerns the cluster into its result.
func ending(result reconcile.Result, err error) (reconcile.Result, error) {
	if errors.Is(err, errCacheBehind) {
		return reconciler.PollAfter(cacheRetry), nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

func condition[T, R ~string](object client.Object, kind T, holds bool, reason R, message string) metav1.Condition {
	c := metav1.Condition{Type: string(kind), Status: metav1.ConditionFalse, Reason: string(reason), Message: engine.Clip(message), ObservedGeneration: object.GetGeneration()}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}
