// Package kit holds the small tools that the controllers' passes have in common.
package kit

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Landing is how long a request that got no reply may take to land and show in reads.
const Landing = 45 * time.Second

// Find returns nil for an object that does not exist. What it returns is only to be read.
func Find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, from client.Reader, name client.ObjectKey) (P, error) {
	object := P(new(T))
	if err := from.Get(ctx, name, object, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", reflect.TypeFor[T]().Name(), name, err)
	}
	return object, nil
}

// LockedPatch sends what has changed since before, and fails if another has written meanwhile.
func LockedPatch(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

// Later sets a timer that yields to events, so that changes go before polls.
func Later(after time.Duration) reconcile.Result {
	return reconcile.Result{RequeueAfter: after, Priority: new(handler.LowPriority)}
}

// Earlier treats the zero time as never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Sooner treats 0 as never.
func Sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// Memories holds what passes over one key hand on to the next. Each entry belongs to its key's worker.
type Memories[M any] struct {
	mu    sync.Mutex
	byKey map[reconcile.Request]*M
}

// Recall returns a key's memory, which is empty at first.
func (m *Memories[M]) Recall(req reconcile.Request) *M {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey == nil {
		m.byKey = map[reconcile.Request]*M{}
	}
	if m.byKey[req] == nil {
		m.byKey[req] = new(M)
	}
	return m.byKey[req]
}

// Forget drops a key's memory.
func (m *Memories[M]) Forget(req reconcile.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byKey, req)
}
