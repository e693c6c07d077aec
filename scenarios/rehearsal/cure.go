package rehearsal

import (
	"context"
	"math"
	"slices"
	"strings"
)

// searchPods is the most pods on which a patch is searched for.
const searchPods = 8

// A cure is a patch, and for each drill that it makes safe the causes that it removes.
type cure struct {
	patch  string
	causes map[Drill][]Cause
	// assumes is [Finding.PatchAssumes].
	assumes string
	// worsens is the drill for whose sake a patch was given up, if one was.
	worsens Drill
}

// findCure tries all remedies together, and then drops each that the drills can do without. Every
// try reads the input again with the patch's text after it, as a user's second run would.
// A large workload is searched on fewer pods, and only the result is played on all.
func (r *Rehearsal) findCure(ctx context.Context, t troupe) cure {
	var leftAlone []string
	for _, c := range t.leftAlone() {
		leftAlone = append(leftAlone, c.Name)
	}
	t.known.Unneeded = slices.Concat(t.known.Unneeded, leftAlone)
	safeOn := func(most int32, remedies []remedy, drill Drill) bool {
		patched, ok := r.patched(t.during(drill), r.patchOf(remedies))
		if !ok || patched.obstacle() != "" || len(patched.resets()) > 0 {
			return false
		}
		if len(patched.Budgets) == 0 || patched.Budgets[0].Object.Spec.MinAvailable == nil { // That may be a count of pods.
			patched.Replicas = min(patched.Replicas, most)
		}
		return r.player.allSafe(ctx, patched, patched.cases())
	}
	safe := func(remedies []remedy, drill Drill) bool { return safeOn(searchPods, remedies, drill) }
	remedies := t.remedies()
	curedBy := func(remedies []remedy) []Drill {
		return filtered(judged(), func(drill Drill) bool { return safe(remedies, drill) })
	}
	cured := curedBy(remedies)
	// A remedy that helps one drill can spoil another.
	milder := filtered(remedies, func(one remedy) bool { return !one.hasSideEffects })
	if len(milder) < len(remedies) {
		if more := curedBy(milder); len(more) > len(cured) {
			remedies = milder
			cured = more
		}
	}
	for i := 0; i < len(remedies); {
		if fewer := slices.Delete(slices.Clone(remedies), i, i+1); every(cured, func(drill Drill) bool { return safe(fewer, drill) }) {
			remedies = fewer
		} else {
			i++
		}
	}
	patch := r.patchOf(remedies)
	for _, drill := range judged() {
		// A drain that has no patch is no reason to withhold the one for rollouts, unless it takes the only pod.
		counts := drill == Rollout || drill == Drain && t.Replicas == 1
		if counts && !slices.Contains(cured, drill) && r.worsens(ctx, t.during(drill), patch) {
			return cure{worsens: drill}
		}
	}
	found := cure{patch: patch, causes: map[Drill][]Cause{}}
	if len(leftAlone) > 0 {
		found.assumes = "no request needs container " + strings.Join(leftAlone, " or ") + " after it has stopped"
	}
	for _, drill := range cured {
		if !safeOn(math.MaxInt32, remedies, drill) {
			continue
		}
		found.causes[drill] = []Cause{}
		for i, one := range slices.Backward(remedies) {
			if !safe(slices.Delete(slices.Clone(remedies), i, i+1), drill) {
				found.causes[drill] = append(found.causes[drill], one.Cause)
			}
		}
	}
	return found
}

// worsens reports whether a patch makes a drill lose more, as a sleep does where the only pod is stopped before its successor starts.
func (r *Rehearsal) worsens(ctx context.Context, t troupe, patch string) bool {
	const noise = 1 // Seconds of all traffic.
	patched, ok := r.patched(t, patch)
	if !ok || t.obstacle() != "" {
		return false
	}
	greatestLoss := func(t troupe) (greatest float64) {
		for _, one := range r.player.play(ctx, t, t.cases()) {
			greatest = max(greatest, one.TotalSeconds)
		}
		return greatest
	}
	return greatestLoss(patched) > greatestLoss(t)+noise
}
