package membership

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// Address reuse: the cloud reports the health of an address, and a readiness gate belongs to a pod.
//
//  1. Pod A has 10.0.1.7, and its member (its target in the cloud) is healthy.
//  2. A is deleted, and pod B gets the same address. Either the controller sees both changes at once
//     and leaves the member alone, or it removes the member and adds it again.
//  3. A read shows the member as healthy, because no check has failed yet, or because the read lags.
//  4. B's gate opens, and the rollout deletes the next old pod, although no check has reached B.
//
// So a gate opens only with proof that the health check reached its own pod. There are three proofs:
//
//   - A read showed the member not healthy after the pod had the address. To get that proof, a read comes
//     before each addition. If the member drained recently, its absence is no proof, because a later read
//     may lag behind that one; the set is then read again right after the addition.
//   - The gate's condition shows that an earlier process made such a read.
//   - The pod's containers have been ready for so long that failed checks would have shown.

// ReasonAwaitingFreshCheck keeps a gate closed while its member's health may
// be that of the previous pod with the same address.
const ReasonAwaitingFreshCheck = "AwaitingFreshCheck"

// interimWait is how long [Options.InterimReason] must last to be worth a write to the pod.
const interimWait = 15 * time.Second

// A gateState is what a set remembers about one pod's readiness gate.
type gateState struct {
	// seenUnhealthy is the member that a read has shown not healthy while this pod had its address.
	seenUnhealthy Member
	// recordedUnhealthyAt is what [recordedUnhealthyAt] returned when this process first saw the pod.
	recordedUnhealthyAt time.Time
	// interimSince is when the first read began that showed [Options.InterimReason].
	interimSince time.Time
	// written is our last write, and writtenOver the resourceVersion of the pod that it was made from.
	// Until the cache has a later version, written is the pod's real condition.
	written     *corev1.PodCondition
	writtenOver string
	// These are for metrics: when the last read began that showed the member not healthy, and whether the gate has opened.
	unhealthyAt time.Time
	opened      bool
}

// gateOf returns a copy of what is remembered about a pod's gate.
func (s snapshot) gateOf(pod *corev1.Pod) gateState {
	if gate := s.gates[pod.UID]; gate != nil {
		return *gate
	}
	return gateState{recordedUnhealthyAt: recordedUnhealthyAt(pod, s.opts.Gate)}
}

// gateCondition returns the pod's condition for the gate, or nil.
func (s snapshot) gateCondition(pod *corev1.Pod) *corev1.PodCondition {
	if gate := s.gates[pod.UID]; gate != nil && gate.written != nil && gate.writtenOver == pod.ResourceVersion {
		return gate.written
	}
	return Condition(pod, s.opts.Gate)
}

// managesGate reports whether a member's pod has the gate, and this set may still change it.
// A gate that several sets share stays open once it has opened.
func (s snapshot) managesGate(w Wanted) bool {
	return w.Pod != nil && HasGate(w.Pod, s.opts.Gate) && (s.opts.MergeGate == nil || !isTrue(s.gateCondition(w.Pod)))
}

// planGate returns the condition for the gate of a member's pod.
// It uses detection, the answer of [Remote.DetectionTime], only if [proofOfHealth] is provenByTime.
func planGate(s snapshot, w Wanted, detection time.Duration) corev1.PodCondition {
	health := s.health(w.Member)
	if !health.State.Present() { // Its addition was refused.
		return corev1.PodCondition{Type: s.opts.Gate, Status: corev1.ConditionUnknown}
	}
	proof := proofOfHealth(s, w)
	open := health.State == Unchecked || proof == proven
	if proof == provenByTime {
		readyAt := Condition(w.Pod, corev1.ContainersReady).LastTransitionTime
		open = s.readAt.After(readyAt.Add(detection + consistency.MaxReadLag))
	}
	c := corev1.PodCondition{Type: s.opts.Gate, Status: corev1.ConditionFalse, Reason: health.Reason, Message: health.Message}
	if open {
		c.Status = corev1.ConditionTrue
	} else if health.State == Healthy {
		c.Reason = ReasonAwaitingFreshCheck
		c.Message = "The target is healthy, but perhaps by a check made before this pod had its address"
	}
	return c
}

// A proof says whether a member has passed a check since its pod got the address.
type proof int

const (
	unproven proof = iota
	proven
	// provenByTime holds once the pod has been ready for long enough.
	provenByTime
)

func proofOfHealth(s snapshot, w Wanted) proof {
	if s.health(w.Member).State != Healthy {
		return unproven
	}
	gate := s.gateOf(w.Pod)
	recorded := !gate.recordedUnhealthyAt.IsZero()
	// Just after this process has taken over, its reads may lag behind a read that the previous process made,
	// unless the condition in which that process recorded its read is older than any lag.
	recordIsOld := recorded && s.readAt.After(gate.recordedUnhealthyAt.Add(consistency.MaxReadLag))
	mayLagBehindLastProcess := !recordIsOld && s.readAt.Before(s.opts.TakenOverAt.Add(consistency.MaxReadLag))
	seenUnhealthy := gate.seenUnhealthy == w.Member
	switch {
	case isTrue(s.gateCondition(w.Pod)):
		return proven
	case s.recentlyLostHealth(w.Member) || mayLagBehindLastProcess:
		return unproven
	case s.addressReused(w.Member) && (!seenUnhealthy || !s.staleReadAt.IsZero()):
		// Reads that are known to lag may be showing the previous pod, from its first check on.
		return unproven
	case seenUnhealthy || recorded:
		return proven
	case Condition(w.Pod, corev1.ContainersReady) == nil:
		return unproven
	default:
		return provenByTime
	}
}

// recordedUnhealthyAt returns when a pod's gate last said that its member was not healthy, or the zero time.
// It counts only a gate that closed after the containers last changed state, because the pod had its address by then.
func recordedUnhealthyAt(pod *corev1.Pod, gate corev1.PodConditionType) time.Time {
	c := Condition(pod, gate)
	containers := Condition(pod, corev1.ContainersReady)
	if c == nil || containers == nil || c.Status != corev1.ConditionFalse || c.Reason == ReasonAwaitingFreshCheck ||
		c.LastTransitionTime.Before(&containers.LastTransitionTime) {
		return time.Time{}
	}
	at := c.LastTransitionTime.Time
	if c.LastProbeTime.After(at) {
		at = c.LastProbeTime.Time
	}
	return at.Add(time.Second) // Timestamps are rounded down.
}

// planInterim reports whether a write can be skipped, because it only moves the gate on to [Options.InterimReason],
// which has not lasted long. It also returns the new value of [gateState.interimSince].
func planInterim(s snapshot, pod *corev1.Pod, next corev1.PodCondition) (since time.Time, skip bool) {
	current := s.gateCondition(pod)
	if next.Reason == "" || next.Reason != s.opts.InterimReason || current == nil || current.Reason != s.opts.AddedHealth.Reason {
		return time.Time{}, false
	}
	since = reconciler.Earlier(s.gateOf(pod).interimSince, s.readAt)
	return since, s.readAt.Sub(since) < interimWait
}
