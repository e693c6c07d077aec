package rehearsal

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// This file says which of a pod's containers its requests need.

// A need is how surely requests need a container.
type need int

const (
	unneeded need = iota
	// unknownNeed is for a container of which the input tells nothing.
	unknownNeed
	// possiblyNeeded containers may have the port, or get requests from the one that has.
	possiblyNeeded
	needed
)

// carries reports whether a container's port is the one that a front sends requests to.
func carries(front *estate.Front, p corev1.ContainerPort) bool {
	port := front.TargetPort()
	return port == intstr.FromString(p.Name) ||
		port == intstr.FromInt32(p.ContainerPort) && cmp.Or(p.Protocol, corev1.ProtocolTCP) == cmp.Or(front.Port.Protocol, corev1.ProtocolTCP)
}

// declarer returns the container that declares a front's port, or nil.
func declarer(w *estate.Workload, front *estate.Front) *shutdown.Container {
	for _, c := range w.Containers {
		if slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return carries(front, p) }) {
			return c
		}
	}
	return nil
}

// listeners returns the container that listens at a front's port or, if that is not known, each that may.
func (t troupe) listeners(w *estate.Workload, front *estate.Front) []*shutdown.Container {
	if c := declarer(w, front); c != nil {
		return []*shutdown.Container{c}
	}
	for _, test := range []func(*shutdown.Container) bool{
		func(c *shutdown.Container) bool {
			return !c.Role.IsAuxiliary() && estate.Probes(c.Container, front.TargetPort())
		},
		func(c *shutdown.Container) bool {
			return (c.Role == shutdown.Unrecognised || c.Role == shutdown.Proxy) && !slices.Contains(t.known.Unneeded, c.Name)
		},
		func(c *shutdown.Container) bool { return !c.Role.IsAuxiliary() && !c.Injected },
	} {
		if found := filtered(w.Containers, test); len(found) > 0 {
			return found
		}
	}
	return w.Containers
}

func (t troupe) needOf(w *estate.Workload, front *estate.Front, c *shutdown.Container) need {
	listeners := t.listeners(w, front)
	switch {
	case len(listeners) == 1 && listeners[0] == c, slices.Contains(t.known.Needed, c.Name):
		return needed
	case isLocal(front) && t.known.TargetType != IP && !c.Native:
		return needed // A pod with an exited container is not ready, and its node then has nowhere to send requests.
	case slices.Contains(listeners, c):
		return possiblyNeeded
	case slices.Contains(t.known.Unneeded, c.Name):
		return unneeded
	case c.Role == shutdown.Mesh, c.Role == shutdown.Dependency:
		return needed
	case c.Native: // It outlives the listener.
		return unneeded
	}
	greatest := pick(c.Role.IsAuxiliary(), unneeded, unknownNeed)
	for _, l := range listeners {
		greatest = max(greatest, needOfListener(w, l, c))
	}
	return greatest
}

// needOfListener returns what a listener's own manifest shows of its need for another container.
func needOfListener(w *estate.Workload, l, c *shutdown.Container) need {
	isProxy := l.Role == shutdown.Proxy || l.Role == shutdown.Mesh || shutdown.IsSidecar(l.Container)
	named := l.LoopbackPorts()
	called := filtered(named, func(port int32) bool { return !shutdown.IsForTelemetry(port) })
	nobodyDeclares := func(port int32) bool {
		return !slices.ContainsFunc(w.Containers, func(other *shutdown.Container) bool { return other.Declares(port) })
	}
	// What looks auxiliary may be the application, if no other container can be.
	alone := !slices.ContainsFunc(w.Containers, func(other *shutdown.Container) bool { return other != l && other.Role == shutdown.Unrecognised })
	switch {
	case slices.ContainsFunc(called, c.Declares) && isProxy:
		return needed
	case c.Role == shutdown.Auxiliary:
		return pick(alone && isProxy && slices.ContainsFunc(named, c.Declares), possiblyNeeded, unneeded)
	case slices.ContainsFunc(called, c.Declares):
		return possiblyNeeded
	case c.Role == shutdown.LikelyAuxiliary:
		hasPort := func(port int32) bool { return port != 0 && nobodyDeclares(port) }
		return pick(alone && (isProxy || slices.ContainsFunc(called, hasPort)), possiblyNeeded, unneeded)
	case isProxy, slices.ContainsFunc(called, nobodyDeclares):
		return possiblyNeeded
	default:
		return unneeded
	}
}

// need returns the greatest that any front has of a container.
func (t troupe) need(c *shutdown.Container) (greatest need) {
	for _, front := range t.Fronts {
		greatest = max(greatest, t.needOf(t.Workload, front, c))
	}
	return greatest
}

// containersThatAre returns those of which some front has a need.
func (t troupe) containersThatAre(n need) []*shutdown.Container {
	return filtered(t.Containers, func(c *shutdown.Container) bool {
		return slices.ContainsFunc(t.Fronts, func(front *estate.Front) bool { return t.needOf(t.Workload, front, c) == n })
	})
}

// involved returns the containers that requests may need.
func (t troupe) involved() []*shutdown.Container {
	return filtered(t.Containers, func(c *shutdown.Container) bool { return t.need(c) != unneeded })
}

// probeCounts reports whether a container's probes say that a front's requests are served.
func (t troupe) probeCounts(w *estate.Workload, front *estate.Front, c *shutdown.Container) bool {
	listeners := t.listeners(w, front)
	behindProxy := t.needOf(w, front, c) >= possiblyNeeded && (c.Role == shutdown.Unrecognised || c.Role == shutdown.LikelyAuxiliary) &&
		slices.ContainsFunc(listeners, func(l *shutdown.Container) bool { return l.Role != shutdown.Unrecognised || l.Native })
	return slices.Contains(listeners, c) || behindProxy
}

// isLocal reports whether a front's targets may be nodes that forward only to their own pods.
func isLocal(front *estate.Front) bool { return route{Front: *front}.local() }

func filtered[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}
