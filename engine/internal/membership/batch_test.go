package membership

import (
	"errors"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func atEpoch() time.Time { return epoch }

var _ = DescribeTable("of 64 changes in two zones, in batches of 32",
	func(answer func(batch, applied []Wanted) error, wantRefused, maxTotalCalls int) {
		var applied []Wanted
		var calls int
		call := func(batch []Wanted) error {
			calls++
			err := answer(batch, applied)
			if err == nil {
				applied = append(applied, batch...)
			}
			return err
		}
		r := retries{}
		for unsent := numbered(64); len(unsent) > 0; {
			before := calls
			var err error
			unsent, err = r.sendInBatches(unsent, 32, atEpoch, call)
			Expect(err).NotTo(HaveOccurred())
			Expect(calls - before).To(BeNumerically("<=", maxCalls))
		}
		backingOff, _ := partition(Members(numbered(64)), r.refused)
		Expect(backingOff).To(HaveLen(wantRefused))
		Expect(applied).To(HaveLen(64 - wantRefused))
		Expect(calls).To(BeNumerically("<=", maxTotalCalls))
	},
	Entry("all go in two calls", func(_, _ []Wanted) error { return nil }, 0, 2),
	Entry("a bad member is found by halving", func(batch, _ []Wanted) error {
		return failIf(slices.ContainsFunc(batch, func(w Wanted) bool { return w.Port == 7 }), ErrBadMember)
	}, 1, 12),
	Entry("those that fit are applied, and the rest not tried", func(batch, applied []Wanted) error {
		return failIf(len(applied)+len(batch) > 16, ErrFull)
	}, 48, 10),
	Entry("a full zone holds up no other", func(batch, _ []Wanted) error {
		return failIf(slices.ContainsFunc(batch, func(w Wanted) bool { return w.Zone == "zone-0" }), ErrFull)
	}, 32, 16),
)

func failIf(condition bool, err error) error {
	if condition {
		return err
	}
	return nil
}

var _ = It("sendInBatches stops at an error that blames no member", func() {
	outage := errors.New("outage")
	calls := 0
	unsent, err := retries{}.sendInBatches(numbered(2), 1, atEpoch, func([]Wanted) error {
		calls++
		return outage
	})
	Expect(err).To(MatchError(outage))
	Expect(unsent).To(HaveLen(2))
	Expect(calls).To(Equal(1))
})
