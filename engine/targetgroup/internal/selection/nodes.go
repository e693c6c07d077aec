package selection

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/membership"
)

// ComputeTypeLabel marks EKS's Fargate and hybrid nodes.
const ComputeTypeLabel = "eks.amazonaws.com/compute-type"

func (s Selector) selectNodes(ctx context.Context, b *binding, service *corev1.Service, port corev1.ServicePort) (Result, error) {
	if port.NodePort == 0 {
		return Result{}, engine.Stalled("NoNodePort", fmt.Errorf(
			"instance targets need a node port, but port %d of Service %s has none; make it a NodePort or LoadBalancer Service",
			port.Port, client.ObjectKeyFromObject(service)))
	}
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.NodeSelector)
	if err != nil {
		return Result{}, engine.Stalled(ReasonInvalidSpec, fmt.Errorf("spec.nodeSelector: %w", err))
	}
	if b.Spec.NodeSelector == nil {
		selector = labels.Everything()
	}
	var nodes corev1.NodeList
	if err := s.Source.Reader.List(ctx, &nodes, client.MatchingLabelsSelector{Selector: selector}, client.UnsafeDisableDeepCopy); err != nil {
		return Result{}, fmt.Errorf("listing nodes: %w", err)
	}

	candidates := map[eligibility][]membership.Wanted{}
	var withoutID []string
	for i := range nodes.Items {
		node := &nodes.Items[i]
		rank := nodeEligibility(node)
		member := membership.Member{ID: InstanceID(node), Port: port.NodePort}
		switch {
		case Excluded(node):
		case member.ID != "":
			candidates[rank] = append(candidates[rank], membership.Wanted{Member: member, Zone: node.Labels[corev1.LabelTopologyZone]})
		case rank == eligible:
			withoutID = append(withoutID, node.Name)
		}
	}
	result := Result{Desired: s.choose(candidates)}
	result.Workload = &nodePortWorkload{
		cache: s.Source.Reader, service: service, anySelected: len(nodes.Items) > 0, trustNodeState: !s.FailOpen,
		wantedPort: port.NodePort, forwarding: map[int32]nodesByInstance{},
	}
	if len(withoutID) > 0 {
		slices.Sort(withoutID)
		result.Problem = engine.Stalled("NoProviderID", fmt.Errorf(
			"no instance id in spec.providerID of node %s; set it, or label the node %s",
			Abridge(withoutID, ", "), corev1.LabelNodeExcludeBalancers))
	}
	return result, nil
}

func nodeEligibility(node *corev1.Node) eligibility {
	switch NodeReady(node) {
	case corev1.ConditionTrue:
		return eligible
	case corev1.ConditionUnknown:
		return lastResort
	default:
		return ineligible
	}
}

// NodeReady returns the status of a node's Ready condition, or "" if it has never reported.
func NodeReady(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return ""
}

// InstanceID returns the last part of a node's provider ID.
func InstanceID(node *corev1.Node) string {
	return node.Spec.ProviderID[strings.LastIndex(node.Spec.ProviderID, "/")+1:]
}

// Excluded reports whether a node must take no load balancer traffic. A cordoned node still forwards, so it is not excluded.
func Excluded(node *corev1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/master") ||
		metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) ||
		metav1.HasLabel(node.ObjectMeta, "alpha.service-controller.kubernetes.io/exclude-balancer") ||
		node.Labels[ComputeTypeLabel] == "fargate" ||
		slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == "ToBeDeletedByClusterAutoscaler" || t.Key == "karpenter.sh/disrupted" && t.Effect == corev1.TaintEffectNoSchedule
		})
}
