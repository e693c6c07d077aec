package invariants

import (
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

func (d *domain) checkGateWrite(old, pod *corev1.Pod) *check.Violation {
	wasOpen := check.PodIs(old, appnet.Gate)
	isOpen := check.PodIs(pod, appnet.Gate)
	subjects := []string{pod.Name, pod.Status.PodIP}
	switch {
	case wasOpen && !isOpen:
		return check.GateHonest.Violated(subjects, "the Lattice gate of pod %s was closed again, though True is final", pod.Name)
	case wasOpen || !isOpen || d.PassedHealthCheck(pod, d.Lattice.LastPass) || d.isUnchecked(pod):
		return nil
	case check.PodCondition(pod, appnet.Gate).Reason == "" && (!d.noRecentEdits() || !d.isServed(pod)):
		return nil // If no route or export leads to the pod, its readiness gate is set to True with an empty reason.
	default:
		return check.GateHonest.Violated(subjects, "the Lattice gate of pod %s was opened, but no check has found %s healthy since the pod got that address", pod.Name, pod.Status.PodIP)
	}
}

// isUnchecked reports whether a recent read can have shown a pod as a target that gets requests without health checks.
func (d *domain) isUnchecked(pod *corev1.Pod) bool {
	wasUnchecked := func(ip corev1.PodIP) bool { return d.uncheckedAt.Since(ip.IP, d.OldestRead()) }
	return slices.ContainsFunc(pod.Status.PodIPs, wasUnchecked) || d.statesOf(pod).Has(types.TargetStatusUnavailable)
}

// isServed reports whether an accepted route or an export leads to a pod.
func (d *domain) isServed(pod *corev1.Pod) bool {
	var desired []desiredGroup
	for _, e := range check.List[*v1alpha1.ServiceExport](d.Server, "ServiceExport") {
		more, _ := d.exportedGroups(e)
		desired = append(desired, more...)
	}
	for _, r := range d.allRoutes() {
		attached := len(d.attached(r)) > 0
		for _, ref := range d.usedBackends(r) {
			if want, isService := d.desiredGroupFor(r, ref); isService && attached && d.isAccepted(r) && !d.unservable(r) {
				desired = append(desired, want)
			}
		}
	}
	return slices.ContainsFunc(desired, func(want desiredGroup) bool { return check.Selects(want.service, pod) })
}

func (d *domain) isAccepted(r *route) bool {
	return slices.ContainsFunc(r.status.Parents, func(s gateway.RouteParentStatus) bool {
		return isLatticeEntry(s) && currentCondition(s.Conditions, "Accepted", r).Status == metav1.ConditionTrue
	})
}

// statesOf returns the states of a pod's targets in this cluster's target groups, except for draining targets.
func (d *domain) statesOf(pod *corev1.Pod) sets.Set[types.TargetStatus] {
	states := sets.New[types.TargetStatus]()
	for _, g := range d.Lattice.TargetGroups() {
		for _, t := range d.Lattice.Targets(g) {
			if check.HasAddress(pod, t.Address.Addr()) && d.sourceAt(*g.Arn) != "" {
				states.Insert(t.Status)
			}
		}
	}
	return states.Delete(types.TargetStatusDraining)
}

func (v *review) checkGate(pod *corev1.Pod) string {
	gate := check.PodCondition(pod, appnet.Gate)
	if !check.HasGate(pod, appnet.Gate) || gate.Status == corev1.ConditionTrue || pod.DeletionTimestamp != nil {
		return ""
	}
	routedServices := slices.ContainsFunc(check.List[*corev1.Service](v.Server, "Service"), func(s *corev1.Service) bool { return v.routedServices.Has(s.UID) && check.Selects(s, pod) })
	namespace := ptr.Deref(kube.Stored[*corev1.Namespace](v.Server, client.ObjectKey{Name: pod.Namespace}), corev1.Namespace{})
	reason := ""
	states := v.statesOf(pod)
	switch {
	case !routedServices && (gate.Status != "" || namespace.Labels[appnet.InjectLabel] == "enabled"):
		return "no route or export leads to it, but its gate has not been released"
	case states.Len() == 0 || gate.Reason == "TargetNotFound" && len(v.obstacles) > 0:
		return ""
	case states.Has(types.TargetStatusUnhealthy):
		reason = "Unhealthy"
	case states.Len() == 1 && states.Has(types.TargetStatusUnused):
		reason = "Unused"
	}
	if reason == "" || gate.Reason != reason {
		return fmt.Sprintf("its gate says %q (%s), but its targets are %v", gate.Status, gate.Reason, sets.List(states))
	}
	return ""
}
