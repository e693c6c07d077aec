package invariants

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// releaseMessage is the message of a readiness gate that is opened (set to True) because its binding or its backend is gone.
const releaseMessage = "Target Group Binding is deleted"

// checkGateWrites checks each gate whose status or reason a write changed.
func (d *domain) checkGateWrites(old, pod *corev1.Pod) *check.Violation {
	for _, gate := range pod.Status.Conditions {
		before := check.PodCondition(old, gate.Type)
		name, isGate := strings.CutPrefix(string(gate.Type), v1beta1.GatePrefix)
		if !isGate || before.Status == gate.Status && before.Reason == gate.Reason {
			continue
		}
		owner := d.findBinding(client.ObjectKey{Namespace: pod.Namespace, Name: name}, func(binding string) bool { return v1beta1.GateFor(binding) == gate.Type })
		if before.Status != corev1.ConditionTrue && gate.Status == corev1.ConditionTrue {
			d.Report(d.checkGateOpening(pod, owner, gate))
		}
		if v := d.checkGateReason(pod, owner, gate); v != nil {
			return v
		}
	}
	return nil
}

func (d *domain) checkGateOpening(pod *corev1.Pod, owner client.ObjectKey, gate corev1.PodCondition) *check.Violation {
	lastPass := func(ip netip.Addr) (time.Duration, bool) { return d.ELBv2.LastPass(d.groupOf[owner], ip.String()) }
	if gate.Message == releaseMessage && d.mayReleaseGates(owner) || d.PassedHealthCheck(pod, lastPass) {
		return nil
	}
	return check.GateHonest.Violated([]string{pod.Name, pod.Status.PodIP}, "gate %s of pod %s was opened, but no check has found %s healthy since the pod got that address",
		gate.Type, pod.Name, pod.Status.PodIP)
}

// mayReleaseGates reports whether a binding is being deleted or lacks its backend, or may have lacked it when the controller last looked.
func (d *domain) mayReleaseGates(name client.ObjectKey) bool {
	b := kube.Stored[*binding](d.Server, name)
	if b == nil || b.DeletionTimestamp != nil || d.desired(b).backendMissing {
		return true
	}
	service := d.serviceOf(b)
	return service == nil || !d.Unchanged(b, service)
}

// checkGateReason finds a reason that only ELBv2 can give, for a pod that ELBv2 has never had.
func (d *domain) checkGateReason(pod *corev1.Pod, owner client.ObjectKey, gate corev1.PodCondition) *check.Violation {
	fromCloud := strings.HasPrefix(gate.Reason, "Elb.") || strings.HasPrefix(gate.Reason, "Target.") && gate.Reason != "Target.NotRegistered"
	if !fromCloud || slices.ContainsFunc(pod.Status.PodIPs, func(ip corev1.PodIP) bool { return d.ELBv2.EverHeld(d.groupOf[owner], ip.IP) }) {
		return nil
	}
	return check.StatusTrue.Violated([]string{pod.Name, pod.Status.PodIP}, "gate %s of pod %s says %s, but %s has never been registered",
		gate.Type, pod.Name, gate.Reason, pod.Status.PodIP)
}

// compareGates says which gate of a target's pods does not show the target's health, or returns "".
func compareGates(b *binding, pods []*corev1.Pod, t elbv2.Target) string {
	for _, pod := range pods {
		if gate := check.PodCondition(pod, b.Gate()); check.HasGate(pod, b.Gate()) && !showsHealth(gate, t) {
			return fmt.Sprintf("the gate of pod %s says %q (%s), but its target %s is %s", pod.Name, gate.Status, gate.Reason, t.Key, t.State)
		}
	}
	return ""
}

func showsHealth(gate corev1.PodCondition, t elbv2.Target) bool {
	if t.State == elbtypes.TargetHealthStateEnumHealthy {
		return gate.Status == corev1.ConditionTrue && gate.Message == ""
	}
	return gate.Status == corev1.ConditionFalse && gate.Reason == string(t.Reason)
}

// findClosedGate describes a gate that is not yet True although the binding's backend is missing, or returns "".
func (d *domain) findClosedGate(b *binding) string {
	for _, pod := range check.List[*corev1.Pod](d.Server, "Pod") {
		if pod.Namespace == b.Namespace && check.HasGate(pod, b.Gate()) && !check.PodIs(pod, b.Gate()) {
			return fmt.Sprintf("its backend is missing, but the gate of pod %s has not been released", pod.Name)
		}
	}
	return ""
}
