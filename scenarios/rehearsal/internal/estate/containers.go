package estate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Containers returns those that run while a pod serves, sidecars last.
func Containers(spec *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for i := range spec.Containers {
		all = append(all, &spec.Containers[i])
	}
	for i := range spec.InitContainers {
		if IsSidecar(&spec.InitContainers[i]) {
			all = append(all, &spec.InitContainers[i])
		}
	}
	return all
}

// IsSidecar reports whether an init container runs on beside the others.
func IsSidecar(c *corev1.Container) bool {
	return ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}
