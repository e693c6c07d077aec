// Package targetgroup holds what scenarios need to test the TargetGroupBinding controller:
// its kinds of cloud resource, scenario generators, faults and invariants.
package targetgroup

import (
	"github.com/towtank/towtank/scenarios/internal/domains/domain"
	"github.com/towtank/towtank/scenarios/internal/domains/targetgroup/invariants"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Domain returns the controller's test support: its invariants, the kinds of simulated resource that a scenario
// can apply or select, its generators of random scenarios, and its faults. Observe records what a run has exercised.
// A Position fixes the order among all controllers' entries, so that a seed always gives the same run.
func Domain() domain.Domain {
	return domain.Domain{
		Name:       "targetgroup",
		Invariants: invariants.Watch,
		Kinds:      []world.Kind{groupKind, targetKind, roleKind},
		Generators: []generate.Generator{
			{Name: "generated-target-groups", Position: 1, Write: generateGroups},
			{Name: "generated-rules", Position: 6, Write: generateRules},
			{Name: "generated-shared-groups", Position: 7, Write: generateSharedGroups},
		},
		Faults:             faults.Domain{OutsideChanges: outsideChanges},
		Observe:            observe,
		RunsInOneNamespace: true,
	}
}
