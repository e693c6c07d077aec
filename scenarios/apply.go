package scenarios

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/domains/common"
	"github.com/towtank/towtank/scenarios/internal/format"
	"github.com/towtank/towtank/scenarios/internal/world"
)

type objectID struct {
	kind schema.GroupVersionKind
	key  types.NamespacedName
}

// isRecord reports whether an item is a record of one of the kinds. A record describes part of the
// simulation, such as a VPC, and is not a Kubernetes manifest.
func isRecord(item format.Item, kinds ...string) bool {
	return item.Record != nil && slices.Contains(kinds, item.Record.Name())
}

// hasOwnNodes reports whether the first apply step holds a NodeGroup.
func hasOwnNodes(s *format.Scenario) bool {
	i := slices.IndexFunc(s.Steps, func(step format.Step) bool { return step.Apply != nil })
	return i >= 0 && slices.ContainsFunc(s.Steps[i].Apply.Items, func(item format.Item) bool { return isRecord(item, "NodeGroup") })
}

func (r *run) addDefaultNodes(ctx context.Context) error {
	r.needsNodes = false
	return common.AddDefaultNodes(ctx, r.World)
}

func (r *run) apply(ctx context.Context, items []format.Item) error {
	for _, item := range items {
		// Subnets can be reshaped only while no node is in them.
		if r.needsNodes && !isRecord(item, "VPC", "Subnet", "InstanceType") {
			if err := r.addDefaultNodes(ctx); err != nil {
				return err
			}
		}
		if err := r.writeOrSkip(func() error { return r.applyItem(ctx, item) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) applyItem(ctx context.Context, item format.Item) (err error) {
	if item.Record != nil {
		err = item.Record.Apply(world.Edit{World: r.World, Context: ctx, Fields: item.Node})
	} else if err = r.applyManifest(ctx, item); err == nil {
		r.applied[idOf(item.Manifest)] = item.Node.JSON()
	}
	if err != nil {
		return &itemError{item, err}
	}
	return nil
}

// An itemError is why an item of an apply was not applied.
type itemError struct {
	item format.Item
	err  error
}

func (e *itemError) Unwrap() error { return e.err }

func (e *itemError) Error() string {
	return fmt.Sprintf("cannot apply %s (%s): %v", e.item, e.item.Node.Position, e.err)
}

func idOf(m *format.Manifest) objectID { return objectID{m.Kind, client.ObjectKeyFromObject(m.Object)} }

// applyManifest does what kubectl apply does: it sets what the manifest says,
// removes what only the previously applied manifest said, and keeps the rest.
func (r *run) applyManifest(ctx context.Context, item format.Item) error {
	c := r.Server.Client()
	manifest := item.Manifest
	if name := manifest.Object.GetNamespace(); name != "" && kube.Stored[*corev1.Namespace](r.Server, types.NamespacedName{Name: name}) == nil {
		if err := c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return err
		}
	}
	id := idOf(manifest)
	object := manifest.Object.DeepCopyObject().(client.Object)
	if err := c.Get(ctx, id.key, object); apierrors.IsNotFound(err) {
		return c.Create(ctx, object)
	} else if err != nil {
		return err
	}
	patch, err := threeWayPatch(r.applied[id], item.Node.JSON(), manifest.Kind, object)
	if err != nil {
		return err
	}
	return c.Patch(ctx, object, patch)
}

func threeWayPatch(previous, wanted []byte, kind schema.GroupVersionKind, object client.Object) (client.Patch, error) {
	object.GetObjectKind().SetGroupVersionKind(kind)
	current, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	if !clientgoscheme.Scheme.Recognizes(kind) {
		data, err := jsonmergepatch.CreateThreeWayJSONMergePatch(previous, wanted, current)
		return client.RawPatch(types.MergePatchType, data), err
	}
	rules, err := strategicpatch.NewPatchMetaFromStruct(object)
	if err != nil {
		return nil, err
	}
	data, err := strategicpatch.CreateThreeWayMergePatch(previous, wanted, current, rules, true)
	return client.RawPatch(types.StrategicMergePatchType, data), err
}
