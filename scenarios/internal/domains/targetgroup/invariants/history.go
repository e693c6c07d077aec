package invariants

import (
	"maps"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// groupHistory says which bindings have named a target group, and which of its targets are therefore the controller's.
type groupHistory struct {
	bindings map[client.ObjectKey]*binding
	// unboundAt is when a binding that named the group was last removed.
	unboundAt time.Duration
	// ours holds the targets that the controller may remove. A true value says that it must remove the target by the time the bindings are gone.
	ours map[elbv2.Key]bool
	// deregisteredAt is when the controller last removed a target, by the binding that had the group.
	deregisteredAt check.Times[types.UID]
	// shared says that its bindings are multi-cluster, or that its last binding was.
	shared bool
	// exclusiveAt is when a binding that was not multi-cluster was last changed or removed.
	exclusiveAt time.Duration
	// untrackedAt is when a user last did something that can leave one of the controller's targets out of the bindings' ConfigMaps.
	untrackedAt time.Duration
	// abandonedAt is when a user last took over the group's targets, as by removing a finalizer. A reconcile in progress cannot know that.
	abandonedAt time.Duration
}

// A bindingVersion is a binding from one change of its spec to the next.
type bindingVersion struct {
	*binding
	since time.Duration
}

// admits reports whether a binding may use the group: whether it can share the group with every older binding.
func (g *groupHistory) admits(b *binding) bool {
	for _, other := range g.bindings {
		if check.OldestFirst(other, b) < 0 && (exclusive(other) || exclusive(b)) {
			return false
		}
	}
	return true
}

// active lists the bindings that may use the group and are not being deleted, oldest first.
func (g *groupHistory) active() []*binding {
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(g.bindings), check.OldestFirst), func(b *binding) bool {
		return b.DeletionTimestamp != nil || !g.admits(b)
	})
}

func (d *domain) recordChange(change kube.Change) {
	switch object := change.Object().(type) {
	case *binding:
		if change.Old == nil || change.New == nil || change.Old.GetGeneration() != object.Generation {
			d.MarkChanged(object)
		}
		d.recordLastSpec(change, object)
		if inNamespace(object, d.namespace) {
			d.recordBinding(change, object)
		}
	case *corev1.ConfigMap:
		d.recordTargetList(change)
	case *corev1.Pod:
		for _, ip := range object.Status.PodIPs {
			d.localIDs.Insert(ip.IP)
		}
	case *corev1.Node:
		d.localIDs.Insert(path.Base(object.Spec.ProviderID))
		if old, existed := change.Old.(*corev1.Node); existed && excluded(old) != excluded(object) {
			d.MarkChanged(object)
		}
	}
}

func inNamespace(b *binding, only string) bool { return only == "" || b.Namespace == only }

// followNamespace handles a change of --watch-namespace. A binding that comes into scope counts as new, and one that leaves it as abandoned.
func (d *domain) followNamespace() {
	previous := d.namespace
	d.namespace = d.Settings().Namespace
	for _, b := range check.List[*binding](d.Server, "TargetGroupBinding") {
		was := inNamespace(b, previous)
		is := inNamespace(b, d.namespace)
		switch {
		case is && !was:
			d.recordBinding(kube.Change{New: b}, b)
		case was && !is:
			d.recordBinding(kube.Change{Old: b}, b)
			d.recordAbandoned(d.groups[b.Spec.TargetGroupARN], b)
		}
	}
}

func (d *domain) recordBinding(change kube.Change, b *binding) {
	now := d.Kernel.Elapsed()
	name := client.ObjectKeyFromObject(b)
	g := d.historyOf(b)
	g.bindings[name] = b
	d.groupOf[name] = b.Spec.TargetGroupARN
	d.recordInEarlierGroups(change, b)
	if old, existed := change.Old.(*binding); existed && exclusive(old) {
		g.exclusiveAt = now
	}
	if change.New == nil {
		delete(g.bindings, name)
		delete(d.versions, b.UID)
		d.withNetworking.Delete(name)
		g.unboundAt = now
		d.recordSharing(g)
		return
	}
	if change.Old == nil || change.Old.GetGeneration() != b.Generation {
		d.versions[b.UID] = append(d.versions[b.UID], bindingVersion{b, now})
		d.withNetworking.Delete(name)
		if b.Spec.Networking != nil {
			d.withNetworking.Insert(name)
		}
		d.recordSharing(g)
	}
	hadFinalizer := change.Old != nil && hasFinalizer(change.Old)
	switch {
	case hadFinalizer == hasFinalizer(b):
	case !hadFinalizer:
		d.abandoned.Delete(name)
		g.abandonedAt = check.Never
		d.adoptListed(g)
	case !d.ByController() || d.inOtherAccount(b):
		// A user who removes the finalizer, or takes the role away, takes the targets over.
		d.recordAbandoned(g, b)
	default:
		d.recordFinalized(g, b)
	}
}

