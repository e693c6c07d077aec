package securitygroup

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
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

var (
	web  = rule{tcp, 80, 80, source{group: "sg-lb"}}
	ours = ownership{}.with("us")
)

var _ = DescribeTable("a rule that is no longer requested",
	func(description string, protected []rule, action string) {
		us := newIdentity("us", "")
		actual := map[rule]ownership{web: parseOwnership(description)}
		plan := groupSnapshot{self: us, groupUsage: us.usageOf(group{rules: actual}), actual: actual, protected: protected}.plan()
		got := "keep"
		for _, m := range plan.remove {
			got = map[bool]string{true: "revoke", false: "disown"}[m.revoke]
		}
		Expect(got).To(Equal(action))
	},
	Entry("is revoked if it is ours alone", ours.String(), nil, "revoke"),
	Entry("only loses our name if another controller uses it", ours.with("them").String(), nil, "disown"),
	Entry("stays while an unresolved binding may need it", ours.String(), tcpAndUDP(anySource(), 80, 80), "keep"),
	Entry("stays if it is upstream's, in a group that we have never used", v1beta1.RuleLabel, nil, "keep"),
	Entry("stays if no controller made it", "by hand", nil, "keep"),
)

var _ = DescribeTable("a read that contradicts our write",
	func(revoked, isDesired bool, age time.Duration, exists bool) {
		writtenAt := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		read, writes, desired := map[rule]ownership{}, consistency.Writes[rule, ownership]{}, desiredRules{}
		writes.Put(web, ours, writtenAt)
		if revoked {
			writes.Remove(web, writtenAt)
			read[web] = ours
		}
		if isDesired {
			desired[web] = []rule{web}
		}
		Expect(overlayWrites(read, writes, desired, writtenAt.Add(age))[web].managed).To(Equal(exists))
	},
	Entry("is not believed just after an authorize", false, true, time.Second, true),
	Entry("is believed soon if the rule is desired, so it is authorized again", false, true, consistency.UsualReadLag, false),
	Entry("is not believed if the rule is unneeded, so it is revoked", false, false, time.Minute, true),
	Entry("is not believed after a revoke", true, true, time.Minute, false),
	Entry("is believed in the end", true, false, consistency.ExtremeReadLag, true),
)
