package securitygroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A resolver finds the security group of each of a binding's targets. Its work queue has one key for each binding.
type resolver struct {
	*groupFinder
	states reconciler.States[resolverState]
}

// A resolverState is what the resolver remembers of one binding.
type resolverState struct {
	uid types.UID
	// spec is the binding's spec.networking, as last submitted.
	spec *v1beta1.Networking
	// targets holds the desired targets, and those that have left but may still get requests.
	targets map[targetKey]*targetState
	// All desired targets are looked up again at resyncAt, and the inconclusive ones when retry is due.
	resyncAt time.Time
	retry    reconciler.Backoff

	// An unknown target is one on its way out that this process never saw as desired, so its group is not known.
	// accounted holds the leaving and draining targets that are known, or already counted in unknownUntil.
	accounted sets.Set[membership.Member]
	// unknownRegistered says that the last request had an unknown target that was still registered.
	unknownRegistered bool
	// Unknown targets may get requests on unknownPorts until unknownUntil.
	unknownUntil time.Time
	unknownPorts sets.Set[int32]
}

type targetState struct {
	Target
	// best is the result to act on, and last is the result of the latest lookup.
	best, last      lookupResult
	addedAt, leftAt time.Time
	// previousRules were dropped by edits of the spec. portClosedAt is when an edit last closed the target's port to all sources.
	previousRules []rule
	portClosedAt  time.Time
}

// A resolution says which rules one binding requests in which security groups.
type resolution struct {
	generation int64
	// groups lacks the targets that are still being looked up.
	groups map[targetKey]lookupResult
	rules  map[groupID]sets.Set[rule]
	// previousRules were requested by previous specs, and must not be revoked yet.
	previousRules []rule
	// complete says that the binding needs no other rules. groupRead is [Request.GroupRead].
	complete, groupRead bool
}

func (r *resolver) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	submitted := r.shared.submissionOf(key.NamespacedName)
	if submitted.spec == nil {
		r.states.Forget(key)
		return reconciler.Outcome{}, nil
	}
	s := r.states.Get(key)
	if s.uid != submitted.uid {
		*s = resolverState{uid: submitted.uid, targets: map[targetKey]*targetState{}, accounted: sets.New[membership.Member](), unknownPorts: sets.New[int32]()}
	}
	s.recordSpecEdit(submitted.spec, r.env.Clock.Now())
	r.lookUp(ctx, s, submitted.Desired)

	now := r.env.Clock.Now()
	inheritedUntil := r.shared.startedAt.Add(submitted.RetainFor)
	if submitted.Inherited && inheritedUntil.After(s.unknownUntil) {
		s.unknownUntil = inheritedUntil
	}
	allKnown := s.recordDepartures(submitted.Request, now)
	resolved := s.resolve(submitted, now)
	resolved.complete = resolved.complete && allKnown
	var next time.Time
	resolved.previousRules, next = s.previousRules(submitted, now)
	r.shared.setResolution(key.NamespacedName, submitted.uid, resolved)

	next = reconciler.Earlier(next, reconciler.Earlier(s.resyncAt, s.retry.RetryAt()))
	if s.unknownUntil.After(now) {
		next = reconciler.Earlier(next, s.unknownUntil)
	}
	for _, t := range s.targets {
		if !t.leftAt.IsZero() {
			next = reconciler.Earlier(next, t.leftAt.Add(submitted.RetainFor))
		}
	}
	var failure error
	for _, t := range submitted.Desired {
		failure = cmp.Or(failure, resolved.groups[t.key()].err)
		if err := s.targets[t.key()].last.err; !errors.Is(err, errNoInterface) {
			failure = cmp.Or(failure, err) // The target keeps the group that an earlier lookup found.
		}
	}
	return requeueAt(next, now, failure), nil
}

