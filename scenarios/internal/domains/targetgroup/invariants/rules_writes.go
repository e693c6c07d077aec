package invariants

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// checkForeignRule finds a write to a security-group rule that others need.
// It allows a write to a rule that someone else has only just edited, as EC2 has no conditional writes.
func (d *domain) checkForeignRule(old, current *ec2.Rule) *check.Violation {
	if old == nil || d.rules.editedAt.Since(undescribed(*old), d.OldestRead()) {
		return nil
	}
	before, after := d.ownersOf(old), d.ownersOf(current)
	var problem string
	switch {
	case !before.managed:
		problem = "was changed, but is no rule of bindings"
	case current != nil && dropped(before, after) != "":
		problem = "was described anew without " + dropped(before, after)
	case current == nil && (len(before.others) > 0 || before.releasedBy != "" && !before.ours):
		problem = fmt.Sprintf("was revoked, but is another's: it is described %q", old.Description)
	case before.upstream && !after.upstream && d.knownToBeShared(old.Group):
		problem = "was taken from upstream, in a group that is not this controller's alone"
	default:
		return nil
	}
	return check.ForeignUntouched.Violated([]string{old.Group}, "rule %s %s", old, problem)
}

// knownToBeShared reports whether every recent read (any that the controller may still be acting on) shows that others use a security group.
func (d *domain) knownToBeShared(id string) bool {
	oldestRead := d.OldestRead()
	if d.Settings().Namespace == "" && (d.rules.groupEditedAt.Since(id, oldestRead) || d.EditedSince(id, oldestRead)) {
		return false
	}
	return d.anySecurityGroup(func(g ec2.SecurityGroup) bool { return g.ID == id && d.ownershipOf(g).shared })
}

// checkDescription finds a rule that nobody would ever revoke.
func (d *domain) checkDescription(old, current *ec2.Rule) *check.Violation {
	if owners := d.ownersOf(current); current == nil || owners.managed && (old != nil || owners.ours) {
		return nil
	}
	return check.NoLeak.Violated([]string{current.Group}, "rule %s was described %q, which does not say that it is this controller's", current, current.Description)
}

// checkRevoke finds a revoke that closes a port which every recent read shows a target to need.
func (d *domain) checkRevoke(old, current *ec2.Rule) *check.Violation {
	if current != nil || d.groupsMayBeStale() {
		return nil
	}
	oldestRead := d.OldestRead()
	remaining := slices.Clone(d.EC2.RulesOf(old.Group))
	// The controller may have relied on a rule that someone else has just deleted.
	for _, rule := range d.rules.everExisted[old.Group] {
		if rule.Compare(*old) != 0 && d.rules.editedAt.Since(rule, oldestRead) {
			remaining = append(remaining, rule)
		}
	}
	slices.SortFunc(remaining, ec2.Rule.Compare)
	for _, b := range d.bindingsWithNetworking() {
		for key, target := range d.stableTargets(b) {
			for _, needed := range d.neededSince(oldestRead, *old, b, key, target) {
				if !world.Admits(remaining, needed) {
					return check.ServingKept.Violated([]string{old.Group}, "rule %s was revoked, and no other admits what target %s of binding %s has needed for the last %s",
						old, key, client.ObjectKeyFromObject(b), d.MaxReadAge())
				}
			}
		}
	}
	return nil
}

// stableTargets yields, in order, the targets that every recent read shows as registered, and as
// wanted for reasons that have not changed. The binding itself may have changed.
func (d *domain) stableTargets(b *binding) iter.Seq2[elbv2.Key, desiredTarget] {
	return func(yield func(elbv2.Key, desiredTarget) bool) {
		arn := b.Spec.TargetGroupARN
		want := d.desired(b)
		if b.DeletionTimestamp != nil || want.failOpen || !d.groups[arn].admits(b) {
			return
		}
		earlier := notDraining(d.ELBv2.TargetsAt(arn, d.OldestRead()))
		now := notDraining(d.ELBv2.Targets(arn))
		for _, key := range sortedTargets(want.targets) {
			target := want.targets[key]
			_, was := earlier[key]
			_, is := now[key]
			others := check.Without(target.dependsOn, func(o client.Object) bool { return o.GetUID() == b.UID })
			if was && is && d.Unchanged(others...) && !yield(key, target) {
				return
			}
		}
	}
}

// neededSince returns the parts of a rule that every version of a binding since a time requires for a target.
func (d *domain) neededSince(from time.Duration, rule ec2.Rule, b *binding, key elbv2.Key, target desiredTarget) []ec2.Rule {
	parts := []ec2.Rule{rule}
	for _, version := range slices.Backward(d.versions[b.UID]) {
		if version.Spec.ServiceRef != b.Spec.ServiceRef || !equality.Semantic.DeepEqual(version.Spec.NodeSelector, b.Spec.NodeSelector) {
			return nil
		}
		needed, _ := d.rulesFor(version.binding, key, target)
		needed = slices.DeleteFunc(needed, func(other ec2.Rule) bool { return other.Group != rule.Group })
		var kept []ec2.Rule
		for _, part := range parts {
			kept = append(kept, overlaps(part, needed)...)
		}
		slices.SortFunc(kept, ec2.Rule.Compare)
		parts = slices.Compact(kept)
		if version.since <= from {
			return parts
		}
	}
	return nil
}

// checkReadyHasRules finds a binding that turns Ready before its targets have ever had their rules.
func (d *domain) checkReadyHasRules(old, b *binding) *check.Violation {
	if b.Spec.Networking == nil || !currentlyReady(b) || currentlyReady(old) || d.groupsMayBeStale() {
		return nil
	}
	for key, target := range d.stableTargets(b) {
		rules, _ := d.rulesFor(b, key, target)
		for _, needed := range rules {
			if !world.Admits(d.rules.everExisted[needed.Group], needed) {
				return check.StatusTrue.Violated([]string{b.Name, needed.Group}, "binding %s is reported Ready, but no rule has ever admitted %s", b.Name, needed)
			}
		}
	}
	return nil
}

func currentlyReady(b *binding) bool {
	ready := meta.FindStatusCondition(b.Status.Conditions, v1beta1.ConditionReady)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == b.Generation
}
