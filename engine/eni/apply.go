package eni

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A nodeApplier carries out the plans for a Node and its CNINode, during one reconcile.
type nodeApplier struct {
	*nodeReconciler
	seen  snapshot
	known *nodeState
	tasks *taskRunner
}

func (a nodeApplier) apply(ctx context.Context, formerInstance string) error {
	switch {
	case formerInstance != "":
		a.removeFormerInstance(ctx, formerInstance)
		return nil
	case a.seen.node == nil:
		return a.removeNode(ctx)
	case inAutoMode(a.seen.node):
		a.forgetInstance()
		return nil
	}
	if err := a.handOverFormerInstances(ctx); err != nil {
		return err
	}
	if a.known.uid != a.seen.node.UID {
		a.forgetInstance()
		*a.known = nodeState{uid: a.seen.node.UID, retries: a.known.retries, warnings: a.known.warnings}
	}
	if a.applyCNINode(ctx) {
		a.applyNode(ctx)
	}
	return nil
}

// applyCNINode creates, repairs or releases the CNINode, and reports whether the node's pods may be given interfaces or addresses.
func (a nodeApplier) applyCNINode(ctx context.Context) bool {
	plan := planCNINode(a.seen, a.known, a.common.ClusterName)
	a.known.cniSpec = plan.spec
	upToDate := plan.action == keepCNINode
	switch plan.action {
	case createCNINode:
		upToDate = a.tasks.run(task{reason: reasonCNINodeCreation}, a.seen.node, func() error {
			return wrap("creating the node's CNINode", a.env.Client.Create(ctx, plan.desired))
		})
	case repairCNINode:
		upToDate = a.tasks.run(task{reasonUpdateFailed, "CNINode"}, a.seen.node, func() error {
			return wrap("repairing the node's CNINode", a.env.Client.Patch(ctx, plan.desired, reconciler.LockedPatch(a.seen.cniNode)))
		})
	case releaseCNINode: // Its deletion requeues the node.
		a.tasks.run(task{reason: reasonCNINodeDeletion}, a.seen.cniNode, func() error {
			spec, _ := json.Marshal(plan.spec) // It is all strings.
			if err := a.annotateNode(ctx, vpc.SavedSpecAnnotation, new(string(spec))); err != nil {
				return err
			}
			return a.removeFinalizer(ctx)
		})
	}
	if upToDate && plan.removeSavedSpec {
		a.tasks.run(task{reasonUpdateFailed, "annotation"}, a.seen.node, func() error { return a.annotateNode(ctx, vpc.SavedSpecAnnotation, nil) })
	}
	return upToDate || plan.serveAnyway
}

func (a nodeApplier) applyNode(ctx context.Context) {
	plan := planNode(a.seen, a.known)
	a.tasks.merge(plan.status)
	if plan.forgetInstance {
		a.forgetInstance()
	}
	if plan.trackInstance && a.known.instance == nil {
		a.known.instance = state.NewInstance(cluster.InstanceID(a.seen.node), plan.windows)
	}
	coolDown := a.seen.config.CoolDown
	switch {
	case plan.managed && !a.known.managed:
		a.events.Event(a.seen.node, corev1.EventTypeNormal, reasonVersion, "The node is managed by towtank "+a.common.Version)
		a.known.instance.ReadBy(a.now())
	case plan.managed && !plan.windows && a.known.coolDown != coolDown:
		a.events.Event(a.seen.node, corev1.EventTypeNormal, reasonCoolDown, fmt.Sprintf("The branch interfaces of ended pods are now kept for %s", coolDown))
	}
	a.known.managed = plan.managed
	a.known.coolDown = coolDown
	if a.known.instance != nil {
		a.forInstance().apply(ctx, plan.managed, a.known.cniSpec)
	}
}

func (a nodeApplier) forInstance() instanceApplier {
	return instanceApplier{a.nodeReconciler, a.seen, a.known.instance, a.tasks}
}

// forgetInstance drops the instance's state, and leaves EC2 as it is.
func (a nodeApplier) forgetInstance() {
	if a.known.instance != nil {
		a.resyncer.cancel(resyncKey{a.seen.name, a.known.instance.ID})
		a.known.instance = nil
	}
}

