package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// nameField selects by name. RBAC can limit a list or a watch that uses it to that name.
const nameField = "metadata.name"

// cacheOptions makes a cache hold only the fields, and of some kinds the one name, in use.
func cacheOptions(trim func(client.Object) client.Object, onlyName func(kind runtime.Object) string) cache.Options {
	slim := func(object client.Object) client.Object {
		object.SetManagedFields(nil)
		return trim(object)
	}
	return cache.Options{
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(client.Object); ok {
				return slim(object), nil
			}
			return item, nil
		},
		NewInformer: func(all toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			f := feed{all: toolscache.ToListerWatcherWithContext(all), slim: slim}
			if name := onlyName(kind); name != "" {
				f.selector = fields.OneTermEqualSelector(nameField, name).String()
			}
			return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}, kind, resync, indexers)
		},
	}
}

// A feed fills the cache of one kind.
type feed struct {
	all      toolscache.ListerWatcherWithContext
	selector string
	slim     func(client.Object) client.Object
}

// list returns one page, trimmed. It serves where the API server cannot stream a cache's first
// contents, and keeps the process from starting with all objects whole.
func (f feed) list(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	opts.FieldSelector = f.selector
	// With a version, the server ignores the limit if that is "0", and otherwise lists exactly that old state. The latest
	// one is always new enough. A list with no limit keeps its version, so that the server's own cache can answer it.
	if opts.Limit > 0 {
		opts.ResourceVersion, opts.ResourceVersionMatch = "", ""
	}
	page, err := f.all.ListWithContext(ctx, opts)
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(page)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if object, ok := item.(client.Object); ok {
			items[i] = f.slim(object)
		}
	}
	return page, meta.SetList(page, items)
}

func (f feed) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.FieldSelector = f.selector
	return f.all.WatchWithContext(ctx, opts)
}
