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

// Domain declares the controller to scenarios.
func Domain() domain.Domain {
	return domain.Domain{
		Name:       "neg",
		Invariants: invariants.Watch,
		Kinds:      []world.Kind{negKind, endpointKind, backendServiceKind, zoneKind, projectKind},
		Generators: []generate.Generator{{Name: "generated-negs", Position: 5, Write: generateNEGs}},
		Faults: faults.Domain{
			OutsideChanges: []faults.Change{{Position: 2, Chosen: changeChosen, Insert: insertChange}},
			ErrorCodes:     map[string]func(*faults.Injector) string{"compute": errorCode},
		},
		Observe:  observe,
		Settings: settings{},
	}
}
