package eni

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/state"
)

func placement(subnet string, groups ...string) ec2client.Placement {
	return ec2client.Placement{Subnet: subnet, Groups: groups}
}

var _ = Describe("planTrunk", func() {
	custom := placement("subnet-pods", "sg-pods")

	DescribeTable("a trunk",
		func(trunk *state.Trunk, want trunkAction) {
			Expect(planTrunk(testNode("linux"), trunk, custom, now).action).To(Equal(want))
		},
		Entry("that does not exist is created", nil, createTrunk),
		Entry("that is unattached is attached", &state.Trunk{}, attachTrunk),
		Entry("that is attaching is not modified yet", &state.Trunk{Status: state.Attaching}, keepTrunk),
		Entry("that would outlive its instance is changed first", &state.Trunk{Status: state.Attached}, setDeleteOnTermination),
		Entry("gets the groups of the ENIConfig", &state.Trunk{Status: state.Attached, DeleteOnTermination: true}, setTrunkGroups),
		Entry("that is up to date is kept", &state.Trunk{Status: state.Attached, DeleteOnTermination: true, Placement: custom}, keepTrunk),
		Entry("that something else created is never modified", &state.Trunk{Status: state.Attached, Foreign: true}, keepTrunk),
	)

	DescribeTable("an attachment is polled",
		func(waited, pollAfter time.Duration, warnings int) {
			plan := planTrunk(testNode("linux"), &state.Trunk{Status: state.Attaching, ChangedAt: now.Add(-waited)}, custom, now)
			Expect(plan.pollAfter).To(Equal(pollAfter))
			Expect(plan.warnings).To(HaveLen(warnings))
		},
		Entry("soon at first", time.Duration(0), 2*time.Second, 0),
		Entry("less often later", time.Minute, 17*time.Second, 0),
		Entry("every minute in the end, with a Warning", time.Hour, time.Minute, 1),
	)

	It("reports a subnet other than that of the ENIConfig", func() {
		plan := planTrunk(testNode("linux"), &state.Trunk{Status: state.Attached, Placement: placement("subnet-nodes")}, custom, now)
		Expect(warningsOf(plan.status)).To(ConsistOf(HavePrefix("n TrunkSubnetMismatch")))
	})
})

var _ = Describe("trunkDeviceIndex", func() {
	limits := ec2client.Limits{Card: 1, Interfaces: 3}

	It("takes the highest free index of the default card", func() {
		Expect(trunkDeviceIndex(&ec2client.Instance{DeviceIndexes: map[int32][]int32{0: {1}, 1: {0, 2}}}, limits)).To(BeEquivalentTo(1))
	})

	It("fails if the card is full", func() {
		Expect(trunkDeviceIndex(&ec2client.Instance{DeviceIndexes: map[int32][]int32{1: {0, 1, 2}}}, limits)).Error().To(MatchError(ContainSubstring("no room")))
	})
})

var _ = DescribeTable("choosePlacement",
	func(policyGroups []string, custom, want ec2client.Placement) {
		Expect(choosePlacement(policyGroups, custom, placement("subnet-nodes", "sg-nodes"))).To(Equal(want))
	},
	Entry("follows the primary interface", nil, placement(""), placement("subnet-nodes", "sg-nodes")),
	Entry("prefers the ENIConfig", nil, placement("subnet-pods", "sg-pods"), placement("subnet-pods", "sg-pods")),
	Entry("keeps the node's groups if the ENIConfig has none", nil, placement("subnet-pods"), placement("subnet-pods", "sg-nodes")),
	Entry("prefers the groups of a policy to both", []string{"sg-db"}, placement("subnet-pods", "sg-pods"), placement("subnet-pods", "sg-db")),
)

var _ = It("keeps the text that is hashed into a client token, so that an upgrade repeats no creation", func() {
	request := ec2client.CreateRequest{
		Placement: placement("subnet-a", "sg-a"), Type: "trunk", Description: "d", InstanceID: "i-1", Tags: [][2]string{{"k", "v"}}, Nonce: "n",
	}
	Expect(fmt.Sprintf("%q", request)).To(Equal(`{{"subnet-a" ["sg-a"]} "trunk" "d" "i-1" [["k" "v"]] "n"}`))
})
