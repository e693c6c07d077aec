package webhook

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
)

func TestWebhook(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/eni/internal/webhook")
}

// A scenario acts as only one user, so these specs cover the others.

var _ = DescribeTable("a change of a Node",
	func(user string, change func(*corev1.Node), allowed bool) {
		node := &corev1.Node{}
		change(node)
		Expect(validateNode(engine.WithRequester(context.Background(), user), &corev1.Node{}, node) == nil).To(Equal(allowed))
	},
	Entry("by the CNI may set its two labels", systemAccount+"aws-node", func(n *corev1.Node) { n.Labels = map[string]string{vpc.TrunkLabel: "", vpc.ENIConfigLabel: "a"} }, true),
	Entry("but no other", systemAccount+"aws-node", func(n *corev1.Node) { n.Labels = map[string]string{"role": "db"} }, false),
	Entry("and not the spec", systemAccount+"aws-node", func(n *corev1.Node) { n.Spec.Unschedulable = true }, false),
	Entry("by anyone else is not judged", "admin", func(n *corev1.Node) { n.Spec.Unschedulable = true }, true),
)

var _ = DescribeTable("a pod's annotation may be set",
	func(user string, allowed bool) {
		Expect(admission{controllerUsers: []string{"ours"}}.isController(user)).To(Equal(allowed))
	},
	Entry("by the controller that EKS runs", "eks:vpc-resource-controller", true),
	Entry("by upstream's account", "system:serviceaccount:kube-system:eks-vpc-resource-controller", true),
	Entry("by a user of --controller-users", "ours", true),
	Entry("not by that name in another namespace", "system:serviceaccount:default:vpc-resource-controller", false),
)
