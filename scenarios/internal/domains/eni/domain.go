// Package eni is the scenario side of the controller of nodes' network interfaces.
// Its simulated resources, such as NetworkInterface, are in package common, as other controllers depend on them too.
package eni

import (
	"github.com/towtank/towtank/scenarios/internal/domains/domain"
	"github.com/towtank/towtank/scenarios/internal/domains/eni/invariants"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
)

// Domain declares the controller to scenarios.
func Domain() domain.Domain {
	return domain.Domain{
		Name:       "eni",
		Invariants: invariants.Watch,
		Generators: []generate.Generator{
			{Name: "generated-trunks", Position: 3, Write: generateTrunks},
			{Name: "generated-windows", Position: 4, Write: generateWindows},
		},
		Faults: faults.Domain{
			OutsideChanges: []faults.Change{{Position: 3, Chosen: changeChosen, Insert: insertChange}},
			ErrorCodes:     map[string]func(*faults.Injector) string{"ec2": errorCode},
		},
		Observe: observe,
	}
}
