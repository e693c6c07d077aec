package elbv2

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// A Key identifies a target within its group.
type Key struct {
	ID   string
	Port int32
}

func (k Key) String() string { return net.JoinHostPort(k.ID, strconv.Itoa(int(k.Port))) }

// Compare orders keys by id, then port.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.ID, other.ID), cmp.Compare(k.Port, other.Port))
}

// A Target is a target of a group, as the API shows it.
type Target struct {
	Key
	Zone   string
	State  types.TargetHealthStateEnum
	Reason types.TargetHealthReasonEnum
	// ServerID is set in groups of the protocols QUIC and TCP_QUIC.
	ServerID string
}

// Draining reports whether the target has been deregistered. One that is unhealthy.draining has not.
func (t Target) Draining() bool { return t.State == types.TargetHealthStateEnumDraining }

type target struct {
	Target // State is empty once the target is no longer listed.
	group  *group
	reach  Reach
	// next is the end of registration, the next check, or the end of draining.
	next *sim.Timer

	firstCheck time.Duration // Later checks follow at whole intervals.
	streak     int           // Checks in a row that contradict the state.
	wasHealthy bool
	// checksBlocked is the last answer of [Fake.ChecksBlocked].
	checksBlocked bool
	// unhealthyDraining ends the state unhealthy.draining.
	unhealthyDraining *sim.Timer
	// While undetected is pending, the instance is off but its checks have yet to fail.
	undetected *sim.Timer
	// While unhealthyDelay is pending, the target has failed its checks but is routed to as if it had not.
	unhealthyDelay *sim.Timer

	// While propagation is pending, the balancer routes as before deregistration.
	propagation *sim.Timer
	routedAs    traffic.Routing
}

func (t *target) listed() bool     { return t.State != "" }
func (t *target) registered() bool { return t.listed() && !t.Draining() }

// stopChecks drops whatever was to happen next to the target's state.
func (t *target) stopChecks() {
	t.next.Stop()
	t.unhealthyDraining.Stop()
	t.undetected.Stop()
}

func (t *target) activity(what string) sim.Activity {
	return sim.Activity{What: what, Subject: t.ID}
}

// Targets lists a group's targets in order, draining ones too.
func (f *Fake) Targets(arn string) []Target { return f.TargetsAt(arn, f.kernel.Elapsed()) }

// TargetsAt is [Fake.Targets] at a time since the start.
func (f *Fake) TargetsAt(arn string, at time.Duration) []Target {
	var all []Target
	if g := f.groups[arn]; g != nil && at == f.kernel.Elapsed() {
		all = make([]Target, 0, len(g.targets))
		for _, t := range g.targets {
			if t.listed() {
				all = append(all, t.Target)
			}
		}
	} else if h := f.past[arn]; h != nil {
		for _, states := range h.targets {
			if t, listed := states.At(at); listed {
				all = append(all, t)
			}
		}
	}
	slices.SortFunc(all, func(a, b Target) int { return a.Compare(b.Key) })
	return all
}

func (f *Fake) setState(t *target, state types.TargetHealthStateEnum, reason types.TargetHealthReasonEnum) {
	if t.State == state && t.Reason == reason {
		return
	}
	t.State, t.Reason = state, reason
	past := t.group.past.targets
	if past[t.Key] == nil {
		past[t.Key] = &sim.History[Target]{}
	}
	text := t.String() + " is " + cmp.Or(string(state), "gone")
	if reason != "" {
		text += " (" + string(reason) + ")"
	}
	if t.listed() {
		f.reached.Insert(state)
		past[t.Key].Set(f.kernel.Elapsed(), t.Target)
	} else {
		past[t.Key].Delete(f.kernel.Elapsed())
	}
	f.changed(t.group, text)
}

// register registers a target, and returns false if it was registered already.
func (f *Fake) register(g *group, given Target) bool {
	key := given.Key
	t := g.targets[key]
	if t == nil {
		t = &target{Target: Target{Key: key}, group: g, reach: f.network.Reach(key)}
		g.targets[key] = t
		f.byID[key.ID] = append(f.byID[key.ID], t)
		if g.Type == types.TargetTypeEnumInstance {
			f.byNodePort[key.Port] = append(f.byNodePort[key.Port], t)
		}
	} else if t.registered() {
		return false
	}
	t.Zone, t.ServerID, g.past.held[key.ID] = given.Zone, given.ServerID, true
	f.begin(t)
	return true
}

// deregister starts a target draining, and returns false if it was not registered.
func (f *Fake) deregister(g *group, key Key) bool {
	t := g.targets[key]
	if t == nil || !t.registered() {
		return false
	}
	t.routedAs = t.routingByState()
	t.propagation.Stop()
	t.propagation = f.kernel.Transition(g.PropagationDelay, t.activity("propagating deregistration of"), func() {
		t.unhealthyDelay.Stop()
		f.changed(g, key.String()+" gets no more requests")
		f.forgetIfGone(t)
	})

	f.setState(t, types.TargetHealthStateEnumDraining, types.TargetHealthReasonEnumDeregistrationInProgress)
	t.stopChecks()
	t.next = f.kernel.Transition(g.DeregistrationDelay, t.activity("draining target"), func() {
		f.setState(t, "", "")
		f.forgetIfGone(t)
	})
	return true
}

// RemoveTarget takes a target out at once, with no draining.
func (f *Fake) RemoveTarget(arn string, key Key) {
	if g := f.groups[arn]; g != nil && g.targets[key] != nil {
		t := g.targets[key]
		t.stopChecks()
		t.propagation.Stop()
		t.unhealthyDelay.Stop()
		f.setState(t, "", "")
		f.forgetIfGone(t)
	}
}

func (f *Fake) forgetIfGone(t *target) {
	if t.listed() || t.propagation.Pending() {
		return
	}
	delete(t.group.targets, t.Key)
	unfile(f.byID, t.ID, t)
	unfile(f.byNodePort, t.Port, t)
}

// unfile removes a target from an index.
func unfile[K comparable](index map[K][]*target, key K, t *target) {
	if index[key] = slices.DeleteFunc(index[key], func(other *target) bool { return other == t }); len(index[key]) == 0 {
		delete(index, key)
	}
}
