package eni

import (
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/config"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/state"
)

// A poolCase is a Windows node that takes 5 blocks. Addresses and blocks are written without "10.0.0.".
type poolCase struct {
	prefixes, needsPodList bool
	verified, unverified   []string
	// claims gives the pod of each address, and released how long ago an address's pod ended.
	claims   map[string]string
	released map[string]time.Duration
	waiting  []string
}

// A poolResult is a plan in the same notation. annotate has "POD:ADDRESS".
type poolResult struct {
	annotate, unassign []string
	assign             int
}

const poolNetwork = "10.0.0."

func (c poolCase) plan() poolPlan {
	block := func(text string) netip.Prefix {
		if !strings.Contains(text, "/") {
			text += "/32"
		}
		return netip.MustParsePrefix(poolNetwork + text)
	}
	instance := state.NewInstance("i-1", true)
	instance.NeedsPodList = c.needsPodList
	pool := &instance.Pool
	pool.Limits = &ec2client.Limits{AddressesPerInterface: 6, SupportsPrefixes: true}
	for _, text := range c.verified {
		pool.Assigned(block(text), now)
	}
	for _, text := range c.unverified {
		pool.MaybeUnassigned(block(text), now)
	}
	for text, pod := range c.claims {
		pool.Claims[block(text).Addr()] = &state.Claim{Pod: types.UID(pod)}
	}
	for text, ago := range c.released {
		pool.Claims[block(text).Addr()] = &state.Claim{Pod: "ended", MayBeAnnotated: true, ReleasedAt: now.Add(-ago)}
	}
	var pods []corev1.Pod
	for _, name := range c.waiting {
		pods = append(pods, waitingPod(name, vpc.WindowsAddress, 1))
	}
	seen := snapshotOf(pods...)
	seen.config.PrefixDelegation = c.prefixes
	claimsBefore := maps.Clone(pool.Claims)
	plan := planPool(seen, instance, true, now)
	Expect(pool.Claims).To(Equal(claimsBefore))
	return plan
}

var _ = Describe("planPool", func() {
	short := strings.NewReplacer(poolNetwork, "", "/32", "").Replace
	five := []string{"1", "2", "3", "4", "5"}
	fourUsed := map[string]string{"1": "w", "2": "x", "3": "y", "4": "z"}

	DescribeTable("with the default targets",
		func(c poolCase, want poolResult) {
			plan := c.plan()
			got := poolResult{assign: plan.assign}
			for _, given := range plan.annotate {
				got.annotate = append(got.annotate, short(fmt.Sprintf("%s:%s", given.pod.Name, given.address)))
			}
			for _, block := range plan.unassign {
				got.unassign = append(got.unassign, short(block.String()))
			}
			Expect(got).To(Equal(want))
		},
		Entry("warms 3 addresses", poolCase{}, poolResult{assign: 3}),
		Entry("serves pods, and replaces what they take", poolCase{verified: five[:3], waiting: []string{"a", "b"}}, poolResult{annotate: []string{"a:1", "b:2"}, assign: 2}),
		Entry("keeps a pod's reserved address", poolCase{verified: five[:4], claims: map[string]string{"3": "a"}, waiting: []string{"a"}}, poolResult{annotate: []string{"a:3"}}),
		Entry("stops at the instance's limit", poolCase{verified: five[:4], claims: fourUsed, waiting: []string{"a"}}, poolResult{assign: 1}),
		Entry("gives back the highest of a surplus", poolCase{verified: five}, poolResult{unassign: []string{"4", "5"}}),
		Entry("does not give back an address that cools down", poolCase{verified: five, released: map[string]time.Duration{"5": 0}}, poolResult{unassign: []string{"3", "4"}}),
		Entry("reuses an address after its cool-down",
			poolCase{verified: five, claims: fourUsed, released: map[string]time.Duration{"5": addressCoolDown}, waiting: []string{"a"}}, poolResult{annotate: []string{"a:5"}}),
		Entry("gives no pod an unverified address", poolCase{unverified: five[:3], waiting: []string{"a"}}, poolResult{assign: 1}),
		Entry("does not count unverified addresses towards a surplus", poolCase{verified: five[:3], unverified: five[3:]}, poolResult{}),
		Entry("gives nothing out or back before the pods are listed", poolCase{verified: five, needsPodList: true, waiting: []string{"a"}}, poolResult{}),
		Entry("takes from the fullest prefix, and gives back an empty one",
			poolCase{prefixes: true, verified: []string{"16/28", "32/28"}, claims: map[string]string{"32": "x"}, waiting: []string{"a"}},
			poolResult{annotate: []string{"a:33"}, unassign: []string{"16/28"}}),
		Entry("makes room for a prefix after a switch", poolCase{prefixes: true, verified: five, claims: fourUsed}, poolResult{unassign: []string{"5"}, assign: 1}),
	)

	DescribeTable("the capacity",
		func(c poolCase, want int) { Expect(c.plan().capacity).To(Equal(want)) },
		Entry("is one pod for each secondary address", poolCase{}, 5),
		Entry("is 16 for each prefix", poolCase{prefixes: true}, 80),
		Entry("is less while pods keep secondary addresses", poolCase{prefixes: true, verified: five, claims: fourUsed}, 20),
	)

	DescribeTable("a pod that must wait is told",
		func(c poolCase, why string) {
			c.waiting = []string{"a"}
			Expect(c.plan().unserved).To(HaveLen(1))
			Expect(c.plan().shortage).To(ContainSubstring(why))
		},
		Entry("of a cool-down", poolCase{verified: five[:1], released: map[string]time.Duration{"1": 0}}, "cooling down"),
		Entry("of unverified addresses", poolCase{unverified: five}, "are used after 45s"),
		Entry("of other pods", poolCase{verified: five[:4], claims: fourUsed}, "other pods hold all"),
	)

	It("requeues the node for the end of a cool-down", func() {
		Expect(poolCase{released: map[string]time.Duration{"1": 10 * time.Second}}.plan().requeueAt).To(Equal(now.Add(20 * time.Second)))
	})
})

var _ = DescribeTable("desiredBlocks",
	func(c config.Config, prefixes bool, pods, occupied, want int) {
		Expect(desiredBlocks(c, prefixes, pods, occupied)).To(Equal(want))
	},
	Entry("keeps the warm target beyond the pods", config.Config{WarmIPTarget: new(2), MinimumIPTarget: new(5)}, false, 4, 4, 6),
	Entry("keeps the minimum", config.Config{WarmIPTarget: new(2), MinimumIPTarget: new(5)}, false, 1, 1, 5),
	Entry("keeps one address warm for a target of 0", config.Config{WarmIPTarget: new(0)}, false, 0, 0, 1),
	Entry("needs one prefix for 15 pods", config.Config{}, true, 15, 1, 1),
	Entry("needs two for 16", config.Config{}, true, 16, 1, 2),
	Entry("keeps whole prefixes warm", config.Config{WarmPrefixTarget: new(2)}, true, 2, 2, 4),
	Entry("prefers an address target to a prefix target", config.Config{WarmPrefixTarget: new(2), WarmIPTarget: new(1)}, true, 0, 0, 1),
)
