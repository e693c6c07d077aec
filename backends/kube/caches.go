package kube

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	heartbeat = 500 * time.Millisecond
	// maxPause is how long the process may be paused before its caches must be verified.
	// On resuming, they replay what they missed as if it were happening now.
	maxPause = 5 * time.Second
	// maxInterruptionHold is how long an interrupted watch alone stops writes. Nearly all watches resume where
	// they were, and a slow verification must not keep the targets of ended pods registered.
	maxInterruptionHold = 2 * time.Second
)

// caches holds the set of caches in use, and whether it must be verified before it is trusted.
type caches struct {
	current atomic.Pointer[cacheSet]
	// endTerm restarts the controllers with no state.
	endTerm func()
	now     func() instant

	mu sync.Mutex
	// reason is why the set must be verified, or "".
	reason string
	// interruptedAt is when a watch was interrupted. It is nil unless that is the only reason.
	interruptedAt *instant
	// invalidations counts the events that would make any set suspect, even one that is still filling.
	invalidations int
	lastBeat      instant
}

func newCaches(endTerm func(), now func() instant) *caches {
	return &caches{endTerm: endTerm, now: now, lastBeat: now()}
}

// GetCache returns the set in use.
func (c *caches) GetCache() cache.Cache { return c.current.Load() }

func (c *caches) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	return c.GetCache().Get(ctx, key, object, opts...)
}

func (c *caches) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.GetCache().List(ctx, list, opts...)
}

// check returns why the caches cannot be trusted for a write now, or nil.
func (c *caches) check() error {
	reason, _ := c.state()
	if reason != "" && !c.interruptionHoldOver() {
		return errors.New("the caches are being verified (" + reason + ")")
	}
	return nil
}

func (c *caches) interruptionHoldOver() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.interruptedAt != nil && c.now().since(*c.interruptedAt) > maxInterruptionHold
}

// foundWrong stops all writes until the verification in progress has ended.
func (c *caches) foundWrong(why string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reason = cmp.Or(c.reason, why)
	c.interruptedAt = nil
}

// state returns why the caches must be verified, if they must. It is also the heartbeat:
// the first call after a pause of the process detects that pause.
func (c *caches) state() (reason string, invalidations int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := c.now()
	if at.since(c.lastBeat) > maxPause {
		c.invalidateLocked("the process was paused")
	}
	c.lastBeat = at
	return c.reason, c.invalidations
}

// startHeartbeat looks for pauses until ctx ends. An earlier pause does not matter, as no cache was running.
func (c *caches) startHeartbeat(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastBeat = c.now()
	go wait.UntilWithContext(ctx, func(context.Context) { c.state() }, heartbeat)
}

// invalidate stops all writes until a verification that begins after this call has ended.
func (c *caches) invalidate(why string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.invalidateLocked(why)
}

func (c *caches) invalidateLocked(why string) {
	c.reason = cmp.Or(c.reason, why)
	c.interruptedAt = nil
	c.invalidations++
}

// interrupted asks for a set to be verified, if it is the one in use.
func (c *caches) interrupted(s *cacheSet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s == c.current.Load() && c.reason == "" {
		c.reason = "a watch was interrupted"
		c.interruptedAt = new(c.now())
	}
}

// trust puts a verified set to use, and restarts the controllers if it replaces the current set. It refuses if there
// have been more invalidations, or more interruptions of the set, than when the verification began.
func (c *caches) trust(s *cacheSet, invalidations, interruptions int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.invalidations != invalidations || s.history().interruptions != interruptions {
		return false
	}
	if s != c.current.Load() {
		c.endTerm()
		c.current.Store(s)
	}
	c.reason = ""
	c.interruptedAt = nil
	return true
}
