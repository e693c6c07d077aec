package targetgroup

import (
	"context"
	"iter"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/targetgroup/internal/ingress"
)

const (
	computeTypeLabel = "eks.amazonaws.com/compute-type"

	// rulePatience is the longest that a target waits for word of its rules.
	rulePatience = 10 * time.Second
	// nlbLongestPropagation is the longest that an NLB is said to route to a deregistered target. Users have
	// measured up to 180 s, and AWS support quotes 180 to 300 s. A rule that goes too soon loses requests.
	nlbLongestPropagation = 5 * time.Minute
	// lingerMargin is added to the time for which a balancer routes to a deregistered target.
	lingerMargin = 15 * time.Second
)

// A ruleRequest is one pass's business with the board.
type ruleRequest struct {
	// postponed holds the targets that must not be registered yet, for at most recheck, if that is set.
	postponed map[membership.Member]bool
	recheck   time.Duration
	post      func() ingress.Verdict
}

// askForRules tells the board of a binding's targets, before any is registered.
func (r *bindingReconciler) askForRules(ctx context.Context, b *binding, m *memory, chosen selection) ruleRequest {
	if r.board == nil || b.Spec.Networking == nil {
		return ruleRequest{post: func() ingress.Verdict { return r.withdrawRules(b) }}
	}
	var targets []ingress.Target
	wanted := map[membership.Member]bool{}
	for _, w := range chosen.wanted {
		if target, guarded := r.targetOf(ctx, w); guarded {
			targets = append(targets, target)
		}
		wanted[w.Member] = true
	}
	// Nodes come in any order, and the first failure is the one reported.
	slices.SortStableFunc(targets, func(x, y ingress.Target) int { return x.Member.Compare(y.Member) })
	request := ruleRequest{postponed: map[membership.Member]bool{}, post: func() ingress.Verdict {
		return r.board.Post(b, m.inherited, r.demand(b, m, targets, wanted, chosen.incomplete))
	}}

	// A target whose rules fail is registered all the same. It may have them already, from before
	// the failure or for another target's sake, and without them it only fails its health checks.
	verdict := request.post()
	now, since := r.env.Clock.Now(), map[membership.Member]time.Time{}
	for _, member := range verdict.Awaited {
		since[member] = reconciler.Earlier(m.awaited[member], now)
		if left := since[member].Add(rulePatience).Sub(now); left > 0 {
			request.postponed[member], request.recheck = true, reconciler.Sooner(request.recheck, left)
		}
	}
	m.awaited = since
	return request
}

// demand adds what is known of the group's other members to the wanted targets.
func (r *bindingReconciler) demand(b *binding, m *memory, targets []ingress.Target, wanted map[membership.Member]bool, incomplete bool) ingress.Demand {
	d := ingress.Demand{Wanted: targets, Partial: incomplete || !m.set.HasRead(), Read: m.set.HasRead(), Linger: lingerOf(b), Inherited: m.inherited}
	// A target is no longer tracked once it is deregistered, so just after a start any that drains may be ours.
	justBegun := r.env.Clock.Now().Before(r.began.Add(d.Linger))
	for member, state := range m.set.Known() {
		switch ours := m.remote.tracked == nil || m.suspected.Has(member); {
		case wanted[member]:
		case state != membership.Draining && ours:
			d.Leaving = append(d.Leaving, member)
		case state == membership.Draining && (ours || justBegun):
			d.Draining = append(d.Draining, member)
		}
	}
	slices.SortFunc(d.Leaving, membership.Member.Compare)
	slices.SortFunc(d.Draining, membership.Member.Compare)
	return d
}

// lingerOf returns how long a target needs its rules after its deregistration.
func lingerOf(b *binding) time.Duration {
	switch ptr.Deref(b.Spec.TargetGroupProtocol, "") {
	case v1beta1.ProtocolHTTP, v1beta1.ProtocolHTTPS:
		return albPropagation + lingerMargin
	default: // Also if the look-up of the protocol has failed.
		return nlbLongestPropagation + lingerMargin
	}
}

