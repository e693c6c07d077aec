package scenarios

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/api/appnet"
)

var _ = DescribeTable("gate-poll-interval paces the reads for a closed gate",
	func(read string, setUp ...string) {
		steps := strings.Join(setUp, "\n- ") + `
- settle
- apply: {kind: App, name: web, labels: {app: web}, healthy: false}
- scale: {name: web, replicas: 4}
- wait: 2m
- mark
- wait: 2m
- expect: {kind: Call, where: {operation: ` + read + `}, count: {min: 7, max: 12}}
- apply: {kind: App, name: web, labels: {app: web}, healthy: true}
settings: {gate-poll-interval: 15s}`
		Expect(inline(steps).seeded(1)).To(pass())
	},
	Entry("of a target group", "DescribeTargetHealth", "apply: [{kind: TargetGroup, name: web}, binding.yaml]", "settle", "apply: pods.yaml"),
	Entry("of a Lattice group", "ListTargets", routed,
		"patch: {kind: Deployment, name: web, with: {spec: {template: {spec: {readinessGates: [{conditionType: "+string(appnet.Gate)+"}]}}}}}"),
	Entry("of a NEG", "ListNetworkEndpoints", "apply: [{kind: BackendService, name: edge, negs: [web]}, neg.yaml]"),
)
