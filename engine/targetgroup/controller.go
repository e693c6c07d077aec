// Package targetgroup is the TargetGroupBinding controller. It keeps an ELBv2
// target group's members equal to a Service's pods or the cluster's nodes, and
// reports their health to the pods' readiness gates.
//
// docs/target-groups.md lists its rules.
package targetgroup

import (
	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/targetgroup/internal/ingress"
)

// declare returns the bindings' queue, followed by those that keep their security-group rules.
func declare(env engine.Env, aws registration.Cloud, opts Options) []engine.Controller {
	board, ruleQueues := ingress.New(env, ingress.Cloud{Account: aws.Account, Interfaces: aws.EC2, SecurityGroups: aws.EC2}, ingress.Options{
		Bindings: Name, Cluster: opts.ClusterName, Namespace: opts.Namespace, VPCID: opts.VPCID, Unmerged: opts.UnmergedRules, Tags: opts.SecurityGroupTags,
		Workers: opts.Workers, DriftInterval: min(opts.DriftInterval, membership.MaxDriftInterval),
	})
	directory := newDirectory(env, aws, opts)
	r := newReconciler(env, directory, board, opts)
	hooks := newAdmission(env, directory, opts).hooks()
	if opts.InjectGates {
		hooks = append(hooks, injector{env.Client, directory.roles}.hook())
	}
	bindings := engine.Controller{
		Name:       Name,
		Reconciler: r.inTurns(),
		Workers:    opts.Workers,
		MaxBackoff: opts.MaxBackoff,
		Watches:    append(triggers{env}.watches(opts), r.kept.Watch()),
		Indexes:    indexes(opts),
		Keeps:      keeps(),
		Hooks:      hooks,
	}
	return append([]engine.Controller{bindings}, ruleQueues...)
}
