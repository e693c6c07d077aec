package selection

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/internal/membership"
)

// A nodePortWorkload tells which unwanted instance targets still forward requests. It implements [membership.Workload] for one reconcile.
type nodePortWorkload struct {
	cache   client.Reader
	service *corev1.Service
	// anySelected says that the binding's nodeSelector matches some node, whatever its state.
	anySelected bool
	// trustNodeState assumes that a node which is not Ready forwards nothing.
	trustNodeState bool
	// wantedPort is the node port of the wanted targets.
	wantedPort int32
	// forwarding holds, by node port, the instances that forward its requests to a pod.
	forwarding map[int32]nodesByInstance
}

type nodesByInstance map[string]*corev1.Node

// StateOf reports whether an unwanted instance target still forwards requests and, if it does, why it is unwanted.
func (w *nodePortWorkload) StateOf(ctx context.Context, m membership.Member, _ *membership.PodRef) (membership.ServingState, error) {
	if w.forwarding[m.Port] == nil {
		instances, err := w.forwardingNodes(ctx, m.Port)
		if err != nil {
			return membership.Ended, err
		}
		w.forwarding[m.Port] = instances
	}
	node := w.forwarding[m.Port][m.ID]
	switch {
	case node == nil:
		return membership.Ended, nil
	case m.Port != w.wantedPort:
		return membership.StillServing, nil
	case NodeReady(node) != corev1.ConditionTrue && !Excluded(node):
		return membership.NodeNotReady, nil
	default:
		return membership.NodeExcluded, nil
	}
}

func (w *nodePortWorkload) forwardingNodes(ctx context.Context, nodePort int32) (nodesByInstance, error) {
	instances := nodesByInstance{}
	service, err := w.serviceWithNodePort(ctx, nodePort)
	if service == nil {
		return instances, err
	}
	// With the policy Local, a node forwards only to its own pods.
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
		down := w.trustNodeState && NodeReady(node) != corev1.ConditionTrue
		if !down && (!local || hosts.Has(node.Name)) {
			instances[InstanceID(node)] = node
		}
	}
	return instances, nil
}

// serviceWithNodePort returns the Service that has a node port, or nil. After an edit of serviceRef, it is not the binding's Service.
func (w *nodePortWorkload) serviceWithNodePort(ctx context.Context, nodePort int32) (*corev1.Service, error) {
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

// Awaited returns why a group with no wanted target may yet get one, or "" if the nodeSelector matches no node.
func (w *nodePortWorkload) Awaited(context.Context) (membership.Cause, error) {
	if w.anySelected {
		return membership.NodeState, nil
	}
	return "", nil
}
