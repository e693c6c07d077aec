package rehearsal_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

const (
	allDrop     = "drops drops drops"
	allMarginal = "marginal marginal marginal"
	allUnknown  = "unknown unknown unknown"

	ordinaryIstio   = `sidecar.istio.io/nativeSidecar: "false", `
	ordinaryLinkerd = `linkerd.io/inject: enabled, config.linkerd.io/proxy-enable-native-sidecar: "false", `
	databaseProxy   = "{name: sql, image: 'gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.14.0', "
)

var inIstio = namespace("labels: {istio-injection: enabled}")

func minimumDrain(namespace, lasts string) string {
	return "{apiVersion: networking.istio.io/v1beta1, kind: ProxyConfig, metadata: {name: drain, namespace: " + namespace + "}, " +
		`spec: {environmentVariables: {EXIT_ON_ZERO_ACTIVE_CONNECTIONS: "true", MINIMUM_DRAIN_DURATION: ` + lasts + "}}}"
}

func meshConfig(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: istio-system}, data: {mesh: 'defaultConfig: {terminationDrainDuration: 40s}'}}"
}

var _ = DescribeTable("a mesh's proxy", judged,
	Entry("written in the pod", shop{container: sleeps(25), sidecars: "{name: istio-proxy, image: proxyv2}"}, allDrop, "name: PROXY_CONFIG"),
	Entry("injected", shop{container: sleeps(25), annotations: ordinaryIstio, extra: inIstio}, allDrop, "proxy.istio.io/config: 'terminationDrainDuration: 27s'"),
	Entry("that the program's own delay says nothing of", shop{annotations: ordinaryIstio, extra: inIstio, known: rehearsal.Known{Shutdown: new(25 * time.Second)}}, allDrop, "istio-proxy"),
	Entry("that may be a native sidecar", shop{container: sleeps(25), extra: inIstio}, allUnknown, "but safe if it is a native sidecar"),
	Entry("that is one", shop{container: sleeps(25), annotations: `sidecar.istio.io/nativeSidecar: "true"`, extra: inIstio}, allSafe, "outlives the others"),
	Entry("that drains for long enough", shop{container: sleeps(25), annotations: `proxy.istio.io/config: "terminationDrainDuration: 30s"`, extra: inIstio}, allSafe, ""),
	Entry("that exits with its last connection", shop{container: sleeps(25), extra: inIstio,
		annotations: ordinaryIstio + `proxy.istio.io/config: '{"proxyMetadata": {"EXIT_ON_ZERO_ACTIVE_CONNECTIONS": "true"}}'`}, allMarginal, "MINIMUM_DRAIN_DURATION: 25s"),
	Entry("whose drain is long only in another revision", shop{container: sleeps(25), annotations: ordinaryIstio, extra: join(inIstio, meshConfig("istio-canary"))}, allDrop, "istio-proxy"),
	Entry("whose drain is long in its own", shop{container: sleeps(25), annotations: ordinaryIstio, extra: join(inIstio, meshConfig("istio"))}, allSafe, ""),
	Entry("whose namespace has a shorter drain than the mesh", shop{container: sleeps(25), annotations: ordinaryIstio,
		extra: join(inIstio, minimumDrain("default", "2s"), minimumDrain("istio-system", "30s"))}, allMarginal, "for only 2 s"),
	Entry("that every namespace gets", shop{container: sleeps(25), annotations: ordinaryIstio,
		extra: "{apiVersion: install.istio.io/v1alpha1, kind: IstioOperator, metadata: {name: a}, spec: {values: {sidecarInjectorWebhook: {enableNamespacesByDefault: true}}}}"}, allDrop, "istio-proxy"),
	Entry("that only an exported pod shows", shop{container: sleeps(25), extra: exportedPod("containers: [{name: server}, {name: istio-proxy}]")}, allDrop, "istio-proxy"),
	Entry("of Linkerd", shop{container: sleeps(25), annotations: ordinaryLinkerd}, allDrop, `proxy-wait-before-exit-seconds: "25"`),
	Entry("of Linkerd, which waits", shop{container: sleeps(25), annotations: ordinaryLinkerd + `config.alpha.linkerd.io/proxy-wait-before-exit-seconds: "25"`}, allSafe, ""),
)

