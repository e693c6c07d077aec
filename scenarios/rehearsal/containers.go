package rehearsal

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

// proxyName matches the names and images of containers that may pass requests on to another.
var proxyName = regexp.MustCompile(`(?i)nginx|envoy|proxy|traefik|caddy|httpd|apache|varnish|openresty`)

func containers(w *estate.Workload) []*corev1.Container { return estate.Containers(&w.Template.Spec) }

func targetPort(front *estate.Front) intstr.IntOrString {
	if port := front.Port.TargetPort; port.StrVal != "" || port.IntVal != 0 {
		return port
	}
	return intstr.FromInt32(front.Port.Port)
}

// carries reports whether a container's port is the one that a front sends requests to.
func carries(front *estate.Front, p corev1.ContainerPort) bool {
	port := targetPort(front)
	return port == intstr.FromString(p.Name) ||
		port == intstr.FromInt32(p.ContainerPort) && cmp.Or(p.Protocol, corev1.ProtocolTCP) == cmp.Or(front.Port.Protocol, corev1.ProtocolTCP)
}

// declarer returns the container that declares a front's port, or nil.
func declarer(w *estate.Workload, front *estate.Front) *corev1.Container {
	for _, c := range containers(w) {
		if slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return carries(front, p) }) {
			return c
		}
	}
	return nil
}

// listeners returns the containers that a front's requests may need: the one that declares its port and, if that
// may be a proxy, those that it may pass them to. If none declares the port, it may be any.
func listeners(w *estate.Workload, front *estate.Front) []*corev1.Container {
	first := declarer(w, front)
	if first == nil {
		return pick(targetPort(front).Type == intstr.Int, containers(w), nil)
	}
	all := []*corev1.Container{first}
	for _, c := range containers(w) {
		if c != first && !estate.IsSidecar(c) && (estate.IsSidecar(first) || len(c.Ports) > 0 && proxyName.MatchString(first.Name+" "+first.Image)) {
			all = append(all, c)
		}
	}
	return all
}

// probes reports whether a container's readiness probe says that a front's requests are served.
func probes(w *estate.Workload, c *corev1.Container, front *estate.Front) bool {
	return c.ReadinessProbe != nil && slices.Contains(listeners(w, front), c)
}

// allListeners returns each container that may serve some front, once.
func allListeners(w *estate.Workload) []*corev1.Container {
	return slices.DeleteFunc(containers(w), func(c *corev1.Container) bool {
		return !slices.ContainsFunc(w.Fronts, func(front *estate.Front) bool { return slices.Contains(listeners(w, front), c) })
	})
}

func opaqueHooks(w *estate.Workload) []*corev1.Container {
	return slices.DeleteFunc(containers(w), func(c *corev1.Container) bool { return !workload.ReadHook(c).Opaque })
}

func grace(w *estate.Workload) time.Duration {
	seconds := ptr.Deref(w.Template.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(seconds, int64(24*time.Hour/time.Second))) * time.Second
}

func usesHostPorts(w *estate.Workload) bool {
	return slices.ContainsFunc(containers(w), func(c *corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 || w.Template.Spec.HostNetwork })
	})
}

// hookTime returns how long a container's preStop hook takes in the stage's case.
func (s stage) hookTime(w *estate.Workload, c *corev1.Container) time.Duration {
	h := workload.ReadHook(c)
	if h.Opaque {
		h.Sleeps = max(h.Sleeps, narrow(Range{0, maxTiming}, s.known.HookTime, nil).at(!s.high(hook)))
	}
	return min(h.Sleeps, grace(w))
}

// lifetime returns how long a container outlives the start of its pod's termination. A sidecar waits for the others.
func (s stage) lifetime(w *estate.Workload, c *corev1.Container) time.Duration {
	lasts := s.hookTime(w, c)
	for _, other := range containers(w) {
		if estate.IsSidecar(c) && !estate.IsSidecar(other) {
			lasts = max(lasts, s.hookTime(w, other))
		}
	}
	return lasts
}

// server returns the container whose end is that of a front's requests, in the stage's case, or nil.
func (s stage) server(w *estate.Workload, front *estate.Front) *corev1.Container {
	byLifetime := func(a, b *corev1.Container) int { return cmp.Compare(s.lifetime(w, a), s.lifetime(w, b)) }
	switch candidates := listeners(w, front); {
	case len(candidates) == 0:
		return nil
	case s.high(listener):
		return slices.MinFunc(candidates, byLifetime)
	default:
		return cmp.Or(declarer(w, front), slices.MaxFunc(candidates, byLifetime))
	}
}
