package neg

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// watches maps changes in the cluster to the keys of each work queue.
type watches struct{ *shared.Deps }

func (w watches) logError(err error) {
	if err != nil {
		w.Env.Log.Error(err, "mapping an event to keys; their timers will cover for it")
	}
}

func (watches) forServices() []engine.Watch {
	return []engine.Watch{reconciler.Watch(&corev1.Service{}, func(ctx context.Context, o client.Object) []reconcile.Request {
		if !model.UsesNEGs(o.(*corev1.Service)) {
			return nil
		}
		return reconciler.OwnKey(ctx, o)
	})}
}

func (w watches) forNEGs(kept *membership.KeptPods) []engine.Watch {
	all := []engine.Watch{
		reconciler.Watch(&corev1.Service{}, w.negsOfService),
		reconciler.Watch(&discoveryv1.EndpointSlice{}, w.negsOfSlice),
	}
	if w.Config.WatchPods {
		relevant := predicate.NewPredicateFuncs(func(o client.Object) bool {
			return w.Config.DegradedMode || membership.HasGate(o.(*corev1.Pod), hybridneg.Gate)
		})
		all = append(all, reconciler.Watch(&corev1.Pod{}, w.negsOfPod, relevant, reconciler.OnUpdate(podEndpointChanged)), kept.Watch())
	}
	return all
}

func (w watches) negsOfService(_ context.Context, o client.Object) []reconcile.Request {
	mentioned := w.Config.Parse(o.(*corev1.Service)).MentionedNEGs()
	return model.Requests(w.NEGs.Snapshot(client.ObjectKeyFromObject(o), mentioned).Keys())
}

// negsOfSlice returns the NEGs of a slice's Service. That includes NEGs that it owns but no longer wants,
// since a NEG whose zone is no longer configured may still serve.
func (w watches) negsOfSlice(ctx context.Context, o client.Object) []reconcile.Request {
	name := types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetLabels()[discoveryv1.LabelServiceName]}
	service, err := w.Cached.Service(ctx, name)
	w.logError(err)
	return model.Requests(w.NEGs.Snapshot(name, service.WantedNEGs()).Keys())
}

// negsOfPod returns the NEGs that a pod may be in.
func (w watches) negsOfPod(ctx context.Context, o client.Object) (all []reconcile.Request) {
	services, err := w.Cached.ServicesWithNEGs(ctx, o.GetNamespace())
	w.logError(err)
	for i := range services {
		service := &services[i]
		if len(service.Spec.Selector) == 0 || reconciler.Selects(service, o.(*corev1.Pod)) {
			all = append(all, model.Requests(w.Config.Parse(service).WantedNEGs())...)
		}
	}
	return all
}

// podEndpointChanged passes the updates that decide whether a pod's endpoint is wanted.
func podEndpointChanged(old, current client.Object) bool {
	a, b := old.(*corev1.Pod), current.(*corev1.Pod)
	return !a.DeletionTimestamp.Equal(b.DeletionTimestamp) || reconciler.Finished(a) != reconciler.Finished(b) || a.Status.PodIP != b.Status.PodIP
}

func (w watches) forGates() []engine.Watch {
	closed := predicate.NewPredicateFuncs(func(o client.Object) bool { return model.GateClosed(o.(*corev1.Pod)) })
	return []engine.Watch{
		reconciler.Watch(&corev1.Pod{}, reconciler.OwnKey, closed),
		reconciler.Watch(&corev1.Service{}, w.gatedPodsOfService, reconciler.OnUpdate(serviceNEGsChanged)),
	}
}

// serviceNEGsChanged passes the updates that may change which NEGs a Service's pods are in.
func serviceNEGsChanged(old, current client.Object) bool {
	a, b := old.(*corev1.Service), current.(*corev1.Service)
	differs := func(annotation string) bool {
		x, inA := a.Annotations[annotation]
		y, inB := b.Annotations[annotation]
		return x != y || inA != inB
	}
	return differs(hybridneg.ConfigAnnotation) || differs(hybridneg.StatusAnnotation) ||
		controllerutil.ContainsFinalizer(a, hybridneg.Finalizer) != controllerutil.ContainsFinalizer(b, hybridneg.Finalizer) ||
		!maps.Equal(a.Spec.Selector, b.Spec.Selector) || !slices.Equal(a.Spec.Ports, b.Spec.Ports) || !a.DeletionTimestamp.Equal(b.DeletionTimestamp)
}

// gatedPodsOfService returns the pods of a Service whose gates are closed.
func (w watches) gatedPodsOfService(ctx context.Context, o client.Object) (all []reconcile.Request) {
	service := o.(*corev1.Service)
	if !model.UsesNEGs(service) || len(service.Spec.Selector) == 0 {
		return nil
	}
	var pods corev1.PodList
	w.logError(w.Cached.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector), client.UnsafeDisableDeepCopy))
	for i := range pods.Items {
		if model.GateClosed(&pods.Items[i]) {
			all = append(all, reconciler.OwnKey(ctx, &pods.Items[i])...)
		}
	}
	return all
}