// lookUp finds the groups of new targets, and of the others when they are due.
func (r *resolver) lookUp(ctx context.Context, s *resolverState, desired []Target) {
	resync := !r.env.Clock.Now().Before(s.resyncAt)
	retry := s.retry.Due(r.env.Clock.Now())
	var due []*targetState
	var refs []InterfaceRef
	for _, target := range desired {
		t, known := s.targets[target.key()]
		if !known {
			t = &targetState{addedAt: r.env.Clock.Now()}
			s.targets[target.key()] = t
			s.retry.Reset()
		}
		t.Target = target
		if !known || resync || retry && t.last.inconclusive() {
			due = append(due, t)
			refs = append(refs, t.Interface)
		}
	}
	results := r.find(ctx, refs)
	for _, t := range due {
		t.last = results[t.Interface]
		// An inconclusive lookup does not replace a known group, unless it shows that the tags no longer pick one.
		_, ambiguous := errors.AsType[*ambiguousGroupError](t.last.err)
		if t.best.group == "" || !t.last.inconclusive() || ambiguous {
			t.best = lookupResult{group: cmp.Or(t.last.group, t.best.group), err: t.last.err}
		}
	}
	now := r.env.Clock.Now()
	if resync {
		s.resyncAt = now.Add(r.resyncDelay())
	}
	if !slices.ContainsFunc(desired, func(t Target) bool { return s.targets[t.key()].last.inconclusive() }) {
		s.retry.Reset()
	} else if len(due) > 0 {
		s.retry.AfterStaleCache(now)
	}
}

// recordDepartures notes when each target is deregistered, and forgets it once it needs no rules.
// It reports whether every target that may still get requests is known.
func (s *resolverState) recordDepartures(request Request, now time.Time) (allKnown bool) {
	desired := sets.New[targetKey]()
	for _, t := range request.Desired {
		desired.Insert(t.key())
	}
	leaving := sets.New(request.Leaving...)
	for key, t := range s.targets {
		s.accounted.Insert(key.member)
		switch {
		case desired.Has(key) || leaving.Has(key.member):
			t.leftAt = time.Time{}
		case t.leftAt.IsZero():
			t.leftAt = now
		case !now.Before(t.leftAt.Add(request.RetainFor)):
			delete(s.targets, key)
		}
	}
	// An unknown target needs its rules for as long after its deregistration as any other.
	if s.unknownRegistered || !s.accounted.HasAll(request.Draining...) {
		s.unknownUntil = now.Add(request.RetainFor)
	}
	s.unknownRegistered = !s.accounted.IsSuperset(leaving)
	allKnown = !s.unknownRegistered && !now.Before(s.unknownUntil)
	if allKnown {
		clear(s.unknownPorts)
	}
	for _, member := range slices.Concat(request.Leaving, request.Draining) {
		if !s.accounted.Has(member) {
			s.unknownPorts.Insert(member.Port)
		}
	}
	s.accounted = s.accounted.Intersection(leaving).Insert(request.Draining...)
	return allKnown
}

func (s *resolverState) resolve(submitted submission, now time.Time) resolution {
	resolved := resolution{
		generation: submitted.generation, complete: !submitted.Partial, groupRead: submitted.GroupRead,
		groups: map[targetKey]lookupResult{}, rules: map[groupID]sets.Set[rule]{},
	}
	for key, t := range s.targets {
		id := t.best.group
		rules, _ := requestedRules(submitted.spec, t.resolvePort)
		if id != "" && len(rules) > 0 {
			if resolved.rules[id] == nil {
				resolved.rules[id] = sets.New[rule]()
			}
			resolved.rules[id].Insert(rules...)
		}
		switch {
		case !t.leftAt.IsZero():
			resolved.complete = resolved.complete && id != "" // Otherwise its rules could be in any group.
		case t.best.err == nil:
			resolved.groups[key] = t.best
		case errors.Is(t.best.err, errNoInterface) && now.Sub(t.addedAt) < consistency.UsualReadLag:
			resolved.complete = false // EC2 may not show a new interface yet.
		default:
			resolved.complete = false
			resolved.groups[key] = lookupResult{err: fmt.Errorf("finding the security group of %s: %w", t.Name, t.best.err)}
		}
	}
	return resolved
}
