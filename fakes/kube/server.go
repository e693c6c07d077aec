package kube

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/fakes/kube/internal/rules"
	"github.com/towtank/towtank/fakes/sim"
)

// MaxObjects is the most objects that a server holds. One more aborts the
// simulation with [ErrTooManyObjects].
const MaxObjects = 200_000

// ErrTooManyObjects says that the cluster outgrew [MaxObjects].
var ErrTooManyObjects = fmt.Errorf("the cluster has grown past %d objects", MaxObjects)

// Options configures a server.
type Options struct {
	// Scheme, if set, replaces the built-in kinds and towtank's custom resources.
	Scheme *runtime.Scheme
	// ClusterScoped lists the custom kinds that live in no namespace.
	ClusterScoped []schema.GroupKind
}

// A Server stores objects. A stored object is never changed, only replaced, so
// observers and caches share it. They must not change it either.
type Server struct {
	kernel        *sim.Kernel
	scheme        *runtime.Scheme
	clusterScoped []schema.GroupKind

	tables   map[schema.GroupVersionKind]*table
	byType   map[reflect.Type]*table
	revision int64

	observers   []func(Change)
	hooks       []engine.Hook
	hookHost    *sim.Process // The process that serves the admission hooks.
	calledHooks sets.Set[string]
	services    *rules.ServiceAllocator
	collector   collector
	mirror      *mirror // Nil unless a real server takes the writes.
}

// A Change is one write. Old is nil on creation, and New on removal.
type Change struct {
	Kind     schema.GroupVersionKind
	Old, New client.Object
}

// Object returns the newest version that the change knows.
func (c Change) Object() client.Object {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// NewServer returns a server that holds the namespace "default".
func NewServer(k *sim.Kernel, opts Options) *Server {
	s := &Server{
		kernel: k, scheme: cmp.Or(opts.Scheme, defaultScheme()), clusterScoped: opts.ClusterScoped,
		tables: map[schema.GroupVersionKind]*table{}, byType: map[reflect.Type]*table{}, calledHooks: sets.New[string](),
		services: rules.NewServiceAllocator(),
	}
	s.collector = newCollector(s)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}}
	if _, err := s.create(s.table(namespaceKind), namespace, false); err != nil {
		k.Abort(err)
	}
	return s
}

// Observe reports each later change to fn, before the write returns. fn must
// neither write nor wait.
func (s *Server) Observe(fn func(Change)) { s.observers = append(s.observers, fn) }

// Revision counts the changes so far.
func (s *Server) Revision() int64 { return s.revision }

// Len counts the stored objects.
func (s *Server) Len() int { return len(s.collector.exists) }

// Objects returns the stored objects of every kind of that name, sorted.
func (s *Server) Objects(kind string) []client.Object {
	var all []client.Object
	for _, t := range s.sortedTables() {
		if t.kind.Kind == kind {
			all = append(all, t.sorted()...)
		}
	}
	return all
}

// All yields every stored object, sorted, with its kind.
func (s *Server) All() iter.Seq2[schema.GroupVersionKind, client.Object] {
	return func(yield func(schema.GroupVersionKind, client.Object) bool) {
		for _, t := range s.sortedTables() {
			for _, object := range t.sorted() {
				if !yield(t.kind, object) {
					return
				}
			}
		}
	}
}

// Stored returns the stored object of type T with that key, or nil. Like
// [Server.Objects] it makes no API request, and shows the true state.
func Stored[T client.Object](s *Server, key types.NamespacedName) T {
	var object T
	if t := s.byType[reflect.TypeFor[T]()]; t != nil {
		object, _ = t.objects[key].(T)
	}
	return object
}

// A table holds the objects of one kind.
type table struct {
	*rules.Rules
	kind       schema.GroupVersionKind
	resource   schema.GroupVersionResource
	namespaced bool
	builtIn    bool
	goType     reflect.Type // A pointer type.
	objects    map[types.NamespacedName]client.Object

	// These are set only for an API version that is served but not stored: the stored version's table, and the served version's Go type.
	stored *table
	served reflect.Type
}

