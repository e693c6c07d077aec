package workload

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type replicaSets struct{ *workQueue }

func (r *replicaSets) changed(c change[*appsv1.ReplicaSet]) {
	if c.specChanged() {
		r.enqueue(keyOf(c.latest()))
	}
	if owner, owned := controllerKey(c.latest(), "Deployment"); owned {
		r.deployments.enqueue(owner)
	}
}

func (r *replicaSets) sync(ctx context.Context, k key) error {
	rs := r.cache.replicaSets.byKey[k]
	if rs == nil || rs.DeletionTimestamp != nil {
		return nil
	}
	if err := r.releaseUnselected(ctx, rs, rs.Spec.Selector); err != nil {
		return err
	}

	var err error
	pods := r.activePods(rs)
	if missing := int(*rs.Spec.Replicas) - len(pods); missing > 0 {
		err = inParallel(r.Cluster, make([]struct{}, min(missing, maxPodsPerSync)), func(struct{}) error {
			return r.createPod(ctx, newPod(rs, "ReplicaSet", &rs.Spec.Template))
		})
	} else if missing < 0 {
		r.sortForDeletion(rs, pods)
		err = r.deletePods(ctx, pods[:min(-missing, maxPodsPerSync)])
	}
	return cmp.Or(err, r.report(ctx, rs))
}

func (r *replicaSets) activePods(rs *appsv1.ReplicaSet) []*corev1.Pod {
	return slices.DeleteFunc(r.cache.pods.list(ownedBy(rs)), func(pod *corev1.Pod) bool { return !active(pod) })
}

// sortForDeletion puts first the pods whose loss costs least: unscheduled, not
// running, unready, cheap by annotation, crowded on a node, and then young.
func (r *replicaSets) sortForDeletion(rs *appsv1.ReplicaSet, pods []*corev1.Pod) {
	podsPerNode := r.podsPerNode(rs)
	rank := func(pod *corev1.Pod) [8]int64 {
		cost, _ := strconv.ParseInt(pod.Annotations[corev1.PodDeletionCost], 10, 32)
		return [...]int64{
			int64(countIf(pod.Spec.NodeName != "")), int64(countIf(pod.Status.Phase == corev1.PodRunning)), int64(countIf(pod.Status.Phase == corev1.PodUnknown)),
			int64(countIf(isReady(pod))), cost, -podsPerNode[pod.Spec.NodeName],
			-condition(pod, corev1.PodReady).LastTransitionTime.Unix(), -pod.CreationTimestamp.Unix(),
		}
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		x, y := rank(a), rank(b)
		return slices.Compare(x[:], y[:])
	})
}

// podsPerNode counts, by node, the pods of all the ReplicaSets that have this one's owner.
func (r *replicaSets) podsPerNode(rs *appsv1.ReplicaSet) map[string]int64 {
	podsPerNode := map[string]int64{}
	for _, owner := range ownerKeys(nil, rs) {
		for _, sibling := range r.cache.replicaSets.byIndex[owner] {
			for _, pod := range r.cache.pods.byIndex[ownedBy(sibling)] {
				podsPerNode[pod.Spec.NodeName] += int64(countIf(active(pod)))
			}
		}
	}
	return podsPerNode
}

// countIf returns 1 if the condition holds, and otherwise 0.
func countIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}

func (r *replicaSets) report(ctx context.Context, rs *appsv1.ReplicaSet) error {
	status := appsv1.ReplicaSetStatus{ObservedGeneration: rs.Generation}
	available := r.availability(rs.Spec.MinReadySeconds)
	for _, pod := range r.cache.pods.byIndex[ownedBy(rs)] {
		if !active(pod) {
			continue
		}
		status.Replicas++
		status.FullyLabeledReplicas++
		status.ReadyReplicas += countIf(isReady(pod))
		status.AvailableReplicas += countIf(available.includes(pod))
	}
	r.awaitAvailable(rs, available)
	if was := rs.Status; was.ObservedGeneration == status.ObservedGeneration && was.Replicas == status.Replicas &&
		was.ReadyReplicas == status.ReadyReplicas && was.AvailableReplicas == status.AvailableReplicas {
		return nil
	}
	next := *rs
	next.Status = status
	_, err := r.clientset().AppsV1().ReplicaSets(rs.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}
