package membership

import (
	"errors"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var (
	epoch  = time.Unix(1e9, 0)
	member = Member{ID: "10.0.1.7", Port: 8080}
	wanted = []Wanted{{Member: member}}
)

func listing(state State) map[Member]Health { return map[Member]Health{member: {State: state}} }

var _ = DescribeTable("a member",
	func(state State, addedIfWanted, removedIfNot int) {
		l := newLedger()
		l.observe(listing(state), epoch)
		l.vouch(Desired{Wanted: wanted})
		Expect(l.plan(Desired{Wanted: wanted}, epoch).add).To(HaveLen(addedIfWanted))
		Expect(l.plan(Desired{}, epoch).remove).To(HaveLen(removedIfNot))
	},
	Entry("that is healthy is present", Healthy, 0, 1),
	Entry("that awaits its first check is present", Checking, 0, 1),
	Entry("that is draining is absent", Draining, 1, 0),
	Entry("that is unlisted may be either", Unlisted, 1, 1),
)

var _ = Describe("a ledger", func() {
	It("calls a member that no pass has wanted a stranger", func() {
		l := newLedger()
		l.observe(listing(Healthy), epoch)
		Expect(l.plan(Desired{}, epoch)).To(Equal(plan{strangers: []Member{member}}))
	})

	It("believes its own write over a read, for a while", func() {
		l := newLedger()
		l.wrote(member, Health{State: Checking}, epoch)
		Expect(l.observe(nil, epoch.Add(time.Second))).To(Equal(epoch.Add(readLag)))
		Expect(l.plan(Desired{Wanted: wanted}, epoch).add).To(BeEmpty())
		Expect(l.observe(nil, epoch.Add(readLag))).To(BeZero())
		Expect(l.plan(Desired{Wanted: wanted}, epoch).add).To(Equal(wanted))
	})

	It("forgets a member that has drained", func() {
		l := newLedger()
		l.wrote(member, Health{State: Draining}, epoch)
		l.observe(nil, epoch)
		Expect(l.entries).To(BeEmpty())
	})

	It("backs a refused member off, until it is no longer wanted", func() {
		l := newLedger()
		for range 20 {
			l.refuse(member, ErrBadMember, epoch)
		}
		Expect(l.plan(Desired{Wanted: wanted}, epoch.Add(119*time.Second)).add).To(BeEmpty())
		Expect(l.plan(Desired{Wanted: wanted}, epoch.Add(2*time.Minute)).add).To(Equal(wanted))
		l.limits[member] = 1
		l.vouch(Desired{})
		Expect(l.refusals).To(BeEmpty())
	})
})

var _ = DescribeTable("of 64 changes in two zones, in batches of 32",
	func(verdict func(batch, applied []Wanted) error, wantRefused, maxTotalCalls int) {
		var applied []Wanted
		var refused, calls int
		b := batcher{size: 32, limits: map[Member]int{}, refused: func(Member, error) { refused++ }, send: func(batch []Wanted) error {
			calls++
			err := verdict(batch, applied)
			if err == nil {
				applied = append(applied, batch...)
			}
			return err
		}}
		left := make([]Wanted, 64)
		for i := range left {
			left[i] = Wanted{Member: Member{Port: int32(i)}, Zone: "ab"[i%2 : i%2+1]}
		}
		for len(left) > 0 {
			before := calls
			var err error
			left, err = b.run(left)
			Expect(err).NotTo(HaveOccurred())
			Expect(calls - before).To(BeNumerically("<=", maxCalls))
		}
		Expect([]int{refused, len(applied)}).To(Equal([]int{wantRefused, 64 - wantRefused}))
		Expect(calls).To(BeNumerically("<=", maxTotalCalls))
	},
	Entry("all go in two calls", func(_, _ []Wanted) error { return nil }, 0, 2),
	Entry("one that spoils its batch is found by halving", func(batch, _ []Wanted) error {
		return failIf(slices.ContainsFunc(batch, func(w Wanted) bool { return w.Port == 7 }), ErrBadMember)
	}, 1, 12),
	Entry("those that fit are applied, and the rest not tried", func(batch, applied []Wanted) error {
		return failIf(len(applied)+len(batch) > 16, ErrFull)
	}, 48, 10),
	Entry("a full zone holds up no other", func(batch, _ []Wanted) error {
		return failIf(slices.ContainsFunc(batch, func(w Wanted) bool { return w.Zone == "a" }), ErrFull)
	}, 32, 16),
)

func failIf(condition bool, err error) error {
	if condition {
		return err
	}
	return nil
}

var _ = It("a batcher stops at an error that blames no member", func() {
	calls, outage := 0, errors.New("outage")
	b := batcher{size: 1, send: func([]Wanted) error { calls++; return outage }}
	_, err := b.run(slices.Concat(wanted, wanted))
	Expect(err).To(MatchError(outage))
	Expect(calls).To(Equal(1))
})
