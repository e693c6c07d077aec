package membership

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// ReasonAwaitingFreshCheck keeps a gate closed while its member's health may
// have been earned by the previous holder of the pod's address.
const ReasonAwaitingFreshCheck = "AwaitingFreshCheck"

// A gatekeeper reports members' health to their pods' readiness gates.
type gatekeeper struct {
	env       engine.Env
	remote    Remote
	gate      corev1.PodConditionType
	share     func(*corev1.Pod, corev1.PodCondition) corev1.PodCondition
	metrics   Metrics
	inherited time.Time
	pods      map[types.UID]*gatedPod
	// added and interim are the reasons of [Options.Added] and [Options.Interim].
	added, interim string
}

type gatedPod struct {
	// fresh is the member whose health is known to be this pod's own.
	fresh Member
	// recorded is [recordedAt], when we first met the pod.
	recorded time.Time
	// unhealthyAt is when the last read began that showed its member not healthy.
	unhealthyAt time.Time
	// interimAt is when the first read began that showed the interim reason.
	interimAt time.Time
	opened    bool
	// written is our last write, and basis the version of the pod it was made
	// from. Until the cache moves past basis, written is the truth.
	written *corev1.PodCondition
	basis   string
}

func newGatekeeper(env engine.Env, remote Remote, opts Options) gatekeeper {
	return gatekeeper{
		env: env, remote: remote, gate: opts.Gate, share: opts.MergeGate, metrics: opts.Metrics, inherited: opts.TakenOverAt,
		pods: map[types.UID]*gatedPod{}, added: opts.AddedHealth.Reason, interim: opts.InterimReason,
	}
}

func (g *gatekeeper) guards(w Wanted) bool {
	return w.Pod != nil && HasGate(w.Pod, g.gate) && (g.share == nil || !isTrue(g.current(w.Pod)))
}

func (g *gatekeeper) memory(pod *corev1.Pod) *gatedPod {
	if g.pods[pod.UID] == nil {
		g.pods[pod.UID] = &gatedPod{recorded: recordedAt(pod, g.gate)}
	}
	return g.pods[pod.UID]
}

// current returns the pod's condition for the gate, or nil.
func (g *gatekeeper) current(pod *corev1.Pod) *corev1.PodCondition {
	if m := g.pods[pod.UID]; m != nil && m.written != nil && m.basis == pod.ResourceVersion {
		return m.written
	}
	return Condition(pod, g.gate)
}

// closed reports whether w has a gate that waits for news of its member.
func (g *gatekeeper) closed(w Wanted, state State) bool {
	return g.guards(w) && (state != Healthy || !isTrue(g.current(w.Pod)))
}

// witness notes the pods whose member a read found not healthy. The pods had
// their addresses before the read, so any health that follows is their own.
// For a reused address absence proves nothing: a later read may lag behind it.
func (g *gatekeeper) witness(wanted []Wanted, listed map[Member]Health, l *ledger, readAt time.Time) {
	for _, w := range wanted {
		state := listed[w.Member].State
		if !g.guards(w) || state == Healthy {
			continue
		}
		m := g.memory(w.Pod)
		if m.unhealthyAt = readAt; state.Present() || !l.reused(w.Member) {
			m.fresh = w.Member
		}
	}
}

func (g *gatekeeper) report(ctx context.Context, wanted []Wanted, l *ledger, readAt time.Time, denied map[Member]bool) error {
	var writes []gateWrite
	kept := make(map[types.UID]*gatedPod, len(g.pods))
	for _, w := range wanted {
		if w.Pod == nil || !HasGate(w.Pod, g.gate) || kept[w.Pod.UID] != nil {
			continue
		}
		if kept[w.Pod.UID] = g.memory(w.Pod); !g.guards(w) {
			continue
		}
		if !l.health(w.Member).State.Present() && l.refusals[w.Member] == nil && !denied[w.Member] {
			continue // Its turn is yet to come.
		}
		condition, err := g.condition(ctx, w, l, readAt)
		if err != nil {
			return err
		}
		if g.share != nil {
			condition = g.share(w.Pod, condition)
		}
		if !g.canWait(w.Pod, condition, readAt) {
			writes = appendWrite(writes, g.env, w.Pod, g.current(w.Pod), condition)
		}
	}
	g.pods = kept
	if g.share != nil {
		writes = lock(writes)
	}
	err := patchGates(ctx, g.env, writes)
	for _, w := range writes {
		if w.done {
			g.measure(w, kept[w.pod.UID])
			kept[w.pod.UID].written, kept[w.pod.UID].basis = new(w.condition), w.pod.ResourceVersion
		}
	}
	return err
}

