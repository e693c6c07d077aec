package membership

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// observed is what is known of a remote set, such as a target group: the last read, corrected by the writes made since.
type observed struct {
	members map[Member]*memberState
	// writes holds the changes that no read has shown yet.
	writes consistency.Writes[Member, Health]
	// inProgress holds the members that an [Operation] is changing. Their health is unknown, and they get no second operation.
	inProgress sets.Set[Member]
	// lateRequests tracks the unanswered requests that may still change the set.
	lateRequests consistency.LateRequests
	retries      retries
	gates        map[types.UID]*gateState
	wait         waitState

	// readAt is when the last read began, and readDue when the next is due even if nothing waits for it.
	readAt, readDue time.Time
	// readValid is false until the first read, and after a call that failed.
	readValid bool
	// readBeforeRemoving is set while the members to remove may be gone already.
	readBeforeRemoving bool
	// confirmedAbsent holds the members to add that the last read did not show.
	confirmedAbsent sets.Set[Member]
	// canDetectDrift is set if the result of every write since the last read is known.
	canDetectDrift bool
	// throttled is set if the last sync was throttled, and closed by [Set.Close].
	throttled, closed bool

	// These guard against address reuse, which plan_gate.go explains.
	// drainingAt is when each member was last known to be draining, and lostHealthAt
	// when it was found to have lost its health or begun to drain. Both expire.
	drainingAt, lostHealthAt map[Member]time.Time
	// staleReadAt is when a read last missed a write that was older than [consistency.UsualReadLag].
	staleReadAt time.Time
}

// A memberState is what is known of a member (a target) that the set has, or may have.
type memberState struct {
	Health
	// listedAt is when a read first showed the member.
	listedAt time.Time
	// seenWanted is set once the cache has shown the member as wanted. If it later
	// does not, the cache has seen it leave, and is not merely behind.
	seenWanted bool
	// drifted is set if someone else has added or removed the member between two reads.
	drifted bool
	// pod is the pod that the member was last wanted for, if that is known.
	pod PodRef
	// servingState and keep are for a member that is no longer wanted.
	servingState ServingState
	keep         keepState
}

func newObserved() *observed {
	return &observed{
		members:      map[Member]*memberState{},
		writes:       consistency.Writes[Member, Health]{},
		inProgress:   sets.New[Member](),
		retries:      retries{},
		gates:        map[types.UID]*gateState{},
		drainingAt:   map[Member]time.Time{},
		lostHealthAt: map[Member]time.Time{},
	}
}

// member returns a copy of a member's state, which is the zero value if the member is not known.
func (o *observed) member(m Member) memberState {
	if state := o.members[m]; state != nil {
		return *state
	}
	return memberState{}
}

func (o *observed) health(m Member) Health {
	if state := o.members[m]; state != nil && !o.inProgress.Has(m) {
		return state.Health
	}
	return Health{}
}

// getsRequests reports whether the balancer sends requests to a member.
func (o *observed) getsRequests(m Member) bool {
	state := o.health(m).State
	return state == Healthy || state == Unchecked
}

// recentlyLostHealth reports whether a lagging read could still show health that the member has since lost.
func (o *observed) recentlyLostHealth(m Member) bool { return !o.lostHealthAt[m].IsZero() }

// addressReused reports whether a lagging read could still show the member as it was before it was last removed.
func (o *observed) addressReused(m Member) bool { return !o.drainingAt[m].IsZero() }

// recordRead takes in a read that began at the given time. A recent write wins over a read that
// contradicts it. The result is when the first such write stops being recent, or the zero time.
func (o *observed) recordRead(listed map[Member]Health, at time.Time) (rereadAt time.Time) {
	for m, state := range o.members {
		if o.inProgress.Has(m) {
			continue
		}
		health, shown := listed[m]
		if write, pending := o.writes[m]; pending && health.State.Present() == write.Deleted {
			if write.MayBeMissing(at, consistency.UsualReadLag) {
				rereadAt = reconciler.Earlier(rereadAt, write.At.Add(consistency.UsualReadLag))
				continue
			}
			o.staleReadAt = at
		}
		delete(o.writes, m)
		// Any other member that drops out of the listing stays known,
		// so that it is still removed in the end if the read was wrong.
		if !shown && state.State == Draining {
			delete(o.members, m)
		} else {
			o.recordHealth(m, health, at)
		}
	}
	for m, health := range listed {
		if o.members[m] == nil && !o.inProgress.Has(m) {
			o.members[m] = &memberState{Health: health, drifted: o.canDetectDrift, listedAt: at}
			if health.State == Draining {
				o.lostHealthAt[m] = at
			}
		}
		if health.State == Draining {
			o.drainingAt[m] = at
		}
	}
	o.canDetectDrift = true
	maps.DeleteFunc(o.lostHealthAt, func(_ Member, when time.Time) bool { return at.Sub(when) > consistency.MaxReadLag })
	if at.Sub(o.staleReadAt) > consistency.ExtremeReadLag {
		o.staleReadAt = time.Time{}
		maps.DeleteFunc(o.drainingAt, func(_ Member, when time.Time) bool { return at.Sub(when) > consistency.ExtremeReadLag })
	}
	return rereadAt
}

// recordHealth takes in what a read shows of a known member.
func (o *observed) recordHealth(m Member, health Health, at time.Time) {
	state := o.members[m]
	if health.State != state.State && (state.State == Healthy || health.State == Draining) {
		o.lostHealthAt[m] = at
	}
	if o.canDetectDrift && health.State.Present() != state.State.Present() {
		state.drifted = true
	}
	if health.State.Present() {
		state.listedAt = reconciler.Earlier(state.listedAt, at)
	}
	state.seenWanted = state.seenWanted && health.State != Draining
	state.Health = health
}

// recordDesired marks the wanted members, and forgets the retries of changes that are no longer needed.
func (o *observed) recordDesired(desired desiredSet) {
	for _, w := range desired.Wanted {
		if state := o.members[w.Member]; state != nil {
			state.seenWanted = true
			state.pod = refOf(w.Pod)
			state.keep = keepState{lastResort: desired.LastResort}
		}
	}
	for m := range o.retries {
		state, known := o.members[m]
		toAdd := desired.wants(m) && (!known || !state.State.Present())
		toRemove := !desired.wants(m) && known && state.State != Draining
		if !toAdd && !toRemove && !o.inProgress.Has(m) || desired.wants(m) && desired.Postponed[m] {
			delete(o.retries, m)
		}
	}
	if desired.Foreign == nil {
		return
	}
	for m, state := range o.members {
		if !desired.claims(m) && state.State != Draining && desired.Foreign(m) {
			delete(o.retries, m)
			if state.State == Unlisted {
				delete(o.members, m)
			}
		}
	}
}

func (o *observed) recordAdded(m Member, health Health, now time.Time) {
	o.members[m] = &memberState{Health: health, seenWanted: true}
	o.writes.Put(m, health, now)
	delete(o.retries, m)
	delete(o.confirmedAbsent, m)
}

// recordMaybeAdded records an addition whose result is unknown.
func (o *observed) recordMaybeAdded(m Member) {
	o.members[m] = &memberState{seenWanted: true}
	delete(o.writes, m)
}

func (o *observed) recordRemoved(m Member, now time.Time) {
	o.members[m] = &memberState{Health: Health{State: Draining}}
	o.writes.Remove(m, now)
	o.drainingAt[m] = now
	o.lostHealthAt[m] = now
	delete(o.retries, m)
}
