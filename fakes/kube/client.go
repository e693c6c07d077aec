package kube

import (
	"context"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Client returns a controller-runtime client with no cache. Called from a simulated goroutine, a request
// takes simulated time and may get an injected fault. Called from test code, it returns at once.
func (s *Server) Client() client.Client { return &runtimeClient{server: s} }

type runtimeClient struct {
	server *Server
	cache  *cache // If set, reads come from it.
}

// address returns a request for an object, without sending it.
func (c *runtimeClient) address(object client.Object, subresource string, dryRun []string) (request, error) {
	t, err := c.server.tableOf(object)
	return request{server: c.server, table: t, key: client.ObjectKeyFromObject(object), subresource: subresource, dryRun: len(dryRun) > 0}, err
}

// write makes a request about an object, and copies the reply into it.
func (c *runtimeClient) write(object client.Object, subresource string, dryRun []string, do func(request) (client.Object, error)) error {
	r, err := c.address(object, subresource, dryRun)
	if err != nil {
		return err
	}
	stored, err := do(r)
	if err != nil {
		return err
	}
	return r.table.export(object, stored.DeepCopyObject())
}

func (c *runtimeClient) Get(_ context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	if err := c.server.kernel.CheckGoroutine(); err != nil {
		return err
	}
	t, err := c.server.tableOf(object)
	if err != nil {
		return err
	}
	var stored client.Object
	if c.cache != nil {
		stored, err = c.cache.informer(t).get(key)
	} else {
		stored, err = request{server: c.server, table: t, key: key}.get()
	}
	if err != nil {
		return err
	}
	return c.copyOut(t, object, stored, (&client.GetOptions{}).ApplyOptions(opts).UnsafeDisableDeepCopy)
}

func (c *runtimeClient) copyOut(t *table, to runtime.Object, stored client.Object, share *bool) error {
	if c.cache == nil || !ptr.Deref(share, false) {
		stored = clone(stored)
	}
	return t.export(to, stored)
}

func (c *runtimeClient) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if err := c.server.kernel.CheckGoroutine(); err != nil {
		return err
	}
	kind, err := apiutil.GVKForObject(list, c.server.scheme)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	t, o := c.server.table(kind), (&client.ListOptions{}).ApplyOptions(opts)
	var found []client.Object
	if c.cache != nil {
		found, err = c.cache.informer(t).list(o)
	} else {
		found, err = request{server: c.server, table: t, key: types.NamespacedName{Namespace: o.Namespace}}.list(o.LabelSelector, o.FieldSelector)
		list.SetResourceVersion(strconv.FormatInt(c.server.revision, 10))
	}
	if err != nil {
		return err
	}
	return fillList(list, found, func(item runtime.Object, stored client.Object) error {
		return c.copyOut(t, item, stored, o.UnsafeDisableDeepCopy)
	})
}

func fillList(list runtime.Object, objects []client.Object, fill func(item runtime.Object, stored client.Object) error) error {
	pointer, err := meta.GetItemsPtr(list)
	if err != nil {
		return err
	}
	items := reflect.ValueOf(pointer).Elem()
	items.Set(reflect.MakeSlice(items.Type(), len(objects), len(objects)))
	for i, stored := range objects {
		if err := fill(items.Index(i).Addr().Interface().(runtime.Object), stored); err != nil {
			return err
		}
	}
	return nil
}

func (c *runtimeClient) Create(_ context.Context, object client.Object, opts ...client.CreateOption) error {
	o := (&client.CreateOptions{}).ApplyOptions(opts)
	return c.write(object, "", o.DryRun, func(r request) (client.Object, error) { return r.create(object) })
}

func (c *runtimeClient) Update(_ context.Context, object client.Object, opts ...client.UpdateOption) error {
	o := (&client.UpdateOptions{}).ApplyOptions(opts)
	return c.write(object, "", o.DryRun, func(r request) (client.Object, error) { return r.update(object) })
}

func (c *runtimeClient) Patch(_ context.Context, object client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.patch(object, "", patch, (&client.PatchOptions{}).ApplyOptions(opts).DryRun)
}

func (c *runtimeClient) patch(object client.Object, subresource string, patch client.Patch, dryRun []string) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	return c.write(object, subresource, dryRun, func(r request) (client.Object, error) { return r.patch(patch.Type(), data) })
}

func (c *runtimeClient) Delete(_ context.Context, object client.Object, opts ...client.DeleteOption) error {
	r, err := c.address(object, "", nil)
	if err != nil {
		return err
	}
	return r.delete(*(&client.DeleteOptions{}).ApplyOptions(opts).AsDeleteOptions())
}

func (c *runtimeClient) DeleteAllOf(context.Context, client.Object, ...client.DeleteAllOfOption) error {
	return notModelled("deleting a collection")
}

func (c *runtimeClient) Apply(context.Context, runtime.ApplyConfiguration, ...client.ApplyOption) error {
	return notModelled("server-side apply")
}

func (c *runtimeClient) Status() client.SubResourceWriter { return c.SubResource("status") }

func (c *runtimeClient) SubResource(name string) client.SubResourceClient {
	return subresourceClient{c, name}
}

func (c *runtimeClient) Scheme() *runtime.Scheme { return c.server.scheme }

func (c *runtimeClient) RESTMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(c.server.scheme.PrioritizedVersionsAllGroups())
	for kind := range c.server.scheme.AllKnownTypes() {
		if Namespaced(kind.GroupKind()) {
			mapper.Add(kind, meta.RESTScopeNamespace)
		} else {
			mapper.Add(kind, meta.RESTScopeRoot)
		}
	}
	return mapper
}

func (c *runtimeClient) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, c.server.scheme)
}

func (c *runtimeClient) IsObjectNamespaced(object runtime.Object) (bool, error) {
	kind, err := c.GroupVersionKindFor(object)
	return Namespaced(kind.GroupKind()), err
}

type subresourceClient struct {
	parent *runtimeClient
	name   string
}

func (c subresourceClient) Get(_ context.Context, object, into client.Object, _ ...client.SubResourceGetOption) error {
	r, err := c.parent.address(object, c.name, nil)
	if err != nil {
		return err
	}
	stored, err := r.get()
	if err != nil {
		return err
	}
	return r.table.export(into, stored.DeepCopyObject())
}

func (c subresourceClient) Create(_ context.Context, object, body client.Object, opts ...client.SubResourceCreateOption) error {
	r, err := c.parent.address(object, c.name, (&client.SubResourceCreateOptions{}).ApplyOptions(opts).DryRun)
	if err != nil {
		return err
	}
	return r.createSubresource(body)
}

func (c subresourceClient) Update(_ context.Context, object client.Object, opts ...client.SubResourceUpdateOption) error {
	o := (&client.SubResourceUpdateOptions{}).ApplyOptions(opts)
	return c.parent.write(object, c.name, o.DryRun, func(r request) (client.Object, error) { return r.update(object) })
}

func (c subresourceClient) Patch(_ context.Context, object client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return c.parent.patch(object, c.name, patch, (&client.SubResourcePatchOptions{}).ApplyOptions(opts).DryRun)
}

func (c subresourceClient) Apply(context.Context, runtime.ApplyConfiguration, ...client.SubResourceApplyOption) error {
	return notModelled("server-side apply")
}
