package lattice

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/membership"
)

// A board holds each group's verdict on the pods whose gates are closed. A pod has
// one gate however many groups it is in, and that opens when all that are in use agree.
type board struct {
	mu       sync.Mutex
	verdicts map[string]map[k8stypes.UID]corev1.PodCondition // By the group's id.
}

func gateClosed(pod *corev1.Pod) bool {
	return pod != nil && membership.HasGate(pod, appnet.Gate) && !membership.ConditionTrue(pod, appnet.Gate)
}

// keep drops a group's verdicts on all but the pods that are still waiting.
func (b *board) keep(group string, members []membership.Wanted) {
	b.mu.Lock()
	defer b.mu.Unlock()
	earlier := b.verdicts[group]
	delete(b.verdicts, group)
	for _, w := range members {
		if gateClosed(w.Pod) && earlier[w.Pod.UID].Type != "" {
			b.put(group, w.Pod.UID, earlier[w.Pod.UID])
		}
	}
}

// expect holds the gates of a group's pods until it has given its verdict.
func (b *board) expect(group string, members []membership.Wanted) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, w := range members {
		if !gateClosed(w.Pod) {
			continue
		}
		if c := b.verdicts[group][w.Pod.UID]; c.Type == "" || c.Reason == gateUnused {
			b.put(group, w.Pod.UID, unregistered())
		}
	}
}

func unregistered() corev1.PodCondition {
	return corev1.PodCondition{Type: appnet.Gate, Status: corev1.ConditionFalse, Reason: gateNoTarget, Message: "The pod is not a target yet"}
}

func (b *board) put(group string, pod k8stypes.UID, c corev1.PodCondition) {
	if b.verdicts == nil {
		b.verdicts = map[string]map[k8stypes.UID]corev1.PodCondition{}
	}
	if b.verdicts[group] == nil {
		b.verdicts[group] = map[k8stypes.UID]corev1.PodCondition{}
	}
	b.verdicts[group][pod] = c
}

// share takes a group's verdict, and returns the one that counts.
func (b *board) share(group string, pod *corev1.Pod, own corev1.PodCondition) corev1.PodCondition {
	b.mu.Lock()
	defer b.mu.Unlock()
	if own.Status == corev1.ConditionUnknown {
		own = unregistered()
	}
	b.put(group, pod.UID, own)
	// Doubt about whose health it is goes first: a later process trusts any other closed gate as a witness.
	order := []string{membership.ReasonAwaitingFreshCheck, gateUnhealthy, gateNoTarget, gateInitial, gateHealthy, gateUnchecked, gateUnused}
	for _, verdicts := range b.verdicts {
		if c, has := verdicts[pod.UID]; has && slices.Index(order, c.Reason) < slices.Index(order, own.Reason) {
			own = c
		}
	}
	return own
}
