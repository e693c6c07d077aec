package membership

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

var _ = DescribeTable("planChanges",
	func(s snapshot, want plan) { Expect(pure(s, planChanges)).To(Equal(want)) },

	Entry("adds the missing members, sorted and once each", given(wants(fresh, old, fresh)), plan{add: asWanted(old, fresh)}),
	Entry("leaves a healthy member alone", given(wants(old), has(old, Healthy)), plan{}),
	Entry("leaves a member alone before its first check", given(wants(old), has(old, Checking)), plan{}),
	Entry("adds a draining member again", given(wants(old), has(old, Draining)), plan{add: asWanted(old)}),
	Entry("adds a member that reads no longer show", given(wants(old), has(old, Unlisted)), plan{add: asWanted(old)}),
	Entry("does not add a postponed member", given(wants(fresh), func(s *snapshot) { s.desired.Postponed = map[Member]bool{fresh: true} }), plan{}),

	Entry("removes the members that the cache saw leave, sorted", given(has(old, Healthy), has(older, Checking)),
		plan{removals: removals{departed: []Member{older, old}}}),
	Entry("removes a member although reads do not show it", given(has(old, Unlisted)), plan{removals: removals{departed: []Member{old}}}),
	Entry("does not remove a draining member again", given(has(old, Draining)), plan{}),
	Entry("has a member that was never wanted confirmed first", given(has(old, Healthy, neverWanted)), plan{removals: removals{unknown: []Member{old}}}),
	Entry("does not have it confirmed again while it is kept", given(has(old, Healthy, neverWanted, keptFor(time.Second))),
		plan{removals: removals{unknownKept: []Member{old}}}),
	Entry("leaves another owner's member", given(has(old, Healthy), foreign(old)), plan{}),
	Entry("leaves an undecided address", given(has(old, Healthy), func(s *snapshot) { s.desired.Undecided = map[string]bool{old.ID: true} }), plan{}),

	Entry("starts no second operation", given(wants(fresh), inProgress(fresh), has(old, Healthy), inProgress(old)), plan{}),
	Entry("waits out a backoff", given(wants(fresh), refused(fresh, ErrBadMember, epoch), has(old, Healthy), refused(old, ErrBadMember, epoch)), plan{}),
	Entry("retries after a backoff", given(wants(fresh), refused(fresh, ErrBadMember, ago(time.Second))), plan{add: asWanted(fresh)}),

	Entry("stops at the cap", given(capOf(1), wants(old, fresh)), plan{add: asWanted(old), overCap: asWanted(fresh)}),
	Entry("counts draining members against the cap", given(capOf(1), wants(fresh), has(old, Draining)), plan{overCap: asWanted(fresh)}),
	Entry("lets a draining member back into its own place", given(capOf(1), wants(old), has(old, Draining)), plan{add: asWanted(old)}),
	Entry("gives the last place to a member that may be there already", given(capOf(1), wants(old, fresh), has(fresh, Unlisted)),
		plan{add: asWanted(fresh), overCap: asWanted(old)}),
)

var _ = DescribeTable("mustRead",
	func(s snapshot, want bool) {
		p := planChanges(s)
		Expect(pure(s, func(s snapshot) bool { return mustRead(s, p, p.departed) })).To(Equal(want))
	},
	Entry("is false when nothing changes", given(wants(old), has(old, Healthy)), false),
	Entry("is true after a failed call", given(func(s *snapshot) { s.readValid = false }), true),
	Entry("is true before an addition", given(wants(fresh)), true),
	Entry("is false if the last read was made for that addition", given(wants(fresh), func(s *snapshot) { s.confirmedAbsent = sets.New(fresh) }), false),
	Entry("is false before an asynchronous addition", given(async, wants(fresh)), false),
	Entry("is true before one whose pod has a gate", given(async, gated(fresh, time.Minute)), true),
	Entry("is true before the retry of one", given(async, wants(fresh), refused(fresh, ErrFull, ago(time.Minute))), true),
	Entry("is true before removing a member that serves", given(has(old, Healthy)), true),
	Entry("is false once that member is kept", given(has(old, Healthy, keptFor(time.Second))), false),
	Entry("is false while throttled", given(has(old, Healthy), func(s *snapshot) { s.throttled = true }), false),
	Entry("is false in a grace period, with a healthy replacement", given(has(old, Healthy, nodeExcluded), wants(fresh), has(fresh, Healthy)), false),
	Entry("is true in a grace period, without one", given(has(old, Healthy, nodeExcluded)), true),
)

var _ = DescribeTable("nextRead",
	func(s snapshot, want time.Duration) {
		Expect(pure(s, func(s snapshot) time.Time { return nextRead(s, planChanges(s)) })).To(Equal(epoch.Add(want)))
	},
	Entry("is the drift check when nothing waits", given(wants(old), has(old, Checking)), 5*time.Minute),
	Entry("is the gate poll while a gate is closed", given(gated(old, time.Minute), has(old, Checking)), 2*time.Second),
	Entry("is the idle poll if that member is not being checked", given(gated(old, time.Minute), has(old, Idle)), 15*time.Second),
	Entry("is the drift check once the gate is open", given(gated(old, time.Minute, gateSays(corev1.ConditionTrue, "", 0)), has(old, Healthy)), 5*time.Minute),
	Entry("is the idle poll while an addition waits for room", given(capOf(1), wants(fresh), has(old, Draining)), 15*time.Second),
	Entry("is the replacement poll while members are kept", given(wants(fresh), func(s *snapshot) { s.wait.active = true }), 5*time.Second),
	Entry("is when an unanswered operation must have shown", given(async, func(s *snapshot) { s.lateRequests.Add(epoch) }), 45*time.Second),
)
