package check

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	netutils "k8s.io/utils/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
)

// This file has helpers for reading objects. The controllers have separate helpers, so that the two cannot share a mistake.

// List returns the stored objects of a kind that have the type T. The caller must not change them.
func List[T client.Object](s *kube.Server, kind string) []T {
	objects := s.Objects(kind)
	all := make([]T, 0, len(objects))
	for _, object := range objects {
		if typed, is := object.(T); is {
			all = append(all, typed)
		}
	}
	return all
}

// Filter returns a new slice of the items to keep.
func Filter[T any](items []T, keep func(T) bool) []T {
	return Without(items, func(item T) bool { return !keep(item) })
}

// Without returns a new slice that lacks the items to drop.
func Without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}

// WithoutKeys returns a copy of labels or annotations that lacks the keys to drop.
func WithoutKeys(m map[string]string, drop func(string) bool) map[string]string {
	m = maps.Clone(m)
	maps.DeleteFunc(m, func(key, _ string) bool { return drop(key) })
	return m
}

// SortedKeys returns a map's keys by namespace and then by name.
func SortedKeys[T any](m map[client.ObjectKey]T) []client.ObjectKey {
	return slices.SortedFunc(maps.Keys(m), func(a, b client.ObjectKey) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// OldestFirst orders objects by their creation, and then by UID.
func OldestFirst[T client.Object](a, b T) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetUID(), b.GetUID()))
}

// PodCondition returns an empty condition if the pod has none of that type.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// PodIs reports whether a pod's condition is True.
func PodIs(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return PodCondition(pod, kind).Status == corev1.ConditionTrue
}

// HasGate reports whether a pod's spec lists a readiness gate.
func HasGate(pod *corev1.Pod, gate corev1.PodConditionType) bool {
	return slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: gate})
}

// HasAddress reports whether an address is one of a pod's.
func HasAddress(pod *corev1.Pod, address netip.Addr) bool {
	return slices.Contains(pod.Status.PodIPs, corev1.PodIP{IP: address.String()})
}

// Finished reports whether all of a pod's containers have ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// PassedHealthCheck reports whether a load balancer has found one of a pod's addresses healthy since the pod got it.
// An earlier result belongs to another pod, which had the address before.
func (c *Checker) PassedHealthCheck(pod *corev1.Pod, lastPass func(netip.Addr) (at time.Duration, ever bool)) bool {
	addressedAt, _ := c.Cluster.AddressedAt(pod)
	return slices.ContainsFunc(pod.Status.PodIPs, func(ip corev1.PodIP) bool {
		passedAt, ever := lastPass(netip.MustParseAddr(ip.IP))
		return ever && passedAt >= addressedAt
	})
}

// NodeReady returns the status of a node's Ready condition, or False if it has none.
func NodeReady(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return corev1.ConditionFalse
}

// Selects reports whether a Service's selector matches a pod.
func Selects(s *corev1.Service, pod *corev1.Pod) bool {
	return s.Namespace == pod.Namespace && len(s.Spec.Selector) > 0 && labels.SelectorFromValidatedSet(s.Spec.Selector).Matches(labels.Set(pod.Labels))
}

// ServicePort returns the port of a Service that has the given number.
func ServicePort(s *corev1.Service, number int32) (_ corev1.ServicePort, found bool) {
	for _, port := range s.Spec.Ports {
		if port.Port == number {
			return port, true
		}
	}
	return corev1.ServicePort{}, false
}

// EndpointAddress reads an endpoint's address as Kubernetes does: leading zeros are
// decimal, and an IPv4 address may be spelt as an IPv6 one.
func EndpointAddress(text string) netip.Addr {
	ip, _ := netip.AddrFromSlice(netutils.ParseIPSloppy(text))
	return ip.Unmap()
}

// EndpointPod returns the pod that an endpoint in a namespace refers to, or nil if there is none or it has been replaced.
func (c *Checker) EndpointPod(namespace string, ref *corev1.ObjectReference) *corev1.Pod {
	if ref == nil || ref.Kind != "Pod" {
		return nil
	}
	pod := kube.Stored[*corev1.Pod](c.Server, client.ObjectKey{Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name})
	if pod == nil || ref.UID != "" && ref.UID != pod.UID {
		return nil
	}
	return pod
}
