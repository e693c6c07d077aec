// Package targetgroup is the TargetGroupBinding controller. It keeps an ELBv2 target group's targets equal
// to a Service's pods or the cluster's nodes, and reports their health to the pods' readiness gates.
//
// docs/target-groups.md lists its rules.
package targetgroup

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/internal/initialsync"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/targetgroup/internal/bindings"
	"github.com/towtank/towtank/engine/targetgroup/internal/elb"
	"github.com/towtank/towtank/engine/targetgroup/internal/multicluster"
	"github.com/towtank/towtank/engine/targetgroup/internal/securitygroup"
	"github.com/towtank/towtank/engine/targetgroup/internal/selection"
	"github.com/towtank/towtank/engine/targetgroup/internal/webhook"
)

// Name is the controller's name.
const Name = "targetgroup"

// UpstreamLease is the lease of the AWS Load Balancer Controller.
const UpstreamLease = "aws-load-balancer-controller-leader"

// Settings are the controller's own flags.
type Settings struct {
	// EndpointSlices reads EndpointSlices rather than Endpoints.
	EndpointSlices bool
	// InjectGates adds readiness gates to new pods.
	InjectGates bool
	// FailOpen keeps targets on unreachable nodes when there are no other targets.
	FailOpen bool
	// MaxTargets, unless 0, stops registrations at that many in a group, draining ones included.
	MaxTargets int
	// UnmergedRules gives each port of a security-group source a rule of its own.
	UnmergedRules bool
	// SecurityGroupTags must be on the security group that gets the rules, if an interface has several.
	SecurityGroupTags map[string]string

	Workers    int
	MaxBackoff time.Duration
	// IdlePoll is the time between health polls for readiness gates whose targets are unused or unavailable.
	IdlePoll time.Duration
	// DriftInterval is the most time between reads of a group.
	DriftInterval time.Duration
}

// options are all of the settings that the controller reads.
type options struct {
	registration.Common
	Settings
}

// SetDefaults implements [registration.Controller].
// The defaults are those of the AWS Load Balancer Controller. The engine caps MaxBackoff and DriftInterval well below them.
func (s *Settings) SetDefaults() {
	*s = Settings{
		EndpointSlices: true, InjectGates: true, FailOpen: true,
		Workers: 3, MaxBackoff: 1000 * time.Second,
		IdlePoll: 15 * time.Second, DriftInterval: 10 * time.Hour,
	}
}

// AddFlags implements [registration.Controller].
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.EndpointSlices, "enable-endpoint-slices", s.EndpointSlices, "read EndpointSlices rather than Endpoints")
	flags.BoolVar(&s.InjectGates, "enable-pod-readiness-gate-inject", s.InjectGates, "add readiness gates to new pods in labelled namespaces")
	flags.Var(registration.FeatureGates{"EndpointsFailOpen": &s.FailOpen}, "feature-gates", "features to switch, as NAME=true|false,...")
	flags.IntVar(&s.MaxTargets, "max-targets-per-target-group", s.MaxTargets, "register no more than this in a group, draining targets included (default: no limit)")
	flags.BoolVar(&s.UnmergedRules, "disable-restricted-sg-rules", s.UnmergedRules, "give each port its own security-group rule, rather than one range for each source group")
	flags.StringToStringVar(&s.SecurityGroupTags, "service-target-eni-security-group-tags", s.SecurityGroupTags, "tags, as `KEY=VALUE,...`, that pick the security group for the rules among an interface's several")
	flags.IntVar(&s.Workers, "targetgroupbinding-max-concurrent-reconciles", s.Workers, "bindings reconciled at once")
	flags.DurationVar(&s.MaxBackoff, "targetgroupbinding-max-exponential-backoff-delay", s.MaxBackoff, "longest wait before a retry; more than 2m counts as 2m")
	flags.DurationVar(&s.IdlePoll, "targetgroupbinding-requeue-duration", s.IdlePoll, "time between reads for gates whose targets are unused or unavailable")
	flags.DurationVar(&s.DriftInterval, "sync-period", s.DriftInterval, "most time between reads of a target group; more than 5m counts as 5m")
}

// Validate implements [registration.Controller].
func (s *Settings) Validate(registration.Common) error {
	switch {
	case s.MaxTargets < 0:
		return errors.New("max-targets-per-target-group must not be negative; 0 means no limit")
	case s.Workers < 1:
		return errors.New("targetgroupbinding-max-concurrent-reconciles must be at least 1")
	case s.MaxBackoff < time.Second:
		return errors.New("targetgroupbinding-max-exponential-backoff-delay must be at least 1s")
	case s.IdlePoll < time.Second:
		return errors.New("targetgroupbinding-requeue-duration must be at least 1s")
	case s.DriftInterval < time.Second:
		return errors.New("sync-period must be at least 1s")
	}
	return nil
}

// Describe implements [registration.Controller].
func (s *Settings) Describe() registration.Description {
	return registration.Description{
		Name:    Name,
		Help:    "serves TargetGroupBindings, not Ingresses or LoadBalancer Services.",
		Example: "--cluster-name prod",
		API:     elbv2.API,
		// If the cluster's VPC is unknown, each target group's own VPC is used.
		VPC: registration.Optional,
		// If the controller's account is unknown, a role in that account gets a request budget of its own.
		Account:            registration.Optional,
		UpstreamLease:      UpstreamLease,
		TakesUpstreamLease: true,
	}
}

// Declare implements [registration.Controller].
// It returns the bindings' work queue, followed by the queues for security-group rules.
func (s *Settings) Declare(env engine.Env, common registration.Common, aws registration.Cloud) []engine.Controller {
	rules, ruleQueues := securitygroup.New(env, aws, securitygroup.Options{
		Common: common, BindingQueue: Name, Unmerged: s.UnmergedRules, Tags: s.SecurityGroupTags,
		Workers: s.Workers, DriftInterval: min(s.DriftInterval, membership.MaxDriftInterval),
	})
	source := membership.Source{Reader: env.Client, Cached: true, Legacy: !s.EndpointSlices}
	selector := selection.Selector{Source: source, FailOpen: s.FailOpen}
	r := &bindingReconciler{
		env: env, opts: options{common, *s}, events: env.Events("targetGroupBinding"), startedAt: env.Clock.Now(),
		elb: elb.NewClient(env, aws, common), selector: selector, rules: rules,
		multiCluster: &multicluster.Config{Env: env, Selector: selector, MaxTargets: s.MaxTargets, HandoverPoll: s.IdlePoll},
	}
	if !common.DryRun {
		r.metrics = membership.NewMetrics(env, Name)
	}
	queue := engine.Controller{
		Name: Name,
		Reconciler: initialsync.Wrap(env, initialsync.Config{
			Controller: Name, Workers: s.Workers, Read: elbv2.DescribeTargetHealth, Source: source, PodsCached: true,
			Keys:     func(ctx context.Context) []reconcile.Request { return r.listKeys(ctx) },
			Describe: r.describeForInitialSync,
		}, reconciler.New(env, Name, r.reconcile)),
		Workers:    s.Workers,
		MaxBackoff: s.MaxBackoff,
		Watches:    r.watches(),
		Indexes:    bindings.Indexes(),
		Keeps:      cachedFields(),
		Hooks:      webhook.ForBindings(env, r.elb, common.VPCID),
	}
	if s.EndpointSlices {
		queue.Indexes = append(queue.Indexes, membership.SliceIndex())
	}
	if s.InjectGates {
		queue.Hooks = append(queue.Hooks, webhook.ForPods(env.Client))
	}
	return append([]engine.Controller{queue}, ruleQueues...)
}
