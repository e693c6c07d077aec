package topology_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/manifests"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

const (
	backends  = "rules: [{backendRefs: [{name: web, port: 80}]}]"
	groupARN  = "arn:aws:elasticloadbalancing:eu-west-1:999999999999:targetgroup/shop/0123456789abcdef"
	federated = "name: web, annotations: {application-networking.k8s.aws/federation: amazon-vpc-lattice}"
	appnet    = "application-networking.k8s.aws/v1alpha1"
)

func ingressClass(spec string) string {
	return object("networking.k8s.io/v1", "IngressClass", `name: edge, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}`, spec)
}

func gateway(class string) string {
	return object("gateway.networking.k8s.io/v1", "Gateway", "name: mesh", "gatewayClassName: "+class)
}

func policy(spec string) string {
	return object(appnet, "TargetGroupPolicy", "name: p", `targetRef: {group: "", kind: Service, name: web}, `+spec)
}

func action(json string) string {
	return edit(ingress(alb+"target-type: ip, "+alb+"actions.web: '"+json+"'", "ingressClassName: alb"), "number: 80", "name: use-annotation")
}

func balanced(annotations, spec string) string {
	return service(annotations, "type: LoadBalancer, "+spec)
}

var _ = DescribeTable("the front of a Deployment",
	func(want string, documents ...string) {
		Expect(targetGroups(only(infer(web, join(documents...))))).To(ConsistOf(want))
	},
	Entry("ALB: instances by default", "alb instance :80 15s/2/2 assumed", nodePort, ingress("", "ingressClassName: alb")),
	Entry("ALB: by its annotations alone", "alb ip :80 15s/2/2 assumed", clusterIP, ingress(alb+"target-type: ip", "")),
	Entry("ALB: by the default class's controller", "alb ip :80 15s/2/2", clusterIP, ingress(alb+"target-type: ip", ""), ingressClass("controller: ingress.k8s.aws/alb")),
	Entry("ALB: pods by default in Auto Mode", "alb ip :80 15s/2/2 assumed", clusterIP, ingress("", "ingressClassName: edge"), ingressClass("controller: eks.amazonaws.com/alb")),
	Entry("ALB: the class's parameters win", "alb instance :80 15s/2/2", nodePort, ingress(alb+"target-type: ip", ""),
		ingressClass("controller: ingress.k8s.aws/alb, parameters: {kind: IngressClassParams, name: p}"),
		object("elbv2.k8s.aws/v1beta1", "IngressClassParams", "name: p", "targetType: instance")),
	Entry("ALB: the Service's annotations win", "alb ip :80 7s/3/2 drains 30s",
		service(alb+"target-type: ip, "+alb+"healthcheck-interval-seconds: '7', "+alb+"target-group-attributes: stickiness.enabled=true", ""),
		ingress(alb+"target-type: instance, "+alb+"healthcheck-interval-seconds: '20', "+alb+"healthy-threshold-count: '3', "+
			alb+"target-group-attributes: 'slow_start.duration_seconds=0, deregistration_delay.timeout_seconds=30'", "ingressClassName: alb")),
	Entry("ALB: a default backend and a path, once", "alb ip :80 15s/2/2", clusterIP,
		ingress(alb+"target-type: ip", "ingressClassName: alb, defaultBackend: {service: {name: web, port: {name: http}}}")),
	Entry("ALB: an action that forwards", "alb ip :80 15s/2/2", clusterIP,
		action(`{"Type":"forward","ForwardConfig":{"TargetGroups":[{"ServiceName":"web","ServicePort":"80","Weight":1}]}}`)),
	Entry("ALB: a check of another port", "alb ip :80 15s/2/2 assumed", service(alb+"healthcheck-port: '9090'", ""), ipIngress),
	Entry("ALB: an export, with the binding made for it", "alb ip :80 15s/2/2", behindALB,
		edit(binding("targetType: ip"), "name: bound", "name: bound, labels: {ingress.k8s.aws/stack-name: web}")),

	Entry("NLB: with no annotation", "nlb instance :80 10s/3/3 assumed", balanced("", "")),
	Entry("NLB: external", "nlb ip :80 5s/3/2 drains 1m0s", balanced(nlb+"type: external, "+nlb+"nlb-target-type: ip, "+nlb+"healthcheck-interval: '5', "+
		nlb+"healthcheck-unhealthy-threshold: '2', "+nlb+"target-group-attributes: deregistration_delay.timeout_seconds=60", "")),
	Entry("NLB: nlb-ip, where the traffic policy plays no part", "nlb ip :80 10s/3/3", balanced(nlb+"type: nlb-ip", "externalTrafficPolicy: Local")),
	Entry("NLB: with a Local policy", "nlb instance :80 10s/2/2 of-node assumed", balanced(nlb+"type: nlb", "externalTrafficPolicy: Local")),
	Entry("NLB: Local, and checked at the traffic port", "nlb instance :80 10s/2/2",
		balanced(nlb+"type: external, "+nlb+"nlb-target-type: instance, "+nlb+"healthcheck-port: traffic-port", "externalTrafficPolicy: Local")),
	Entry("NLB: the legacy type leaves ip in doubt", "nlb :80 10s/3/3 assumed", balanced(nlb+"type: nlb, "+nlb+"nlb-target-type: ip", "")),
	Entry("NLB: by class", "nlb instance :80 10s/3/3 assumed", balanced("", "loadBalancerClass: service.k8s.aws/nlb")),
	Entry("NLB: in Auto Mode", "nlb ip :80 10s/3/3 assumed", balanced("", "loadBalancerClass: eks.amazonaws.com/nlb")),

	Entry("binding: pods, for want of node ports", "ip :80", clusterIP, binding("targetGroupARN: $ARN")),
	Entry("binding: of unknown targets", ":80", nodePort, binding("targetGroupARN: "+groupARN)),
	Entry("binding: instances, by its nodeSelector", "instance :80 assumed", nodePort, binding("nodeSelector: {}")),
	Entry("binding: v1alpha1", "instance :80", nodePort, edit(binding("targetType: instance"), "v1beta1", "v1alpha1")),
	Entry("binding: an ALB, by its protocol", "alb ip :80 30s/5/2", clusterIP, binding("targetGroupProtocol: HTTPS")),
	Entry("binding: an NLB, by its protocol", "nlb ip :80 30s/5/2", clusterIP, binding("targetGroupProtocol: TCP, targetGroupName: alb-1")),
	Entry("binding: a name proves nothing", "ip :80", clusterIP, binding("targetGroupARN: "+edit(groupARN, "shop", "shop-nlb"))),
	Entry("binding: that an action forwards to", "ip :80", clusterIP, binding("targetGroupARN: "+groupARN), action(`{"type":"forward","targetGroupARN":"`+groupARN+`"}`)),

	Entry("Lattice: an HTTPRoute", "VPC Lattice :80 30s/5/2", clusterIP, route("HTTPRoute", backends), gateway("amazon-vpc-lattice")),
	Entry("Lattice: by its class's controller", "VPC Lattice :80 unchecked", clusterIP, route("GRPCRoute", backends), gateway("own"),
		object("gateway.networking.k8s.io/v1", "GatewayClass", "name: own", "controllerName: application-networking.k8s.aws/gateway-api-controller")),
	Entry("Lattice: with no Gateway", "VPC Lattice :80 unchecked assumed", clusterIP, route("TLSRoute", backends)),
	Entry("Lattice: with a policy", "VPC Lattice :80 5s/2/2 assumed", clusterIP, route("GRPCRoute", backends),
		policy("healthCheck: {enabled: true, intervalSeconds: 5, healthyThresholdCount: 2}")),
	Entry("Lattice: HTTP/2", "VPC Lattice :80 unchecked assumed", clusterIP, route("HTTPRoute", backends), policy("protocolVersion: HTTP2")),
	Entry("Lattice: an export, and its import", "VPC Lattice :80 30s/5/2", clusterIP, object(appnet, "ServiceExport", federated, ""),
		route("HTTPRoute", "rules: [{backendRefs: [{name: web, kind: ServiceImport}]}]")),
	Entry("Lattice: an export for gRPC", "VPC Lattice :80 unchecked", clusterIP, object(appnet, "ServiceExport", federated, "exportedPorts: [{port: 80, routeType: GRPC}]")),

	Entry("NEG: hybrid", "NEG :80 5s/2/2", service(`solutions.cloud.google.com/hybrid-neg: '{"exposed_ports":{"80":{}}}'`, "")),
	Entry("NEG: GKE's", "NEG :80 5s/2/2 assumed", service(`cloud.google.com/neg: '{"exposed_ports":{"80":{}}}'`, "")),
	Entry("NEG: for GKE's Ingress", "NEG :80 5s/2/2 assumed", service(`cloud.google.com/neg: '{"ingress":true}'`, ""), ingress("", "")),
)

