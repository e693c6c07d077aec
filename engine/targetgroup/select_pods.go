package targetgroup

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

func (s selector) selectPods(ctx context.Context, b *binding, service *corev1.Service, port corev1.ServicePort) (selection, error) {
	backend := membership.Backend{Service: client.ObjectKeyFromObject(service), PortName: port.Name, Family: corev1.IPv4Protocol}
	if ptr.Deref(b.Spec.IPAddressType, v1beta1.IPv4) == v1beta1.IPv6 {
		backend.Family = corev1.IPv6Protocol
	}
	if len(service.Spec.Selector) > 0 {
		for _, p := range service.Spec.Ports {
			backend.PortNames = append(backend.PortNames, p.Name)
		}
	}
	endpoints, err := s.Endpoints(ctx, backend)
	switch {
	case apierrors.IsNotFound(err) && len(service.Spec.Selector) == 0:
		return selection{}, backendNotFound("Service %s has no Endpoints object; give the Service a selector, or create one", backend.Service)
	case apierrors.IsNotFound(err): // Kubernetes is about to make it.
	case err != nil:
		return selection{}, err
	}

	chosen := selection{
		held:     map[string]bool{},
		workload: &membership.Pods{Source: s.Source, Service: service, Published: endpoints, TrustNodeState: !s.failOpen},
	}
	if families := service.Spec.IPFamilies; len(endpoints) == 0 && len(families) > 0 && !slices.Contains(families, backend.Family) {
		chosen.obstacle = engine.Stalled(reasonIPFamilyMismatch, fmt.Errorf(
			"the target group takes only %s addresses, but Service %s has only %s; add %[1]s to its spec.ipFamilies or bind an %[3]s group",
			backend.Family, backend.Service, families[0]))
	}
	found, node := candidates{fit: make([]membership.Wanted, 0, len(endpoints))}, &corev1.Node{}
	for _, e := range endpoints {
		if s.only != nil && !s.only[e.ID] {
			continue
		}
		pod, rank, err := s.judge(ctx, e, service, node)
		if apierrors.IsNotFound(err) {
			chosen.incomplete = true
			continue
		} else if err != nil {
			return selection{}, fmt.Errorf("judging endpoint %s: %w", e.Member, err)
		}
		found[rank] = append(found[rank], membership.Wanted{Member: e.Member, Pod: pod, Zone: e.Zone})
	}
	chosen.lastResort = found.failsOpen(s.failOpen)
	chosen.wanted = slices.DeleteFunc(found.choose(s.failOpen), func(w membership.Wanted) bool {
		if w.Port == 0 {
			chosen.held[w.ID] = true
		}
		return w.Port == 0
	})
	if isQUIC(b) {
		var nameless error
		chosen.wanted, nameless = withServerIDs(chosen.wanted)
		chosen.obstacle = joinProblems(chosen.obstacle, nameless)
	}
	return chosen, nil
}

// judge returns NotFound if it lacks the endpoint's pod, or a node that matters. It reads that into node.
func (s selector) judge(ctx context.Context, e membership.Endpoint, service *corev1.Service, node *corev1.Node) (*corev1.Pod, standing, error) {
	pod := s.shelf.blank()
	if err := s.Reader.Get(ctx, e.Pod, pod, client.UnsafeDisableDeepCopy); err != nil {
		return nil, unfit, err
	}
	if e.PodUID != "" && e.PodUID != pod.UID {
		return nil, unfit, apierrors.NewNotFound(corev1.Resource("pods"), e.Pod.Name)
	}
	if rank, decided := endpointStanding(e, pod, service); decided {
		return pod, rank, nil
	}
	*node = corev1.Node{}
	err := s.Reader.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node, client.UnsafeDisableDeepCopy)
	return pod, nodeStanding(node), err
}

// endpointStanding decides what can be decided without the pod's node.
func endpointStanding(e membership.Endpoint, pod *corev1.Pod, service *corev1.Service) (rank standing, decided bool) {
	switch {
	case e.Ready && (e.Terminating || service.Spec.PublishNotReadyAddresses):
		return fit, true // Its owner says that it serves to the end.
	case e.Terminating || terminating(pod):
		return unfit, true // The pod often shows this before the endpoint does.
	case e.Ready:
		return fit, true
	default:
		// A pod that waits for its gate cannot turn ready until it is a target.
		return unfit, !containersReady(pod) || pod.Spec.NodeName == ""
	}
}

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func containersReady(pod *corev1.Pod) bool {
	return membership.ConditionTrue(pod, corev1.ContainersReady)
}
