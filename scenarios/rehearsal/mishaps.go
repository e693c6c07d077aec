package rehearsal

import (
	"context"
	"fmt"
	"slices"
)

// measureMishaps simulates the failures that no manifest can make safe, a lost node and a controller outage, with the worst
// combination of the unknown factors only.
func (r *Rehearsal) measureMishaps(ctx context.Context, out *Outcome, t testedWorkload, subject Subject) {
	worst := func(drill Drill) caseResult { return t.during(drill).run(ctx, []combination{worstCase})[0] }
	add := func(drill Drill, one caseResult, summary string, tolerated *float64) {
		if one.lost || one.incomplete == "" {
			out.Mishaps = append(out.Mishaps, Mishap{
				Subject: subject, Drill: drill, Summary: summary, Loss: one.Loss, ToleratedSeconds: tolerated, Run: r.recordRun(ctx, out, t.during(drill), one),
			})
		}
	}

	switch one := worst(LostNode); {
	case one.lost:
		add(LostNode, one, one.inWords(), nil)
	case slices.ContainsFunc(t.routesIn(worstCase), route.local):
		add(LostNode, one, "no request is lost if EC2 tells the balancer at once; else some are, until the node has failed its checks", nil)
	default:
		add(LostNode, one, "no request is lost", nil)
	}

	if t.during(ControllerOutage).unsupported() != "" {
		return
	}
	switch one := worst(ControllerOutage); {
	case !one.lost || one.firstLoss >= outageLength.Seconds():
		add(ControllerOutage, one, fmt.Sprintf("tolerated for all of the %.0f min tried, even with a rollout", outageLength.Minutes()), new(outageLength.Seconds()))
	case worst(Rollout).lost:
		add(ControllerOutage, one, "tolerated while no pod changes; a rollout loses requests with or without the controller", &one.firstLoss)
	default:
		add(ControllerOutage, one, fmt.Sprintf("tolerated while no pod changes, and for %s of a rollout", inWords(seconds(one.firstLoss))), &one.firstLoss)
	}
}
