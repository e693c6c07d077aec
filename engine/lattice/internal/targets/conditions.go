package targets

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/lattice/internal/api"
)

// gateConditions holds the condition that each target group reports for each of the pods whose readiness gates are closed.
// A pod has one gate however many groups it is in, and the gate opens when all groups that are in use agree.
type gateConditions struct {
	mu      sync.Mutex
	byGroup map[string]podConditions
}

type podConditions map[k8stypes.UID]corev1.PodCondition

func gateClosed(pod *corev1.Pod) bool {
	return pod != nil && membership.HasGate(pod, appnet.Gate) && !membership.ConditionTrue(pod, appnet.Gate)
}

func notRegistered() corev1.PodCondition {
	return corev1.PodCondition{Type: appnet.Gate, Status: corev1.ConditionFalse, Reason: api.GateNoTarget, Message: "The pod is not a target yet"}
}

// retain drops a group's conditions, except for the pods of its wanted targets (members) whose gates are still closed.
func (g *gateConditions) retain(group string, members []membership.Wanted) {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.byGroup[group]
	delete(g.byGroup, group)
	for _, m := range members {
		if gateClosed(m.Pod) && old[m.Pod.UID].Type != "" {
			g.put(group, m.Pod, old[m.Pod.UID])
		}
	}
}

// holdClosed keeps other groups from opening the gates of this group's pods before this group has read their health.
func (g *gateConditions) holdClosed(group string, members []membership.Wanted) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range members {
		if !gateClosed(m.Pod) {
			continue
		}
		if c := g.byGroup[group][m.Pod.UID]; c.Type == "" || c.Reason == api.GateUnused {
			g.put(group, m.Pod, notRegistered())
		}
	}
}

func (g *gateConditions) put(group string, pod *corev1.Pod, c corev1.PodCondition) {
	if g.byGroup[group] == nil {
		g.byGroup[group] = podConditions{}
	}
	g.byGroup[group][pod.UID] = c
}

// merge records one group's condition for a pod, and returns the one to write to the pod.
func (g *gateConditions) merge(group string, pod *corev1.Pod, c corev1.PodCondition) corev1.PodCondition {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.Status == corev1.ConditionUnknown {
		c = notRegistered()
	}
	g.put(group, pod, c)
	// AwaitingFreshCheck comes first. It says that the health may still be that of an earlier pod with
	// the same address, and a later process takes a closed gate with any other reason as proof that the health is this pod's.
	precedence := []string{membership.ReasonAwaitingFreshCheck, api.GateUnhealthy, api.GateNoTarget, api.GateInitial, api.GateHealthy, api.GateUnchecked, api.GateUnused}
	for _, conditions := range g.byGroup {
		if other, has := conditions[pod.UID]; has && slices.Index(precedence, other.Reason) < slices.Index(precedence, c.Reason) {
			c = other
		}
	}
	return c
}
