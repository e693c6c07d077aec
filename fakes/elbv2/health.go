package elbv2

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/towtank/towtank/fakes/sim"
)

// Changed tells the fake that an instance, or whatever serves at an address, has changed.
func (f *Fake) Changed(id string) {
	for _, t := range f.byID[id] {
		switch stopped := t.Reason == types.TargetHealthReasonEnumInvalidState; {
		case !t.registered() || stopped != f.usable(t):
		case stopped:
			f.begin(t)
		default:
			f.instanceStopped(t)
		}
		f.refresh(t)
		if f.Blocked != nil || f.ChecksBlocked != nil {
			f.remeasure(t.group) // Another interface may have the address.
		}
		// Even if the result is the same, the address may now belong to another pod.
		f.scheduleCheck(t)
	}
}

// NodePortChanged tells the fake that what is behind a node port has changed.
func (f *Fake) NodePortChanged(port int32) {
	for _, t := range f.byNodePort[port] {
		before := t.passes()
		if f.refresh(t); before != t.passes() {
			f.scheduleCheck(t)
		}
	}
}

// LastPass returns when a check last found an address or instance healthy, as
// time since the start. While nothing changes there, further checks are not run.
func (f *Fake) LastPass(arn, id string) (at time.Duration, ever bool) {
	if h := f.past[arn]; h != nil {
		at, ever = h.passed[id]
	}
	return at, ever
}

func (f *Fake) refresh(t *target) {
	if reach := f.network.Reach(t.Key); reach != t.reach {
		t.reach = reach
		f.remeasure(t.group)
	}
}

// usable returns false only for an instance target that is not running.
func (f *Fake) usable(t *target) bool {
	if t.group.Type != types.TargetTypeEnumInstance {
		return true
	}
	_, running := f.network.Instance(t.group.VPC, t.ID)
	return running
}

// begin puts a registered target into the state initial, and schedules its first check.
func (f *Fake) begin(t *target) {
	g := t.group
	t.stopChecks()
	t.streak, t.wasHealthy = 0, false
	switch {
	case !f.usable(t):
		f.setState(t, types.TargetHealthStateEnumUnused, types.TargetHealthReasonEnumInvalidState)
		return
	case g.Balancer == NoBalancer:
		f.setState(t, types.TargetHealthStateEnumUnused, types.TargetHealthReasonEnumNotInUse)
		return
	}
	f.setState(t, types.TargetHealthStateEnumInitial, types.TargetHealthReasonEnumRegistrationInProgress)
	t.next = f.kernel.Transition(g.RegistrationDelay, t.activity("initial target"), func() {
		if g.HealthCheck.Disabled {
			f.setState(t, types.TargetHealthStateEnumUnavailable, types.TargetHealthReasonEnumHealthCheckDisabled)
			return
		}
		f.setState(t, types.TargetHealthStateEnumInitial, types.TargetHealthReasonEnumInitialHealthChecking)
		wait := f.firstCheck(g.HealthCheck)
		t.firstCheck = f.kernel.Elapsed() + wait
		f.checkAfter(t, wait)
	})
}

func (f *Fake) firstCheck(check HealthCheck) time.Duration {
	if check.FirstCheck != nil {
		return *check.FirstCheck
	}
	return f.kernel.Draw(sim.Range{Min: 1, Max: check.Interval})
}

// passes reports whether a check would pass now.
func (t *target) passes() bool {
	if t.checksBlocked {
		return false
	}
	if t.group.HealthCheck.OfNode {
		return !t.reach.Silent && !t.reach.Vacant
	}
	return t.reach.Served > 0
}

// checked reports whether the target is in a state in which it gets health checks.
func (t *target) checked() bool {
	return t.State == types.TargetHealthStateEnumHealthy || t.State == types.TargetHealthStateEnumUnhealthy ||
		t.State == types.TargetHealthStateEnumUnhealthyDraining || t.Reason == types.TargetHealthReasonEnumInitialHealthChecking
}

func (f *Fake) scheduleCheck(t *target) {
	if !t.checked() || t.next.Pending() {
		return
	}
	f.checkAfter(t, f.untilCheck(t))
}

func (f *Fake) untilCheck(t *target) time.Duration {
	wait := t.firstCheck - f.kernel.Elapsed()
	if interval := t.group.HealthCheck.Interval; wait <= 0 {
		wait = interval + wait%interval
	}
	return wait
}

func (f *Fake) checkAfter(t *target, wait time.Duration) {
	t.next = f.kernel.Transition(wait, t.activity("health check of"), func() { f.check(t) })
}

func (f *Fake) check(t *target) {
	passed := t.passes()
	if t.streak++; t.streak < t.checksToTurn(passed) {
		f.scheduleCheck(t)
		return
	}
	t.streak, t.wasHealthy = 0, t.wasHealthy || passed
	switch {
	case passed:
		t.group.past.passed[t.ID] = f.kernel.Elapsed()
		t.unhealthyDraining.Stop()
		t.unhealthyDelay.Stop()
		f.setState(t, types.TargetHealthStateEnumHealthy, "")
	case t.reach.Silent || t.checksBlocked:
		f.fail(t, types.TargetHealthReasonEnumTimeout)
	default:
		f.fail(t, types.TargetHealthReasonEnumFailedHealthChecks)
	}
}

// fail makes a target unhealthy. One that was healthy has connections, which its group may keep for a while.
func (f *Fake) fail(t *target, reason types.TargetHealthReasonEnum) {
	if t.State == types.TargetHealthStateEnumHealthy {
		f.startUnhealthyDelay(t)
	}
	if g := t.group; t.State == types.TargetHealthStateEnumHealthy && g.KeepUnhealthyConnections && g.UnhealthyDraining > 0 {
		t.unhealthyDraining = f.kernel.Transition(g.UnhealthyDraining, t.activity("draining of unhealthy target"), func() {
			f.setState(t, types.TargetHealthStateEnumUnhealthy, t.Reason)
		})
	}
	state := types.TargetHealthStateEnumUnhealthy
	if t.unhealthyDraining.Pending() {
		state = types.TargetHealthStateEnumUnhealthyDraining
	}
	f.setState(t, state, reason)
}

// startUnhealthyDelay keeps requests going to a healthy target that has just failed its checks.
func (f *Fake) startUnhealthyDelay(t *target) {
	if t.group.UnhealthyDelay == 0 {
		return
	}
	t.unhealthyDelay = f.kernel.Transition(t.group.UnhealthyDelay, t.activity("propagating failed checks of"), func() {
		f.changed(t.group, t.String()+" is no longer routed to as healthy")
	})
}

// checksToTurn returns how many checks in a row with that result change the target's state.
func (t *target) checksToTurn(passed bool) int {
	switch healthy := t.State == types.TargetHealthStateEnumHealthy; {
	case healthy == passed || t.State == types.TargetHealthStateEnumInitial:
		return 1
	case !t.wasHealthy && !t.group.HealthCheck.SlowRecovery: // A new target needs only one pass.
		return 1
	case passed:
		return t.group.HealthCheck.HealthyThreshold
	default:
		return t.group.HealthCheck.UnhealthyThreshold
	}
}
