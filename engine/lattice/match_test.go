package lattice

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("L13: a prefix that ends at a segment",
	func(prefix, path string, want bool) {
		Expect(slices.ContainsFunc(match{path: prefix}.bySegment(), func(m match) bool {
			return path == m.path || !m.exact && strings.HasPrefix(path, m.path)
		})).To(Equal(want))
	},
	EntryDescription("%s takes %s: %t"),
	Entry(nil, "/", "/", true),
	Entry(nil, "/", "/abc", true),
	Entry(nil, "/abc", "/abc", true),
	Entry(nil, "/abc", "/abc/", true),
	Entry(nil, "/abc", "/abc/def", true),
	Entry(nil, "/abc", "/abcd", false),
	Entry(nil, "/abc/", "/abc", true),
	Entry(nil, "/abc/", "/abcd", false),
)

var _ = It("L15: precedence is by exactness, length, method, and then headers", func() {
	one, two := []header{{"a", "1"}}, []header{{"a", "1"}, {"b", "2"}}
	ordered := []match{
		{path: "/", exact: true}, {path: "/a/b"}, {path: "/a", method: "GET", headers: one}, {path: "/a", method: "GET"},
		{path: "/a", headers: two}, {path: "/a", headers: one}, {path: "/a"}, everything(),
	}
	for i, first := range ordered {
		Expect(first.precedes(first)).To(BeZero())
		for _, second := range ordered[i+1:] {
			Expect(first.precedes(second)).To(BeNumerically("<", 0), "%v before %v", first, second)
			Expect(second.precedes(first)).To(BeNumerically(">", 0), "%v after %v", second, first)
		}
	}
})

var _ = DescribeTable("L15: two matches",
	func(a, b match, equal bool) {
		same := describeMatch(a.toLattice(false)) == describeMatch(b.toLattice(false))
		Expect(same).To(Equal(equal))
	},
	Entry("are equal in any order of headers", match{headers: []header{{"a", "1"}, {"b", "2"}}}, match{headers: []header{{"b", "2"}, {"a", "1"}}}, true),
	Entry("are equal in any case of a header's name", match{headers: []header{{"A", "1"}}}, match{headers: []header{{"a", "1"}}}, true),
	Entry("differ by a header's value", match{headers: []header{{"a", "1"}}}, match{headers: []header{{"a", "2"}}}, false),
	Entry("differ by exactness", match{path: "/a"}, match{path: "/a", exact: true}, false),
	Entry("differ by the path's case", match{path: "/a"}, match{path: "/A"}, false),
	Entry("differ by method", match{path: "/a"}, match{path: "/a", method: "GET"}, false),
)

// forwarded returns what forward makes of weights for the groups that are named by letters.
func forwarded(groups string, weights ...int32) (result []int32) {
	var shares []types.WeightedTargetGroup
	for i, w := range weights {
		shares = append(shares, types.WeightedTargetGroup{TargetGroupIdentifier: new(groups[i : i+1]), Weight: &w})
	}
	if action, forwards := forward(shares).(*types.RuleActionMemberForward); forwards {
		for _, s := range action.Value.TargetGroups {
			result = append(result, *s.Weight)
		}
	}
	return result
}

var _ = DescribeTable("L16: the weights of an action",
	func(groups string, given, want []int32) { Expect(forwarded(groups, given...)).To(Equal(want)) },
	Entry("are as given up to 999", "abc", []int32{999, 2, 0}, []int32{999, 2, 0}),
	Entry("add up for one group", "aba", []int32{1, 2, 3}, []int32{4, 2}),
	Entry("are scaled if a sum is too much", "aab", []int32{999, 999, 500}, []int32{999, 250}),
	Entry("are not scaled to or from 0", "abc", []int32{1_000_000, 1, 0}, []int32{999, 1, 0}),
	Entry("are none if all are 0", "ab", []int32{0, 0}, nil),
)

var _ = It("L16: any weights fit Lattice, and each keeps its share to within 1%", func() {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		given := make([]int32, 1+random.IntN(maxShares))
		var asked, sent float64
		for i := range given {
			given[i] = 1 + random.Int32N([]int32{10, 2000, 1_000_000}[random.IntN(3)])
			asked += float64(given[i])
		}
		got := forwarded("abcdefghij", given...)
		for _, w := range got {
			sent += float64(w)
		}
		for i, w := range got {
			Expect(w).To(And(BeNumerically(">", 0), BeNumerically("<=", 999)))
			Expect(float64(w)/sent).To(BeNumerically("~", float64(given[i])/asked, 0.01), "%v became %v", given, got)
		}
	}
})
