package targetgroup

import (
	"maps"
	"slices"

	"github.com/towtank/towtank/engine/internal/membership"
)

// The cloud answers ValidationError or InvalidTarget for a group or a target that is not there, and
// clean-up must get past those. But a read outranks such an answer: what it lists is still to be deregistered.

// listsOwnTargets reports whether the last read showed a target that is the binding's to deregister, and has not been.
func (m *memory) listsOwnTargets() bool {
	tracked := m.remote.tracked
	for member, state := range m.set.Known() {
		if state.Present() && (tracked == nil || tracked.ours.Has(member)) {
			return true
		}
	}
	return false
}

// stillListed returns the refusals that concern targets which the last read showed.
func (m *memory) stillListed(refused []membership.Refusal) []membership.Refusal {
	known := maps.Collect(m.set.Known())
	return slices.DeleteFunc(slices.Clone(refused), func(r membership.Refusal) bool { return !known[r.Member].Present() })
}
