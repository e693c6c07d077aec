// Package eni has what scenarios need in order to test the ENI controller.
// Its simulated resources, such as NetworkInterface, are in package common, as other controllers depend on them too.
package eni

import (
	"github.com/towtank/towtank/scenarios/internal/domains/domain"
	"github.com/towtank/towtank/scenarios/internal/domains/eni/invariants"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
)

// Domain returns the controller's test support: its invariants, the kinds of simulated resource that a scenario
// can apply or select, its generators of random scenarios, and its faults. Observe records what a run has exercised.
// A Position fixes the order among all controllers' entries, so that a seed always gives the same run.
func Domain() domain.Domain {
	return domain.Domain{
		Name:       "eni",
		Invariants: invariants.Watch,
		Generators: []generate.Generator{
			{Name: "generated-trunks", Position: 3, Write: generateTrunks},
			{Name: "generated-windows", Position: 4, Write: generateWindows},
		},
		Faults: faults.Domain{
			// These are changes made behind the controller's back. Chosen says whether a run gets one, and Insert adds its steps.
			OutsideChanges: []faults.Change{{Position: 3, Chosen: changeChosen, Insert: insertChange}},
			ErrorCodes:     map[string]func(*faults.Injector) string{"ec2": errorCode},
		},
		Observe: observe,
	}
}
