package main

import (
	"encoding/json"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

const registered = `towtank_cloud_requests_total{api="elbv2",operation="RegisterTargets",result="ok"}`

var _ = DescribeTable("the controller takes bindings through their lives, under the chart's RBAC,",
	func(crds string) { lifecycle(plainBuild, installFiles(startCluster(crds), choice{}).withWebhooks()) },
	Entry("with our CRD", ourCRDs),
	Entry("with upstream's", upstreamCRDs),
)

// lifecycle binds one Service three times: with security-group rules, to a group that
// another cluster shares, and to one in another account.
func lifecycle(binary build, in installation) {
	cloud, web := serve(binary, anyPort, busyCloud...), in.newApp("shop", "")
	web.moveTo(cloud, "default-1", 3)
	in.args = append(in.args, "--cluster-name="+simCluster)
	targets, sharedTargets, remoteTargets := cloud.targets(), cloud.about("shared").targets(), cloud.remote().targets()
	names := []string{"web", "shared", "remote"}
	var gates []corev1.PodReadinessGate
	for _, name := range names {
		gates = append(gates, corev1.PodReadinessGate{ConditionType: corev1.PodConditionType(v1beta1.GatePrefix + name)})
	}
	stored := func(name string) func() (*v1beta1.TargetGroupBinding, error) {
		return current(in.cluster, &v1beta1.TargetGroupBinding{ObjectMeta: named(web.namespace, name)})
	}
	// use waits until the API server reaches a replica's webhooks, and they know the bindings.
	use := func(r *replica) {
		in.routeTo(r.ready())
		eventually(func() error {
			second := web.newBinding()
			second.Name = "second"
			return in.Create(ctx, second, client.DryRunAll)
		}).Should(MatchError(ContainSubstring("binding shop/web already has this group")))
		eventually(func() ([]corev1.PodReadinessGate, error) {
			pod := web.newPod()
			err := in.Create(ctx, pod, client.DryRunAll)
			return pod.Spec.ReadinessGates, err
		}).Should(ConsistOf(gates))
	}
	awaitTargets := func(addresses []string) {
		GinkgoHelper()
		eventually(targets).Should(ConsistOf(addresses))
		eventually(sharedTargets).Should(ConsistOf(slices.Concat(addresses, []string{foreignTarget})))
		eventually(remoteTargets).Should(ConsistOf(addresses))
	}
	scale := func(replicas int) []string {
		GinkgoHelper()
		addresses := web.scale(replicas)
		awaitTargets(addresses)
		for _, g := range gates {
			eventually(web.opened(g.ConditionType)).Should(Equal(replicas))
		}
		return addresses
	}

	By("defaulting new bindings from their groups")
	first := in.start(binary, cloud)
	in.routeTo(first.ready())
	ruled := web.newBinding()
	ruled.Spec.Networking = admitting(8080)
	eventually(func() error { return in.Create(ctx, ruled) }).Should(Succeed())
	in.create(web.sharedBinding(), web.remoteBinding())
	for _, name := range names {
		eventually(stored(name)).Should(And(haveReady(metav1.ConditionTrue), HaveField("Finalizers", ConsistOf(v1beta1.Finalizer)),
			HaveField("Spec.TargetGroupARN", ContainSubstring(":targetgroup/"+name+"/")),
			HaveField("Spec.TargetType", HaveValue(Equal(v1beta1.TargetTypeIP))), HaveField("Spec.VpcID", simVPC)))
	}

	By("injecting gates, and opening them as the pods scale")
	use(first)
	scale(3)
	eventually(web.recorded).Should(ConsistOf(scale(2)))
	eventually(cloud.nodeRules).Should(ConsistOf(sshRule, ownRule("8080-8080")))
	eventually(first.metric(`towtank_gate_delay_seconds_count{controller="targetgroup"}`)).Should(BeEquivalentTo(3 * len(gates)))
	Expect(first.metric(registered)()).To(BeNumerically(">", 0))
	Expect(first.metric(`towtank_reconcile_last_success_timestamp_seconds{controller="targetgroup"}`)()).To(BeNumerically(">", 0))
	eventually(web.events).Should(ContainElement(And(HaveField("Reason", "SuccessfullyReconciled"), HaveField("Source.Component", "targetGroupBinding"))))

	By("widening a rule")
	before := ruled.DeepCopy()
	ruled.Spec.Networking = admitting(8080, 9090)
	Expect(in.Patch(ctx, ruled, client.MergeFrom(before))).To(Succeed())
	eventually(cloud.nodeRules).Should(ContainElement(ownRule("8080-9090")))

	By("catching up after kill -9, without touching what is right")
	first.Kill().Wait(patience)
	remaining, registrations := web.scale(1), cloud.requests("RegisterTargets")
	restarted := in.start(binary, cloud)
	use(restarted)
	awaitTargets(remaining)
	Expect(cloud.requests("RegisterTargets")).To(Equal(registrations))

	By("leaving the work to the leader, while a standby serves the webhooks")
	standby := in.start(binary, cloud)
	use(standby)
	scale(2)
	Expect(standby.metric(registered)()).To(BeEquivalentTo(-1))

	By("handing over at a shutdown")
	lease := &coordinationv1.Lease{ObjectMeta: named(system, release+"-leader")}
	holder := func() string {
		Expect(in.Get(ctx, client.ObjectKeyFromObject(lease), lease)).To(Succeed())
		return *lease.Spec.HolderIdentity
	}
	leader := holder()
	eventually(restarted.Terminate()).Should(gexec.Exit(0))
	Expect(holder()).NotTo(Equal(leader), "the lease must be given up, not left to expire")
	eventually(web.recorded).Should(ConsistOf(scale(3)))
	Expect(standby.metric(registered)()).To(BeNumerically(">", 0))
	eventually(cloud.nodeRules).Should(ConsistOf(sshRule, ownRule("8080-9090")))

	By("cleaning up")
	Expect(in.DeleteAllOf(ctx, ruled, client.InNamespace(web.namespace))).To(Succeed())
	for _, name := range names {
		eventually(func() error { _, err := stored(name)(); return err }).Should(MatchError(apierrors.IsNotFound, "NotFound"))
	}
	Expect(slices.Concat(targets(), sharedTargets(), remoteTargets())).To(ConsistOf(foreignTarget))
	Expect(web.recorded()).Error().To(MatchError(apierrors.IsNotFound, "NotFound"))
	eventually(cloud.nodeRules).Should(ConsistOf(sshRule)) // EC2's reads lag.
	Expect(web.events()).NotTo(ContainElement(HaveField("Reason", HavePrefix("Failed"))))
	eventually(standby.Terminate()).Should(gexec.Exit(0))
	for line := range strings.Lines(first.log() + restarted.log() + standby.log()) {
		var entry struct{ Level, Msg string }
		Expect(json.Unmarshal([]byte(line), &entry)).To(Succeed(), line)
		Expect(entry.Level).To(Equal("INFO"), line)
	}
}
