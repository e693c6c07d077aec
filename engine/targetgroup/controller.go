// Package targetgroup is the TargetGroupBinding controller. It keeps an ELBv2
// target group's members equal to a Service's pods or the cluster's nodes, and
// reports their health to the pods' readiness gates.
//
// docs/target-groups.md lists its rules.
package targetgroup

import (
	"time"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/cloud/sts"
	"github.com/towtank/towtank/engine/membership"
	"github.com/towtank/towtank/engine/targetgroup/internal/ingress"
)

// Name is the controller's name.
const Name = "targetgroup"

// Options are the controller's settings.
type Options struct {
	// VPCID is the cluster's VPC. If empty, each group's own is taken for it.
	VPCID string
	// EndpointSlices reads EndpointSlices rather than Endpoints.
	EndpointSlices bool
	// InjectGates adds readiness gates to new pods.
	InjectGates bool
	// WebhooksOff says that nothing refuses an edit of a binding's immutable fields, so each binding gets a record of them.
	WebhooksOff bool
	// FailOpen keeps targets on unreachable nodes when there are no others.
	FailOpen bool
	// QuietRollouts saves writes to pods and events, by not reporting what soon passes.
	QuietRollouts bool
	// ReplacementTimeout is that of [membership.Options].
	ReplacementTimeout time.Duration
	// GatePoll is that of [membership.Options].
	GatePoll time.Duration
	// MaxTargets, unless 0, stops registrations at that many in a group, draining ones included.
	MaxTargets int
	// ClusterName names the sessions of roles, and the owner of security-group rules.
	ClusterName string
	// AccountID, if known, is the controller's own account. Roles in it share its request budget.
	AccountID string

	Workers    int
	MaxBackoff time.Duration
	// IdlePoll is the time between reads for gates whose targets are not being checked.
	IdlePoll time.Duration
	// DriftInterval is the most time between reads of a group.
	DriftInterval time.Duration
	// DryRun says that writes are withheld, so no repair and no gate is measured.
	DryRun bool
}

// DefaultOptions returns the defaults of the controller's flags, which are
// upstream's. The engine caps MaxBackoff and DriftInterval well below them.
func DefaultOptions() Options {
	return Options{
		EndpointSlices: true, InjectGates: true, FailOpen: true, ReplacementTimeout: membership.DefaultReplacementTimeout,
		Workers: 3, MaxBackoff: 1000 * time.Second,
		IdlePoll: 15 * time.Second, DriftInterval: 10 * time.Hour,
	}
}

// RuleOptions are the settings of the security-group rules that bindings ask for.
type RuleOptions struct {
	// Namespace, if set, is the only one served, so other controllers of the cluster may need rules too.
	Namespace string
	// Unmerged gives each port of a security-group source a rule of its own.
	Unmerged bool
	// GroupTags must be on the security group that gets the rules, if an interface has several.
	GroupTags map[string]string
}

// Cloud is the controller's access to AWS.
type Cloud struct {
	Account *cloud.Account
	ELBv2   elbv2.Port
	EC2     ec2.VPCs
	// STS may be nil. A binding with a role is then not served.
	STS sts.Port
	// Interfaces and SecurityGroups are for [NewWithRules].
	Interfaces     ec2.Interfaces
	SecurityGroups ec2.SecurityGroups
}

// New declares a controller that leaves security groups alone, and warns of each binding that asks for rules.
func New(env engine.Env, aws Cloud, opts Options) engine.Controller {
	return declare(env, aws, opts, nil)
}

// NewWithRules declares the controller, followed by those that keep its security-group rules.
func NewWithRules(env engine.Env, aws Cloud, opts Options, rules RuleOptions) []engine.Controller {
	board, helpers := ingress.New(env, ingress.Cloud{Account: aws.Account, Interfaces: aws.Interfaces, SecurityGroups: aws.SecurityGroups}, ingress.Options{
		Bindings: Name, Cluster: opts.ClusterName, Namespace: rules.Namespace, VPCID: opts.VPCID, Unmerged: rules.Unmerged, Tags: rules.GroupTags,
		Workers: opts.Workers, DriftInterval: min(opts.DriftInterval, membership.MaxDriftInterval),
	})
	return append([]engine.Controller{declare(env, aws, opts, board)}, helpers...)
}

func declare(env engine.Env, aws Cloud, opts Options, board *ingress.Board) engine.Controller {
	directory := newDirectory(env, aws, opts)
	r := newReconciler(env, directory, board, opts)
	hooks := newAdmission(env, directory, opts).hooks()
	if opts.InjectGates {
		hooks = append(hooks, injector{env.Client, directory.roles}.hook())
	}
	return engine.Controller{
		Name:       Name,
		Reconciler: r.inTurns(),
		Workers:    opts.Workers,
		MaxBackoff: opts.MaxBackoff,
		Watches:    append(triggers{env}.watches(opts), r.kept.Watch()),
		Indexes:    indexes(opts),
		Keeps:      keeps(),
		Hooks:      hooks,
	}
}
