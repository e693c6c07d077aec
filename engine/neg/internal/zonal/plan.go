package zonal

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

const (
	// immediately requeues a key behind the others that are ready.
	immediately = time.Millisecond
	// lateCreatePoll is the time between reads of a NEG whose creation may still take effect.
	lateCreatePoll = 5 * time.Second
	// newNEGPoll is how often an unwanted NEG looks whether its Service's new NEGs exist.
	newNEGPoll = time.Second
)

// ownership is the decision on which Service owns a NEG.
type ownership struct {
	owner types.NamespacedName
	// adopted means that the NEG's metadata does not prove the owner.
	adopted bool
	// removeRecord means that the NEG's entry in the ConfigMap of adoptions is obsolete.
	removeRecord bool
}

// planOwnership decides which Service owns a NEG. A recorded takeover outranks all else. After that come
// an owner that is known already, a Service that can adopt the NEG, and a recorded adoption.
// services are the Services that mention the NEG's name, and record is the NEG's entry in the ConfigMap, if any.
func planOwnership(c *model.Config, key model.Key, neg model.NEG, services []model.Service, record model.Adoption) ownership {
	if neg.Exists() && c.IsTakeoverOf(record, key.Name, neg.Metadata) {
		return ownership{owner: record.Owner, adopted: true}
	}
	recorded := record != model.Adoption{}
	decided := ownership{owner: neg.Owner, adopted: neg.Adopted}
	if neg.Exists() && !neg.Owned() {
		decided.owner, decided.adopted = adopter(c, key, neg.Metadata, services)
		if !decided.adopted && recorded && c.MayAdopt(record.Owner, key.Name, neg.Metadata) {
			decided = ownership{owner: record.Owner, adopted: true}
		}
	}
	decided.removeRecord = recorded && (record.IsTakeover() || !decided.adopted)
	return decided
}

// adopter returns the oldest Service whose annotations show that it owns a NEG whose metadata proves no owner.
func adopter(c *model.Config, key model.Key, metadata model.Metadata, services []model.Service) (types.NamespacedName, bool) {
	for _, s := range services {
		if (metadata.Undescribed() || s.Status.Lists(key)) && c.MayAdopt(s.Name(), key.Name, metadata) {
			return s.Name(), true
		}
	}
	return types.NamespacedName{}, false
}

// needsAdoptions reports whether a NEG's owner depends on the ConfigMap. It does not if only the apparent owner asks for
// the NEG: that Service would get it whatever is recorded, so its endpoints need not wait for the ConfigMap to be read.
func needsAdoptions(c *model.Config, key model.Key, neg model.NEG, services []model.Service) bool {
	if len(services) > 1 {
		return true
	}
	apparent := planOwnership(c, key, neg, services, model.Adoption{}).owner
	if apparent.Name == "" {
		return neg.Exists() && neg.Metadata.Adoptable()
	}
	return len(services) == 0 || services[0].Name() != apparent || services[0].Releases(key)
}

// A snapshot is all that the decision on one NEG depends on, once its owner is known.
type snapshot struct {
	now    time.Time
	config *model.Config
	key    model.Key
	neg    model.NEG
	// owner is the zero value if the NEG has no owner, or if that Service is gone.
	owner model.Service
	// services are the Services that mention the NEG's name, oldest first.
	services []model.Service
	// others has the NEGs of this name in all zones, and the NEGs that the owner wants.
	others model.NEGs

	// busy means that an attach or a detach is in progress. The rest is copied from [zonalNEG].
	busy, upToDate, emptying bool
	lateCreate               consistency.LateRequests
	backoff                  reconciler.Backoff
}

type actionKind string

const (
	// wait does nothing until the delay has passed.
	wait actionKind = "wait"
	// idle finds nothing to do, and so clears any failure.
	idle actionKind = "idle"
	// forget drops all state of a NEG that is of no more concern.
	forget    actionKind = "forget"
	createNEG actionKind = "create"
	// syncEndpoints makes the NEG's endpoints equal to its Service's.
	syncEndpoints actionKind = "sync"
	// takeOver gives the NEG to another Service of the namespace.
	takeOver actionKind = "take over"
	// handOver keeps a NEG serving after its zone is dropped from the settings, until the other zones' NEGs serve.
	handOver  actionKind = "hand over"
	emptyNEG  actionKind = "empty"
	deleteNEG actionKind = "delete"
)

