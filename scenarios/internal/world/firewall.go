package world

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
)

// A firewall tells the balancers which targets their requests cannot reach. Only
// a binding's networking says where those come from.
type firewall struct {
	*World
	// ingress is by the group's ARN, and then by binding.
	ingress map[string]map[types.UID][]v1beta1.IngressRule
}

func (w *World) raiseFirewall() {
	f := firewall{w, map[string]map[types.UID][]v1beta1.IngressRule{}}
	w.ELBv2.Blocked = f.blocks
	w.Server.Observe(f.track)
	w.EC2.ObserveRules(func(_, _ *ec2.Rule) { f.changed() })
	w.EC2.ObserveInterfaces(func(old, current *ec2.Interface) {
		if old != nil && current != nil && !slices.Equal(old.Groups, current.Groups) {
			f.changed()
		}
	})
}

func (f firewall) track(change kube.Change) {
	b, isBinding := change.Object().(*v1beta1.TargetGroupBinding)
	if !isBinding || change.Old != nil && change.New != nil && change.Old.GetGeneration() == b.Generation {
		return
	}
	arn := b.Spec.TargetGroupARN
	switch {
	case change.New != nil && b.DeletionTimestamp == nil && b.Spec.Networking != nil:
		if f.ingress[arn] == nil {
			f.ingress[arn] = map[types.UID][]v1beta1.IngressRule{}
		}
		f.ingress[arn][b.UID] = b.Spec.Networking.Ingress
	case f.ingress[arn] != nil:
		delete(f.ingress[arn], b.UID)
	default:
		return
	}
	f.ELBv2.BlockedChanged(arn)
}

func (f firewall) changed() {
	if len(f.ingress) > 0 {
		f.ELBv2.BlockedChanged(slices.Sorted(maps.Keys(f.ingress))...)
	}
}

// blocks reports whether a source that asks for the target's port is kept out.
// If none asks for it, one source that gets in is enough.
func (f firewall) blocks(arn string, target elbv2.Key) bool {
	if len(f.ingress[arn]) == 0 {
		return false
	}
	holder, known := f.InterfaceOf(target.ID)
	if !known {
		return false
	}
	group, _ := f.ELBv2.Group(arn)
	for _, protocol := range transports(group.Protocol) {
		admitted := func(source string) bool {
			wanted := ec2.Rule{Protocol: strings.ToLower(string(protocol)), FromPort: target.Port, ToPort: target.Port, Source: source}
			return slices.ContainsFunc(holder.Groups, func(id string) bool { return Admits(f.EC2.RulesOf(id), wanted) })
		}
		asking, all := f.sources(arn, protocol, target)
		if len(all) > 0 && !slices.ContainsFunc(all, admitted) || slices.ContainsFunc(asking, func(source string) bool { return !admitted(source) }) {
			return true
		}
	}
	return false
}

func (f firewall) sources(arn string, protocol corev1.Protocol, target elbv2.Key) (asking, all []string) {
	var pod *corev1.Pod
	if ip, err := netip.ParseAddr(target.ID); err == nil {
		pod = f.Cluster.Holder(ip, target.Port)
	}
	for _, rules := range f.ingress[arn] {
		for _, rule := range rules {
			asks := slices.ContainsFunc(rule.Ports, func(p v1beta1.Port) bool {
				from, to, found := PortRange(p, pod)
				return found && from <= target.Port && target.Port <= to && ptr.Deref(p.Protocol, corev1.ProtocolTCP) == protocol
			})
			for _, peer := range rule.From {
				if all = append(all, SourceOf(peer)); asks {
					asking = append(asking, SourceOf(peer))
				}
			}
		}
	}
	return asking, all
}

func transports(p elbtypes.ProtocolEnum) []corev1.Protocol {
	switch p {
	case elbtypes.ProtocolEnumUdp, elbtypes.ProtocolEnumQuic:
		return []corev1.Protocol{corev1.ProtocolUDP}
	case elbtypes.ProtocolEnumTcpUdp, elbtypes.ProtocolEnumTcpQuic:
		return []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP}
	default:
		return []corev1.Protocol{corev1.ProtocolTCP}
	}
}

// InterfaceOf returns the interface at which a target, an address or an instance, is reached.
func (w *World) InterfaceOf(id string) (holder ec2.Interface, known bool) {
	if ip, err := netip.ParseAddr(id); err == nil {
		return w.EC2.InterfaceHolding(ip)
	}
	return w.EC2.PrimaryInterface(id)
}

// SourceOf spells a peer as a rule's source.
func SourceOf(peer v1beta1.Peer) string {
	switch {
	case peer.SecurityGroup != nil:
		return peer.SecurityGroup.GroupID
	case peer.IPBlock == nil:
		return ""
	}
	if block, err := netip.ParsePrefix(peer.IPBlock.CIDR); err == nil {
		return block.Masked().String()
	}
	return peer.IPBlock.CIDR
}

// PortRange returns the numbers that a port stands for. A name is looked up in the pod, which may be nil.
func PortRange(p v1beta1.Port, pod *corev1.Pod) (from, to int32, found bool) {
	switch {
	case p.Port == nil:
		return 0, 65535, true
	case p.Port.Type == intstr.Int:
		return p.Port.IntVal, p.Port.IntVal, true
	case pod == nil:
		return 0, 0, false
	}
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, declared := range c.Ports {
			if declared.Name == p.Port.StrVal {
				return declared.ContainerPort, declared.ContainerPort, true
			}
		}
	}
	return 0, 0, false
}

// Admits reports whether a group's rules, between them, let in all that a wanted one would.
func Admits(rules []ec2.Rule, wanted ec2.Rule) bool {
	block, isBlock := wanted.Block()
	next := wanted.FromPort
	for _, r := range rules { // They are in order of their first ports.
		outer, _ := r.Block()
		switch fits := r.Source == wanted.Source || isBlock && outer.Bits() <= block.Bits() && outer.Contains(block.Addr()); {
		case fits && r.Protocol == ec2.AllProtocols:
			return true
		case fits && r.Protocol == wanted.Protocol && r.FromPort <= next:
			next = max(next, r.ToPort+1)
		}
	}
	return next > wanted.ToPort
}
