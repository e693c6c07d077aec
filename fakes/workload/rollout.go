package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A rollout decides the next size of each of a Deployment's ReplicaSets.
type rollout struct {
	deployment *appsv1.Deployment
	sets       []replicaCount // Oldest revision first.
	current    int            // The set with the present template, or -1.
}

type replicaCount struct {
	size, available int
	hasPods         bool // Terminating ones too.
	rescaled        bool // The Deployment's size has changed since this set's did.
}

// limits returns maxSurge and maxUnavailable in pods.
func (r rollout) limits() (surge, unavailable int) {
	rolling, desired := r.deployment.Spec.Strategy.RollingUpdate, int(*r.deployment.Spec.Replicas)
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

// scale follows a change of replicas. In mid-rollout the sets keep their shares.
func (r rollout) scale(sizes []int) {
	desired, total, largest := int(*r.deployment.Spec.Replicas), sum(sizes), 0
	for i, size := range sizes {
		if size >= sizes[largest] {
			largest = i
		}
	}
	if sizes[largest] == total || desired == 0 {
		clear(sizes)
		sizes[largest] = desired
		return
	}
	if !slices.ContainsFunc(r.sets, func(s replicaCount) bool { return s.size > 0 && s.rescaled }) {
		return
	}
	surge, _ := r.limits()
	for i := range sizes {
		sizes[i] = sizes[i] * (desired + surge) / total
	}
	sizes[largest] += desired + surge - sum(sizes)
}

func (r rollout) recreate(sizes []int) {
	clear(sizes)
	sizes[r.current] = int(*r.deployment.Spec.Replicas)
	for i, set := range r.sets {
		if i != r.current && (set.size > 0 || set.hasPods) {
			sizes[r.current] = r.sets[r.current].size
		}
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
			sizes[i], spare = sizes[i]-cut, spare-cut
		}
	}
	surplus := max(available-floor, 0)
	for i := range sizes {
		if i != r.current {
			cut := min(sizes[i], surplus)
			sizes[i], surplus = sizes[i]-cut, surplus-cut
		}
	}
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}
