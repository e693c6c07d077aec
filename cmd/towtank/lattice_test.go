package main

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/apis/v1alpha2"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	latticecontroller "github.com/towtank/towtank/engine/lattice"
)

var _ = It("the controller takes a route through its life, beside a binding, under the chart's RBAC", func() {
	routeLifecycle(plainBuild, installFiles(startCluster(ourCRDs), choice{lattice: true, targetgroup: true}).withWebhooks())
})

// routeLifecycle needs both lattice and targetgroup installed.
func routeLifecycle(binary build, in installation) {
	in.define(slices.Concat(requiredCRDs(), gatewayCRDs("grpcroutes", "tlsroutes", "referencegrants"), []*crd{dnsCRD()})...)
	cloud, m := serve(binary, anyPort, quickGroup), serveMesh()
	first := in.start(binary, cloud, m.flag())
	web, reached := in.newApp("shop", "10.0.1."), func(path string) func() []string { return m.reached("web-shop", 80, path) }
	patch := func(object client.Object, text string) {
		GinkgoHelper()
		Expect(in.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(text)))).To(Succeed())
	}
	patch(&corev1.Namespace{ObjectMeta: named("", "shop")}, `{"metadata": {"labels": {"`+appnet.InjectLabel+`": "enabled"}}}`)

	By("making a service of a route")
	policy := &v1alpha1.TargetGroupPolicy{ObjectMeta: named("shop", "quick"), Spec: v1alpha1.TargetGroupPolicySpec{
		TargetRef: v1alpha1.TargetReference{Kind: "Service", Name: "web"}, HealthCheck: &v1alpha1.HealthCheck{IntervalSeconds: new(int64(5)), TimeoutSeconds: new(int64(1))},
	}}
	in.create(policy)
	class, parent := web.newGateway(httpListener())
	route := web.newRoute("web.example.com")
	in.routeTo(first.ready())
	eventually(func() error { return in.Create(ctx, web.newBinding()) }).Should(Succeed())
	eventually(current(in.cluster, route)).Should(And(beServed(), HaveField("Finalizers", ConsistOf(appnet.HTTPRouteFinalizer))))
	eventually(current(in.cluster, parent)).Should(And(hold("Status.Conditions", "Programmed"), HaveField("Status.Listeners", ConsistOf(HaveField("AttachedRoutes", int32(1))))))
	eventually(current(in.cluster, class)).Should(And(hold("Status.Conditions", "Accepted"), HaveField("Finalizers", ConsistOf(gateway.GatewayClassFinalizerGatewaysExist))))
	eventually(current(in.cluster, policy)).Should(hold("Status.Conditions", "Accepted"))
	record := &externaldns.DNSEndpoint{ObjectMeta: named("shop", "web-dns")}
	eventually(current(in.cluster, record)).Should(HaveField("Spec.Endpoints", ConsistOf(HaveField("Targets", ConsistOf(route.Annotations[appnet.AssignedDomain])))))
	Expect(m.tags("web-shop")()).To(HaveKeyWithValue(appnet.ManagedByTag, "111122223333/test/"+simVPC))

	By("injecting the gates of both controllers, and opening them")
	eventually(func() ([]corev1.PodReadinessGate, error) {
		pod := web.newPod()
		err := in.Create(ctx, pod, client.DryRunAll)
		return pod.Spec.ReadinessGates, err
	}).Should(ConsistOf(HaveField("ConditionType", gate), HaveField("ConditionType", BeEquivalentTo(appnet.Gate))))
	both := web.scale(2)
	eventually(web.opened(appnet.Gate)).Should(Equal(2))
	eventually(web.opened(gate)).Should(Equal(2))
	Expect(reached("/")()).To(ConsistOf(both))

	By("following a change of its rules")
	patch(route, `{"spec": {"rules": [{"matches": [{"path": {"type": "Exact", "value": "/api"}}], "backendRefs": [{"name": "web", "port": 80}]}]}}`)
	eventually(reached("/")).Should(BeEmpty())
	eventually(reached("/api")).Should(ConsistOf(both))
	eventually(web.events).Should(ContainElement(And(HaveField("Reason", "DeploySucceed"), HaveField("Source.Component", "httproute"))))

	By("turning unsigned requests away under an IAMAuthPolicy")
	auth := &v1alpha1.IAMAuthPolicy{ObjectMeta: named("shop", "signed"), Spec: v1alpha1.IAMAuthPolicySpec{
		TargetRef: v1alpha1.TargetReference{Group: gateway.GroupName, Kind: "HTTPRoute", Name: "web"}, Policy: `{"Statement": []}`,
	}}
	in.create(auth)
	eventually(current(in.cluster, auth)).Should(And(hold("Status.Conditions", "Programmed"), HaveField("Finalizers", ConsistOf(appnet.AuthPolicyFinalizer))))
	Expect(reached("/api")()).To(BeEmpty())
	Expect(in.Delete(ctx, auth)).To(Succeed())
	eventually(reached("/api")).Should(ConsistOf(both))

	By("catching up after kill -9, without making anything again")
	first.Kill().Wait(patience)
	made, remaining := m.resources(), web.scale(1)
	patch(route, `{"metadata": {"annotations": {"`+appnet.Tags+`": "team=shop"}}}`)
	// The dead leader's lease would last for 20 s.
	Expect(in.Delete(ctx, &coordinationv1.Lease{ObjectMeta: named(system, release+"-leader")})).To(Succeed())
	restarted := in.start(binary, cloud, m.flag()).ready()
	eventually(reached("/api")).Should(ConsistOf(remaining))
	eventually(m.tags("web-shop")).Should(HaveKeyWithValue("team", "shop"))
	eventually(cloud.targets()).Should(ConsistOf(remaining))
	Expect(m.resources()).To(And(HaveLen(2), ConsistOf(made)))
	Expect(restarted.log()).NotTo(ContainSubstring(`"msg":"create `))

	By("cleaning up, though the class is deleted first")
	for _, object := range []client.Object{class, parent, route} {
		Expect(in.Delete(ctx, object)).To(Succeed())
	}
	for _, object := range []client.Object{route, parent, class} {
		eventually(func() error { _, err := current(in.cluster, object)(); return err }).Should(MatchError(apierrors.IsNotFound, "NotFound"))
	}
	eventually(m.resources).Should(BeEmpty())
	Expect(web.events()).NotTo(ContainElement(HaveField("Reason", HavePrefix("Failed"))))
	eventually(restarted.Terminate()).Should(gexec.Exit(0))
	Expect(first.log() + restarted.log()).NotTo(ContainSubstring(`"level":"ERROR"`))
}

