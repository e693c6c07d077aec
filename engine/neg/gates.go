package neg

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// gateTimeout is how long after its creation a pod stops waiting for the load balancer.
const gateTimeout = 10 * time.Minute

// gates opens the gates that no NEG will: those of pods in no NEG, and those that have waited too long.
type gates struct{ *shared }

// A front is whose NEGs a pod is in, or will be in.
type front int

const (
	noFront front = iota
	gkeFront
	ourFront
)

func (g gates) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod, err := reconciler.Find[corev1.Pod](ctx, g.cached, req.NamespacedName)
	if !gateClosed(pod) || pod.DeletionTimestamp != nil || reconciler.Finished(pod) || !g.opts.serves(pod.Namespace) {
		return reconcile.Result{}, err
	}
	left := g.until(pod.CreationTimestamp.Add(gateTimeout + time.Second)) // Timestamps are rounded down.
	again := reconciler.PollAfter(reconciler.Sooner(obstaclePoll, max(left, 0)))
	var found front
	for _, from := range []view{g.cached, g.live} {
		if found, err = from.frontOf(ctx, pod); err != nil {
			return reconcile.Result{}, err
		}
		// A pod is often created a moment before its Service, and loses nothing by waiting until it could be ready.
		early := found == ourFront || !membership.ConditionTrue(pod, corev1.ContainersReady)
		if found == gkeFront || early && left > 0 {
			return again, nil
		}
	}
	reason, message := hybridneg.ReasonReady, "The pod is in no NEG"
	if found == ourFront {
		reason, message = hybridneg.ReasonTimeout, "No backend service has found the pod healthy within "+gateTimeout.String()
	}
	if err := membership.OpenSharedGates(ctx, g.env, []corev1.Pod{*pod}, hybridneg.Gate, reason, message); err != nil {
		return reconcile.Result{}, err
	}
	return again, nil
}

func (v view) frontOf(ctx context.Context, pod *corev1.Pod) (found front, err error) {
	services, err := v.fronts(ctx, pod.Namespace)
	if err != nil {
		return noFront, err
	}
	for i := range services {
		service := &services[i]
		if exposed, err := v.exposes(ctx, v.opts.intentOf(service), pod); err != nil || exposed {
			return ourFront, err
		}
		if askedOfGKE(service) && reconciler.Selects(service, pod) {
			found = gkeFront
		}
	}
	return found, nil
}

// exposes reports whether a Service's NEGs take in a pod.
func (v view) exposes(ctx context.Context, in intent, pod *corev1.Pod) (bool, error) {
	if in.deleting() {
		return false, nil
	}
	for _, port := range slices.Sorted(maps.Keys(in.ports)) {
		if len(in.service.Spec.Selector) > 0 {
			if in.servicePort(port) != nil && reconciler.Selects(in.service, pod) {
				return true, nil
			}
			continue
		}
		endpoints, err := v.endpoints(ctx, in, port)
		if err != nil || slices.ContainsFunc(endpoints, func(e membership.Endpoint) bool { return e.Pod == client.ObjectKeyFromObject(pod) }) {
			return true, err
		}
	}
	return false, nil
}
