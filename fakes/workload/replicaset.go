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

type replicaSets struct{ *loop }

func newReplicaSets(c *Cluster) *replicaSets {
	r := &replicaSets{}
	r.loop = newLoop(c, "scaling of ReplicaSet", r.sync)
	return r
}

func (r *replicaSets) changed(c change[*appsv1.ReplicaSet]) {
	if c.new == nil || c.old == nil || c.old.Generation != c.new.Generation {
		r.wake(keyOf(c.latest()))
	}
	if owner, owned := controllerKey(c.latest(), "Deployment"); owned {
		r.deployments.wake(owner)
	}
}

func (r *replicaSets) sync(ctx context.Context, k key) error {
	rs := r.view.replicaSets.byKey[k]
	if rs == nil || rs.DeletionTimestamp != nil {
		return nil
	}
	if err := r.releaseStrays(ctx, rs, rs.Spec.Selector); err != nil {
		return err
	}

	var err error
	pods := r.activePods(rs)
	if missing := int(*rs.Spec.Replicas) - len(pods); missing > 0 {
		err = each(r.Cluster, make([]struct{}, min(missing, maxStep)), func(struct{}) error {
			return r.createPod(ctx, newPod(rs, "ReplicaSet", &rs.Spec.Template))
		})
	} else if missing < 0 {
		r.sortForDeletion(rs, pods)
		err = r.deletePods(ctx, pods[:min(-missing, maxStep)])
	}
	return cmp.Or(err, r.report(ctx, rs))
}

func (r *replicaSets) activePods(rs *appsv1.ReplicaSet) []*corev1.Pod {
	return slices.DeleteFunc(r.view.pods.tagged(ownedBy(rs)), func(pod *corev1.Pod) bool { return !active(pod) })
}

// sortForDeletion puts first the pods whose loss costs least: unscheduled, not
// running, unready, cheap by annotation, crowded on a node, and then young.
func (r *replicaSets) sortForDeletion(rs *appsv1.ReplicaSet, pods []*corev1.Pod) {
	crowds := r.crowds(rs)
	rank := func(pod *corev1.Pod) [8]int64 {
		cost, _ := strconv.ParseInt(pod.Annotations[corev1.PodDeletionCost], 10, 32)
		return [...]int64{
			one(pod.Spec.NodeName != ""), one(pod.Status.Phase == corev1.PodRunning), one(pod.Status.Phase == corev1.PodUnknown),
			one(isReady(pod)), cost, -crowds[pod.Spec.NodeName],
			-condition(pod, corev1.PodReady).LastTransitionTime.Unix(), -pod.CreationTimestamp.Unix(),
		}
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		x, y := rank(a), rank(b)
		return slices.Compare(x[:], y[:])
	})
}

// crowds counts, by node, the pods of all the ReplicaSets that have this one's owner.
func (r *replicaSets) crowds(rs *appsv1.ReplicaSet) map[string]int64 {
	crowds := map[string]int64{}
	for _, owner := range ownerTags(nil, rs) {
		for _, sibling := range r.view.replicaSets.byTag[owner] {
			for _, pod := range r.view.pods.byTag[ownedBy(sibling)] {
				crowds[pod.Spec.NodeName] += one(active(pod))
			}
		}
	}
	return crowds
}

func one(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (r *replicaSets) report(ctx context.Context, rs *appsv1.ReplicaSet) error {
	status := appsv1.ReplicaSetStatus{ObservedGeneration: rs.Generation}
	available := r.availability(rs.Spec.MinReadySeconds)
	for _, pod := range r.view.pods.byTag[ownedBy(rs)] {
		if !active(pod) {
			continue
		}
		status.Replicas++
		status.FullyLabeledReplicas++
		status.ReadyReplicas += int32(one(isReady(pod)))
		status.AvailableReplicas += int32(one(available.holds(pod)))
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
