package world

import (
	"time"

	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// A log is what the controllers have done since the last mark.
type log struct {
	markedAt               time.Duration
	calls, strikes, events []record.Record
	// totals counts all calls by API:Operation, marks or not.
	totals map[string]int
}

func (l *log) attach(w *World) {
	l.totals = map[string]int{}
	w.Kernel.ObserveCalls(func(c sim.CallRecord) {
		l.totals[c.API.Name+":"+c.Name]++
		l.calls = append(l.calls, &record.Call{
			API: c.API.Name, Operation: c.Name, Write: c.Write, Result: c.Result, Fault: string(c.Fault),
			At: record.Duration(w.Kernel.Elapsed()), Subject: c.Subject, Resource: c.Resource, Namespace: c.Namespace,
		})
	})
	w.Kernel.ObserveSends(func(op sim.Op, effect sim.Effect) {
		if effect != "" {
			l.strikes = append(l.strikes, &record.Strike{API: op.API.Name, Operation: op.Name, Effect: string(effect)})
		}
	})
	w.Manager.ObserveEvents(func(e kube.Event) {
		l.events = append(l.events, &record.Event{
			Type: e.Type, Reason: e.Reason, Message: e.Message, Object: e.Kind + "/" + e.Key.Name,
			At: record.Duration(w.Kernel.Elapsed()), Namespace: e.Key.Namespace,
		})
	})
}

// Mark forgets the calls, strikes, events and outages so far.
func (w *World) Mark() { w.log = log{markedAt: w.Kernel.Elapsed(), totals: w.log.totals} }

// CallCounts returns how often the controllers have called each API:Operation.
func (w *World) CallCounts() map[string]int { return w.log.totals }

// OutagesSinceMark returns what lies after the last mark of each outage.
func (w *World) OutagesSinceMark() []traffic.Outage { return w.Outages(w.log.markedAt) }

func (w *World) outages() []record.Record {
	return each(w.OutagesSinceMark(), func(o traffic.Outage) record.Record {
		return &record.Outage{
			Group: o.Group, Cause: string(o.Cause), Blame: string(o.Blame), Share: o.Share,
			PeakSeconds: o.PeakSeconds, TotalSeconds: o.TotalSeconds,
			Start: record.Duration(o.Start), Duration: record.Duration(o.End - o.Start),
		}
	})
}
