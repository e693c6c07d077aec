package shutdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/workload"
)

// This file has what Istio and Linkerd have in common.

// An injection says whether a webhook adds a mesh's proxy.
type injection int

const (
	notInjected injection = iota
	maybeInjected
	injected
)

// injectedProxy returns a mesh's proxy as an exported pod has it, or else with no settings of its own.
func injectedProxy(pod Pod, name string) *Container {
	spec := cmp.Or(find(pod.Running, name), &corev1.Container{Name: name})
	return &Container{Container: spec, Injected: true, Hook: workload.ReadHook(spec)}
}

// A mesh describes when its webhook makes the proxy a native sidecar.
type mesh struct {
	name string
	// nativeSince is the version from which it does so by default, and nativeAnnotation overrides that.
	nativeSince, nativeAnnotation string
}

// inferNative decides whether a proxy is a native sidecar when no annotation says so. Only a pod that was exported from a
// cluster can then tell; without one, it records an uncertainty.
func (m mesh) inferNative(pod Pod, c *Container, name string, state injection) {
	switch running := find(pod.Running, name); {
	case running != nil:
		c.Native = workload.IsSidecar(running)
	case state == maybeInjected:
		c.Uncertainty = &Uncertainty{Short: fmt.Sprintf("%s injects %s as an ordinary container", m.name, name), Long: "it does not"}
	default:
		c.Uncertainty = &Uncertainty{
			Short: fmt.Sprintf("%s is an ordinary container, as before %s %s", name, m.name, m.nativeSince),
			Long:  fmt.Sprintf("it is a native sidecar (annotation %s)", m.nativeAnnotation),
		}
	}
}

// HasKeyWithPrefix reports whether some label or annotation begins with one of the prefixes.
func HasKeyWithPrefix(m map[string]string, prefixes ...string) bool {
	for key := range m {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			return true
		}
	}
	return false
}
