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
	func(state State, addedIfWanted, removedIfNot bool) {
		l := newLedger()
		l.observe(listing(state), epoch)
		l.vouch(wanted)
		Expect(len(l.plan(wanted, epoch).add) == 1).To(Equal(addedIfWanted))
		Expect(len(l.plan(nil, epoch).remove) == 1).To(Equal(removedIfNot))
	},
	Entry("that is healthy is present", Healthy, false, true),
	Entry("that awaits its first check is present", Checking, false, true),
	Entry("that is draining is absent", Draining, true, false),
	Entry("that is unlisted may be either", Unlisted, true, true),
)

var _ = Describe("a ledger", func() {
	It("calls a member that no pass has wanted a stranger", func() {
		l := newLedger()
		l.observe(listing(Healthy), epoch)
		Expect(l.plan(nil, epoch)).To(Equal(plan{strangers: []Member{member}}))
	})

	It("believes its own write over a read, for a while", func() {
		l := newLedger()
		l.wrote(member, Health{State: Checking}, epoch)
		Expect(l.observe(nil, epoch.Add(time.Second))).To(Equal(epoch.Add(readLag)))
		Expect(l.plan(wanted, epoch).add).To(BeEmpty())
		Expect(l.observe(nil, epoch.Add(readLag))).To(BeZero())
		Expect(l.plan(wanted, epoch).add).To(Equal(wanted))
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
			l.refuse(member, ErrSpoiled, epoch)
		}
		Expect(l.plan(wanted, epoch.Add(119*time.Second)).add).To(BeEmpty())
		Expect(l.plan(wanted, epoch.Add(2*time.Minute)).add).To(Equal(wanted))
		l.vouch(nil)
		Expect(l.refusals).To(BeEmpty())
	})
})

var _ = DescribeTable("of 64 items in batches of 32",
	func(verdict func(batch, applied []int) error, wantRefused, wantCalls int) {
		var applied, refused []int
		calls := 0
		b := batcher[int]{size: 32, refused: func(item int, _ error) { refused = append(refused, item) }, send: func(batch []int) error {
			calls++
			err := verdict(batch, applied)
			if err == nil {
				applied = append(applied, batch...)
			}
			return err
		}}
		items := make([]int, 64)
		for i := range items {
			items[i] = i
		}
		Expect(b.run(items, func(int) bool { return false })).To(Succeed())
		Expect(refused).To(HaveLen(wantRefused))
		Expect(slices.Concat(applied, refused)).To(ConsistOf(items))
		Expect(calls).To(Equal(wantCalls))
	},
	Entry("all go in two calls", func(_, _ []int) error { return nil }, 0, 2),
	Entry("one that spoils its batch is found by halving", func(batch, _ []int) error {
		return map[bool]error{true: ErrSpoiled}[slices.Contains(batch, 7)]
	}, 1, 12),
	Entry("those that fit are applied, and the rest not tried", func(batch, applied []int) error {
		return map[bool]error{true: ErrFull}[len(applied)+len(batch) > 16]
	}, 48, 7),
)

var _ = It("a batcher stops at an error that blames no item", func() {
	calls, outage := 0, errors.New("outage")
	b := batcher[int]{size: 1, send: func([]int) error { calls++; return outage }}
	Expect(b.run([]int{1, 2}, func(int) bool { return false })).To(MatchError(outage))
	Expect(calls).To(Equal(1))
})
