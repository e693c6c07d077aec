package common

import (
	"fmt"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A Call is a request of the controllers, as it arrived.
type Call struct {
	API       string `json:"api" jsonschema:"enum=elbv2,enum=ec2,enum=lattice,enum=tagging,enum=acm,enum=compute,enum=sts,enum=kube"`
	Operation string `json:"operation"`
	Resource  string `json:"resource,omitempty" jsonschema_description:"The name, or else the id, of what the request is about. Several have commas between them."`
	Write     bool   `json:"write"`
	Result    string `json:"result" jsonschema_description:"ok, or the error code."`
	Fault     string `json:"fault,omitempty" jsonschema:"enum=error,enum=throttle,enum=delay,enum=lostReply,enum=crashBefore,enum=crashAfter,enum=crashInFlight"`

	At        record.Duration `json:"-"`
	Subject   string          `json:"-"`
	Namespace string          `json:"-"`
}

// Describe implements [record.Describer].
func (r *Call) Describe() string {
	return fmt.Sprintf("Call %s:%s %s at %s", r.API, r.Operation, r.Subject, r.At)
}

// About implements [record.About].
func (r *Call) About() record.Subject { return record.Subject{Namespace: r.Namespace} }

// A Strike records that an injected fault has hit a request, at the time when that was sent.
type Strike struct {
	API       string `json:"api" jsonschema:"enum=elbv2,enum=ec2,enum=lattice,enum=tagging,enum=acm,enum=compute,enum=sts,enum=kube,enum=webhook"`
	Operation string `json:"operation"`
	Effect    string `json:"effect" jsonschema:"enum=error,enum=throttle,enum=delay,enum=lostReply,enum=crashBefore,enum=crashAfter,enum=crashInFlight"`
}

// Describe implements [record.Describer].
func (r *Strike) Describe() string {
	return fmt.Sprintf("Strike of %s on %s:%s", r.Effect, r.API, r.Operation)
}

// An Event is a Kubernetes event that the controllers emitted.
type Event struct {
	Type    string `json:"type" jsonschema:"enum=Normal,enum=Warning"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Object  string `json:"object" jsonschema_description:"Kind/name."`

	At        record.Duration `json:"-"`
	Namespace string          `json:"-"`
}

// Describe implements [record.Describer].
func (r *Event) Describe() string {
	return fmt.Sprintf("Event %s on %s at %s (%s)", r.Reason, r.Object, r.At, r.Message)
}

// About implements [record.About].
func (r *Event) About() record.Subject { return record.Subject{Namespace: r.Namespace} }

// An Outage is a span in which requests to a group can fail.
type Outage struct {
	Group        string          `json:"group"`
	Cause        string          `json:"cause" jsonschema:"enum=deadTarget,enum=noTarget,enum=blocked"`
	Blame        string          `json:"blame" jsonschema:"enum=manifests,enum=cloud,enum=fault,enum=controller"`
	Start        record.Duration `json:"start"`
	Duration     record.Duration `json:"duration"`
	Share        float64         `json:"share" jsonschema:"minimum=0,maximum=1" jsonschema_description:"Of requests, at the peak: from 0 to 1."`
	PeakSeconds  float64         `json:"peakSeconds" jsonschema:"minimum=0" jsonschema_description:"For how long it was at that share."`
	TotalSeconds float64         `json:"totalSeconds" jsonschema:"minimum=0" jsonschema_description:"How many seconds' worth of all of the group's requests failed."`
}

// Describe implements [record.Describer].
func (r *Outage) Describe() string {
	loss := traffic.DescribeLoss(r.Share, r.PeakSeconds, r.TotalSeconds)
	return fmt.Sprintf("Outage of %s (%s, blame: %s) from %s for %s: %s", r.Group, r.Cause, r.Blame, r.Start, r.Duration, loss)
}

var (
	callKind = world.NewKind(func(w *world.World) []*Call { return world.State[log](w).calls }, world.KindSpec[Call]{
		Traits: world.Traits{Log: true, TraceWords: []string{" -> "}},
	})
	strikeKind = world.NewKind(func(w *world.World) []*Strike { return world.State[log](w).strikes }, world.KindSpec[Strike]{
		Traits: world.Traits{Log: true},
	})
	eventKind = world.NewKind(func(w *world.World) []*Event { return world.State[log](w).events }, world.KindSpec[Event]{
		Traits: world.Traits{Log: true, TraceWords: []string{"Normal ", "Warning "}},
	})
	outageKind = world.NewKind(listOutages, world.KindSpec[Outage]{
		// An outage grows with time alone.
		Revision: func(w *world.World) int64 { return int64(w.Kernel.Elapsed()) + int64(w.Kernel.TraceLen()) },
		Traits: world.Traits{
			HasBackendGroup: true,
			TraceWords:      []string{"outage", "does not serve", "DeregisterTargets", "no more requests", "is revoked"},
		},
	})
)

// A log is what the controllers have done since the scenario's last `mark` step.
type log struct {
	calls   []*Call
	strikes []*Strike
	events  []*Event
}

// Observe starts to log the calls, faults and events in a world (a simulated cluster and cloud).
func Observe(w *world.World) {
	l := world.State[log](w)
	w.ObserveMarks(func() { *l = log{} })
	w.Kernel.ObserveCalls(func(c sim.CallRecord) {
		l.calls = append(l.calls, &Call{
			API: c.API.Name, Operation: c.Name, Write: c.Write, Result: c.Result, Fault: string(c.Fault),
			At: record.Duration(w.Kernel.Elapsed()), Subject: c.Subject, Resource: c.Resource, Namespace: c.Namespace,
		})
	})
	w.Kernel.ObserveSends(func(op sim.Op, effect sim.Effect) {
		if effect != "" {
			l.strikes = append(l.strikes, &Strike{API: op.API.Name, Operation: op.Name, Effect: string(effect)})
		}
	})
	w.Manager.ObserveEvents(func(e kube.Event) {
		l.events = append(l.events, &Event{
			Type: e.Type, Reason: e.Reason, Message: e.Message, Object: e.Kind + "/" + e.Key.Name,
			At: record.Duration(w.Kernel.Elapsed()), Namespace: e.Key.Namespace,
		})
	})
}

func listOutages(w *world.World) []*Outage {
	return world.Map(w.Outages(w.MarkedAt()), func(o traffic.Outage) *Outage {
		return &Outage{
			Group: o.Group, Cause: string(o.Cause), Blame: string(o.Blame), Share: o.Share,
			PeakSeconds: o.PeakSeconds, TotalSeconds: o.TotalSeconds,
			Start: record.Duration(o.Start), Duration: record.Duration(o.End - o.Start),
		}
	})
}
