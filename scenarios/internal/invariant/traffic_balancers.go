package invariant

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	latticetypes "github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	computeport "github.com/towtank/towtank/engine/cloud/compute"
	elbv2port "github.com/towtank/towtank/engine/cloud/elbv2"
	latticeport "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/traffic"
)

// This file puts each kind of balancer into the terms of `traffic-kept`.

func (t *trafficWatch) watchTargetGroups() {
	t.ELBv2.AttributeOutages(func(name string, cause traffic.Cause, failing []traffic.Member) traffic.Blame {
		group, _ := t.ELBv2.GroupNamed(name)
		if cause == traffic.Blocked {
			return t.blameBlock(group, failing)
		}
		return t.blameOutage(balancerID{elbv2port.API, name}, cause, failing, group.PropagationDelay)
	})
	t.EC2.ObserveRules(func(old, current *ec2.Rule) {
		switch {
		case old != nil && !t.ByController():
			t.rulesEditedAt = t.Kernel.Elapsed()
		case current == nil:
			t.revokedAt = t.Kernel.Elapsed()
		}
	})
	t.ELBv2.ObserveWrites(func(w elbv2.Write) {
		if len(w.Deregistered) > 0 && t.ByController() {
			t.judge(t.checkDeregistration(w))
		}
	})
}

func (t *trafficWatch) checkDeregistration(w elbv2.Write) *Violation {
	now := t.Kernel.Elapsed()
	r := removal{
		balancer: balancerID{elbv2port.API, t.groupName(w.ARN)}, decision: t.decided(now),
		dropsSilentNodes: !t.Settings.TargetGroup.FailOpen,
		healthyAt: func(at time.Duration) (healthy []traffic.Member) {
			for _, target := range t.ELBv2.TargetsAt(w.ARN, at) {
				if target.State == elbtypes.TargetHealthStateEnumHealthy {
					healthy = append(healthy, traffic.Member(target.Key))
				}
			}
			return healthy
		},
	}
	for _, target := range w.Deregistered {
		r.members = append(r.members, traffic.Member(target))
	}
	r.backends = t.bindingBackends(w.ARN, r.horizon)
	// The write has been made, so what was healthy is read from just before it.
	return cmp.Or(t.checkRemoval(r, r.healthyAt(now-1)), t.checkWithheld(w.ARN))
}

// bindingBackends lists what the bindings of a group have asked for since a time.
func (t *trafficWatch) bindingBackends(arn string, from time.Duration) []backend {
	g := t.groups[arn]
	if g == nil || g.releasedAt > max(from, 0) || len(g.served()) < len(g.bindings) {
		return nil // A binding that is going takes its targets with it.
	}
	var all []backend
	for _, b := range g.served() {
		for _, e := range slices.Backward(t.editions[b.UID]) {
			for _, service := range t.servicesSince(key{Namespace: b.Namespace, Name: e.Spec.ServiceRef.Name}, from) {
				all = append(all, backendOf(e.binding, service))
			}
			if e.since <= from {
				break
			}
		}
	}
	return all
}

func backendOf(b *binding, service *corev1.Service) backend {
	if service == nil {
		return backend{}
	}
	port, found := referredPort(b, service)
	if !found {
		return backend{}
	}
	if ptr.Deref(b.Spec.TargetType, "") != v1beta1.TargetTypeInstance {
		return backend{service: service, binding: b}
	}
	nodes, err := metav1.LabelSelectorAsSelector(cmp.Or(b.Spec.NodeSelector, &metav1.LabelSelector{}))
	if err != nil {
		return backend{}
	}
	return backend{service: service, binding: b, nodes: nodes, nodePort: port.NodePort}
}

func (t *trafficWatch) watchLattice() {
	t.Lattice.AttributeOutages(func(name string, cause traffic.Cause, failing []traffic.Member) traffic.Blame {
		return t.blameOutage(balancerID{latticeport.API, name}, cause, failing, t.Lattice.Timing.Propagation)
	})
	t.Lattice.ObserveWrites(func(w lattice.Write) {
		if w.Deregistered.IsValid() && t.routes != nil && t.ByController() {
			t.judge(t.checkLatticeDeregistration(w))
		}
		if w.TakesOver && t.routes != nil && t.ByController() {
			t.judge(t.checkTakeover(w))
		}
	})
}

func (t *trafficWatch) checkLatticeDeregistration(w lattice.Write) *Violation {
	g, _ := t.routes.groupAt(w.ARN)
	if !t.Lattice.GetsRequests(g) {
		return nil
	}
	r := removal{
		balancer: balancerID{latticeport.API, *g.Name}, members: []traffic.Member{traffic.MemberAt(w.Deregistered)},
		decision: t.decided(t.Kernel.Elapsed()),
		healthyAt: func(at time.Duration) (healthy []traffic.Member) {
			for _, target := range t.Lattice.TargetsAt(g, at) {
				if target.Status == latticetypes.TargetStatusHealthy || target.Status == latticetypes.TargetStatusUnavailable {
					healthy = append(healthy, traffic.MemberAt(target.Address))
				}
			}
			return healthy
		},
	}
	healthy := r.healthyAt(r.sentAt)
	if len(healthy) <= 1 && t.routesEditedAt < r.horizon {
		for _, n := range t.routes.needsOf(g) {
			r.backends = append(r.backends, t.serviceBackends(n.service, n.ports, r.horizon)...)
		}
	}
	return t.checkRemoval(r, healthy)
}

