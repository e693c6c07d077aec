package membership

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// keepOf plans for a snapshot in which every departed member still serves.
func keepOf(s snapshot, facts keepFacts) keepPlan {
	GinkgoHelper()
	return pure(s, func(s snapshot) keepPlan { return planKeep(s, planRemovals(s).departed, facts) })
}

func emptiesAt(at time.Time) fact { return func(s *snapshot) { s.wait.emptyAt = at } }

// nodesChanged starts the grace periods of some members, a time ago.
func nodesChanged(since time.Duration, members ...Member) fact {
	return func(s *snapshot) {
		s.wait.nodes = nodeChanges{members: members, changedAt: ago(since)}
		for _, m := range members {
			s.members[m].keep.graceSince = ago(since)
			if s.members[m].servingState == NodeNotReady {
				s.wait.nodes.notReady++
			}
		}
	}
}

func readLongAgo(s *snapshot) { s.readAt = ago(6 * time.Second) }

func replaced(s *snapshot) {
	wants(fresh)(s)
	has(fresh, Healthy)(s)
}

var _ = DescribeTable("planKeep, for an unwanted member that still serves,",
	func(s snapshot, facts keepFacts, kept bool) {
		anyKept := len(keepOf(s, facts).Members) > 0
		Expect(anyKept).To(Equal(kept))
	},
	Entry("lets it go for a healthy replacement", given(has(old, Healthy), replaced), keepFacts{}, false),
	Entry("lets it go for one that gets requests unchecked", given(has(old, Healthy), wants(fresh), has(fresh, Unchecked)), keepFacts{}, false),
	Entry("lets it go for another owner's healthy member", given(has(old, Healthy), has(fresh, Healthy), foreign(fresh)), keepFacts{}, false),
	Entry("lets it go for a healthy member of another set",
		given(has(old, Healthy), func(s *snapshot) { s.wait.elsewhere = Replacements{Wanted: true, Healthy: true} }), keepFacts{}, false),
	Entry("keeps it while the replacement is being checked", given(has(old, Healthy), wants(fresh), has(fresh, Checking)), keepFacts{}, true),
	Entry("keeps it while the replacement's health may be stale", given(has(old, Healthy), replaced, justLostHealth(fresh)), keepFacts{}, true),
	Entry("keeps it while one of its balancers has no replacement",
		given(has(old, Healthy, healthyIn("a", "b")), wants(fresh), has(fresh, Healthy, healthyIn("a"))), keepFacts{}, true),
	Entry("lets it go at the timeout", given(has(old, Healthy, keptFor(15*time.Minute)), wants(fresh)), keepFacts{}, false),

	Entry("keeps it while the workload expects a replacement", given(has(old, Healthy), emptiesAt(epoch)), keepFacts{awaited: SlicesMissing}, true),
	Entry("keeps it briefly if none is expected", given(has(old, Healthy)), keepFacts{}, true),
	Entry("then empties the set", given(has(old, Healthy), emptiesAt(epoch)), keepFacts{}, false),

	Entry("lets it go after a minute if nothing is healthy",
		given(has(old, Checking), wants(fresh), has(fresh, Checking, listedFor(time.Minute))), keepFacts{}, false),
	Entry("but not sooner", given(has(old, Checking), wants(fresh), has(fresh, Checking, listedFor(59*time.Second))), keepFacts{}, true),
	Entry("nor on an old read",
		given(has(old, Checking), wants(fresh), has(fresh, Checking, listedFor(time.Minute)), readLongAgo), keepFacts{}, true),
	Entry("nor before its own first check",
		given(has(old, Checking, notChecked), wants(fresh), has(fresh, Checking, listedFor(time.Minute))), keepFacts{}, true),
	Entry("unless no check will ever show",
		given(has(old, Checking, notChecked), wants(fresh), has(fresh, Checking, listedFor(time.Minute))), keepFacts{noChecks: true}, false),
	Entry("even if it took long to find that out",
		given(has(old, Checking, notChecked), wants(fresh), has(fresh, Checking, listedFor(time.Minute)), readLongAgo), keepFacts{noChecks: true}, false),

	Entry("gives it a grace period if its node is excluded", given(has(old, Healthy, nodeExcluded), replaced), keepFacts{}, true),
	Entry("ends that after a quiet second", given(has(old, Healthy, nodeExcluded), replaced, nodesChanged(time.Second, old)), keepFacts{}, false),
	Entry("prolongs it when another node changes",
		given(has(old, Healthy, nodeExcluded), has(older, Healthy, nodeExcluded), replaced, nodesChanged(time.Second, old)), keepFacts{}, true),
	Entry("waits longer when several nodes are not ready",
		given(has(old, Healthy, nodeNotReady), has(older, Healthy, nodeNotReady), replaced, nodesChanged(5*time.Second, older, old)), keepFacts{}, true),
	Entry("but only for 6 s",
		given(has(old, Healthy, nodeNotReady), has(older, Healthy, nodeNotReady), replaced, nodesChanged(6*time.Second, older, old)), keepFacts{}, false),
	Entry("gives the node of a last resort time to recover",
		given(has(old, Healthy, nodeNotReady, func(m *memberState) { m.keep.lastResort = true }), replaced, nodesChanged(29*time.Second, old)), keepFacts{}, true),
)

var _ = DescribeTable("planKeep, in a set with no room for a replacement,",
	func(extra fact, facts keepFacts, want ...Member) {
		Expect(keepOf(given(has(old, Healthy), has(older, Checking), wants(fresh), extra), facts).Members).To(Equal(want))
	},
	Entry("keeps the healthier half at our own cap", capOf(2), keepFacts{overCap: true}, old),
	Entry("keeps the healthier half at the remote's limit", refused(fresh, ErrFull, epoch), keepFacts{}, old),
	Entry("keeps all while a member drains", has(Member{ID: "10.0.1.1"}, Draining), keepFacts{overCap: true}, older, old),
)

var _ = DescribeTable("a wait for a replacement",
	func(waited time.Duration, awaited, reported Cause, recheck time.Duration) {
		p := keepOf(given(has(old, Healthy, keptFor(waited))), keepFacts{awaited: awaited})
		Expect(p.Cause).To(Equal(reported))
		Expect(p.recheckAt(epoch)).To(Equal(epoch.Add(recheck)))
		Expect(p.nextStates[old].since).To(Equal(ago(waited)))
	},
	Entry("is not reported at first", 2*time.Second, NotYetHealthy, Cause(""), 3*time.Second),
	Entry("is reported after 5 s", 5*time.Second, NotYetHealthy, NotYetHealthy, 5*time.Second),
	Entry("is looked at less often if it is for nodes", time.Minute, NodeState, NodeState, 15*time.Second),
	Entry("ends exactly at its timeout", 15*time.Minute-time.Second, NotYetHealthy, NotYetHealthy, time.Second),
	Entry("for a first pod is never reported, and ends after 10 s", time.Minute, NoPodYet, Cause(""), 10*time.Second),
)
