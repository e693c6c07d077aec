package format

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/document"
)

// A Manifest is a Kubernetes object that the API server would accept.
type Manifest struct {
	Kind schema.GroupVersionKind
	// Object is typed if its kind has a Go type.
	Object client.Object
}

func (l *loader) addManifest(into *Apply, n *document.Node, from source) error {
	switch kind := n.TextAt("kind"); {
	case from.inFile && (kind == Kind || kind == "Kustomization"):
		l.note(n.Position, "a %s is not a manifest, and is skipped", kind)
		return nil
	case ownedWithin(n, from.exported):
		l.note(n.Position, "an exported %s is skipped where its owner makes it anew", kind)
		return nil
	case n.Size() > MaxObjectSize:
		return n.Errorf("this %s is larger than the %d MiB that Kubernetes takes", kind, MaxObjectSize>>20)
	}
	kind, object, err := l.resolveKind(n)
	if err != nil {
		return err
	}
	if err := stripClusterFields(n, kind); err != nil {
		return err
	}
	if err := decodeManifest(n, kind, object); err != nil {
		return err
	}
	if problems := kube.Check(kind, withName(object)); len(problems) > 0 {
		// A bad name also invalidates the fields derived from it, so it is reported first.
		first := problems[max(slices.IndexFunc(problems, func(p *field.Error) bool { return p.Field == "metadata.name" }), 0)]
		return n.Locate(first.Field).Errorf("Kubernetes would refuse this %s: %v", kind.Kind, first)
	}

	if !isSimulated(kind, object) && l.Scheme == nil {
		l.note(n.Position, "%s objects of %s are stored, but play no part in the simulation", kind.Kind, kind.GroupVersion())
	}
	l.use(kind, object)
	return l.add(into, Item{Node: n, Manifest: &Manifest{Kind: kind, Object: object}})
}

// isSimulated reports whether the controllers or the workloads can read an object.
func isSimulated(kind schema.GroupVersionKind, object client.Object) bool {
	switch object.(type) {
	case *corev1.ConfigMap:
		return strings.HasPrefix(object.GetName(), v1beta1.TargetsPrefix) ||
			object.GetNamespace() == metav1.NamespaceSystem && (object.GetName() == vpc.ConfigMap || object.GetName() == vpc.SweepConfigMap)
	case *corev1.ServiceAccount:
		return len(object.GetLabels()) > 0
	default:
		return kube.Modelled(kind)
	}
}

func withName(object client.Object) client.Object {
	if object.GetName() == "" && object.GetGenerateName() != "" {
		object = object.DeepCopyObject().(client.Object)
		object.SetName(object.GetGenerateName() + "xxxxx")
	}
	return object
}

func decodeManifest(n *document.Node, kind schema.GroupVersionKind, object client.Object) error {
	strict := document.Options{Kubernetes: true}
	u, untyped := object.(*unstructured.Unstructured)
	if !untyped {
		if err := strict.Decode(n, object, kind.Kind); err != nil {
			return err
		}
		return checkReplicas(object, n)
	}
	if err := strict.Decode(n.Get("metadata"), &metav1.ObjectMeta{}, kind.Kind+".metadata"); err != nil {
		return err
	}
	if err := u.UnmarshalJSON(n.JSON()); err != nil {
		return n.Errorf("cannot read this %s: %v", kind.Kind, err)
	}
	return nil
}

// checkReplicas refuses a workload, or a patch of one, that is too large to simulate.
func checkReplicas(object any, n *document.Node) error {
	var replicas *int32
	switch workload := object.(type) {
	case *appsv1.Deployment:
		replicas = workload.Spec.Replicas
	case *appsv1.StatefulSet:
		replicas = workload.Spec.Replicas
	case *appsv1.ReplicaSet:
		replicas = workload.Spec.Replicas
	}
	if replicas != nil && *replicas > MaxReplicas {
		return n.Get("spec", "replicas").Errorf("replicas is %d, but the limit is %d", *replicas, MaxReplicas)
	}
	return nil
}

// stripClusterFields removes what a cluster added to an exported object, and fills in the namespace.
func stripClusterFields(n *document.Node, kind schema.GroupVersionKind) error {
	metadata := n.Get("metadata")
	if metadata == nil || metadata.Kind != document.Map {
		for _, e := range n.Entries {
			if e.Key != "metadata" && document.Nearest(e.Key, []string{"metadata"}) != "" {
				return e.Errorf("unknown field %q in %s; did you mean \"metadata\"?", e.Key, kind.Kind)
			}
		}
		return n.Errorf("this %s needs metadata with a name", kind.Kind)
	}
	if metadata.Get("uid") != nil {
		// Its owners, its finalizers and its addresses belong to the cluster that it was exported from.
		metadata.Delete("ownerReferences", "finalizers")
		if kind.Kind == "Service" && n.TextAt("spec", "clusterIP") != corev1.ClusterIPNone {
			n.Get("spec").Delete("clusterIP", "clusterIPs")
		} else if kind.Kind == "Pod" {
			n.Get("spec").Delete("nodeName")
			metadata.Get("annotations").Delete(string(vpc.PodENI), string(vpc.WindowsAddress))
		}
	}
	metadata.Delete("uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields",
		"deletionTimestamp", "deletionGracePeriodSeconds")
	metadata.Get("annotations").Delete(corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision")
	if kind.Kind != "Node" { // A Node that no machine backs has only the status it is given.
		n.Delete("status")
	}
	if !kube.Namespaced(kind.GroupKind()) {
		metadata.Delete("namespace")
	} else if namespace := metadata.Get("namespace"); namespace == nil || namespace.Text == "" && namespace.Kind <= document.String {
		metadata.Set("namespace", metav1.NamespaceDefault)
	}
	return nil
}

// exportedUIDs returns the UIDs of a file's objects.
func exportedUIDs(documents []*document.Node) map[string]bool {
	uids := map[string]bool{}
	for _, n := range documents {
		objects := []*document.Node{n}
		if items := n.Get("items"); items != nil {
			objects = items.Items
		}
		for _, object := range objects {
			if uid := object.TextAt("metadata", "uid"); uid != "" {
				uids[uid] = true
			}
		}
	}
	return uids
}

// ownedWithin reports whether the file also holds an owner that will make the
// object again, in the simulation.
func ownedWithin(n *document.Node, exported map[string]bool) bool {
	makers := map[string][]string{"Pod": {"ReplicaSet", "StatefulSet", "DaemonSet"}, "ReplicaSet": {"Deployment"}, "EndpointSlice": {"Service"}}[n.TextAt("kind")]
	owners := n.Get("metadata", "ownerReferences")
	return owners != nil && slices.ContainsFunc(owners.Items, func(owner *document.Node) bool {
		return slices.Contains(makers, owner.TextAt("kind")) && exported[owner.TextAt("uid")]
	})
}

// convertBinding reads a v1alpha1 binding as the stored version, which has all
// of its fields.
func convertBinding(n *document.Node) error {
	for _, name := range []string{"ipAddressType", "vpcID", "targetGroupProtocol", "nodeSelector"} {
		if given := n.Get("spec", name); given != nil {
			return given.Errorf("v1alpha1 has no spec.%s; use apiVersion %s/%s", name, v1beta1.Group, v1beta1.Version)
		}
	}
	n.Set("apiVersion", v1beta1.Group+"/"+v1beta1.Version)
	return nil
}
