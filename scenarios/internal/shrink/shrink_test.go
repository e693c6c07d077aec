package shrink_test

import (
	"regexp"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
	"github.com/towtank/towtank/scenarios/internal/shrink"
)

func TestShrink(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenarios/internal/shrink")
}

func scenarioOf(steps ...string) editable.Scenario {
	d := editable.Scenario{Seed: 99}
	for _, step := range steps {
		d.Steps = append(d.Steps, editable.Stepf("%s", step))
	}
	return d
}

func stepsOf(d editable.Scenario) string { return d.Node().Get("steps").String() }

// failsIf fails the candidates whose steps match a regular expression.
func failsIf(pattern string) func(editable.Scenario) shrink.Verdict {
	return func(d editable.Scenario) shrink.Verdict {
		if regexp.MustCompile(pattern).MatchString(stepsOf(d)) {
			return shrink.Fails
		}
		return shrink.Passes
	}
}

var _ = DescribeTable("shrinking keeps only what the failure needs",
	func(steps []string, needs, want string) {
		d := scenarioOf(steps...)
		before := stepsOf(d)
		Expect(stepsOf(shrink.Shrink(d, shrink.Options{Try: failsIf(needs)}))).To(Equal(want))
		Expect(stepsOf(d)).To(Equal(before), "the original must not change")
	},
	Entry("of the steps", []string{"settle", "controller: crash", "wait: 1s", "mark", "wait: 2s"}, "crash.*mark", "[{controller: crash}, mark]"),
	Entry("of an apply's items, and of a record's fields",
		[]string{"apply: [{kind: App, name: a}, {kind: NodeGroup, name: b, count: 9, zone: z}, {kind: App, name: c}]"}, "NodeGroup",
		"[{apply: [{kind: NodeGroup, name: b, count: 1}]}]"),
	Entry("of a fault", []string{"fault: {call: x, probability: 0.5, times: 7}"}, "fault", "[{fault: {call: x, times: 1}}]"),
	Entry("of the replicas", []string{"apply: [{apiVersion: apps/v1, spec: {replicas: 5}}]", "scale: {replicas: 8}"}, "apply.*scale",
		"[{apply: [{apiVersion: apps/v1, spec: {replicas: 1}}]}, {scale: {replicas: 1}}]"),
	Entry("of two waits", []string{"wait: 20s", "wait: 40s"}, "20s.*40s|1m0s", "[{wait: 1m0s}]"),
	Entry("of an expectation", []string{"expect: {kind: Pod}"}, "expect|settle", "[settle]"),
)

var _ = Describe("shrinking", func() {
	d := scenarioOf("mark", "wait: 1s", "controller: crash", "wait: 2s")

	It("can keep each wait with the action before it", func() {
		Expect(stepsOf(shrink.Shrink(d, shrink.Options{Try: failsIf("crash"), KeepWaits: true}))).To(Equal("[{controller: crash}, {wait: 2s}]"))
	})

	It("tries other seeds, and returns the one that fails", func() {
		small := shrink.Shrink(d, shrink.Options{Try: func(candidate editable.Scenario) shrink.Verdict {
			if candidate.Seed != 7 {
				return shrink.Passes
			}
			return failsIf("crash")(candidate)
		}})
		Expect(small).To(And(HaveField("Seed", uint64(7)), HaveField("Steps", HaveLen(1))))
	})

	It("tries no other seed for a candidate that does not load", func() {
		Expect(shrink.Shrink(d, shrink.Options{Try: func(candidate editable.Scenario) shrink.Verdict {
			Expect(candidate.Seed).To(Equal(d.Seed))
			return shrink.Invalid
		}})).To(Equal(d))
	})

	It("stops when it is told to give up", func() {
		tries := 0
		Expect(shrink.Shrink(d, shrink.Options{Try: func(editable.Scenario) shrink.Verdict {
			tries++
			return shrink.GiveUp
		}})).To(Equal(d))
		Expect(tries).To(Equal(1))
	})

	It("drops the settings and the leniency that the failure does not need", func() {
		lenient := d
		lenient.Lenient = true
		lenient.Settings = []document.Entry{{Key: "dry-run", Value: editable.Text("true")}}
		Expect(shrink.Shrink(lenient, shrink.Options{Try: failsIf("crash")})).To(And(HaveField("Lenient", false), HaveField("Settings", BeEmpty())))
	})
})
