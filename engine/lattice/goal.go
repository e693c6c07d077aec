package lattice

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// goal returns the addresses of a group's backend that are not terminating. Lattice
// sends requests to every target of a group that it does not check, so such a one gets only those that are ready.
func (v view) goal(ctx context.Context, g group, opts Options) (goal membership.Desired, err error) {
	service, err := reconciler.Find[corev1.Service](ctx, v, g.backend.service)
	if service == nil {
		return goal, err
	}
	backend := endpointsOf(service, g.family)
	ports := slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(p corev1.ServicePort) bool {
		return len(g.backend.ports) > 0 && !slices.Contains(g.backend.ports, p.Port) || !isTCP(p)
	})
	vague := g.backend.vague && (len(ports) > 1 || g.tags.source().kind == serviceExport)
	onlyReady := !g.checked() && !opts.RegisterUnready
	goal.Undecided = map[string]bool{}
	pods := &membership.Pods{Source: membership.Source{Reader: v, Cached: v.indexed, Podless: true}, Service: service}
	for _, p := range ports {
		backend.PortName = p.Name
		endpoints, err := pods.Endpoints(ctx, backend)
		if err != nil {
			return goal, err
		}
		goal.Workload = pods
		pods.Published = append(pods.Published, endpoints...)
		for _, e := range endpoints {
			// Live reads are spent only on the pods that can decide something.
			switch pod, err := v.podOf(ctx, e, v.indexed || onlyReady && !e.Ready); {
			case err != nil:
				return goal, err
			case e.Terminating || pod != nil && pod.DeletionTimestamp != nil: // The pod often shows it first.
			case onlyReady && !containersReady(e, pod):
			case e.Port == 0 || vague:
				goal.Undecided[e.ID] = true
			default:
				goal.Wanted = append(goal.Wanted, membership.Wanted{Member: e.Member, Pod: pod})
			}
		}
	}
	return goal, nil
}

func endpointsOf(service *corev1.Service, family types.IpAddressType) membership.Backend {
	backend := membership.Backend{Service: key{Namespace: service.Namespace, Name: service.Name}, Family: corev1.IPv4Protocol}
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

// containersReady goes by the pod, if there is one: its endpoint also waits for its gates, and may be published before it is ready.
func containersReady(e membership.Endpoint, pod *corev1.Pod) bool {
	if pod == nil {
		return e.Ready
	}
	return membership.ConditionTrue(pod, corev1.ContainersReady)
}

// podOf returns nil if there is none, or if it is not needed.
func (v view) podOf(ctx context.Context, e membership.Endpoint, needed bool) (*corev1.Pod, error) {
	if !needed || e.Pod.Name == "" {
		return nil, nil
	}
	pod, err := reconciler.Find[corev1.Pod](ctx, v, e.Pod)
	if pod != nil && cmp.Or(e.PodUID, pod.UID) != pod.UID {
		return nil, nil
	}
	return pod, err
}