// handOverFormerInstances gives each earlier instance that had the Node's name a queue key of its own, so that
// its clean-up delays nothing here. The CNINode passes to the new instance, so an annotation of the Node records the earlier one.
func (a nodeApplier) handOverFormerInstances(ctx context.Context) error {
	former := formerInstances(a.seen.node)
	replaced := replacedInstance(a.seen, a.known)
	if replaced != "" && !slices.Contains(former, replaced) {
		if err := a.annotateNode(ctx, vpc.FormerInstancePrefix+replaced, new("")); err != nil {
			a.events.Event(a.seen.node, corev1.EventTypeWarning, reasonUpdateFailed, err.Error())
			return err
		}
		former = append(former, replaced)
	}
	if instance := a.known.instance; instance != nil && instance.ID == replaced {
		a.forgetInstance()
		a.states.GetOr(formerInstanceKey(a.seen.name, replaced), &nodeState{instance: instance})
	}
	for _, id := range former {
		a.env.Enqueue(Name, formerInstanceKey(a.seen.name, id))
	}
	return nil
}

// removeFormerInstance cleans up after an instance whose Node name another instance has now.
func (a nodeApplier) removeFormerInstance(ctx context.Context, id string) {
	annotation := vpc.FormerInstancePrefix + id
	annotated := a.seen.node != nil && metav1.HasAnnotation(a.seen.node.ObjectMeta, annotation)
	if a.seen.node != nil && cluster.InstanceID(a.seen.node) == id { // The instance has its name back.
		a.forgetInstance()
	} else if annotated && a.known.instance == nil {
		a.known.instance = state.NewInstance(id, false)
	}
	if a.known.instance != nil && !a.forInstance().remove(ctx) {
		return
	}
	if !annotated || a.tasks.run(task{reason: reasonUpdateFailed}, a.seen.node, func() error { return a.annotateNode(ctx, annotation, nil) }) {
		a.forgetInstance()
	}
}

// removeNode cleans up after a Node that is gone, and only then removes its CNINode's finalizer.
func (a nodeApplier) removeNode(ctx context.Context) error {
	finalizing := hasFinalizer(a.seen.cniNode)
	if id := a.seen.instanceID(a.known); finalizing && a.known.instance == nil && id != "" {
		a.known.instance = state.NewInstance(id, cluster.OS(a.seen.cniNode.Labels) == corev1.Windows)
	}
	if a.known.instance != nil && !a.forInstance().remove(ctx) {
		return nil
	}
	if finalizing {
		// A new Node may have taken the name meanwhile, and its CNI may rely on this CNINode.
		successor, err := reconciler.Find[corev1.Node](ctx, a.env.Live, client.ObjectKey{Name: a.seen.name})
		if err != nil {
			return err
		} else if cluster.Exists(successor) {
			a.tasks.requeueNow = true
			return nil
		}
	}
	if !finalizing || a.tasks.run(task{reason: reasonCNINodeDeletion}, a.seen.cniNode, func() error { return a.removeFinalizer(ctx) }) {
		a.forgetInstance()
	}
	return nil
}

func (a nodeApplier) removeFinalizer(ctx context.Context) error {
	released := a.seen.cniNode.DeepCopy()
	controllerutil.RemoveFinalizer(released, vpc.Finalizer)
	return wrap("removing the finalizer", client.IgnoreNotFound(a.env.Client.Patch(ctx, released, reconciler.LockedPatch(a.seen.cniNode))))
}

// annotateNode sets an annotation, or with nil removes it.
func (a nodeApplier) annotateNode(ctx context.Context, key string, value *string) error {
	target, patch := nodePatch(a.seen.node, map[string]any{"metadata": map[string]any{"uid": a.seen.node.UID, "annotations": map[string]*string{key: value}}})
	return wrap("writing the Node's annotation "+key, a.env.Client.Patch(ctx, target, patch))
}

// nodePatch returns the arguments for a merge patch, which leave the cached Node unchanged.
// The body should name the UID, so that the patch cannot reach a later Node of the same name.
func nodePatch(node *corev1.Node, body map[string]any) (*corev1.Node, client.Patch) {
	data, _ := json.Marshal(body) // It is all strings.
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}, client.RawPatch(types.MergePatchType, data)
}

// wrap adds context to an error, unless that is nil.
func wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", action, err)
}
