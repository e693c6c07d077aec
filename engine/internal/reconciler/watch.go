package reconciler

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
)

// Watch wakes the keys that an object's old and new versions map to.
func Watch(object client.Object, keys handler.MapFunc, predicates ...predicate.Predicate) engine.Watch {
	return engine.Watch{Object: object, Handler: handler.EnqueueRequestsFromMapFunc(keys), Predicates: predicates}
}

// WatchUrgent puts the keys of the updates that pass a test at the head of the queue.
func WatchUrgent[T client.Object](object T, keys handler.MapFunc, test func(old, current T) bool) engine.Watch {
	const urgent = 100
	return engine.Watch{Object: object, Handler: handler.Funcs{
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			if ranked, can := queue.(priorityqueue.PriorityQueue[reconcile.Request]); can && test(e.ObjectOld.(T), e.ObjectNew.(T)) {
				ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(urgent)}, keys(ctx, e.ObjectNew)...)
			}
		},
	}}
}

// OwnKey maps an object to its own key.
func OwnKey(_ context.Context, o client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(o)}}
}

// OnUpdate passes creations and deletions, a new object under an old name, and the updates that pass a test.
func OnUpdate(test func(old, object client.Object) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || test(e.ObjectOld, e.ObjectNew)
	}}
}
