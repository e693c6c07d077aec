package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/towtank/towtank/fakes/traffic"
)

// An evaluation is the verdict on a [Drill] (a simulated rollout, scale-in or drain), with the results that show it.
type evaluation struct {
	verdict   Verdict
	summary   string
	breakEven string
	// worst is nil if nothing was run. best is set only if some cases are safe and some are not.
	worst, best *caseResult
}

// evaluate runs a drill with every combination of the unknown factors, and gives the verdict.
func (t testedWorkload) evaluate(ctx context.Context) evaluation {
	if why := t.unsupported(); why != "" {
		return evaluation{verdict: NotRehearsed, summary: why}
	}
	results := t.run(ctx, t.cases())
	timingsAlike := t.timingsAlike()
	quick := filtered(results, func(one caseResult) bool { return one.high(unreadable) })
	slow := filtered(results, func(one caseResult) bool { return !one.high(unreadable) })
	worst := slices.MaxFunc(results, func(a, b caseResult) int {
		return cmp.Or(cmp.Compare(a.TotalSeconds, b.TotalSeconds), cmp.Compare(pick(a.lost, 1, 0), pick(b.lost, 1, 0)))
	})
	e := evaluation{verdict: t.verdictOf(quick), worst: &worst}
	if i := slices.IndexFunc(results, func(one caseResult) bool { return one.safe() && timingsAlike(one.combination) }); i >= 0 && worst.lost {
		e.best = &results[i]
	}
	// An unfinished drill that lost nothing does not show that the rest of it would lose nothing.
	if i := slices.IndexFunc(results, func(one caseResult) bool { return !one.lost && one.incomplete != "" }); i >= 0 {
		return evaluation{verdict: NotRehearsed, summary: results[i].incomplete, worst: &results[i]}
	}
	switch {
	case len(slow) > 0 && t.verdictOf(slow) != e.verdict:
		e.summary = fmt.Sprintf("%s if %s, but %s if %s; at worst %s", e.verdict, t.describeUncertainties(true), t.verdictOf(slow), t.describeUncertainties(false), worst.inWords())
		e.verdict = Unknown
	case e.verdict == Safe:
		e.summary = "no request is lost"
	case e.verdict == Drops:
		e.summary = worst.inWords()
	default:
		e.breakEven = "safe if " + t.breakEven(ctx, quick)
		e.summary = "at worst " + worst.inWords() + "; " + e.breakEven
	}
	return t.withResets(e)
}

// verdictOf returns [Safe] if every case is safe. [Marginal] needs a safe case whose timings are all low or all high:
// a case that is safe only because one timing is slow while the others are quick does not count.
func (t testedWorkload) verdictOf(results []caseResult) Verdict {
	timingsAlike := t.timingsAlike()
	switch {
	case every(results, caseResult.safe):
		return Safe
	case slices.ContainsFunc(results, func(one caseResult) bool { return one.safe() && timingsAlike(one.combination) }):
		return Marginal
	default:
		return Drops
	}
}

func (l Loss) inWords() string {
	lasting := inWords(seconds(l.LostSeconds))
	total := inWords(seconds(l.TotalSeconds))
	peak := inWords(seconds(l.PeakSeconds))
	if peak == lasting {
		return fmt.Sprintf("%s of requests fail for %s (%s of all traffic in total)", traffic.Percent(l.Share), lasting, total)
	}
	return fmt.Sprintf("some requests fail for %s, with a peak of %s for %s (%s of all traffic in total)", lasting, traffic.Percent(l.Share), peak, total)
}

// describeUncertainties describes the case in which every time that the manifests do not show is short, or else is long.
func (t testedWorkload) describeUncertainties(short bool) string {
	uncertainties := t.uncertainties()
	if len(uncertainties) > 1 && !short {
		return "none of that is so"
	}
	var words []string
	for _, d := range uncertainties {
		words = append(words, pick(short, d.Short, d.Long))
	}
	return strings.Join(words, " and ")
}

func seconds(s float64) time.Duration { return time.Duration(math.Round(s*1000)) * time.Millisecond }

// A condition is a factor with one of its two values.
type condition struct {
	factor factor
	high   bool
}

