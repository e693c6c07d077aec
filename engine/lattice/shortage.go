package lattice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/engine/internal/membership"
)

// shortage describes the source's groups that have been emptied, or else one that waits for healthy targets.
func (p *pass) shortage() error {
	var emptied []string
	var waiting error
	if p.plan.stalled {
		waiting = engine.Stalled(membership.ReasonAwaitingReplacement, errors.New(p.plan.moving))
	}
	for _, g := range p.plan.kept {
		if p.reportedEmpty(g) {
			// The status is what tells a new process that an empty group once had targets.
			p.inventory.editGroup(g.id, func(stored *group) {
				stored.occupancy.Used, stored.occupancy.Empty = true, stored.occupancy.Empty || !stored.occupancy.Known
				g = *stored
			})
		}
		switch {
		case g.occupancy.Emptied():
			emptied = append(emptied, g.name)
		case g.occupancy.Wait != "" && waiting == nil:
			waiting = engine.Stalled(membership.ReasonAwaitingReplacement, fmt.Errorf("target group %s: %s", g.name, g.occupancy.Wait))
		}
	}
	if len(emptied) == 0 {
		return cmp.Or(waiting, p.lostBackend())
	}
	return engine.Stalled(membership.ReasonNoTargets, fmt.Errorf(
		"target group %s had targets, and has none left; unless that is intended, check the selector and the pods of its Service", strings.Join(emptied, " and ")))
}

// lostBackend describes an export whose Service has gone, while it has groups or has said that they are empty.
func (p *pass) lostBackend() error {
	export, isExport := p.source.object.(*v1alpha1.ServiceExport)
	if !isExport || !p.model.relevant || len(p.model.groups) > 0 {
		return nil
	}
	if _, groups := p.holdings(p.model); len(groups) == 0 && len(conditionsOfExport(export)) == 0 {
		return nil
	}
	return engine.Stalled(membership.ReasonNoTargets, fmt.Errorf("the export had targets, and has none left, as Service %s is gone", p.source.exported()))
}

func (p *pass) reportedEmpty(g group) bool {
	saysEmpty := func(conditions []metav1.Condition) bool {
		c := meta.FindStatusCondition(conditions, membership.ConditionHealthyTargets)
		return c != nil && c.Reason == membership.ReasonNoTargets && strings.Contains(c.Message, g.name)
	}
	if export, isExport := p.source.object.(*v1alpha1.ServiceExport); isExport {
		return saysEmpty(conditionsOfExport(export))
	}
	return slices.ContainsFunc(p.source.status.Parents, func(s gateway.RouteParentStatus) bool { return isOurEntry(s) && saysEmpty(s.Conditions) })
}

// conditionsOfExport returns the one condition that is ours, if the export has it, in the usual type.
func conditionsOfExport(export *v1alpha1.ServiceExport) (conditions []metav1.Condition) {
	for _, c := range export.Status.Conditions {
		if isShortage(c) {
			conditions = append(conditions, metav1.Condition{
				Type: c.Type, Status: c.Status, Reason: ptr.Deref(c.Reason, ""), Message: ptr.Deref(c.Message, ""),
				LastTransitionTime: ptr.Deref(c.LastTransitionTime, metav1.Time{}),
			})
		}
	}
	return conditions
}

func isShortage(c v1alpha1.ServiceExportCondition) bool {
	return c.Type == membership.ConditionHealthyTargets
}

// writeExportStatus patches the export itself, as its CRD has no status subresource.
func (p *pass) writeExportStatus(ctx context.Context, export *v1alpha1.ServiceExport, shortage error) error {
	conditions := conditionsOfExport(export)
	if p.failure != nil || !p.plan.informed || !membership.SetProblemCondition(p.env, &conditions, membership.ConditionHealthyTargets, 0, shortage) {
		return nil
	}
	err := p.write(func() error {
		return p.patch(ctx, export, func() {
			export.Status.Conditions = slices.DeleteFunc(export.Status.Conditions, isShortage)
			for _, c := range conditions {
				export.Status.Conditions = append(export.Status.Conditions, v1alpha1.ServiceExportCondition{
					Type: c.Type, Status: c.Status, Reason: &c.Reason, Message: &c.Message, LastTransitionTime: &c.LastTransitionTime,
				})
			}
		})
	})
	if err == nil {
		p.generation = export.Generation // The patch has raised it, but nothing new is asked for.
	}
	return err
}
