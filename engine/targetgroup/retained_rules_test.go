package targetgroup_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

var _ = Describe("the ConfigMap of retained rules", func() {
	const (
		recordKept = "expect: {kind: ConfigMap, name: towtank-retained-rules, namespace: kube-system, for: "
		recordGone = "expect: {kind: ConfigMap, count: 0, within: 5m}"
	)

	DescribeTable("goes only after its rules",
		func(steps ...string) {
			story.Holds(guarded("").Then("delete: {BINDING}", bindingGone).Then(steps...).Then(recordGone, rules(0, "fromPort: 8080")))
		},
		Entry("when the revoke is slow", `fault: {call: "ec2:RevokeSecurityGroupIngress", effect: delay, by: 10s}`),
		Entry("when it is refused for a time", `fault: {call: "ec2:RevokeSecurityGroupIngress", effect: error, code: UnauthorizedOperation, for: 3m}`, recordKept+"3m}"),
		Entry("when the group is shared, so that the rule is released first", putRule(1, label+",towtank/owners=b"), recordKept+"80s}"),
		Entry("when they end while no controller runs", "controller: stop", "wait: 2m", "controller: start"),
		Entry("when a new process cannot list the groups", `fault: {call: "ec2:DescribeSecurityGroups", effect: error, for: 4m}`, "controller: crash", recordKept+"4m}"),
	)

	It("does not wait for a rule that another binding needs", func() {
		story.Holds(guarded("").Then(second(fromGroup, "{port: 8080}")...).Then("settle", "delete: {BINDING, name: web}", bindingGone,
			recordKept+"25s}", "expect: {kind: ConfigMap, count: 0, within: 10s}", rules(1, "fromPort: 8080")))
	})
})
