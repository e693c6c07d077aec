package reports_test

import (
	"encoding/json"
	"encoding/xml"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
)

var (
	passed = scenarios.Result{
		Name: "calm", Source: "calm", Seed: 1, Passed: true, SimulatedSeconds: 2100, WallSeconds: 0.004,
		Outages: []scenarios.Outage{{Group: "web", Cause: "deadTarget", StartSeconds: 40, DurationSeconds: 15.1, Share: 0.5, PeakSeconds: 3.6, TotalSeconds: 4.675}},
	}
	failed = scenarios.Result{
		Name: "<b>\x1b[31m", Source: "my tests/a.yaml", Seed: 7, SimulatedSeconds: 12, WallSeconds: 0.001,
		Failures: []scenarios.Failure{{
			File: "my tests/a.yaml", Line: 14, Step: "settle", Invariant: "no-leak", Message: "a target is left", AtSeconds: 12,
			Details: []string{"Target a"}, Trace: []string{"00:00:11.000  elbv2  a is healthy"},
		}},
	}
)

func write(format reports.Format, runs ...scenarios.Result) string {
	var b strings.Builder
	Expect(reports.New(runs).Write(&b, format)).To(Succeed())
	return b.String()
}

var _ = Describe("a report", func() {
	It("as text explains a failure, and keeps control characters off the terminal", func() {
		Expect(write(reports.Text, passed, failed)).To(Equal(`PASS  calm         seed 1      35m0s simulated in 4ms
      outage: web lost requests (deadTarget) from 40s for 15.1s: peak 50% for 3.6s, total 4.675s of all traffic
FAIL  <b>\x1b[31m  seed 7        12s simulated in 1ms
      my tests/a.yaml:14: invariant no-leak: a target is left
        at 12s, in: settle
        details:
          Target a
        trace:
          00:00:11.000  elbv2  a is healthy
      replay: towtank run 'my tests/a.yaml' --seed 7 --trace -


1 passed, 1 failed
`))
	})

	It("as text gives many seeds one line, and explains the first that failed", func() {
		first := failed
		first.Seed, first.Passed, first.Failures = 6, true, nil
		Expect(write(reports.Text, first, failed)).To(And(ContainSubstring("seeds 6-7"), ContainSubstring("failed on 1 of 2 seeds: 7"), ContainSubstring("--seed 7")))
	})

	It("as JSON reads back whole", func() {
		var report reports.Report
		Expect(json.Unmarshal([]byte(write(reports.JSON, passed, failed)), &report)).To(Succeed())
		Expect(report).To(Equal(reports.Report{Version: 1, Passed: false, Runs: []scenarios.Result{passed, failed}}))
	})

	It("as JUnit is well-formed, whatever the names", func() {
		var suites struct {
			Failures int `xml:"failures,attr"`
			Cases    []struct {
				Name    string `xml:"name,attr"`
				Failure string `xml:"failure"`
			} `xml:"testsuite>testcase"`
		}
		Expect(xml.Unmarshal([]byte(write(reports.JUnit, passed, failed)), &suites)).To(Succeed())
		Expect(suites.Failures).To(Equal(1))
		Expect(suites.Cases).To(HaveExactElements(
			And(HaveField("Name", "calm (seed 1)"), HaveField("Failure", "")),
			And(HaveField("Name", HavePrefix("<b>")), HaveField("Failure", ContainSubstring("replay: towtank run")))))
	})
})