// serviceBackends lists the versions that a Service has had since a time. One that lacks a port asks for no members.
func (t *trafficWatch) serviceBackends(service *corev1.Service, ports []int32, from time.Duration) []backend {
	var all []backend
	for _, version := range t.servicesSince(client.ObjectKeyFromObject(service), from) {
		lacks := func(number int32) bool {
			_, has := servicePort(version, number)
			return !has
		}
		if version != nil && slices.ContainsFunc(ports, lacks) {
			version = nil
		}
		all = append(all, backend{service: version})
	}
	return all
}

func (t *trafficWatch) watchNEGs() {
	t.Compute.AttributeOutages(func(name string, cause traffic.Cause, failing []traffic.Member) traffic.Blame {
		services := t.Compute.BackendServices()
		b := services[slices.IndexFunc(services, func(b compute.BackendService) bool { return b.Name == name })]
		return t.blameOutage(balancerID{computeport.API, name}, cause, failing, t.Compute.Timing.Operation.Max+b.PropagationDelay)
	})
	t.Compute.ObserveWrites(func(w compute.Write) {
		if w.Operation != computeport.DetachNetworkEndpoints || w.Stage != compute.Effective || t.negs == nil {
			return
		}
		for _, b := range t.Compute.BackendServices() {
			if slices.Contains(b.NEGs, w.Key.Name) {
				t.judge(t.checkDetachment(w, b))
			}
		}
	})
}

// checkDetachment takes all NEGs of a backend service together, as its requests go to any of them.
func (t *trafficWatch) checkDetachment(w compute.Write, b compute.BackendService) *Violation {
	now := t.Kernel.Elapsed()
	negs := without(t.Compute.NEGs(), func(neg compute.NEG) bool { return !slices.Contains(b.NEGs, neg.Name) })
	r := removal{balancer: balancerID{computeport.API, b.Name}, decision: t.decided(w.AcceptedAt)}
	r.healthyAt = func(at time.Duration) (healthy []traffic.Member) {
		for _, neg := range negs {
			for _, e := range t.Compute.EndpointsAt(neg.Key, at) {
				// What Envoy finds is not shown, so no controller can do better than to keep something attached.
				shown := slices.Contains(e.Healths, compute.Health{BackendService: b.Name, State: compute.Healthy})
				if shown || b.Checks == compute.Envoy && !e.Draining {
					healthy = append(healthy, zonalMember(e.Address, neg.Key, w))
				}
			}
		}
		return healthy
	}
	for _, address := range w.Endpoints {
		r.members = append(r.members, traffic.MemberAt(address))
	}
	r.backends = t.negBackends(w, r.horizon)
	if b.Checks != compute.Envoy && t.healthyOnlyElsewhere(w, b.Name, r.horizon-readTime) {
		r.backends = nil
	}
	return t.checkRemoval(r, r.healthyAt(now))
}

// readTime is how long a controller's reads of several zones may take.
const readTime = 2 * time.Second

// healthyOnlyElsewhere reports whether the endpoints of a detach were, at a time, healthy in other backend services
// but not in this one. A NEG does not show that a further backend service has yet to check them.
func (t *trafficWatch) healthyOnlyElsewhere(w compute.Write, service string, at time.Duration) bool {
	shown := map[string]bool{}
	for _, e := range t.Compute.EndpointsAt(w.Key, max(at, 0)) {
		for _, h := range e.Healths {
			if h.State == compute.Healthy && slices.Contains(w.Endpoints, e.Address) {
				shown[h.BackendService] = true
			}
		}
	}
	return len(shown) > 0 && !shown[service]
}

// zonalMember tells an endpoint that a write detaches from the same address in another NEG.
func zonalMember(address netip.AddrPort, in negID, w compute.Write) traffic.Member {
	m := traffic.MemberAt(address)
	if in != w.Key && slices.Contains(w.Endpoints, address) {
		m.ID = in.String() + "/" + m.ID
	}
	return m
}

// negBackends is empty unless a Service has asked for the NEG throughout.
func (t *trafficWatch) negBackends(w compute.Write, from time.Duration) []backend {
	n := t.negs
	name := n.servedBy(*w.Before, w.AcceptedAt)
	service, facts := n.service(name), n.services[name]
	_, reconfiguredAt := t.Reconfigured()
	if service == nil || facts == nil || facts.editedAt >= from || reconfiguredAt > max(from, 0) || !t.Settings.NEG.WatchPods {
		return nil
	}
	exposed := n.exposureOf(service)
	port, wanted := exposed.portOf(w.Key.Name)
	if !wanted || !n.wants(exposed, w.Key) {
		return nil
	}
	return t.serviceBackends(service, []int32{port}, from)
}
