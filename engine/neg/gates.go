package neg

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// gateTimeout is how long after its creation a pod stops waiting for the load balancer.
const gateTimeout = 10 * time.Minute

// A gateOpener opens the readiness gates that no NEG will open: for pods that are in no NEG, and for pods that have waited too long.
type gateOpener struct{ *shared.Deps }

// A podPlacement says whose NEGs a pod is in, or will be in.
type podPlacement int

const (
	inNoNEG podPlacement = iota
	inGKENEG
	inOurNEG
)

func (g gateOpener) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pod, err := reconciler.Find[corev1.Pod](ctx, g.Cached, req.NamespacedName)
	if !model.GateClosed(pod) || pod.DeletionTimestamp != nil || reconciler.Finished(pod) || !g.Config.Serves(pod.Namespace) {
		return reconcile.Result{}, err
	}
	deadline := pod.CreationTimestamp.Add(gateTimeout + time.Second) // Timestamps are rounded down.
	timeLeft := max(deadline.Sub(g.Env.Clock.Now()), 0)
	requeue := reconciler.PollAfter(reconciler.Sooner(shared.BlockedPoll, timeLeft))

	// An open gate is final, so the API server must agree with the cache.
	var placement podPlacement
	for _, from := range []shared.Cluster{g.Cached, g.Live} {
		placement, err = g.placementOf(ctx, from, pod)
		if err != nil {
			return reconcile.Result{}, err
		}
		// A pod is often created a moment before its Service, and loses nothing by waiting until its containers are ready.
		worthWaiting := placement == inOurNEG || !membership.ConditionTrue(pod, corev1.ContainersReady)
		if placement == inGKENEG || worthWaiting && timeLeft > 0 {
			return requeue, nil
		}
	}
	reason := hybridneg.ReasonReady
	message := "The pod is in no NEG"
	if placement == inOurNEG {
		reason = hybridneg.ReasonTimeout
		message = "No backend service has found the pod healthy within " + gateTimeout.String()
	}
	if err := membership.OpenSharedGates(ctx, g.Env, []corev1.Pod{*pod}, hybridneg.Gate, reason, message); err != nil {
		return reconcile.Result{}, err
	}
	return requeue, nil
}

func (g gateOpener) placementOf(ctx context.Context, from shared.Cluster, pod *corev1.Pod) (podPlacement, error) {
	services, err := from.ServicesWithNEGs(ctx, pod.Namespace)
	if err != nil {
		return inNoNEG, err
	}
	placement := inNoNEG
	for i := range services {
		service := &services[i]
		if exposed, err := exposes(ctx, from, g.Config.Parse(service), pod); err != nil || exposed {
			return inOurNEG, err
		}
		if model.UsesGKENEGs(service) && reconciler.Selects(service, pod) {
			placement = inGKENEG
		}
	}
	return placement, nil
}

// exposes reports whether a pod belongs in any of a Service's NEGs.
func exposes(ctx context.Context, from shared.Cluster, service model.Service, pod *corev1.Pod) (bool, error) {
	if service.Deleting() {
		return false, nil
	}
	ports := service.SortedPorts()
	if len(service.Object.Spec.Selector) > 0 {
		hasPort := slices.ContainsFunc(ports, func(port int32) bool { return service.SpecPort(port) != nil })
		return hasPort && reconciler.Selects(service.Object, pod), nil
	}
	for _, port := range ports {
		endpoints, err := from.Endpoints(ctx, service, port)
		if err != nil || slices.ContainsFunc(endpoints, func(e membership.Endpoint) bool { return e.Pod == client.ObjectKeyFromObject(pod) }) {
			return true, err
		}
	}
	return false, nil
}
