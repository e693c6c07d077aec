package check

import (
	"cmp"
	"slices"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/traffic"
)

// removalDeadline is how soon after a pod begins to terminate a controller must remove its member
// (its address and port) from the load balancer.
const removalDeadline = 2 * time.Second

// SetResponsible records who is to blame if the balancer later has an outage because it has no healthy member.
func (t *Traffic) SetResponsible(balancer Balancer, who traffic.Blame) {
	t.responsible[balancer] = who
}

// AttributeOutage says who has caused an outage that is just beginning, in which requests go where nothing serves, or nowhere.
// propagation is how long the balancer goes on routing to a member that has been removed.
func (t *Traffic) AttributeOutage(balancer Balancer, cause traffic.Cause, failing []traffic.Member, propagation time.Duration) traffic.Blame {
	switch {
	case t.c.CloudDeletedSince(t.c.Kernel.Elapsed()):
		t.SetResponsible(balancer, traffic.Cloud)
	case cause == traffic.DeadTarget:
		t.SetResponsible(balancer, t.attributeDeadMember(failing[0], propagation))
	}
	return cmp.Or(t.responsible[balancer], traffic.Cloud)
}

// FaultOr holds an injected fault responsible if the controllers have been disrupted since a time, and otherwise returns who.
func (t *Traffic) FaultOr(who traffic.Blame, since time.Duration) traffic.Blame {
	if t.c.DisruptedSince(since) {
		return traffic.Fault
	}
	return who
}

// attributeDeadMember says who is to blame for a member that gets requests, but has stopped serving.
func (t *Traffic) attributeDeadMember(m traffic.Member, propagation time.Duration) traffic.Blame {
	last := t.lastPods[m.ID]
	switch {
	case t.onStoppedInstance(m):
		return traffic.Cloud
	case last.pod == nil && t.c.PodAt(m) == nil && t.c.NodeOf(m.ID) == "":
		return traffic.Cloud // Someone outside the cluster has registered it.
	case last.pod == nil || last.pod.DeletionTimestamp == nil || t.publishedWhenNotReady(last.pod):
		return traffic.Manifests
	case t.c.Kernel.Elapsed()-last.deletedAt <= propagation+removalDeadline:
		return traffic.Manifests // It stopped too soon for any controller.
	default:
		return t.FaultOr(traffic.Controller, last.deletedAt)
	}
}

func (t *Traffic) publishedWhenNotReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(List[*corev1.Service](t.c.Server, "Service"), func(s *corev1.Service) bool {
		return s.Spec.PublishNotReadyAddresses && Selects(s, pod)
	})
}

// onStoppedInstance reports whether the instance of a member's pod has stopped.
// A node port passes requests on to other nodes, so it suffers from the loss of any node.
func (t *Traffic) onStoppedInstance(m traffic.Member) bool {
	stopped := func(id string) bool {
		instance, exists := t.c.EC2.Instance(id)
		return exists && instance.State != ec2types.InstanceStateNameRunning
	}
	if last := t.lastPods[m.ID]; last.pod != nil {
		return stopped(t.instances[last.pod.Spec.NodeName])
	}
	nodeStopped := func(n *corev1.Node) bool { return stopped(t.instances[n.Name]) }
	return stopped(m.ID) || !t.c.Serves(m) && slices.ContainsFunc(List[*corev1.Node](t.c.Server, "Node"), nodeStopped)
}