var _ = DescribeTable("another container", judged,
	Entry("a database proxy", shop{container: sleeps(25), sidecars: databaseProxy + "}"}, allDrop, "requests need container sql"),
	Entry("one that is a native sidecar", shop{container: sleeps(25), pod: "initContainers: [" + databaseProxy + "restartPolicy: Always}],"}, allSafe, ""),
	Entry("one that waits", shop{container: sleeps(25), sidecars: databaseProxy + "args: [--min-sigterm-delay=30s]}"}, allSafe, ""),
	Entry("one that waits only for open connections", shop{container: sleeps(25), sidecars: databaseProxy + "args: [--max-sigterm-delay=30s]}"}, allMarginal, "safe if connections stay open"),
	Entry("one that the server calls", shop{container: sleeps(25) + "env: [{name: CACHE, value: 'localhost:6379'}], ", sidecars: "{name: cache, image: redis}"},
		allMarginal, "safe if requests need only container server"),
	Entry("one that a proxy names as its upstream, whatever it is called", shop{image: "oauth2-proxy", container: sleeps(25) + "args: ['--upstream=http://127.0.0.1:9090'], ",
		sidecars: "{name: prometheus, image: prometheus, ports: [{containerPort: 9090}]}"}, allDrop, "container prometheus has no preStop sleep"),
	Entry("even if its program is often a sidecar", shop{image: "oauth2-proxy", container: sleeps(25) + "args: ['--upstream=http://127.0.0.1:8000'], ",
		sidecars: "{name: splunk, image: splunk, ports: [{containerPort: 8000}]}"}, allDrop, "container splunk has no preStop sleep"),
	Entry("an application with such a word in its image", shop{image: "nginx", container: sleeps(25), sidecars: "{name: app, image: invoice-exporter}"}, allMarginal, "container app"),
	Entry("but not a proxy's exporter", shop{image: "nginx", container: sleeps(25), sidecars: "{name: metrics, image: nginx-prometheus-exporter, ports: [{containerPort: 9113}]}"}, allSafe, ""),
	Entry("the only one that a proxy can lead to", shop{image: "nginx", container: sleeps(25), sidecars: "{name: stats, image: stats, ports: [{containerPort: 3000}]}"}, allMarginal, "container stats"),
	Entry("a worker, beside a server that sends traces to its own pod", shop{container: sleeps(25) + "env: [{name: OTLP, value: 'localhost:4317'}], ", sidecars: "{name: sidekiq, image: server}"}, allSafe, ""),
	Entry("a native sidecar that its own hook stops", shop{container: sleeps(25),
		pod: "initContainers: [{name: pool, image: pgbouncer, " + runs("killall -INT pgbouncer && sleep 20") + "restartPolicy: Always}],"}, allDrop, "stops it after 0 s"),
	Entry("a log shipper", shop{container: sleeps(25), sidecars: "{name: ship, image: fluent/fluent-bit}"}, allSafe, "requests do not need container ship"),
	Entry("one that the user says is needed", shop{container: sleeps(25), sidecars: "{name: logs, image: logs}", known: rehearsal.Known{Needed: []string{"logs"}}}, allDrop, "container logs"),
	Entry("one that the user says is not", shop{container: sleeps(25), sidecars: databaseProxy + "}", known: rehearsal.Known{Unneeded: []string{"sql", "slq"}}}, allSafe, `a container "slq"`),
)

var _ = DescribeTable("a container of which the input tells too little", func(s shop, name string) {
	outcome := rehearse(s.String(), rehearsal.Options{})
	Expect(verdicts(outcome)).To(Equal(allDrop))
	Expect(patchOf(outcome)).NotTo(ContainSubstring(name))
	Expect(outcome.Verdicts[0].PatchAssumes).To(ContainSubstring(name))

	patched := s.String() + "---\n" + patchOf(outcome)
	outcome = rehearse(patched, rehearsal.Options{})
	Expect(verdicts(outcome)).To(Equal(allUnknown))
	Expect(findings(outcome)).To(ContainSubstring("--unneeded-container " + name))
	Expect(verdicts(rehearse(patched, rehearsal.Options{Known: rehearsal.Known{Unneeded: []string{name}}}))).To(Equal(allSafe))
},
	Entry("gets no sleep, and leaves the verdicts unknown", shop{sidecars: "{name: helper, image: helper}"}, "helper"),
	Entry("so does Vault's cache", shop{annotations: `vault.hashicorp.com/agent-cache-enable: "true"`}, "vault-agent"),
	Entry("and Dapr, though an exported pod is older", shop{annotations: `dapr.io/enabled: "true"`, extra: exportedPod("containers: [{name: server}]")}, "daprd"),
	Entry("as does one that an unmodelled webhook adds", shop{annotations: `consul.hashicorp.com/connect-inject: "true"`}, "consul-dataplane"),
)

