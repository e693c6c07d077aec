package world

import (
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/setup"
)

// Reconfigure gives the controllers other settings, from their next start on.
func (w *World) Reconfigure(s setup.Settings) { w.nextSettings = &s }

// restartable builds the controllers anew at each start, from the settings that hold then.
func (w *World) restartable(controllers func(*World) engine.Factory) engine.Factory {
	return func(env engine.Env) []engine.Controller {
		w.startedAt = w.Kernel.Elapsed()
		if w.nextSettings != nil {
			w.Settings = *w.nextSettings
			w.nextSettings = nil
			w.reconfiguredAt = w.Kernel.Elapsed()
			w.reconfigurations++
		}
		w.Manager.Namespace = w.Settings.Namespace
		return controllers(w)(env)
	}
}

// Reconfigured returns how often the controllers have started with new settings, and when they last did.
func (w *World) Reconfigured() (times int64, last time.Duration) {
	return w.reconfigurations, w.reconfiguredAt
}

// StartedAt returns when the controllers last started.
func (w *World) StartedAt() time.Duration { return w.startedAt }
