// Package eni is the controller of nodes' network interfaces. It gives a Linux node a trunk
// interface, and its pods branch interfaces with security groups of their own. It gives
// Windows pods addresses, and deletes the interfaces that nothing uses any more.
//
// Everything that concerns one node is done under that node's key, so it is ordered and needs no lock.
// A reconcile takes a snapshot of the cluster (observe.go) and merges EC2's reads into the
// node's state (internal/state). Pure functions decide what to do (plan*.go), and apply*.go
// makes the calls, as tasks that are retried separately (tasks.go). docs/enis.md lists the rules.
package eni

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/eni/internal/config"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/leaks"
	"github.com/towtank/towtank/engine/eni/internal/policy"
	"github.com/towtank/towtank/engine/eni/internal/webhook"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/internal/registration"
)

// Name is the controller's name, and the name of its queue of nodes.
const Name = "eni"

// UpstreamLease is the lease of AWS's VPC resource controller ("upstream"), which this controller replaces.
const UpstreamLease = "kube-system/cp-vpc-resource-controller"

// Settings are the controller's own flags.
type Settings struct {
	// SweepOnly runs only the sweep, which deletes leaked interfaces.
	SweepOnly bool
	// PrefixDelegation lets the ConfigMap switch Windows nodes to prefixes.
	PrefixDelegation bool
	// BranchLimits adds instance types to [ec2.BranchLimit], or overrides it.
	BranchLimits map[string]int
	// Users lists the Kubernetes users, besides upstream's, whom the webhook allows to set pods' interface annotations.
	Users []string

	Workers   int
	PageLimit int
	// HealthTimeout is how long all workers may be stuck, on top of the time that their
	// EC2 requests can take, before the health check fails.
	HealthTimeout time.Duration
}

// SetDefaults implements [registration.Controller].
// The workers do the job of upstream's 10 for nodes and 30 for branches.
func (s *Settings) SetDefaults() {
	*s = Settings{Workers: 40, PageLimit: 1000, HealthTimeout: 28 * time.Second}
}

// AddFlags implements [registration.Controller].
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.SweepOnly, "disable-controller", s.SweepOnly, "in the eni controller, only delete leaked interfaces")
	flags.BoolVar(&s.PrefixDelegation, "enable-windows-prefix-delegation", s.PrefixDelegation, "let the amazon-vpc-cni ConfigMap switch Windows nodes to prefixes")
	flags.StringToIntVar(&s.BranchLimits, "branch-limits", s.BranchLimits, "branch interfaces per instance type, beyond or in place of the built-in table, as `TYPE=COUNT,...`")
	flags.StringSliceVar(&s.Users, "controller-users", s.Users, "users who may set pods' interface annotations, besides upstream's; include this controller's service account")
	flags.IntVar(&s.Workers, "node-mgr-workers", s.Workers, "nodes reconciled at once")
	flags.IntVar(&s.PageLimit, "page-limit", s.PageLimit, "most interfaces in one reply of EC2")
	flags.Var((*registration.Seconds)(&s.HealthTimeout), "health-check-timeout", "seconds that all of eni's workers may be stuck, on top of the time that their requests can take")
}

// Validate implements [registration.Controller].
func (s *Settings) Validate(common registration.Common) error {
	for _, name := range slices.Sorted(maps.Keys(s.BranchLimits)) {
		limit := s.BranchLimits[name]
		if !strings.Contains(name, ".") || limit < 0 || limit > maxVLAN {
			return fmt.Errorf("branch-limits needs an instance type and from 0 to %d branches, such as m5.large=9; this is %s=%d", maxVLAN, name, limit)
		}
	}
	switch {
	case common.Namespace != "" && common.Runs(Name):
		return errors.New("watch-namespace cannot be used with the eni controller, which must see every pod of a node; run that in a process of its own")
	case s.SweepOnly && common.RealCluster && !common.Runs(Name):
		return errors.New("disable-controller concerns only the eni controller; add that to --controllers, or drop the flag")
	case s.Workers < 1:
		return errors.New("node-mgr-workers must be at least 1")
	case s.PageLimit < 5 || s.PageLimit > 1000:
		return errors.New("page-limit must be from 5 to 1000")
	}
	return nil
}

// Describe implements [registration.Controller].
func (s *Settings) Describe() registration.Description {
	description := registration.Description{
		Name: Name,
		Help: "serves SecurityGroupPolicies and Windows nodes, and deletes leaked network\n" +
			"interfaces. EKS runs this controller for you, so there use it only with --disable-controller.",
		Example: "--disable-controller --cluster-name prod --vpc-id vpc-0123",
		API:     ec2.API,
		// The controller deletes interfaces only in that VPC.
		VPC: registration.Required,
	}
	if !s.SweepOnly { // The sweep is safe beside upstream.
		description.UpstreamLease = UpstreamLease
	}
	return description
}

// Declare implements [registration.Controller]. Unless only the sweep runs, the queue of nodes is first.
func (s *Settings) Declare(env engine.Env, common registration.Common, clients registration.Cloud) []engine.Controller {
	ec2Client := ec2client.New(env, clients, common, s.PageLimit)
	sweep := leaks.Sweep(env, ec2Client, s.SweepOnly, common.DryRun)
	if s.SweepOnly {
		return []engine.Controller{sweep}
	}
	nodes := newNodeReconciler(env, ec2Client, common, *s)
	return []engine.Controller{
		{
			Name: Name, Reconciler: reconciler.New(env, Name, nodes.reconcile), Workers: s.Workers, Health: nodes.health.check,
			// Keeps lists the fields that the informer cache must keep, and Hooks the admission webhooks.
			Watches: watches(env), Indexes: indexes(), Keeps: cachedFields(), Hooks: webhook.Hooks(env, s.Users),
		},
		{Name: resyncQueue, Reconciler: nodes.resyncer, Keeps: reconciler.KeepNothing()},
		config.Controller(env, nodes.events, Name, s.PrefixDelegation),
		policy.Validator(env.Client, nodes.events),
		policy.MissedPods(env, nodes.events), // Warns of pods that a policy selects but the webhook did not mutate.
		leaks.Orphans(env, ec2Client),        // Deletes the branches of instances that have no Node any more.
		sweep,
	}
}

func (s *Settings) branchLimit(instanceType string) int {
	limit, given := s.BranchLimits[instanceType]
	if !given {
		limit = ec2.BranchLimit(instanceType)
	}
	return min(limit, maxVLAN)
}
