package cloud

import (
	"cmp"
	"time"

	"github.com/towtank/towtank/engine"
)

type metrics struct{ requests, duration, throttled, paced, lastSuccess engine.Instrument }

func newMetrics(env engine.Env) metrics {
	instrument := func(kind engine.MetricKind, name, help string, labels ...string) engine.Instrument {
		return env.Instrument(engine.Metric{
			Kind: kind, Name: "towtank_cloud_" + name, Help: help, Labels: labels,
			Buckets: []float64{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30},
		})
	}
	return metrics{
		requests: instrument(engine.Counter, "requests_total",
			"Requests sent, by result: ok, the service's error code, or NoReply.", "api", "operation", "result"),
		duration:    instrument(engine.Histogram, "request_duration_seconds", "Time from sending a request to its result.", "api", "operation"),
		throttled:   instrument(engine.Counter, "throttled_total", "Requests that the service throttled.", "api", "operation"),
		paced:       instrument(engine.Counter, "pacing_wait_seconds_total", "Time for which requests were held back by our own pacing.", "api", "operation"),
		lastSuccess: instrument(engine.Gauge, "last_success_timestamp_seconds", "When a request last succeeded, in Unix time.", "api"),
	}
}

func (m metrics) record(op Operation, err error, waited time.Duration, sent, answered time.Time) {
	api, method := op.Split()
	result := cmp.Or(Code(err), "NoReply")
	throttled := 0.0
	switch Classify(err) {
	case Succeeded:
		result = "ok"
		m.lastSuccess(float64(answered.Unix()), string(api))
	case Throttled:
		throttled = 1
	default:
	}
	m.requests(1, string(api), method, result)
	m.duration(answered.Sub(sent).Seconds(), string(api), method)
	// Adding 0 makes a series exist before its first increase, which a rate would miss.
	m.throttled(throttled, string(api), method)
	m.paced(waited.Seconds(), string(api), method)
}