// An action is what one reconcile does.
type action struct {
	kind actionKind
	// service is the Service for which it is done.
	service model.Service
	// delay is for [wait].
	delay time.Duration
}

func waitFor(delay time.Duration) action { return action{kind: wait, delay: max(delay, immediately)} }

// plan decides what to do with a NEG.
func plan(s snapshot) action {
	switch {
	case !s.neg.Exists():
		return planCreation(s)
	case s.owner.Wants(s.key):
		return action{kind: syncEndpoints, service: s.owner}
	case !s.neg.Owned() || s.owner.Keeps(s.key):
		return action{kind: idle} // A resync or an event tells when that changes.
	}
	if next, found := s.nextOwner(); found {
		return action{kind: takeOver, service: next}
	}
	zoneDropped := s.owner.AsksFor(s.key.Name) && len(s.owner.Zones) > 0
	if zoneDropped && !s.emptying && !s.config.DryRun {
		return action{kind: handOver, service: s.owner}
	}
	return planEmptying(s)
}

func planCreation(s snapshot) action {
	if s.neg.Phase == model.Creating {
		return waitFor(min(s.lateCreate.SettleDelay(s.now), lateCreatePoll))
	}
	service, found := s.choose(func(service model.Service) bool { return service.Wants(s.key) })
	switch {
	case len(s.services) == 0:
		return action{kind: forget}
	case !found:
		return action{kind: idle}
	case !service.HasFinalizer() && !s.config.DryRun:
		return waitFor(shared.BlockedPoll) // The event of the finalizer's write comes sooner.
	case !s.backoff.Due(s.now):
		return waitFor(s.backoff.RetryAt().Sub(s.now))
	default:
		return action{kind: createNEG, service: service}
	}
}

// planEmptying decides whether to empty a NEG that nobody wants, and that need not serve any longer.
func planEmptying(s snapshot) action {
	// The Service's new NEGs come first, unless they fail.
	newNEGsPending := slices.ContainsFunc(s.owner.WantedNEGs(), func(key model.Key) bool { return s.others[key].Pending() })
	switch {
	case newNEGsPending && !s.config.DryRun:
		return waitFor(newNEGPoll)
	case s.emptying && !s.busy && !s.backoff.Due(s.now):
		return waitFor(s.backoff.RetryAt().Sub(s.now))
	default:
		return action{kind: emptyNEG, service: s.owner}
	}
}

// planDeletion decides whether to delete a NEG, given the outcome of emptying it.
func planDeletion(s snapshot, emptied membership.Outcome) action {
	// Only the endpoints that Compute will never detach are deleted with their NEG.
	retrying := slices.ContainsFunc(emptied.Refused, func(r membership.Refusal) bool { return !errors.Is(r.Err, membership.ErrBadMember) })
	switch {
	case emptied.Unfinished || !s.upToDate:
		return waitFor(immediately)
	case s.busy || retrying:
		return waitFor(emptied.Recheck)
	case len(emptied.Removed) > 0 && !s.config.DryRun:
		return waitFor(immediately) // Draining takes long, so the next reconcile checks that the NEG is still unwanted.
	default:
		return action{kind: deleteNEG}
	}
}

// nextOwner returns the Service that is to take over the NEG, if there is one. A NEG in a
// dropped zone is taken over too, since it may still serve in place of the other zones' NEGs.
func (s snapshot) nextOwner() (model.Service, bool) {
	return s.choose(func(service model.Service) bool {
		name := service.Name()
		return s.owner.Releases(s.key) && name != s.neg.Owner && name.Namespace == s.neg.Owner.Namespace && service.AsksFor(s.key.Name)
	})
}

// choose returns the eligible Service that gets a NEG name which several Services want: the one that owns the name
// in another zone, or else has it in its status, or else is the oldest.
func (s snapshot) choose(eligible func(model.Service) bool) (model.Service, bool) {
	ownsInAnyZone := func(service model.Service) bool {
		return slices.ContainsFunc(model.InZones(s.config.Zones, s.key.Name), func(key model.Key) bool { return s.others[key].Owner == service.Name() })
	}
	hasInStatus := func(service model.Service) bool { return service.Status.HasName(s.key.Name) }
	for _, preferred := range []func(model.Service) bool{ownsInAnyZone, hasInStatus, eligible} {
		for _, service := range s.services {
			if eligible(service) && preferred(service) {
				return service, true
			}
		}
	}
	return model.Service{}, false
}
