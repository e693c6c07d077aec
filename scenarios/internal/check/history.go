package check

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
)

// Never is the time of what has not happened. It is before every other time.
// All times are counted from the start of the simulation, as by Kernel.Elapsed.
const Never = time.Duration(math.MinInt64)

// ElapsedAt returns a timestamp as the time since the start of the simulation.
func (c *Checker) ElapsedAt(t time.Time) time.Duration {
	return c.Kernel.Elapsed() - c.Kernel.Now().Sub(t)
}

// Times records when something last happened to each key.
type Times[K comparable] map[K]time.Duration

// Since reports whether it has happened to a key at or after a time.
func (times Times[K]) Since(key K, t time.Duration) bool {
	at, happened := times[key]
	return happened && at >= t
}

// objectHistory follows the built-in kinds that decide what is behind a load balancer.
type objectHistory struct {
	// changedAt is when an object last changed in a way that can alter the desired state.
	changedAt map[types.UID]time.Duration
	// slices holds the EndpointSlices by Service, and then by name.
	slices map[client.ObjectKey]map[string]*discoveryv1.EndpointSlice
}

func newObjectHistory() objectHistory {
	return objectHistory{changedAt: map[types.UID]time.Duration{}, slices: map[client.ObjectKey]map[string]*discoveryv1.EndpointSlice{}}
}

// EndpointSlices returns a Service's EndpointSlices, by name. The caller must not change the map.
func (c *Checker) EndpointSlices(service *corev1.Service) map[string]*discoveryv1.EndpointSlice {
	return c.objects.slices[client.ObjectKeyFromObject(service)]
}

// Unchanged reports whether every read that a controller may be acting on shows the objects as they are now.
func (c *Checker) Unchanged(objects ...client.Object) bool {
	return c.UnchangedSince(c.OldestRead(), objects...)
}

// UnchangedSince reports whether no object has been created after a time, or changed in a way that can alter the desired state.
// The checker knows such changes of Services, Pods and Nodes. A [Domain] adds changes of other kinds with [Checker.MarkChanged].
func (c *Checker) UnchangedSince(t time.Duration, objects ...client.Object) bool {
	return !slices.ContainsFunc(objects, func(o client.Object) bool { return c.objects.changedAt[o.GetUID()] > t })
}

// MarkChanged records that an object has just changed in a way that can alter the desired state.
func (c *Checker) MarkChanged(object client.Object) {
	c.objects.changedAt[object.GetUID()] = c.Kernel.Elapsed()
	c.Traffic.recordEdit(object)
}

func (c *Checker) recordChange(change kube.Change) {
	object := change.Object()
	changed := change.New != nil && (change.Old == nil || altersDesiredState(change))
	switch {
	case change.New == nil:
		delete(c.objects.changedAt, object.GetUID())
		c.warnings.forget(object.GetUID())
	case changed:
		c.objects.changedAt[object.GetUID()] = c.Kernel.Elapsed()
	}
	switch object := object.(type) {
	case *corev1.Endpoints:
		c.recordEndpoints(client.ObjectKeyFromObject(object), change.Old == nil)
	case *discoveryv1.EndpointSlice:
		c.recordSlice(change, object)
	}
	c.Traffic.recordChange(change, changed)
}

func altersDesiredState(change kube.Change) bool {
	switch old := change.Old.(type) {
	case *corev1.Service:
		return !equality.Semantic.DeepEqual(old.Spec, change.New.(*corev1.Service).Spec)
	case *corev1.Pod:
		pod := change.New.(*corev1.Pod)
		return old.Status.PodIP != pod.Status.PodIP || old.Generation != pod.Generation || !maps.Equal(old.Labels, pod.Labels) ||
			PodCondition(old, corev1.ContainersReady).Status != PodCondition(pod, corev1.ContainersReady).Status
	case *corev1.Node:
		node := change.New.(*corev1.Node)
		return NodeReady(old) != NodeReady(node) || old.Spec.ProviderID != node.Spec.ProviderID || !maps.Equal(old.Labels, node.Labels)
	default:
		return false
	}
}

func (c *Checker) recordSlice(change kube.Change, slice *discoveryv1.EndpointSlice) {
	byService := c.objects.slices
	service := serviceOf(slice)
	if change.Old != nil && serviceOf(change.Old) != service {
		delete(byService[serviceOf(change.Old)], slice.Name)
		c.recordEndpoints(serviceOf(change.Old), true)
	}
	if byService[service] == nil {
		byService[service] = map[string]*discoveryv1.EndpointSlice{}
	}
	byService[service][slice.Name] = slice
	if change.New == nil {
		delete(byService[service], slice.Name)
	}
	c.recordEndpoints(service, change.Old == nil || len(slice.OwnerReferences) == 0)
}

// recordEndpoints counts a change of endpoints as a change of their Service, unless a change of a pod accounts for it.
func (c *Checker) recordEndpoints(name client.ObjectKey, unrelatedToPods bool) {
	service := kube.Stored[*corev1.Service](c.Server, name)
	if service != nil && (unrelatedToPods || len(service.Spec.Selector) == 0) {
		c.objects.changedAt[service.UID] = c.Kernel.Elapsed()
	}
}

func serviceOf(slice client.Object) client.ObjectKey {
	return client.ObjectKey{Namespace: slice.GetNamespace(), Name: slice.GetLabels()[discoveryv1.LabelServiceName]}
}
