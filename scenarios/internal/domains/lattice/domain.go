// Package lattice is the scenario side of the controller of VPC Lattice routes.
package lattice

import (
	"github.com/towtank/towtank/scenarios/internal/domains/domain"
	"github.com/towtank/towtank/scenarios/internal/domains/lattice/invariants"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Domain declares the controller to scenarios.
func Domain() domain.Domain {
	return domain.Domain{
		Name:       "lattice",
		Invariants: invariants.Watch,
		Kinds: []world.Kind{
			networkKind, vpcAssociationKind, subscriptionKind, serviceKind, listenerKind, ruleKind, groupKind, targetKind, timingKind, certificateKind,
		},
		Generators: []generate.Generator{{Name: "generated-routes", Position: 2, Write: generateRoutes}},
		Faults: faults.Domain{
			OutsideChanges: []faults.Change{{Position: 4, Chosen: changeChosen, Insert: insertChange}},
			ErrorCodes:     map[string]func(*faults.Injector) string{"lattice": errorCode},
		},
		Observe: observe,
	}
}
