package plan

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

func pathPrefix(prefix string) types.RuleMatch {
	return &types.RuleMatchMemberHttpMatch{Value: types.HttpMatch{PathMatch: &types.PathMatch{CaseSensitive: new(true), Match: &types.PathMatchTypeMemberPrefix{Value: prefix}}}}
}

// lettered returns a rule for each letter, whose priority is its place. A dot is a gap.
func lettered(letters string) (all []api.Rule) {
	for i, letter := range letters {
		if letter != '.' {
			all = append(all, api.Rule{Priority: int32(i + 1), Match: pathPrefix("/" + string(letter)), Action: api.FixedResponse(500)})
		}
	}
	return all
}

// spelt is the inverse of lettered.
func spelt(rules []api.Rule) string {
	var letters []byte
	for _, r := range slices.SortedFunc(slices.Values(rules), func(a, b api.Rule) int { return cmp.Compare(a.Priority, b.Priority) }) {
		Expect(len(letters)).To(BeNumerically("<", r.Priority), "two rules are at priority %d", r.Priority)
		Expect(r.Priority).To(BeNumerically("<=", model.MaxPriority))
		_, path, _ := strings.Cut(model.DescribeMatch(r.Match), "/")
		letters = append(append(letters, strings.Repeat(".", int(r.Priority)-len(letters)-1)...), path[0])
	}
	return string(letters)
}

// transit plays plans from one listener to another, and returns its state after each call, less its placeholders.
// No state may have two rules in one place, or more rules than either end, and the last is the desired one.
func transit(from, to string) (states []string) {
	rules := lettered(from)
	for i := range rules {
		rules[i].ID = fmt.Sprint("old-", i)
	}
	for made := 0; ; {
		var p planner
		p.planRules(api.Listener{Rules: slices.Clone(rules)}, lettered(to))
		if p.Done() {
			break
		}
		for _, step := range p.Actions {
			switch in := step.Input.(type) {
			case *sdk.CreateRuleInput:
				made++
				rules = append(rules, api.Rule{ID: fmt.Sprint("new-", made), Priority: *in.Priority, Match: in.Match, Action: in.Action})
			case *sdk.DeleteRuleInput:
				rules = slices.DeleteFunc(rules, func(r api.Rule) bool { return r.ID == *in.RuleIdentifier })
			case *sdk.BatchUpdateRuleInput:
				Expect(len(in.Rules)).To(BeNumerically("<=", 10))
				for _, update := range in.Rules {
					changed := api.Rule{ID: *update.RuleIdentifier, Priority: *update.Priority, Match: update.Match, Action: update.Action}
					rules[slices.IndexFunc(rules, func(r api.Rule) bool { return r.ID == changed.ID })] = changed
				}
			}
			Expect(len(rules)).To(BeNumerically("<=", max(len(lettered(from)), len(lettered(to)))))
			spelt(rules)
			states = append(states, spelt(slices.DeleteFunc(slices.Clone(rules), isPlaceholder)))
		}
	}
	Expect(spelt(rules)).To(Equal(strings.TrimRight(to, ".")), "from %s", from)
	return states
}

func isPlaceholder(r api.Rule) bool {
	return api.DescribeAction(r.Action) == api.DescribeAction(api.FixedResponse(404))
}

var _ = DescribeTable("L15: the states on the way",
	func(from, to string, want ...string) { Expect(transit(from, to)).To(HaveExactElements(want)) },
	Entry("to the same rules", "ab.c", "ab.c"),
	Entry("to the first rules", "", "ab", "a", "ab"),
	Entry("to another order", "abc", "cba", "cba"),
	Entry("to a new first rule", "ab", "cab", "ab", "cab"),
	Entry("to two rules in the place of one", "a", "xy", "ay", "xy"),
	Entry("to one rule less", "abc", "ac", "a.c", "ac"),
	Entry("to another match", "abc", "axc", "axc"),
)

// inversion returns two letters that are in one order at both ends, and in the other in a state.
func inversion(from, to, state string) string {
	before := func(in string, a, b rune) bool {
		i := strings.IndexRune(in, a)
		return i >= 0 && i < strings.IndexRune(in, b)
	}
	letters := strings.ReplaceAll(state, ".", "")
	for i, a := range letters {
		for _, b := range letters[i+1:] {
			// A pair that is at only one end has only that order to keep.
			if !before(from, a, b) && !before(to, a, b) && (before(from, b, a) || before(to, b, a)) {
				return string(a) + " before " + string(b)
			}
		}
	}
	return ""
}

// anyEdit calls check with many pairs of listeners of up to so many rules.
func anyEdit(most int, check func(from, to string)) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func() string {
		letters := []byte("abcdefghijklmnopqrstuvwxyz"[:most+3] + "...")
		random.Shuffle(len(letters), func(i, j int) { letters[i], letters[j] = letters[j], letters[i] })
		return string(letters[:random.IntN(most+1)])
	}
	for range 300 {
		check(draw(), draw())
	}
}

func keepsOrder(from, to string) {
	for _, state := range transit(from, to) {
		Expect(inversion(from, to, state)).To(BeEmpty(), "from %s to %s", from, to)
	}
}

var _ = Describe("L15: no state on the way", func() {
	It("has two rules in one place, however many there are", func() { anyEdit(23, func(from, to string) { transit(from, to) }) })
	It("has two rules in the wrong order, within the default quota", func() { anyEdit(10, keepsOrder) })
	It("has two rules that are at both ends in the wrong order, however many there are", func() {
		anyEdit(23, func(from, to string) {
			lasting := func(r rune) rune {
				if strings.ContainsRune(from, r) && strings.ContainsRune(to, r) {
					return r
				}
				return '.'
			}
			for _, state := range transit(from, to) {
				Expect(inversion(from, to, strings.Map(lasting, state))).To(BeEmpty(), "from %s to %s", from, to)
			}
		})
	})
	It("lacks a rule that is at both ends", func() {
		anyEdit(23, func(from, to string) {
			for _, state := range transit(from, to) {
				Expect(strings.ContainsFunc(from, func(r rune) bool {
					return r != '.' && strings.ContainsRune(to, r) && !strings.ContainsRune(state, r)
				})).To(BeFalse(), "from %s to %s", from, to)
			}
		})
	})
	DescribeTable("has two rules in the wrong order, with more changes than a batch takes", keepsOrder,
		Entry("when a rule is put first", "abcdefghijkl", "xabcdefghijkl"),
		Entry("when the first rule goes", "abcdefghijklm", "bcdefghijklm"),
		Entry("when all move far", "abcdefghijkl", "....................abcdefghijkl"),
		Entry("when the last becomes the first", "abcdefghijkl", "labcdefghijk"),
	)
})
