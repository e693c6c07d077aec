package targetgroup

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/internal/registration"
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
	// FailOpen keeps targets on unreachable nodes when there are no others.
	FailOpen bool
	// QuietRollouts saves writes to pods and events, by not reporting what soon passes.
	QuietRollouts bool
	// MaxTargets, unless 0, stops registrations at that many in a group, draining ones included.
	MaxTargets int
	// UnmergedRules gives each port of a security-group source a rule of its own.
	UnmergedRules bool
	// SecurityGroupTags must be on the security group that gets the rules, if an interface has several.
	SecurityGroupTags map[string]string

	Workers    int
	MaxBackoff time.Duration
	// IdlePoll is the time between reads for gates whose targets are not being checked.
	IdlePoll time.Duration
	// DriftInterval is the most time between reads of a group.
	DriftInterval time.Duration
}

// Options are all of the settings that the controller reads.
type Options struct {
	registration.Common
	Settings
}

// SetDefaults implements [registration.Controller].
// The defaults are upstream's. The engine caps MaxBackoff and DriftInterval well below them.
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
	flags.Var(registration.FeatureGates{"EndpointsFailOpen": &s.FailOpen, "QuietRollouts": &s.QuietRollouts}, "feature-gates", "features to switch, as NAME=true|false,...")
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
		// Without the VPC, each target group's own is taken.
		VPC: registration.Optional,
		// Without the account, a role in it gets a request budget of its own.
		Account:            registration.Optional,
		UpstreamLease:      UpstreamLease,
		TakesUpstreamLease: true,
	}
}

// Declare implements [registration.Controller].
func (s *Settings) Declare(env engine.Env, common registration.Common, clients registration.Cloud) []engine.Controller {
	return declare(env, clients, Options{common, *s})
}
