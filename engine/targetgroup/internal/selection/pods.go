package selection

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
)

func (s Selector) selectPods(ctx context.Context, b *binding, service *corev1.Service, port corev1.ServicePort) (Result, error) {
	backend := membership.Backend{Service: client.ObjectKeyFromObject(service), PortName: port.Name, Family: corev1.IPv4Protocol}
	if ptr.Deref(b.Spec.IPAddressType, v1beta1.IPv4) == v1beta1.IPv6 {
		backend.Family = corev1.IPv6Protocol
	}
	if len(service.Spec.Selector) > 0 {
		for _, p := range service.Spec.Ports {
			backend.PortNames = append(backend.PortNames, p.Name)
		}
	}
	endpoints, err := s.Source.Endpoints(ctx, backend)
	switch {
	case apierrors.IsNotFound(err) && len(service.Spec.Selector) == 0:
		return Result{}, backendNotFound("Service %s has no Endpoints object; give the Service a selector, or create one", backend.Service)
	case apierrors.IsNotFound(err): // Kubernetes is about to create it.
	case err != nil:
		return Result{}, err
	}

	candidates := map[eligibility][]membership.Wanted{eligible: make([]membership.Wanted, 0, len(endpoints))}
	incomplete := false
	var node corev1.Node
	for _, e := range endpoints {
		if s.only != nil && !s.only[e.ID] {
			continue
		}
		pod, rank, err := s.readPod(ctx, e, service, &node)
		switch {
		case apierrors.IsNotFound(err):
			incomplete = true
		case err != nil:
			return Result{}, fmt.Errorf("reading the pod or node of endpoint %s: %w", e.Member, err)
		default:
			candidates[rank] = append(candidates[rank], membership.Wanted{Member: e.Member, Pod: pod, Zone: e.Zone})
		}
	}
	result := Result{Desired: s.choose(candidates)}
	result.CacheIncomplete = incomplete
	result.Workload = &membership.Pods{Source: s.Source, Service: service, Published: endpoints, TrustNodeState: !s.FailOpen}
	// An endpoint has no port while the Service and its slices disagree on the port's name.
	// Its address is then "undecided": the targets that have it are left as they are.
	result.Undecided = map[string]bool{}
	result.Wanted = slices.DeleteFunc(result.Wanted, func(w membership.Wanted) bool {
		if w.Port == 0 {
			result.Undecided[w.ID] = true
		}
		return w.Port == 0
	})
	if bindings.IsQUIC(b) {
		result.Wanted, result.Problem = withServerIDs(result.Wanted)
	}
	if families := service.Spec.IPFamilies; len(endpoints) == 0 && len(families) > 0 && !slices.Contains(families, backend.Family) {
		result.Problem = engine.Stalled("IPFamilyMismatch", fmt.Errorf(
			"the target group takes only %s addresses, but Service %s has only %s; add %[1]s to its spec.ipFamilies or bind an %[3]s group",
			backend.Family, backend.Service, families[0]))
	}
	return result, nil
}

// readPod returns an endpoint's pod and its eligibility. It returns NotFound if the pod is missing,
// or if its node is needed and missing. The node is read into node, which the caller reuses.
func (s Selector) readPod(ctx context.Context, e membership.Endpoint, service *corev1.Service, node *corev1.Node) (*corev1.Pod, eligibility, error) {
	pod := s.Pods.next()
	err := s.Source.Reader.Get(ctx, e.Pod, pod, client.UnsafeDisableDeepCopy)
	switch {
	case err != nil || e.PodUID != "" && e.PodUID != pod.UID:
		return nil, ineligible, cmp.Or[error](err, apierrors.NewNotFound(corev1.Resource("pods"), e.Pod.Name))
	case e.Ready && (e.Terminating || service.Spec.PublishNotReadyAddresses):
		return pod, eligible, nil // The Service publishes it as ready even while it terminates.
	case e.Terminating || pod.DeletionTimestamp != nil:
		return pod, ineligible, nil // The pod often shows this before the endpoint does.
	case e.Ready:
		return pod, eligible, nil
	case !membership.ConditionTrue(pod, corev1.ContainersReady) || pod.Spec.NodeName == "":
		return pod, ineligible, nil
	}
	// A pod that waits for its readiness gate cannot turn ready until it is a target, so its node decides.
	*node = corev1.Node{}
	err = s.Source.Reader.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node, client.UnsafeDisableDeepCopy)
	return pod, nodeEligibility(node), err
}

// A PodBuffer holds the structs into which one reconcile reads its pods.
// Each is over a kilobyte, and without reuse they would be most of the controller's garbage.
type PodBuffer struct {
	pods []*corev1.Pod
	used int
}

//nolint:gochecknoglobals // Released buffers are zeroed, so no state passes between reconciles.
var podBuffers = sync.Pool{New: func() any { return &PodBuffer{} }}

// GetPodBuffer takes a buffer from a pool.
func GetPodBuffer() *PodBuffer { return podBuffers.Get().(*PodBuffer) }

// Release returns the buffer to the pool. Its pods must not be used afterwards.
func (p *PodBuffer) Release() {
	for _, pod := range p.pods[:p.used] {
		*pod = corev1.Pod{}
	}
	p.used = 0
	podBuffers.Put(p)
}

// next returns an empty pod. A nil buffer allocates it.
func (p *PodBuffer) next() *corev1.Pod {
	if p == nil {
		return &corev1.Pod{}
	}
	if p.used == len(p.pods) {
		p.pods = append(p.pods, &corev1.Pod{})
	}
	p.used++
	return p.pods[p.used-1]
}
