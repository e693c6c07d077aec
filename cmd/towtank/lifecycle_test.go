package main

import (
	"encoding/json"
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

var _ = DescribeTable("the controller takes a binding through its life, under the chart's RBAC,",
	func(crds string) { lifecycle(plainBuild, installFiles(startCluster(crds), choice{}).withWebhooks()) },
	Entry("with our CRD", ourCRDs),
	Entry("with upstream's", upstreamCRDs),
)

func lifecycle(binary build, in installation) {
	cloud := serve(binary, anyPort, quickGroup)
	web, targets := in.newApp("shop", "10.0.1."), cloud.targets()
	// use waits until the API server reaches a replica's webhooks, and they know the binding.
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
		}).Should(ConsistOf(HaveField("ConditionType", gate)))
	}
	scale := func(replicas int) {
		GinkgoHelper()
		eventually(targets).Should(ConsistOf(web.scale(replicas)))
		eventually(web.opened(gate)).Should(Equal(replicas))
	}

	By("defaulting a new binding from its group")
	first := in.start(binary, cloud)
	in.routeTo(first.ready())
	eventually(func() error { return in.Create(ctx, web.newBinding()) }).Should(Succeed())
	eventually(web.binding).Should(And(haveReady(metav1.ConditionTrue), HaveField("Finalizers", ConsistOf(v1beta1.Finalizer)),
		HaveField("Spec.TargetGroupARN", cloud.arn()), HaveField("Spec.TargetType", HaveValue(Equal(v1beta1.TargetTypeIP)))))

	By("injecting gates, and opening them as the pods scale")
	use(first)
	scale(3)
	scale(2)
	eventually(first.metric(`towtank_gate_delay_seconds_count{controller="targetgroup"}`)).Should(BeEquivalentTo(3))
	Expect(first.metric(registered)()).To(BeNumerically(">", 0))
	Expect(first.metric(`towtank_reconcile_last_success_timestamp_seconds{controller="targetgroup"}`)()).To(BeNumerically(">", 0))
	eventually(web.events).Should(ContainElement(And(HaveField("Reason", "SuccessfullyReconciled"), HaveField("Source.Component", "targetGroupBinding"))))

	By("catching up after kill -9, without touching what is right")
	first.Kill().Wait(patience)
	remaining, registrations := web.scale(1), cloud.requests("RegisterTargets")
	restarted := in.start(binary, cloud)
	use(restarted)
	eventually(targets).Should(ConsistOf(remaining))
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
	scale(3)
	Expect(standby.metric(registered)()).To(BeNumerically(">", 0))

	By("cleaning up")
	Expect(in.Delete(ctx, web.newBinding())).To(Succeed())
	eventually(func() error { _, err := web.binding(); return err }).Should(MatchError(apierrors.IsNotFound, "NotFound"))
	Expect(targets()).To(BeEmpty())
	Expect(web.events()).NotTo(ContainElement(HaveField("Reason", HavePrefix("Failed"))))
	eventually(standby.Terminate()).Should(gexec.Exit(0))
	for line := range strings.Lines(first.log() + restarted.log() + standby.log()) {
		var entry struct{ Level, Msg string }
		Expect(json.Unmarshal([]byte(line), &entry)).To(Succeed(), line)
		Expect(entry.Level).To(Equal("INFO"), line)
	}
}
