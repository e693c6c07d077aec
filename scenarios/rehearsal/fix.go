package rehearsal

import (
	"context"
	"math"
	"slices"
	"strings"
)

// searchPods is the most replicas with which a patch is tried during the search.
const searchPods = 8

// A fix is a patch, with the causes of loss that it removes from each drill (rollout, scale-in or drain) that it makes safe.
type fix struct {
	patch  string
	causes map[Drill][]Cause
	// assumes is [Finding.PatchAssumes].
	assumes string
	// worsens is the drill that the patch would have made worse, if the patch was withheld for that reason.
	worsens Drill
}

// findFix tries all remedies together, and then drops each one that the drills can do without. Every try reads the
// input again with the patch after it, as a user's second run would. A large workload is searched with fewer pods, and
// only the result is run with all of them.
func (r *Rehearsal) findFix(ctx context.Context, t testedWorkload) fix {
	var unpatched []string
	for _, c := range t.unpatchedContainers() {
		unpatched = append(unpatched, c.Name)
	}
	t.known.Unneeded = slices.Concat(t.known.Unneeded, unpatched)
	safeOn := func(most int32, remedies []remedy, drill Drill) bool {
		patched, ok := r.patched(t.during(drill), r.patchOf(remedies))
		if !ok || patched.unsupported() != "" || len(patched.resets()) > 0 {
			return false
		}
		if len(patched.Budgets) == 0 || patched.Budgets[0].Object.Spec.MinAvailable == nil { // minAvailable may be a count, which fewer pods would not meet.
			patched.Replicas = min(patched.Replicas, most)
		}
		return patched.allSafe(ctx, patched.cases())
	}
	safe := func(remedies []remedy, drill Drill) bool { return safeOn(searchPods, remedies, drill) }
	remedies := t.remedies()
	fixedBy := func(remedies []remedy) []Drill {
		return filtered(drillsWithVerdict(), func(drill Drill) bool { return safe(remedies, drill) })
	}
	fixed := fixedBy(remedies)
	// A remedy that helps one drill can spoil another.
	milder := filtered(remedies, func(one remedy) bool { return !one.hasSideEffects })
	if len(milder) < len(remedies) {
		if more := fixedBy(milder); len(more) > len(fixed) {
			remedies = milder
			fixed = more
		}
	}
	for i := 0; i < len(remedies); {
		if fewer := slices.Delete(slices.Clone(remedies), i, i+1); every(fixed, func(drill Drill) bool { return safe(fewer, drill) }) {
			remedies = fewer
		} else {
			i++
		}
	}
	patch := r.patchOf(remedies)
	for _, drill := range drillsWithVerdict() {
		// A drain that has no patch is no reason to withhold the patch for rollouts, unless the drain evicts the only pod.
		counts := drill == Rollout || drill == Drain && t.Replicas == 1
		if counts && !slices.Contains(fixed, drill) && r.worsens(ctx, t.during(drill), patch) {
			return fix{worsens: drill}
		}
	}
	found := fix{patch: patch, causes: map[Drill][]Cause{}}
	if len(unpatched) > 0 {
		found.assumes = "no request needs container " + strings.Join(unpatched, " or ") + " after it has stopped"
	}
	for _, drill := range fixed {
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
func (r *Rehearsal) worsens(ctx context.Context, t testedWorkload, patch string) bool {
	const noise = 1 // Seconds of all traffic.
	patched, ok := r.patched(t, patch)
	if !ok || t.unsupported() != "" {
		return false
	}
	greatestLoss := func(t testedWorkload) (greatest float64) {
		for _, one := range t.run(ctx, t.cases()) {
			greatest = max(greatest, one.TotalSeconds)
		}
		return greatest
	}
	return greatestLoss(patched) > greatestLoss(t)+noise
}
