package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/internal/equal"
)

type statefulSets struct {
	*workQueue
	// current is the last template that each set rolled out fully. Pods below its partition are made from that template.
	current map[types.UID]version
}

type version struct {
	name     string
	template *corev1.PodTemplateSpec
}

func (s *statefulSets) changed(c change[*appsv1.StatefulSet]) {
	if c.new == nil {
		delete(s.current, c.old.UID)
	}
	if c.specChanged() {
		s.enqueue(keyOf(c.latest()))
		s.budgets.enqueueNamespace(c.latest().Namespace)
	}
}

// podChanged finds the StatefulSet by the pod's name, not its owner, since a set also waits for a name held by a pod that it does not own.
func (s *statefulSets) podChanged(pod *corev1.Pod) {
	name, _, numbered := splitOrdinal(pod.Name)
	if k := (key{Namespace: pod.Namespace, Name: name}); numbered && s.cache.statefulSets.byKey[k] != nil {
		s.enqueue(k)
	}
}

func splitOrdinal(pod string) (set string, ordinal int, numbered bool) {
	i := strings.LastIndex(pod, "-")
	ordinal, err := strconv.Atoi(pod[i+1:])
	return pod[:max(i, 0)], ordinal, i > 0 && err == nil
}

func (s *statefulSets) sync(ctx context.Context, k key) error {
	set := s.cache.statefulSets.byKey[k]
	if set == nil || set.DeletionTimestamp != nil {
		return nil
	}
	hash, err := hashOf(&set.Spec.Template)
	if err != nil {
		return err
	}
	update := version{name: set.Name + "-" + hash, template: &set.Spec.Template}
	current := cmp.Or(s.current[set.UID], update)
	s.current[set.UID] = current
	if err := s.releaseUnselected(ctx, set, set.Spec.Selector); err != nil {
		return err
	}

	r := s.observe(set, update.name)
	s.awaitAvailable(set, r.available)
	missing, toDelete := r.step()
	err = inParallel(s.Cluster, missing, func(ordinal int) error {
		if ordinal < r.start+r.partition() {
			return s.create(ctx, set, ordinal, current)
		}
		return s.create(ctx, set, ordinal, update)
	})
	return cmp.Or(err, s.deletePods(ctx, toDelete), s.report(ctx, set, update))
}

func (s *statefulSets) observe(set *appsv1.StatefulSet, update string) statefulSetState {
	r := statefulSetState{spec: &set.Spec, update: update, available: s.availability(set.Spec.MinReadySeconds), pods: map[int]*corev1.Pod{}}
	if set.Spec.Ordinals != nil {
		r.start = int(set.Spec.Ordinals.Start)
	}
	r.end = r.start + int(*set.Spec.Replicas)
	for _, pod := range s.cache.pods.byIndex[ownedBy(set)] {
		if name, ordinal, numbered := splitOrdinal(pod.Name); numbered && name == set.Name {
			r.pods[ordinal] = pod
		}
	}
	return r
}

func (s *statefulSets) create(ctx context.Context, set *appsv1.StatefulSet, ordinal int, v version) error {
	pod := newPod(set, "StatefulSet", v.template)
	index := strconv.Itoa(ordinal)
	pod.Name = set.Name + "-" + index
	if s.cache.pods.byKey[keyOf(pod)] != nil {
		return nil
	}
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.ControllerRevisionHashLabelKey, v.name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, index)
	return s.createPod(ctx, pod)
}

func (s *statefulSets) report(ctx context.Context, set *appsv1.StatefulSet, update version) error {
	status := appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, CurrentRevision: s.current[set.UID].name, UpdateRevision: update.name}
	available := s.availability(set.Spec.MinReadySeconds)
	for _, pod := range s.cache.pods.byIndex[ownedBy(set)] {
		status.Replicas++
		status.ReadyReplicas += countIf(active(pod) && isReady(pod))
		status.AvailableReplicas += countIf(available.includes(pod))
		status.CurrentReplicas += countIf(active(pod) && revisionOf(pod) == status.CurrentRevision)
		status.UpdatedReplicas += countIf(active(pod) && revisionOf(pod) == status.UpdateRevision)
	}
	if n := *set.Spec.Replicas; status.Replicas == n && status.UpdatedReplicas == n && status.ReadyReplicas == n {
		s.current[set.UID] = update
		status.CurrentRevision = update.name
		status.CurrentReplicas = n
	}
	if equal.Values(&set.Status, &status) {
		return nil
	}
	next := *set
	next.Status = status
	_, err := s.clientset().AppsV1().StatefulSets(set.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}

// A statefulSetState is a StatefulSet's pods. It decides the next step, and has no effects. A pod is wanted for each
// ordinal from start up to end.
type statefulSetState struct {
	spec       *appsv1.StatefulSetSpec
	start, end int
	pods       map[int]*corev1.Pod // By ordinal, including terminating and surplus pods.
	update     string
	available  availability
}

func (r statefulSetState) rolling() appsv1.RollingUpdateStatefulSetStrategy {
	return ptr.Deref(r.spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
}

// partition returns the rolling update's partition, as an offset from the start ordinal.
func (r statefulSetState) partition() int { return int(ptr.Deref(r.rolling().Partition, 0)) }

// step returns the pods to create and to delete. Under OrderedReady, a pod that is missing,
// unavailable or surplus blocks all later creations and deletions.
func (r statefulSetState) step() (missing []int, toDelete []*corev1.Pod) {
	ordered := r.spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
	for ordinal := r.start; ordinal < r.end && len(missing) < maxPodsPerSync; ordinal++ {
		pod := r.pods[ordinal]
		if pod == nil {
			missing = append(missing, ordinal)
		} else if terminal(pod) && pod.DeletionTimestamp == nil {
			toDelete = append(toDelete, pod)
		}
		if ordered && !r.available.includes(pod) {
			return missing, toDelete
		}
	}
	for _, ordinal := range slices.Backward(slices.Sorted(maps.Keys(r.pods))) {
		if r.start <= ordinal && ordinal < r.end {
			continue
		}
		if pod := r.pods[ordinal]; pod.DeletionTimestamp == nil {
			toDelete = append(toDelete, pod)
		}
		if ordered {
			return missing, toDelete
		}
	}
	if r.spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && len(missing) < maxPodsPerSync {
		toDelete = append(toDelete, r.outdated()...)
	}
	return missing, toDelete
}

// outdated returns the pods that a rolling update may delete now, from the highest ordinal down.
func (r statefulSetState) outdated() (toDelete []*corev1.Pod) {
	// The API server has validated it.
	room, _ := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(r.rolling().MaxUnavailable, intstr.FromInt32(1))), r.end-r.start, true)
	room = max(room, 1)
	for ordinal := r.end - 1; ordinal >= r.start+r.partition() && room > 0; ordinal-- {
		if pod := r.pods[ordinal]; pod != nil && active(pod) && revisionOf(pod) != r.update {
			toDelete = append(toDelete, pod)
			room--
		} else if !r.available.includes(pod) {
			room--
		}
	}
	return toDelete
}
