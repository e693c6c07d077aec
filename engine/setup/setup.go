// Package setup holds the controllers' settings and puts the controllers
// together. The settings are flags, in a scenario's `settings` as anywhere else.
package setup

import (
	"slices"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/targetgroup"
)

// Ports are the cloud clients, real or fake.
type Ports struct {
	ELBv2 elbv2.Port
	EC2   ec2.VPCs
}

// Controllers returns the factory of the controllers that the settings name.
func Controllers(s Settings, ports Ports) engine.Factory {
	return func(env engine.Env) []engine.Controller {
		account := cloud.NewAccount(env, s.pacing(), s.MaxAttempts)
		var all []engine.Controller
		if slices.Contains(s.Controllers, targetgroup.Name) {
			all = append(all, targetgroup.New(env, targetgroup.Cloud{Account: account, ELBv2: ports.ELBv2, EC2: ports.EC2}, s.TargetGroup))
		}
		return all
	}
}

// pacing returns the user's rules, and the default ones of the other APIs.
func (s Settings) pacing() []cloud.Rule {
	defaults := slices.DeleteFunc(slices.Concat(elbv2.Pacing(), ec2.Pacing()), func(standard cloud.Rule) bool {
		return slices.ContainsFunc(s.Throttle, func(r cloud.Rule) bool { return r.API == standard.API })
	})
	return append(defaults, s.Throttle...)
}
