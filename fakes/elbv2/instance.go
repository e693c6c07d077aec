package elbv2

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// instanceStopped makes the target of a stopped or terminated instance unused. The API
// shows that at once, but the balancer routes by its checks, and goes on until they have failed.
func (f *Fake) instanceStopped(t *target) {
	wasHealthy, wait := t.State == types.TargetHealthStateEnumHealthy, f.untilUnhealthy(t)
	f.begin(t)
	if wasHealthy {
		t.undetected = f.kernel.Transition(wait, t.activity("failing checks of"), func() {
			f.startUnhealthyDelay(t)
			text := t.String() + " has failed its checks"
			if !t.unhealthyDelay.Pending() {
				text += ", and gets no more requests"
			}
			f.changed(t.group, text)
		})
	}
}

// untilUnhealthy returns how long a healthy target stays so if every further check fails.
func (f *Fake) untilUnhealthy(t *target) time.Duration {
	check := t.group.HealthCheck
	return f.untilCheck(t) + time.Duration(max(check.UnhealthyThreshold-t.streak-1, 0))*check.Interval
}
