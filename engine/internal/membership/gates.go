package membership

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// trackGate returns the stored state of a pod's readiness gate, which it creates if need be.
func (r *syncRun) trackGate(pod *corev1.Pod) *gateState {
	if r.gates[pod.UID] == nil {
		r.gates[pod.UID] = new(r.snapshot().gateOf(pod))
	}
	return r.gates[pod.UID]
}

// recordUnhealthyPods notes the gated pods whose members (their targets in the cloud) the last read did not show as healthy.
// If such a member turns healthy later, that health is not left over from an earlier pod at the address; see plan_gate.go.
func (r *syncRun) recordUnhealthyPods(listed map[Member]Health) {
	s := r.snapshot()
	for _, w := range r.desired.Wanted {
		state := listed[w.Member].State
		if state == Healthy || !s.managesGate(w) {
			continue
		}
		gate := r.trackGate(w.Pod)
		gate.unhealthyAt = r.readAt
		if state.Present() || !r.addressReused(w.Member) {
			gate.seenUnhealthy = w.Member
		}
	}
}

// updateGates reports the wanted members' health to their pods. A member that is not in the
// set is reported only if it is backing off, or is among the rejected; the others are yet to be added.
func (r *syncRun) updateGates(ctx context.Context, rejected sets.Set[Member]) error {
	s := r.snapshot()
	var patches []gatePatch
	stillWanted := make(map[types.UID]*gateState, len(r.gates))
	for _, w := range r.desired.Wanted {
		if w.Pod == nil || !HasGate(w.Pod, r.opts.Gate) || stillWanted[w.Pod.UID] != nil {
			continue
		}
		gate := r.trackGate(w.Pod)
		stillWanted[w.Pod.UID] = gate
		yetToBeAdded := !r.health(w.Member).State.Present() && !r.retries.refused(w.Member) && !rejected.Has(w.Member)
		if yetToBeAdded || !s.managesGate(w) {
			continue
		}
		next, err := r.nextGateCondition(ctx, s, w)
		if err != nil {
			return err
		}
		interimSince, skip := planInterim(s, w.Pod, next)
		gate.interimSince = interimSince
		patch, needed := newGatePatch(w.Pod, s.gateCondition(w.Pod), next, r.env.Timestamp())
		if needed && !skip {
			patch.shared = r.opts.MergeGate != nil
			patches = append(patches, patch)
		}
	}
	r.gates = stillWanted
	err := sendGatePatches(ctx, r.env, patches)
	for _, patch := range patches {
		if patch.done {
			r.recordGatePatch(patch)
		}
	}
	return err
}

func (r *syncRun) nextGateCondition(ctx context.Context, s snapshot, w Wanted) (next corev1.PodCondition, err error) {
	var detection time.Duration
	if proofOfHealth(s, w) == provenByTime {
		detection, err = r.remote.DetectionTime(ctx)
		if err != nil {
			return next, err
		}
	}
	next = planGate(s, w, detection)
	if r.opts.MergeGate != nil {
		next = r.opts.MergeGate(w.Pod, next)
	}
	return next, nil
}

// recordGatePatch remembers a write and, if it opened the gate, measures how long that took.
func (r *syncRun) recordGatePatch(patch gatePatch) {
	gate := r.gates[patch.pod.UID]
	gate.written = &patch.condition
	gate.writtenOver = patch.pod.ResourceVersion
	if !isTrue(gate.written) || gate.unhealthyAt.IsZero() {
		return
	}
	now := r.env.Clock.Now()
	metrics := r.opts.Metrics
	metrics.record(metrics.gateDelay, now.Sub(gate.unhealthyAt).Seconds())
	containers := Condition(patch.pod, corev1.ContainersReady)
	if isTrue(containers) && !containers.LastTransitionTime.IsZero() && !gate.opened {
		metrics.record(metrics.gateWait, max(now.Sub(containers.LastTransitionTime.Time), 0).Seconds())
	}
	gate.unhealthyAt = time.Time{}
	gate.opened = true
}