var _ = DescribeTable("a well-known program", judged,
	Entry("ingress-nginx, as its chart has it", shop{image: "registry.k8s.io/ingress-nginx/controller", pod: patient,
		container: "args: [/nginx-ingress-controller], lifecycle: {preStop: {exec: {command: [/wait-shutdown]}}}, "}, allDrop, "--shutdown-grace-period=25"),
	Entry("Kong", shop{image: "kong", container: "lifecycle: {preStop: {exec: {command: [kong, quit, --wait=15]}}}, "}, allMarginal, "--wait=25"),
	Entry("Envoy Gateway's Envoy", shop{image: "'envoyproxy/envoy:distroless-v1.33.0'", pod: patient, container: "lifecycle: {preStop: {httpGet: {path: /shutdown/ready, port: 19002}}}, ",
		sidecars: "{name: shutdown-manager, image: envoyproxy/gateway, lifecycle: {preStop: {exec: {command: [envoy-gateway, envoy, shutdown]}}}}"}, allMarginal, "--min-drain-duration=25s"),
	Entry("Traefik", shop{image: "traefik", container: "args: ['--entryPoints.web.address=:8080', --entryPoints.web.transport.lifeCycle.requestAcceptGraceTimeout=25s], "}, allSafe, ""),
)

var _ = DescribeTable("a hook", judged,
	Entry("whose image has no shell", shop{image: "gcr.io/distroless/static", container: runs("sleep 25")}, allDrop, "its image has no sh"),
	Entry("that no shell can delay", shop{image: "gcr.io/distroless/static", container: "lifecycle: {preStop: {exec: {command: [/app, drain]}}}, "}, allUnknown, "has no shell to sleep before"),
	Entry("that the grace period cuts after the balancer has let go", shop{container: runs("sleep 40")}, allMarginal, "not closed in order"),
	Entry("that ends with the grace period", shop{container: sleeps(30)}, allSafe, ""),
	Entry("that leaves a slow request too little time", shop{container: sleeps(25), known: rehearsal.Known{RequestTime: between(1, 15)}}, allMarginal, "safe if propagation is under"),
)

var _ = It("a sleep goes to no log shipper, though no container declares the port", func() {
	s := shop{sidecars: "{name: logs, image: logs}", service: otherPort}
	outcome := rehearse(s.String(), rehearsal.Options{})
	Expect(patchOf(outcome)).To(And(ContainSubstring("name: server"), Not(ContainSubstring("logs"))))
	Expect(outcome.Notes).To(ContainElement(ContainSubstring("port 9090, which no container")))
})

var _ = DescribeTable("with the policy Local, a pod gets requests only while it is ready", func(s shop, told string) {
	s.front = nothing
	s.spec = "minReadySeconds: 25, "
	s.pod = patient
	s.service = nlbWith("instance", nlb+"target-group-attributes: target_health_state.unhealthy.connection_termination.enabled=false", "externalTrafficPolicy: Local")
	s.known = rehearsal.Known{KeepAlive: between(0, 0), ProxyDelay: between(2, 2), UnhealthyDelay: between(40, 40), Propagation: between(60, 60)}
	judged(s, allDrop, told)
	Expect(patchOf(rehearse(s.String(), rehearsal.Options{Known: s.known}))).NotTo(ContainSubstring("externalTrafficPolicy"))
},
	Entry("so a log shipper must not exit", shop{container: probe + sleeps(70), sidecars: "{name: ship, image: fluent-bit}"}, "container ship stops after 0 s"),
	Entry("so a program's own drain is not enough", shop{image: nginxImage, container: probe + nginxHook + "args: [--shutdown-grace-period=70], "}, "fails its readiness probe"),
	Entry("so Contour must delay its drain", shop{image: "envoyproxy/envoy", container: probe + "lifecycle: {preStop: {httpGet: {path: /shutdown, port: 8090}}}, ",
		sidecars: "{name: shutdown-manager, image: contour, lifecycle: {preStop: {exec: {command: [/bin/contour, envoy, shutdown]}}}}"}, "--drain-delay=67s"),
)
