package membership

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// gated wants a member whose pod has the gate, and whose containers have been ready for a time.
func gated(m Member, readyFor time.Duration, conditions ...corev1.PodCondition) fact {
	ready := corev1.PodCondition{Type: corev1.ContainersReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(ago(readyFor))}
	return func(s *snapshot) {
		s.desired.Wanted = append(s.desired.Wanted, Wanted{Member: m, Pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: "pod"},
			Spec:       corev1.PodSpec{ReadinessGates: []corev1.PodReadinessGate{{ConditionType: "gate"}}},
			Status:     corev1.PodStatus{Conditions: append(conditions, ready)},
		}})
	}
}

func gateSays(status corev1.ConditionStatus, reason string, since time.Duration) corev1.PodCondition {
	return corev1.PodCondition{Type: "gate", Status: status, Reason: reason, LastTransitionTime: metav1.NewTime(ago(since))}
}

func seenUnhealthy(s *snapshot) { s.gates["pod"] = &gateState{seenUnhealthy: fresh} }
func justDrained(s *snapshot)   { s.drainingAt[fresh] = ago(time.Minute) }
func justTakenOver(s *snapshot) { s.opts.TakenOverAt = ago(time.Second) }

func plannedGate(s snapshot) corev1.PodCondition {
	const detection = 30 * time.Second
	return pure(s, func(s snapshot) corev1.PodCondition { return planGate(s, s.desired.Wanted[0], detection) })
}

var _ = DescribeTable("the gate of a member that is not healthy",
	func(state State, want corev1.ConditionStatus) {
		Expect(plannedGate(given(gated(fresh, time.Hour), has(fresh, state))).Status).To(Equal(want))
	},
	Entry("is closed while it is checked", Checking, corev1.ConditionFalse),
	Entry("is closed while it is idle", Idle, corev1.ConditionFalse),
	Entry("opens if there are no checks", Unchecked, corev1.ConditionTrue),
	Entry("is unknown if it was not added", Unlisted, corev1.ConditionUnknown),
)

var _ = DescribeTable("the gate of a healthy member",
	func(opens bool, facts ...fact) {
		c := plannedGate(given(append(facts, has(fresh, Healthy))...))
		if opens {
			Expect(c.Status).To(Equal(corev1.ConditionTrue))
		} else {
			Expect(c).To(And(HaveField("Status", corev1.ConditionFalse), HaveField("Reason", ReasonAwaitingFreshCheck)))
		}
	},
	Entry("stays closed without proof that the health is its pod's", false, gated(fresh, time.Second)),
	Entry("opens if a read showed it unhealthy first", true, gated(fresh, time.Second), fact(seenUnhealthy)),
	Entry("opens once failed checks would have shown", true, gated(fresh, 51*time.Second)),
	Entry("does not open a moment sooner", false, gated(fresh, 50*time.Second)),
	Entry("opens if its condition records such a read", true, gated(fresh, 9*time.Second, gateSays(corev1.ConditionFalse, "Initial", 5*time.Second))),
	Entry("ignores a record from before the containers were ready", false, gated(fresh, time.Second, gateSays(corev1.ConditionFalse, "Initial", 5*time.Second))),
	Entry("does not take its own wait for a record", false, gated(fresh, 9*time.Second, gateSays(corev1.ConditionFalse, ReasonAwaitingFreshCheck, 5*time.Second))),
	Entry("stays open", true, gated(fresh, time.Second, gateSays(corev1.ConditionTrue, "", 0)), fact(justDrained)),
	Entry("stays closed just after it lost its health", false, gated(fresh, time.Hour), fact(seenUnhealthy), justLostHealth(fresh)),
	Entry("stays closed just after a takeover", false, gated(fresh, time.Hour), fact(justTakenOver)),
	Entry("opens then, on a record older than any lag", true, gated(fresh, time.Hour, gateSays(corev1.ConditionFalse, "Initial", time.Minute)), fact(justTakenOver)),
	Entry("does not open by time for a reused address", false, gated(fresh, time.Hour), fact(justDrained)),
	Entry("opens for a reused address that was seen unhealthy", true, gated(fresh, time.Second), fact(justDrained), fact(seenUnhealthy)),
	Entry("does not, if reads are known to lag", false, gated(fresh, time.Second), fact(justDrained), fact(seenUnhealthy),
		fact(func(s *snapshot) { s.staleReadAt = epoch })),
)

var _ = DescribeTable("the write of a gate's next reason",
	func(current, next string, lasted time.Duration, skipped bool) {
		s := given(gated(fresh, time.Hour, gateSays(corev1.ConditionFalse, current, 0)))
		s.opts.AddedHealth.Reason = "Registering"
		s.opts.InterimReason = "Initial"
		s.gates["pod"] = &gateState{interimSince: ago(lasted)}
		_, skip := planInterim(s, s.desired.Wanted[0].Pod, gateSays(corev1.ConditionFalse, next, 0))
		Expect(skip).To(Equal(skipped))
	},
	Entry("is skipped for the interim reason", "Registering", "Initial", time.Second, true),
	Entry("is made once that has lasted", "Registering", "Initial", 15*time.Second, false),
	Entry("is made for any other reason", "Registering", "Timeout", time.Second, false),
	Entry("is made after any other reason", "Timeout", "Initial", time.Second, false),
)
