package invariant

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A snag is how surely something stands in the way of a binding's rules.
type snag int

const (
	noSnag snag = iota
	// A controller may have learnt enough before a possibleSnag came, or have a rule that does for now.
	possibleSnag
	certainSnag
)

// permissions returns what a binding asks for a pod, or for a node if that is nil, as rules of no group.
// If the pod lacks a port's name, the rule is for all ports and resolved is false.
func permissions(b *binding, pod *corev1.Pod) (all []ec2.Rule, resolved bool) {
	resolved = true
	for _, ingress := range ptr.Deref(b.Spec.Networking, v1beta1.Networking{}).Ingress {
		for _, port := range ingress.Ports {
			from, to, found := world.PortRange(port, pod)
			if !found {
				from, to, resolved = 0, 65535, false
			}
			protocol := strings.ToLower(string(ptr.Deref(port.Protocol, corev1.ProtocolTCP)))
			for _, peer := range ingress.From {
				all = append(all, ec2.Rule{Protocol: protocol, FromPort: from, ToPort: to, Source: world.SourceOf(peer)})
			}
		}
	}
	return all, resolved
}

// openings returns the rules that one target of a binding needs, before any merging.
func (r *rules) openings(b *binding, target elbv2.Key, n need) ([]ec2.Rule, snag) {
	var pod *corev1.Pod
	if len(n.pods) > 0 {
		pod = n.pods[0]
		if node := kube.Stored[*corev1.Node](r.Server, key{Name: pod.Spec.NodeName}); node != nil && node.Labels["eks.amazonaws.com/compute-type"] == "hybrid" {
			return nil, noSnag
		}
	}
	all, resolved := permissions(b, pod)
	holder, known := r.InterfaceOf(target.ID)
	groups := r.endpointGroups(holder)
	switch {
	case len(all) == 0 && known && len(groups) == 1:
		return nil, noSnag
	case len(all) == 0 || !known:
		return nil, possibleSnag
	case len(groups) != 1 || !resolved:
		return nil, certainSnag
	}
	for i := range all {
		all[i].Group = groups[0]
	}
	return all, noSnag
}

// endpointGroups returns those of an interface's groups that could take its rules.
func (r *rules) endpointGroups(holder ec2.Interface) (found []string) {
	if len(holder.Groups) <= 1 {
		return holder.Groups
	}
	for _, g := range r.EC2.SecurityGroups() {
		_, fits := g.Tags[v1beta1.ClusterTagPrefix+r.Settings.ClusterName]
		for name, value := range r.Settings.TargetGroup.SecurityGroupTags {
			fits = fits && g.Tags[name] == value
		}
		if fits && slices.Contains(holder.Groups, g.ID) {
			found = append(found, g.ID)
		}
	}
	return found
}

// overlap returns what two rules both admit, in the first one's group.
func overlap(a, b ec2.Rule) (shared ec2.Rule, exists bool) {
	shared = identity(a)
	shared.FromPort, shared.ToPort = max(a.FromPort, b.FromPort), min(a.ToPort, b.ToPort)
	first, _ := a.Block()
	second, _ := b.Block()
	if second.Bits() > first.Bits() {
		shared.Source = b.Source
	}
	return shared, a.Protocol == b.Protocol && (a.Source == b.Source || first.Overlaps(second)) && shared.FromPort <= shared.ToPort
}

// overlaps returns what a rule shares with each of some others.
func overlaps(rule ec2.Rule, others []ec2.Rule) (all []ec2.Rule) {
	for _, other := range others {
		if shared, exists := overlap(rule, other); exists {
			all = append(all, shared)
		}
	}
	return all
}

// refuses reports whether EC2 would refuse one more rule of this source in this group.
func (r *rules) refuses(rule ec2.Rule) bool {
	block, isBlock := rule.Block()
	if rule.FromPort < 0 || rule.ToPort > 65535 || !isBlock && !slices.ContainsFunc(r.EC2.SecurityGroups(), func(g ec2.SecurityGroup) bool { return g.ID == rule.Source }) {
		return true
	}
	// Each family has the quota, and a rule whose source is a group counts in both.
	var ipv4, ipv6 int
	for _, held := range r.EC2.RulesOf(rule.Group) {
		source, _ := held.Block()
		if !source.Addr().Is6() {
			ipv4++
		}
		if !source.Addr().Is4() {
			ipv6++
		}
	}
	limit := r.EC2.Quotas().RulesPerGroup
	return ipv4 >= limit && !block.Addr().Is6() || ipv6 >= limit && !block.Addr().Is4()
}
