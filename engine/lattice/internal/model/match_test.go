package model

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("L13: a prefix that ends at a segment",
	func(prefix, path string, want bool) {
		Expect(slices.ContainsFunc(Match{path: prefix}.bySegment(), func(m Match) bool {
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
	ordered := []Match{
		{path: "/", exact: true}, {path: "/a/b"}, {path: "/a", method: "GET", headers: one}, {path: "/a", method: "GET"},
		{path: "/a", headers: two}, {path: "/a", headers: one}, {path: "/a"}, matchAll(),
	}
	for i, first := range ordered {
		Expect(first.comparePrecedence(first)).To(BeZero())
		for _, second := range ordered[i+1:] {
			Expect(first.comparePrecedence(second)).To(BeNumerically("<", 0), "%v before %v", first, second)
			Expect(second.comparePrecedence(first)).To(BeNumerically(">", 0), "%v after %v", second, first)
		}
	}
})

var _ = DescribeTable("L15: two matches",
	func(a, b Match, equal bool) {
		same := DescribeMatch(a.toLattice(false)) == DescribeMatch(b.toLattice(false))
		Expect(same).To(Equal(equal))
	},
	Entry("are equal in any order of headers", Match{headers: []header{{"a", "1"}, {"b", "2"}}}, Match{headers: []header{{"b", "2"}, {"a", "1"}}}, true),
	Entry("are equal in any case of a header's name", Match{headers: []header{{"A", "1"}}}, Match{headers: []header{{"a", "1"}}}, true),
	Entry("differ by a header's value", Match{headers: []header{{"a", "1"}}}, Match{headers: []header{{"a", "2"}}}, false),
	Entry("differ by exactness", Match{path: "/a"}, Match{path: "/a", exact: true}, false),
	Entry("differ by the path's case", Match{path: "/a"}, Match{path: "/A"}, false),
	Entry("differ by method", Match{path: "/a"}, Match{path: "/a", method: "GET"}, false),
)
