package invariants

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A ruleObstacle says how certain it is that a binding cannot have its security-group rules.
type ruleObstacle int

const (
	noObstacle ruleObstacle = iota
	// With a possibleObstacle the controller may still succeed: it may have cached what it needs, or an existing rule may suffice.
	possibleObstacle
	certainObstacle
)

// permissions returns the access that a binding asks for to a pod, or to a node if pod is nil, as rules with no security group.
// If the pod lacks a port's name, the rule is for all ports and resolved is false.
func permissions(b *binding, pod *corev1.Pod) (all []ec2.Rule, resolved bool) {
	resolved = true
	for _, ingress := range ptr.Deref(b.Spec.Networking, v1beta1.Networking{}).Ingress {
		for _, port := range ingress.Ports {
			from, to, found := world.PortRange(port, pod)
			if !found {
				from, to = 0, 65535
				resolved = false
			}
			protocol := strings.ToLower(string(ptr.Deref(port.Protocol, corev1.ProtocolTCP)))
			for _, peer := range ingress.From {
				all = append(all, ec2.Rule{Protocol: protocol, FromPort: from, ToPort: to, Source: world.SourceOf(peer)})
			}
		}
	}
	return all, resolved
}

// rulesFor returns the rules that one target of a binding needs, before any merging.
func (d *domain) rulesFor(b *binding, key elbv2.Key, target desiredTarget) ([]ec2.Rule, ruleObstacle) {
	var pod *corev1.Pod
	if len(target.pods) > 0 {
		pod = target.pods[0]
		node := kube.Stored[*corev1.Node](d.Server, client.ObjectKey{Name: pod.Spec.NodeName})
		if node != nil && node.Labels[computeTypeLabel] == "hybrid" {
			return nil, noObstacle
		}
	}
	all, resolved := permissions(b, pod)
	networkInterface, known := d.InterfaceOf(key.ID)
	groups := d.eligibleGroups(networkInterface)
	switch {
	case len(all) == 0 && known && len(groups) == 1:
		return nil, noObstacle
	case len(all) == 0 || !known:
		return nil, possibleObstacle
	case len(groups) != 1 || !resolved:
		return nil, certainObstacle
	}
	for i := range all {
		all[i].Group = groups[0]
	}
	return all, noObstacle
}

// eligibleGroups returns the security groups of a network interface to which the controller could add rules.
func (d *domain) eligibleGroups(i ec2.Interface) (found []string) {
	if len(i.Groups) <= 1 {
		return i.Groups
	}
	for _, g := range d.EC2.SecurityGroups() {
		_, fits := g.Tags[v1beta1.ClusterTagPrefix+d.Settings().ClusterName]
		for name, value := range d.Settings().TargetGroup.SecurityGroupTags {
			fits = fits && g.Tags[name] == value
		}
		if fits && slices.Contains(i.Groups, g.ID) {
			found = append(found, g.ID)
		}
	}
	return found
}

// overlap returns what two rules both admit, in the first one's group.
func overlap(a, b ec2.Rule) (shared ec2.Rule, exists bool) {
	shared = undescribed(a)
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

// refusesRule reports whether EC2 would refuse one more rule of this source in this group.
func (d *domain) refusesRule(rule ec2.Rule) bool {
	block, isBlock := rule.Block()
	if rule.FromPort < 0 || rule.ToPort > 65535 || !isBlock && !d.anySecurityGroup(func(g ec2.SecurityGroup) bool { return g.ID == rule.Source }) {
		return true
	}
	// Each IP family has the quota, and a rule whose source is a group counts in both.
	var ipv4, ipv6 int
	for _, existing := range d.EC2.RulesOf(rule.Group) {
		source, _ := existing.Block()
		if !source.Addr().Is6() {
			ipv4++
		}
		if !source.Addr().Is4() {
			ipv6++
		}
	}
	limit := d.EC2.Quotas().RulesPerGroup
	return ipv4 >= limit && !block.Addr().Is6() || ipv6 >= limit && !block.Addr().Is4()
}
