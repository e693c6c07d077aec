package targetgroup_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
)

const seeds = 5

// A story is a scenario, a step at a time. The invariants judge it too.
type story struct {
	settings string
	steps    []string
}

// shorthand stands for the longer phrases of a step.
var shorthand = strings.NewReplacer(
	"BINDING", "kind: TargetGroupBinding",
	"GATE", "type: target-health.elbv2.k8s.aws/web",
	"READY", `{status: {conditions: [{type: Ready, status: "True"}]}}`,
)

// bound starts with a binding of a group that has these extra fields.
func bound(group string) story {
	return story{}.then("apply: [{kind: TargetGroup, name: web, deregistrationDelay: 1m, "+group+"}, service.yaml, binding.yaml]", "settle")
}

// serving goes on to three pods, at rest.
func serving(group string) story { return bound(group).then("apply: pods.yaml", "settle", "mark") }

func (s story) then(steps ...string) story {
	s.steps = append(s.steps[:len(s.steps):len(s.steps)], steps...)
	return s
}

func (s story) with(settings string) story {
	s.settings = settings
	return s
}

func reportsReason(reason string) string {
	return `expect: {BINDING, where: {status: {conditions: [{type: Ready, status: "False", reason: ` + reason + `}]}}, within: 5s}`
}

func newBinding(name, spec string) string {
	return "apply: {apiVersion: elbv2.k8s.aws/v1beta1, BINDING, metadata: {name: " + name + "}, spec: {serviceRef: {name: web, port: http}, " + spec + "}}"
}

func (s story) run(seed uint64) scenarios.Result {
	GinkgoHelper()
	text := "apiVersion: towtank/v1\nkind: Scenario\nsettings: {" + s.settings + "}\nsteps:\n- " + strings.Join(s.steps, "\n- ")
	loaded, err := scenarios.Parse("testdata/story.yaml", []byte(shorthand.Replace(text)))
	Expect(err).NotTo(HaveOccurred())
	return loaded[0].Run(context.Background(), scenarios.Options{Seed: seed})
}

func holds(s story) {
	GinkgoHelper()
	for seed := range uint64(seeds) {
		result := s.run(seed)
		var explanation strings.Builder
		Expect(reports.New([]scenarios.Result{result}).Write(&explanation, reports.Text)).To(Succeed())
		Expect(result.Passed).To(BeTrue(), explanation.String())
	}
}

// refused expects the last step to fail with a message.
func refused(s story, message string) {
	GinkgoHelper()
	const linesBeforeSteps = 4
	Expect(s.run(1).Failures).To(HaveExactElements(And(
		HaveField("Line", linesBeforeSteps+len(s.steps)), HaveField("Message", ContainSubstring(message)))))
}
