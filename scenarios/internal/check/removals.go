package check

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/traffic"
)

// promptReaction is how old a controller's view of the cluster may be when nothing has made it wait.
const promptReaction = 5 * time.Second

// A Removal is one write of a controller that takes members (addresses or instances, with a port) out of a load balancer.
// Begin one with [Traffic.NewRemoval].
type Removal struct {
	Balancer Balancer
	Members  []traffic.Member
	// HealthyAt lists the members that the balancer showed as healthy at a time, the removed ones included.
	HealthyAt func(time.Duration) []traffic.Member
	// Backends lists every backend that the balancer was meant to reach at any time since OldestRead.
	Backends []Backend
	// DropsUnreadyNodes says that the user has asked for the members of nodes that are not ready to be removed.
	DropsUnreadyNodes bool

	// OldestRead is the time of the oldest state of the cluster that the write may have been based on.
	OldestRead      time.Duration
	oldestCloudRead time.Duration
	arrivedAt       time.Duration
}

// A Backend is a Service whose pods, or whose node port, a balancer is to reach.
type Backend struct {
	// Service is nil if the manifests ask for no members at all.
	Service *corev1.Service
	// Nodes and NodePort are set if the members are nodes.
	Nodes    labels.Selector
	NodePort int32
	// Source, if not nil, is another object whose edits can make a member unwanted. See [Checker.MarkChanged].
	Source client.Object
}

// NewRemoval describes a request that reached a balancer's API at a time.
func (t *Traffic) NewRemoval(balancer Balancer, arrivedAt time.Duration) Removal {
	c := t.c
	oldest := c.OldestRead() - (c.Kernel.Elapsed() - arrivedAt)
	r := Removal{Balancer: balancer, OldestRead: oldest, oldestCloudRead: oldest, arrivedAt: arrivedAt}
	if !c.DropIn && !c.DisruptedSince(oldest-engine.MaxBackoff) && !t.mayHaveQueuedSince(oldest) {
		r.OldestRead = arrivedAt - promptReaction
	}
	return r
}

// CheckRemoval reports a write that removes the last healthy members, though they still served and there was reason to wait.
// healthy lists the members that were healthy just before it.
func (t *Traffic) CheckRemoval(r Removal, healthy []traffic.Member) *Violation {
	defer t.recordRemoval(r)
	if slices.ContainsFunc(healthy, func(m traffic.Member) bool { return !slices.Contains(r.Members, m) }) {
		return nil
	}
	for _, m := range r.Members {
		responsible := t.attributeRemoval(r, m, slices.Contains(healthy, m))
		t.SetResponsible(r.Balancer, responsible)
		if responsible != traffic.Controller {
			continue
		}
		if t.c.Settings().ReplacementTimeout == 0 {
			return nil // The user has switched the wait off.
		}
		return TrafficKept.Violated([]string{m.ID, r.Balancer.Name},
			"%s was taken out of %s while it still served, which left no healthy member; it should have stayed until its replacement was healthy", m, r.Balancer.Name)
	}
	return nil
}

// attributeRemoval says who is responsible for the removal of one of a balancer's last members.
func (t *Traffic) attributeRemoval(r Removal, m traffic.Member, healthy bool) traffic.Blame {
	node, pod := t.Behind(m)
	switch {
	case t.onStoppedInstance(m):
		return traffic.Cloud
	case !healthy || node == nil || len(r.Backends) == 0:
		return traffic.Manifests
	case slices.ContainsFunc(r.Backends, func(b Backend) bool { return !t.worthKeeping(r, b, m, node, pod) }):
		return traffic.Manifests
	case r.DropsUnreadyNodes && (NodeReady(node) != corev1.ConditionTrue || !t.c.UnchangedSince(r.OldestRead, node)):
		return traffic.Cloud
	case t.waitTimedOut(r, node, pod):
		if NodeReady(node) != corev1.ConditionTrue {
			return traffic.Cloud
		}
		return traffic.Manifests
	case t.reliedOnAnother(r):
		return t.FaultOr(traffic.Cloud, r.oldestCloudRead)
	default:
		return traffic.Controller
	}
}

