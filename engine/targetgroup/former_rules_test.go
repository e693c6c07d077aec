package targetgroup_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

var _ = Describe("a rule that an edit drops", func() {
	const (
		movePort = "patch: {kind: Service, with: {spec: {ports: [{name: http, port: 80, targetPort: 9090}]}}}"
		oldGone  = "expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 0"
	)
	before := unguarded("", "balancer: nlb").Then(admit("web", fromGroup+", "+fromBlock, "{port: 8080}"), "apply: pods.yaml", "settle", "wait: 3m", "mark")
	moveRule := admit("web", fromGroup+", "+fromBlock, "{port: 9090}")

	DescribeTable("outlives the targets on its port",
		func(steps ...string) {
			story.Holds(before.Then(steps...).Then("expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 1m}", "wait: 10m", oldGone+"}", noneBlocked))
		},
		Entry("if the Service changes first", movePort, moveRule),
		Entry("if the binding changes a moment sooner", moveRule, "wait: 2s", movePort),
		Entry("across a restart", movePort, moveRule, "wait: 10s", "controller: crash"),
		Entry("if the process dies before it has seen either", "fault: {watch: '*', effect: stale, for: 2s}", movePort, moveRule, "controller: crash"),
		Entry("while a new process cannot read the targets", movePort, moveRule, "wait: 10s",
			`fault: {call: "elbv2:DescribeTargetHealth", effect: error, for: 1m}`, "controller: crash"),
		Entry("if the binding is then deleted", movePort, moveRule, "wait: 10s", "delete: {BINDING}"),
	)

	// These look at the rules, not at outages: the simulated balancer sends from the present spec's sources,
	// which no spec has admitted to the old port.
	Describe("along with its source", func() {
		const fromOtherBlock = "{ipBlock: {cidr: 192.168.0.0/16}}"
		moveBoth := admit("web", fromOtherBlock, "{port: 9090}")

		DescribeTable("outlives the targets on its port",
			func(steps ...string) {
				story.Holds(before.Then(steps...).Then("expect: {kind: SecurityGroupRule, where: {fromPort: 8080}, count: 2, for: 2m}", "wait: 15m", oldGone+"}"))
			},
			Entry("in one process", movePort, moveBoth),
			Entry("across a restart", movePort, moveBoth, "wait: 10s", "controller: crash"),
			Entry("if no process saw the edit", "fault: {watch: '*', effect: stale, for: 2s}", movePort, moveBoth, "controller: crash"),
			Entry("while a new process cannot read the targets", movePort, moveBoth, "wait: 10s",
				`fault: {call: "elbv2:DescribeTargetHealth", effect: error, for: 1m}`, "controller: crash"),
			Entry("if the binding is deleted between two restarts", movePort, moveBoth, "wait: 10s", "controller: crash", "wait: 30s",
				"delete: {BINDING}", "expect: {BINDING, count: 0, within: 30s}", "controller: crash"),
			Entry("if the new spec names a port that the old targets do not serve on", movePort,
				admit("web", fromOtherBlock, "{port: 9090}, {port: admin}"), "wait: 10s", "controller: crash", "wait: 30s", moveBoth),
		)

		It("stays across a restart if it is for another port of the old targets, such as that of their health checks", func() {
			story.Holds(before.Then(admit("web", fromBlock, "{port: 8080}, {port: 8081}"), "settle", movePort, moveBoth, "wait: 10s", "controller: crash",
				"expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, count: 2, for: 2m}", "settle", rules(1, "")))
		})

		It("does not hold back the rules of other sources and ports after a restart", func() {
			story.Holds(before.Then(second("{ipBlock: {cidr: 172.16.0.0/16}}", "{port: 7070}")...).Then("settle", movePort, moveBoth, "wait: 10s", "controller: crash", "wait: 30s",
				admit("admin", fromOtherBlock, "{port: 7070}"), "expect: {kind: SecurityGroupRule, where: {source: 172.16.0.0/16}, count: 0, within: 5s}"))
		})
	})

	DescribeTable("goes within seconds", story.Holds,
		Entry("if the targets stay as they are", before.Then(moveRule, oldGone+", within: 5s}")),
		Entry("if it is one source of two, even during a rollout", before.Then("rollout: {name: web}", "wait: 1m", admit("web", fromGroup, "{port: 8080}"),
			"expect: {kind: SecurityGroupRule, where: {source: 10.0.0.0/16}, count: 0, within: 1s}")),
	)
})