// canWait reports whether a verdict says only that a new member has got further, and has not said so for long.
func (g *gatekeeper) canWait(pod *corev1.Pod, next corev1.PodCondition, readAt time.Time) bool {
	m, current := g.memory(pod), g.current(pod)
	if g.interim == "" || next.Reason != g.interim || current == nil || current.Reason != g.added {
		m.interimAt = time.Time{}
		return false
	}
	m.interimAt = reconciler.Earlier(m.interimAt, readAt)
	return readAt.Sub(m.interimAt) < interimWait
}

// measure records how long a gate took to open.
func (g *gatekeeper) measure(w gateWrite, m *gatedPod) {
	if !isTrue(&w.condition) || m.unhealthyAt.IsZero() {
		return
	}
	now := g.env.Clock.Now()
	g.metrics.record(g.metrics.gateDelay, now.Sub(m.unhealthyAt).Seconds())
	if containers := Condition(w.pod, corev1.ContainersReady); isTrue(containers) && !containers.LastTransitionTime.IsZero() && !m.opened {
		g.metrics.record(g.metrics.gateWait, max(now.Sub(containers.LastTransitionTime.Time), 0).Seconds())
	}
	m.unhealthyAt, m.opened = time.Time{}, true
}

func (g *gatekeeper) condition(ctx context.Context, w Wanted, l *ledger, readAt time.Time) (corev1.PodCondition, error) {
	health := l.health(w.Member)
	c := corev1.PodCondition{Type: g.gate, Status: corev1.ConditionFalse, Reason: health.Reason, Message: health.Message}
	switch health.State {
	case Unlisted, Draining: // It was refused.
		return corev1.PodCondition{Type: g.gate, Status: corev1.ConditionUnknown}, nil
	case Checking, Idle:
		return c, nil
	case Unchecked:
		c.Status = corev1.ConditionTrue
		return c, nil
	case Healthy:
	}
	earned, err := g.earned(ctx, w, l, readAt)
	if earned {
		c.Status = corev1.ConditionTrue
	} else {
		c.Reason = ReasonAwaitingFreshCheck
		c.Message = "The target is healthy, but perhaps by a check made before this pod had its address"
	}
	return c, err
}

// earned reports whether a healthy member has passed a check since its pod got
// the address.
func (g *gatekeeper) earned(ctx context.Context, w Wanted, l *ledger, readAt time.Time) (bool, error) {
	if isTrue(g.current(w.Pod)) {
		return true, nil
	}
	// A read may step back to health that has since been lost. What an earlier
	// process saw of that, this one knows only from the pod's record.
	m := g.memory(w.Pod)
	longRecorded := !m.recorded.IsZero() && readAt.After(m.recorded.Add(maxLag))
	if l.justFell(w.Member) || !longRecorded && readAt.Before(g.inherited.Add(maxLag)) {
		return false, nil
	}
	if witnessed := m.fresh == w.Member; witnessed || l.reused(w.Member) {
		// Reads that are known to lag may be showing the whole of an earlier life.
		return witnessed && (!l.reused(w.Member) || l.laggedAt.IsZero()), nil
	}
	containers := Condition(w.Pod, corev1.ContainersReady)
	if !m.recorded.IsZero() || containers == nil {
		return !m.recorded.IsZero(), nil
	}
	// Otherwise wait until failed checks would have shown.
	detection, err := g.remote.DetectionTime(ctx)
	return err == nil && readAt.After(containers.LastTransitionTime.Add(detection+maxLag)), err
}

// recordedAt returns when a pod's gate last said that its member was not healthy,
// or the zero time. That is a witness which survives our restart, if the gate
// closed after the containers last changed state: the pod had its address by then.
func recordedAt(pod *corev1.Pod, gate corev1.PodConditionType) time.Time {
	c, containers := Condition(pod, gate), Condition(pod, corev1.ContainersReady)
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