// worthKeeping reports whether a member has served since the oldest read, while the backend had a pod or node to take its place.
// The replacement can be the member's own pod or node, if it is unwanted only because of a node's state or a missing EndpointSlice.
func (t *Traffic) worthKeeping(r Removal, b Backend, m traffic.Member, node *corev1.Node, pod *corev1.Pod) bool {
	if b.Service == nil {
		return false
	}
	anySelected := func(test func(*corev1.Pod) bool) bool {
		return slices.ContainsFunc(List[*corev1.Pod](t.c.Server, "Pod"), func(p *corev1.Pod) bool { return Selects(b.Service, p) && test(p) })
	}
	staying := func(p *corev1.Pod) bool {
		return p.DeletionTimestamp == nil && !Finished(p) && t.c.UnchangedSince(r.OldestRead, p)
	}
	serving := func(p *corev1.Pod) bool { return staying(p) && PodIs(p, corev1.ContainersReady) }
	if b.Nodes == nil {
		return pod != nil && pod.Namespace == b.Service.Namespace && serving(pod) && anySelected(staying)
	}

	local := b.Service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
	reachedFromNode := func(p *corev1.Pod) bool { return serving(p) && (!local || p.Spec.NodeName == node.Name) }
	candidate := func(n *corev1.Node) bool {
		return b.Nodes.Matches(labels.Set(n.Labels)) && t.c.UnchangedSince(r.OldestRead, n)
	}
	nodeCreatedAt := t.edits[node.UID][0]
	return m.Port == b.NodePort && nodeCreatedAt <= r.OldestRead && anySelected(reachedFromNode) &&
		(b.Nodes.Empty() || slices.ContainsFunc(List[*corev1.Node](t.c.Server, "Node"), candidate))
}

// Behind returns the node of a member that really serves, and for an address also its pod.
func (t *Traffic) Behind(m traffic.Member) (*corev1.Node, *corev1.Pod) {
	c := t.c
	if !c.Serves(m) {
		return nil, nil
	}
	running := c.PodAt(m)
	if running == nil {
		return kube.Stored[*corev1.Node](c.Server, client.ObjectKey{Name: c.NodeOf(m.ID)}), nil
	}
	pod := kube.Stored[*corev1.Pod](c.Server, client.ObjectKeyFromObject(running))
	if pod == nil || pod.UID != running.UID {
		return nil, nil
	}
	return kube.Stored[*corev1.Node](c.Server, client.ObjectKey{Name: pod.Spec.NodeName}), pod
}

// waitTimedOut reports whether an edit that could have made a member unwanted is as old as --replacement-timeout.
func (t *Traffic) waitTimedOut(r Removal, node *corev1.Node, pod *corev1.Pod) bool {
	timeout := t.c.Settings().ReplacementTimeout
	if timeout == 0 {
		return false
	}
	edits := slices.Clone(t.edits[node.UID])
	if pod != nil {
		edits = append(edits, t.edits[pod.UID]...)
	}
	for _, b := range r.Backends {
		edits = append(edits, t.edits[b.Service.UID]...)
		if b.Source != nil {
			edits = append(edits, t.edits[b.Source.GetUID()]...)
		}
	}
	waitBegan := r.arrivedAt - timeout
	return slices.ContainsFunc(edits, func(at time.Duration) bool {
		return at <= waitBegan && (at >= waitBegan-2*ReactionTime || t.c.DisruptedSince(at))
	})
}

// reliedOnAnother reports whether the controller may have seen another healthy member, which has failed or gone since.
// A member that the controller itself removed while it still served does not count, unless a fault came between the two writes.
func (t *Traffic) reliedOnAnother(r Removal) bool {
	from := r.oldestCloudRead
	disrupted := t.c.DisruptedSince(from)
	if disrupted {
		from -= DriftTime // When a read fails, the controller uses the previous read.
	}
	others := sets.New[traffic.Member]()
	for at := max(from, 0); at < t.c.Kernel.Elapsed(); at += time.Second {
		others.Insert(r.HealthyAt(at)...)
	}
	for m := range others.Delete(r.Members...) {
		if disrupted || !t.removedServingAt.Since(balancerMember{r.Balancer, m}, r.oldestCloudRead) {
			return true
		}
	}
	return false
}

// recordRemoval remembers the members that were removed though nothing was wrong with them.
func (t *Traffic) recordRemoval(r Removal) {
	for _, m := range r.Members {
		node, pod := t.Behind(m)
		if node != nil && (pod == nil || pod.DeletionTimestamp == nil && t.c.UnchangedSince(r.OldestRead, pod)) {
			t.removedServingAt[balancerMember{r.Balancer, m}] = t.c.Kernel.Elapsed()
		}
	}
}
