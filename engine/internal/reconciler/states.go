package reconciler

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// States holds what one reconcile of a key hands on to the next. The zero value is empty.
//
// The map is safe for several workers. An entry needs no lock of its own,
// because a work queue gives a key to one worker at a time.
type States[S any] struct {
	mu    sync.Mutex
	byKey map[reconcile.Request]*S
}

// Get returns a key's state, which starts as the zero value.
func (s *States[S]) Get(key reconcile.Request) *S { return s.GetOr(key, new(S)) }

// GetOr returns a key's state, which starts as initial. One key can use it to hand work to another.
func (s *States[S]) GetOr(key reconcile.Request, initial *S) *S {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey == nil {
		s.byKey = map[reconcile.Request]*S{}
	}
	if s.byKey[key] == nil {
		s.byKey[key] = initial
	}
	return s.byKey[key]
}

// Forget drops a key's state.
func (s *States[S]) Forget(key reconcile.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byKey, key)
}
