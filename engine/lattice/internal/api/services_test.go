package api

import (
	"math/rand/v2"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// forwarded returns what Forward makes of weights for the groups that are named by letters.
func forwarded(groups string, weights ...int32) (result []int32) {
	var weighted []WeightedGroup
	for i, w := range weights {
		weighted = append(weighted, WeightedGroup{ID: groups[i : i+1], Weight: w})
	}
	if action, forwards := Forward(weighted).(*types.RuleActionMemberForward); forwards {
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
		given := make([]int32, 1+random.IntN(model.MaxBackends))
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
