package kube

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/fakes/sim"
)

// A collector is the garbage collector and the namespace controller: it deletes what has lost its owners or its namespace.
// If the server mirrors a real API server, the deletions are sent to the real one.
type collector struct {
	server     *Server
	exists     map[types.UID]bool
	dependents map[types.UID]map[reference]bool
	population map[string]int // Objects per namespace.
}

type reference struct {
	table *table
	key   types.NamespacedName
}

func newCollector(s *Server) collector {
	return collector{server: s, exists: map[types.UID]bool{}, dependents: map[types.UID]map[reference]bool{}, population: map[string]int{}}
}

func (c *collector) observe(t *table, change Change) {
	object := change.Object()
	ref := reference{t, client.ObjectKeyFromObject(object)}
	if change.Old != nil && (change.New == nil || !slices.Equal(change.Old.GetOwnerReferences(), object.GetOwnerReferences())) {
		for _, owner := range change.Old.GetOwnerReferences() {
			if delete(c.dependents[owner.UID], ref); len(c.dependents[owner.UID]) == 0 {
				delete(c.dependents, owner.UID)
			}
		}
	}
	if change.New == nil {
		c.removed(object)
		return
	}

	if change.Old == nil {
		c.exists[object.GetUID()] = true
		c.population[object.GetNamespace()]++
		if len(c.exists) > MaxObjects {
			c.server.kernel.Abort(ErrTooManyObjects)
		}
	}
	for _, owner := range object.GetOwnerReferences() {
		if c.dependents[owner.UID] == nil {
			c.dependents[owner.UID] = map[reference]bool{}
		}
		c.dependents[owner.UID][ref] = true
		if !c.exists[owner.UID] && object.GetDeletionTimestamp() == nil {
			c.soon(object, func() { c.collect(ref) })
		}
	}
	if t.kind == namespaceKind && object.GetDeletionTimestamp() != nil && change.Old.GetDeletionTimestamp() == nil {
		c.soon(object, func() { c.empty(object.GetName()) })
	}
}

func (c *collector) removed(object client.Object) {
	uid, namespace := object.GetUID(), object.GetNamespace()
	delete(c.exists, uid)
	if len(c.dependents[uid]) > 0 {
		c.soon(object, func() {
			for _, ref := range c.dependentsOf(uid) {
				c.collect(ref)
			}
		})
	}
	if c.population[namespace]--; c.population[namespace] == 0 {
		c.soon(object, func() { c.finish(namespace) })
	}
}

// soon runs fn after a watch's lag, as a real controller would react.
func (c *collector) soon(cause client.Object, fn func()) {
	k := c.server.kernel
	k.Transition(k.Draw(watchLag), sim.Activity{What: "garbage collection after", Subject: cause.GetName()}, fn)
}

func (c *collector) dependentsOf(owner types.UID) []reference {
	return slices.SortedFunc(maps.Keys(c.dependents[owner]), func(a, b reference) int {
		return cmp.Or(compareKinds(a.table.kind, b.table.kind), compareKeys(a.key, b.key))
	})
}

func (c *collector) collect(ref reference) {
	object := ref.table.objects[ref.key]
	if object == nil {
		return
	}
	owners := object.GetOwnerReferences()
	if len(owners) > 0 && !slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool { return c.exists[o.UID] }) {
		c.delete(ref)
	}
}

func (c *collector) delete(ref reference) {
	if m := c.server.mirror; m != nil {
		m.collect(ref)
	} else if err := c.server.delete(ref.table, ref.key, metav1.DeleteOptions{}); err != nil {
		c.server.kernel.Abort(err)
	}
}

// orphan removes an owner's references from its dependents.
func (c *collector) orphan(owner types.UID) {
	for _, ref := range c.dependentsOf(owner) {
		current := ref.table.objects[ref.key]
		next := clone(current)
		next.SetOwnerReferences(slices.DeleteFunc(next.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.UID == owner }))
		c.server.commit(ref.table, current, next)
	}
}

func (c *collector) empty(namespace string) {
	for _, t := range c.server.sortedTables() {
		for _, object := range t.sorted() {
			if object.GetNamespace() == namespace {
				c.delete(reference{t, client.ObjectKeyFromObject(object)})
			}
		}
	}
	c.finish(namespace)
}

// finish removes a terminating namespace's finalizer once the namespace is empty.
func (c *collector) finish(name string) {
	current := Stored[*corev1.Namespace](c.server, types.NamespacedName{Name: name})
	if current == nil || current.DeletionTimestamp == nil || c.population[name] > 0 {
		return
	}
	t, next := c.server.table(namespaceKind), clone(current)
	next.Spec.Finalizers = nil
	if m := c.server.mirror; m != nil {
		m.finalize(t, next)
		return
	}
	c.server.commit(t, current, next)
	c.server.removeIfNoFinalizers(t, next)
}
