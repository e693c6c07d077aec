package targetgroup_test

import (
	"strings"

	"github.com/towtank/towtank/engine/internal/story"
)

// begin has shorthand for the longer phrases of a step.
var begin = story.New(strings.NewReplacer(
	"BINDING", "kind: TargetGroupBinding",
	"GATE", "type: target-health.elbv2.k8s.aws/web",
	"READY", `{status: {conditions: [{type: Ready, status: "True"}]}}`,
))

// bound starts with a binding of a group that has these extra fields.
func bound(group string) story.Story {
	return begin.Then("apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m, "+group+"}, service.yaml, binding.yaml]", "settle")
}

// serving goes on to three pods, at rest.
func serving(group string) story.Story {
	return bound(group).Then("apply: pods.yaml", "settle", "mark")
}

func reportsReason(reason string) string {
	return `expect: {BINDING, where: {status: {conditions: [{type: Ready, status: "False", reason: ` + reason + `}]}}, within: 5s}`
}

func newBinding(name, spec string) string {
	return "apply: {apiVersion: elbv2.k8s.aws/v1beta1, BINDING, metadata: {name: " + name + "}, spec: {serviceRef: {name: web, port: http}, " + spec + "}}"
}
