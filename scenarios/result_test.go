package scenarios

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("a failure names",
	func(line int, want string) {
		Expect(Failure{File: "web.yaml", Line: line, Message: "the controller ended"}.String()).To(Equal(want))
	},
	Entry("its line", 7, "web.yaml:7: the controller ended"),
	Entry("its file alone if it came before any step", 0, "web.yaml: the controller ended"),
)
