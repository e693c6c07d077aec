package ingress

import (
	"maps"
	"slices"
)

// A situation is all that decides what to do about one group.
type situation struct {
	us party
	standing
	// used says that our bindings have had rules here, so upstream's may have been theirs.
	used bool
	// listed is what the group is believed to hold.
	listed map[rule]mark
	// wanted maps each rule that should be there to the needs that it serves.
	wanted map[rule][]rule
	// shields is all that the bindings whose targets are not known could need.
	shields []rule
}

// A plan is sorted.
type plan struct {
	authorize []rule
	// claim adds our name to rules that we need.
	claim  []entry
	retire []retirement
	// shielded lists the rules that stay only for a shield's sake.
	shielded []rule
	// contested says that we rely on a rule whose description another may rewrite.
	contested bool
}

type entry struct {
	rule
	mark mark
}

// A retirement ends our part in a rule.
type retirement struct {
	// entry has the new mark, unless the rule is to be revoked.
	entry
	revoke bool
	// heirs are the wanted rules that must be shown to exist first.
	heirs []rule
}

func (s situation) plan() plan {
	var p plan
	wanted, listed := sorted(s.wanted), sorted(s.listed)
	shields := resolveSources(s.shields, listed)
	for _, r := range listed {
		switch m := s.listed[r]; {
		case s.wanted[r] != nil:
			p.contested = p.contested || m.managed && !s.sole
			if s.mustClaim(m) {
				p.claim = append(p.claim, entry{r, m.with(s.us.name)})
			}
		case !s.ours(m):
		case slices.ContainsFunc(shields, r.overlaps):
			p.shielded = append(p.shielded, r)
		default:
			heirs := slices.DeleteFunc(slices.Clone(wanted), func(w rule) bool { return !slices.ContainsFunc(s.wanted[w], r.overlaps) })
			p.retire = append(p.retire, s.retirement(entry{r, m}, heirs))
		}
	}
	for _, w := range wanted {
		// After a restart the bindings come one by one. A rule for each step of the way would be churn.
		if _, there := s.listed[w]; !there && len(uncovered(s.wanted[w], p.shielded)) > 0 {
			p.authorize = append(p.authorize, w)
		}
	}
	return p
}

// mustClaim reports whether another controller might take a rule for spare. Our cluster's
// tag keeps them all from upstream's rules, so those can be adopted without a write.
func (s situation) mustClaim(m mark) bool {
	return m.managed && !m.has(s.us.name) && !m.has(many) && (!m.ownerless() || !s.tagged)
}

func (s situation) ours(m mark) bool {
	return s.us.named(m) || m.ownerless() && s.sole && (s.tagged || s.used)
}

// retirement revokes a rule at once only where nobody could be claiming it just now:
// EC2 has no conditional write.
func (s situation) retirement(e entry, heirs []rule) retirement {
	if s.sole || e.mark.releasedBy == s.us.name {
		return retirement{entry: e, revoke: true, heirs: heirs}
	}
	return retirement{entry: entry{e.rule, e.mark.without(s.us.name)}, heirs: heirs}
}

func uncovered(needs, by []rule) []rule {
	return slices.DeleteFunc(slices.Clone(needs), func(need rule) bool {
		return slices.ContainsFunc(by, func(r rule) bool { return r.covers(need) })
	})
}

// An access is how one need fares. It can be open and still have an error.
type access struct {
	open bool
	err  error
}

// judge blames a wanted rule's failure on the needs that are shut out by it or, if none is, on all.
func (s situation) judge(failure func(rule) error) map[rule]access {
	verdicts := map[rule]access{}
	listed := slices.Collect(maps.Keys(s.listed))
	for w, needs := range s.wanted {
		shut, err := uncovered(needs, listed), failure(w)
		for _, need := range needs {
			verdicts[need] = access{open: true}
			if len(shut) == 0 {
				verdicts[need] = access{open: true, err: err}
			}
		}
		for _, need := range shut {
			verdicts[need] = access{err: err}
		}
	}
	return verdicts
}
