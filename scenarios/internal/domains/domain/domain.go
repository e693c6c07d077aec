// Package domain is how a controller plugs into scenarios. Package domains lists the implementations.
package domain

import (
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/faults"
	"github.com/towtank/towtank/scenarios/internal/generate"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A Domain is all that scenarios know about one controller. Only Name and Invariants are required.
type Domain struct {
	// Name is the controller's, as in --controllers.
	Name string
	// Kinds are the kinds of cloud resource that it works with, as scenarios apply and select them.
	Kinds []world.Kind
	// Invariants sets up its checks in each new world (a simulated cluster and cloud).
	Invariants check.Watch
	// Generators write its random scenarios for a campaign (`towtank chaos`), and Faults adds faults that are specific to it.
	Generators []generate.Generator
	Faults     faults.Domain
	// Observe is called for each new world, whether or not the controller runs. It reports
	// what the controller does for a campaign's coverage, and for the comparison of outcomes.
	Observe func(*world.World)

	// RunsInOneNamespace says that the controller still runs by default in a scenario with watch-namespace.
	RunsInOneNamespace bool
	// Settings is needed only if the controller's defaults do not suit the simulated world.
	Settings Settings
}

// Settings adapts a controller's settings to the simulated world.
type Settings interface {
	// SetDefaults fills in the settings that a real controller would be given or would discover.
	SetDefaults(s *setup.Settings)
	// FlagSet is called after each flag that a scenario sets. given is the map in which the flag is written.
	FlagSet(s *setup.Settings, flag string, given *document.Node)
	// Validate refuses missing settings that [setup.Settings.Validate] leaves to discovery at start-up, since a simulation discovers nothing.
	Validate(s setup.Settings) error
}
