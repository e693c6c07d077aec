package eni

import (
	"errors"
	"time"

	"github.com/aws/smithy-go"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine"
)

type steppedClock struct {
	engine.Clock
	now time.Time
}

func (c *steppedClock) Now() time.Time { return c.now }

var _ = Describe("E9: the health check", func() {
	var h *healthCheck
	var clock *steppedClock
	throttled := &smithy.GenericAPIError{Code: "RequestLimitExceeded"}
	after := func(d time.Duration) error {
		clock.now = clock.now.Add(d)
		return h.check()
	}
	BeforeEach(func() {
		clock = &steppedClock{now: time.Unix(0, 0)}
		h = &healthCheck{clock: clock, workers: 2, timeout: 28 * time.Second}
		h.addBusy(+2)
	})

	It("fails only once all workers have stood still", func() {
		Expect(after(slowestTask + 28*time.Second)).To(Succeed())
		Expect(after(time.Second)).To(MatchError(ContainSubstring("all 2 workers")))
		h.addBusy(-1)
		Expect(after(time.Hour)).To(Succeed())
	})

	It("counts a failed task as progress, but does not pause for it", func() {
		Expect(after(2 * time.Minute)).To(Succeed())
		h.taskFinished(errors.New("refused"))
		Expect(after(2 * time.Minute)).To(Succeed())
		Expect(after(time.Minute)).NotTo(Succeed())
	})

	It("pauses for 10 min after throttling, and no longer for more of it", func() {
		h.taskFinished(throttled)
		Expect(after(5 * time.Minute)).To(Succeed())
		h.taskFinished(throttled)
		Expect(after(5*time.Minute - time.Second)).To(Succeed())
		Expect(after(time.Second)).NotTo(Succeed())
	})
})
