package scenarios

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/library"
)

var _ = Describe("a scenario that is written out from its editable form", func() {
	rewritten := func(s *Scenario) (*Scenario, string) {
		GinkgoHelper()
		text, err := s.parsed.Editable().YAML()
		Expect(err).NotTo(HaveOccurred())
		again, err := Parse("nowhere/copy.yaml", []byte(text))
		Expect(err).NotTo(HaveOccurred(), text)
		return again[0], text
	}

	It("needs no other file, and plays the same", func() {
		all := []*Scenario{serving("rollout: {name: web}", "mark")}
		for _, name := range library.Names() {
			all = append(all, load(name))
		}
		for _, s := range all {
			again, _ := rewritten(s)
			Expect(again.seeded(3).TraceHash).To(Equal(s.seeded(3).TraceHash), s.Name)
		}
	})

	It("keeps texts that look like something else", func() {
		texts := []string{`"yes"`, `"on"`, `"1"`, `"1e3"`, `"null"`, `""`, `"a: b"`, `"- #"`, `"*"`, `"two\nlines "`, `" é\t"`, `"2030-01-01"`, `"0x1F"`, `"<<"`, `"~"`, `"="`}
		var data []string
		for i, text := range texts {
			data = append(data, string(rune('a'+i))+": "+text)
		}
		s := inline(`apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: yes, data: {"y": "n", ` + strings.Join(data, ", ") + "}}")
		again, text := rewritten(s)
		Expect(again.parsed.Steps[0].Apply.Items[0].Manifest.Object).To(Equal(s.parsed.Steps[0].Apply.Items[0].Manifest.Object), text)
	})
})

var _ = Describe("a lenient scenario", func() {
	lenient := func(steps ...string) Result {
		s := serving(steps...)
		s.parsed.Lenient = true
		return s.seeded(1)
	}

	It("skips what cannot be done, and waits where it would judge", func() {
		Expect(lenient("scale: {name: absent, replicas: 1}", "fault: {call: 'ec2:*', effect: error}", "expect: {kind: Target, count: 9, within: 1h}")).To(
			And(pass(), HaveField("SimulatedSeconds", BeNumerically(">", 3600))))
	})

	It("sends a write again that a webhook has failed", func() {
		result := lenient("controller: crash", "patch: {kind: TargetGroupBinding, with: {spec: {serviceRef: {port: 81}}}}")
		Expect(result).To(And(pass(), HaveField("Calls", HaveKey("elbv2:DeregisterTargets"))))
	})
})
