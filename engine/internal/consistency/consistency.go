// Package consistency says how far a controller may trust what it reads from a cloud API.
//
// There are two races. The first is a stale read:
//
//  1. The controller creates a resource, and the API says that it has.
//  2. The controller lists, and a replica that has not seen the write answers.
//  3. The controller, believing the list, creates the resource again.
//
// [Writes] prevents that, by laying the controller's own writes over its reads.
// The second is a late request:
//
//  1. The controller sends a create, and times out or crashes.
//  2. The Kubernetes object is deleted. The controller lists, finds nothing, and removes its finalizer.
//  3. The create takes effect, and its resource is leaked.
//
// [LateRequests] prevents that, by saying from when an absence can be believed.
package consistency

import "time"

// No provider documents a bound for any of these. They are assumptions, and docs/fakes.md gives the fakes' lags.
const (
	// UsualReadLag is how long a write is believed over a read that contradicts it,
	// where a mistake only costs a repeated call.
	UsualReadLag = 10 * time.Second
	// MaxReadLag is how far a read may be behind a write, or behind an earlier read.
	MaxReadLag = 20 * time.Second
	// RequestLanding is how long a request that got no reply may take to have its effect and show in reads.
	RequestLanding = 45 * time.Second
	// ExtremeReadLag is how long a write is remembered where a mistake would lose traffic.
	ExtremeReadLag = 5 * time.Minute
)

// LateRequests tracks requests that got no reply, and so may still take effect. The zero value has none.
type LateRequests struct {
	settledAt time.Time
}

// Add notes that a request was left without a reply at a time.
// The start of a process counts as such a request, since the last process may have died in a call.
func (l *LateRequests) Add(at time.Time) {
	settledAt := at.Add(RequestLanding)
	if settledAt.After(l.settledAt) {
		l.settledAt = settledAt
	}
}

// SettledAt returns from when a read shows all that the requests will ever do, or the zero time if there were none.
func (l LateRequests) SettledAt() time.Time { return l.settledAt }

// Settled reports whether a read that began at a time shows all that the requests will ever do.
func (l LateRequests) Settled(readAt time.Time) bool { return !readAt.Before(l.settledAt) }

// SettleDelay returns how long to wait until [LateRequests.Settled] is true.
func (l LateRequests) SettleDelay(now time.Time) time.Duration { return max(l.settledAt.Sub(now), 0) }
