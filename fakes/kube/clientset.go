package kube

import (
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Clientset returns a client-go clientset. It holds a lock for the length of
// each request and keeps a copy of it, so every simulated goroutine needs its own clientset, and should
// not keep it long. Clientsets are cheap.
func (s *Server) Clientset() kubernetes.Interface {
	clientset := &fake.Clientset{}
	clientset.AddReactor("*", "*", func(action testing.Action) (bool, runtime.Object, error) {
		reply, err := s.react(action)
		return true, reply, err
	})
	clientset.AddWatchReactor("*", func(testing.Action) (bool, watch.Interface, error) {
		return true, nil, notModelled("a client-side watch")
	})
	return quickClientset{clientset, s}
}

var kindsByResource = sync.OnceValue(func() map[schema.GroupVersionResource]schema.GroupVersionKind {
	kinds := map[schema.GroupVersionResource]schema.GroupVersionKind{}
	for _, kind := range servedKinds() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		kinds[resource] = kind
	}
	return kinds
})

func (s *Server) react(action testing.Action) (runtime.Object, error) {
	kind, served := kindsByResource()[action.GetResource()]
	if !served {
		return nil, notModelled(action.GetResource().String())
	}
	named := func(name string, dryRun []string) request {
		key := types.NamespacedName{Namespace: action.GetNamespace(), Name: name}
		return request{server: s, table: s.table(kind), key: key, subresource: action.GetSubresource(), dryRun: len(dryRun) > 0}
	}
	nameOf := func(object runtime.Object) string { return object.(client.Object).GetName() }

	switch a := action.(type) {
	case testing.GetActionImpl:
		return copied(named(a.Name, nil).get())
	case testing.ListActionImpl:
		return named("", nil).typedList(a.ListRestrictions)
	case testing.CreateActionImpl:
		r := named(nameOf(a.Object), a.CreateOptions.DryRun)
		if a.Subresource != "" {
			return a.Object, r.createSubresource(a.Object)
		}
		return copied(r.create(a.Object))
	case testing.UpdateActionImpl:
		return copied(named(nameOf(a.Object), a.UpdateOptions.DryRun).update(a.Object))
	case testing.PatchActionImpl:
		return copied(named(a.Name, a.PatchOptions.DryRun).patch(a.PatchType, a.Patch))
	case testing.DeleteActionImpl:
		return nil, named(a.Name, nil).delete(a.DeleteOptions)
	default:
		return nil, notModelled("the verb " + action.GetVerb())
	}
}

func copied(stored client.Object, err error) (runtime.Object, error) {
	if err != nil {
		return nil, err
	}
	return stored.DeepCopyObject(), nil
}

func (r request) typedList(restrictions testing.ListRestrictions) (runtime.Object, error) {
	found, err := r.list(restrictions.Labels, restrictions.Fields)
	if err != nil {
		return nil, err
	}
	list, err := r.server.scheme.New(r.table.kind.GroupVersion().WithKind(r.table.kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	return list, fillList(list, found, func(item runtime.Object, stored client.Object) error {
		return r.table.export(item, stored.DeepCopyObject())
	})
}
