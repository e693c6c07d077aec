package kube

import (
	"errors"
	"math"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/towtank/towtank/engine"
)

// instrument publishes a metric beside controller-runtime's own. Asking for it
// again, as the controllers do whenever they are rebuilt, continues the same series.
func instrument(m engine.Metric) engine.Instrument {
	switch m.Kind {
	case engine.Counter:
		vec := register(prometheus.NewCounterVec(prometheus.CounterOpts{Name: m.Name, Help: m.Help}, m.Labels))
		return func(value float64, labels ...string) { vec.WithLabelValues(labels...).Add(value) }
	case engine.Gauge:
		vec := register(prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: m.Name, Help: m.Help}, m.Labels))
		return func(value float64, labels ...string) {
			if math.IsNaN(value) {
				vec.DeleteLabelValues(labels...)
				return
			}
			vec.WithLabelValues(labels...).Set(value)
		}
	default:
		vec := register(prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: m.Name, Help: m.Help, Buckets: m.Buckets}, m.Labels))
		return func(value float64, labels ...string) { vec.WithLabelValues(labels...).Observe(value) }
	}
}

func register[C prometheus.Collector](collector C) C {
	err := metrics.Registry.Register(collector)
	if earlier, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		return earlier.ExistingCollector.(C)
	}
	if err != nil {
		panic(err) // Only a mistake in a declaration gets here.
	}
	return collector
}
