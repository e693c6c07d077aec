// Package setup holds the controllers' settings and puts the controllers
// together. The settings are flags, in a scenario's `settings` as anywhere else.
package setup

import (
	"cmp"
	"slices"
	"sync"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	latticeport "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/cloud/sts"
	"github.com/towtank/towtank/engine/eni"
	"github.com/towtank/towtank/engine/internal/dryrun"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/neg"
	"github.com/towtank/towtank/engine/targetgroup"
)

// Ports are the cloud clients, real or fake.
type Ports struct {
	ELBv2        elbv2.Port
	EC2          ec2.Port
	Lattice      latticeport.Port
	TagIndex     latticeport.TagIndex
	Certificates latticeport.Certificates
	Compute      compute.Port
	// Without these two, a binding that needs security-group rules, or a role, reports that it cannot have them.
	SecurityGroups ec2.SecurityGroups
	STS            sts.Port
}

// Controllers returns the factory of the controllers that the settings name.
func Controllers(s Settings, ports Ports) engine.Factory {
	return func(env engine.Env) []engine.Controller {
		if s.Namespace != "" {
			env.Live = scopedReader{env.Live, s.Namespace}
		}
		account := cloud.NewAccount(env, s.pacing(), s.MaxAttempts)
		if s.LogChanges {
			account.Observe(func(c cloud.Change) { env.Log.Info(c.Action, "subject", c.Subject, "detail", c.Detail) })
		}
		if s.DryRun {
			var journal *dryrun.Journal
			env, journal = dryrun.Withhold(env)
			account.Withhold(journal.Note)
		}
		all := s.declare(env, account, ports)
		for i := range all {
			s.limitHooks(&all[i])
		}
		return all
	}
}

func (s Settings) declare(env engine.Env, account *cloud.Account, ports Ports) []engine.Controller {
	var all []engine.Controller
	if slices.Contains(s.Controllers, targetgroup.Name) {
		all = s.declareTargetGroups(env, account, ports)
	}
	if slices.Contains(s.Controllers, lattice.Name) {
		s.Lattice.ClusterName, s.Lattice.VPCID, s.Lattice.DryRun = s.ClusterName, s.TargetGroup.VPCID, s.DryRun
		s.Lattice.ReplacementTimeout = s.ReplacementTimeout
		s.Lattice.GatePoll = s.GatePoll
		clients := lattice.Cloud{Account: account, Lattice: ports.Lattice, TagIndex: ports.TagIndex, Certificates: ports.Certificates}
		all = append(all, lattice.New(env, clients, s.Lattice)...)
	}
	if slices.Contains(s.Controllers, neg.Name) {
		s.NEG.Namespace, s.NEG.DryRun, s.NEG.ReplacementTimeout = s.Namespace, s.DryRun, s.ReplacementTimeout
		s.NEG.GatePoll = s.GatePoll
		all = append(all, neg.New(env, neg.Cloud{Account: account, Compute: ports.Compute}, s.NEG)...)
	}
	if slices.Contains(s.Controllers, eni.Name) {
		s.ENI.ClusterName, s.ENI.VPCID, s.ENI.DryRun = s.ClusterName, s.TargetGroup.VPCID, s.DryRun
		all = append(all, eni.New(env, eni.Cloud{Account: account, EC2: ports.EC2}, s.ENI)...)
	}
	return all
}

func (s Settings) declareTargetGroups(env engine.Env, account *cloud.Account, ports Ports) []engine.Controller {
	opts := s.TargetGroup
	opts.ClusterName, opts.AccountID, opts.DryRun = s.ClusterName, cmp.Or(opts.AccountID, s.Lattice.AccountID), s.DryRun
	opts.ReplacementTimeout = s.ReplacementTimeout
	opts.GatePoll = s.GatePoll
	clients := targetgroup.Cloud{
		Account: account, ELBv2: ports.ELBv2, EC2: ports.EC2, STS: ports.STS, Interfaces: ports.EC2, SecurityGroups: ports.SecurityGroups,
	}
	if ports.SecurityGroups == nil {
		return []engine.Controller{targetgroup.New(env, clients, opts)}
	}
	s.Rules.Namespace = s.Namespace
	return targetgroup.NewWithRules(env, clients, opts, s.Rules)
}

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

// dryRunShare divides the default pacing in a dry run, which shares the
// account's buckets with the controller that does the work.
const dryRunShare = 5

// defaultPacing is shared, so that a simulation compiles its patterns once and not at every start.
//
//nolint:gochecknoglobals // It never changes.
var defaultPacing = sync.OnceValue(func() []cloud.Rule {
	return slices.Concat(elbv2.Pacing(), ec2.Pacing(), latticeport.Pacing(), compute.Pacing())
})

// pacing returns the user's rules, and the default ones of the other APIs.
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
