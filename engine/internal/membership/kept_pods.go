package membership

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// KeptPods enqueues the key of a [Set] when a pod changes that the set keeps only until a replacement is healthy. Nothing else leads
// from such a pod to the set, since its Service no longer selects it. The zero value is ready to use.
type KeptPods struct {
	mu   sync.Mutex
	keys map[types.UID]sets.Set[reconcile.Request]
}

// Watch returns the watch that wakes the keys. A pod wakes them once; the sync registers it again if it still serves.
func (k *KeptPods) Watch() engine.Watch {
	return reconciler.Watch(&corev1.Pod{}, func(_ context.Context, pod client.Object) []reconcile.Request {
		k.mu.Lock()
		defer k.mu.Unlock()
		keys := k.keys[pod.GetUID()]
		delete(k.keys, pod.GetUID())
		return keys.UnsortedList()
	})
}

// For returns the value of [Options.OnKept] for the set of a key.
func (k *KeptPods) For(key reconcile.Request) func(pod types.UID) {
	return func(pod types.UID) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.keys == nil {
			k.keys = map[types.UID]sets.Set[reconcile.Request]{}
		}
		if k.keys[pod] == nil {
			k.keys[pod] = sets.New[reconcile.Request]()
		}
		k.keys[pod].Insert(key)
	}
}
