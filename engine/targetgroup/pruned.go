package targetgroup

import (
	"context"
	"slices"

	"github.com/towtank/towtank/engine/internal/reconciler"
)

// Before version 3.0, upstream's CRD has no status.conditions, so the API server drops them from every write.
// They are then kept in memory, or each pass would take its verdict for news.

// restoreConditions gives a pass's copy of a binding the conditions that the API server has dropped.
func (m *memory) restoreConditions(b *binding) {
	if len(b.Status.Conditions) == 0 {
		b.Status.Conditions = slices.Clone(m.prunedConditions)
	}
}

// patchStatus writes the status, and remembers its conditions if the reply lacks them.
func (r *bindingReconciler) patchStatus(ctx context.Context, b, before *binding) error {
	sent := slices.Clone(b.Status.Conditions)
	if err := r.env.Client.Status().Patch(ctx, b, reconciler.LockedPatch(before)); err != nil {
		return behindOnConflict(err)
	}
	m := r.recall(b)
	m.prunedConditions = nil
	if len(b.Status.Conditions) == 0 {
		m.prunedConditions = sent
	}
	m.restoreConditions(b)
	return nil
}
