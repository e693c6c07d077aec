package workload

import (
	"cmp"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A rollout decides the next size of each of a Deployment's ReplicaSets.
type rollout struct {
	deployment *appsv1.Deployment
	sets       []replicaCount // Oldest first.
	current    int            // The set with the present template, or -1.
}

type replicaCount struct {
	size, available int
	maxPods         int  // The Deployment's size and surge when this set was last scaled.
	hasPods         bool // Terminating ones too.
	rescaled        bool // The Deployment's size has changed since this set's did.
}

// limits returns maxSurge and maxUnavailable in pods.
func (r rollout) limits() (surge, unavailable int) {
	rolling := r.deployment.Spec.Strategy.RollingUpdate
	desired := int(*r.deployment.Spec.Replicas)
	if rolling == nil {
		return 0, 0
	}
	// The API server has validated both.
	surge, _ = intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, desired, true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, desired, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, desired)
}

func (r rollout) step() []int {
	sizes := make([]int, len(r.sets))
	for i, set := range r.sets {
		sizes[i] = set.size
	}
	switch {
	case len(sizes) == 0:
	case r.deployment.Spec.Paused || slices.ContainsFunc(r.sets, func(s replicaCount) bool { return s.size > 0 && s.rescaled }):
		r.scale(sizes)
	case r.deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		r.recreate(sizes)
	default:
		r.roll(sizes)
	}
	return sizes
}

// maxPods is the most pods that the Deployment may have.
func (r rollout) maxPods() int {
	surge, _ := r.limits()
	return int(*r.deployment.Spec.Replicas) + surge
}

// scale follows a change of replicas, and is all that a paused Deployment does.
func (r rollout) scale(sizes []int) {
	desired := int(*r.deployment.Spec.Replicas)
	total := sum(sizes)
	switch {
	case desired == 0:
		clear(sizes)
	case total == 0 && r.current < 0:
		sizes[len(sizes)-1] = desired
	case total == 0 || r.current >= 0 && sizes[r.current] == desired && r.sets[r.current].available == desired && !r.sets[r.current].rescaled:
		clear(sizes)
		sizes[r.current] = desired
	case slices.Contains(sizes, total):
		sizes[slices.Index(sizes, total)] = desired
	default:
		r.scaleProportionally(sizes)
	}
}

// scaleProportionally scales the ReplicaSets of a rollout in proportion, until they add up to the most pods allowed. The largest
// goes first, and also takes what rounding leaves over. Of two equal ones, the newer grows first and the older shrinks
// first.
func (r rollout) scaleProportionally(sizes []int) {
	maxPods := r.maxPods()
	total := sum(sizes)
	left := maxPods - total
	var order []int
	for i, size := range sizes {
		if size > 0 {
			order = append(order, i)
		}
	}
	if left > 0 {
		slices.Reverse(order)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	for _, i := range order {
		if left == 0 {
			break
		}
		change := int(math.Round(float64(sizes[i]*maxPods)/float64(cmp.Or(r.sets[i].maxPods, total)))) - sizes[i]
		if maxPods > total {
			change = min(change, left)
		} else {
			change = max(change, left)
		}
		sizes[i] += change
		left -= change
	}
	sizes[order[0]] = max(sizes[order[0]]+left, 0)
}

// awaitsOldPods reports whether it is too early for a Recreate to make new pods, or their ReplicaSet.
func (r rollout) awaitsOldPods() bool {
	for i, set := range r.sets {
		if i != r.current && (set.size > 0 || set.hasPods) {
			return r.deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
		}
	}
	return false
}

func (r rollout) recreate(sizes []int) {
	clear(sizes)
	if !r.awaitsOldPods() {
		sizes[r.current] = int(*r.deployment.Spec.Replicas)
	} else if r.current >= 0 {
		sizes[r.current] = r.sets[r.current].size
	}
}

func (r rollout) roll(sizes []int) {
	desired := int(*r.deployment.Spec.Replicas)
	surge, unavailable := r.limits()
	room := max(desired+surge-sum(sizes), 0)
	if grown := min(sizes[r.current]+room, desired); grown != sizes[r.current] {
		sizes[r.current] = grown
		return
	}

	// Old pods go while enough would be left even if no new one came up: first
	// those that are not available anyway.
	floor := desired - unavailable
	spare := sum(sizes) - floor - (sizes[r.current] - r.sets[r.current].available)
	if spare <= 0 {
		return
	}
	available := 0
	for i, set := range r.sets {
		available += set.available
		if i != r.current {
			cut := min(set.size-set.available, spare)
			sizes[i] -= cut
			spare -= cut
		}
	}
	surplus := max(available-floor, 0)
	for i := range sizes {
		if i != r.current {
			cut := min(sizes[i], surplus)
			sizes[i] -= cut
			surplus -= cut
		}
	}
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}
