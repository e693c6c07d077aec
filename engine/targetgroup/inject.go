package targetgroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/membership"
)

// legacyGatePrefix marks gates of the ALB Ingress controller, which nothing opens.
const legacyGatePrefix = "target-health.alb.ingress.k8s.aws"

// An injector gives a new pod the gates of the bindings that will register it.
type injector struct {
	cache client.Reader
	roles *roles
}

func (i injector) hook() engine.Hook {
	return engine.Mutating(&corev1.Pod{}, engine.HookRule{
		Path:              "/mutate-v1-pod",
		Operations:        []admissionv1.OperationType{admissionv1.Create},
		FailurePolicy:     admissionv1.Ignore,
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{v1beta1.InjectLabel: "enabled"}},
		// The controller's own pods must start while it is down.
		ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: "app.kubernetes.io/name", Operator: metav1.LabelSelectorOpNotIn,
			Values: []string{"towtank", "aws-load-balancer-controller"},
		}}},
	}, i.inject)
}

func (i injector) inject(ctx context.Context, _, pod *corev1.Pod) error {
	bindings, err := bindingsSelecting(ctx, i.cache, pod)
	if err != nil {
		return fmt.Errorf("finding the pod's bindings: %w", err)
	}
	// Nothing would open the gate of a binding that is going, or is not served.
	bindings = slices.DeleteFunc(bindings, func(b binding) bool { return b.DeletionTimestamp != nil || i.roles.unsupported(&b) != nil })
	if len(bindings) == 0 {
		return nil
	}
	pod.Spec.ReadinessGates = slices.DeleteFunc(pod.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool {
		return strings.HasPrefix(string(g.ConditionType), legacyGatePrefix)
	})
	slices.SortFunc(bindings, func(a, b binding) int { return cmp.Compare(a.Name, b.Name) })
	for _, b := range bindings {
		if !membership.HasGate(pod, b.Gate()) {
			pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: b.Gate()})
		}
	}
	return nil
}
