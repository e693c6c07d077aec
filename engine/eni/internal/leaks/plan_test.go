package leaks

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
)

func TestLeaks(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/eni/internal/leaks")
}

var (
	now    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	plain  = ec2client.Interface{ID: "eni-1"}
	branch = ec2client.Interface{ID: "eni-1", Tags: map[string]string{vpc.TrunkTag: "eni-trunk"}}
	noPods cluster.Pods
	inUse  = cluster.NewPods("", corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{string(vpc.PodENI): `[{"eniId":"eni-1"}]`}},
		Spec:       corev1.PodSpec{NodeName: "n"},
	})
	ids = []string{"eni-1"}
)

func since(age time.Duration) map[string]time.Time {
	return map[string]time.Time{"eni-1": now.Add(-age)}
}

var _ = DescribeTable("planSweep: an available interface",
	func(i ec2client.Interface, age time.Duration, pods cluster.Pods, want sweepPlan) {
		Expect(planSweep([]ec2client.Interface{i}, since(age), pods, now)).To(Equal(want))
	},
	Entry("is left alone at first", plain, 29*time.Second, noPods, sweepPlan{}),
	Entry("counts as leaked after 30 s", plain, 30*time.Second, noPods, sweepPlan{leaked: []ec2client.Interface{plain}}),
	Entry("is deleted after 5 min", plain, 5*time.Minute, noPods, sweepPlan{leaked: []ec2client.Interface{plain}, delete: ids}),
	Entry("is deleted if it is a branch without a pod", branch, time.Hour, noPods, sweepPlan{leaked: []ec2client.Interface{branch}, delete: ids}),
	Entry("is kept if it is a branch that a pod names", branch, time.Hour, inUse, sweepPlan{inUse: ids}),
)

var _ = DescribeTable("nextSweep",
	func(availableSince map[string]time.Time, want time.Duration) {
		Expect(nextSweep(availableSince, 2*time.Minute, now)).To(Equal(want))
	},
	Entry("is the interval if nothing is available", nil, 2*time.Minute),
	Entry("is when an interface comes to count as leaked", since(10*time.Second), 20*time.Second),
	Entry("is when one is due for deletion", since(4*time.Minute), time.Minute),
	Entry("is soon if one is overdue", since(time.Hour), time.Second),
)

var _ = DescribeTable("planOrphans: a branch on an instance without a Node",
	func(before map[string]time.Time, pods cluster.Pods, unusedSince time.Time, deleted []string) {
		plan := planOrphans([]ec2client.Interface{branch}, before, pods, time.Minute, now)
		Expect(plan).To(Equal(orphanPlan{unusedSince: map[string]time.Time{"eni-1": unusedSince}, delete: deleted}))
	},
	Entry("is only noted when it is first seen", map[string]time.Time{"eni-gone": now}, noPods, time.Time{}, nil),
	Entry("begins its cool-down when it is seen again", map[string]time.Time{"eni-1": {}}, noPods, now, nil),
	Entry("is kept during its cool-down", since(59*time.Second), noPods, now.Add(-59*time.Second), nil),
	Entry("is deleted after its cool-down", since(time.Minute), noPods, now.Add(-time.Minute), ids),
	Entry("starts again if a pod names it", since(time.Hour), inUse, time.Time{}, nil),
)

var _ = It("a departed instance expires after a day, the oldest first", func() {
	entries := map[string]string{
		"i-recent": timestamp(now.Add(-23 * time.Hour)),
		"i-old":    timestamp(now.Add(-25 * time.Hour)),
		"i-older":  timestamp(now.Add(-26 * time.Hour)),
	}
	Expect(expiredEntries(entries, now)).To(Equal([]string{"i-older", "i-old"}))
})
