package timeline

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestTimeline(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "timeline")
}

var _ = DescribeTable("a trace that is too long",
	func(limit int, want ...Millis) {
		var lines []Line
		for i, role := range []Role{Step, Error, Write, Read, Unmarked, Read, Write} {
			lines = append(lines, Line{At: Millis(i), Role: role})
		}
		var kept []Millis
		for _, l := range abridged(lines, limit) {
			kept = append(kept, l.At)
		}
		Expect(kept).To(Equal(want))
	},
	Entry("loses its oldest read first", 6, Millis(0), Millis(1), Millis(2), Millis(4), Millis(5), Millis(6)),
	Entry("keeps its errors and its latest writes", 3, Millis(0), Millis(1), Millis(6)),
	Entry("never loses a step", 0, Millis(0)),
)
