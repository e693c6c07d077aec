package check

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine/setup"
)

// settingsHistory follows the settings, which a scenario can change at a restart.
type settingsHistory struct {
	// versions is oldest first.
	versions []settingsVersion
	// changes counts the restarts that have brought new settings.
	changes   int64
	observers []func()
}

type settingsVersion struct {
	setup.Settings
	since time.Duration
}

// Settings returns the settings by which to check the controllers now. The caller must not change them.
// A request that was in flight at a restart is checked by the settings of the process that sent it.
func (c *Checker) Settings() *setup.Settings {
	versions := c.settings.versions
	i := len(versions) - 1
	for i > 0 && c.ByController() && c.Kernel.SentAt() < versions[i].since {
		i--
	}
	return &versions[i].Settings
}

// Runs reports whether the settings switch a controller on.
func (c *Checker) Runs(controller string) bool {
	return slices.Contains(c.Settings().Controllers, controller)
}

// InScope reports whether the flag --watch-namespace lets the controllers serve an object.
func (c *Checker) InScope(object client.Object) bool {
	only := c.Settings().Namespace
	return only == "" || object.GetNamespace() == "" || object.GetNamespace() == only
}

// ReconfiguredSince reports whether a restart has brought new settings after a time.
func (c *Checker) ReconfiguredSince(t time.Duration) bool {
	_, at := c.Reconfigured()
	return at > max(t, 0)
}

// OnSettingsChange has fn called after each restart that brings new settings.
func (c *Checker) OnSettingsChange(fn func()) {
	c.settings.observers = append(c.settings.observers, fn)
}

func (c *Checker) followSettings() {
	changes, at := c.Reconfigured()
	if changes == c.settings.changes {
		return
	}
	c.settings.changes = changes
	c.settings.versions = append(c.settings.versions, settingsVersion{c.World.Settings, at})
	for _, fn := range c.settings.observers {
		fn()
	}
}
