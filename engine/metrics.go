package engine

// A MetricKind says what an [Instrument] does with a value.
type MetricKind int

// The kinds of metric.
const (
	// Counter adds the value.
	Counter MetricKind = iota
	// Gauge is set to the value. NaN removes the time series.
	Gauge
	// Histogram counts the value into its buckets.
	Histogram
)

// A Metric describes one family of time series.
type Metric struct {
	Kind       MetricKind
	Name, Help string
	Labels     []string
	// Buckets are a histogram's upper bounds.
	Buckets []float64
}

// An Instrument records a value, under one value for each of its metric's labels.
type Instrument func(value float64, labels ...string)

// Instrument returns the instrument of a metric. Where nothing collects
// metrics, it does nothing.
func (e Env) Instrument(m Metric) Instrument {
	if e.Metrics == nil {
		return func(float64, ...string) {}
	}
	return e.Metrics(m)
}
