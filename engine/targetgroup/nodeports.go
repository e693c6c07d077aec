package targetgroup

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/internal/membership"
)

// nodePorts is the [membership.Workload] of instance targets. It is for one pass.
type nodePorts struct {
	cache   client.Reader
	service *corev1.Service
	// selected says that the binding's nodeSelector matches some node, whatever its state.
	selected bool
	// trustNodeState takes a node for lost once it is not Ready.
	trustNodeState bool
	// wantedPort is the node port of the wanted targets.
	wantedPort int32
	// answering holds, by node port, the instances that pass its requests on to a pod.
	answering map[int32]nodesByInstance
}

type nodesByInstance map[string]*corev1.Node

func (w *nodePorts) StateOf(ctx context.Context, m membership.Member, _ *membership.PodRef) (membership.ServingState, error) {
	if w.answering[m.Port] == nil {
		instances, err := w.instancesAnswering(ctx, m.Port)
		if err != nil {
			return membership.Ended, err
		}
		w.answering[m.Port] = instances
	}
	node := w.answering[m.Port][m.ID]
	switch {
	case node == nil:
		return membership.Ended, nil
	case m.Port != w.wantedPort:
		return membership.StillServing, nil
	case readiness(node) != corev1.ConditionTrue && !excluded(node):
		return membership.NodeNotReady, nil
	default:
		return membership.NodeExcluded, nil
	}
}

func (w *nodePorts) instancesAnswering(ctx context.Context, nodePort int32) (nodesByInstance, error) {
	instances := nodesByInstance{}
	service, err := w.serviceAt(ctx, nodePort)
	if service == nil {
		return instances, err
	}
	// With the policy Local, a node answers only for its own pods.
	local := service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal && len(service.Spec.Selector) > 0
	hosts := sets.New[string]()
	if local {
		pods, err := membership.Selected(ctx, w.cache, service)
		if err != nil {
			return nil, err
		}
		for i := range pods {
			if membership.Serving(&pods[i]) {
				hosts.Insert(pods[i].Spec.NodeName)
			}
		}
	}
	var nodes corev1.NodeList
	if err := w.cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		lost := w.trustNodeState && readiness(node) != corev1.ConditionTrue
		if !lost && (!local || hosts.Has(node.Name)) {
			instances[instanceID(node)] = node
		}
	}
	return instances, nil
}

// serviceAt returns the Service that has a node port, or nil. After an edit of serviceRef, that is not the binding's.
func (w *nodePorts) serviceAt(ctx context.Context, nodePort int32) (*corev1.Service, error) {
	has := func(s corev1.Service) bool {
		return slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort == nodePort })
	}
	if has(*w.service) {
		return w.service, nil
	}
	var services corev1.ServiceList
	if err := w.cache.List(ctx, &services, client.InNamespace(w.service.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Services: %w", err)
	}
	if i := slices.IndexFunc(services.Items, has); i >= 0 {
		return &services.Items[i], nil
	}
	return nil, nil
}

func (w *nodePorts) Awaited(context.Context) (membership.Cause, error) {
	if w.selected {
		return membership.NodeState, nil
	}
	return "", nil
}
