package kube

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// evict is the pods' eviction subresource: a deletion that a PodDisruptionBudget can refuse.
func (s *Server) evict(key types.NamespacedName, eviction *policyv1.Eviction) error {
	pods := s.table(podKind)
	stored, err := pods.get(key)
	if err != nil {
		return err
	}
	pod := stored.(*corev1.Pod)
	if pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodPending && !finished(pod) {
		if err := s.spendBudget(pod); err != nil {
			return err
		}
	}
	return s.delete(pods, key, ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{}))
}

func (s *Server) spendBudget(pod *corev1.Pod) error {
	t := s.table(budgetKind)
	var covering []*policyv1.PodDisruptionBudget
	for _, stored := range t.objects {
		budget := stored.(*policyv1.PodDisruptionBudget)
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && budget.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) {
			covering = append(covering, budget)
		}
	}
	if len(covering) == 0 {
		return nil
	}
	if len(covering) > 1 {
		return apierrors.NewInternalError(errors.New("the pod has more than one PodDisruptionBudget, which eviction does not support"))
	}

	budget := covering[0]
	status := budget.Status
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	// An unready pod costs the budget nothing, if enough other pods are healthy.
	if !ready && (ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy) {
		return nil
	}
	if status.ObservedGeneration < budget.Generation || status.DisruptionsAllowed <= 0 {
		return apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	}
	next := clone(budget)
	next.Status.DisruptionsAllowed--
	if next.Status.DisruptedPods == nil {
		next.Status.DisruptedPods = map[string]metav1.Time{}
	}
	next.Status.DisruptedPods[pod.Name] = s.timestamp()
	s.commit(t, budget, next)
	return nil
}
