package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A judgement is a verdict, with the trials that show it.
type judgement struct {
	verdict   Verdict
	summary   string
	breakEven string
	// worst is nil if nothing was played, and best unless some cases are safe and some are not.
	worst, best *trial
}

func (p *player) judge(ctx context.Context, t troupe, drill Drill) judgement {
	if why := t.obstacle(drill); why != "" {
		return judgement{verdict: NotRehearsed, summary: why}
	}
	trials := p.play(ctx, t, drill, t.cases())
	quick := slices.DeleteFunc(slices.Clone(trials), func(one trial) bool { return !one.high(hook) })
	slow := slices.DeleteFunc(slices.Clone(trials), func(one trial) bool { return one.high(hook) })
	worst := slices.MaxFunc(trials, func(a, b trial) int {
		return cmp.Or(cmp.Compare(a.LostSeconds*a.Share, b.LostSeconds*b.Share), cmp.Compare(pick(a.lost, 1, 0), pick(b.lost, 1, 0)))
	})
	j := judgement{verdict: t.verdictOf(quick), worst: &worst}
	if i := slices.IndexFunc(trials, func(one trial) bool { return one.safe() && t.atAnEnd(one.aCase) }); i >= 0 && worst.lost {
		j.best = &trials[i]
	}
	// An unfinished drill that lost nothing does not show that the rest of it would lose nothing.
	if i := slices.IndexFunc(trials, func(one trial) bool { return !one.lost && one.excuse != "" }); i >= 0 {
		return judgement{verdict: NotRehearsed, summary: trials[i].excuse, worst: &trials[i]}
	}
	switch {
	case len(slow) > 0 && t.verdictOf(slow) != j.verdict:
		j.summary = fmt.Sprintf("%s if a preStop hook that cannot be read returns at once, but %s if it lasts; %s at worst",
			j.verdict, t.verdictOf(slow), worst.inWords())
		j.verdict = Unknown
	case j.verdict == Safe:
		j.summary = "no request is lost"
	case j.verdict == Drops:
		j.summary = worst.inWords()
	default:
		j.breakEven = "safe if " + p.breakEven(ctx, t, drill, quick)
		j.summary = worst.inWords() + " at worst; " + j.breakEven
	}
	return j
}

// verdictOf needs every case for [Safe], but a safe end for [Marginal]: it is no comfort
// that one slow timing can make up for a loss if the others are all quick.
func (t troupe) verdictOf(trials []trial) Verdict {
	switch {
	case every(trials, trial.safe):
		return Safe
	case slices.ContainsFunc(trials, func(one trial) bool { return one.safe() && t.atAnEnd(one.aCase) }):
		return Marginal
	default:
		return Drops
	}
}

func (l Loss) inWords() string {
	return fmt.Sprintf("up to %.0f%% of requests fail for %s", math.Ceil(100*l.Share-1e-9), inWords(seconds(l.LostSeconds)))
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
	for f := range hook {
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
func (p *player) breakEven(ctx context.Context, t troupe, drill Drill, trials []trial) string {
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
		safe, unsafe := span.at(c.high), span.at(!c.high)
		step := pick(span.High < 5*time.Second, 100*time.Millisecond, time.Second)
		for (unsafe - safe).Abs() > step {
			middle := ((safe + unsafe) / 2).Round(step)
			if *t.known.of(c.factor) = new(exactly(middle)); p.allSafe(ctx, t, drill, cases) {
				safe = middle
			} else {
				unsafe = middle
			}
		}
		*t.known.of(c.factor) = new(exactly(safe))
		words[i] = timingName(c.factor) + pick(c.high, " is at least "+inWords(safe), " is under "+inWords(unsafe))
	}
	return strings.Join(words, " and ")
}

func timingName(f factor) string {
	return map[factor]string{propagation: "propagation", registration: "registration", startup: "start-up", proxyDelay: "kube-proxy's lag"}[f]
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
	case hook:
		return "the preStop hook " + pick(c.high, "returns at once", "lasts")
	default:
		i := slices.IndexFunc(s.routes, func(r route) bool { return len(listeners(s.Workload, &r.Front)) > 1 })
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
func (s stage) description(drill Drill) string {
	var parts []string
	for f := range factors {
		if span, matters := s.span(f, s.routes); s.open(f) && !f.isTiming() {
			parts = append(parts, s.fact(condition{f, s.high(f)}))
		} else if f.isTiming() && matters {
			parts = append(parts, timingName(f)+" is "+inWords(span.at(s.high(f))))
		}
	}
	return fmt.Sprintf("The %s drill of %s %s, where %s.", drill, s.Kind, s.Object.GetName(), strings.Join(parts, ", "))
}
