package membership

import (
	"slices"
	"time"

	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A change to all nodes reaches the controller one node at a time. If it acted on each at once:
//
//  1. The first nodes are tainted, or stop reporting. Their members (targets) are removed, as the other nodes' are healthy.
//  2. The last members are kept, and take all requests.
//  3. One node recovers. Its member is a healthy replacement, so the others are removed.
//  4. Those nodes recover too, and their members must pass their first checks again.
//
// So a member that is unwanted only because of its node's state has a grace period, even if another is healthy.

const (
	// nodeQuiet is how long the list of affected members must stay unchanged before one is removed. maxNodeGrace bounds that wait.
	nodeQuiet    = time.Second
	maxNodeGrace = 20 * time.Second
	// notReadyQuiet replaces nodeQuiet once several members' nodes are not ready. Kubernetes checks the nodes every 5 s,
	// and their last reports are up to 10 s apart, so it finds those that were cut off together in up to three rounds.
	notReadyQuiet = 6 * time.Second
	// recoveryGrace is for nodes that were cut off together, and are coming back. Each kubelet tries to report every 10 s.
	recoveryGrace = 30 * time.Second
)

// nodeChanges lists the members that would be removed because of their nodes' state.
type nodeChanges struct {
	members []Member
	// changedAt is when that list last changed.
	changedAt time.Time
	// notReady counts the members whose nodes are not ready.
	notReady int
}

// waitForGrace starts the grace periods of members that could otherwise be removed, and returns those whose period is running.
func (p *keepPlan) waitForGrace(s snapshot, removable []Member) (kept []Member) {
	members, _ := partition(removable, func(m Member) bool { return s.member(m).servingState.concernsNode() })
	slices.SortFunc(members, Member.Compare)
	if !slices.Equal(members, p.nextWait.nodes.members) {
		notReady, _ := partition(members, func(m Member) bool { return s.member(m).servingState == NodeNotReady })
		p.nextWait.nodes = nodeChanges{members: members, changedAt: s.startedAt, notReady: len(notReady)}
	}
	for _, m := range members {
		state := p.nextStates[m]
		state.graceSince = reconciler.Earlier(state.graceSince, s.startedAt)
		p.nextStates[m] = state
		if s.inGrace(m, state, p.nextWait.nodes) {
			kept = append(kept, m)
			p.graceEndsAt = reconciler.Earlier(p.graceEndsAt, s.graceEnd(m, state, p.nextWait.nodes))
		}
	}
	return kept
}

// inGrace reports whether a member's grace period is running, or has yet to begin. It goes by the
// start of the sync, so that a period cannot end after [mustRead] has skipped the read because of it.
func (s snapshot) inGrace(m Member, keep keepState, nodes nodeChanges) bool {
	return s.member(m).servingState.concernsNode() && (keep.graceSince.IsZero() || s.startedAt.Before(s.graceEnd(m, keep, nodes)))
}

func (s snapshot) graceEnd(m Member, keep keepState, nodes nodeChanges) time.Time {
	state := s.member(m)
	notReady := state.servingState == NodeNotReady
	quiet := nodeQuiet
	if notReady && nodes.notReady > 1 && s.getsRequests(m) {
		quiet = notReadyQuiet
	}
	end := reconciler.Earlier(nodes.changedAt.Add(quiet), keep.graceSince.Add(maxNodeGrace))
	// A new process has not seen what came before. It may itself have been cut off with the nodes.
	mayBeRecovering := notReady && (keep.lastResort || !state.seenWanted)
	if mayBeRecovering && (s.getsRequests(m) || state.FirstCheckPending) {
		end = keep.graceSince.Add(recoveryGrace)
	}
	timeout := reconciler.Earlier(keep.since, keep.graceSince).Add(s.opts.ReplacementTimeout)
	return reconciler.Earlier(end, timeout)
}
