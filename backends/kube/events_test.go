package kube

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	clocks "k8s.io/utils/clock/testing"
)

var _ = Describe("the budget of events", func() {
	var now *clocks.FakeClock
	var sent func(reason, message string) bool
	BeforeEach(func() {
		now = clocks.NewFakeClock(time.Unix(0, 0))
		budget := eventBudget()
		budget.Clock = now
		filter := record.NewEventCorrelatorWithOptions(budget)
		sent = func(reason, message string) bool {
			result, err := filter.EventCorrelate(&corev1.Event{InvolvedObject: corev1.ObjectReference{UID: "web"}, Type: corev1.EventTypeWarning, Reason: reason, Message: message})
			Expect(err).NotTo(HaveOccurred())
			return !result.Skip
		}
	})

	It("covers an hour of reminders about three zones", func() {
		for range 40 {
			for zone := range 3 {
				Expect(sent("AttachFailed", fmt.Sprint(zone))).To(BeTrue())
			}
			now.Step(90 * time.Second)
		}
	})

	It("stops a flood, but not a new reason", func() {
		for range 100 {
			sent("AttachFailed", "again")
		}
		Expect(sent("AttachFailed", "again")).To(BeFalse())
		Expect(sent("ConfigError", "new")).To(BeTrue())
	})
})
