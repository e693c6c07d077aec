package sim

import (
	"path"
	"slices"
	"strings"
	"time"
)

// An Effect is what a fault does.
type Effect string

// Effects on calls.
const (
	Error         Effect = "error"         // Refused with Code.
	Throttle      Effect = "throttle"      // Refused with the API's throttling error.
	Delay         Effect = "delay"         // Arrives late, by the duration [Fault.By].
	LostReply     Effect = "lostReply"     // Served, but the caller times out.
	CrashBefore   Effect = "crashBefore"   // The caller dies; nothing is sent.
	CrashAfter    Effect = "crashAfter"    // Served; the caller dies before the reply.
	CrashInFlight Effect = "crashInFlight" // The caller dies; its request arrives [Fault.By] later.
)

// Effects on watches, and for Stale also on reads.
const (
	Stale  Effect = "stale"  // A cache stops updating; a read shows the past.
	Drop   Effect = "drop"   // Events are lost until the cache lists again.
	Rewind Effect = "rewind" // A cache that starts during the fault shows the state from when the fault began.
)

// A Fault hits the process under test. Exactly one of Call, Watch, Reads and Webhook is set.
type Fault struct {
	// Call is a pattern over API:Operation, in which * matches anything.
	Call string
	// Watch is the kind whose watch is hit, or * for all.
	Watch string
	// Reads is the API whose reads show the state of Lag ago.
	Reads string
	// Webhook is a pattern over the paths of the process's webhooks, in which * matches anything.
	// The API server's requests to them meet Error, Delay or LostReply.
	Webhook string

	Effect Effect
	Code   string
	By     time.Duration
	Lag    time.Duration

	// Skip lets that many matching calls pass first.
	Skip int
	// Probability is the share of matching calls that are hit; 0 means all.
	Probability float64
	// Times and For end the fault, whichever comes first; 0 sets no limit.
	Times int
	For   time.Duration
}

func (f Fault) String() string {
	switch {
	case f.Watch != "":
		return string(f.Effect) + " watch of " + f.Watch
	case f.Reads != "":
		return string(f.Effect) + " reads of " + f.Reads + " by " + f.Lag.String()
	case f.Webhook != "":
		return string(f.Effect) + " on webhook " + f.Webhook
	default:
		return string(f.Effect) + " on " + f.Call
	}
}

// Matches reports whether the fault's pattern covers an API:Operation.
func (f Fault) Matches(operation string) bool {
	hit, _ := path.Match(f.Call, operation) // A bad pattern matches nothing.
	return hit
}

// WebhookAPI is the API of a request to a webhook. The request's name is the webhook's path.
const WebhookAPI = "webhook"

func (f Fault) appliesTo(op Op) bool {
	if op.API.Name != WebhookAPI {
		return f.Matches(op.API.Name + ":" + op.Name)
	}
	// In path.Match a * does not match a slash, so slashes are replaced.
	flat := func(text string) string { return strings.ReplaceAll(text, "/", " ") }
	hit, _ := path.Match(flat(f.Webhook), flat(op.Name))
	return hit
}

// WebhookFault returns the fault that hits a request to a webhook, or the zero Fault.
func (k *Kernel) WebhookFault(path string) Fault {
	if k.current == nil { // Outside a task (simulated goroutine), nothing takes time or fails.
		return Fault{}
	}
	op := Op{API: &API{Name: WebhookAPI}, Name: path}
	fault := k.pickFault(op)
	for _, observe := range k.sendObservers {
		observe(op, fault.Effect)
	}
	return fault
}

// An Injection is a fault that has been put into effect.
type Injection struct {
	Fault
	matched, hits int
	expiry        *Timer
	onEnd         []func()
}

// Hits returns how many calls, reads or caches the fault has hit.
func (in *Injection) Hits() int { return in.hits }

// CountHit counts a cache that the fault has hit.
func (in *Injection) CountHit() { in.hits++ }

// Watches reports whether the fault is on the watch of a kind.
func (f Fault) Watches(kind string) bool { return f.Watch == kind || f.Watch == "*" }

// ObserveFaults reports each fault to fn as it begins.
func (k *Kernel) ObserveFaults(fn func(*Injection)) { k.faultObservers = append(k.faultObservers, fn) }

// Faulty reports whether any fault is in effect.
func (k *Kernel) Faulty() bool { return len(k.faults) > 0 }

// OnEnd runs fn when the fault ends.
func (in *Injection) OnEnd(fn func()) { in.onEnd = append(in.onEnd, fn) }

// Inject starts a fault. Where several match a call, the oldest applies.
func (k *Kernel) Inject(f Fault) *Injection {
	in := &Injection{Fault: f}
	k.faults = append(k.faults, in)
	k.Trace("fault", "begins: "+f.String())
	if f.For > 0 {
		in.expiry = k.After(f.For, func() { k.end(in) })
	}
	for _, observe := range k.faultObservers {
		observe(in)
	}
	return in
}

// Heal ends all faults.
func (k *Kernel) Heal() {
	for len(k.faults) > 0 {
		k.end(k.faults[0])
	}
}

func (k *Kernel) end(in *Injection) {
	in.expiry.Stop()
	k.faults = slices.DeleteFunc(k.faults, func(other *Injection) bool { return other == in })
	k.Trace("fault", "ends: "+in.String())
	for _, fn := range in.onEnd {
		fn()
	}
}

// pickFault returns the fault that hits op, or the zero Fault.
func (k *Kernel) pickFault(op Op) Fault {
	for _, in := range k.faults {
		if !in.appliesTo(op) {
			continue
		}
		in.matched++
		if in.matched <= in.Skip {
			continue
		}
		if in.Probability > 0 && k.rand.Float64() >= in.Probability {
			continue
		}
		in.hits++
		if in.hits == in.Times {
			k.end(in)
		}
		return in.Fault
	}
	return Fault{}
}

// WatchFault returns the oldest fault that holds up a running watch of a kind, or nil.
func (k *Kernel) WatchFault(kind string) *Injection {
	for _, in := range k.faults {
		if in.Watches(kind) && in.Effect != Rewind {
			return in
		}
	}
	return nil
}

// ReadTime returns the moment, as time since the start, whose state the request
// being served must be shown.
func (k *Kernel) ReadTime(api *API) time.Duration {
	var lag time.Duration
	if caller := k.Caller(); caller != nil && caller.UnderTest {
		for _, in := range k.faults {
			if in.Reads == api.Name {
				lag = max(lag, in.Lag)
				in.hits++
				k.current.client.markUnderWay()
			}
		}
	}
	return k.elapsed - lag
}
