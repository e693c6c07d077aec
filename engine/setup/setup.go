// Package setup holds the controllers' settings and puts the controllers
// together. The settings are flags, also in the `settings` of a simulator scenario.
package setup

import (
	"slices"
	"sync"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	latticeport "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/dryrun"
	"github.com/towtank/towtank/engine/internal/registration"
)

// Ports are the cloud clients, real or fake.
type Ports = registration.Ports

// Controllers returns the factory of the controllers that the settings name.
func Controllers(s Settings, ports Ports) engine.Factory {
	return func(env engine.Env) []engine.Controller {
		if s.Namespace != "" {
			env.Live = scopedReader{env.Live, s.Namespace}
		}
		account := cloud.NewAccount(env, s.pacing(), s.MaxAttempts)
		if s.RealCluster { // A simulation records the changes in its trace instead.
			account.Observe(func(c cloud.Change) { env.Log.Info(c.Action, "subject", c.Subject, "detail", c.Detail) })
		}
		if s.DryRun {
			var journal *dryrun.Journal
			env, journal = dryrun.Withhold(env)
			account.Withhold(journal.Note)
		}
		var all []engine.Controller
		for _, controller := range s.registered() {
			if s.Runs(controller.Describe().Name) {
				all = append(all, controller.Declare(env, s.Common, registration.Cloud{Account: account, Ports: ports})...)
			}
		}
		for i := range all {
			s.limitHooks(&all[i])
		}
		return all
	}
}

// limitHooks drops a controller's webhooks in a dry run, and limits them to the watched namespace.
func (s Settings) limitHooks(c *engine.Controller) {
	if s.DryRun {
		c.Hooks = nil
	}
	if s.Namespace != "" {
		for i := range c.Hooks {
			scopeHook(&c.Hooks[i], s.Namespace)
		}
	}
}

// dryRunShare divides the default rate limits in a dry run, which shares the
// account's API rate limits with the controller that does the work.
const dryRunShare = 5

// defaultPacing is shared, so that a simulation compiles its patterns once and not at every start.
//
//nolint:gochecknoglobals // It never changes.
var defaultPacing = sync.OnceValue(func() []cloud.Rule {
	return slices.Concat(elbv2.Pacing(), ec2.Pacing(), latticeport.Pacing(), compute.Pacing())
})

// pacing returns the user's rate limits, and the default limits of the APIs that the user does not mention.
func (s Settings) pacing() []cloud.Rule {
	defaults := slices.DeleteFunc(slices.Clone(defaultPacing()), func(standard cloud.Rule) bool {
		return slices.ContainsFunc(s.Throttle, func(r cloud.Rule) bool { return r.API == standard.API })
	})
	if s.DryRun {
		for i := range defaults {
			defaults[i].PerSecond /= dryRunShare
			defaults[i].Burst /= dryRunShare
		}
	}
	return append(defaults, s.Throttle...)
}