// conclude tells the board what the pass has changed, and returns its verdict.
func (q ruleRequest) conclude(outcome *membership.Outcome) ingress.Verdict {
	outcome.Recheck = reconciler.Sooner(outcome.Recheck, q.recheck)
	verdict := q.post()
	verdict.Pending = verdict.Pending || len(q.postponed) > 0
	return verdict
}

// retainRules keeps the rules of a deleted binding, whose targets are all deregistered, for as long as
// the balancer may route to those. It returns how long the binding itself must stay for that, at most.
func (r *bindingReconciler) retainRules(ctx context.Context, b *binding) (wait time.Duration) {
	if r.board == nil || b.Spec.Networking == nil {
		return 0
	}
	m, now := r.recall(b), r.env.Clock.Now()
	m.emptiedAt = reconciler.Earlier(m.emptiedAt, now)
	until := m.emptiedAt.Add(lingerOf(m.withProtocol(ctx, b)))
	switch r.board.Retain(b, m.inherited, until) {
	case ingress.NotNeeded:
		return 0
	case ingress.Recorded:
		// A successor should not wait. Without a Service none is likely, and the controller may
		// be the next thing to be uninstalled, which would leave the rules for good.
		service, _ := reconciler.Find[corev1.Service](ctx, r.env.Client, client.ObjectKey{Namespace: b.Namespace, Name: b.Spec.ServiceRef.Name})
		if service != nil && service.DeletionTimestamp == nil {
			return 0
		}
	case ingress.InMemory:
	}
	return until.Sub(now)
}

func (r *bindingReconciler) withdrawRules(b *binding) ingress.Verdict {
	if r.board == nil {
		return ingress.Verdict{}
	}
	return r.board.Withdraw(b, r.recall(b).inherited)
}

// targetOf says where a member's network interface is to be found, unless no security group guards it.
func (r *bindingReconciler) targetOf(ctx context.Context, w membership.Wanted) (target ingress.Target, guarded bool) {
	if w.Pod == nil {
		return ingress.Target{Member: w.Member, Name: "instance " + w.ID, Place: ingress.Place{Instance: w.ID, Zone: w.Zone}}, true
	}
	address, _ := netip.ParseAddr(w.ID) // The selector has parsed it.
	target = ingress.Target{Member: w.Member, Name: "pod " + w.Pod.Name, Place: ingress.Place{Address: address}}
	for c := range containersOf(w.Pod) {
		target.Ports = append(target.Ports, c.Ports...)
	}
	for _, branch := range vpcresources.Branches(w.Pod) {
		if branch.IPv4 == address || branch.IPv6 == address {
			target.Place = ingress.Place{Interface: branch.ID}
			return target, true
		}
	}
	// Without a node, the address alone must do.
	node, _ := reconciler.Find[corev1.Node](ctx, r.env.Client, client.ObjectKey{Name: w.Pod.Spec.NodeName})
	if node == nil {
		return target, true
	}
	target.Place, guarded = ingress.PlaceOn(node, address)
	return target, guarded
}

// containersOf yields the containers that run while a pod serves.
func containersOf(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for i := range pod.Spec.Containers {
			if !yield(&pod.Spec.Containers[i]) {
				return
			}
		}
		for i := range pod.Spec.InitContainers {
			if c := &pod.Spec.InitContainers[i]; c.RestartPolicy != nil && !yield(c) {
				return
			}
		}
	}
}

func isNamed(port corev1.ContainerPort) bool { return port.Name != "" }

// networkingCaveat returns why a binding's networking does less than it seems to, or "".
func (r *bindingReconciler) networkingCaveat(b *binding) string {
	switch {
	case b.Spec.Networking == nil:
		return ""
	case r.board == nil:
		return "this controller does not manage security-group rules, so spec.networking has no effect; open the ports by other means"
	case slices.ContainsFunc(b.Spec.Networking.Ingress, func(rule v1beta1.IngressRule) bool { return len(rule.Ports) == 0 }):
		return "a rule of spec.networking has no ports, so it opens none; for every TCP port, write ports: [{protocol: TCP}]"
	default:
		return ""
	}
}
