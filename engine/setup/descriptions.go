package setup

import (
	"slices"

	"github.com/towtank/towtank/engine/internal/registration"
)

// A Description is what `towtank controller` must know about a controller before it starts it.
type Description = registration.Description

// How much a controller depends on the VPC or the account.
const (
	Unused   = registration.Unused
	Required = registration.Required
)

// Names lists the controllers that exist.
func Names() []string {
	var names []string
	for _, description := range Defaults().Descriptions() {
		names = append(names, description.Name)
	}
	return names
}

// Descriptions describes the controllers that exist.
func (s Settings) Descriptions() []Description {
	var all []Description
	for _, controller := range s.registered() {
		all = append(all, controller.Describe())
	}
	return all
}

// Running describes the controllers that are to run.
func (s Settings) Running() []Description {
	return slices.DeleteFunc(s.Descriptions(), func(d Description) bool { return !s.Runs(d.Name) })
}
