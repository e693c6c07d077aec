package rehearsal_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

// expectation matches the comments in which a case gives its outcome.
var expectation = regexp.MustCompile(`(?m)^# (want|says|never says): (.*)$`)

var _ = Describe("a whole set of manifests", func() {
	files, _ := filepath.Glob("testdata/pods/*.yaml") // The pattern is valid.
	for _, file := range files {
		It(filepath.Base(file), func() {
			text, err := os.ReadFile(file)
			Expect(err).NotTo(HaveOccurred())
			expectations := expectation.FindAllStringSubmatch(string(text), -1)
			Expect(expectations).NotTo(BeEmpty())
			outcome := rehearse(string(text), rehearsal.Options{})
			for _, e := range expectations {
				switch e[1] {
				case "says":
					Expect(findings(outcome)).To(ContainSubstring(e[2]))
				case "never says":
					Expect(findings(outcome)).NotTo(ContainSubstring(e[2]))
				default:
					drill, allowed, _ := strings.Cut(e[2], "=")
					Expect(outcome.Verdicts).To(ContainElement(And(
						HaveField("Drill", BeEquivalentTo(drill)),
						HaveField("Verdict", WithTransform(func(v rehearsal.Verdict) string { return string(v) }, BeElementOf(strings.Split(allowed, "|")))))))
				}
			}
		})
	}
})
