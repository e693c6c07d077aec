package neg

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// triggers maps changes in the cluster to the keys that they concern.
type triggers struct{ *shared }

func (t triggers) logged(err error) {
	if err != nil {
		t.env.Log.Error(err, "mapping an event to keys; their timers will cover for it")
	}
}

func (t triggers) services() []engine.Watch {
	return []engine.Watch{reconciler.Watch(&corev1.Service{}, func(ctx context.Context, o client.Object) []reconcile.Request {
		if !concerns(o.(*corev1.Service)) {
			return nil
		}
		return reconciler.OwnKey(ctx, o)
	})}
}

func requests(keys []negKey) (all []reconcile.Request) {
	for _, key := range keys {
		all = append(all, key.request())
	}
	return all
}

func (t triggers) zonals() []engine.Watch {
	all := []engine.Watch{
		reconciler.Watch(&corev1.Service{}, func(_ context.Context, o client.Object) []reconcile.Request {
			return requests(t.board.dossier(client.ObjectKeyFromObject(o), t.opts.intentOf(o.(*corev1.Service)).keys()).keys())
		}),
		reconciler.Watch(&discoveryv1.EndpointSlice{}, func(ctx context.Context, o client.Object) []reconcile.Request {
			service := types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetLabels()[discoveryv1.LabelServiceName]}
			in, err := t.cached.intent(ctx, service)
			t.logged(err)
			// Its NEGs in dropped zones may still serve.
			return requests(t.board.dossier(service, in.wanted()).keys())
		}),
	}
	if t.opts.WatchPods {
		matters := predicate.NewPredicateFuncs(func(o client.Object) bool {
			return t.opts.DegradedMode || membership.HasGate(o.(*corev1.Pod), hybridneg.Gate)
		})
		all = append(all, reconciler.Watch(&corev1.Pod{}, t.groupsOf, matters, reconciler.OnUpdate(podMoved)), t.kept.Watch())
	}
	return all
}

// podMoved passes the changes that decide whether a pod's endpoint is wanted.
func podMoved(old, object client.Object) bool {
	a, b := old.(*corev1.Pod), object.(*corev1.Pod)
	return !a.DeletionTimestamp.Equal(b.DeletionTimestamp) || reconciler.Finished(a) != reconciler.Finished(b) || a.Status.PodIP != b.Status.PodIP
}

// groupsOf returns the NEGs that a pod may be in.
func (t triggers) groupsOf(ctx context.Context, o client.Object) (all []reconcile.Request) {
	services, err := t.cached.fronts(ctx, o.GetNamespace())
	t.logged(err)
	for i := range services {
		if service := &services[i]; len(service.Spec.Selector) == 0 || reconciler.Selects(service, o.(*corev1.Pod)) {
			all = append(all, requests(t.opts.intentOf(service).wanted())...)
		}
	}
	return all
}

func (t triggers) gates() []engine.Watch {
	closed := predicate.NewPredicateFuncs(func(o client.Object) bool { return gateClosed(o.(*corev1.Pod)) })
	return []engine.Watch{
		reconciler.Watch(&corev1.Pod{}, reconciler.OwnKey, closed),
		reconciler.Watch(&corev1.Service{}, t.waitingPods, reconciler.OnUpdate(func(old, object client.Object) bool {
			a, b := old.(*corev1.Service), object.(*corev1.Service)
			return marksDiffer(a, b) || !maps.Equal(a.Spec.Selector, b.Spec.Selector) || !slices.Equal(a.Spec.Ports, b.Spec.Ports) || !a.DeletionTimestamp.Equal(b.DeletionTimestamp)
		})),
	}
}

// waitingPods returns the pods of a Service whose gates are closed.
func (t triggers) waitingPods(ctx context.Context, o client.Object) (all []reconcile.Request) {
	service := o.(*corev1.Service)
	if !concerns(service) || len(service.Spec.Selector) == 0 {
		return nil
	}
	var pods corev1.PodList
	t.logged(t.cached.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector), client.UnsafeDisableDeepCopy))
	for i := range pods.Items {
		if gateClosed(&pods.Items[i]) {
			all = append(all, reconciler.OwnKey(ctx, &pods.Items[i])...)
		}
	}
	return all
}
