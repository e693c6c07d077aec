package eni

import (
	"context"
	"errors"
	"time"

	"github.com/aws/smithy-go"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
)

// This file holds what a scenario cannot reach: other users, and the health check.

var _ = DescribeTable("a change of a Node",
	func(user string, change func(*corev1.Node), allowed bool) {
		node := &corev1.Node{}
		change(node)
		Expect(guardNode(engine.WithRequester(context.Background(), user), &corev1.Node{}, node) == nil).To(Equal(allowed))
	},
	Entry("by the CNI may set its two labels", systemAccount+"aws-node", func(n *corev1.Node) { n.Labels = map[string]string{vpc.TrunkLabel: "", vpc.ENIConfigLabel: "a"} }, true),
	Entry("but no other", systemAccount+"aws-node", func(n *corev1.Node) { n.Labels = map[string]string{"role": "db"} }, false),
	Entry("and not the spec", systemAccount+"aws-node", func(n *corev1.Node) { n.Spec.Unschedulable = true }, false),
	Entry("by anyone else is not judged", "admin", func(n *corev1.Node) { n.Spec.Unschedulable = true }, true),
)

var _ = DescribeTable("a pod's annotation may be set",
	func(user string, allowed bool) {
		Expect(admission{opts: Options{Settings: Settings{Users: []string{"ours"}}}}.isController(user)).To(Equal(allowed))
	},
	Entry("by the controller that EKS runs", "eks:vpc-resource-controller", true),
	Entry("by upstream's account", "system:serviceaccount:kube-system:eks-vpc-resource-controller", true),
	Entry("by a user of --controller-users", "ours", true),
	Entry("not by that name in another namespace", "system:serviceaccount:default:vpc-resource-controller", false),
)

type steppedClock struct {
	engine.Clock
	now time.Time
}

func (c *steppedClock) Now() time.Time { return c.now }

var _ = Describe("E9: the health check", func() {
	var h *health
	var clock *steppedClock
	throttled := &smithy.GenericAPIError{Code: "RequestLimitExceeded"}
	after := func(d time.Duration) error {
		clock.now = clock.now.Add(d)
		return h.check()
	}
	BeforeEach(func() {
		clock = &steppedClock{now: time.Unix(0, 0)}
		h = &health{clock: clock, workers: 2, timeout: 28 * time.Second}
		h.working(+2)
	})

	It("fails only once all workers have stood still", func() {
		Expect(after(slowestChore + 28*time.Second)).To(Succeed())
		Expect(after(time.Second)).To(MatchError(ContainSubstring("all 2 workers")))
		h.working(-1)
		Expect(after(time.Hour)).To(Succeed())
	})

	It("takes a failure for progress, but no excuse", func() {
		Expect(after(2 * time.Minute)).To(Succeed())
		h.finished(errors.New("refused"))
		Expect(after(2 * time.Minute)).To(Succeed())
		Expect(after(time.Minute)).NotTo(Succeed())
	})

	It("pauses for 10 min after throttling, and no longer for more of it", func() {
		h.finished(throttled)
		Expect(after(5 * time.Minute)).To(Succeed())
		h.finished(throttled)
		Expect(after(5*time.Minute - time.Second)).To(Succeed())
		Expect(after(time.Second)).NotTo(Succeed())
	})
})
