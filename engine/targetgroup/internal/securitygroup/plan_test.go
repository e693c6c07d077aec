package securitygroup

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
)

var _ = DescribeTable("a description survives a claim and its end",
	func(before, claimed, after string) {
		m := parseOwnership(v1beta1.RuleLabel + before).with("us")
		Expect(m.String()).To(Equal(v1beta1.RuleLabel + claimed))
		Expect(parseOwnership(m.String()).without("us").String()).To(Equal(v1beta1.RuleLabel + after))
	},
	Entry("upstream's", "", ",towtank/owners=(upstream)+us", ""),
	Entry("another's, with a pair of its own", ",a=b,towtank/owners=z", ",a=b,towtank/owners=us+z", ",a=b,towtank/owners=z"),
	Entry("a released one", ",towtank/released-by=z", ",towtank/owners=us", ",towtank/released-by=us"),
	Entry("one that is full", ",towtank/owners="+strings.Repeat("z", 199), ",towtank/owners=(many)", ",towtank/owners=(many)"),
)

var _ = DescribeTable("an owner's name",
	func(cluster, namespace, pattern string) {
		Expect(newIdentity(cluster, namespace).name).To(MatchRegexp("^" + pattern + "$"))
	},
	Entry("is the cluster's", "prod", "", "prod"),
	Entry("has the namespace, if only one is served", "prod", "shop", "prod/shop"),
	Entry("is cut, with a hash", strings.Repeat("x", 100), "", "x{29}-[0-9a-f]{10}"),
	Entry("cannot break the list", "a+b,c", "", "a_b_c-[0-9a-f]{10}"),
)

var _ = It("plans so that no requested traffic is blocked, and no rule of another owner is revoked", func() {
	random := rand.New(rand.NewPCG(1, 2))
	sources := []source{{group: "sg-a"}, {block: netip.MustParsePrefix("10.0.0.0/8")}, {block: netip.MustParsePrefix("10.1.0.0/16")}}
	descriptions := []string{"by hand", v1beta1.RuleLabel, v1beta1.RuleLabel + ",towtank/owners=us", v1beta1.RuleLabel + ",towtank/owners=them+us", v1beta1.RuleLabel + ",towtank/owners=them"}
	someRule := func() rule {
		from := random.Int32N(4)
		return rule{protocol: tcp, from: from, to: from + random.Int32N(3), source: sources[random.IntN(len(sources))]}
	}
	us, removals := newIdentity("us", ""), 0
	for range 2000 {
		requested, actual := sets.New[rule](), map[rule]ownership{}
		for range random.IntN(4) {
			requested.Insert(someRule())
			actual[someRule()] = parseOwnership(descriptions[random.IntN(len(descriptions))])
		}
		s := groupSnapshot{self: us, groupUsage: us.usageOf(group{rules: actual}), usedByBindings: true, actual: actual, desired: merge(requested, random.IntN(2) == 0)}
		plan := s.plan()
		Expect(uncovered(sorted(requested), slices.Concat(sorted(actual), plan.authorize))).To(BeEmpty())
		for _, t := range plan.remove {
			removals++
			Expect(actual[t.rule].managed).To(BeTrue())
			Expect(t.revoke && us.seesOtherOwner(actual[t.rule])).To(BeFalse())
			Expect(uncovered(sorted(requested), t.replacements)).NotTo(ContainElement(Satisfy(t.overlaps)))
		}
	}
	Expect(removals).To(BeNumerically(">", 500))
})
