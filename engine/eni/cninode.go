package eni

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

type cniNode = v1alpha1.CNINode

func held(cni *cniNode) bool { return controllerutil.ContainsFinalizer(cni, vpc.Finalizer) }

// belongs is false for the CNINode of an earlier Node of this name, on another instance.
func belongs(cni *cniNode, node *corev1.Node) bool {
	owner := metav1.GetControllerOfNoCopy(cni)
	return owner == nil || owner.Kind != "Node" || owner.UID == node.UID || cni.Spec.Tags[vpc.InstanceTag] == instanceOf(node)
}

// repaired returns a copy of a CNINode with all that is ours put right.
func (p *pass) repaired(cni *cniNode) *cniNode {
	cni = cni.DeepCopy()
	controllerutil.AddFinalizer(cni, vpc.Finalizer)
	if os := osOf(p.node.Labels); os != "" {
		metav1.SetMetaDataLabel(&cni.ObjectMeta, corev1.LabelOSStable, string(os))
	}
	if cni.Spec.Tags == nil {
		cni.Spec.Tags = map[string]string{}
	}
	cni.Spec.Tags[vpc.ClusterTag] = p.opts.ClusterName
	if instance := instanceOf(p.node); instance != "" {
		cni.Spec.Tags[vpc.InstanceTag] = instance
	}
	if owner := metav1.GetControllerOfNoCopy(cni); owner == nil || owner.Kind == "Node" && owner.UID != p.node.UID {
		others := slices.DeleteFunc(cni.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "Node" })
		cni.OwnerReferences = append(others, metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: p.name, UID: p.node.UID, Controller: new(true)}) //nolint:gocritic // It is a copy.
	}
	return cni
}

func (p *pass) cniInOrder() bool {
	return p.cni != nil && p.cni.DeletionTimestamp == nil && !metav1.HasAnnotation(p.node.ObjectMeta, vpc.SavedSpecAnnotation) &&
		equality.Semantic.DeepEqual(p.cni, p.repaired(p.cni))
}

// keepCNINode makes the Node's CNINode, repairs it, or makes it again. It reports
// whether the node can be served: nothing is made for it before that has a finalizer.
func (p *pass) keepCNINode(ctx context.Context) bool {
	saved, hasSaved := p.node.Annotations[vpc.SavedSpecAnnotation]
	if p.cni != nil {
		p.spec = p.cni.Spec
	} else if spec := new(v1alpha1.CNINodeSpec); hasSaved && json.Unmarshal([]byte(saved), spec) == nil {
		p.spec = *spec
	}
	done := false
	switch {
	case p.cni == nil:
		done = p.try(chore{reason: reasonCNINodeNotMade}, p.node, func() error {
			return doing("creating the node's CNINode", p.env.Client.Create(ctx, p.repaired(&cniNode{ObjectMeta: metav1.ObjectMeta{Name: p.name}, Spec: p.spec})))
		})
	case p.cni.DeletionTimestamp != nil && held(p.cni):
		// The CNI lists its features only when it starts, so they must survive a crash before the
		// next one is made. A new instance's CNI may have found its own listed here already.
		p.try(chore{reason: reasonCNINodeNotFreed}, p.cni, func() error {
			spec, _ := json.Marshal(p.spec) // It is all strings.
			if err := p.annotateNode(ctx, vpc.SavedSpecAnnotation, new(string(spec))); err != nil {
				return err
			}
			return p.freeCNINode(ctx) // Its end is an event.
		})
	case p.cni.DeletionTimestamp != nil: // Others hold it.
		return belongs(p.cni, p.node)
	case !belongs(p.cni, p.node): // The cluster is about to collect it.
		return false
	default:
		done = p.cniInOrder() || p.try(chore{reasonUpdateFailed, "CNINode"}, p.node, func() error {
			return doing("repairing the node's CNINode", p.patchCNINode(ctx, p.repaired(p.cni)))
		})
	}
	if done && hasSaved {
		p.try(chore{reasonUpdateFailed, "annotation"}, p.node, func() error { return p.annotateNode(ctx, vpc.SavedSpecAnnotation, nil) })
	}
	return done || p.estate != nil || p.cni != nil && held(p.cni) && belongs(p.cni, p.node)
}

// doing says what was being done, if that has failed.
func doing(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

func (p *pass) patchCNINode(ctx context.Context, wanted *cniNode) error {
	if equality.Semantic.DeepEqual(p.cni, wanted) {
		return nil
	}
	return p.env.Client.Patch(ctx, wanted, reconciler.LockedPatch(p.cni))
}

func (p *pass) freeCNINode(ctx context.Context) error {
	freed := p.cni.DeepCopy()
	controllerutil.RemoveFinalizer(freed, vpc.Finalizer)
	return doing("removing the finalizer", client.IgnoreNotFound(p.patchCNINode(ctx, freed)))
}

// annotateNode sets an annotation, or with nil removes it.
func (p *pass) annotateNode(ctx context.Context, key string, value *string) error {
	var patch nodePatch
	patch.Metadata.Annotations = map[string]*string{key: value}
	target, raw := patch.to(p.node)
	return doing("writing the Node's annotation "+key, p.env.Client.Patch(ctx, target, raw))
}
