package invariants

import (
	"cmp"
	"net/netip"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/check/checktest"
	"github.com/towtank/towtank/scenarios/internal/record"
)

func cniConfig(data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: vpc.ConfigMap}, Data: data}
}

func tagged(cluster, owner string) ec2.Interface {
	return ec2.Interface{ID: "eni-1", VPC: record.ClusterVPC, Tags: map[string]string{vpc.ClusterTag: cluster, vpc.OwnerTag: owner}}
}

var _ = DescribeTable("deleting an interface",
	func(i ec2.Interface, outcome OmegaMatcher) {
		d := checktest.New(Watch).Domain.(*domain)
		Expect(cmp.Or(d.checkForeignInterface(&i, nil), d.checkGracePeriod(&i, nil))).To(outcome)
	},
	Entry("is right for one that this cluster's controller made", tagged(record.ClusterName, vpc.OwnerController), BeNil()),
	Entry("is wrong for another cluster's", tagged("other", vpc.OwnerController), checktest.Violate(check.ForeignUntouched, "not this cluster's")),
	Entry("is wrong for one that another program made", tagged(record.ClusterName, "someone"), checktest.Violate(check.ForeignUntouched, "not this cluster's")),
	Entry("is too soon for one that the CNI has just made", tagged(record.ClusterName, vpc.OwnerCNI), checktest.Violate(check.ForeignUntouched, "available for less than")),
)

var _ = DescribeTable("a Windows address",
	func(held allocation, outcome OmegaMatcher) {
		w := checktest.New(Watch)
		w.Wait(time.Minute)
		d := w.Domain.(*domain)
		held.pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "old", UID: "old"}}
		held.coolDown = windowsCoolDown
		d.allocations[resource{address: netip.MustParseAddr("10.0.0.9")}] = &held
		d.instances.terminations["i-gone"] = 1
		Expect(d.checkUnique(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "new", Annotations: map[string]string{string(vpc.WindowsAddress): "10.0.0.9/18"}}})).To(outcome)
	},
	Entry("cannot go to a second pod", allocation{}, checktest.Violate(check.Unique, "but pod old has it")),
	Entry("nor just after the first has ended", allocation{ended: true, endedAt: 50 * time.Second}, checktest.Violate(check.Unique, "only 10s after")),
	Entry("is free after the cool-down", allocation{ended: true, endedAt: 30 * time.Second}, BeNil()),
	Entry("is free once the first pod's instance is terminated", allocation{instance: "i-gone"}, BeNil()),
)

var _ = DescribeTable("a Windows node with 5 pods should hold",
	func(config map[string]string, blockSize, blocks int) {
		w := checktest.New(Watch)
		w.Create(cniConfig(config))
		Expect(w.Domain.(*domain).wantedBlocks(blockSize, 5, 1)).To(Equal(blocks))
	},
	Entry("three spare addresses by default", nil, 1, 8),
	Entry("the spare ones that are asked for", map[string]string{"warm-ip-target": "1"}, 1, 6),
	Entry("at least the minimum", map[string]string{"minimum-ip-target": "20"}, 1, 20),
	Entry("one prefix by default", nil, 16, 1),
	Entry("the spare prefixes that are asked for", map[string]string{"windows-warm-prefix-target": "2"}, 16, 3),
)

var _ = DescribeTable("the cool-down of branches",
	func(value string, want time.Duration) {
		w := checktest.New(Watch)
		w.Create(cniConfig(map[string]string{"branch-eni-cooldown": value}))
		Expect(w.LongestCleanupDelay()).To(Equal(want))
	},
	Entry("is as configured", "120", 2*time.Minute),
	Entry("has a minimum", "1", 30*time.Second),
	Entry("ignores what is no number", "soon", time.Minute),
)

var _ = It("a node whose instance does not exist may be retried, once a Warning says so", func() {
	w := checktest.New(Watch)
	linux := map[string]string{corev1.LabelOSStable: "linux", vpc.TrunkLabel: "true"}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: linux}, Spec: corev1.NodeSpec{ProviderID: "aws:///us-west-2a/i-1"}}
	w.Create(node)
	Expect(w.Unsettled()).To(checktest.Violate(check.Converges, "it has no CNINode"))

	cni := &cniNode{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: linux, Finalizers: []string{vpc.Finalizer}}}
	cni.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(node, corev1.SchemeGroupVersion.WithKind("Node"))}
	cni.Spec.Tags = map[string]string{vpc.ClusterTag: record.ClusterName, vpc.InstanceTag: "i-1"}
	w.Create(cni)
	Expect(w.Unsettled()).To(checktest.Violate(check.Converges, "no current Warning InterfaceCheckFailed"))

	w.Env.Events("spec").Event(node, corev1.EventTypeWarning, "InterfaceCheckFailed", "there is no such instance")
	review := w.Domain.Review()
	Expect(review.Diverged).NotTo(HaveOccurred())
	Expect(review.Excuses(kube.Retry{Controller: "eni", Key: client.ObjectKey{Name: "a"}, ByTimer: true})).To(BeTrue())
	Expect(review.Excuses(kube.Retry{Controller: "eni", Key: client.ObjectKey{Name: "a"}})).To(BeFalse(), "its reconcile returned an error")
	Expect(review.Excuses(kube.Retry{Controller: "eni", Key: client.ObjectKey{Name: "b"}, ByTimer: true})).To(BeFalse())
})
