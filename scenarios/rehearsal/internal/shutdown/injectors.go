package shutdown

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/workload"
)

// An injector is a webhook that adds a container which requests may need, and whose shutdown is not modelled.
type injector struct {
	// key is the label or annotation that asks for the injection, on the pod or on its namespace.
	key, name, container string
}

var injectors = []injector{
	{"consul.hashicorp.com/connect-inject", "Consul", "consul-dataplane"},
	{"kuma.io/sidecar-injection", "Kuma", "kuma-sidecar"},
	{"appmesh.k8s.aws/sidecarInjectorWebhook", "App Mesh", "appmesh-envoy"},
	{"openservicemesh.io/sidecar-injection", "Open Service Mesh", "osm-envoy"},
	{"vault.hashicorp.com/agent-cache-enable", "Vault", "vault-agent"},
	{"dapr.io/enabled", "Dapr", "daprd"},
}

// withOtherInjected adds the containers that an exported pod has and its template lacks, and those that a label or an
// annotation asks for, which may be newer than the exported pod.
func withOtherInjected(pod Pod, all []*Container) []*Container {
	has := func(name string) bool {
		return slices.ContainsFunc(all, func(c *Container) bool { return c.Name == name })
	}
	if pod.Running != nil {
		for _, spec := range workload.Containers(pod.Running) {
			if !has(spec.Name) {
				c := readContainer(pod, spec)
				c.Injected = true
				c.Extend = nil
				all = append(all, c)
			}
		}
	}
	for _, in := range injectors {
		value := cmp.Or(pod.Labels[in.key], pod.annotation(in.key), pod.Namespace.Labels[in.key])
		if slices.Contains([]string{"true", "enabled", "yes"}, strings.ToLower(value)) && !has(in.container) {
			all = append(all, unmodelled(in.container, in.name))
		}
	}
	if pod.InjectedBy != "" && !has("injected-proxy") {
		all = append(all, unmodelled("injected-proxy", pod.InjectedBy))
	}
	return all
}

func unmodelled(container, injector string) *Container {
	return &Container{
		Container: &corev1.Container{Name: container}, Role: Dependency, Injected: true,
		Uncertainty: &Uncertainty{Short: "the container that " + injector + " injects, whose shutdown is not modelled, stops at SIGTERM", Long: "it outlives the others"},
	}
}
