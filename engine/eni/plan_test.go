package eni

import (
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/config"
	"github.com/towtank/towtank/engine/eni/internal/state"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func testNode(os string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n", UID: "node-uid", Labels: map[string]string{corev1.LabelOSStable: os}},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///zone/i-1"},
	}
}

// waitingPod has its name as its UID, which also orders pods of the same age.
func waitingPod(name string, wants corev1.ResourceName, count int) corev1.Pod {
	requests := corev1.ResourceList{wants: resource.MustParse(strconv.Itoa(count))}
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
		Spec:       corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
}

func annotatedPod(name string, has corev1.ResourceName, value string) corev1.Pod {
	pod := waitingPod(name, has, 1)
	pod.Annotations = map[string]string{string(has): value}
	return pod
}

func snapshotOf(pods ...corev1.Pod) snapshot {
	return snapshot{name: "n", node: testNode("linux"), pods: cluster.NewPods("n", pods...), config: config.Config{CoolDown: time.Minute}}
}

// warningsOf returns each warning as "OBJECT REASON: MESSAGE".
func warningsOf(s status) (texts []string) {
	for _, w := range s.warnings {
		texts = append(texts, w.Object.GetName()+" "+w.Reason+": "+w.Message)
	}
	return texts
}

var _ = Describe("planNode", func() {
	labelled := func(s *snapshot, _ *nodeState) { s.node.Labels[vpc.TrunkLabel] = "" }
	windows := func(ipam bool) func(*snapshot, *nodeState) {
		return func(s *snapshot, known *nodeState) {
			s.node = testNode("windows")
			s.config.WindowsIPAM = ipam
			known.instance = state.NewInstance("i-1", true)
		}
	}
	DescribeTable("a node",
		func(arrange func(*snapshot, *nodeState), want nodePlan) {
			seen, known := snapshotOf(), &nodeState{}
			arrange(&seen, known)
			Expect(planNode(seen, known)).To(Equal(want))
		},
		Entry("that asks for nothing is left alone", func(*snapshot, *nodeState) {}, nodePlan{}),
		Entry("with the trunk label is managed", labelled, nodePlan{managed: true, trackInstance: true}),
		Entry("whose CNINode lists the feature is managed", func(_ *snapshot, known *nodeState) {
			known.cniSpec.Features = []v1alpha1.Feature{{Name: v1alpha1.SecurityGroupsForPods}}
		}, nodePlan{managed: true, trackInstance: true}),
		Entry("that once had a trunk is tracked, but not managed", func(s *snapshot, _ *nodeState) {
			s.node.Status.Capacity = corev1.ResourceList{vpc.PodENI: resource.MustParse("9")}
		}, nodePlan{trackInstance: true}),
		Entry("that comes back during its clean-up starts afresh", func(s *snapshot, known *nodeState) {
			labelled(s, known)
			known.instance = &state.Instance{ID: "i-1", Removal: &state.Removal{}}
		}, nodePlan{managed: true, forgetInstance: true, trackInstance: true}),
		Entry("on Windows is managed while IPAM is on", windows(true), nodePlan{managed: true, windows: true, trackInstance: true}),
		Entry("on Windows is forgotten once IPAM is off", windows(false), nodePlan{windows: true, forgetInstance: true}),
	)

	It("leaves an instance to its newer Node, and tells the waiting pods", func() {
		seen := snapshotOf(waitingPod("a", vpc.PodENI, 1))
		labelled(&seen, nil)
		seen.duplicates = []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "newer", CreationTimestamp: metav1.NewTime(now)}}}
		plan := planNode(seen, &nodeState{})
		Expect(plan.forgetInstance).To(BeTrue())
		Expect(plan.trackInstance).To(BeFalse())
		Expect(warningsOf(plan.status)).To(ConsistOf(HavePrefix("n DuplicateInstance"), HavePrefix("a BranchAllocationFailed")))
	})
})

var _ = Describe("planCNINode", func() {
	DescribeTable("a CNINode",
		func(arrange func(*snapshot), action cniNodeAction, serveAnyway bool) {
			seen := snapshotOf()
			seen.cniNode = desiredCNINode(&v1alpha1.CNINode{}, seen.node, "prod")
			arrange(&seen)
			before := seen.cniNode.DeepCopy()
			plan := planCNINode(seen, &nodeState{}, "prod")
			Expect(plan.action).To(Equal(action))
			Expect(plan.serveAnyway).To(Equal(serveAnyway))
			Expect(seen.cniNode).To(Equal(before))
		},
		Entry("that is up to date is kept", func(*snapshot) {}, keepCNINode, true),
		Entry("that is missing is created before the node is served", func(s *snapshot) { s.cniNode = nil }, createCNINode, false),
		Entry("without its finalizer is repaired before the node is served", func(s *snapshot) { s.cniNode.Finalizers = nil }, repairCNINode, false),
		Entry("without its label is repaired, but holds nothing up", func(s *snapshot) { s.cniNode.Labels = nil }, repairCNINode, true),
		Entry("that is being deleted is released", func(s *snapshot) { s.cniNode.DeletionTimestamp = &metav1.Time{Time: now} }, releaseCNINode, true),
		Entry("of an earlier Node on the same instance is adopted", func(s *snapshot) { s.node.UID = "later" }, repairCNINode, true),
		Entry("of an earlier Node on another instance is left to the garbage collector", func(s *snapshot) {
			s.node.UID = "later"
			s.node.Spec.ProviderID = "aws:///zone/i-2"
		}, awaitCNINodeDeletion, false),
	)

	It("creates one from the spec that the Node has saved", func() {
		seen := snapshotOf()
		seen.node.Annotations = map[string]string{vpc.SavedSpecAnnotation: `{"tags":{"team":"blue"}}`}
		plan := planCNINode(seen, &nodeState{}, "prod")
		Expect(plan.desired.Spec.Tags).To(Equal(map[string]string{"team": "blue", vpc.ClusterTag: "prod", vpc.InstanceTag: "i-1"}))
		Expect(plan.removeSavedSpec).To(BeTrue())
	})
})
