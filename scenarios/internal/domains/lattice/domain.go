// Package lattice has what scenarios need in order to test the VPC Lattice controller.
package lattice

import (
	"github.com/towtank/towtank/scenarios/internal/domains/domain"
	"github.com/towtank/towtank/scenarios/internal/domains/lattice/invariants"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// Domain returns the controller's test support: its invariants, the kinds of simulated resource that a scenario
// can apply or select, its generators of random scenarios, and its faults. Observe records what a run has exercised.
// A Position fixes the order among all controllers' entries, so that a seed always gives the same run.
func Domain() domain.Domain {
	return domain.Domain{
		Name:       "lattice",
		Invariants: invariants.Watch,
		Kinds: []world.Kind{
			networkKind, vpcAssociationKind, subscriptionKind, serviceKind, listenerKind, ruleKind, groupKind, targetKind, timingKind, certificateKind,
		},
		Generators: []generate.Generator{{Name: "generated-routes", Position: 2, Write: generateRoutes}},
		Faults: faults.Domain{
			// These are changes made behind the controller's back. Chosen says whether a run gets one, and Insert adds its steps.
			OutsideChanges: []faults.Change{{Position: 4, Chosen: changeChosen, Insert: insertChange}},
			ErrorCodes:     map[string]func(*faults.Injector) string{"lattice": errorCode},
		},
		Observe: observe,
	}
}
