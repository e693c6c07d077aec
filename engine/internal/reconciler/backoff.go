package reconciler

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait" //nolint:depguard // Backoff.Step only calculates, and uses no randomness without Jitter.

	"github.com/towtank/towtank/engine"
)

// A Backoff doubles the delay between attempts at one thing. The zero value has seen no failure.
// It is a plain value, so a planner may be given a copy.
type Backoff struct {
	steps   wait.Backoff
	retryAt time.Time
}

// AfterFailure notes a failed request, and returns the delay before the next attempt.
func (b *Backoff) AfterFailure(now time.Time) time.Duration {
	return b.Next(now, time.Second, engine.MaxBackoff)
}

// AfterStaleCache notes that an uncached read has contradicted the cache, and returns the delay before the next look.
func (b *Backoff) AfterStaleCache(now time.Time) time.Duration {
	return b.Next(now, 2*time.Second, time.Minute)
}

// Next notes a failure, and returns a delay that doubles from initial up to limit.
func (b *Backoff) Next(now time.Time, initial, limit time.Duration) time.Duration {
	b.steps = wait.Backoff{Duration: min(max(b.steps.Duration, initial), limit), Factor: 2, Cap: limit, Steps: math.MaxInt}
	delay := b.steps.Step()
	b.retryAt = now.Add(delay)
	return delay
}

// NextJittered is [Backoff.Next], less up to a quarter at random, so that keys which failed together spread out.
func (b *Backoff) NextJittered(env engine.Env, initial, limit time.Duration) time.Duration {
	now := env.Clock.Now()
	longest := b.Next(now, initial, limit)
	delay := env.Jitter(longest*3/4, longest)
	b.retryAt = now.Add(delay)
	return delay
}

// Failing reports whether there has been a failure since the last [Backoff.Reset].
func (b Backoff) Failing() bool { return !b.retryAt.IsZero() }

// RetryAt returns when the next attempt is due, or the zero time if nothing has failed.
func (b Backoff) RetryAt() time.Time { return b.retryAt }

// Due reports whether an attempt may be made now.
func (b Backoff) Due(now time.Time) bool { return !now.Before(b.retryAt) }

// Reset notes a success.
func (b *Backoff) Reset() { *b = Backoff{} }
