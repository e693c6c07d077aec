package shutdown

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A Role says what a container has to do with the requests that another of its pod serves.
type Role int

// The roles.
const (
	// Unrecognised containers may or may not be needed.
	Unrecognised Role = iota
	// Auxiliary containers ship logs, export metrics and the like. No request needs them.
	Auxiliary
	// Proxy containers may pass requests on to another.
	Proxy
	// Dependency containers, such as database proxies, are needed until the last request has been answered.
	Dependency
	// Mesh proxies carry every request.
	Mesh
)

// These are matched against a container's name and the last part of its image's.
var (
	auxiliaryNames = regexp.MustCompile(`exporter|fluent|filebeat|metricbeat|promtail|logstash|logrotate|splunk|telegraf|statsd|datadog|newrelic|cloudwatch|` +
		`opentelemetry|jaeger|zipkin|reloader|config-?(map-)?reload|git-?sync|k8s-sidecar|consul-template|vault-agent|shutdown-manager|` +
		`\b(logs?|logger|logging|tail|vector|alloy|metrics|stats|prometheus|monitor|monitoring|otel|otelcol|adot|x-?ray|tracing|profiler|debug|debugger|backup)\b`)
	dependencyNames = regexp.MustCompile(`cloud-?sql|gce-proxy|alloydb|pgbouncer|pgpool|pgcat|odyssey|proxysql|maxscale|mysql-?router|twemproxy|mcrouter|` +
		`(sql|db|database|postgres|rds|redis|sigv4|signing)-?proxy`)
	proxyNames = regexp.MustCompile(`nginx|envoy|proxy|traefik|caddy|httpd|apache|varnish|openresty|\besp\b|endpoints-runtime`)
)

func roleOf(c *corev1.Container) Role {
	repository, _ := splitImage(c.Image)
	names := strings.ToLower(c.Name + " " + repository[strings.LastIndex(repository, "/")+1:])
	switch {
	case auxiliaryNames.MatchString(names):
		return Auxiliary
	case dependencyNames.MatchString(names):
		return Dependency
	case proxyNames.MatchString(names), proxyNames.MatchString(repository):
		return Proxy
	default:
		return Unrecognised
	}
}

var loopback = regexp.MustCompile(`localhost|127\.0\.0\.1|\[::1\]`)

// CallsLoopback reports whether a container's arguments or variables name an address in its own pod.
func CallsLoopback(c *corev1.Container) bool {
	texts := wordsOf(c)
	for _, v := range c.Env {
		texts = append(texts, v.Value)
	}
	return loopback.MatchString(strings.Join(texts, " "))
}
