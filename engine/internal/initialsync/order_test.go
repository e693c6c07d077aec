package initialsync

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// set returns a Service's set whose endpoints last changed at a version.
func set(name string, version uint64, edits ...func(*candidate)) candidate {
	var c candidate
	c.key.Name = name
	c.Service.Name = name
	c.Version = version
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

func created(c *candidate)     { c.New = true }
func terminating(c *candidate) { c.Terminating = true }
func split(c *candidate)       { c.Split = true }

var _ = DescribeTable("the order of the sets at the start",
	func(want string, sets ...candidate) {
		names := ""
		for _, key := range order(sets) {
			names += key.Name
		}
		Expect(names).To(Equal(want))
	},
	Entry("is empty without sets", ""),
	Entry("is by the latest change, and then by name", "cab", set("b", 1), set("a", 1), set("c", 2)),
	Entry("begins with a set that has a terminating endpoint", "cab", set("a", 3), set("b", 2), set("c", 1, terminating)),
	Entry("moves up a set that may have lost a whole slice", "acb", set("a", 3), set("b", 2), set("c", 1, split)),
	Entry("alternates between existing and new sets", "axby", set("a", 2), set("b", 1), set("x", 4, created), set("y", 3, created)),
)
