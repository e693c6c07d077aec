package webhook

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
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
)

// legacyGatePrefix marks the readiness gates of the old ALB Ingress controller, which nothing sets to True.
const legacyGatePrefix = "target-health.alb.ingress.k8s.aws"

// ForPods returns the webhook that gives a new pod the readiness gates of the bindings that will register it.
func ForPods(cache client.Reader) engine.Hook {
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
	}, func(ctx context.Context, _, pod *corev1.Pod) error { return injectGates(ctx, cache, pod) })
}

func injectGates(ctx context.Context, cache client.Reader, pod *corev1.Pod) error {
	selecting, err := bindings.Selecting(ctx, cache, pod)
	if err != nil {
		return fmt.Errorf("finding the pod's bindings: %w", err)
	}
	// The gate of a binding that is being deleted would never be set to True.
	selecting = slices.DeleteFunc(selecting, func(b binding) bool { return b.DeletionTimestamp != nil })
	if len(selecting) == 0 {
		return nil
	}
	pod.Spec.ReadinessGates = slices.DeleteFunc(pod.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool {
		return strings.HasPrefix(string(g.ConditionType), legacyGatePrefix)
	})
	slices.SortFunc(selecting, func(a, b binding) int { return cmp.Compare(a.Name, b.Name) })
	for _, b := range selecting {
		if !membership.HasGate(pod, b.Gate()) {
			pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: b.Gate()})
		}
	}
	return nil
}
