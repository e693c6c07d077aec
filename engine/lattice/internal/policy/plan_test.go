package policy

import (
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

var (
	options = model.Options{Common: registration.Common{AccountID: "111122223333", ClusterName: "prod", VPCID: "vpc-1"}}
	mesh    = api.Network{ID: "sn-1", Name: "mesh"}
	edge    = api.Network{ID: "sn-2", Name: "edge"}
)

// steps returns the verbs of a plan.
func steps(actions []action.Action, removeFinalizer bool) (verbs []string) {
	for _, a := range actions {
		verbs = append(verbs, a.Change.Action)
	}
	if removeFinalizer {
		verbs = append(verbs, "remove finalizer")
	}
	return verbs
}

var _ = DescribeTable("a deleted ServiceNetwork",
	func(seen observedNetwork, gateways []client.ObjectKey, settled bool, want ...string) {
		p := planNetwork(desiredNetwork{name: mesh.Name, deleting: true, gateways: gateways}, seen, settled, options)
		Expect(steps(p.actions, p.removeFinalizer)).To(HaveExactElements(want))
	},
	Entry("deletes its network", observedNetwork{mesh, options.ResourceTags(nil)}, nil, true, "delete service network"),
	Entry("waits for a Gateway that uses it", observedNetwork{mesh, options.ResourceTags(nil)}, []client.ObjectKey{{Name: mesh.Name}}, true),
	Entry("leaves a network that is not ours", observedNetwork{Network: mesh}, nil, true, "remove finalizer"),
	Entry("waits while a creation may still take effect", observedNetwork{}, nil, false),
	Entry("goes once none can", observedNetwork{}, nil, true, "remove finalizer"),
)

var _ = DescribeTable("a VpcAssociationPolicy that has its association with mesh",
	func(edit func(*desiredVPC), want ...string) {
		current := api.VPCAssociation{ARN: "arn:snva-1", Network: mesh, Status: types.ServiceNetworkVpcAssociationStatusActive, Tags: options.ResourceTags(nil)}
		d := desiredVPC{name: "shop/vpc", network: mesh.Name, associate: true, annotatedARN: current.ARN, hasFinalizer: true}
		edit(&d)
		p := vpcPlanner{policies: []desiredVPC{d}, associations: []api.VPCAssociation{current}, networks: []api.Network{mesh, edge}, settled: true, opts: options}.plan(d)
		Expect(steps(p.actions, p.removeFinalizer)).To(HaveExactElements(want))
	},
	Entry("does nothing at rest", func(*desiredVPC) {}),
	Entry("changes the security groups in place", func(d *desiredVPC) { d.securityGroups = []string{"sg-1"} }, "set security groups"),
	Entry("ends it in order to move", func(d *desiredVPC) { d.network = edge.Name }, "dissociate VPC"),
	Entry("keeps it if the new network is missing", func(d *desiredVPC) { d.network = "missing" }),
	Entry("keeps it while it is rejected", func(d *desiredVPC) { d.rejection = &model.Problem{} }),
	Entry("ends it before it goes", func(d *desiredVPC) { d.deleting = true }, "dissociate VPC"),
)

var _ = It("an AccessLogPolicy deletes its old subscription only when the new one exists", func() {
	d := desiredLogs{name: "shop/logs", destination: "arn:aws:logs:us-west-2:111122223333:log-group:access"}
	tags := options.ResourceTags(nil)
	tags[appnet.AccessLogPolicyTag] = d.name
	old := subscription{id: "als-1", resourceID: mesh.ID, destination: "arn:aws:s3:::access", tags: tags}
	seen := observedLogs{resource: mesh.Resource(), subscriptions: []subscription{old}}

	p := planLogs(d, seen, true, options)
	Expect(steps(p.actions, p.removeFinalizer)).To(HaveExactElements("create access log subscription"))
	Expect(p.deletions).To(BeEmpty())

	seen.subscriptions = append(seen.subscriptions, subscription{id: "als-2", resourceID: mesh.ID, destination: d.destination, tags: tags})
	p = planLogs(d, seen, true, options)
	Expect(p.actions).To(BeEmpty())
	Expect(p.deletions).To(HaveExactElements(old))
})
