package reports_test

import (
	"context"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/reports"
	"github.com/towtank/towtank/scenarios"
)

// recorded plays a scenario, with a timeline.
func recorded(loaded []*scenarios.Scenario, err error) scenarios.Result {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return loaded[0].Run(context.Background(), scenarios.Options{Seed: 1, Timeline: true})
}

var _ = Describe("the HTML report", func() {
	It("keeps users' text as text", func() {
		run := failed
		run.Name, run.Source, run.Notes = hostile, hostile, []string{hostile}
		run.Failures = []scenarios.Failure{{File: hostile, Message: hostile, Step: hostile, Details: []string{hostile}}}
		run.Outages = []scenarios.Outage{{Group: hostile}}
		for _, report := range []reports.Report{reports.New([]scenarios.Result{run, passed}), reports.OfRehearsal(rehearsed(hostile, run))} {
			Expect(render(report, reports.HTML)).To(And(
				ContainSubstring(`&lt;img src=x onerror=alert(1)&gt;\x1b[2J\u009b\u202e`), Not(MatchRegexp("<img|[\x1b\u009b\u202e]"))))
		}
	})

	It("of very many runs keeps those that failed, and says what it leaves out", func() {
		page := write(reports.HTML, append(slices.Repeat([]scenarios.Result{passed}, 20_000), failed)...)
		Expect(page).To(And(
			ContainSubstring("20000 passed, 1 failed"), ContainSubstring("no-leak: a target is left"),
			ContainSubstring("Left out: 19501 of 20001 runs, of which 0 failed"), ContainSubstring("Left out: the timelines of 500 runs")))
		Expect(len(page)).To(BeNumerically("<", 1<<20))
	})

	It("links a verdict to the worst outage since its run's mark", func() {
		run := recorded(scenarios.Load("draining"))
		run.MarkSeconds, run.Outages = 50, []scenarios.Outage{
			{StartSeconds: 1, DurationSeconds: 30, Share: 1, TotalSeconds: 30},
			{StartSeconds: 55, DurationSeconds: 10, Share: 1, TotalSeconds: 2},
			{StartSeconds: 70, DurationSeconds: 15, Share: 0.5, TotalSeconds: 7.5},
		}
		verdicts, _, _ := strings.Cut(render(reports.OfRehearsal(rehearsed("shop/web", run)), reports.HTML), "<article")
		Expect(verdicts).To(ContainSubstring(`<a href="#run-1_70.000_85.000"`))
	})

	It("leaves timelines out of the JSON report", func() {
		Expect(strings.ToLower(write(reports.JSON, recorded(scenarios.Load("draining"))))).NotTo(ContainSubstring("timeline"))
	})
})
