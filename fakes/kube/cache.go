package kube

import (
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/fakes/sim"
)

// A cache is one process's informers. Each lags on its own, so two kinds can
// show two different moments.
type cache struct {
	kernel    *sim.Kernel
	process   *sim.Process
	informers map[*table]*informer
	// namespace, if set, hides the objects of all other namespaces.
	namespace string
	declared  []engine.Controller
	trim      func(client.Object) client.Object
	// rewinds are the rewind faults in effect when the cache starts, oldest first.
	rewinds []*rewind
}

func (in *informer) holds(object client.Object) bool {
	return (in.namespace == "" || object.GetNamespace() == "" || object.GetNamespace() == in.namespace) &&
		(in.onlyName == "" || object.GetName() == in.onlyName)
}

// informer returns a kind's informer, and starts it at first use, as a real cache does.
func (c *cache) informer(t *table) *informer {
	if t = t.storage(); c.informers[t] == nil {
		in := &informer{cache: c, table: t, objects: map[types.NamespacedName]client.Object{}, indexes: map[string]*index{}}
		in.onlyName = engine.OnlyName(c.declared, t.newObject())
		objects := t.objects
		if i := slices.IndexFunc(c.rewinds, func(r *rewind) bool { return !r.over && r.Watches(t.kind.Kind) }); i >= 0 {
			objects = c.rewinds[i].objects[t]
			in.lost = true
			in.holdFor(c.rewinds[i].Injection)
		}
		for key, object := range objects {
			if in.holds(object) {
				in.objects[key] = c.trim(object)
			}
		}
		c.informers[t] = in
	}
	return c.informers[t]
}

// A rewind is a [sim.Rewind] fault, with the objects that were stored when it began. An API server that is behind
// can list those objects to a new cache, although the previous cache had seen newer versions.
type rewind struct {
	*sim.Injection
	objects map[*table]map[types.NamespacedName]client.Object
	over    bool
}

func newRewind(s *Server, fault *sim.Injection) *rewind {
	r := &rewind{Injection: fault, objects: map[*table]map[types.NamespacedName]client.Object{}}
	for _, t := range s.tables {
		if fault.Watches(t.kind.Kind) {
			r.objects[t] = maps.Clone(t.objects)
		}
	}
	fault.OnEnd(func() { r.over, r.objects = true, nil })
	return r
}

// An index files each key under its values, with and without its namespace.
type index struct {
	extract client.IndexerFunc
	keys    map[indexEntry]map[types.NamespacedName]bool
}

type indexEntry struct{ namespace, value string }

func (in *informer) addIndex(field string, extract client.IndexerFunc) {
	x := &index{extract: extract, keys: map[indexEntry]map[types.NamespacedName]bool{}}
	in.indexes[field] = x
	for key, object := range in.objects {
		x.update(key, nil, object)
	}
}

func (x *index) values(object client.Object) []string {
	if object == nil {
		return nil
	}
	return x.extract(object)
}

func (x *index) update(key types.NamespacedName, old, object client.Object) {
	before, after := x.values(old), x.values(object)
	if slices.Equal(before, after) {
		return
	}
	for _, namespace := range []string{"", key.Namespace} {
		for _, value := range before {
			entry := indexEntry{namespace, value}
			if delete(x.keys[entry], key); len(x.keys[entry]) == 0 {
				delete(x.keys, entry)
			}
		}
		for _, value := range after {
			entry := indexEntry{namespace, value}
			if x.keys[entry] == nil {
				x.keys[entry] = map[types.NamespacedName]bool{}
			}
			x.keys[entry][key] = true
		}
	}
}

func (in *informer) get(key types.NamespacedName) (client.Object, error) {
	if object := in.objects[in.table.scope(key)]; object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(in.table.resource.GroupResource(), key.Name)
}

// list returns the matching objects in an order that the seed picks, since a
// real cache promises none.
func (in *informer) list(opts *client.ListOptions) ([]client.Object, error) {
	keys, err := in.candidates(opts)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(keys, compareKeys)
	found := make([]client.Object, 0, len(keys))
	for _, key := range keys {
		if object := in.objects[key]; in.table.matches(object, opts.Namespace, opts.LabelSelector) {
			found = append(found, object)
		}
	}
	in.kernel.Rand().Shuffle(len(found), func(i, j int) { found[i], found[j] = found[j], found[i] })
	return found, nil
}

func keysOf[V any](m map[types.NamespacedName]V) []types.NamespacedName {
	keys := make([]types.NamespacedName, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	return keys
}

func (in *informer) candidates(opts *client.ListOptions) ([]types.NamespacedName, error) {
	if opts.FieldSelector == nil || opts.FieldSelector.Empty() {
		return keysOf(in.objects), nil
	}
	var keys []types.NamespacedName
	for i, r := range opts.FieldSelector.Requirements() {
		x := in.indexes[r.Field]
		if x == nil || r.Operator == selection.NotEquals {
			return nil, fmt.Errorf("a cached list of %s needs an index on %q, and an exact match", in.table.kind.Kind, r.Field)
		}
		matching := x.keys[indexEntry{opts.Namespace, r.Value}]
		if i == 0 {
			keys = keysOf(matching)
		} else {
			keys = slices.DeleteFunc(keys, func(key types.NamespacedName) bool { return !matching[key] })
		}
	}
	return keys, nil
}
