package rehearsal_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

var _ = DescribeTable("a balancer that closes connections by itself", judged,
	Entry("an ALB with no deregistration delay", shop{container: sleeps(25), front: albWith("target-group-attributes: 'stickiness.enabled=true,deregistration_delay.timeout_seconds=0'")},
		allMarginal, "stickiness.enabled=true,deregistration_delay.timeout_seconds=7"),
	Entry("one whose delay outlasts a request", shop{container: sleeps(25), front: albWith(deregistration("5"))}, allSafe, ""),
	Entry("an NLB that terminates connections while it still opens new ones", shop{front: nothing, container: sleeps(305), pod: patient,
		service: nlbWith("ip", nlb+"target-group-attributes: 'deregistration_delay.timeout_seconds=10,deregistration_delay.connection_termination.enabled=true'", "")},
		allMarginal, "deregistration_delay.timeout_seconds=305"),
	Entry("an NLB whose nodes turn unhealthy with their pods", shop{front: nothing, spec: "minReadySeconds: 25, ", container: probe + sleeps(305), pod: patient,
		service: nlbWith("instance", "", "externalTrafficPolicy: Local"), known: rehearsal.Known{KeepAlive: between(0, 0), ProxyDelay: between(2, 2)}},
		allMarginal, "target_health_state.unhealthy.connection_termination.enabled=false"),
)
