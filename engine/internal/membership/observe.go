package membership

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// read lists the members of the remote set (the targets of a target group or NEG), and records the result.
func (r *syncRun) read(ctx context.Context) error {
	began := r.env.Clock.Now()
	listed, err := r.remote.List(ctx)
	if err != nil {
		return err
	}
	rereadAt := r.recordRead(listed, began)
	// A member that is listed after we removed it may have been added by an unanswered request that took effect late,
	// so such requests do not count as settled before the next read.
	if r.snapshot().awaitsLateRequest() && !rereadAt.IsZero() {
		r.lateRequests.Add(rereadAt.Add(-consistency.RequestLanding))
	}
	// Jitter spreads the sets out, and leaves time to wait for the request budget.
	interval := min(r.opts.DriftInterval, MaxDriftInterval)
	r.readDue = reconciler.Earlier(rereadAt, began.Add(r.env.Jitter(interval*16/20, interval*19/20)))
	r.readAt = began
	r.readValid = true
	r.readBeforeRemoving = false
	r.hasRead = true
	r.recordUnhealthyPods(listed)
	r.recordDesired(r.desired)
	return nil
}

// observeServing asks the workload which of the unwanted members have ended, and which still serve.
func (r *syncRun) observeServing(ctx context.Context, unwanted []Member) (ended, serving []Member, err error) {
	if r.desired.Workload == nil || r.opts.ReplacementTimeout == 0 {
		return unwanted, nil, nil
	}
	s := r.snapshot()
	for _, m := range unwanted {
		member := r.members[m]
		member.servingState = Ended
		if !s.neverAdded(m) {
			member.servingState, err = r.desired.Workload.StateOf(ctx, m, &member.pod)
			if err != nil {
				return nil, nil, fmt.Errorf("finding out whether %s still serves: %w", m, err)
			}
		}
		if member.servingState == Ended {
			ended = append(ended, m)
			continue
		}
		serving = append(serving, m)
		if member.pod.UID != "" && r.opts.OnKept != nil {
			r.opts.OnKept(member.pod.UID)
		}
	}
	return ended, serving, nil
}

// confirmUnwanted returns the members that uncached reads of the cluster also show to be unwanted.
func (r *syncRun) confirmUnwanted(ctx context.Context, members []Member) ([]Member, error) {
	if len(members) == 0 || r.desired.StillWanted == nil {
		return members, nil
	}
	stillWanted, err := r.desired.StillWanted(ctx, members)
	if err != nil {
		return nil, err
	}
	r.desired.CacheIncomplete = r.desired.CacheIncomplete || len(stillWanted) > 0
	_, unwanted := partition(members, sets.New(stillWanted...).Has)
	return unwanted, nil
}

// observeKeepFacts looks up what [planKeep] needs. Each look-up may cost a request, so it is made only if the answer matters.
func (r *syncRun) observeKeepFacts(ctx context.Context, serving []Member) (facts keepFacts, err error) {
	facts.overCap = len(r.plan.overCap) > 0
	if len(serving) == 0 {
		return facts, nil
	}
	own := r.snapshot().replacements()
	waiting := r.snapshot().awaitingReplacement(serving, own)
	if len(waiting) == 0 {
		return facts, nil
	}
	r.observeElsewhere(ctx)
	s := r.snapshot()
	all := own.plus(r.wait.elsewhere)
	if r.opts.ShowsChecks != nil && s.justRead() && s.firstCheckPending(waiting) && len(s.replacedByTime(waiting, all)) > 0 {
		facts.noChecks = !r.opts.ShowsChecks(ctx)
	}
	if !all.Wanted {
		facts.awaited, err = r.desired.Workload.Awaited(ctx)
	}
	return facts, err
}

// observeElsewhere asks [Desired.Elsewhere] for replacements in the other sets behind the same load balancer,
// no more often than this set reads its own members.
// An answer that shows a healthy replacement is never reused, because it lets members go.
func (r *syncRun) observeElsewhere(ctx context.Context) {
	if r.desired.Elsewhere == nil {
		r.wait.elsewhere = Replacements{}
		return
	}
	now := r.env.Clock.Now()
	if !r.wait.elsewhere.Healthy && now.Sub(r.wait.elsewhereAt) < replacementPoll {
		return
	}
	answer := r.desired.Elsewhere(ctx)
	if answer.Listed {
		answer.listedAt = reconciler.Earlier(r.wait.elsewhere.listedAt, now)
	}
	r.wait.elsewhere = answer
	r.wait.elsewhereAt = now
}