var (
	rollout = object("argoproj.io/v1alpha1", "Rollout", "name: canary", selector+", "+template)
	noCount = edit(web, "  replicas: 3\n", "")
)

func autoscaler(version, spec string) string {
	return object("autoscaling/"+version, "HorizontalPodAutoscaler", "name: web", "scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 9, "+spec)
}

func scaledObject(spec string) string {
	return object("keda.sh/v1alpha1", "ScaledObject", "name: web", "scaleTargetRef: {name: web}, "+spec)
}

var _ = DescribeTable("what may get requests, and is not modelled, is a gap",
	func(subject, reason string, documents ...string) {
		e := infer(documents...)
		Expect(unmodelled(e)).To(ConsistOf(subject))
		Expect(e.Unmodelled[0].Reason).To(ContainSubstring(reason))
		Expect(e.Unmodelled[0].At.Line).To(BeNumerically(">", 0))
	},
	Entry("a Rollout", "Rollout/canary", "only Deployments", rollout, behindALB),
	Entry("a Rollout beside a Deployment", "Rollout/canary", "only Deployments", web, rollout, behindALB),
	Entry("an exported Rollout, which its Service picks by hash", "Rollout/canary", "only Deployments", rollout,
		edit(behindALB, "selector: {app: web", "selector: {rollouts-pod-template-hash: 5d, app: web")),
	Entry("a Rollout that writes the Ingress's action", "Rollout/canary", "moves its own requests",
		edit(rollout, "spec: {", "spec: {strategy: {canary: {trafficRouting: {alb: {}}}}, "), edit(behindALB, "number: 80", "name: use-annotation")),
	Entry("a Deployment under a workloadRef", "Deployment/web", "Rollout/r replaces its pods", web, behindALB,
		object("argoproj.io/v1alpha1", "Rollout", "name: r", "workloadRef: {kind: Deployment, name: web}")),
	Entry("a Deployment under Flagger", "Deployment/web", "Canary/c replaces its pods", web, object("flagger.app/v1beta1", "Canary", "name: c", "targetRef: {kind: Deployment, name: web}")),
	Entry("a Knative Service", "Service/fn", "serving.knative.dev", object("serving.knative.dev/v1", "Service", "name: fn", template)),
	Entry("a bare Pod", "Pod/debug", "only Deployments", web, behindALB, object("v1", "Pod", "name: debug, labels: {app: web}", "containers: [{name: app}]")),
	Entry("a ReplicaSet whose owner is not there", "ReplicaSet/old-5d", "only Deployments", web, behindALB,
		object("apps/v1", "ReplicaSet", "name: old-5d, ownerReferences: [{kind: Deployment, name: old}]", template)),
	Entry("an unknown kind with a pod template", "CloneSet/c", "only Deployments", web, behindALB, object("apps.kruise.io/v1alpha1", "CloneSet", "name: c", template)),
	Entry("an operator's kind, which labels its pods itself", "Prometheus/p", "only Deployments", behindALB, object("monitoring.coreos.com/v1", "Prometheus", "name: p", "containers: []")),
	Entry("no replicas", "Deployment/web", "no replicas", edit(web, "3", "0"), behindALB),
	Entry("one pod of a StatefulSet", "StatefulSet/web", "picks among its pods", edit(web, "Deployment", "StatefulSet"),
		edit(behindALB, "selector: {app: web", "selector: {statefulset.kubernetes.io/pod-name: web-0")),

	Entry("a missing Service", "Service/web", "not in the input", web, ipIngress),
	Entry("a Service in another namespace", "Service/web", "check -n", web, clusterIP, edit(ipIngress, "name: web", "name: web, namespace: shop")),
	Entry("a missing port", "Deployment/web", "no such port", web, edit(behindALB, "number: 80", "number: 8080")),
	Entry("a port name that no container has", "Deployment/web", `"admin"`, web, edit(behindALB, "8080", "admin")),
	Entry("missing pods", "Service/web", "add its workload", behindALB),
	Entry("pods in another namespace", "Service/web", "check -n", edit(web, "name: web", "name: web\n  namespace: shop"), behindALB),
	Entry("no selector", "Service/web", "no selector", web, edit(behindALB, "selector: {app: web}, ", "")),
	Entry("instances with no node port", "Deployment/web", "no node port", web, clusterIP, ingress("", "ingressClassName: alb")),
	Entry("instances with node ports turned off", "Deployment/web", "no node port", web, balanced("", "allocateLoadBalancerNodePorts: false")),
	Entry("a TCP check of a Local Service", "Deployment/web", "by TCP", web, balanced(nlb+"healthcheck-protocol: TCP", "externalTrafficPolicy: Local")),
	Entry("a Local Service checked at another port", "Deployment/web", "port 10256", web, balanced(nlb+"healthcheck-port: '10256'", "externalTrafficPolicy: Local")),
	Entry("an action's group that nothing binds", "Ingress/web", "add the binding", action(`{"type":"forward","targetGroupARN":"`+groupARN+`"}`)),
	Entry("an import from elsewhere", "ServiceImport/far", "ServiceExport", route("HTTPRoute", "rules: [{backendRefs: [{name: far, kind: ServiceImport}]}]")),

	Entry("another class of Ingress, whatever its annotations", "Deployment/web", "class nginx", web, clusterIP, ingress(alb+"target-type: ip", "ingressClassName: nginx")),
	Entry("another default class", "Deployment/web", "k8s.io/ingress-nginx", web, clusterIP, ingress(alb+"target-type: ip", ""), ingressClass("controller: k8s.io/ingress-nginx")),
	Entry("an Ingress of no class", "Deployment/web", "no class", web, clusterIP, ingress("", "")),
	Entry("another class of Gateway", "Deployment/web", "class istio", web, clusterIP, route("HTTPRoute", backends), gateway("istio")),
	Entry("a TCPRoute", "Deployment/web", "TCPRoute/web", web, clusterIP, route("TCPRoute", backends)),
	Entry("another class of balancer", "Deployment/web", "class metallb", web, balanced("", "loadBalancerClass: metallb")),
	Entry("another cloud's balancer", "Deployment/web", "another provider's", web, balanced("service.beta.kubernetes.io/azure-load-balancer-internal: 'true'", "")),
	Entry("a Classic balancer", "Deployment/web", `"clb"`, web, balanced(nlb+"type: clb", "")),
	Entry("Istio's gateway", "Deployment/web", "VirtualService/v", web, clusterIP,
		object("networking.istio.io/v1", "VirtualService", "name: v", "hosts: ['*'], gateways: [edge], http: [{route: [{destination: {host: web.default.svc}}]}]")),
	Entry("a second way in, beside an ALB", "Deployment/web", "IngressRoute/t", web, behindALB,
		object("traefik.io/v1alpha1", "IngressRoute", "name: t", "routes: [{services: [{name: web}]}]")),
)

