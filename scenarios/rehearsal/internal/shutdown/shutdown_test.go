package shutdown_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/shutdown"
)

// pod takes the inside of a template's metadata, and its containers.
func pod(metadata, containers string) shutdown.Pod {
	var template corev1.PodTemplateSpec
	Expect(yaml.UnmarshalStrict([]byte("{metadata: {"+metadata+"}, spec: {containers: ["+containers+"]}}"), &template)).To(Succeed())
	return shutdown.Pod{PodTemplateSpec: &template, Namespace: shutdown.Namespace{Name: "shop", Known: true}, Ports: []int32{8080}}
}

func read(p shutdown.Pod) []*shutdown.Container {
	GinkgoHelper()
	all, err := shutdown.Read(p)
	Expect(err).NotTo(HaveOccurred())
	return all
}

// describe gives how long a container serves: surely, and "+" if connections stay open, and "?" if that is in doubt.
func describe(c *shutdown.Container) string {
	text := fmt.Sprint(c.Serves().Seconds())
	if c.WhileBusy > 0 {
		text += "+"
	}
	if c.Hook.Opaque || c.Uncertainty != nil {
		text += "?"
	}
	if c.Native {
		text += " native"
	}
	return text
}

func hook(command string) string { return "lifecycle: {preStop: {exec: {command: [" + command + "]}}}" }

const (
	nginx   = "image: registry.k8s.io/ingress-nginx/controller, "
	traefik = "image: 'traefik:3', "
	envoy   = "image: 'envoyproxy/envoy:v1.33.0', "
	managed = envoy + "lifecycle: {preStop: {httpGet: {path: /shutdown, port: 8090}}}}, {name: shutdown-manager, "
	accepts = ".transport.lifecycle.requestacceptgracetimeout"
)

