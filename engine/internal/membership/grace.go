package membership

import (
	"slices"
	"time"

	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A change of all nodes arrives one node at a time. Were each judged as it comes:
//
//  1. The first nodes are tainted, or fall silent. The others' members are healthy, so theirs are removed.
//  2. The last ones are kept, and take all requests.
//  3. One node recovers. Its member is a healthy replacement, so the others are removed.
//  4. Those recover too, and must pass their first checks again.
//
// So a member that only its node's state speaks against has a grace period, even where another is healthy.

const (
	// nodeQuiet is how long no other member's node must have changed, and maxNodeGrace bounds the wait for that.
	nodeQuiet    = time.Second
	maxNodeGrace = 20 * time.Second
	// silenceQuiet takes its place once several members' nodes are silent. Kubernetes looks for silent nodes every 5 s,
	// and their last reports are up to 10 s apart, so it finds those that were cut off together in up to three rounds.
	silenceQuiet = 6 * time.Second
	// recoveryGrace is for nodes that were cut off together. Each kubelet tries to report every 10 s.
	recoveryGrace = 30 * time.Second
)

// nodeChanges follows the members that would be removed for their nodes' state.
type nodeChanges struct {
	members []Member
	// changedAt is when that list last changed.
	changedAt time.Time
	// silent counts the members whose nodes are not ready.
	silent int
}

// inGrace starts the grace periods of the members that could be removed now, and returns those whose period has not ended.
func (p *pass) inGrace(removable []Member) (held []Member) {
	members := slices.DeleteFunc(slices.Clone(removable), func(m Member) bool {
		e := p.ledger.entries[m]
		return e == nil || !e.standing.concernsNode()
	})
	slices.SortFunc(members, Member.Compare)
	if !slices.Equal(members, p.nodeChanges.members) {
		p.nodeChanges = nodeChanges{members: members, changedAt: p.began}
		for _, m := range members {
			if p.ledger.entries[m].standing == NodeNotReady {
				p.nodeChanges.silent++
			}
		}
	}
	for _, m := range members {
		e := p.ledger.entries[m]
		e.graceSince = reconciler.Earlier(e.graceSince, p.began)
		if p.hasGrace(m) {
			held = append(held, m)
			p.graceEndsAt = reconciler.Earlier(p.graceEndsAt, p.graceEnd(m))
		}
	}
	return held
}

// hasGrace reports whether a member's grace period is running, or has yet to begin.
func (p *pass) hasGrace(m Member) bool {
	e := p.ledger.entries[m]
	return e != nil && e.standing.concernsNode() && (e.graceSince.IsZero() || p.began.Before(p.graceEnd(m)))
}

func (p *pass) graceEnd(m Member) time.Time {
	e := p.ledger.entries[m]
	quiet := nodeQuiet
	if e.standing == NodeNotReady && p.nodeChanges.silent > 1 && p.isHealthy(m) {
		quiet = silenceQuiet
	}
	end := reconciler.Earlier(p.nodeChanges.changedAt.Add(quiet), e.graceSince.Add(maxNodeGrace))
	// A new process has not seen what came before. It may itself have been cut off with the nodes.
	mayBeRecovering := e.standing == NodeNotReady && (e.lastResort || !e.vouched)
	if mayBeRecovering && (p.isHealthy(m) || e.FirstCheckPending) {
		end = e.graceSince.Add(recoveryGrace)
	}
	timeout := reconciler.Earlier(e.keptSince, e.graceSince).Add(p.opts.ReplacementTimeout)
	return reconciler.Earlier(end, timeout)
}
