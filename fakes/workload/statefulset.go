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
	*loop
	// current is the last template that each set rolled out fully. Pods below its partition are made from that.
	current map[types.UID]version
}

type version struct {
	name     string
	template *corev1.PodTemplateSpec
}

func newStatefulSets(c *Cluster) *statefulSets {
	s := &statefulSets{current: map[types.UID]version{}}
	s.loop = newLoop(c, "rollout of StatefulSet", s.sync)
	return s
}

func (s *statefulSets) changed(c change[*appsv1.StatefulSet]) {
	if c.new == nil {
		delete(s.current, c.old.UID)
	}
	if c.new == nil || c.old == nil || c.old.Generation != c.new.Generation {
		s.wake(keyOf(c.latest()))
		s.budgets.wakeNamespace(c.latest().Namespace)
	}
}

// podChanged goes by the pod's name, since a set also waits for a name that another's pod holds.
func (s *statefulSets) podChanged(pod *corev1.Pod) {
	name, _, numbered := splitOrdinal(pod.Name)
	if k := (key{Namespace: pod.Namespace, Name: name}); numbered && s.view.statefulSets.byKey[k] != nil {
		s.wake(k)
	}
}

func splitOrdinal(pod string) (set string, ordinal int, numbered bool) {
	i := strings.LastIndex(pod, "-")
	ordinal, err := strconv.Atoi(pod[i+1:])
	return pod[:max(i, 0)], ordinal, i > 0 && err == nil
}

func (s *statefulSets) sync(ctx context.Context, k key) error {
	set := s.view.statefulSets.byKey[k]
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
	if err := s.releaseStrays(ctx, set, set.Spec.Selector); err != nil {
		return err
	}

	r := s.observe(set, update.name)
	s.awaitAvailable(set, r.available)
	missing, doomed := r.step()
	err = each(s.Cluster, missing, func(ordinal int) error {
		if ordinal < r.start+r.partition() {
			return s.create(ctx, set, ordinal, current)
		}
		return s.create(ctx, set, ordinal, update)
	})
	return cmp.Or(err, s.deletePods(ctx, doomed), s.report(ctx, set, update))
}

func (s *statefulSets) observe(set *appsv1.StatefulSet, update string) ordinals {
	r := ordinals{spec: &set.Spec, update: update, available: s.availability(set.Spec.MinReadySeconds), pods: map[int]*corev1.Pod{}}
	if set.Spec.Ordinals != nil {
		r.start = int(set.Spec.Ordinals.Start)
	}
	r.end = r.start + int(*set.Spec.Replicas)
	for _, pod := range s.view.pods.byTag[ownedBy(set)] {
		if name, ordinal, numbered := splitOrdinal(pod.Name); numbered && name == set.Name {
			r.pods[ordinal] = pod
		}
	}
	return r
}

func (s *statefulSets) create(ctx context.Context, set *appsv1.StatefulSet, ordinal int, v version) error {
	pod, index := newPod(set, "StatefulSet", v.template), strconv.Itoa(ordinal)
	if pod.Name = set.Name + "-" + index; s.view.pods.byKey[keyOf(pod)] != nil {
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
	for _, pod := range s.view.pods.byTag[ownedBy(set)] {
		status.Replicas++
		status.ReadyReplicas += int32(one(active(pod) && isReady(pod)))
		status.AvailableReplicas += int32(one(available.holds(pod)))
		status.CurrentReplicas += int32(one(active(pod) && revisionOf(pod) == status.CurrentRevision))
		status.UpdatedReplicas += int32(one(active(pod) && revisionOf(pod) == status.UpdateRevision))
	}
	if n := *set.Spec.Replicas; status.Replicas == n && status.UpdatedReplicas == n && status.ReadyReplicas == n {
		s.current[set.UID], status.CurrentRevision, status.CurrentReplicas = update, update.name, n
	}
	if equal.Values(&set.Status, &status) {
		return nil
	}
	next := *set
	next.Status = status
	_, err := s.clientset().AppsV1().StatefulSets(set.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return err
}

// ordinals decides the next step of a StatefulSet, which wants a pod for each from start up to end.
type ordinals struct {
	spec       *appsv1.StatefulSetSpec
	start, end int
	pods       map[int]*corev1.Pod // Terminating and surplus ones too.
	update     string
	available  availability
}

func (r ordinals) rolling() appsv1.RollingUpdateStatefulSetStrategy {
	return ptr.Deref(r.spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
}

// partition counts from start.
func (r ordinals) partition() int { return int(ptr.Deref(r.rolling().Partition, 0)) }

// step returns the pods to create and to delete. Under OrderedReady, whatever is
// not as it should be holds up all that comes after it.
func (r ordinals) step() (missing []int, doomed []*corev1.Pod) {
	ordered := r.spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
	for ordinal := r.start; ordinal < r.end && len(missing) < maxStep; ordinal++ {
		pod := r.pods[ordinal]
		if pod == nil {
			missing = append(missing, ordinal)
		} else if terminal(pod) && pod.DeletionTimestamp == nil {
			doomed = append(doomed, pod)
		}
		if ordered && !r.available.holds(pod) {
			return missing, doomed
		}
	}
	for _, ordinal := range slices.Backward(slices.Sorted(maps.Keys(r.pods))) {
		if r.start <= ordinal && ordinal < r.end {
			continue
		}
		if pod := r.pods[ordinal]; pod.DeletionTimestamp == nil {
			doomed = append(doomed, pod)
		}
		if ordered {
			return missing, doomed
		}
	}
	if r.spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && len(missing) < maxStep {
		doomed = append(doomed, r.outdated()...)
	}
	return missing, doomed
}

// outdated returns the pods that a rolling update may delete now, from the highest ordinal down.
func (r ordinals) outdated() (doomed []*corev1.Pod) {
	// The API server has validated it.
	room, _ := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(r.rolling().MaxUnavailable, intstr.FromInt32(1))), r.end-r.start, true)
	room = max(room, 1)
	for ordinal := r.end - 1; ordinal >= r.start+r.partition() && room > 0; ordinal-- {
		if pod := r.pods[ordinal]; pod != nil && active(pod) && revisionOf(pod) != r.update {
			doomed = append(doomed, pod)
			room--
		} else if !r.available.holds(pod) {
			room--
		}
	}
	return doomed
}
