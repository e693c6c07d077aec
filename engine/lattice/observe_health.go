package lattice

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A groupHealth says whether requests can be moved to a target group, or had better stay with it.
type groupHealth struct {
	// listed says that it has a target that is not draining, and healthy that one has passed its check or needs none.
	listed, healthy bool
	// unjudged says that a target has yet to be checked.
	unjudged bool
	// podsComing says that it has no target, but that its Service selects a pod.
	podsComing bool
}

// pending reports whether it may turn healthy with no one's help.
func (h groupHealth) pending() bool { return !h.healthy && (h.unjudged || h.podsComing) }

// readHealth adds the groups of these ids to a state.
func (s *shared) readHealth(ctx context.Context, st *state, ids []string) error {
	if st.health == nil {
		st.health = map[string]groupHealth{}
	}
	for _, id := range ids {
		targets, err := (&remote{shared: s, id: id}).List(ctx)
		if err != nil {
			return fmt.Errorf("reading the targets of %s: %w", id, err)
		}
		var h groupHealth
		for _, target := range targets {
			h.listed = h.listed || target.State.Present()
			h.healthy = h.healthy || target.State == membership.Healthy || target.State == membership.Unchecked
			h.unjudged = h.unjudged || target.FirstCheckPending || target.State == membership.Idle
		}
		if i := slices.IndexFunc(st.groups, func(g group) bool { return g.id == id }); i >= 0 && !h.listed {
			h.podsComing, err = s.cached.selectsPods(ctx, st.groups[i].backend.service)
			if err != nil {
				return err
			}
		}
		st.health[id] = h
	}
	return nil
}

func (v view) selectsPods(ctx context.Context, name key) (bool, error) {
	service, err := reconciler.Find[corev1.Service](ctx, v, name)
	if service == nil || len(service.Spec.Selector) == 0 {
		return false, err
	}
	pods, err := membership.Selected(ctx, v, service)
	return len(pods) > 0, err
}
