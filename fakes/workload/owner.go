package workload

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// This file has what the controllers that own pods have in common.

// maxPodsPerSync is the most pods that one sync creates or deletes.
const maxPodsPerSync = 5000

func hashOf(template *corev1.PodTemplateSpec) (string, error) {
	hash := fnv.New32a()
	if err := json.NewEncoder(hash).Encode(template); err != nil {
		return "", err
	}
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10)), nil
}

// revisionOf names the template from which a StatefulSet or a DaemonSet made a pod.
func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.ControllerRevisionHashLabelKey] }

// newPod returns a pod that shares nothing with its template.
func newPod(owner metav1.Object, kind string, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-",
			Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
		},
		Spec: template.Spec,
	}
}

func (c *Cluster) createPod(ctx context.Context, pod *corev1.Pod) error {
	_, err := c.clientset().CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	return err
}

func (c *Cluster) deletePods(ctx context.Context, pods []*corev1.Pod) error {
	return inParallel(c, pods, func(pod *corev1.Pod) error {
		return ignoreGone(c.clientset().CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, sameUID(pod)))
	})
}

// releaseUnselected orphans the pods whose labels no longer match their owner's selector.
func (c *Cluster) releaseUnselected(ctx context.Context, owner metav1.Object, selector *metav1.LabelSelector) error {
	var unselected []*corev1.Pod
	for _, pod := range c.cache.pods.byIndex[ownedBy(owner)] {
		if !selects(selector, pod) {
			unselected = append(unselected, pod)
		}
	}
	slices.SortFunc(unselected, byName)
	return inParallel(c, unselected, func(pod *corev1.Pod) error {
		pod = pod.DeepCopy()
		pod.OwnerReferences = nil
		_, err := c.clientset().CoreV1().Pods(pod.Namespace).Update(ctx, pod, metav1.UpdateOptions{})
		return err
	})
}

// An availability tells which pods have been ready for their owner's minReadySeconds.
type availability struct {
	now      time.Time
	minReady time.Duration
}

func (c *Cluster) availability(minReadySeconds int32) availability {
	return availability{now: c.kernel.Now(), minReady: seconds(minReadySeconds)}
}

func (a availability) wait(pod *corev1.Pod) time.Duration {
	return condition(pod, corev1.PodReady).LastTransitionTime.Add(a.minReady).Sub(a.now)
}

// includes reports whether a pod is available. It is false for nil, and for a terminating pod.
func (a availability) includes(pod *corev1.Pod) bool {
	return pod != nil && active(pod) && isReady(pod) && a.wait(pod) <= 0
}

// awaitAvailable syncs an owner again when the next of its pods becomes available.
func (q *workQueue) awaitAvailable(owner metav1.Object, a availability) {
	var next time.Duration
	for _, pod := range q.cache.pods.byIndex[ownedBy(owner)] {
		if wait := a.wait(pod); active(pod) && isReady(pod) && wait > 0 && (next == 0 || wait < next) {
			next = wait
		}
	}
	if next > 0 {
		q.enqueueAfter(keyOf(owner), next, "minReadySeconds of")
	}
}
