package invariants

import (
	"slices"
	"strings"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	ec2port "github.com/towtank/towtank/engine/cloud/ec2"
	elbv2port "github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// This file is the part of the invariant `traffic-kept` that is about target groups and their security-group rules.

func balancer(group string) check.Balancer { return check.Balancer{API: elbv2port.API, Name: group} }

// checkLastHealthy finds a deregistration that takes a group's last healthy targets too soon.
func (d *domain) checkLastHealthy(w elbv2.Write) *check.Violation {
	now := d.Kernel.Elapsed()
	r := d.Traffic.NewRemoval(balancer(d.groupName(w.ARN)), now)
	r.DropsUnreadyNodes = !d.Settings().TargetGroup.FailOpen
	r.Backends = d.backendsSince(w.ARN, r.OldestRead)
	r.HealthyAt = func(at time.Duration) (healthy []traffic.Member) {
		for _, target := range d.ELBv2.TargetsAt(w.ARN, at) {
			if target.State == elbtypes.TargetHealthStateEnumHealthy {
				healthy = append(healthy, traffic.Member(target.Key))
			}
		}
		return healthy
	}
	for _, target := range w.Deregistered {
		r.Members = append(r.Members, traffic.Member(target))
	}
	// The write has been made, so what was healthy is read from just before it.
	return d.Traffic.CheckRemoval(r, r.HealthyAt(now-1))
}

// backendsSince lists what the bindings of a group have asked for since a time.
func (d *domain) backendsSince(arn string, from time.Duration) []check.Backend {
	g := d.groups[arn]
	if g == nil || g.unboundAt > max(from, 0) || len(g.active()) < len(g.bindings) {
		return nil // A binding that is deleted takes its targets with it.
	}
	var all []check.Backend
	for _, b := range g.active() {
		for _, version := range slices.Backward(d.versions[b.UID]) {
			for _, service := range d.Traffic.ServiceVersions(client.ObjectKey{Namespace: b.Namespace, Name: version.Spec.ServiceRef.Name}, from) {
				all = append(all, backendOf(version.binding, service))
			}
			if version.since <= from {
				break
			}
		}
	}
	return all
}

func backendOf(b *binding, service *corev1.Service) check.Backend {
	port, found := referredPort(b, service)
	if !found {
		return check.Backend{}
	}
	if ptr.Deref(b.Spec.TargetType, "") != v1beta1.TargetTypeInstance {
		return check.Backend{Service: service, Source: b}
	}
	nodes, err := nodeSelector(b)
	if err != nil {
		return check.Backend{}
	}
	return check.Backend{Service: service, Source: b, Nodes: nodes, NodePort: port.NodePort}
}

// checkLeftEmpty finds a deregistration that empties a group, while nodes that serve have long been kept out of it.
func (d *domain) checkLeftEmpty(arn string) *check.Violation {
	g := d.groups[arn]
	from := d.OldestRead() - check.ReactionTime
	if g == nil || d.Settings().TargetGroup.MaxTargets > 0 || len(notDraining(d.ELBv2.Targets(arn))) > 0 || !d.couldRegisterSince(from) {
		return nil
	}
	for _, b := range g.active() {
		want := d.desired(b)
		for _, key := range sortedTargets(want.targets) {
			target := want.targets[key]
			longWanted := len(target.pods) == 0 && !want.failOpen && d.UnchangedSince(from, target.dependsOn...)
			if longWanted && d.Serves(traffic.Member(key)) && !d.refusesTarget(b, key, "") && !d.ELBv2.EverHeld(arn, key.ID) {
				name := d.groupName(arn)
				return check.TrafficKept.Violated([]string{key.ID, name}, "target group %s has been left empty, though target %s serves and has long been wanted", name, key)
			}
		}
	}
	return nil
}

// couldRegisterSince reports whether the controller has been both up to date and able to register targets since a time.
// Of all faults, only EC2 errors and throttling do not affect that.
func (d *domain) couldRegisterSince(from time.Duration) bool {
	return d.StartedAt() <= max(from, 0) && !d.CloudDeletedSince(from-check.DriftTime) && !d.AnyFault(func(f *check.Fault) bool {
		ofEC2 := strings.HasPrefix(f.Call, string(ec2port.API)+":") && (f.Effect == sim.Error || f.Effect == sim.Throttle)
		return !ofEC2 && f.ActiveSince(from-engine.MaxBackoff)
	})
}

func (d *domain) attributeOutage(name string, cause traffic.Cause, failing []traffic.Member) traffic.Blame {
	group, _ := d.ELBv2.GroupNamed(name)
	if cause == traffic.Blocked {
		return d.attributeBlocked(group, failing)
	}
	return d.Traffic.AttributeOutage(balancer(name), cause, failing, group.PropagationDelay)
}

// attributeBlocked says who is to blame for requests that no security-group rule admits.
// It fails the run if the controller has just revoked their rule.
func (d *domain) attributeBlocked(group elbv2.Group, blocked []traffic.Member) traffic.Blame {
	oldestRead := d.OldestRead()
	justRevoked := d.rules.revokedAt == d.Kernel.Elapsed()
	asked := slices.IndexFunc(blocked, func(m traffic.Member) bool {
		return d.portAskedSince(group.ARN, m, oldestRead) || justRevoked && d.leftOnFormerPort(group.ARN, m)
	})
	unnoticedSince := oldestRead - check.DriftTime
	switch {
	case asked < 0 || !d.running():
		return traffic.Manifests
	case d.rules.lastEditedAt >= unnoticedSince || d.groupsMayBeStale() || d.EditedSince(group.ARN, unnoticedSince):
		return traffic.Cloud
	case !justRevoked:
		return d.Traffic.FaultOr(traffic.Cloud, oldestRead) // The rule has yet to be made.
	case group.PropagationDelay > elbv2.DefaultGroup(group.Name, group.Balancer, "", "", "").PropagationDelay:
		return traffic.Cloud // No controller can know that a balancer is slower than usual.
	}
	m := blocked[asked]
	if pod := d.PodAt(m); pod != nil && !d.addressedBefore(pod, oldestRead-group.PropagationDelay) {
		return traffic.Cloud // The address has passed to another pod.
	}
	d.Report(check.TrafficKept.Violated([]string{m.ID, group.Name},
		"a security-group rule was revoked, and now requests to %s are blocked, though %s still routes to it and it still serves", m, group.Name))
	return traffic.Controller
}

func (d *domain) addressedBefore(pod *corev1.Pod, t time.Duration) bool {
	at, addressed := d.Cluster.AddressedAt(pod)
	return addressed && at <= t
}

func (d *domain) recordLastSpec(change kube.Change, b *binding) {
	if old, existed := change.Old.(*binding); !existed || !equality.Semantic.DeepEqual(old.Spec, b.Spec) {
		d.rules.lastSpecs[b.Spec.TargetGroupARN] = bindingVersion{b, d.Kernel.Elapsed()}
	}
}

// lastNetworking returns the last spec that any binding of a group was given, if that asks for rules and no user has taken the group over.
func (d *domain) lastNetworking(arn string) (_ bindingVersion, found bool) {
	last := d.rules.lastSpecs[arn]
	g := d.groups[arn]
	return last, last.binding != nil && last.Spec.Networking != nil && g != nil && g.abandonedAt == check.Never
}

// portAskedSince reports whether the spec that a group's binding has had since a time, or had when it was deleted, opens a target's port.
func (d *domain) portAskedSince(arn string, m traffic.Member, from time.Duration) bool {
	last, found := d.lastNetworking(arn)
	return found && last.since <= from && d.opensPort(last.binding, m)
}

// leftOnFormerPort reports whether the last edit of a group's binding closed a target's port as part of a move to another port:
// no target is wanted on that port, and whatever brought that about came before the edit, or together with it.
func (d *domain) leftOnFormerPort(arn string, m traffic.Member) bool {
	const together = time.Second
	last, found := d.lastNetworking(arn)
	if !found || d.DisruptedSince(last.since-check.DriftTime) {
		return false
	}
	versions := d.versions[last.UID]
	if len(versions) < 2 || !d.opensPort(versions[len(versions)-2].binding, m) || d.opensPort(last.binding, m) {
		return false
	}
	for target := range d.desired(last.binding).targets {
		if target.Port == m.Port {
			return false
		}
	}
	return d.Traffic.LastEditAt() <= last.since+together
}

// opensPort reports whether a binding's spec asks for a rule on a target's port.
func (d *domain) opensPort(b *binding, m traffic.Member) bool {
	group, _ := d.ELBv2.Group(b.Spec.TargetGroupARN)
	transports := world.Transports(group.Protocol)
	return slices.ContainsFunc(ptr.Deref(b.Spec.Networking, v1beta1.Networking{}).Ingress, func(rule v1beta1.IngressRule) bool {
		return slices.ContainsFunc(rule.Ports, func(p v1beta1.Port) bool {
			low, high, found := world.PortRange(p, d.PodAt(m))
			return found && low <= m.Port && m.Port <= high && slices.Contains(transports, ptr.Deref(p.Protocol, corev1.ProtocolTCP))
		})
	})
}
