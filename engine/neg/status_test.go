package neg_test

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/towtank/towtank/engine/internal/story"
)

var _ = It("the status gives a name to its new port while its only NEGs are in dropped zones", func() {
	story.Holds(served.Then(backend, "apply: {kind: ComputeZone, name: us-east1-b, failing: operations}", moved, "controller: crash",
		expose(`"443":{"name":"web"}`), within(reports(`"443":"web"`, "abc"), "1m")))
})

var _ = Describe("a Service whose last NEGs have been deleted", func() {
	// Slow operations are polled seldom, so the NEGs are gone well before the controller knows.
	deleting := bare.Then("apply: {kind: ComputeProject, operationTime: 2m}", expose(""), "wait: 30s")

	DescribeTable("has not settled until it loses", story.Holds,
		Entry("a status that cannot be read",
			deleting.Then(annotate("STATUS: nonsense"), "patch: {WEB, with: {metadata: {finalizers: null}}}", "settle", noStatus)),
		Entry("its finalizer, though its config is at fault",
			deleting.Then(annotate("STATUS: null"), expose(`"80":{"name":"Bad_Name"}`), "settle", released)),
	)
})
