package main

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/hybridneg"
	"github.com/towtank/towtank/engine/neg"
)

const (
	quickProject = "apply: {kind: ComputeProject, operationTime: 200ms}"
	zoneA, zoneB = "us-west1-a", "us-west1-b"
	racks        = "rack-1=" + zoneA + ",rack-2=" + zoneB
	noMetadata   = "--disable-gce-metadata"
)

// expose asks for NEGs of the Service's port. Without a name, they get a generated one.
func (a *app) expose(name string) *corev1.Service {
	GinkgoHelper()
	service := &corev1.Service{ObjectMeta: named(a.namespace, "web")}
	config := fmt.Sprintf(`{"exposed_ports": {"80": {"name": %q}}}`, name)
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, hybridneg.ConfigAnnotation, config)
	Expect(a.Patch(ctx, service, client.RawPatch(types.MergePatchType, patch))).To(Succeed())
	return service
}

func (in installation) startNEG(binary build, cloud servedCloud, args ...string) *replica {
	GinkgoHelper()
	return startReplica(binary, cloud.computeEnv(), slices.Concat(in.args, []string{noMetadata}, args)...)
}

var _ = It("the neg controller takes a Service through its life, under the chart's RBAC and with nothing of AWS's", func() {
	serviceLifecycle(plainBuild, installFiles(startCluster(), choice{neg: true}))
})

// serviceLifecycle needs neg installed alone, with simProject and racks.
func serviceLifecycle(binary build, in installation) {
	cloud := serve(binary, anyPort, quickProject, "apply: {kind: BackendService, name: edge, negs: [gated], firstCheck: 1s}")
	first := in.startNEG(binary, cloud).ready()
	web, gated := in.newApp("shop", "10.0.1."), in.newApp("gated", "10.0.2.")
	web.zones, gated.gates = []string{"rack-1", "rack-2"}, []corev1.PodReadinessGate{{ConditionType: hybridneg.Gate}}
	negs, endpoints := cloud.negs("web"), cloud.endpoints("web")

	By("making a NEG in each zone, marked with the cluster's id")
	service, one := web.expose("web"), web.scale(1)
	gated.expose("gated")
	gated.scale(1)
	eventually(current(in.cluster, service)).Should(And(HaveField("Finalizers", ConsistOf(hybridneg.Finalizer)), HaveField("Annotations",
		HaveKeyWithValue(hybridneg.StatusAnnotation, `{"network_endpoint_groups":{"80":"web"},"zones":["us-west1-a","us-west1-b"]}`))))
	id := must(current(in.cluster, &corev1.Service{ObjectMeta: named("default", "kubernetes")})()).UID
	made := negs()
	Expect(made).To(And(HaveLen(2), HaveEach(HaveField("GetDescription()", ContainSubstring(`"cluster-uid":%q`, id)))))
	eventually(endpoints).Should(Equal(map[string][]string{zoneA: one}))

	By("following the pods into their zones, and opening a gate")
	two := web.scale(2)
	eventually(endpoints).Should(Equal(map[string][]string{zoneA: two[:1], zoneB: two[1:]}))
	eventually(gated.opened(hybridneg.Gate)).Should(Equal(1))
	Expect(current(in.cluster, gated.pods[0])()).To(HaveField("Status.Conditions", ContainElement(HaveField("Reason", hybridneg.ReasonReady))))

	By("catching up after kill -9, without making anything again")
	first.Kill().Wait(patience)
	inserts, remaining := cloud.requests("Insert"), web.scale(1)
	// The dead leader's lease would last for 20 s.
	Expect(in.Delete(ctx, &coordinationv1.Lease{ObjectMeta: named(system, release+"-leader")})).To(Succeed())
	restarted := in.startNEG(binary, cloud).ready()
	eventually(endpoints).Should(Equal(map[string][]string{zoneA: remaining}))
	Expect(cloud.requests("Insert")).To(And(Equal(inserts), Equal(4)))

	By("deleting the NEGs before the Service")
	Expect(in.Delete(ctx, service)).To(Succeed())
	eventually(func() error { _, err := current(in.cluster, service)(); return err }).Should(MatchError(apierrors.IsNotFound, "NotFound"))
	Expect(negs()).To(BeEmpty())
	Expect(web.events()).To(And(ContainElement(HaveField("Reason", "Attach")), HaveEach(HaveField("Type", corev1.EventTypeNormal))))
	eventually(restarted.Terminate()).Should(gexec.Exit(0))
	Expect(first.log() + restarted.log()).NotTo(ContainSubstring(`"level":"ERROR"`))
	Expect(string(cloud.Err.Contents())).NotTo(MatchRegexp(`(elbv2|ec2|lattice|sts):`))
}

