package neg_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/neg"
)

var _ = DescribeTable("the NEG zones",
	func(s neg.Settings, want ...string) { Expect(s.NEGZones()).To(Equal(want)) },
	Entry("are the mapping's, each once", neg.Settings{ZoneMapping: map[string]string{"x": "z-b", "y": "z-a", "z": "z-b"}}, "z-a", "z-b"),
	Entry("are those listed, if any are", neg.Settings{Zones: []string{"z-c", "z-a"}, ZoneMapping: map[string]string{"x": "z-a"}}, "z-a", "z-c"),
)
