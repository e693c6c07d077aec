package world

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/fakes/kube"
)

// changes counts what the controllers create and delete, by description, for an [Outcome].
type changes struct {
	all, forPods map[string]int
	// holders counts the pods that have had an address. Each pod accounts for one addition of the address to each group, and one removal.
	holders           map[netip.Addr]int
	membershipChanges map[membershipChange]int
	podsGone          int
}

func newChanges() changes {
	return changes{all: map[string]int{}, forPods: map[string]int{}, holders: map[netip.Addr]int{}, membershipChanges: map[membershipChange]int{}}
}

// A membershipChange is the addition of an address to a group, or its removal.
type membershipChange struct {
	what, group string
	member      netip.AddrPort
}

func (c *changes) count(m membershipChange) {
	c.all[m.what]++
	c.membershipChanges[m]++
	if c.membershipChanges[m] <= c.holders[m.member.Addr()] {
		c.forPods[m.what]++
	}
}

func (c *changes) countPod(change kube.Change) {
	pod, exists := change.New.(*corev1.Pod)
	old, existed := change.Old.(*corev1.Pod)
	if existed && !exists {
		c.podsGone++
	}
	if !exists || existed && slices.Equal(old.Status.PodIPs, pod.Status.PodIPs) {
		return
	}
	for _, held := range pod.Status.PodIPs {
		if address, err := netip.ParseAddr(held.IP); err == nil {
			c.holders[address]++
		}
	}
}

// CountChange counts one change by the controllers, such as "target groups created".
func (w *World) CountChange(what string) { w.changes.all[what]++ }

// CountMembershipChange counts the controllers' adding of an address to a load balancer's group, or their removing it.
func (w *World) CountMembershipChange(what, group string, member netip.AddrPort) {
	w.changes.count(membershipChange{what, group, member})
}

func (w *World) countObjectChanges(c kube.Change) {
	w.changes.countPod(c)
	switch {
	case !w.ByController() || w.isBookkeeping(c.Kind.Kind, c.Object()):
	case c.Old == nil:
		w.CountChange(c.Kind.Kind + " objects created")
	case c.Old.GetDeletionTimestamp() == nil && (c.New == nil || c.New.GetDeletionTimestamp() != nil):
		w.CountChange(c.Kind.Kind + " objects deleted")
	}
}
