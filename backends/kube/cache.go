package kube

import (
	"context"
	"time"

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
	return cache.Options{
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(client.Object); ok {
				object.SetManagedFields(nil)
				return trim(object), nil
			}
			return item, nil
		},
		NewInformer: func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			if name := onlyName(kind); name != "" {
				source = named(toolscache.ToListerWatcherWithContext(source), name)
			}
			return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
		},
	}
}

func named(all toolscache.ListerWatcherWithContext, name string) toolscache.ListerWatcher {
	selector := fields.OneTermEqualSelector(nameField, name).String()
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			opts.FieldSelector = selector
			return all.ListWithContext(ctx, opts)
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			opts.FieldSelector = selector
			return all.WatchWithContext(ctx, opts)
		},
	}
}
