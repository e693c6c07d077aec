package reports_test

import (
	"encoding/xml"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/rehearsal"
)

// hostile is text that a terminal, a browser or an XML reader would act on.
const (
	hostile        = "</script><img src=x onerror=alert(1)>\x1b[2J\u009b\u202e"
	hostileEscaped = `</script><img src=x onerror=alert(1)>\x1b[2J\u009b\u202e`
)

// rehearsed is an outcome whose rollout links to a run.
func rehearsed(name string, run scenarios.Result) rehearsal.Outcome {
	web := rehearsal.Subject{Workload: name, Kind: "Deployment", Place: rehearsal.Place{File: "app.yaml", Line: 3}}
	drops := rehearsal.Finding{
		Subject: web, Drill: rehearsal.Rollout, Verdict: rehearsal.Drops, Summary: "loses up to 33% of requests for 15 s", Run: run.Name,
		Loss:        rehearsal.Loss{LostSeconds: 15, Share: 0.33},
		Causes:      []rehearsal.Cause{{Place: rehearsal.Place{File: "app.yaml", Line: 14}, Message: "container server has no preStop hook"}},
		Assumptions: []rehearsal.Assumption{{Text: "propagation takes 5 to 20 s", Flag: "--propagation"}},
		Patch:       "kind: Deployment\nmetadata:\n  name: " + name + "\n",
	}
	allowed := drops
	allowed.Drill, allowed.Verdict, allowed.Passed, allowed.Run = rehearsal.ScaleIn, rehearsal.Marginal, true, ""
	allowed.Summary = "loses up to 50% of requests for 10 s in the worst case that was played; safe if propagation is under 10 s"
	return rehearsal.Outcome{
		Verdicts: []rehearsal.Finding{drops, allowed, {Subject: web, Drill: rehearsal.Drain, Verdict: rehearsal.Safe, Passed: true, Summary: "loses nothing"}},
		Mishaps:  []rehearsal.Mishap{{Subject: web, Drill: rehearsal.LostNode, Summary: "loses requests for 30 s"}},
		Notes:    []string{"a Job was skipped"}, NotModelled: []string{"requests in flight"}, Runs: []scenarios.Result{run},
	}
}

func render(report reports.Report, format reports.Format) string {
	GinkgoHelper()
	var b strings.Builder
	Expect(report.Write(&b, format)).To(Succeed())
	return b.String()
}

func readBack(report reports.Report) reports.Report {
	GinkgoHelper()
	read, err := reports.Read(strings.NewReader(render(report, reports.JSON)))
	Expect(err).NotTo(HaveOccurred())
	return read
}

var _ = Describe("the report of a rehearsal", func() {
	report, empty := reports.OfRehearsal(rehearsed("shop/web", passed)), reports.OfRehearsal(rehearsal.Outcome{})
	safe := reports.OfRehearsal(rehearsal.Outcome{Verdicts: report.Verdicts[1:], Runs: []scenarios.Result{failed}})

	It("passes by its verdicts alone, and only if it has some", func() {
		Expect([]bool{safe.Passed, report.Passed, empty.Passed}).To(Equal([]bool{true, false, false}))
		Expect(render(empty, reports.Text)).To(Equal("There was nothing to rehearse, which is not a pass.\n"))
		Expect(render(empty, reports.JUnit)).To(ContainSubstring(`tests="1" failures="1"`))
	})

	It("as text says each thing once, and leaves the patch ready to copy", func() {
		Expect(render(report, reports.Text)).To(Equal(`Deployment shop/web  app.yaml:3
  drops               rollout   loses up to 33% of requests for 15 s
  marginal (allowed)  scale-in  loses up to 50% of requests for 10 s in the worst case that was
                                played; safe if propagation is under 10 s
  safe                drain     loses nothing
  Causes:
    - app.yaml:14: container server has no preStop hook
  Measured, not judged:
    - lost-node: loses requests for 30 s
  Assumed:
    - propagation takes 5 to 20 s (--propagation)
  With this patch, a re-run of rollout and scale-in was safe:
---
kind: Deployment
metadata:
  name: shop/web
---

Notes:
  - a Job was skipped
Not modelled:
  - requests in flight

1 workload: 1 safe, 1 marginal, 1 drops; 2 passed, 1 failed
`))
	})

	It("as JUnit has a case for each workload and drill", func() {
		var suites struct {
			Cases []struct {
				Name    string `xml:"name,attr"`
				Failure string `xml:"failure"`
			} `xml:"testsuite>testcase"`
		}
		Expect(xml.Unmarshal([]byte(render(report, reports.JUnit)), &suites)).To(Succeed())
		Expect(suites.Cases).To(HaveExactElements(
			And(HaveField("Name", "shop/web rollout"), HaveField("Failure", And(ContainSubstring("app.yaml:14"), ContainSubstring("---\nkind: Deployment")))),
			And(HaveField("Name", "shop/web scale-in"), HaveField("Failure", "")),
			And(HaveField("Name", "shop/web drain"), HaveField("Failure", ""))))
	})

	It("as JSON reads back whole, also when it is empty", func() {
		Expect(readBack(report)).To(Equal(report))
		Expect(readBack(empty)).To(Equal(empty))
	})

	It("merges with its like, and no pass hides one that had nothing to rehearse", func() {
		merged, err := reports.Merge([]reports.Report{readBack(report), readBack(report)})
		Expect(err).NotTo(HaveOccurred())
		Expect(merged).To(And(HaveField("Runs", HaveLen(2)), HaveField("Mishaps", HaveLen(2)), HaveField("Notes", report.Notes)))
		Expect(render(merged, reports.Text)).To(HaveSuffix("2 workloads: 2 safe, 2 marginal, 2 drops; 4 passed, 2 failed\n"))

		Expect(reports.Merge([]reports.Report{safe, safe})).To(HaveField("Passed", true))
		Expect(reports.Merge([]reports.Report{safe, readBack(empty)})).To(And(
			HaveField("Passed", false), HaveField("Notes", ConsistOf(HavePrefix("report 2 of 2 had nothing")))))
		Expect(reports.Merge([]reports.Report{safe, reports.New(nil)})).Error().To(MatchError(ContainSubstring("each kind by itself")))
	})

	It("keeps users' text as text", func() {
		outcome := rehearsed(hostile, passed)
		outcome.Notes, outcome.Verdicts[0].Summary, outcome.Verdicts[0].Causes[0].File = []string{hostile}, hostile, hostile
		Expect(render(reports.OfRehearsal(outcome), reports.Text)).To(ContainSubstring("Deployment " + hostileEscaped))
		for _, format := range []reports.Format{reports.Text, reports.JUnit} {
			Expect(render(reports.OfRehearsal(outcome), format)).NotTo(MatchRegexp("[\x1b\u009b\u202e\ufffd]"), "%s", format)
		}
	})
})
