package format

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/domains"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A kindIndex is the served kinds, for look-ups and suggestions.
type kindIndex struct {
	// preferred is the most stable version of each kind, by the kind's name.
	preferred map[string]schema.GroupVersionKind
	byGroup   map[string][]string
}

var served = sync.OnceValue(func() kindIndex {
	c := kindIndex{preferred: map[string]schema.GroupVersionKind{}, byGroup: map[string][]string{}}
	for _, kind := range kube.ServedKinds() {
		if best, known := c.preferred[kind.Kind]; !known || version.CompareKubeAwareVersionStrings(kind.Version, best.Version) > 0 {
			c.preferred[kind.Kind] = kind
		}
		c.byGroup[kind.Group] = append(c.byGroup[kind.Group], kind.Kind)
	}
	return c
})

func recordNames() []string { return world.Map(domains.Kinds(), world.Kind.Name) }

// resolveKind returns a manifest's kind, and an empty object for it. A custom
// resource is taken on trust, unless it looks like a typo for a kind that is known.
func (l *loader) resolveKind(n *document.Node) (schema.GroupVersionKind, client.Object, error) {
	if n.TextAt("apiVersion") == v1beta1.Group+"/v1alpha1" && n.TextAt("kind") == "TargetGroupBinding" {
		if err := convertBinding(n); err != nil {
			return schema.GroupVersionKind{}, nil, err
		}
	}
	apiVersion := n.Get("apiVersion")
	parsed, err := schema.ParseGroupVersion(apiVersion.Text)
	kind := parsed.WithKind(n.Get("kind").Text)
	if err != nil || kind.Version == "" {
		return kind, nil, apiVersion.Errorf("apiVersion cannot be %q; write it like v1 or apps/v1", apiVersion)
	}
	// Convert to the stored version, unless only the caller's Scheme knows the given version.
	_, unserved := kube.New(kind)
	if stored := storedVersion(kind); stored != "" && stored != kind.Version && (unserved == nil || l.Scheme == nil || !l.Scheme.Recognizes(kind)) {
		kind.Version = stored
		n.Set("apiVersion", kind.GroupVersion().String())
	}
	object, err := kube.New(kind)
	if err == nil {
		return kind, object, nil
	}
	if l.Scheme != nil && !clientgoscheme.Scheme.Recognizes(kind) {
		created, _ := l.Scheme.New(kind) // If the Scheme lacks the kind, it is treated like any unknown kind.
		if object, ok := created.(client.Object); ok {
			return kind, object, nil
		}
	}
	if err := misspelt(n, kind, err); err != nil {
		return kind, nil, err
	}
	return kind, &unstructured.Unstructured{}, nil
}

// misspelt returns an error if a kind that is not served looks like a typo for one that is.
func misspelt(n *document.Node, kind schema.GroupVersionKind, unserved error) error {
	apiVersion := n.Get("apiVersion")
	name := n.Get("kind")
	c := served()
	preferred, known := c.preferred[kind.Kind]
	siblings := c.byGroup[kind.Group]
	// Groups of custom resources have a dot in them.
	builtIn := !strings.Contains(kind.Group, ".") || siblings != nil && kind.Group != v1beta1.Group
	isRecord := domains.KindNamed(kind.Kind) != nil
	switch {
	case isUnmodelled(kind.GroupKind()):
	case known && (builtIn || document.Distance(kind.Group, preferred.Group) <= 3):
		return apiVersion.Errorf("%v; did you mean apiVersion %s?", unserved, preferred.GroupVersion())
	case isRecord && (builtIn || siblings != nil):
		return apiVersion.Errorf("%s is a record, not a Kubernetes kind; remove its apiVersion", kind.Kind)
	case builtIn || document.Nearest(kind.Kind, siblings) != "":
		if document.Nearest(kind.Kind, siblings) == "" {
			siblings = slices.Sorted(maps.Keys(c.preferred))
		}
		return name.Errorf("unknown kind %q in %s; %s", kind.Kind, kind.GroupVersion(), document.Suggest(kind.Kind, siblings))
	}
	return nil
}

// unknownRecord returns the error for an item that has no apiVersion, and whose kind is none of the simulator's own (its records).
func unknownRecord(n *document.Node) error {
	name := n.Get("kind")
	for _, e := range n.Entries {
		if document.Nearest(e.Key, []string{"apiVersion"}) != "" {
			return e.Errorf("unknown field %q; did you mean \"apiVersion\"?", e.Key)
		}
	}
	if kind, known := served().preferred[name.Text]; known {
		return name.Errorf("%s is a Kubernetes kind; add `apiVersion: %s`", name.Text, kind.GroupVersion())
	}
	return unknownKind(name, append(recordNames(), repeatKind))
}

func unknownKind(name *document.Node, choices []string) error {
	if nearest := document.Nearest(name.Text, choices); nearest != "" && nearest != name.Text {
		return name.Errorf("unknown kind %q; did you mean %q?", name.Text, nearest)
	}
	return name.Errorf("unknown kind %q; this version simulates Kubernetes kinds, and the records %s", name.Text, strings.Join(recordNames(), ", "))
}

// use records the Go type against which selectors of an applied kind are compiled. The name of a kind that the simulator models
// always means that kind, even if another API group has a kind of the same name.
func (l *loader) use(kind schema.GroupVersionKind, object client.Object) {
	if kube.Modelled(served().preferred[kind.Kind]) {
		return
	}
	goType := reflect.TypeOf(object).Elem()
	_, untyped := object.(*unstructured.Unstructured)
	if earlier, used := l.applied[kind.Kind]; untyped || used && earlier != goType {
		goType = nil
	}
	l.applied[kind.Kind] = goType
}

// objectType returns the Go type of the Kubernetes kind that n names.
func (l *loader) objectType(n *document.Node) (reflect.Type, error) {
	if goType, ok := l.applied[n.Text]; ok {
		return goType, nil
	}
	if object, err := kube.New(served().preferred[n.Text]); err == nil {
		return reflect.TypeOf(object).Elem(), nil
	}
	if l.Scheme != nil {
		for kind, goType := range l.Scheme.AllKnownTypes() {
			if kind.Kind == n.Text && len(l.Scheme.VersionsForGroupKind(kind.GroupKind())) == 1 {
				return goType, nil
			}
		}
	}
	names := slices.Concat(recordNames(), slices.Sorted(maps.Keys(l.applied)), slices.Sorted(maps.Keys(served().preferred)))
	return nil, unknownKind(n, names)
}
