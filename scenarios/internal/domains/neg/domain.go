// Package neg holds what scenarios need to test the controller of hybrid network endpoint groups (NEGs):
// its kinds of cloud resource, scenario generators, faults and invariants.
package neg

import (
	"github.com/towtank/towtank/scenarios/internal/domains/domain"
	"github.com/towtank/towtank/scenarios/internal/domains/neg/invariants"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Domain returns the controller's test support: its invariants, the kinds of simulated resource that a scenario
// can apply or select, its generators of random scenarios, and its faults. Observe records what a run has exercised.
// A Position fixes the order among all controllers' entries, so that a seed always gives the same run.
func Domain() domain.Domain {
	return domain.Domain{
		Name:       "neg",
		Invariants: invariants.Watch,
		Kinds:      []world.Kind{negKind, endpointKind, backendServiceKind, zoneKind, projectKind},
		Generators: []generate.Generator{{Name: "generated-negs", Position: 5, Write: generateNEGs}},
		Faults: faults.Domain{
			// These are changes made behind the controller's back. Chosen says whether a run gets one, and Insert adds its steps.
			OutsideChanges: []faults.Change{{Position: 2, Chosen: changeChosen, Insert: insertChange}},
			ErrorCodes:     map[string]func(*faults.Injector) string{"compute": errorCode},
		},
		Observe:  observe,
		Settings: settings{},
	}
}
