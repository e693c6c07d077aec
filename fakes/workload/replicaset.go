package workload

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxStep is the most pods that one sync creates or deletes.
const maxStep = 5000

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
	// A pod that was relabelled away is set free, and replaced.
	strays := slices.DeleteFunc(r.view.pods.tagged(ownedBy(rs)), func(pod *corev1.Pod) bool { return selects(rs.Spec.Selector, pod) })
	if err := each(r.Cluster, strays, func(pod *corev1.Pod) error { return r.release(ctx, pod) }); err != nil {
		return err
	}

	var err error
	pods := r.activePods(rs)
	if missing := int(*rs.Spec.Replicas) - len(pods); missing > 0 {
		err = each(r.Cluster, make([]struct{}, min(missing, maxStep)), func(struct{}) error { return r.create(ctx, rs) })
	} else if missing < 0 {
		r.sortForDeletion(rs, pods)
		err = each(r.Cluster, pods[:min(-missing, maxStep)], func(pod *corev1.Pod) error {
			return ignoreGone(r.clientset().CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, exactly(pod)))
		})
	}
	return cmp.Or(err, r.report(ctx, rs))
}

func (r *replicaSets) activePods(rs *appsv1.ReplicaSet) []*corev1.Pod {
	return slices.DeleteFunc(r.view.pods.tagged(ownedBy(rs)), func(pod *corev1.Pod) bool { return !active(pod) })
}

func (r *replicaSets) release(ctx context.Context, pod *corev1.Pod) error {
	pod = pod.DeepCopy()
	pod.OwnerReferences = nil
	_, err := r.clientset().CoreV1().Pods(pod.Namespace).Update(ctx, pod, metav1.UpdateOptions{})
	return err
}

func (r *replicaSets) create(ctx context.Context, rs *appsv1.ReplicaSet) error {
	template := rs.Spec.Template
	_, err := r.clientset().CoreV1().Pods(rs.Namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: rs.Namespace, GenerateName: rs.Name + "-",
			Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(rs, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))},
		},
		Spec: template.Spec,
	}, metav1.CreateOptions{})
	return err
}

// sortForDeletion puts first the pods whose loss costs least: unscheduled, not
// running, unready, cheap by annotation, crowded on a node, and then young.
func (r *replicaSets) sortForDeletion(rs *appsv1.ReplicaSet, pods []*corev1.Pod) {
	rank := func(pod *corev1.Pod) [7]int64 {
		cost, _ := strconv.ParseInt(pod.Annotations[corev1.PodDeletionCost], 10, 32)
		return [...]int64{
			one(pod.Spec.NodeName != ""), one(pod.Status.Phase == corev1.PodRunning), one(isReady(pod)), cost,
			-int64(r.scheduler.siblings[placement{node: pod.Spec.NodeName, owner: rs.UID}]),
			-condition(pod, corev1.PodReady).LastTransitionTime.Unix(), -pod.CreationTimestamp.Unix(),
		}
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		x, y := rank(a), rank(b)
		return slices.Compare(x[:], y[:])
	})
}

func one(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (r *replicaSets) report(ctx context.Context, rs *appsv1.ReplicaSet) error {
	status := appsv1.ReplicaSetStatus{ObservedGeneration: rs.Generation}
	var nextAvailable time.Duration
	for _, pod := range r.view.pods.byTag[ownedBy(rs)] {
		if !active(pod) {
			continue
		}
		status.Replicas++
		status.FullyLabeledReplicas++
		if !isReady(pod) {
			continue
		}
		status.ReadyReplicas++
		readyAt := condition(pod, corev1.PodReady).LastTransitionTime
		if wait := readyAt.Add(seconds(rs.Spec.MinReadySeconds)).Sub(r.kernel.Now()); wait <= 0 {
			status.AvailableReplicas++
		} else if nextAvailable == 0 || wait < nextAvailable {
			nextAvailable = wait
		}
	}
	if nextAvailable > 0 {
		r.wakeAfter(keyOf(rs), nextAvailable, "minReadySeconds of")
	}
	if was := rs.Status; was.ObservedGeneration == status.ObservedGeneration && was.Replicas == status.Replicas &&
		was.ReadyReplicas == status.ReadyReplicas && was.AvailableReplicas == status.AvailableReplicas {
		return nil
	}
	next := *rs
	next.Status = status
	_, err := r.clientset().AppsV1().ReplicaSets(rs.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}
