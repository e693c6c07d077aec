package membership

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/utils/dump"
)

// The specs plan at epoch. old and older are members that were wanted, and fresh is one that is.
var (
	epoch = time.Unix(1e9, 0)
	old   = Member{ID: "10.0.1.7", Port: 8080}
	older = Member{ID: "10.0.1.6", Port: 8080}
	fresh = Member{ID: "10.0.1.8", Port: 8080}
)

func ago(d time.Duration) time.Time { return epoch.Add(-d) }

// A fact is one thing that holds in a snapshot.
type fact func(*snapshot)

// given returns a snapshot of an empty set that has just been read, changed by the facts.
func given(facts ...fact) snapshot {
	s := snapshot{observed: newObserved(), startedAt: epoch, now: epoch, opts: &Options{
		ReplacementTimeout: 15 * time.Minute, Gate: "gate", GatePoll: 2 * time.Second, IdlePoll: 15 * time.Second,
	}}
	s.readValid = true
	s.readAt = epoch
	s.readDue = epoch.Add(5 * time.Minute)
	for _, f := range facts {
		f(&s)
	}
	s.desired = newDesiredSet(s.desired.Desired)
	return s
}

// pure returns a planner's result, and fails if the planner has changed its snapshot.
func pure[T any](s snapshot, planner func(snapshot) T) T {
	GinkgoHelper()
	before := dump.ForHash(s)
	result := planner(s)
	Expect(dump.ForHash(s)).To(Equal(before), "the planner has changed its input")
	return result
}

func wants(members ...Member) fact {
	return func(s *snapshot) { s.desired.Wanted = append(s.desired.Wanted, asWanted(members...)...) }
}

// has lists a member that an earlier sync has seen wanted.
func has(m Member, state State, edits ...func(*memberState)) fact {
	return func(s *snapshot) {
		s.members[m] = &memberState{Health: Health{State: state}, seenWanted: true, listedAt: epoch, servingState: StillServing}
		for _, edit := range edits {
			edit(s.members[m])
		}
	}
}

func neverWanted(m *memberState)  { m.seenWanted = false }
func notChecked(m *memberState)   { m.FirstCheckPending = true }
func nodeNotReady(m *memberState) { m.servingState = NodeNotReady }
func nodeExcluded(m *memberState) { m.servingState = NodeExcluded }

func keptFor(d time.Duration) func(*memberState) {
	return func(m *memberState) { m.keep.since = ago(d) }
}

func listedFor(d time.Duration) func(*memberState) {
	return func(m *memberState) { m.listedAt = ago(d) }
}

func healthyIn(balancers ...string) func(*memberState) {
	return func(m *memberState) { m.HealthyIn = balancers }
}

func refused(m Member, err error, at time.Time) fact {
	return func(s *snapshot) { s.retries.backOff(m, 1, err, at) }
}

func inProgress(m Member) fact { return func(s *snapshot) { s.inProgress.Insert(m) } }
func capOf(limit int) fact     { return func(s *snapshot) { s.opts.MaxMembers = limit } }

func foreign(m Member) fact {
	return func(s *snapshot) { s.desired.Foreign = func(other Member) bool { return other == m } }
}

func justLostHealth(m Member) fact {
	return func(s *snapshot) { s.lostHealthAt[m] = ago(time.Second) }
}

func async(s *snapshot) { s.opts.Async = true }

func asWanted(members ...Member) (wanted []Wanted) {
	for _, m := range members {
		wanted = append(wanted, Wanted{Member: m})
	}
	return wanted
}

func numbered(n int) (wanted []Wanted) {
	for i := range n {
		wanted = append(wanted, Wanted{Member: Member{Port: int32(i)}, Zone: fmt.Sprint("zone-", i%2)})
	}
	return wanted
}
