package rehearsal

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/fakes/workload"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// This file says which of a pod's containers its requests need.

// A need is how surely requests need a container.
type need int

const (
	unneeded need = iota
	// unknownNeed is for a container about which the input tells nothing.
	unknownNeed
	// possiblyNeeded containers may listen at the target port, or get requests from the container that does.
	possiblyNeeded
	needed
)

// receives reports whether a container's port is the one that a target group sends requests to.
func receives(group *topology.TargetGroup, p corev1.ContainerPort) bool {
	port := group.TargetPort()
	return port == intstr.FromString(p.Name) ||
		port == intstr.FromInt32(p.ContainerPort) && cmp.Or(p.Protocol, corev1.ProtocolTCP) == cmp.Or(group.Port.Protocol, corev1.ProtocolTCP)
}

// declaringContainer returns the container that declares a target group's port, or nil.
func declaringContainer(w *topology.Workload, group *topology.TargetGroup) *shutdown.Container {
	for _, c := range w.Containers {
		if slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return receives(group, p) }) {
			return c
		}
	}
	return nil
}

// listeners returns the container that listens at a target group's port or, if that is not known, every container that may.
func (t testedWorkload) listeners(w *topology.Workload, group *topology.TargetGroup) []*shutdown.Container {
	if c := declaringContainer(w, group); c != nil {
		return []*shutdown.Container{c}
	}
	for _, test := range []func(*shutdown.Container) bool{
		func(c *shutdown.Container) bool {
			return !c.Role.IsAuxiliary() && topology.Probes(c.Container, group.TargetPort())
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

func (t testedWorkload) needOf(w *topology.Workload, group *topology.TargetGroup, c *shutdown.Container) need {
	listeners := t.listeners(w, group)
	switch {
	case len(listeners) == 1 && listeners[0] == c, slices.Contains(t.known.Needed, c.Name):
		return needed
	case isLocal(group) && t.known.TargetType != IP && !c.Native:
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

// needOfListener returns how surely the listening container l passes requests on to c, to judge by l's manifest.
func needOfListener(w *topology.Workload, l, c *shutdown.Container) need {
	isProxy := l.Role == shutdown.Proxy || l.Role == shutdown.Mesh || workload.IsSidecar(l.Container)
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

// need returns the greatest need that any target group has for a container.
func (t testedWorkload) need(c *shutdown.Container) (greatest need) {
	for _, group := range t.TargetGroups {
		greatest = max(greatest, t.needOf(t.Workload, group, c))
	}
	return greatest
}

// hasPossiblyNeeded reports whether a target group's need for some container is exactly [possiblyNeeded].
func (t testedWorkload) hasPossiblyNeeded(group *topology.TargetGroup) bool {
	return slices.ContainsFunc(t.Containers, func(c *shutdown.Container) bool { return t.needOf(t.Workload, group, c) == possiblyNeeded })
}

// possiblyNeededContainers returns the containers that requests may need.
func (t testedWorkload) possiblyNeededContainers() []*shutdown.Container {
	return filtered(t.Containers, func(c *shutdown.Container) bool { return t.need(c) != unneeded })
}

// probeCounts reports whether a container's probes show that a target group's requests can be served.
func (t testedWorkload) probeCounts(w *topology.Workload, group *topology.TargetGroup, c *shutdown.Container) bool {
	listeners := t.listeners(w, group)
	behindProxy := t.needOf(w, group, c) >= possiblyNeeded && (c.Role == shutdown.Unrecognised || c.Role == shutdown.LikelyAuxiliary) &&
		slices.ContainsFunc(listeners, func(l *shutdown.Container) bool { return l.Role != shutdown.Unrecognised || l.Native })
	return slices.Contains(listeners, c) || behindProxy
}

// isLocal reports whether a target group's targets may be nodes that forward only to their own pods.
func isLocal(group *topology.TargetGroup) bool { return route{TargetGroup: *group}.local() }