// Each spec adds to the cluster's CRDs, and has a namespace and a mesh of its own.
var _ = Describe("the lattice controller alone", Ordered, func() {
	var in installation
	var cloud servedCloud
	BeforeAll(func() {
		in, cloud = installFiles(startCluster(), choice{lattice: true}), serve(plainBuild, anyPort, "apply: {kind: ServiceNetwork, name: mesh}")
	})

	It("ends with one line that names the cause and the remedy", func() {
		refusing := serve(plainBuild, anyPort, "fault: {call: 'lattice:*', effect: error, code: AccessDeniedException}")
		for _, c := range []struct {
			cloud   servedCloud
			flag    string
			message string
		}{
			{cloud, noWebhooks, `the cluster does not serve Gateway \(gateway.networking.k8s.io/v1\).* install Gateway API's CRDs`},
			{refusing, noWebhooks, "AWS refuses these credentials: .*ListServices.* attach the policy"},
			{refusing, "--controllers=targetgroup", "AWS refuses these credentials: .*ListServices.* attach the policy"},
		} {
			r := in.start(plainBuild, c.cloud, c.flag)
			eventually(r.Session).Should(gexec.Exit(exitFailed), c.message)
			Expect(r.log()).To(MatchRegexp(`^towtank: .*` + c.message + `.*\n$`))
		}
	})

	It("says what it would do in a dry run, with only read permissions and the required CRDs", func() {
		in.define(requiredCRDs()...)
		web := in.newApp("dry", "10.0.1.")
		class, parent := web.newGateway(httpListener())
		route := web.newRoute()
		web.scale(1)
		const reader = "reader"
		in.grantTo(reader, "", "rules/lattice/cluster.yaml", "")
		in.grantTo(reader, "", "rules/lattice/read.yaml", "")

		r := in.start(plainBuild, cloud, in.kubeconfig(reader), "--dry-run", "--default-service-network=other").ready()
		for _, change := range []string{
			`create target group`, `create service","subject":"web-dry`, `create service network`,
			`patch".*HTTPRoute dry/web.*finalizers`, `patch status.*Gateway dry/mesh`, `patch status.*GatewayClass`,
		} {
			eventually(r.log).Should(MatchRegexp("dry run: would " + change))
		}
		eventually(r.Terminate()).Should(gexec.Exit(0))
		Expect(r.log()).NotTo(ContainSubstring("ERROR"))
		Expect(string(cloud.Err.Contents())).To(And(ContainSubstring("lattice:ListServices"), Not(MatchRegexp(`lattice:([^LG]|Li[^s])`))))
		Expect(web.events()).To(BeEmpty())
		for _, object := range []client.Object{route, parent, class} {
			version := object.GetResourceVersion()
			Expect(current(in.cluster, object)()).To(HaveField("GetResourceVersion()", version))
			Expect(in.Delete(ctx, object)).To(Succeed())
		}
	})

	It("takes upstream's variables and flags, and waits for its lease", func() {
		web, m, metrics, probes := in.newApp("heir", "10.0.2."), serveMesh(), loopback(freePort()), loopback(freePort())
		lease := &coordinationv1.Lease{ObjectMeta: named("kube-system", latticecontroller.UpstreamLease), Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("upstream-1"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
		}}
		in.create(lease)
		_, parent := web.newGateway(httpListener())
		route := web.newRoute()
		env := slices.DeleteFunc(slices.Clone(cloud.env), func(variable string) bool { return strings.Contains(variable, "REGION=") })
		identities := cloud.requests("GetCallerIdentity")

		r := &replica{metrics: metrics, probes: probes, Session: start(append(env,
			"REGION=us-west-2", "AWS_ACCOUNT_ID=111122223333", "CLUSTER_VPC_ID="+simVPC, "CLUSTER_NAME=inherited", "LATTICE_ENDPOINT="+m.url,
			"DEFAULT_SERVICE_NETWORK=fallback", "ENABLE_SERVICE_NETWORK_OVERRIDE=true", "DISABLE_TAGGING_SERVICE_API=true", "WEBHOOK_ENABLED=false",
		), must(plainBuild()), "controller", "--controllers=lattice", in.kubeconfig(release),
			"--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes, "--leader-elect=false")}
		Expect(r.ready().metric("towtank_upstream_lease_held")()).To(BeEquivalentTo(1))
		Expect(current(in.cluster, route)()).To(HaveField("Finalizers", BeEmpty()))

		Expect(in.Delete(ctx, lease)).To(Succeed())
		eventually(m.tags("web-heir")).Should(HaveKeyWithValue(appnet.ManagedByTag, "111122223333/inherited/"+simVPC))
		eventually(current(in.cluster, parent)).Should(hold("Status.Conditions", "Programmed"))
		Expect(r.log()).To(MatchRegexp(`create service network.*fallback`))
		Expect(cloud.requests("GetCallerIdentity")).To(Equal(identities))
		Expect(in.Delete(ctx, route)).To(Succeed())
	})

	It("serves a TLSRoute where the cluster has only v1alpha2", func() {
		old := gatewayCRDs("tlsroutes")[0]
		for i := range old.Spec.Versions {
			v := &old.Spec.Versions[i]
			v.Served, v.Storage = v.Name == "v1alpha2", v.Name == "v1alpha2"
		}
		in.define(old)
		web, m := in.newApp("old", "10.0.3."), serveMesh()
		web.newGateway(gateway.Listener{Name: "tls", Port: 443, Protocol: gateway.TLSProtocolType, TLS: &gateway.ListenerTLSConfig{Mode: new(gateway.TLSModePassthrough)}})
		route := &v1alpha2.TLSRoute{ObjectMeta: named("old", "web"), Spec: v1alpha2.TLSRouteSpec{
			CommonRouteSpec: onMesh(), Hostnames: []gateway.Hostname{"web.example.com"}, Rules: []v1alpha2.TLSRouteRule{{BackendRefs: []gateway.BackendRef{toWeb()}}},
		}}
		in.create(route)
		addresses := web.scale(1)

		r := in.start(plainBuild, cloud, m.flag(), noWebhooks).ready()
		eventually(current(in.cluster, route)).Should(And(beServed(), HaveField("Finalizers", ConsistOf(appnet.TLSRouteFinalizer))))
		eventually(m.reached("web-old", 443, "/")).Should(ConsistOf(addresses))
		Expect(strings.Count(r.log(), "TLSRoute has been deprecated")).To(Equal(1), "the server warns in every reply")
	})

	It("lists in a dry run each live rule that Gateway API's reading would change", func() {
		const noLease = "--enable-leader-election=false"
		web, m := in.newApp("order", "10.0.4."), serveMesh()
		web.newGateway(httpListener())
		route := web.newRoute()
		Expect(in.Patch(ctx, route, client.RawPatch(types.JSONPatchType,
			[]byte(`[{"op": "add", "path": "/spec/rules/-", "value": {"matches": [{"path": {"value": "/api"}}]}}]`)))).To(Succeed())
		addresses := web.scale(1)
		asUpstream := in.start(plainBuild, cloud, m.flag(), noWebhooks, noLease, "--follow-gateway-api=false").ready()
		eventually(current(in.cluster, route)).Should(beServed())
		eventually(m.reached("web-order", 80, "/api")).Should(ConsistOf(addresses))
		eventually(asUpstream.Terminate()).Should(gexec.Exit(0))

		dry := in.start(plainBuild, cloud, m.flag(), noWebhooks, "--dry-run").ready()
		eventually(dry.log).Should(MatchRegexp(`dry run: would change rule","subject":"web-order:80".*from \(\d: if path begins .*\) to \(`))
		Expect(m.reached("web-order", 80, "/api")()).To(ConsistOf(addresses))
	})
})
