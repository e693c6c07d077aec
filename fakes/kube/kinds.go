package kube

import (
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api"
	"github.com/towtank/towtank/fakes/kube/internal/rules"
)

// minorVersion is the Kubernetes release whose behaviour is modelled.
const minorVersion = 34

// defaultScheme is shared, as building one takes longer than a simulation.
var defaultScheme = sync.OnceValue(api.NewScheme)

// ServedKinds lists the kinds that have Go types and that the server serves, sorted.
func ServedKinds() []schema.GroupVersionKind { return slices.Clone(servedKinds()) }

var servedKinds = sync.OnceValue(func() []schema.GroupVersionKind {
	var kinds []schema.GroupVersionKind
	for gvk := range defaultScheme().AllKnownTypes() {
		if _, err := New(gvk); err == nil {
			kinds = append(kinds, gvk)
		}
	}
	slices.SortFunc(kinds, compareKinds)
	return kinds
})

func compareKinds(a, b schema.GroupVersionKind) int {
	return slices.Compare([]string{a.Kind, a.Group, a.Version}, []string{b.Kind, b.Group, b.Version})
}

// New returns an empty object of one of [ServedKinds].
func New(gvk schema.GroupVersionKind) (client.Object, error) {
	created, err := defaultScheme().New(gvk)
	object, isObject := created.(client.Object)
	if err != nil || !isObject {
		return nil, fmt.Errorf("%s has no kind %s", gvk.GroupVersion(), gvk.Kind)
	}
	if old, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
		if major, minor := old.APILifecycleRemoved(); minor <= minorVersion {
			return nil, fmt.Errorf("%s of %s was removed in Kubernetes %d.%d", gvk.Kind, gvk.GroupVersion(), major, minor)
		}
	}
	return object, nil
}

// Namespaced reports whether objects of a kind live in namespaces. Kinds that
// the server does not know count as namespaced.
func Namespaced(kind schema.GroupKind) bool {
	switch kind.Group {
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io",
		"flowcontrol.apiserver.k8s.io", "node.k8s.io", "scheduling.k8s.io":
		return false
	case "storage.k8s.io":
		return kind.Kind == "CSIStorageCapacity"
	case "application-networking.k8s.aws":
		return kind.Kind != "ServiceNetwork"
	}
	return !slices.Contains([]string{
		"Namespace", "Node", "PersistentVolume", "ClusterRole", "ClusterRoleBinding", "CertificateSigningRequest",
		"IngressClass", "IngressClassParams", "GatewayClass", "IPAddress", "ServiceCIDR", "DeviceClass", "ResourceSlice", "CNINode", "ENIConfig",
	}, kind.Kind)
}

// Modelled reports whether objects of a kind have any effect in a simulation.
func Modelled(kind schema.GroupVersionKind) bool { return rules.Modelled(kind) }

var (
	podKind       = corev1.SchemeGroupVersion.WithKind("Pod")
	nodeKind      = corev1.SchemeGroupVersion.WithKind("Node")
	namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
	budgetKind    = policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget")
)

// Check returns what the server would refuse in a new object of a kind,
// admission and conflicts with other objects aside.
func Check(kind schema.GroupVersionKind, object client.Object) field.ErrorList {
	r := rules.Of(kind)
	object = clone(object)
	if r.Default != nil {
		r.Default(object)
	}
	return r.Validate(Namespaced(kind.GroupKind()), nil, object)
}

func clone[T runtime.Object](object T) T { return object.DeepCopyObject().(T) }