// sufficientConditions returns the fewest conditions under which all results are safe. Among sets of equal size, it prefers
// other factors to timings, and low values to high ones.
func sufficientConditions(t testedWorkload, results []caseResult) []condition {
	var varying []factor
	for f := range unreadable {
		if t.varies(f) {
			varying = append(varying, f)
		}
	}
	var search func(chosen []condition, rest []factor, left []caseResult, more int) []condition
	search = func(chosen []condition, rest []factor, left []caseResult, more int) []condition {
		if more == 0 {
			return pick(every(left, caseResult.safe), chosen, nil)
		}
		for i, f := range rest {
			for _, high := range []bool{false, true} {
				meeting := filtered(left, func(one caseResult) bool { return one.high(f) == high })
				if found := search(append(slices.Clone(chosen), condition{f, high}), rest[i+1:], meeting, more-1); found != nil {
					return found
				}
			}
		}
		return nil
	}
	for size := 1; ; size++ { // With every factor chosen, only one result is left, and one is safe.
		if found := search(nil, varying, results, size); found != nil {
			return found
		}
	}
}

// breakEven says when a marginal drill is safe. It finds each timing's limit to the second, or to a tenth for a short timing.
func (t testedWorkload) breakEven(ctx context.Context, results []caseResult) string {
	conditions := sufficientConditions(t, results)
	var cases []combination
	var routes []route
	for _, one := range results {
		if every(conditions, func(c condition) bool { return one.high(c.factor) == c.high }) {
			cases = append(cases, one.combination)
			routes = append(routes, t.routesIn(one.combination)...)
		}
	}
	pinned := t // Each timing stays at its limit while the next one's is searched for.
	words := make([]string, len(conditions))
	for i, c := range conditions {
		if !c.factor.isTiming() {
			words[i] = t.testCase(cases[0]).describeCondition(c)
			continue
		}
		span, _ := t.timingRange(c.factor, routes)
		long := c.factor.isLong(c.high)
		safe, unsafe := span.end(long), span.end(!long)
		step := pick(span.High < 5*time.Second, 100*time.Millisecond, time.Second)
		for (unsafe - safe).Abs() > step {
			middle := ((safe + unsafe) / 2).Round(step)
			*pinned.known.of(c.factor) = new(exactly(middle))
			if pinned.allSafe(ctx, cases) {
				safe = middle
			} else {
				unsafe = middle
			}
		}
		*pinned.known.of(c.factor) = new(exactly(safe))
		words[i] = factorTexts[c.factor].name + pick(long, " is at least "+inWords(safe), " is under "+inWords(unsafe))
	}
	return strings.Join(words, " and ")
}

// describeCondition puts a condition that is not a timing into words.
func (tc testCase) describeCondition(c condition) string {
	switch c.factor {
	case balancer:
		return "the balancer is an " + pick(c.high, "NLB", "ALB")
	case targetType:
		return "the target type is " + string(pick(c.high, IP, Instance))
	case gates:
		return "the namespace injects " + pick(c.high, "no ", "") + "readiness gates"
	case peers:
		return tc.namesOfOthers() + pick(c.high, " does not serve", " serves throughout")
	case provider:
		return "the controller is " + pick(c.high, "", "not ") + "EKS Auto Mode's"
	case connections:
		return pick(c.high, "no connection stays", "connections stay") + " open while a proxy waits for them to end"
	case eviction:
		return "its pod is " + pick(c.high, "not ", "") + "evicted before the node is terminated"
	case unreadable:
		return tc.describeUncertainties(c.high)
	default:
		i := slices.IndexFunc(tc.routes, func(r route) bool { return tc.hasPossiblyNeeded(&r.TargetGroup) })
		return "requests need " + pick(c.high, "", "only ") + "container " + tc.decidingContainer(tc.Workload, &tc.routes[i].TargetGroup).Name
	}
}

func (t testedWorkload) namesOfOthers() string {
	var names []string
	for _, w := range t.otherBackends() {
		names = append(names, string(w.Kind)+" "+w.Object.GetName())
	}
	return strings.Join(names, " with ")
}

// description says which combination a scenario runs.
func (tc testCase) description() string {
	var parts []string
	for f := range factorCount {
		if span, matters := tc.timingRange(f, tc.routes); tc.varies(f) && !f.isTiming() {
			parts = append(parts, tc.describeCondition(condition{f, tc.high(f)}))
		} else if f.isTiming() && matters {
			parts = append(parts, factorTexts[f].name+" is "+inWords(span.end(f.isLong(tc.high(f)))))
		}
	}
	return fmt.Sprintf("The %s drill of %s %s, where %s.", tc.drill, tc.Kind, tc.Object.GetName(), strings.Join(parts, ", "))
}
