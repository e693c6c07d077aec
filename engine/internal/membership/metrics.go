package membership

import (
	"math"

	"github.com/towtank/towtank/engine"
)

// Metrics is what the [Set]s of one controller measure. The zero value measures nothing.
type Metrics struct {
	controller                          string
	gateDelay, gateWait, drift, members engine.Instrument
}

// NewMetrics returns the metrics of the named controller.
func NewMetrics(env engine.Env, controller string) Metrics {
	m := Metrics{
		controller: controller,
		gateDelay: env.Instrument(engine.Metric{
			Kind: engine.Histogram, Name: "towtank_gate_delay_seconds", Labels: []string{"controller"},
			Help:    "Time from the last read that showed a member not healthy to its gate opening: the longest that its health can have gone unreported.",
			Buckets: []float64{0.5, 1, 1.5, 2, 3, 5, 10, 20, 60},
		}),
		gateWait: env.Instrument(engine.Metric{
			Kind: engine.Histogram, Name: "towtank_gate_wait_seconds", Labels: []string{"controller"},
			Help:    "Time from a pod's containers turning ready to its gate opening, the cloud's registration and checks included.",
			Buckets: []float64{5, 10, 20, 30, 45, 60, 120, 180, 300, 600},
		}),
		drift: env.Instrument(engine.Metric{
			Kind: engine.Counter, Name: "towtank_drift_repaired_total", Labels: []string{"controller", "repair"},
			Help: "Members added or removed to undo a change made outside the controller.",
		}),
		members: env.Instrument(engine.Metric{
			Kind: engine.Gauge, Name: "towtank_members", Labels: []string{"controller", "group", "state"},
			Help: "Members of a binding's group, a Lattice target group or a zonal NEG, by their state at the last read or write.",
		}),
	}
	m.record(m.drift, 0, repairAdded)
	m.record(m.drift, 0, repairRemoved)
	return m
}

// The values of the label "repair".
const repairAdded, repairRemoved = "added", "removed"

func (m Metrics) record(instrument engine.Instrument, value float64, labels ...string) {
	if instrument != nil {
		instrument(value, append([]string{m.controller}, labels...)...)
	}
}

// stateCounts counts the members (targets) of a set by their state.
type stateCounts [Unchecked + 1]float64

func (m Metrics) countMembers(group string, states stateCounts) {
	m.record(m.members, states[Healthy], group, "healthy")
	m.record(m.members, states[Checking], group, "checking")
	m.record(m.members, states[Unchecked], group, "unchecked")
	m.record(m.members, states[Idle], group, "idle")
	m.record(m.members, states[Draining], group, "draining")
}

func (m Metrics) forgetMembers(group string) {
	var gone stateCounts
	for state := range gone {
		gone[state] = math.NaN()
	}
	m.countMembers(group, gone)
}
