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
	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// A judgement is a verdict, with the trials that show it.
type judgement struct {
	verdict   Verdict
	summary   string
	breakEven string
	// worst is nil if nothing was played, and best unless some cases are safe and some are not.
	worst, best *trial
}

func (p *player) judge(ctx context.Context, t troupe) judgement {
	if why := t.obstacle(); why != "" {
		return judgement{verdict: NotRehearsed, summary: why}
	}
	trials := p.play(ctx, t, t.cases())
	atAnEnd := t.atAnEnd()
	quick := filtered(trials, func(one trial) bool { return one.high(unread) })
	slow := filtered(trials, func(one trial) bool { return !one.high(unread) })
	worst := slices.MaxFunc(trials, func(a, b trial) int {
		return cmp.Or(cmp.Compare(a.TotalSeconds, b.TotalSeconds), cmp.Compare(pick(a.lost, 1, 0), pick(b.lost, 1, 0)))
	})
	j := judgement{verdict: t.verdictOf(quick), worst: &worst}
	if i := slices.IndexFunc(trials, func(one trial) bool { return one.safe() && atAnEnd(one.aCase) }); i >= 0 && worst.lost {
		j.best = &trials[i]
	}
	// An unfinished drill that lost nothing does not show that the rest of it would lose nothing.
	if i := slices.IndexFunc(trials, func(one trial) bool { return !one.lost && one.excuse != "" }); i >= 0 {
		return judgement{verdict: NotRehearsed, summary: trials[i].excuse, worst: &trials[i]}
	}
	switch {
	case len(slow) > 0 && t.verdictOf(slow) != j.verdict:
		j.summary = fmt.Sprintf("%s if %s, but %s if %s; at worst %s", j.verdict, t.doubtsInWords(true), t.verdictOf(slow), t.doubtsInWords(false), worst.inWords())
		j.verdict = Unknown
	case j.verdict == Safe:
		j.summary = "no request is lost"
	case j.verdict == Drops:
		j.summary = worst.inWords()
	default:
		j.breakEven = "safe if " + p.breakEven(ctx, t, quick)
		j.summary = "at worst " + worst.inWords() + "; " + j.breakEven
	}
	return t.withResets(j)
}

