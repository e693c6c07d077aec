package shutdown

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A Role says what a container has to do with the requests that another container of its pod serves.
type Role int

// The roles.
const (
	// Unrecognised containers may or may not be needed.
	Unrecognised Role = iota
	// Auxiliary containers run a program that ships logs, exports metrics or the like. No request needs them.
	Auxiliary
	// LikelyAuxiliary containers only have a name that suggests so. Behind a proxy, such a container can be the application.
	LikelyAuxiliary
	// Proxy containers may pass requests on to another container.
	Proxy
	// Dependency containers, such as database proxies, are needed until the last request has been answered.
	Dependency
	// Mesh proxies carry every request.
	Mesh
)

// IsAuxiliary reports whether the role is [Auxiliary] or [LikelyAuxiliary].
func (r Role) IsAuxiliary() bool { return r == Auxiliary || r == LikelyAuxiliary }

var (
	// These three are matched against a container's name and the last part of its image's name.
	auxiliaryNames = regexp.MustCompile(`exporter|fluent|filebeat|metricbeat|promtail|logrotate|splunk|telegraf|statsd|datadog|newrelic|cloudwatch|` +
		`opentelemetry|jaeger-agent|reloader|config-?(map-)?reload|git-?sync|k8s-sidecar|consul-template|shutdown-manager|kubernetes-ingress-controller|` +
		`\b(otel|otelcol|adot|x-?ray)\b`)
	dependencyNames = regexp.MustCompile(`cloud-?sql|gce-proxy|alloydb|pgbouncer|pgpool|pgcat|odyssey|proxysql|maxscale|mysql-?router|twemproxy|mcrouter|` +
		`(sql|db|database|postgres|rds|redis|sigv4|signing)-?proxy`)
	proxyNames = regexp.MustCompile(`nginx|envoy|proxy|traefik|caddy|httpd|apache|varnish|openresty|\besp\b|endpoints-runtime`)

	auxiliaryImages = regexp.MustCompile(`timberio/vector$|grafana/(alloy|agent)$`)

	// These are matched against its name alone.
	applicationNames = regexp.MustCompile(`^(app|application|api|web|server|main|backend)$`)
	logWords         = regexp.MustCompile(`\b(logs?|logger|logging|tail)\b`)
	auxiliaryWords   = regexp.MustCompile(`\b(logstash|vector|alloy|metrics|stats|prometheus|monitor|monitoring|jaeger|zipkin|tracing|` +
		`profiler|debug|debugger|backup|vault-agent|sidekiq|celery|cron)\b`)
)

func roleOf(c *corev1.Container) Role {
	repository, _ := splitImage(c.Image)
	names := strings.ToLower(c.Name + " " + repository[strings.LastIndex(repository, "/")+1:])
	switch {
	case auxiliaryNames.MatchString(names) && !applicationNames.MatchString(c.Name), auxiliaryImages.MatchString(repository):
		return Auxiliary
	case dependencyNames.MatchString(names):
		return Dependency
	case proxyNames.MatchString(names), proxyNames.MatchString(repository):
		return Proxy
	case logWords.MatchString(c.Name) && len(c.Ports) == 0:
		return Auxiliary
	case logWords.MatchString(c.Name), auxiliaryWords.MatchString(c.Name):
		return LikelyAuxiliary
	default:
		return Unrecognised
	}
}

var (
	loopback = regexp.MustCompile(`(?:localhost|127\.0\.0\.1|\[::1\])(?::(\d{1,5}))?`)
	// telemetryPorts are those of X-Ray, OpenTelemetry, Jaeger, StatsD, Datadog, Zipkin and Fluentd.
	telemetryPorts = []int32{2000, 4317, 4318, 5778, 6831, 6832, 8125, 8126, 9411, 14250, 14268, 24224}
)

// LoopbackPorts returns the ports of its own pod that a container's arguments and variables name, with 0 for an address without
// a port. It leaves out the ports that the container itself declares.
func (c *Container) LoopbackPorts() (ports []int32) {
	texts := commandLine(c.Container)
	for _, v := range c.Env {
		texts = append(texts, v.Value)
	}
	for _, match := range loopback.FindAllStringSubmatch(strings.Join(texts, " "), -1) {
		number, _ := strconv.ParseInt(match[1], 10, 32) // It is digits, or empty.
		if port := int32(number); !c.Declares(port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// IsForTelemetry reports whether a port is one at which agents take metrics, traces or logs.
func IsForTelemetry(port int32) bool { return slices.Contains(telemetryPorts, port) }

// Declares reports whether a container lists a port.
func (c *Container) Declares(port int32) bool {
	return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port })
}
