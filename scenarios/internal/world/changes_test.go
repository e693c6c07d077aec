package world

import (
	"net/netip"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestWorld(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "world")
}

// registering is the outcome of a run that registers these, in which one pod has had 10.0.0.1 and two have had 10.0.0.2.
func registering(ids ...string) Outcome {
	c := newChanges()
	c.holders[netip.MustParseAddr("10.0.0.1")], c.holders[netip.MustParseAddr("10.0.0.2")] = 1, 2
	for _, id := range ids {
		address, _ := netip.ParseAddr(id) // An instance has none.
		c.count(membershipChange{"registered", "web", netip.AddrPortFrom(address, 80)})
	}
	return Outcome{Changes: c.all, ForPods: c.forPods, PodsGone: 2}
}

var _ = DescribeTable("beside a clean run that registers one pod, it is",
	func(departure string, ids ...string) {
		what, _, _ := registering(ids...).Difference(registering("10.0.0.1"))
		Expect(what).To(Equal(departure))
	},
	Entry("no departure to miss that pod", ""),
	Entry("no departure to register another too", "", "10.0.0.1", "10.0.0.2"),
	Entry("no departure to register an address once for each of its pods", "", "10.0.0.1", "10.0.0.2", "10.0.0.2"),
	Entry("a departure to register a pod twice", "registered", "10.0.0.1", "10.0.0.1"),
	Entry("a departure to register what no pod has had", "registered", "10.0.0.1", "10.0.0.9"),
	Entry("a departure to register an instance too", "registered", "10.0.0.1", "i-0a"),
)

var _ = It("is a departure to register another pod if none has gone, as the clean run can then have missed none", func() {
	more := registering("10.0.0.1", "10.0.0.2")
	more.PodsGone = 0
	what, _, _ := more.Difference(registering("10.0.0.1"))
	Expect(what).To(Equal("registered"))
})
