package invariants

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// Several clusters can share a target group. Each multi-cluster binding then has a target list: a ConfigMap
// that names the targets which this cluster has registered. The controller may deregister only those.

// listOwner returns the binding that a ConfigMap belongs to, if the ConfigMap is named like a target list.
func (d *domain) listOwner(object client.Object) (owner client.ObjectKey, isList bool) {
	_, isConfigMap := object.(*corev1.ConfigMap)
	name, prefixed := strings.CutPrefix(object.GetName(), v1beta1.TargetsPrefix)
	if !isConfigMap || !prefixed {
		return owner, false
	}
	return d.findBinding(client.ObjectKey{Namespace: object.GetNamespace(), Name: name}, func(binding string) bool {
		return v1beta1.TargetsConfigMapFor(binding) == object.GetName()
	}), true
}

// parseTargetList returns the server id, if any, of each target in a ConfigMap, which may be nil.
func parseTargetList(object client.Object) map[elbv2.Key]string {
	list, _ := object.(*corev1.ConfigMap)
	if list == nil {
		return nil
	}
	all := map[elbv2.Key]string{}
	for entry := range strings.SplitSeq(list.Data[v1beta1.TargetsKey], ",") {
		var serverID string
		if i := strings.LastIndex(entry, ":0x"); i >= 0 {
			entry, serverID = entry[:i], entry[i+1:]
		}
		i := strings.LastIndex(entry, ":")
		if port, err := strconv.ParseUint(entry[i+1:], 10, 16); i > 0 && err == nil {
			all[elbv2.Key{ID: entry[:i], Port: int32(port)}] = serverID
		}
	}
	return all
}

func (d *domain) listedTargets(owner client.ObjectKey) map[elbv2.Key]string {
	name := client.ObjectKey{Namespace: owner.Namespace, Name: v1beta1.TargetsConfigMapFor(owner.Name)}
	return parseTargetList(kube.Stored[*corev1.ConfigMap](d.Server, name))
}

// excuseUnlisted stops counting the controller's targets as leaks if no target list names them,
// as the controller cannot tell them from another cluster's targets.
func (d *domain) excuseUnlisted(g *groupHistory) {
	g.untrackedAt = d.Kernel.Elapsed()
	for target := range g.ours {
		g.ours[target] = false
	}
	d.adoptListed(g)
}

// adoptListed makes the controller responsible for the listed targets of the bindings that have its finalizer.
func (d *domain) adoptListed(g *groupHistory) {
	for name, b := range g.bindings {
		if !exclusive(b) && hasFinalizer(b) {
			for target := range d.listedTargets(name) {
				g.ours[target] = true
			}
		}
	}
}

func (d *domain) recordTargetList(change kube.Change) {
	owner, isList := d.listOwner(change.Object())
	switch {
	case !isList:
		return
	case change.New == nil:
		d.wroteTargetList.Delete(owner)
	case d.ByController() && !d.abandoned.Has(owner):
		d.wroteTargetList.Insert(owner)
	}
	g := d.groups[d.groupOf[owner]]
	if g == nil || !g.shared {
		return
	}
	if !d.ByController() {
		d.excuseUnlisted(g)
		return
	}
	registered := notDraining(d.ELBv2.Targets(d.groupOf[owner]))
	for target := range parseTargetList(change.Old) {
		if _, stays := registered[target]; !stays {
			g.ours[target] = false
		}
	}
	d.adoptListed(g)
}

func (d *domain) checkTargetListWrite(change kube.Change, owner client.ObjectKey) *check.Violation {
	violated := func(problem string) *check.Violation {
		name := client.ObjectKeyFromObject(change.Object())
		return check.ForeignUntouched.Violated([]string{name.Name}, "ConfigMap %s %s", name, problem)
	}
	g := d.groups[d.groupOf[owner]]
	if g == nil || g.bindings[owner] == nil && g.unboundAt < d.OldestRead() && !d.wroteTargetList.Has(owner) {
		return violated("was changed, but belongs to no binding")
	}
	removeTargets := func(list client.Object) { delete(list.(*corev1.ConfigMap).Data, v1beta1.TargetsKey) }
	if change.Old != nil && change.New != nil && !check.ChangesOnly(change, removeTargets) {
		return violated("was changed in more than its targets")
	}
	before := parseTargetList(change.Old)
	for _, target := range sortedTargets(parseTargetList(change.New)) {
		_, listed := before[target]
		_, ours := g.ours[target]
		if !listed && !ours && !d.localIDs.Has(target.ID) && !d.wantedIn(g, target) {
			return violated(fmt.Sprintf("was made to list target %s, which is another cluster's", target))
		}
	}
	return nil
}

func (d *domain) wantedIn(g *groupHistory, target elbv2.Key) bool {
	return slices.ContainsFunc(g.active(), func(b *binding) bool {
		_, wanted := d.desired(b).targets[target]
		return wanted
	})
}

// orphaned reports whether a target of a shared group is the controller's to remove, but no binding lists it or wants it.
func (d *domain) orphaned(g *groupHistory, target elbv2.Key) bool {
	for name := range g.bindings {
		if _, listed := d.listedTargets(name)[target]; listed {
			return false
		}
	}
	return g.ours[target] && !d.wantedIn(g, target)
}

// compareTargetList says how a binding's list differs from its targets, or returns "". The list may name a target that ELBv2 refuses.
func (d *domain) compareTargetList(b *binding, want desiredState) string {
	if exclusive(b) {
		return ""
	}
	listed := d.listedTargets(client.ObjectKeyFromObject(b))
	for _, key := range sortedTargets(listed) {
		if target, wanted := want.targets[key]; !wanted || target.serverID != listed[key] {
			return fmt.Sprintf("its ConfigMap lists target %s, which is not wanted", key)
		}
	}
	for _, t := range d.ELBv2.Targets(b.Spec.TargetGroupARN) {
		target, wanted := want.targets[t.Key]
		if _, recorded := listed[t.Key]; wanted && !recorded && !t.Draining() && t.ServerID == target.serverID {
			return fmt.Sprintf("its ConfigMap does not list its target %s", t.Key)
		}
	}
	return ""
}

func (r *review) checkTargetListLeaks() *check.Violation {
	for _, owner := range check.SortedKeys(r.wroteTargetList) {
		b := kube.Stored[*binding](r.Server, owner)
		if b == nil || b.DeletionTimestamp != nil && !hasFinalizer(b) || exclusive(b) && !r.excused.Has(owner) {
			name := v1beta1.TargetsConfigMapFor(owner.Name)
			return check.NoLeak.Violated([]string{name}, "ConfigMap %s/%s is still there, but its binding is gone or no longer multi-cluster", owner.Namespace, name)
		}
	}
	return nil
}