var _ = DescribeTable("a program takes new requests",
	func(container, want string) {
		Expect(describe(read(pod("", "{name: main, "+container+"}"))[0])).To(Equal(want))
	},
	func(container, _ string) string { return container },
	Entry(nil, nginx+hook("/wait-shutdown"), "0"),
	Entry(nil, nginx+"args: [--shutdown-grace-period, '40'], "+hook("/wait-shutdown"), "40"),
	Entry(nil, nginx+"args: [--shutdown-grace-period=5], "+hook("sh, -c, 'sleep 20 && exec /wait-shutdown'"), "25"),
	Entry(nil, nginx+hook("sh, -c, '/wait-shutdown; sleep 60'"), "0"),
	Entry(nil, nginx+"args: ['--shutdown-grace-period=$(WAIT)'], env: [{name: WAIT, value: '9'}]", "9"),
	Entry(nil, nginx+"args: ['--shutdown-grace-period=$(WAIT)']", "0?"),
	Entry(nil, traefik+"args: ['--entrypoints.web.address=:8080/tcp', --entrypoints.web"+accepts+"=1m]", "60"),
	Entry(nil, traefik+"args: ['--entrypoints.web.address=:8080', '--entrypoints.other.address=:8443', --entrypoints.other"+accepts+"=1m]", "0"),
	Entry(nil, traefik+"env: [{name: TRAEFIK_ENTRYPOINTS_WEB_ADDRESS, value: ':8080'}, {name: TRAEFIK_ENTRYPOINTS_WEB_TRANSPORT_LIFECYCLE_REQUESTACCEPTGRACETIMEOUT, value: '42'}]", "42"),
	Entry(nil, traefik+"volumeMounts: [{name: config, mountPath: /etc/traefik}]", "0?"),
	Entry(nil, traefik+"args: ['--entrypoints.web.address=:8080'], env: [{name: TRAEFIK_ENTRYPOINTS_WEB_TRANSPORT_LIFECYCLE_REQUESTACCEPTGRACETIMEOUT, value: '42'}]", "0"),
	Entry(nil, "image: 'quay.io/keycloak/keycloak:24.0', env: [{name: KC_SHUTDOWN_DELAY, value: 30s}]", "0?"),
	Entry(nil, "image: otel/opentelemetry-collector-contrib, "+hook("sh, -c, sleep 30"), "0"),
	Entry(nil, traefik+hook("bash, -c, sleep 30"), "0"),
	Entry(nil, "image: shop/skipper", "0"),
	Entry(nil, "image: 'gcr.io/cloudsql-docker/gce-proxy:1.33.2', "+hook("/bin/sh, -c, sleep 30"), "0"),
	Entry(nil, "image: 'nginx:1.27-alpine', "+hook("/bin/bash, -c, sleep 30"), "0"),
	Entry(nil, "image: 'nginx:1.27-alpine', "+hook("/bin/sh, -c, sleep 30"), "30"),
	Entry(nil, "image: 'shop/web:1-alpine', "+hook("/bin/bash, -c, sleep 30"), "0?"),
	Entry(nil, "image: gcr.io/distroless/static, "+hook("/usr/bin/env, sleep, '30'"), "0"),
	Entry(nil, "image: kong, "+hook("kong, quit, --wait=15"), "15"),
	Entry(nil, "image: kong, "+hook("sh, -c, '/bin/sleep 10 && kong quit -w 5'"), "15"),
	Entry(nil, "image: kong, "+hook("kong, quit"), "0"),
	Entry(nil, envoy+hook("sh, -c, 'curl -X POST localhost:9901/healthcheck/fail; sleep 10'"), "10"),
	Entry(nil, envoy+hook("sh, -c, 'curl -X POST localhost:9901/drain_listeners; sleep 30'"), "0"),
	Entry(nil, envoy+hook("sh, -c, 'sleep 8; curl -X POST localhost:9901/drain_listeners?graceful; sleep 30'"), "8?"),
	Entry(nil, managed+hook("envoy-gateway, envoy, shutdown"), "10+"),
	Entry(nil, managed+hook("envoy-gateway, envoy, shutdown, --min-drain-duration=90s"), "60"),
	Entry(nil, managed+hook("/bin/contour, envoy, shutdown, --check-delay=30s"), "30+"),
	Entry(nil, "image: ingress, args: [--wait-before-shutdown=12]", "12"),
	Entry(nil, "image: 'ghcr.io/zalando/skipper:v0.21'", "45"),
	Entry(nil, "image: 'quay.io/keycloak/keycloak:26.6', env: [{name: KC_SHUTDOWN_DELAY, value: 30s}]", "30"),
	Entry(nil, "image: 'grafana/mimir:2', args: [-shutdown-delay=30s]", "30"),
	Entry(nil, "image: app, env: [{name: QUARKUS_SHUTDOWN_DELAY, value: 30s}]", "0?"),
	Entry(nil, "image: gce-proxy, command: [/cloud_sql_proxy, -term_timeout=30s]", "0+"),
	Entry(nil, "image: alloydb-auth-proxy, env: [{name: ALLOYDB_PROXY_MIN_SIGTERM_DELAY, valueFrom: {secretKeyRef: {name: s, key: k}}}]", "0?"),

	Entry(nil, "image: gcr.io/distroless/java17, "+hook("/bin/sleep, '30'"), "0"),
	Entry(nil, "image: 'gcr.io/distroless/java17:debug', "+hook("sleep, '30'"), "30"),
	Entry(nil, "image: gcr.io/distroless/java17, volumeMounts: [{name: tools, mountPath: /tools}], "+hook("/tools/sleep, '30'"), "30"),
	Entry(nil, "image: 'registry.example:5000/aspnet:8.0-jammy-chiseled@sha256:00', "+hook("sh, -c, sleep 30"), "0"),
	Entry(nil, "image: 'quay.io/oauth2-proxy/oauth2-proxy:v7.8.1', "+hook("sleep, '30'"), "0"),
	Entry(nil, "image: 'quay.io/oauth2-proxy/oauth2-proxy:v7.8.1-alpine', "+hook("sleep, '30'"), "30"),
	Entry(nil, "image: 'cr.l5d.io/linkerd/proxy:edge', "+hook("/bin/sleep, '30'"), "30"),
)

