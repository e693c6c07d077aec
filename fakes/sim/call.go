package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// ReplyTimeout is how long a caller waits for a reply that was lost.
const ReplyTimeout = 30 * time.Second

// ErrNoReply is what a caller sees of a lost reply. Like an HTTP client's
// timeout, it matches [context.DeadlineExceeded].
var ErrNoReply = fmt.Errorf("no reply within %s: %w", ReplyTimeout, context.DeadlineExceeded)

// Results of calls that have no error code.
const (
	ResultOK      = "ok"
	ResultCrashed = "Crashed" // The caller died before it could send the request.
)

// An API describes a remote service to [Call].
type API struct {
	// Name is the part before the colon in a fault's pattern.
	Name string
	// Latency is the time for a round trip.
	Latency Range
	// InternalCode and ThrottleCode are the codes of injected failures.
	InternalCode, ThrottleCode string
	// Error builds the service's own error for a code; Code is its inverse.
	Error func(code string) error
	Code  func(error) string
}

// A RateLimit is the size and refill of one of a service's token buckets.
type RateLimit struct {
	Burst     int
	PerSecond float64
}

// An Op is one request.
type Op struct {
	API   *API
	Name  string
	Write bool
	// Subject says, for the trace, what the request is about.
	Subject string
	// Resource is the name, or else the id, of the resource that it concerns; several are
	// separated by commas. Namespace is set for a namespaced Kubernetes object.
	Resource, Namespace string
}

// A CallRecord is a request of the process under test, as it arrived.
type CallRecord struct {
	Op
	// Result is ResultOK, ResultCrashed or an error code.
	Result string
	// Fault is the effect that hit the call, if any.
	Fault Effect
}

// ObserveCalls reports each request of a process under test to fn.
func (k *Kernel) ObserveCalls(fn func(CallRecord)) { k.observers = append(k.observers, fn) }

// ObserveSends reports each request of a process under test to fn as it is sent,
// with the effect that hits it, if any.
func (k *Kernel) ObserveSends(fn func(Op, Effect)) {
	k.sendObservers = append(k.sendObservers, fn)
}

// Caller returns the process whose request is being served, or nil.
func (k *Kernel) Caller() *Process {
	if k.current == nil || k.current.client == nil {
		return nil
	}
	return k.current.client.process
}

// SentAt returns when the request that is being served was sent or, outside a request, the current time.
func (k *Kernel) SentAt() time.Duration {
	if k.Caller() == nil {
		return k.Elapsed()
	}
	return k.current.sentAt
}

// Call sends a request: the calling task (simulated goroutine) blocks, serve runs when the request
// arrives, and the task resumes with the reply. This is where faults are injected.
//
// Outside a task, serve runs at once, so that fakes can be used on their own.
func Call[T any](k *Kernel, op Op, serve func() (T, error)) (T, error) {
	var reply T
	if err := k.CheckGoroutine(); err != nil {
		return reply, err
	}
	if k.current == nil {
		return serve()
	}
	err := k.call(op, func() (err error) {
		reply, err = serve()
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return reply, nil
}

func (k *Kernel) call(op Op, serve func() error) error {
	caller := k.mustBeTask("Call")
	var fault Fault
	if caller.process.UnderTest {
		if op.Write && caller.process.beforeWrite != nil {
			caller.process.beforeWrite()
		}
		fault = k.pickFault(op)
		for _, observe := range k.sendObservers {
			observe(op, fault.Effect)
		}
	}
	if op.Write || fault.Effect != "" {
		caller.markUnderWay()
	}
	if fault.Effect == CrashBefore {
		k.record(caller.process, CallRecord{Op: op, Result: ResultCrashed, Fault: CrashBefore})
		k.After(0, caller.process.Crash)
		caller.park()
	}

	var err error
	sent := k.elapsed
	oneWay := k.Draw(op.API.Latency) / 2
	request := k.network.spawn(oneWay+fault.By, Activity{op.Name, op.Subject}, func() {
		err = fault.serve(op.API, serve)
		k.record(caller.process, CallRecord{Op: op, Result: op.API.result(err), Fault: fault.Effect})
		switch fault.Effect {
		case CrashAfter:
			caller.process.Crash()
		case LostReply:
			err = ErrNoReply
			caller.wakeAfter(sent + ReplyTimeout - k.elapsed)
		default:
			caller.wakeAfter(oneWay)
		}
	})
	request.client = caller
	request.sentAt = sent
	if op.Write {
		request.markUnderWay()
	}
	if fault.Effect == CrashInFlight {
		k.After(0, caller.process.Crash)
	}
	caller.park()
	return err
}

// serve answers a request in the server's place if the fault is a refusal.
func (f Fault) serve(api *API, serve func() error) error {
	switch f.Effect {
	case Error:
		return api.Error(cmp.Or(f.Code, api.InternalCode))
	case Throttle:
		return api.Error(cmp.Or(f.Code, api.ThrottleCode))
	default:
		return serve()
	}
}

func (a *API) result(err error) string {
	switch {
	case err == nil:
		return ResultOK
	case errors.Is(err, errors.ErrUnsupported):
		return "NotModelled"
	default:
		return a.Code(err)
	}
}

func (k *Kernel) record(from *Process, c CallRecord) {
	if !from.UnderTest {
		return
	}
	line := c.API.Name + ":" + Activity{c.Name, c.Subject}.String() + " -> " + c.Result
	if c.Fault != "" {
		line += " (fault: " + string(c.Fault) + ")"
	}
	k.Trace(from.Name, line)
	for _, observe := range k.observers {
		observe(c)
	}
}
