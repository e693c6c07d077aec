package workload

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/fakes/internal/equal"
)

// budgets keeps the status of PodDisruptionBudgets, which eviction goes by.
type budgets struct{ *workQueue }

func (b *budgets) podChanged(pod *corev1.Pod) {
	for _, budget := range b.cache.budgets.list(inNamespace(pod.Namespace)) {
		if selects(budget.Spec.Selector, pod) {
			b.enqueue(keyOf(budget))
		}
	}
}

func (b *budgets) enqueueNamespace(namespace string) {
	for _, budget := range b.cache.budgets.list(inNamespace(namespace)) {
		b.enqueue(keyOf(budget))
	}
}

func (b *budgets) sync(ctx context.Context, k key) error {
	budget := b.cache.budgets.byKey[k]
	if budget == nil {
		return nil
	}
	var pods []*corev1.Pod
	if selector := budget.Spec.Selector; selector != nil {
		pods = slices.DeleteFunc(b.cache.podsLabelled(k.Namespace, selector.MatchLabels), func(pod *corev1.Pod) bool { return !selects(selector, pod) })
	}

	// status.disruptedPods is left empty, since an evicted pod is terminating as soon as it would be listed.
	expected, needed := b.requiredPods(budget.Spec, pods)
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, ExpectedPods: int32(expected), DesiredHealthy: int32(needed)}
	for _, pod := range pods {
		status.CurrentHealthy += countIf(active(pod) && isReady(pod))
	}
	if expected > 0 {
		status.DisruptionsAllowed = max(status.CurrentHealthy-status.DesiredHealthy, 0)
	}
	if equal.Values(&budget.Status, &status) {
		return nil
	}
	next := *budget
	next.Status = status
	_, err := b.clientset().PolicyV1().PodDisruptionBudgets(k.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}

// requiredPods returns how many pods there should be, and how many must be healthy.
func (b *budgets) requiredPods(spec policyv1.PodDisruptionBudgetSpec, pods []*corev1.Pod) (expected, needed int) {
	if spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int {
		return len(pods), spec.MinAvailable.IntValue()
	}
	expected = b.scale(pods)
	// The API server has validated both.
	if spec.MaxUnavailable != nil {
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
		return expected, max(expected-unavailable, 0)
	}
	if spec.MinAvailable == nil {
		return 0, 0
	}
	needed, _ = intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, expected, true)
	return expected, needed
}

// scale adds up the sizes of the pods' workloads.
func (b *budgets) scale(pods []*corev1.Pod) (total int) {
	counted := map[metav1.Object]bool{}
	for _, pod := range pods {
		if workload, size := b.workloadOf(pod); !counted[workload] {
			counted[workload] = true
			total += int(size)
		}
	}
	return total
}

// workloadOf returns the workload that owns a pod and its desired size, or nil if no workload does.
func (b *budgets) workloadOf(pod *corev1.Pod) (workload metav1.Object, size int32) {
	if set := b.cache.statefulSets.ownerOf(pod, "StatefulSet"); set != nil {
		return set, *set.Spec.Replicas
	}
	if set := b.cache.daemonSets.ownerOf(pod, "DaemonSet"); set != nil {
		return set, set.Status.DesiredNumberScheduled
	}
	rs := b.cache.replicaSets.ownerOf(pod, "ReplicaSet")
	if rs == nil {
		return nil, 0
	}
	if deployment := b.cache.deployments.ownerOf(rs, "Deployment"); deployment != nil {
		return deployment, *deployment.Spec.Replicas
	}
	return rs, *rs.Spec.Replicas
}