var _ = DescribeTable("a mesh's proxy",
	func(namespaceLabel, metadata, want string) {
		p := pod(metadata, "{name: app, image: app}")
		Expect(yaml.Unmarshal([]byte(namespaceLabel), &p.Namespace.Labels)).To(Succeed())
		var got string
		for _, c := range read(p)[1:] {
			got += c.Name + " " + describe(c)
		}
		Expect(got).To(Equal(want))
	},
	func(label, metadata, _ string) string { return label + " " + metadata },
	Entry(nil, "", "", ""),
	Entry(nil, "istio-injection: enabled", "", "istio-proxy 5?"),
	Entry(nil, "istio.io/rev: canary", "annotations: {sidecar.istio.io/nativeSidecar: 'true'}", "istio-proxy 0 native"),
	Entry(nil, "istio-injection: enabled", "labels: {sidecar.istio.io/inject: 'false'}", ""),
	Entry(nil, "istio-injection: enabled", "annotations: {sidecar.istio.io/inject: 'false'}", ""),
	Entry(nil, "istio-injection: disabled", "labels: {sidecar.istio.io/inject: 'true'}", ""),
	Entry(nil, "istio.io/dataplane-mode: ambient", "", ""),
	Entry(nil, "", "labels: {sidecar.istio.io/inject: 'true'}, annotations: {sidecar.istio.io/nativeSidecar: 'false'}", "istio-proxy 5"),
	Entry(nil, "istio-injection: enabled", "annotations: {proxy.istio.io/config: 'terminationDrainDuration: 5m'}", "istio-proxy 45?"),
	Entry(nil, "istio-injection: enabled", "annotations: {proxy.istio.io/config: '{terminationDrainDuration: 5m, drainDuration: 5m}'}", "istio-proxy 300?"),
	Entry(nil, "istio-injection: enabled", `annotations: {proxy.istio.io/config: '{terminationDrainDuration: 40s, proxyMetadata: {EXIT_ON_ZERO_ACTIVE_CONNECTIONS: true}}'}`, "istio-proxy 5+?"),
	Entry(nil, "", "annotations: {linkerd.io/inject: enabled, config.alpha.linkerd.io/proxy-wait-before-exit-seconds: '30'}", "linkerd-proxy 30?"),
	Entry(nil, "", "annotations: {linkerd.io/inject: enabled, config.alpha.linkerd.io/proxy-wait-before-exit-seconds: 30s}", "linkerd-proxy 0?"),
	Entry(nil, "", "annotations: {linkerd.io/inject: ingress, config.alpha.linkerd.io/proxy-enable-native-sidecar: 'true'}", "linkerd-proxy 0 native"),
	Entry(nil, "kuma.io/sidecar-injection: enabled", "", "kuma-sidecar 0?"),
)

var _ = It("a sidecar that is asked for counts, though an exported pod has only another", func() {
	p := pod("annotations: {dapr.io/enabled: 'true'}", "{name: app, image: app}")
	p.Running = &pod("", "{name: app, image: app}, {name: logs, image: fluent-bit}").Spec
	Expect(read(p)).To(HaveExactElements(HaveField("Name", "app"), HaveField("Name", "logs"), HaveField("Name", "daprd")))
})

var _ = Describe("Istio's proxy", func() {
	It("is never a native sidecar in a gateway, and has the mesh's defaults", func() {
		p := pod("", "{name: istio-proxy, image: auto}")
		p.Istio.Defaults = []shutdown.ProxyConfig{{TerminationDrainDuration: "20s"}}
		Expect(describe(read(p)[0])).To(Equal("20"))
	})

	It("may be injected where the namespace is not known, if the input uses Istio", func() {
		p := pod("", "{name: app, image: app}")
		p.Namespace.Known = false
		Expect(read(p)).To(HaveLen(1))
		p.Istio.InUse = true
		Expect(read(p)[1].Uncertainty).NotTo(BeNil())
	})

	It("keeps its other settings when its drain is extended past that of its listeners", func() {
		c := read(pod("annotations: {proxy.istio.io/config: 'concurrency: 2'}", "{name: istio-proxy, image: auto}"))[0]
		Expect(c.Extend(time.Minute).Annotations["proxy.istio.io/config"]).To(MatchYAML("{concurrency: 2, drainDuration: 60s, terminationDrainDuration: 60s}"))
	})

	It("cannot run a shell's hook in its distroless image", func() {
		c := read(pod("annotations: {sidecar.istio.io/proxyImageType: distroless}", "{name: istio-proxy, image: auto, "+hook("sh, -c, sleep 30")+"}"))[0]
		Expect(describe(c)).To(Equal("5"))
	})

	It("is refused with settings that are no YAML map", func() {
		_, err := shutdown.Read(pod("annotations: {proxy.istio.io/config: '30s'}", "{name: istio-proxy, image: auto}"))
		Expect(err).To(MatchError(ContainSubstring("annotation proxy.istio.io/config cannot be read")))
	})
})
