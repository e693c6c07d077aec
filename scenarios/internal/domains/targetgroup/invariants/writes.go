package invariants

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// Owns reports whether a write to the cluster changed only what the TargetGroupBinding controller may set.
func (d *domain) Owns(change kube.Change) bool {
	object := change.Object()
	_, isTargetList := d.listOwner(object)
	switch {
	case isTargetList || d.isRetainedRules(object):
		return true
	case !d.InScope(object):
		return false
	case change.Old == nil || change.New == nil:
		return change.Kind.Group == v1beta1.Group && check.CompletesDeletion(change)
	default:
		return sameButForOwnStatus(change.Old, change.New) && sameButForOwnMetadata(change.Old, change.New)
	}
}

func sameButForOwnMetadata(old, current client.Object) bool {
	own := func(name string) bool {
		return strings.HasPrefix(name, v1beta1.Group+"/") || name == v1beta1.BoundGroupAnnotation
	}
	return old.GetGeneration() == current.GetGeneration() &&
		maps.Equal(old.GetLabels(), current.GetLabels()) &&
		slices.Equal(check.Without(old.GetFinalizers(), own), check.Without(current.GetFinalizers(), own)) &&
		maps.Equal(check.WithoutKeys(old.GetAnnotations(), own), check.WithoutKeys(current.GetAnnotations(), own))
}

// sameButForOwnStatus reports whether two statuses differ only in the controller's own conditions.
// It is false for the kinds that the controller never updates.
func sameButForOwnStatus(old, current client.Object) bool {
	switch old := old.(type) {
	case *binding:
		own := func(c metav1.Condition) bool { return c.Type == v1beta1.ConditionReady || c.Type == healthyTargets }
		return equality.Semantic.DeepEqual(check.Without(old.Status.Conditions, own), check.Without(current.(*binding).Status.Conditions, own))
	case *corev1.Pod:
		own := func(c corev1.PodCondition) bool {
			return strings.HasPrefix(string(c.Type), v1beta1.GatePrefix) && check.HasGate(old, c.Type)
		}
		before := old.Status
		before.Conditions = check.Without(before.Conditions, own)
		after := current.(*corev1.Pod).Status
		after.Conditions = check.Without(after.Conditions, own)
		// reflect.DeepEqual is much faster, since the two statuses share most of their parts.
		return reflect.DeepEqual(&before, &after) || equality.Semantic.DeepEqual(&before, &after)
	default:
		return false
	}
}

func (d *domain) CheckWrite(change kube.Change) *check.Violation {
	if owner, isTargetList := d.listOwner(change.Object()); isTargetList {
		return d.checkTargetListWrite(change, owner)
	}
	return d.CheckStatus(change)
}

func (d *domain) CheckStatus(change kube.Change) *check.Violation {
	switch object := change.New.(type) {
	case *corev1.Pod:
		return d.checkGateWrites(change.Old.(*corev1.Pod), object)
	case *binding:
		return cmp.Or(d.checkReadyHasGroup(object), d.checkReadyHasRules(change.Old.(*binding), object))
	default:
		return nil
	}
}

func (d *domain) checkReadyHasGroup(b *binding) *check.Violation {
	if !meta.IsStatusConditionTrue(b.Status.Conditions, v1beta1.ConditionReady) || d.ELBv2.EverExisted(b.Spec.TargetGroupARN) {
		return nil
	}
	return check.StatusTrue.Violated([]string{b.Name}, "binding %s is reported Ready, but its target group %s has never existed", b.Name, b.Spec.TargetGroupARN)
}

// checkForeignGroup finds a write to a group that no binding names, or to another cluster's target.
func (d *domain) checkForeignGroup(write elbv2.Write) *check.Violation {
	g := d.groups[write.ARN]
	name := d.groupName(write.ARN)
	if g == nil || len(g.bindings) == 0 && g.unboundAt < d.OldestRead() {
		return check.ForeignUntouched.Violated([]string{name}, "target group %s was changed, but no binding names it", name)
	}
	if g.exclusiveAt >= d.OldestRead() || slices.ContainsFunc(slices.Collect(maps.Values(g.bindings)), exclusive) {
		return nil
	}
	for _, target := range write.Deregistered {
		if _, ours := g.ours[target]; !ours {
			return check.ForeignUntouched.Violated([]string{name}, "target %s of the shared group %s was deregistered, but is another cluster's", target, name)
		}
	}
	return nil
}

// checkServing finds the deregistration of a target that is wanted according to every read that the controller may be acting on.
func (d *domain) checkServing(write elbv2.Write) *check.Violation {
	g := d.groups[write.ARN]
	if g == nil || len(write.Deregistered) == 0 {
		return nil
	}
	for _, b := range g.active() {
		want := d.desired(b)
		for _, key := range write.Deregistered {
			target, wanted := want.targets[key]
			if wanted && !want.failOpen && d.Unchanged(target.dependsOn...) && d.hasServerID(write.ARN, key, target.serverID) {
				return check.ServingKept.Violated([]string{key.ID}, "target %s was deregistered from %s, though binding %s has needed it for the last %s",
					key, d.groupName(write.ARN), client.ObjectKeyFromObject(b), d.MaxReadAge())
			}
		}
	}
	return nil
}

func (d *domain) hasServerID(arn string, target elbv2.Key, id string) bool {
	return slices.ContainsFunc(d.ELBv2.Targets(arn), func(t elbv2.Target) bool { return t.Key == target && t.ServerID == id })
}

// checkMaxTargets finds a registration that takes a group past the limit in the settings.
// It allows a registration that adds nothing, or whose sender may not have known of a target which someone else has just added.
func (d *domain) checkMaxTargets(write elbv2.Write) *check.Violation {
	limit := d.Settings().TargetGroup.MaxTargets
	if limit == 0 || len(write.Registered) == 0 || d.EditedSince(write.ARN, d.OldestRead()) {
		return nil
	}
	before := len(d.ELBv2.TargetsAt(write.ARN, d.Kernel.Elapsed()-1))
	after := len(d.ELBv2.Targets(write.ARN))
	if after <= max(limit, before) {
		return nil
	}
	name := d.groupName(write.ARN)
	return check.Converges.Violated([]string{name}, "a registration took target group %s to %d targets, but the cap is %d", name, after, limit)
}