var _ = DescribeTable("what gets no requests has only a note",
	func(note string, documents ...string) {
		e := infer(documents...)
		Expect(e.Workloads).To(BeEmpty())
		Expect(e.Unmodelled).To(BeEmpty())
		Expect(e.Notes).To(ContainElement(ContainSubstring(note)))
	},
	Entry("a Deployment behind nothing", "Deployment/web is behind no balancer", web, clusterIP),
	Entry("a Rollout behind nothing", "Rollout/canary is behind no balancer", rollout, clusterIP),
	Entry("an action that redirects", "behind no balancer", web, clusterIP, action(`{"type":"redirect"}`)),
	Entry("an export that is not Lattice's", "exports nothing", web, clusterIP, object(appnet, "ServiceExport", "name: web", "")),
	Entry("a release that is not rendered", "what HelmRelease/r installs", object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "name: r", "")),
)

var _ = DescribeTable("a workload's replicas",
	func(want int, documents ...string) {
		Expect(only(infer(behindALB, join(documents...))).Replicas).To(BeEquivalentTo(want))
	},
	Entry("are one by default", 1, noCount),
	Entry("are none for a DaemonSet", 0, edit(noCount, "Deployment", "DaemonSet")),
	Entry("are a StatefulSet's own", 3, edit(web, "Deployment", "StatefulSet"), autoscaler("v2", "minReplicas: 2")),
	Entry("are an autoscaler's minimum", 4, noCount, autoscaler("v2beta1", "minReplicas: 4, metrics: [{type: Resource}]")),
	Entry("are that minimum, if it is smaller", 2, web, autoscaler("v1", "minReplicas: 2")),
	Entry("are the stated ones, if they are fewer", 3, web, autoscaler("v2", "minReplicas: 5")),
	Entry("are that minimum in place of none", 2, edit(web, "3", "0"), autoscaler("v2", "minReplicas: 2")),
	Entry("are KEDA's minimum", 2, noCount, scaledObject("minReplicaCount: 2")),
	Entry("are at least one", 1, noCount, scaledObject("")),
)

