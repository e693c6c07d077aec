package scenarios_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios"
	"github.com/towtank/towtank/scenarios/internal/timeline"
)

var _ = Describe("a timeline", func() {
	run := func(name string, opts scenarios.Options) scenarios.Result {
		loaded, err := scenarios.Load(name)
		Expect(err).NotTo(HaveOccurred())
		opts.Seed = 1
		return loaded[0].Run(context.Background(), opts)
	}
	decode := func(result scenarios.Result) (t timeline.Timeline) {
		data, err := json.Marshal(result.Timeline)
		Expect(err).NotTo(HaveOccurred())
		Expect(json.Unmarshal(data, &t)).To(Succeed())
		return t
	}
	record := func(name string) timeline.Timeline { return decode(run(name, scenarios.Options{Timeline: true})) }
	story := func(spans []timeline.Span) string {
		var states []string
		for _, s := range spans {
			states = append(states, s.State)
		}
		return strings.Join(slices.Compact(states), " > ")
	}
	stories := func(t timeline.Timeline) (all []string) {
		for _, l := range t.Lanes {
			if l.OfPod {
				all = append(all, "a pod's "+strings.Fields(l.Within)[0]+": "+story(l.Spans))
			} else {
				all = append(all, string(l.Kind)+": "+story(l.Spans))
			}
		}
		return all
	}

	It("changes no run, and has the whole trace", func() {
		for _, name := range []string{"three-fronts", "reused-address", "lost-machine", "unanswered-branch", "outside-changes"} {
			var trace strings.Builder
			plain, recorded := run(name, scenarios.Options{}), run(name, scenarios.Options{Timeline: true, Trace: &trace})
			Expect(plain.Timeline).To(BeNil())
			Expect(recorded.TraceHash).To(Equal(plain.TraceHash), name)
			t := decode(recorded)
			Expect(t.Lines).To(HaveLen(strings.Count(trace.String(), "\n")), name)
			for _, l := range t.Lanes {
				Expect(slices.ContainsFunc(l.Spans, func(s timeline.Span) bool { return s.To < s.From || s.To > t.End })).To(BeFalse(), "%s: %+v", name, l)
			}
		}
	})

	It("shows a target that is still routed to after its pod has stopped, for as long as the outage lasts", func() {
		result := run("prestop-gap", scenarios.Options{Timeline: true})
		t, outage := decode(result), result.Outages[0]
		Expect(stories(t)).To(ContainElements(
			"pod: pending > starting > serving, not ready > ready > terminating > ended",
			"a pod's elbv2: initial > healthy > still routed, draining > draining"))
		Expect(t.Lanes).To(ContainElement(HaveField("Spans", ContainElement(And(
			HaveField("Category", timeline.Leaving), HaveField("To", BeNumerically("~", 1000*(outage.StartSeconds+outage.DurationSeconds), 2)))))))
		Expect(t.Faults).To(ConsistOf(And(HaveField("State", "stale watch of EndpointSlice"), HaveField("To", t.Faults[0].From+60_000))))
		Expect(t.Lines).To(ContainElements(
			And(HaveField("Role", timeline.Step), HaveField("Text", "mark"), HaveField("At", BeNumerically("~", 1000*result.MarkSeconds, 1))),
			And(HaveField("Role", timeline.Write), HaveField("Text", HavePrefix("elbv2:DeregisterTargets"))),
			And(HaveField("Role", timeline.Read), HaveField("Text", HavePrefix("elbv2:DescribeTargetHealth"))),
			And(HaveField("Role", timeline.Error), HaveField("Text", HaveSuffix("-> NotFound")))))
	})

	DescribeTable("puts what belongs to a pod below it",
		func(name, want string) { Expect(stories(record(name))).To(ContainElement(MatchRegexp(want))) },
		Entry("a Lattice target", "route-rollout", `^a pod's lattice: .*healthy > draining$`),
		Entry("an endpoint of a NEG", "three-fronts", `^a pod's compute: attached > healthy`),
		Entry("a branch interface", "unanswered-branch", `^a pod's branch: available > in-use`),
	)

	It("shows when the controller was down", func() {
		loaded, err := scenarios.Parse("down.yaml", []byte("{apiVersion: towtank/v1, kind: Scenario, steps: [controller: crash, wait: 1m, controller: stop, wait: 1m]}"))
		Expect(err).NotTo(HaveOccurred())
		t := decode(loaded[0].Run(context.Background(), scenarios.Options{Timeline: true}))
		Expect(story(t.Controller)).To(Equal("running > crashed > running > stopped > running"))
	})
})
