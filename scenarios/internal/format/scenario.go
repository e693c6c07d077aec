// Package format is the scenario file format. Its types drive both the loader
// and the JSON Schema. Whatever can be found wrong without running a scenario is
// found here.
package format

import (
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/editable"
)

// What marks a document as a scenario.
const (
	APIVersion = editable.APIVersion
	Kind       = editable.Kind
)

// Limits on one scenario, far above real use.
const (
	// MaxItems bounds the manifests and records (non-Kubernetes items, such as target groups) that a scenario applies.
	MaxItems = 100_000
	// MaxContent bounds their total size, in [document.Node.Size].
	MaxContent = 128 << 20
	// MaxObjectSize is what the Kubernetes API server takes in one request.
	MaxObjectSize = 3 << 20
	// MaxReplicas bounds one Deployment or StatefulSet.
	MaxReplicas = 5000
)

// Duration is a span of time such as 30s.
type Duration = document.Duration

// A Scenario is a loaded and checked scenario. Running it does not change it.
type Scenario struct {
	APIVersion  string                    `json:"apiVersion" jsonschema:"required,enum=towtank/v1"`
	Kind        string                    `json:"kind" jsonschema:"required,enum=Scenario"`
	Name        string                    `json:"name,omitempty" jsonschema_description:"Default: the file's name."`
	Description string                    `json:"description,omitempty"`
	Seed        *uint64                   `json:"seed,omitempty" jsonschema_description:"Default 1."`
	Lenient     bool                      `json:"lenient,omitempty" jsonschema_description:"Only the invariants judge: expectations just wait, and steps that cannot be done are skipped."`
	Flags       map[string]*document.Node `json:"settings,omitempty" jsonschema_description:"The controllers' flags, without their dashes."`
	Steps       []Step                    `json:"steps" jsonschema:"required"`

	Settings setup.Settings `json:"-"`
	// Files lists the scenario's own file, and those that it applies.
	Files []string `json:"-"`
	// Notes tells the user what was skipped, or plays no part.
	Notes []string `json:"-"`
}
