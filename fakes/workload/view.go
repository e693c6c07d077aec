package workload

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A view is the cluster's objects, as last observed.
type view struct {
	nodes        *collection[*corev1.Node]
	pods         *collection[*corev1.Pod]
	deployments  *collection[*appsv1.Deployment]
	replicaSets  *collection[*appsv1.ReplicaSet]
	statefulSets *collection[*appsv1.StatefulSet]
	daemonSets   *collection[*appsv1.DaemonSet]
	services     *collection[*corev1.Service]
	endpoints    *collection[*corev1.Endpoints]
	slices       *collection[*discoveryv1.EndpointSlice]
	budgets      *collection[*policyv1.PodDisruptionBudget]
}

// A tag is something that objects are looked up by.
type tag struct{ kind, namespace, name, value string }

func ownedBy(owner metav1.Object) tag     { return tag{kind: "owner", name: string(owner.GetUID())} }
func onNode(name string) tag              { return tag{kind: "node", name: name} }
func inNamespace(namespace string) tag    { return tag{kind: "namespace", namespace: namespace} }
func ofService(service key) tag           { return tag{"service", service.Namespace, service.Name, ""} }
func labelled(namespace, k, v string) tag { return tag{"label", namespace, k, v} }

func ownerTags(room []tag, object metav1.Object) []tag {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return append(room, tag{kind: "owner", name: string(owner.UID)})
	}
	return room
}

func newView() view {
	return view{
		nodes:        newCollection[*corev1.Node](nil),
		deployments:  newCollection[*appsv1.Deployment](nil),
		statefulSets: newCollection[*appsv1.StatefulSet](nil),
		daemonSets:   newCollection[*appsv1.DaemonSet](nil),
		endpoints:    newCollection[*corev1.Endpoints](nil),
		replicaSets:  newCollection(func(room []tag, rs *appsv1.ReplicaSet) []tag { return ownerTags(room, rs) }),
		pods: newCollection(func(room []tag, pod *corev1.Pod) []tag {
			tags := append(ownerTags(room, pod), onNode(pod.Spec.NodeName), inNamespace(pod.Namespace))
			for k, value := range pod.Labels {
				tags = append(tags, labelled(pod.Namespace, k, value))
			}
			return tags
		}),
		// A selected pod has every label of the selector, so one is enough.
		services: newCollection(func(room []tag, s *corev1.Service) []tag {
			if len(s.Spec.Selector) == 0 {
				return append(room, inNamespace(s.Namespace))
			}
			k := slices.Min(slices.Collect(maps.Keys(s.Spec.Selector)))
			return append(room, labelled(s.Namespace, k, s.Spec.Selector[k]))
		}),
		slices: newCollection(func(room []tag, s *discoveryv1.EndpointSlice) []tag {
			return append(room, ofService(key{Namespace: s.Namespace, Name: s.Labels[discoveryv1.LabelServiceName]}))
		}),
		budgets: newCollection(func(room []tag, b *policyv1.PodDisruptionBudget) []tag { return append(room, inNamespace(b.Namespace)) }),
	}
}

func (v view) servicesSelecting(pod *corev1.Pod) []*corev1.Service {
	var found []*corev1.Service
	for k, value := range pod.Labels {
		for _, s := range v.services.byTag[labelled(pod.Namespace, k, value)] {
			if hasLabels(pod, s.Spec.Selector) {
				found = append(found, s)
			}
		}
	}
	slices.SortFunc(found, byName)
	return found
}

// podsLabelled returns the pods of a namespace that have all these labels.
func (v view) podsLabelled(namespace string, set map[string]string) []*corev1.Pod {
	narrowest := inNamespace(namespace)
	for k, value := range set {
		if t := labelled(namespace, k, value); len(v.pods.byTag[t]) < len(v.pods.byTag[narrowest]) {
			narrowest = t
		}
	}
	return slices.DeleteFunc(v.pods.tagged(narrowest), func(pod *corev1.Pod) bool { return !hasLabels(pod, set) })
}

func hasLabels(object metav1.Object, set map[string]string) bool {
	return labels.ValidatedSetSelector(set).Matches(labels.Set(object.GetLabels()))
}

// selects is false for a nil selector. The API server has refused invalid ones.
func selects(selector *metav1.LabelSelector, object metav1.Object) bool {
	if selector == nil || !hasLabels(object, selector.MatchLabels) {
		return false
	}
	if len(selector.MatchExpressions) == 0 {
		return true
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(labels.Set(object.GetLabels()))
}

type object interface {
	comparable
	metav1.Object
}

type collection[T object] struct {
	byKey map[key]T
	byTag map[tag]map[key]T
	// tags appends an object's tags to room. Each change reuses that of stale and current.
	tags           func(room []tag, object T) []tag
	stale, current []tag
}

func newCollection[T object](tags func([]tag, T) []tag) *collection[T] {
	return &collection[T]{byKey: map[key]T{}, byTag: map[tag]map[key]T{}, tags: tags}
}

// A change holds the versions of one object. Either may be nil.
type change[T object] struct{ old, new T }

func (c change[T]) versions() []T {
	var none T
	return slices.DeleteFunc([]T{c.new, c.old}, func(version T) bool { return version == none })
}

func (c change[T]) latest() T { return cmp.Or(c.new, c.old) }

func (c *collection[T]) apply(old, object metav1.Object) change[T] {
	var applied change[T]
	stale, current := c.stale[:0], c.current[:0]
	applied.old, _ = old.(T)
	applied.new, _ = object.(T)
	k := keyOf(applied.latest())
	if c.byKey[k] = applied.new; object == nil {
		delete(c.byKey, k)
	} else if c.tags != nil {
		current = c.tags(current, applied.new)
	}
	if old != nil && c.tags != nil {
		stale = c.tags(stale, applied.old)
	}
	c.stale, c.current = stale, current
	for _, t := range current {
		if filed := c.byTag[t]; filed != nil {
			filed[k] = applied.new
		} else {
			c.byTag[t] = map[key]T{k: applied.new}
		}
	}
	for _, t := range stale {
		if slices.Contains(current, t) {
			continue
		}
		if delete(c.byTag[t], k); len(c.byTag[t]) == 0 {
			delete(c.byTag, t)
		}
	}
	return applied
}

func (c *collection[T]) tagged(t tag) []T {
	found := slices.AppendSeq(make([]T, 0, len(c.byTag[t])), maps.Values(c.byTag[t]))
	slices.SortFunc(found, byName)
	return found
}

// ownerOf returns nil unless an object's controller is of the collection's kind, and exists.
func (c *collection[T]) ownerOf(object metav1.Object, kind string) T {
	k, _ := controllerKey(object, kind)
	return c.byKey[k]
}

func byName[T metav1.Object](a, b T) int { return compareKeys(keyOf(a), keyOf(b)) }

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func keyOf(object metav1.Object) key {
	return key{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func controllerKey(object metav1.Object, kind string) (key, bool) {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.Kind != kind {
		return key{}, false
	}
	return key{Namespace: object.GetNamespace(), Name: owner.Name}, true
}
