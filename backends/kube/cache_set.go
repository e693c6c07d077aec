package kube

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

// A cacheSet is one full set of caches: an informer for each kind.
type cacheSet struct {
	cache.Cache
	stop context.CancelFunc

	mu        sync.Mutex
	informers map[schema.GroupVersionKind]toolscache.SharedIndexInformer
	watches   watchHistory
}

// A watchHistory is what has happened to a set's watches.
type watchHistory struct {
	open          int
	interruptions int
	// broken says that some watch could not resume from where it had ended.
	broken bool
}

// newCacheSet returns caches that hold only the fields that the controllers read, and for some kinds only one named object.
func (h *Host) newCacheSet(ctx context.Context, declared []engine.Controller) (*cacheSet, error) {
	s := &cacheSet{informers: map[schema.GroupVersionKind]toolscache.SharedIndexInformer{}}
	keepFields := engine.Trimmer(declared)
	trim := func(object client.Object) client.Object {
		object.SetManagedFields(nil)
		return keepFields(object)
	}
	options := cache.Options{
		HTTPClient: h.manager.GetHTTPClient(), Scheme: h.manager.GetScheme(), Mapper: h.manager.GetRESTMapper(),
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(client.Object); ok {
				return trim(object), nil
			}
			return item, nil
		},
		NewInformer: func(all toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			var informer toolscache.SharedIndexInformer
			lw := listWatch{all: toolscache.ToListerWatcherWithContext(all), name: engine.OnlyName(declared, example), trim: trim, now: now}
			lw.report = func(e watchEvent) {
				if s.record(e, informer.HasSynced()) {
					h.caches.interrupted(s)
				}
			}
			informer = toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: lw.list, WatchFuncWithContext: lw.watch}, example, resync, indexers)
			kind, _ := h.live.GroupVersionKindFor(example) // The cache has found it already.
			s.mu.Lock()
			defer s.mu.Unlock()
			s.informers[kind] = informer
			return informer
		},
	}
	if h.opts.Namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{h.opts.Namespace: {}}
	}
	var err error
	s.Cache, err = cache.New(h.config, options)
	if err != nil {
		return nil, err
	}
	return s, s.declare(ctx, declared)
}

// declare adds the controllers' informers and indexes, each only once.
func (s *cacheSet) declare(ctx context.Context, declared []engine.Controller) error {
	indexed := map[string]bool{}
	for _, c := range declared {
		for _, w := range c.Watches {
			if _, err := s.GetInformer(ctx, w.Object); err != nil {
				return fmt.Errorf("a watch of %s: %w", c.Name, err)
			}
		}
		for _, x := range c.Indexes {
			name := fmt.Sprintf("%T %s", x.Object, x.Field)
			if indexed[name] {
				continue
			}
			if err := s.IndexField(ctx, x.Object, x.Field, x.Extract); err != nil {
				return fmt.Errorf("index %s of %s: %w", x.Field, c.Name, err)
			}
			indexed[name] = true
		}
	}
	return nil
}

// run fills the caches, and keeps them current until ctx ends or stop is called.
func (s *cacheSet) run(ctx context.Context) {
	ctx, s.stop = context.WithCancel(ctx)
	go func() { _ = s.Start(ctx) }() // It fails only if called twice.
}

// record notes an event of one informer, and reports whether it is an interruption.
// No event counts as one until the informer has synced: client-go tries a streaming list first, which may fail.
func (s *cacheSet) record(e watchEvent, filled bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e {
	case watchOpened:
		s.watches.open++
	case watchTimedOut, watchInterrupted:
		s.watches.open--
	case watchFailed, relisted:
		s.watches.broken = s.watches.broken || filled
	}
	interruption := filled && (e == watchInterrupted || e == watchFailed)
	if interruption {
		s.watches.interruptions++
	}
	return interruption
}

func (s *cacheSet) history() watchHistory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watches
}

func (s *cacheSet) kinds() map[schema.GroupVersionKind]toolscache.SharedIndexInformer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.informers)
}

// isCurrent reports whether every watch is open, and has resumed where the previous watch ended.
func (s *cacheSet) isCurrent() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.watches.broken && s.watches.open == len(s.informers)
}

func (s *cacheSet) revisions() revisions {
	reached := revisions{}
	for kind, informer := range s.kinds() {
		reached[kind] = informer.LastSyncResourceVersion()
	}
	return reached
}
