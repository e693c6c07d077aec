package world

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
)

// A securityGroupFilter tells the ELBv2 fake which targets cannot be reached because of their security groups.
// The load balancers' own security groups are not modelled, so the sources of the requests
// are taken from the bindings' spec.networking.
type securityGroupFilter struct {
	*World
	// groups is by ARN.
	groups map[string]*groupTraffic
}

// groupTraffic is what the bindings of one target group say about its requests.
type groupTraffic struct {
	// live holds the bindings that are not deleted, with networking or without.
	live map[types.UID]*v1beta1.TargetGroupBinding
	// last is the binding that was deleted last. Its spec.networking applies until the group has another binding.
	last *v1beta1.TargetGroupBinding
	// deregistered holds the targets whose last request to ELBv2 was a deregistration.
	deregistered sets.Set[elbv2.Key]
}

// ingress returns where the requests to a target come from.
func (g *groupTraffic) ingress(target elbv2.Key) (all []v1beta1.IngressRule) {
	if g == nil {
		return nil
	}
	for _, b := range g.live {
		all = append(all, ingressOf(b)...)
	}
	// A target that stays registered in a shared group belongs to another cluster.
	if len(g.live) == 0 && g.last != nil && (!g.last.Spec.MultiClusterTargetGroup || g.deregistered.Has(target)) {
		return ingressOf(g.last)
	}
	return all
}

func ingressOf(b *v1beta1.TargetGroupBinding) []v1beta1.IngressRule {
	return ptr.Deref(b.Spec.Networking, v1beta1.Networking{}).Ingress
}

func (g *groupTraffic) hasNetworking() bool {
	for _, b := range g.live {
		if b.Spec.Networking != nil {
			return true
		}
	}
	return g.last != nil && g.last.Spec.Networking != nil
}

func (w *World) enforceSecurityGroups() {
	f := securityGroupFilter{w, map[string]*groupTraffic{}}
	w.ELBv2.Blocked = f.blocks
	w.ELBv2.ChecksBlocked = f.blocksChecks
	w.Server.Observe(f.track)
	w.ELBv2.ObserveWrites(func(write elbv2.Write) {
		if g := f.groups[write.ARN]; g != nil {
			g.deregistered.Delete(write.Registered...).Insert(write.Deregistered...)
		}
	})
	w.EC2.ObserveRules(func(_, _ *ec2.Rule) { f.changed() })
	w.EC2.ObserveInterfaces(func(old, current *ec2.Interface) {
		if old != nil && current != nil && !slices.Equal(old.Groups, current.Groups) {
			f.changed()
		}
	})
}

func (f securityGroupFilter) track(change kube.Change) {
	b, isBinding := change.Object().(*v1beta1.TargetGroupBinding)
	if !isBinding || change.Old != nil && change.New != nil && change.Old.GetGeneration() == b.Generation {
		return
	}
	if old, edited := change.Old.(*v1beta1.TargetGroupBinding); edited && old.Spec.TargetGroupARN != b.Spec.TargetGroupARN {
		f.update(old, true)
	}
	f.update(b, change.New == nil || b.DeletionTimestamp != nil)
}

// update records a binding as it is now, or as it was when it left its group.
func (f securityGroupFilter) update(b *v1beta1.TargetGroupBinding, left bool) {
	arn := b.Spec.TargetGroupARN
	g := f.groups[arn]
	if g == nil {
		g = &groupTraffic{live: map[types.UID]*v1beta1.TargetGroupBinding{}, deregistered: sets.New[elbv2.Key]()}
		f.groups[arn] = g
	}
	hadNetworking := g.hasNetworking()
	switch {
	case !left:
		g.live[b.UID] = b
		g.last = nil
	case g.live[b.UID] != nil:
		delete(g.live, b.UID)
		g.last = b
	}
	if hadNetworking || g.hasNetworking() {
		f.ELBv2.BlockedChanged(arn)
	}
}

// changed has the ELBv2 fake check again which targets are blocked, in every group whose bindings have spec.networking.
func (f securityGroupFilter) changed() {
	for _, arn := range slices.Sorted(maps.Keys(f.groups)) {
		if f.groups[arn].hasNetworking() {
			f.ELBv2.BlockedChanged(arn)
		}
	}
}

// blocks reports whether the requests to a target are kept out.
func (f securityGroupFilter) blocks(arn string, target elbv2.Key) bool {
	group, _ := f.ELBv2.Group(arn)
	return f.blocksPort(arn, target, target.Port, Transports(group.Protocol))
}

// blocksChecks reports whether a target's health checks are kept out. They are treated like requests, unless they have their own port.
func (f securityGroupFilter) blocksChecks(arn string, target elbv2.Key) bool {
	group, _ := f.ELBv2.Group(arn)
	if port, err := strconv.ParseUint(group.HealthCheck.Port, 10, 16); err == nil {
		return f.blocksPort(arn, target, int32(port), []corev1.Protocol{corev1.ProtocolTCP})
	}
	return f.blocks(arn, target)
}

// blocksPort reports whether the target's security groups refuse any source that the bindings list for a port.
// If the bindings list no source for that port, it is open as long as one of their other sources is admitted.
func (f securityGroupFilter) blocksPort(arn string, target elbv2.Key, port int32, protocols []corev1.Protocol) bool {
	ingress := f.groups[arn].ingress(target)
	if len(ingress) == 0 {
		return false
	}
	holder, known := f.InterfaceOf(target.ID)
	if !known {
		return false
	}
	for _, protocol := range protocols {
		admitted := func(source string) bool {
			wanted := ec2.Rule{Protocol: strings.ToLower(string(protocol)), FromPort: port, ToPort: port, Source: source}
			return slices.ContainsFunc(holder.Groups, func(id string) bool { return Admits(f.EC2.RulesOf(id), wanted) })
		}
		forPort, all := f.sources(ingress, protocol, target, port)
		if len(all) > 0 && !slices.ContainsFunc(all, admitted) || slices.ContainsFunc(forPort, func(source string) bool { return !admitted(source) }) {
			return true
		}
	}
	return false
}

func (f securityGroupFilter) sources(ingress []v1beta1.IngressRule, protocol corev1.Protocol, target elbv2.Key, port int32) (forPort, all []string) {
	var pod *corev1.Pod
	if ip, err := netip.ParseAddr(target.ID); err == nil {
		pod = f.Cluster.Holder(ip, target.Port)
	}
	for _, rule := range ingress {
		listsPort := slices.ContainsFunc(rule.Ports, func(p v1beta1.Port) bool {
			from, to, found := PortRange(p, pod)
			return found && from <= port && port <= to && ptr.Deref(p.Protocol, corev1.ProtocolTCP) == protocol
		})
		for _, peer := range rule.From {
			all = append(all, SourceOf(peer))
			if listsPort {
				forPort = append(forPort, SourceOf(peer))
			}
		}
	}
	return forPort, all
}

// Transports returns the protocols in which a balancer sends a group's requests.
func Transports(p elbtypes.ProtocolEnum) []corev1.Protocol {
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

// SourceOf returns a peer as the source of a security group rule: a group id or a CIDR block.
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

// Admits reports whether a group's rules together admit all the traffic that the wanted rule describes.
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