func (s *Server) table(kind schema.GroupVersionKind) *table {
	if t := s.tables[kind]; t != nil {
		return t
	}
	if view := s.view(kind); view != nil {
		return view
	}
	t := &table{
		Rules: rules.Of(kind), kind: kind, builtIn: rules.BuiltIn(kind),
		namespaced: Namespaced(kind.GroupKind()) && !slices.Contains(s.clusterScoped, kind.GroupKind()),
		goType:     reflect.TypeFor[*unstructured.Unstructured](), objects: map[types.NamespacedName]client.Object{},
	}
	t.resource, _ = meta.UnsafeGuessKindToResource(kind)
	if sample, err := s.scheme.New(kind); err == nil {
		t.goType = reflect.TypeOf(sample)
		s.byType[t.goType] = t
	}
	s.tables[kind] = t
	return t
}

func (s *Server) tableOf(object runtime.Object) (*table, error) {
	if t := s.byType[reflect.TypeOf(object)]; t != nil {
		return t, nil
	}
	if _, partial := object.(*metav1.PartialObjectMetadata); partial {
		return nil, notModelled("a metadata-only client")
	}
	kind, err := apiutil.GVKForObject(object, s.scheme)
	if err != nil {
		return nil, err
	}
	return s.table(kind), nil
}

func (s *Server) sortedTables() []*table {
	return slices.SortedFunc(maps.Values(s.tables), func(a, b *table) int { return compareKinds(a.kind, b.kind) })
}

func (t *table) newObject() client.Object {
	return reflect.New(t.goType.Elem()).Interface().(client.Object)
}

func (t *table) scope(key types.NamespacedName) types.NamespacedName {
	if !t.namespaced {
		key.Namespace = ""
	}
	return key
}

func (t *table) get(key types.NamespacedName) (client.Object, error) {
	if object := t.objects[t.scope(key)]; object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(t.resource.GroupResource(), key.Name)
}

func (t *table) sorted() []client.Object {
	return slices.SortedFunc(maps.Values(t.objects), compareObjects)
}

func compareObjects(a, b client.Object) int {
	return compareKeys(client.ObjectKeyFromObject(a), client.ObjectKeyFromObject(b))
}

func compareKeys(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// commit stores a change and reports it to the observers.
func (s *Server) commit(t *table, old, object client.Object) {
	t = t.storage()
	s.revision++
	change := Change{Kind: t.kind, Old: old, New: object}
	key := client.ObjectKeyFromObject(change.Object())
	if object == nil {
		delete(t.objects, key)
	} else {
		if s.mirror == nil {
			object.SetResourceVersion(strconv.FormatInt(s.revision, 10))
		}
		t.objects[key] = object
	}
	s.kernel.Trace("cluster", t.describe(change))
	s.services.Observe(change.Old, change.New)
	s.collector.observe(t, change)
	for _, observe := range s.observers {
		observe(change)
	}
}

func (s *Server) timestamp() metav1.Time { return metav1.NewTime(s.kernel.Now().Truncate(time.Second)) }

func notModelled(what string) error {
	return fmt.Errorf("the in-memory API server does not model %s: %w", what, errors.ErrUnsupported)
}

// describe is a change's line in the trace.
func (t *table) describe(c Change) string {
	object, verb := c.Object(), "updated"
	switch {
	case c.New == nil:
		verb = "removed"
	case c.Old == nil:
		verb = "created"
	case object.GetDeletionTimestamp() != nil:
		verb = "terminating"
	}
	line := t.kind.Kind + " " + keyText(client.ObjectKeyFromObject(object)) + " " + verb
	if t.Summary != nil && c.New != nil {
		line += ": " + t.Summary(object)
	}
	return line
}

func keyText(key types.NamespacedName) string {
	if key.Namespace == "" {
		return key.Name
	}
	return key.String()
}
