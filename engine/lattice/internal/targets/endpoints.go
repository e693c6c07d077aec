package targets

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/cluster"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// This file finds the endpoints that a group should have, and watches them.

// desiredTargets returns the endpoints of a group's backend that are not terminating.
// Lattice sends requests to every target of a group without a health check, so such a group gets only ready endpoints.
// An address whose port is not known is marked Undecided: it is neither registered nor deregistered.
func desiredTargets(ctx context.Context, from cluster.Reader, g inventory.Group, opts model.Options) (desired membership.Desired, err error) {
	service, err := reconciler.Find[corev1.Service](ctx, from, g.Backend.Service)
	if service == nil {
		return desired, err
	}
	backend := backendOf(service, g.Family)
	ports := slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(p corev1.ServicePort) bool {
		return len(g.Backend.Ports) > 0 && !slices.Contains(g.Backend.Ports, p.Port) || !model.IsTCP(p)
	})
	portUnknown := g.Backend.PortsUnknown && (len(ports) > 1 || g.Tags.Owner().Kind == model.ExportKind)
	onlyReady := !g.HealthCheck.Enabled(g.Version) && !opts.RegisterUnready
	desired.Undecided = map[string]bool{}
	pods := &membership.Pods{Source: membership.Source{Reader: from, Cached: from.IsCache, Podless: true}, Service: service}
	for _, p := range ports {
		backend.PortName = p.Name
		endpoints, err := pods.Endpoints(ctx, backend)
		if err != nil {
			return desired, err
		}
		desired.Workload = pods
		pods.Published = append(pods.Published, endpoints...)
		for _, e := range endpoints {
			var pod *corev1.Pod
			if from.IsCache || onlyReady && !e.Ready { // Without the cache, a pod is read only if it can change the result.
				pod, err = podOf(ctx, from, e)
			}
			switch {
			case err != nil:
				return desired, err
			case e.Terminating || pod != nil && pod.DeletionTimestamp != nil: // The pod often shows it first.
			case onlyReady && !containersReady(e, pod):
			case e.Port == 0 || portUnknown:
				desired.Undecided[e.ID] = true
			default:
				desired.Wanted = append(desired.Wanted, membership.Wanted{Member: e.Member, Pod: pod})
			}
		}
	}
	return desired, nil
}

func backendOf(service *corev1.Service, family types.IpAddressType) membership.Backend {
	backend := membership.Backend{Service: client.ObjectKeyFromObject(service), Family: corev1.IPv4Protocol}
	if family == types.IpAddressTypeIpv6 {
		backend.Family = corev1.IPv6Protocol
	}
	if len(service.Spec.Selector) > 0 {
		for _, p := range service.Spec.Ports {
			backend.PortNames = append(backend.PortNames, p.Name)
		}
	}
	return backend
}

// containersReady asks the pod, if there is one, because its endpoint also waits for readiness gates, and may be published before it is ready.
func containersReady(e membership.Endpoint, pod *corev1.Pod) bool {
	if pod == nil {
		return e.Ready
	}
	return membership.ConditionTrue(pod, corev1.ContainersReady)
}

// podOf returns nil if the endpoint has no pod, or if another pod has taken its name.
func podOf(ctx context.Context, from cluster.Reader, e membership.Endpoint) (*corev1.Pod, error) {
	if e.Pod.Name == "" {
		return nil, nil
	}
	pod, err := reconciler.Find[corev1.Pod](ctx, from, e.Pod)
	if pod != nil && e.PodUID != "" && e.PodUID != pod.UID {
		return nil, nil
	}
	return pod, err
}

func (c *controller) keysWhere(test func(inventory.Group) bool) (keys []reconcile.Request) {
	for _, g := range c.Inventory.Groups(func(g inventory.Group) bool { return g.Managed }) {
		if test(g) {
			keys = append(keys, g.Request())
		}
	}
	return keys
}

func (c *controller) watches() []engine.Watch {
	inNamespace := func(test func(context.Context, client.Object, inventory.Group) bool) handler.MapFunc {
		return func(ctx context.Context, o client.Object) []reconcile.Request {
			return c.keysWhere(func(g inventory.Group) bool {
				return g.Backend.Service.Namespace == o.GetNamespace() && test(ctx, o, g)
			})
		}
	}
	mayHavePod := inNamespace(func(ctx context.Context, pod client.Object, g inventory.Group) bool {
		service, err := reconciler.Find[corev1.Service](ctx, c.Cached, g.Backend.Service)
		c.LogWatchError(err)
		return service != nil && (reconciler.Selects(service, pod.(*corev1.Pod)) || len(service.Spec.Selector) == 0)
	})
	return []engine.Watch{
		reconciler.Watch(&corev1.Service{}, inNamespace(func(_ context.Context, o client.Object, g inventory.Group) bool {
			return g.Backend.Service.Name == o.GetName()
		})),
		reconciler.Watch(&discoveryv1.EndpointSlice{}, inNamespace(func(_ context.Context, o client.Object, g inventory.Group) bool {
			return g.Backend.Service.Name == o.GetLabels()[discoveryv1.LabelServiceName]
		})),
		// No EndpointSlice changes when the containers get ready in a pod that another gate keeps unready.
		reconciler.Watch(&corev1.Pod{}, inNamespace(func(_ context.Context, _ client.Object, g inventory.Group) bool {
			return !g.HealthCheck.Enabled(g.Version)
		}),
			reconciler.OnUpdate(func(old, object client.Object) bool {
				return membership.ConditionTrue(old.(*corev1.Pod), corev1.ContainersReady) != membership.ConditionTrue(object.(*corev1.Pod), corev1.ContainersReady)
			})),
		reconciler.Watch(&corev1.Pod{}, func(ctx context.Context, pod client.Object) []reconcile.Request {
			if pod.GetDeletionTimestamp() == nil && !gateClosed(pod.(*corev1.Pod)) {
				return nil // The EndpointSlices show all that matters.
			}
			return mayHavePod(ctx, pod)
		}),
		c.kept.Watch(),
	}
}
