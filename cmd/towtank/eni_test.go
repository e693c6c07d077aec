package main

import (
	"fmt"
	"time"

	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/api/vpcresources/v1beta1"
)

// interfaces returns a function that lists the ids of those that pass a filter.
func (c servedCloud) interfaces(filter string, values ...string) func() []string {
	return func() (ids []string) {
		in := &ec2sdk.DescribeNetworkInterfacesInput{Filters: []ec2types.Filter{{Name: &filter, Values: values}}}
		for _, i := range must(c.ec2.DescribeNetworkInterfaces(ctx, in)).NetworkInterfaces {
			ids = append(ids, *i.NetworkInterfaceId)
		}
		return ids
	}
}

// current returns a function that reads an object again.
func current[T client.Object](c cluster, object T) func() (T, error) {
	return func() (T, error) { return object, c.Get(ctx, client.ObjectKeyFromObject(object), object) }
}

// join registers one of the served cloud's instances.
func (c cluster) join(name string, os corev1.OSName) *corev1.Node {
	node := &corev1.Node{ObjectMeta: named("", name), Spec: corev1.NodeSpec{ProviderID: "aws:///zone/" + name}}
	node.Labels = map[string]string{corev1.LabelOSStable: string(os)}
	c.create(node)
	return node
}

func offer(resource corev1.ResourceName, amount string) OmegaMatcher {
	return HaveField("Status.Capacity", HaveKeyWithValue(resource, WithTransform(func(q apiresource.Quantity) string { return q.String() }, Equal(amount))))
}

var _ = It("the controller takes a node and its pods through their lives, under the chart's RBAC, with upstream's CRDs", func() {
	nodeLifecycle(plainBuild, installFiles(startCluster(upstreamENICRDs), choice{eni: true}).withWebhooks().withAdmissionPolicy())
})

func nodeLifecycle(binary build, in installation) {
	cloud := serve(binary, anyPort, "apply: {kind: SecurityGroup, name: sg-db}")
	web, branches := in.newApp("shop", ""), cloud.interfaces("description", vpc.BranchDescription)
	settings := &corev1.ConfigMap{ObjectMeta: named("kube-system", vpc.ConfigMap), Data: map[string]string{"branch-eni-cooldown": "30"}}
	in.create(settings, &v1beta1.SecurityGroupPolicy{ObjectMeta: named("shop", "db"), Spec: v1beta1.SecurityGroupPolicySpec{
		PodSelector: &metav1.LabelSelector{MatchLabels: webLabels}, SecurityGroups: v1beta1.SecurityGroups{GroupIDs: []string{"sg-db"}},
	}})
	// use waits until the API server reaches a replica's webhooks.
	use := func(r *replica) {
		in.routeTo(r.ready())
		eventually(func() (int, error) {
			pod := web.newPod()
			err := in.Create(ctx, pod, client.DryRunAll)
			return vpc.Requested(pod, vpc.PodENI), err
		}).Should(Equal(1))
	}
	startPod := func() (*corev1.Pod, vpc.Branch) {
		pod := web.newPod()
		pod.Spec.NodeName = "default-1"
		in.create(pod)
		eventually(current(in.cluster, pod)).Should(WithTransform(vpc.Branches, HaveLen(1)))
		return pod, vpc.Branches(pod)[0]
	}

	By("making a CNINode, and a trunk once that asks for one")
	first, node := in.start(binary, cloud), in.join("default-1", corev1.Linux)
	use(first)
	cni := &v1alpha1.CNINode{ObjectMeta: named("", node.Name)}
	eventually(current(in.cluster, cni)).Should(HaveField("Finalizers", ConsistOf(vpc.Finalizer)))
	cni.Spec.Features = []v1alpha1.Feature{{Name: v1alpha1.SecurityGroupsForPods}}
	Expect(in.Update(ctx, cni)).To(Succeed())
	eventually(current(in.cluster, node)).Should(offer(vpc.PodENI, "9"))
	Expect(fetch(first.probes + "/healthz/eni")).To(Equal("ok"))

	By("giving pods their branches, and letting nobody else")
	leaving, left := startPod()
	staying, kept := startPod()
	Expect([]int{left.VLAN, kept.VLAN}).To(Equal([]int{1, 2}))
	staying.Annotations[string(vpc.PodENI)] = "[]"
	Expect(in.Update(ctx, staying)).To(MatchError(ContainSubstring("only the controller may change the annotation")))

	By("following the ConfigMap to Windows addresses")
	windows := in.join("default-2", corev1.Windows)
	settings.Data["enable-windows-ipam"] = "true"
	Expect(in.Update(ctx, settings)).To(Succeed())
	eventually(current(in.cluster, windows)).Should(offer(vpc.WindowsAddress, "9"))
	pod := web.newPod()
	pod.Spec.NodeName, pod.Spec.NodeSelector = windows.Name, windows.Labels
	in.create(pod)
	eventually(current(in.cluster, pod)).Should(HaveField("Annotations", HaveKeyWithValue(string(vpc.WindowsAddress), MatchRegexp(`^10\.0\.64\.\d+/18$`))))

	By("catching up after kill -9, and making a deleted CNINode again")
	first.Kill().Wait(patience)
	eventually(in.tryPod(web.newPod())).Should(MatchError(ContainSubstring(notAdmitted)))
	Expect(in.Delete(ctx, leaving, client.GracePeriodSeconds(0))).To(Succeed())
	Expect(in.Delete(ctx, cni)).To(Succeed())
	restarted := in.start(binary, cloud)
	use(restarted)
	last, added := startPod()
	Expect(added.VLAN).To(Equal(3), "the first is still cooling down")
	eventually(branches).Should(ConsistOf(kept.ID, added.ID))
	again := &v1alpha1.CNINode{ObjectMeta: named("", node.Name)}
	Expect(current(in.cluster, again)()).To(And(HaveField("UID", Not(Equal(cni.UID))), HaveField("Spec", cni.Spec)))
	Expect(cloud.requests("CreateNetworkInterface")).To(Equal(4))

	By("cleaning up after the node")
	for _, object := range []client.Object{staying, last, node, again} {
		Expect(in.Delete(ctx, object, client.GracePeriodSeconds(0))).To(Succeed())
	}
	eventually(func() error { _, err := current(in.cluster, again)(); return err }).Should(MatchError(apierrors.IsNotFound, "NotFound"))
	Expect(branches()).To(BeEmpty())
	eventually(restarted.Terminate()).Should(gexec.Exit(0))
	Expect(first.log() + restarted.log()).NotTo(ContainSubstring("forbidden"))
}