var _ = Describe("the neg controller alone", Ordered, func() {
	var in installation
	BeforeAll(func() { in = installFiles(startCluster(), choice{neg: true}) })

	It("ends with one line that names the cause and the remedy", func() {
		cloud, refusing := serve(plainBuild, anyPort, quickProject), serve(plainBuild, anyPort, "fault: {call: 'compute:*', effect: error, code: forbidden}")
		bare := []string{"controller", "--controllers=neg", in.kubeconfig(release), noMetadata}
		plus := func(args ...string) []string { return slices.Concat(in.args, []string{noMetadata}, args) }
		for _, c := range []struct {
			cloud   servedCloud
			args    []string
			message string
		}{
			{cloud, bare, "this is not Google Cloud.* pass --project-id and --zone-mapping"},
			{cloud, append(bare, "--project-id=sim", "--neg-zones="+zoneA), "this is not Google Cloud.* pass --zone-mapping"},
			{cloud, plus("--context=other"), `context "other" does not exist; check --kubeconfig and --context`},
			{cloud, plus(in.kubeconfig("nobody")), "cannot tell the cluster's id: .*ingress-uid.*forbidden.* pass --cluster-id"},
			{cloud, plus("--compute-endpoint=https://" + loopback(freePort())), "set GOOGLE_APPLICATION_CREDENTIALS"},
			{refusing, plus(), "the Compute API refuses this controller: .*forbidden.* grant the role"},
		} {
			r := startReplica(plainBuild, c.cloud.computeEnv(), c.args...)
			eventually(r.Session).Should(gexec.Exit(exitFailed), c.message)
			Expect(r.log()).To(MatchRegexp(`^towtank: .*` + c.message + `.*\n$`))
		}
	})

	It("says what it would do in a dry run, with only read permissions and none on pods", func() {
		cloud, web := serve(plainBuild, anyPort, quickProject), in.newApp("dry", "10.0.1.")
		service := web.expose("dry")
		version := service.ResourceVersion
		const reader = "reader"
		in.grantTo(reader, "", "rules/neg/cluster.yaml", "")
		in.grantTo(reader, "dry", "rules/neg/read.yaml", "")

		r := in.startNEG(plainBuild, cloud, in.kubeconfig(reader), "--dry-run", "--neg-watch-pods=false", "--watch-namespace=dry", "--cluster-id=given").ready()
		eventually(r.log).Should(MatchRegexp(`dry run: would patch".*Service dry/web.*finalizers`))
		eventually(r.log).Should(MatchRegexp(`dry run: would create.*dry`))
		eventually(r.Terminate()).Should(gexec.Exit(0))
		Expect(r.log()).NotTo(ContainSubstring("ERROR"))
		Expect(string(cloud.Err.Contents())).To(And(ContainSubstring("compute:AggregatedList"), Not(MatchRegexp(`compute:(Insert|Delete|Attach|Detach|GetOperation)`))))
		Expect(web.events()).To(BeEmpty())
		Expect(current(in.cluster, service)()).To(HaveField("ResourceVersion", version))
	})
})

var _ = It("the neg controller takes upstream's variables and GKE's id, and waits for upstream's lease, beside targetgroup", func() {
	in := installFiles(startCluster(ourCRDs), choice{neg: true, targetgroup: true})
	cloud, web, metrics, probes := serve(plainBuild, anyPort, quickProject, quickGroup), in.newApp("heir", "10.0.2."), loopback(freePort()), loopback(freePort())
	lease := &coordinationv1.Lease{ObjectMeta: named("heir", neg.UpstreamLease), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("upstream-1"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
	}}
	in.create(lease, &corev1.ConfigMap{ObjectMeta: named("kube-system", "ingress-uid"), Data: map[string]string{"uid": "1a2b3c4d5e6f7a8b"}})
	web.zones = []string{"rack-1"}
	service, addresses := web.expose(""), web.scale(1)
	web.bind(cloud.arn())

	r := &replica{metrics: metrics, probes: probes, Session: start(append(slices.Clone(cloud.env),
		"PROJECT_ID="+simProject, "ZONE_MAPPING=rack-1="+zoneB, "METRICS_BIND_ADDRESS="+metrics, "HEALTH_PROBE_BIND_ADDRESS="+probes,
	), must(plainBuild()), "controller", "--controllers=neg,targetgroup", "--cluster-name=test", in.kubeconfig(release), noMetadata, noWebhooks, "--leader-elect=false")}
	Expect(r.ready().metric("towtank_upstream_lease_held")()).To(BeEquivalentTo(1))
	Expect(current(in.cluster, service)()).To(HaveField("Finalizers", BeEmpty()))

	Expect(in.Delete(ctx, lease)).To(Succeed())
	const name = "k8s1-1a2b3c4d-heir-web-80-1f2dd3eb"
	eventually(cloud.endpoints(name)).Should(Equal(map[string][]string{zoneB: addresses}))
	Expect(cloud.negs(name)()).To(ConsistOf(HaveField("GetDescription()", ContainSubstring("1a2b3c4d5e6f7a8b"))))
	eventually(cloud.targets()).Should(ConsistOf(addresses))
})
