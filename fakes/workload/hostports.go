package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A hostPort is a port that a pod takes on its node. With no address, it takes it on all.
type hostPort struct {
	address  string
	protocol corev1.Protocol
	number   int32
}

func hostPortsOf(pod *corev1.Pod) (all []hostPort) {
	add := func(c *corev1.Container) {
		for _, p := range c.Ports {
			if pod.Spec.HostNetwork {
				p.HostPort = p.ContainerPort
			}
			if p.HostIP == "0.0.0.0" {
				p.HostIP = ""
			}
			if p.HostPort != 0 {
				all = append(all, hostPort{p.HostIP, p.Protocol, p.HostPort})
			}
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; isSidecar(c) {
			add(c)
		}
	}
	return all
}

func (p hostPort) clashes(other hostPort) bool {
	return p.number == other.number && p.protocol == other.protocol && (p.address == other.address || p.address == "" || other.address == "")
}

// takenPorts holds one node's, by pod.
type takenPorts map[types.UID][]hostPort

func (t takenPorts) admit(wanted []hostPort) bool {
	for _, port := range wanted {
		for _, taken := range t {
			if slices.ContainsFunc(taken, port.clashes) {
				return false
			}
		}
	}
	return true
}