func (d *domain) historyOf(b *binding) *groupHistory {
	arn := b.Spec.TargetGroupARN
	if d.groups[arn] == nil {
		d.groups[arn] = &groupHistory{
			bindings:       map[client.ObjectKey]*binding{},
			ours:           map[elbv2.Key]bool{},
			deregisteredAt: check.Times[types.UID]{},
			shared:         !exclusive(b),
			exclusiveAt:    check.Never,
			untrackedAt:    check.Never,
			abandonedAt:    check.Never,
		}
	}
	return d.groups[arn]
}

// recordInEarlierGroups records a binding's deletion in the groups that it named before an edit. Only the webhook refuses such an edit.
func (d *domain) recordInEarlierGroups(change kube.Change, b *binding) {
	if change.New != nil && b.DeletionTimestamp == nil {
		return
	}
	name := client.ObjectKeyFromObject(b)
	for _, earlier := range d.versions[b.UID] {
		g := d.groups[earlier.Spec.TargetGroupARN]
		switch {
		case earlier.Spec.TargetGroupARN == b.Spec.TargetGroupARN:
		case change.New == nil:
			delete(g.bindings, name)
			g.unboundAt = d.Kernel.Elapsed()
		default:
			deleted := earlier.DeepCopy()
			deleted.DeletionTimestamp = b.DeletionTimestamp
			g.bindings[name] = deleted
		}
	}
}

func (d *domain) recordSharing(g *groupHistory) {
	if len(g.bindings) == 0 {
		return
	}
	wasShared := g.shared
	g.shared = !exclusive(slices.MinFunc(slices.Collect(maps.Values(g.bindings)), check.OldestFirst))
	if g.shared && !wasShared {
		d.excuseUnlisted(g)
	}
	d.adoptListed(g)
}

func (d *domain) recordAbandoned(g *groupHistory, b *binding) {
	name := client.ObjectKeyFromObject(b)
	d.excuseUnlisted(g)
	d.wroteTargetList.Delete(name)
	d.abandoned.Insert(name)
	g.abandonedAt = d.Kernel.Elapsed()
}

// recordFinalized notes which targets are leaks, now that the controller has removed a binding's finalizer. Those are the controller's
// own targets that are still registered and, unless the group is shared, all other targets that it could have seen by now.
func (d *domain) recordFinalized(g *groupHistory, b *binding) {
	arn := b.Spec.TargetGroupARN
	if !g.shared && exclusive(b) {
		for target := range notDraining(d.ELBv2.TargetsAt(arn, d.OldestCloudRead())) {
			g.ours[target] = true
		}
	}
	registered := notDraining(d.ELBv2.Targets(arn))
	for target := range g.ours {
		if _, stays := registered[target]; !stays {
			g.ours[target] = false
		}
	}
}

func (d *domain) recordTargets(write elbv2.Write) {
	g := d.groups[write.ARN]
	if g == nil {
		return
	}
	excusedAt := g.abandonedAt
	if g.shared {
		excusedAt = g.untrackedAt
	}
	mustRemove := excusedAt < d.OldestRead()
	for _, target := range write.Registered {
		g.ours[target] = g.ours[target] || mustRemove
	}
	for _, target := range write.Deregistered {
		delete(g.ours, target)
	}
	if active := g.active(); len(write.Deregistered) > 0 && len(active) == 1 && d.Unchanged(active[0]) {
		g.deregisteredAt[active[0].UID] = d.Kernel.Elapsed()
	}
}
