package ingress

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

// A portNamer returns the ports that a name stands for.
type portNamer func(name string) (from, to int32, err error)

// anyPort is for targets that are not known.
func anyPort(string) (from, to int32, err error) { return 0, maxPort, nil }

// noPort leaves out the ports that a spec gives by name.
func noPort(name string) (from, to int32, err error) {
	return 0, 0, fmt.Errorf("the port named %s is not known", name)
}

func portsOf(t Target) portNamer {
	return func(name string) (from, to int32, err error) {
		i := slices.IndexFunc(t.Ports, func(p corev1.ContainerPort) bool { return p.Name == name })
		if i < 0 {
			return 0, 0, fmt.Errorf("%s has no container port named %s; name one so, or correct spec.networking", t.Name, name)
		}
		return t.Ports[i].ContainerPort, t.Ports[i].ContainerPort, nil
	}
}

// needsOf returns what a spec asks for. It skips the parts that make no sense,
// lest they spoil a range that other bindings share, and returns the first one's error.
func needsOf(spec *v1beta1.Networking, named portNamer) (needs []rule, first error) {
	if spec == nil {
		return nil, nil
	}
	for _, ingress := range spec.Ingress {
		for _, peer := range ingress.From {
			from, badPeer := sourceOf(peer)
			for _, port := range ingress.Ports {
				need, badPort := needOf(from, port, named)
				if err := cmp.Or(badPeer, badPort); err != nil {
					first = cmp.Or(first, err)
				} else {
					needs = append(needs, need)
				}
			}
		}
	}
	return needs, first
}

func sourceOf(peer v1beta1.Peer) (source, error) {
	if peer.SecurityGroup != nil && peer.SecurityGroup.GroupID != "" {
		return source{group: groupID(peer.SecurityGroup.GroupID)}, nil
	}
	cidr := ptr.Deref(peer.IPBlock, v1beta1.IPBlock{}).CIDR
	block, err := netip.ParsePrefix(cidr)
	if err != nil {
		return source{}, fmt.Errorf("spec.networking has the source %q; give a security group's id, or a block such as 10.0.0.0/16", cidr)
	}
	return source{block: block.Masked()}, nil // As EC2 stores it.
}

func needOf(from source, port v1beta1.Port, named portNamer) (need rule, err error) {
	need = rule{protocol: tcp, to: maxPort, source: from}
	if ptr.Deref(port.Protocol, "") == corev1.ProtocolUDP {
		need.protocol = udp
	}
	switch {
	case port.Port == nil:
	case port.Port.Type == intstr.String:
		need.from, need.to, err = named(port.Port.StrVal)
	case port.Port.IntVal < 0 || port.Port.IntVal > maxPort:
		err = fmt.Errorf("spec.networking has the port %d; give one from 0 to %d", port.Port.IntVal, maxPort)
	default:
		need.from, need.to = port.Port.IntVal, port.Port.IntVal
	}
	return need, err
}