// verdictOf needs every case for [Safe], but a safe end for [Marginal]: it is no comfort
// that one slow timing can make up for a loss if the others are all quick.
func (t troupe) verdictOf(trials []trial) Verdict {
	atAnEnd := t.atAnEnd()
	switch {
	case every(trials, trial.safe):
		return Safe
	case slices.ContainsFunc(trials, func(one trial) bool { return one.safe() && atAnEnd(one.aCase) }):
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

// doubtsInWords gives one end of all that cannot be read.
func (t troupe) doubtsInWords(short bool) string {
	doubts := t.doubts()
	if len(doubts) > 1 && !short {
		return "none of that is so"
	}
	var words []string
	for _, d := range doubts {
		words = append(words, pick(short, d.Short, d.Long))
	}
	return strings.Join(words, " and ")
}

func seconds(s float64) time.Duration { return time.Duration(math.Round(s*1000)) * time.Millisecond }

// A condition is one end of a factor.
type condition struct {
	factor factor
	high   bool
}

// sufficient returns the fewest conditions under which all trials are safe. Of as many, it
// prefers facts to timings, and low ends to high ones.
func sufficient(t troupe, trials []trial) []condition {
	var open []factor
	for f := range unread {
		if t.open(f) {
			open = append(open, f)
		}
	}
	var search func(chosen []condition, rest []factor, left []trial, more int) []condition
	search = func(chosen []condition, rest []factor, left []trial, more int) []condition {
		if more == 0 {
			return pick(every(left, trial.safe), chosen, nil)
		}
		for i, f := range rest {
			for _, high := range []bool{false, true} {
				meeting := slices.DeleteFunc(slices.Clone(left), func(one trial) bool { return one.high(f) != high })
				if found := search(append(slices.Clone(chosen), condition{f, high}), rest[i+1:], meeting, more-1); found != nil {
					return found
				}
			}
		}
		return nil
	}
	for size := 1; ; size++ { // With every factor chosen, a safe trial stands alone.
		if found := search(nil, open, trials, size); found != nil {
			return found
		}
	}
}

// breakEven says when a marginal drill is safe. It finds each timing's limit to the second, or a short one's to a tenth.
func (p *player) breakEven(ctx context.Context, t troupe, trials []trial) string {
	conditions := sufficient(t, trials)
	var cases []aCase
	var routes []route
	for _, one := range trials {
		if every(conditions, func(c condition) bool { return one.high(c.factor) == c.high }) {
			cases, routes = append(cases, one.aCase), append(routes, t.routes(one.aCase)...)
		}
	}
	words := make([]string, len(conditions))
	for i, c := range conditions {
		if !c.factor.isTiming() {
			words[i] = t.stage(cases[0]).fact(c)
			continue
		}
		span, _ := t.span(c.factor, routes)
		long := c.factor.isLong(c.high)
		safe, unsafe := span.at(long), span.at(!long)
		step := pick(span.High < 5*time.Second, 100*time.Millisecond, time.Second)
		for (unsafe - safe).Abs() > step {
			middle := ((safe + unsafe) / 2).Round(step)
			if *t.known.of(c.factor) = new(exactly(middle)); p.allSafe(ctx, t, cases) {
				safe = middle
			} else {
				unsafe = middle
			}
		}
		*t.known.of(c.factor) = new(exactly(safe))
		words[i] = timingName(c.factor) + pick(long, " is at least "+inWords(safe), " is under "+inWords(unsafe))
	}
	return strings.Join(words, " and ")
}

func timingName(f factor) string {
	return map[factor]string{
		propagation: "propagation", registration: "registration", startup: "start-up", proxyDelay: "kube-proxy's lag", unhealthyDelay: "routing to an unhealthy target",
		keepAlive: "keep-alive", requestTime: "a request's time", nodeShutdown: "a drained node's shutdown",
	}[f]
}

// fact puts one end of a factor that is no timing into words.
func (s stage) fact(c condition) string {
	switch c.factor {
	case balancer:
		return "the balancer is an " + pick(c.high, "NLB", "ALB")
	case targetType:
		return "the target type is " + string(pick(c.high, IP, Instance))
	case gates:
		return "the namespace injects " + pick(c.high, "no ", "") + "readiness gates"
	case peers:
		return s.namesOfOthers() + pick(c.high, " does not serve", " serves throughout")
	case provider:
		return "the controller is " + pick(c.high, "", "not ") + "EKS Auto Mode's"
	case connections:
		return pick(c.high, "no connection stays", "connections stay") + " open while a proxy waits for them to end"
	case eviction:
		return "its pod is " + pick(c.high, "not ", "") + "evicted before the node is terminated"
	case unread:
		return s.doubtsInWords(c.high)
	default:
		i := slices.IndexFunc(s.routes, func(r route) bool {
			return slices.ContainsFunc(s.Containers, func(one *shutdown.Container) bool { return s.needOf(s.Workload, &r.Front, one) == possiblyNeeded })
		})
		return "requests need " + pick(c.high, "", "only ") + "container " + s.server(s.Workload, &s.routes[i].Front).Name
	}
}

func (t troupe) namesOfOthers() string {
	var names []string
	for _, w := range t.others() {
		names = append(names, string(w.Kind)+" "+w.Object.GetName())
	}
	return strings.Join(names, " with ")
}

// description says which case a scenario plays.
func (s stage) description() string {
	var parts []string
	for f := range factors {
		if span, matters := s.span(f, s.routes); s.open(f) && !f.isTiming() {
			parts = append(parts, s.fact(condition{f, s.high(f)}))
		} else if f.isTiming() && matters {
			parts = append(parts, timingName(f)+" is "+inWords(span.at(f.isLong(s.high(f)))))
		}
	}
	return fmt.Sprintf("The %s drill of %s %s, where %s.", s.drill, s.Kind, s.Object.GetName(), strings.Join(parts, ", "))
}