var _ = Describe("a workload", func() {
	It("shares a front with the others that its Service selects", func() {
		e := infer(web, edit(web, "name: web", "name: next"), behindALB)
		Expect(e.Workloads).To(HaveLen(2))
		Expect(e.Workloads[0].TargetGroups[0]).To(BeIdenticalTo(e.Workloads[1].TargetGroups[0]))
		Expect(e.Workloads[0].TargetGroups[0].Backends).To(Equal(e.Workloads))
	})

	It("has the ScaledObject for its autoscaler, rather than what KEDA made of it", func() {
		made := edit(autoscaler("v2", "minReplicas: 2"), "name: web}", "name: keda-hpa-web, ownerReferences: [{kind: ScaledObject, name: web}]}")
		Expect(only(infer(noCount, behindALB, made, scaledObject("minReplicaCount: 2"))).Autoscaler.MinField).To(Equal("minReplicaCount"))
	})

	It("has the budgets that select it", func() {
		w := only(infer(web, behindALB,
			object("policy/v1beta1", "PodDisruptionBudget", "name: old", selector),
			object("policy/v1beta1", "PodDisruptionBudget", "name: none", "selector: {}"),
			object("policy/v1", "PodDisruptionBudget", "name: all", "selector: {}"),
			object("policy/v1", "PodDisruptionBudget", "name: other", "selector: {matchLabels: {app: db}}"),
			object("policy/v1", "PodDisruptionBudget", "name: far, namespace: far", selector)))
		Expect(w.Budgets).To(HaveExactElements(HaveField("Object.Name", "old"), HaveField("Object.Name", "all")))
		Expect(w.Budgets[0].Object.APIVersion).To(Equal("policy/v1"))
	})
})

var _ = DescribeTable("upstream's examples",
	func(path string, want []string, wantGaps ...string) {
		path = filepath.Join("../../../../../shared/upstream/examples", path)
		if _, err := os.Stat(path); err != nil {
			Skip("the examples are not kept in the repository, and are not at " + path)
		}
		sources, err := manifests.Gather([]string{path}, nil)
		Expect(err).NotTo(HaveOccurred())
		e, err := topology.Infer(sources, topology.Options{})
		Expect(err).NotTo(HaveOccurred())
		var got []string
		for _, w := range e.Workloads {
			got = append(got, targetGroups(w)...)
		}
		Expect(got).To(Equal(want))
		Expect(unmodelled(e)).To(ConsistOf(wantGaps))
	},
	Entry(nil, "targetgroup", []string{"alb ip :80 15s/2/2"}, "Service/service-2048", "Service/echoserver", "Service/awesome-service"),
	Entry(nil, "lattice", []string{"VPC Lattice :443 unchecked", "VPC Lattice :80 30s/5/2", "VPC Lattice :80 30s/5/2", "VPC Lattice :443 unchecked"}),
	Entry(nil, "neg", nil, "Service/nginx"),
)
