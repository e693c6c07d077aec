package invariant

import (
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// checkForeignRule excuses what an outsider has only just done, as EC2 has no conditional writes.
func (r *rules) checkForeignRule(old, current *ec2.Rule) *Violation {
	if old == nil || since(r.editedAt, identity(*old), r.horizon()) {
		return nil
	}
	broken := func(format string, args ...any) *Violation {
		return violation(ForeignUntouched, []string{old.Group}, "rule %s "+format, append([]any{old}, args...)...)
	}
	before, after := r.titleOf(*old), title{}
	if current != nil {
		after = r.titleOf(*current)
	}
	switch {
	case !before.managed:
		return broken("was changed, but is no rule of bindings")
	case current != nil && dropped(before, after) != "":
		return broken("was described anew without %s", dropped(before, after))
	case current == nil && (len(before.others) > 0 || before.releasedBy != "" && !before.ours):
		return broken("was revoked, but is another's: it is described %q", old.Description)
	case before.upstream && !after.upstream && r.sharedThroughout(old.Group):
		return broken("was taken from upstream, in a group that is not this controller's alone")
	}
	return nil
}

func (r *rules) sharedThroughout(id string) bool {
	if horizon := r.horizon(); r.Settings.Namespace == "" && (since(r.groupEditedAt, id, horizon) || r.EditedSince(id, horizon)) {
		return false
	}
	return slices.ContainsFunc(r.EC2.SecurityGroups(), func(g ec2.SecurityGroup) bool { return g.ID == id && r.standingIn(g).shared })
}

// checkLabel finds a rule that nobody would ever revoke.
func (r *rules) checkLabel(old, current *ec2.Rule) *Violation {
	if current == nil || r.titleOf(*current).managed && (old != nil || r.titleOf(*current).ours) {
		return nil
	}
	return violation(NoLeak, []string{current.Group}, "rule %s was described %q, which does not say that it is this controller's", current, current.Description)
}

// checkCover finds a revoke that closes a port which a target has needed throughout.
func (r *rules) checkCover(old, current *ec2.Rule) *Violation {
	if current != nil || r.regrouped() {
		return nil
	}
	// A rule that an outsider has just deleted may have been counted on.
	horizon, cover := r.horizon(), slices.Clone(r.EC2.RulesOf(old.Group))
	for _, rule := range r.ever[old.Group] {
		if rule.Compare(*old) != 0 && since(r.editedAt, rule, horizon) {
			cover = append(cover, rule)
		}
	}
	slices.SortFunc(cover, ec2.Rule.Compare)
	for _, b := range r.networked() {
		for target, n := range r.steadyNeeds(b, horizon) {
			for _, needed := range r.neededThroughout(*old, b, target, n, horizon) {
				if !world.Admits(cover, needed) {
					return violation(ServingKept, []string{old.Group}, "rule %s was revoked, and no other admits what target %s of binding %s has needed for the last %s",
						old, target, client.ObjectKeyFromObject(b), (r.Kernel.Elapsed() - horizon).Round(time.Second))
				}
			}
		}
	}
	return nil
}

// regrouped reports whether the controller may not know yet which group an interface's rules go to.
func (r *rules) regrouped() bool {
	t := r.horizon() - driftTime
	return r.regroupedAt >= t || slices.ContainsFunc(r.EC2.SecurityGroups(), func(g ec2.SecurityGroup) bool { return r.EditedSince(g.ID, t) })
}

// steadyNeeds yields, in order, the targets that were registered at the horizon, still are, and
// are wanted for reasons that have not changed. The binding itself may have.
func (r *rules) steadyNeeds(b *binding, horizon time.Duration) iter.Seq2[elbv2.Key, need] {
	return func(yield func(elbv2.Key, need) bool) {
		arn, d := b.Spec.TargetGroupARN, r.demandOf(b)
		if b.DeletionTimestamp != nil || d.failOpen || !r.groups[arn].serves(b) {
			return
		}
		then, now := registeredAmong(r.ELBv2.TargetsAt(arn, horizon)), registeredAmong(r.ELBv2.Targets(arn))
		for _, target := range slices.SortedFunc(maps.Keys(d.needs), elbv2.Key.Compare) {
			n := d.needs[target]
			_, was := then[target]
			_, is := now[target]
			if was && is && r.steady(without(n.because, func(o client.Object) bool { return o.GetUID() == b.UID })...) && !yield(target, n) {
				return
			}
		}
	}
}

// neededThroughout returns the parts of a rule that each edition of a binding since the horizon asks for a target.
func (r *rules) neededThroughout(rule ec2.Rule, b *binding, target elbv2.Key, n need, horizon time.Duration) []ec2.Rule {
	parts := []ec2.Rule{rule}
	for _, e := range slices.Backward(r.editions[b.UID]) {
		if e.Spec.ServiceRef != b.Spec.ServiceRef || !equality.Semantic.DeepEqual(e.Spec.NodeSelector, b.Spec.NodeSelector) {
			return nil
		}
		openings, _ := r.openings(e.binding, target, n)
		openings = slices.DeleteFunc(openings, func(o ec2.Rule) bool { return o.Group != rule.Group })
		var kept []ec2.Rule
		for _, part := range parts {
			kept = append(kept, overlaps(part, openings)...)
		}
		slices.SortFunc(kept, ec2.Rule.Compare)
		if parts = slices.Compact(kept); e.since <= horizon {
			return parts
		}
	}
	return nil
}

// checkReady finds a binding that turns Ready before its targets have ever had their rules.
func (r *rules) checkReady(change kube.Change) *Violation {
	b, isBinding := change.New.(*binding)
	if !isBinding || b.Spec.Networking == nil || change.Old == nil || !readyNow(b) || readyNow(change.Old.(*binding)) || r.regrouped() {
		return nil
	}
	for target, n := range r.steadyNeeds(b, r.horizon()) {
		openings, _ := r.openings(b, target, n)
		for _, needed := range openings {
			if !world.Admits(r.ever[needed.Group], needed) {
				return violation(StatusTrue, []string{b.Name, needed.Group}, "binding %s is reported Ready, but no rule has ever admitted %s", b.Name, needed)
			}
		}
	}
	return nil
}

func readyNow(b *binding) bool {
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == b.Generation
}
