// Package domains lists what each controller brings to scenarios: its kinds of record (simulated cloud resources), its invariants,
// its generators and its faults. To add a controller, write a package beside the others that returns
// a [domain.Domain], and add that to the list here.
package domains

import (
	"cmp"
	"slices"

	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/domains/common"
	"github.com/towtank/towtank/scenarios/internal/domains/domain"
	"github.com/towtank/towtank/scenarios/internal/domains/eni"
	"github.com/towtank/towtank/scenarios/internal/domains/lattice"
	"github.com/towtank/towtank/scenarios/internal/domains/neg"
	"github.com/towtank/towtank/scenarios/internal/domains/targetgroup"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// all is the one list of the domains. A test checks that it matches the list of the controllers in engine/setup.
var all = []domain.Domain{
	targetgroup.Domain(),
	lattice.Domain(),
	neg.Domain(),
	eni.Domain(),
}

// All returns the domains. The caller must not change the slice.
func All() []domain.Domain { return all }

// Kinds lists every kind of record, in the order of the schema and of messages.
func Kinds() []world.Kind {
	kinds := common.Infrastructure()
	for _, d := range all {
		kinds = append(kinds, d.Kinds...)
	}
	return append(kinds, common.Activity()...)
}

// KindNamed returns a kind of record, or nil.
func KindNamed(name string) world.Kind {
	for _, kind := range Kinds() {
		if kind.Name() == name {
			return kind
		}
	}
	return nil
}

// Generators lists the generators, in the order in which `towtank chaos` assigns seeds to them.
func Generators() (generators []generate.Generator) {
	for _, d := range all {
		generators = append(generators, d.Generators...)
	}
	slices.SortStableFunc(generators, func(a, b generate.Generator) int { return cmp.Compare(a.Position, b.Position) })
	return generators
}

// Invariants lists the functions that set up the domains' checks.
func Invariants() []check.Watch {
	return world.Map(all, func(d domain.Domain) check.Watch { return d.Invariants })
}

// Faults lists the domains' parts in fault injection.
func Faults() []faults.Domain {
	return world.Map(all, func(d domain.Domain) faults.Domain { return d.Faults })
}

// Settings lists the adapters of the domains that have one.
func Settings() (adapters []domain.Settings) {
	for _, d := range all {
		if d.Settings != nil {
			adapters = append(adapters, d.Settings)
		}
	}
	return adapters
}

// Observe has every domain observe a new world (a simulated cluster and cloud) that has controllers.
func Observe(w *world.World) {
	common.Observe(w)
	for _, d := range all {
		if d.Observe != nil {
			d.Observe(w)
		}
	}
}
