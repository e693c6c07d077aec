package membership

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/internal/consistency"
)

var _ = Describe("the observed state", func() {
	listing := func(state State) map[Member]Health { return map[Member]Health{old: {State: state}} }

	It("believes its own write over a read, for a while", func() {
		s := given(wants(old))
		s.recordAdded(old, Health{State: Checking}, epoch)
		believedUntil := epoch.Add(consistency.UsualReadLag)
		Expect(s.recordRead(nil, epoch.Add(time.Second))).To(Equal(believedUntil))
		Expect(planChanges(s).add).To(BeEmpty())
		Expect(s.recordRead(nil, believedUntil)).To(BeZero())
		Expect(planChanges(s).add).To(Equal(asWanted(old)))
		Expect(s.staleReadAt).To(Equal(believedUntil))
	})

	It("forgets a member that has drained, and remembers for a while that its address was in use", func() {
		s := given()
		s.recordRemoved(old, epoch)
		s.recordRead(nil, epoch)
		Expect(s.members).To(BeEmpty())
		Expect(s.addressReused(old)).To(BeTrue())
		s.recordRead(nil, epoch.Add(consistency.ExtremeReadLag+time.Second))
		Expect(s.addressReused(old)).To(BeFalse())
	})

	It("tells a member that has departed from one that was never wanted", func() {
		s := given()
		s.recordRead(listing(Healthy), epoch)
		Expect(planRemovals(s)).To(Equal(removals{unknown: []Member{old}}))
		s.recordDesired(given(wants(old)).desired)
		Expect(planRemovals(s)).To(Equal(removals{departed: []Member{old}}))
	})

	It("backs a refused member off for up to 2 min, until it is no longer wanted", func() {
		s := given()
		for range 20 {
			s.retries.backOff(old, 1, ErrBadMember, epoch)
		}
		s.recordDesired(given(wants(old)).desired)
		Expect(s.retries[old].backoff.RetryAt()).To(Equal(epoch.Add(2 * time.Minute)))
		s.recordDesired(s.desired)
		Expect(s.retries).To(BeEmpty())
	})
})