var _ = Describe("beside the VPC resource controller", func() {
	var c cluster
	var cloud servedCloud
	const stray = `{kind: NetworkInterface, name: eni-%s, tags: {"eks:eni:owner": amazon-vpc-cni, cluster.k8s.amazonaws.com/name: %[1]s}}`
	BeforeEach(func() {
		c, cloud = startCluster(ourCRDs), serve(plainBuild, anyPort, "apply: ["+fmt.Sprintf(stray, "test")+", "+fmt.Sprintf(stray, "other")+"]")
		c.create(&coordinationv1.Lease{ObjectMeta: named("kube-system", "cp-vpc-resource-controller"), Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("eks"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
		}})
	})

	It("the whole of eni writes nothing", func() {
		in := installFiles(c, choice{eni: true})
		r := in.start(plainBuild, cloud, "--enable-webhooks=false").ready()
		eventually(r.Err).Should(gbytes.Say("refusing to write.*kube-system/cp-vpc-resource-controller"))
		Consistently(func() error { return c.Get(ctx, client.ObjectKey{Name: "node"}, &v1alpha1.CNINode{}) }, 3*time.Second).Should(MatchError(apierrors.IsNotFound, "NotFound"))
	})

	It("the sweep runs alone, and goes on from its record", func() {
		long := time.Now().Add(-time.Hour).Format(time.RFC3339)
		record := &corev1.ConfigMap{ObjectMeta: named("kube-system", vpc.SweepConfigMap), Data: map[string]string{"eni-test": long, "eni-other": long}}
		c.create(record)
		installFiles(c, choice{eni: true, sweepOnly: true}).start(plainBuild, cloud).ready()
		eventually(cloud.interfaces("status", "available")).Should(ConsistOf("eni-other"))
		eventually(func() (*corev1.ConfigMap, error) {
			return current(c, &corev1.ConfigMap{ObjectMeta: record.ObjectMeta})()
		}).Should(HaveField("Data", BeEmpty()))
	})

	It("a dry run says what it would do", func() {
		node := c.join("default-1", corev1.Linux)
		node.Labels[vpc.TrunkLabel] = "true"
		Expect(c.Update(ctx, node)).To(Succeed())
		r := installFiles(c, choice{eni: true, dryRun: true}).start(plainBuild, cloud).ready()
		eventually(r.log).Should(And(ContainSubstring("dry run: would create trunk"), ContainSubstring("CNINode default-1")))
		Expect(cloud.requests("CreateNetworkInterface")).To(BeZero())
	})
})
