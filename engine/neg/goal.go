package neg

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// endpoints returns the IPv4 endpoints behind a port of a Service, in all zones.
func (v view) endpoints(ctx context.Context, in intent, port int32) ([]membership.Endpoint, error) {
	servicePort := in.servicePort(port)
	if servicePort == nil {
		return nil, nil
	}
	backend := membership.Backend{Service: in.key(), PortName: servicePort.Name, Family: corev1.IPv4Protocol}
	if len(in.service.Spec.Selector) > 0 {
		for _, p := range in.service.Spec.Ports {
			backend.PortNames = append(backend.PortNames, p.Name)
		}
	}
	return v.source().Endpoints(ctx, backend)
}

func (v view) source() membership.Source {
	return membership.Source{Reader: v, Cached: v.indexed, Podless: true, AllAddresses: true}
}

// A selection is what belongs in one zonal NEG.
type selection struct {
	membership.Desired
	// published is the endpoints of all zones, from which it was chosen.
	published []membership.Endpoint
	// dropped says which endpoints degraded mode has left out, and why.
	dropped []string
}

// choose selects a wanted NEG's endpoints among those that matter: the ready ones, and those
// of pods that list the gate, which could never turn ready outside the NEG.
func (s *shared) choose(ctx context.Context, from view, in intent, key negKey, matters func(membership.Endpoint) bool) (chosen selection, err error) {
	port, _ := in.portOf(key.name)
	endpoints, err := from.endpoints(ctx, in, port)
	if err != nil {
		return chosen, err
	}
	chosen, err = s.chooseAmong(ctx, from, endpoints, key.zone, matters)
	// Without pods, an endpoint that is gone from the slices cannot be told from a pod that has ended.
	if in.servicePort(port) != nil && s.opts.WatchPods {
		chosen.Workload = &membership.Pods{Source: from.source(), Service: in.service, Published: endpoints}
	}
	return chosen, err
}

func (s *shared) chooseAmong(ctx context.Context, from view, endpoints []membership.Endpoint, zone string, matters func(membership.Endpoint) bool) (selection, error) {
	chosen := selection{published: endpoints, Desired: membership.Desired{Undecided: map[string]bool{}}}
	for _, e := range endpoints {
		if s.opts.zoneOf(e.Zone) != zone || e.Terminating && !e.Ready || !matters(e) {
			continue
		}
		pod, err := from.podOf(ctx, e)
		if err != nil {
			return chosen, err
		}
		gated := pod != nil && membership.HasGate(pod, hybridneg.Gate) && pod.DeletionTimestamp == nil
		// Whether a pod that the cache lacks has the gate is yet to be seen.
		chosen.CacheIncomplete = chosen.CacheIncomplete || pod == nil && e.Pod.Name != "" && s.opts.WatchPods && !e.Ready
		if !e.Ready && !gated {
			continue
		}
		switch flaw, err := s.flawOf(ctx, e, pod); {
		case err != nil:
			return chosen, err
		case flaw != "":
			chosen.dropped = append(chosen.dropped, fmt.Sprintf("%s, as %s", e.Member, flaw))
		case e.Port == 0:
			chosen.Undecided[e.ID] = true
		default:
			chosen.Wanted = append(chosen.Wanted, membership.Wanted{Member: e.Member, Pod: pod})
		}
	}
	return chosen, nil
}

// podOf returns nil if the endpoint names no pod that exists, or if pods are not read.
func (v view) podOf(ctx context.Context, e membership.Endpoint) (*corev1.Pod, error) {
	if !v.opts.WatchPods || e.Pod.Name == "" {
		return nil, nil
	}
	pod, err := reconciler.Find[corev1.Pod](ctx, v, e.Pod)
	if pod != nil && cmp.Or(e.PodUID, pod.UID) != pod.UID {
		return nil, nil
	}
	return pod, err
}

// flawOf says why degraded mode leaves an endpoint out, if it does. The cache alone cannot condemn one.
func (s *shared) flawOf(ctx context.Context, e membership.Endpoint, pod *corev1.Pod) (string, error) {
	if !s.opts.DegradedMode || disagreement(e, pod) == "" {
		return "", nil
	}
	pod, err := s.live.podOf(ctx, e)
	return disagreement(e, pod), err
}

func disagreement(e membership.Endpoint, pod *corev1.Pod) string {
	switch _, malformed := netip.ParseAddr(e.ID); {
	case malformed != nil:
		return "it is no IP address"
	case e.Pod.Name == "":
		return ""
	case pod == nil:
		return "pod " + e.Pod.Name + " is gone"
	case reconciler.Finished(pod):
		return "pod " + e.Pod.Name + " has finished"
	case pod.Status.PodIP != e.ID && !slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: e.ID}):
		return "pod " + e.Pod.Name + " has another address"
	default:
		return ""
	}
}

// spare returns the strangers that live reads show to be wanted.
func (s *shared) spare(ctx context.Context, cached intent, key negKey, strangers []membership.Member) ([]membership.Member, error) {
	in, err := s.live.intent(ctx, cached.key())
	if err != nil {
		return nil, err
	} else if !in.wants(key) {
		return strangers, nil // Whatever is to become of them, the cache will tell.
	}
	ids := map[string]bool{}
	for _, m := range strangers {
		ids[m.ID] = true
	}
	live, err := s.choose(ctx, s.live, in, key, func(e membership.Endpoint) bool { return ids[e.ID] })
	wanted := membership.Members(live.Wanted)
	return slices.DeleteFunc(slices.Clone(strangers), func(m membership.Member) bool { return !live.Undecided[m.ID] && !slices.Contains(wanted, m) }), err
}
