package targetgroup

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

func (s selector) selectNodes(ctx context.Context, b *binding, service *corev1.Service, port corev1.ServicePort) (selection, error) {
	if port.NodePort == 0 {
		return selection{}, engine.Stalled(reasonNoNodePort, fmt.Errorf(
			"instance targets need a node port, but port %d of Service %s has none; make it a NodePort or LoadBalancer Service",
			port.Port, client.ObjectKeyFromObject(service)))
	}
	matching := labels.Everything()
	if b.Spec.NodeSelector != nil {
		var err error
		if matching, err = metav1.LabelSelectorAsSelector(b.Spec.NodeSelector); err != nil {
			return selection{}, engine.Stalled(reasonInvalidSpec, fmt.Errorf("spec.nodeSelector: %w", err))
		}
	}
	var nodes corev1.NodeList
	if err := s.Reader.List(ctx, &nodes, client.MatchingLabelsSelector{Selector: matching}, client.UnsafeDisableDeepCopy); err != nil {
		return selection{}, fmt.Errorf("listing nodes: %w", err)
	}

	found := candidates{}
	var nameless []string
	for i := range nodes.Items {
		node := &nodes.Items[i]
		rank := nodeStanding(node)
		id := instanceID(node)
		switch {
		case excluded(node):
		case id != "":
			found[rank] = append(found[rank], membership.Wanted{
				Member: membership.Member{ID: id, Port: port.NodePort}, Zone: node.Labels[corev1.LabelTopologyZone],
			})
		case rank == fit:
			nameless = append(nameless, node.Name)
		}
	}
	chosen := selection{wanted: found.choose(s.failOpen), lastResort: found.failsOpen(s.failOpen), workload: &nodePorts{
		cache: s.Reader, service: service, selected: len(nodes.Items) > 0, trustNodeState: !s.failOpen,
		wantedPort: port.NodePort, answering: map[int32]nodesByInstance{},
	}}
	if len(nameless) > 0 {
		slices.Sort(nameless)
		chosen.obstacle = engine.Stalled(reasonNoProviderID, fmt.Errorf(
			"no instance id in spec.providerID of node %s; set it, or label the node %s",
			abridge(nameless, ", "), corev1.LabelNodeExcludeBalancers))
	}
	return chosen, nil
}

func instanceID(node *corev1.Node) string {
	return node.Spec.ProviderID[strings.LastIndex(node.Spec.ProviderID, "/")+1:]
}

// excluded reports whether a node takes no balancer traffic. Cordoning is no
// reason: a cordoned node still forwards.
func excluded(node *corev1.Node) bool {
	for _, label := range []string{
		"node-role.kubernetes.io/master",
		corev1.LabelNodeExcludeBalancers,
		"alpha.service-controller.kubernetes.io/exclude-balancer",
	} {
		if _, set := node.Labels[label]; set {
			return true
		}
	}
	return node.Labels[computeTypeLabel] == "fargate" ||
		slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == "ToBeDeletedByClusterAutoscaler" ||
				t.Key == "karpenter.sh/disrupted" && t.Effect == corev1.TaintEffectNoSchedule
		})
}
