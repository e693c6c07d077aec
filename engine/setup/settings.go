package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/eni"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/membership"
	"github.com/towtank/towtank/engine/neg"
	"github.com/towtank/towtank/engine/targetgroup"
)

// Settings configures the controllers.
type Settings struct {
	ClusterName string
	// Controllers names the controllers to run.
	Controllers []string
	// Namespace, if set, is the only one served. The host limits its cache to it.
	Namespace string
	// DryRun logs each change instead of making it, and declares no hooks.
	DryRun bool
	// LogChanges logs each change to the cloud. A simulation has its trace for that.
	LogChanges bool
	// MaxAttempts is the most tries of one cloud request within a pass.
	MaxAttempts int
	// ReplacementTimeout bounds the wait of a balancer's last serving members for a healthy replacement. With 0, there is none.
	ReplacementTimeout time.Duration
	// GatePoll is the time between reads of health while a pod's readiness gate is closed.
	GatePoll time.Duration
	// Throttle replaces the default pacing of each API that it mentions.
	Throttle []cloud.Rule
	// TargetGroup.VPCID is the cluster's VPC for all controllers.
	TargetGroup targetgroup.Options
	Lattice     lattice.Options
	ENI         eni.Options
	NEG         neg.Options
	Rules       targetgroup.RuleOptions
}

// Names lists the controllers that exist.
func Names() []string { return []string{targetgroup.Name, lattice.Name, neg.Name, eni.Name} }

// Defaults returns the settings that hold unless a flag says otherwise.
func Defaults() Settings {
	return Settings{
		MaxAttempts: 10, ReplacementTimeout: membership.DefaultReplacementTimeout, GatePoll: membership.DefaultGatePoll,
		TargetGroup: targetgroup.DefaultOptions(), Lattice: lattice.DefaultOptions(),
		ENI: eni.DefaultOptions(), NEG: neg.DefaultOptions(),
	}
}

// AddFlags binds the settings to flags, with their present values as defaults.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	tg := &s.TargetGroup
	flags.StringVar(&s.ClusterName, "cluster-name", s.ClusterName, "name of the Kubernetes cluster")
	flags.StringSliceVar(&s.Controllers, "controllers", s.Controllers, "controllers to run, of: "+strings.Join(Names(), ", "))
	flags.StringVar(&s.Namespace, "watch-namespace", s.Namespace, "serve only this namespace (default: all)")
	flags.BoolVar(&s.DryRun, "dry-run", s.DryRun, "log each change instead of making it; take no lease and serve no webhook")
	flags.DurationVar(&s.ReplacementTimeout, "replacement-timeout", s.ReplacementTimeout, "how long a balancer's last serving members stay for want of a healthy replacement; 0s removes them at once, as upstream does")
	flags.DurationVar(&s.GatePoll, "gate-poll-interval", s.GatePoll, "time between reads of health while a pod's readiness gate is closed, from 1s to 1m")
	flags.StringVar(&tg.VPCID, "aws-vpc-id", tg.VPCID, "the cluster's VPC, which lattice and eni need (default: each target group's own)")
	flags.StringVar(&tg.VPCID, "vpc-id", tg.VPCID, "the same as --aws-vpc-id")
	flags.IntVar(&s.MaxAttempts, "aws-max-retries", s.MaxAttempts, "most attempts of one request within a pass")
	flags.Var((*throttleFlag)(&s.Throttle), "aws-api-throttle", "pacing that replaces a service's default, as SERVICE:REGEX=RATE:BURST,...")
	flags.BoolVar(&tg.EndpointSlices, "enable-endpoint-slices", tg.EndpointSlices, "read EndpointSlices rather than Endpoints")
	flags.BoolVar(&tg.InjectGates, "enable-pod-readiness-gate-inject", tg.InjectGates, "add readiness gates to new pods in labelled namespaces")
	flags.Var(featureGates{"EndpointsFailOpen": &tg.FailOpen, "QuietRollouts": &tg.QuietRollouts}, "feature-gates", "features to switch, as NAME=true|false,...")
	flags.IntVar(&tg.MaxTargets, "max-targets-per-target-group", tg.MaxTargets, "register no more than this in a group, draining targets included (default: no limit)")
	flags.BoolVar(&s.Rules.Unmerged, "disable-restricted-sg-rules", s.Rules.Unmerged, "give each port its own security-group rule, rather than one range for each source group")
	flags.StringToStringVar(&s.Rules.GroupTags, "service-target-eni-security-group-tags", s.Rules.GroupTags, "tags, as `KEY=VALUE,...`, that pick the security group for the rules among an interface's several")
	flags.IntVar(&tg.Workers, "targetgroupbinding-max-concurrent-reconciles", tg.Workers, "bindings reconciled at once")
	flags.DurationVar(&tg.MaxBackoff, "targetgroupbinding-max-exponential-backoff-delay", tg.MaxBackoff, "longest wait before a retry; more than 2m counts as 2m")
	flags.DurationVar(&tg.IdlePoll, "targetgroupbinding-requeue-duration", tg.IdlePoll, "time between reads for gates whose targets are unused or unavailable")
	flags.DurationVar(&tg.DriftInterval, "sync-period", tg.DriftInterval, "most time between reads of a target group; more than 5m counts as 5m")

	l := &s.Lattice
	flags.StringVar(&l.AccountID, "aws-account-id", l.AccountID, "the account of the ManagedBy tag of Lattice resources, and whose roles share our request budget (default: that of the credentials)")
	flags.StringVar(&l.DefaultNetwork, "default-service-network", l.DefaultNetwork, "a Lattice service network to create at the start, and to join the VPC to")
	flags.BoolVar(&l.NetworkOverride, "enable-service-network-override", l.NetworkOverride, "make every Gateway stand for that network")
	flags.BoolVar(&l.NoTagIndex, "disable-tagging-service-api", l.NoTagIndex, "read tags from Lattice, not from the Resource Groups Tagging API")
	flags.BoolVar(&l.FollowSpec, "follow-gateway-api", l.FollowSpec, "heed ReferenceGrants, rule precedence, path segments and header case; false routes as upstream does")
	flags.BoolVar(&l.RegisterUnready, "register-unready-targets", l.RegisterUnready, "put pods into Lattice groups that have no health check before they are ready, as upstream does")
	flags.DurationVar(&l.Retention, "detached-service-retention", l.Retention, "how long the Lattice service of a route that no parent accepts is kept, off its networks")
	flags.IntVar(&l.Workers, "route-max-concurrent-reconciles", l.Workers, "routes of each kind reconciled at once")
	flags.Var((*secondsFlag)(&l.DriftInterval), "reconcile-default-resync-seconds", "most seconds between reads of a route's resources; 0, or more than 300, counts as 300")

	e := &s.ENI
	flags.BoolVar(&e.SweepOnly, "disable-controller", e.SweepOnly, "of eni, run only the sweep of stray interfaces")
	flags.BoolVar(&e.PrefixDelegation, "enable-windows-prefix-delegation", e.PrefixDelegation, "let the amazon-vpc-cni ConfigMap switch Windows nodes to prefixes")
	flags.StringToIntVar(&e.BranchLimits, "branch-limits", e.BranchLimits, "branch interfaces per instance type, beyond or in place of the built-in table, as `TYPE=COUNT,...`")
	flags.StringSliceVar(&e.Users, "controller-users", e.Users, "users who may set pods' interface annotations, besides upstream's; name the controller's own")
	flags.IntVar(&e.Workers, "node-mgr-workers", e.Workers, "nodes reconciled at once")
	flags.IntVar(&e.PageLimit, "page-limit", e.PageLimit, "most interfaces in one reply of EC2")
	flags.Var((*secondsFlag)(&e.HealthTimeout), "health-check-timeout", "seconds that all of the node manager's workers may stand still, beyond what their requests can take")

	s.addNEGFlags(flags)
}

// Validate reports the first setting that is out of range, by its flag's name.
func (s Settings) Validate() error {
	for _, name := range s.Controllers {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("controllers: there is no controller %q; choose from %s", name, strings.Join(Names(), ", "))
		}
	}
	switch tg := s.TargetGroup; {
	case s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0:
		return fmt.Errorf("watch-namespace must be the name of one namespace; this is %q", s.Namespace)
	case s.MaxAttempts < 0:
		return errors.New("aws-max-retries must not be negative")
	case s.ReplacementTimeout < 0:
		return errors.New("replacement-timeout must not be negative; 0s means no wait")
	case s.GatePoll < time.Second || s.GatePoll > time.Minute:
		return fmt.Errorf("gate-poll-interval must be from 1s to 1m; this is %s", s.GatePoll)
	case s.Lattice.Retention < 0:
		return errors.New("detached-service-retention must not be negative; 0s deletes a service at once")
	case tg.MaxTargets < 0:
		return errors.New("max-targets-per-target-group must not be negative; 0 means no limit")
	case tg.Workers < 1:
		return errors.New("targetgroupbinding-max-concurrent-reconciles must be at least 1")
	case tg.MaxBackoff < time.Second:
		return errors.New("targetgroupbinding-max-exponential-backoff-delay must be at least 1s")
	case tg.IdlePoll < time.Second:
		return errors.New("targetgroupbinding-requeue-duration must be at least 1s")
	case tg.DriftInterval < time.Second:
		return errors.New("sync-period must be at least 1s")
	}
	return cmp.Or(s.validateENI(), s.validateLattice(), s.validateNEG())
}

func (s Settings) validateLattice() error {
	switch l := s.Lattice; {
	case s.Namespace != "" && slices.Contains(s.Controllers, lattice.Name):
		return errors.New("watch-namespace cannot be used with the lattice controller, as routes name Gateways and Services of other namespaces; run that in a process of its own")
	case l.AccountID != "" && (len(l.AccountID) != 12 || strings.Trim(l.AccountID, "0123456789") != ""):
		return fmt.Errorf("aws-account-id must be 12 digits; this is %q", l.AccountID)
	case l.DefaultNetwork != "" && !lattice.ValidNetwork(l.DefaultNetwork):
		return fmt.Errorf("default-service-network must have 3 to 63 lower-case letters, digits and single inner hyphens; this is %q", l.DefaultNetwork)
	case l.NetworkOverride && l.DefaultNetwork == "":
		return errors.New("enable-service-network-override needs default-service-network")
	case l.Workers < 1:
		return errors.New("route-max-concurrent-reconciles must be at least 1")
	case l.DriftInterval != 0 && l.DriftInterval < time.Minute:
		return errors.New("reconcile-default-resync-seconds must be 0, or at least 60")
	}
	return nil
}

func (s Settings) validateENI() error {
	e := s.ENI
	for _, name := range slices.Sorted(maps.Keys(e.BranchLimits)) {
		if limit := e.BranchLimits[name]; !strings.Contains(name, ".") || limit < 0 || limit > eni.MaxVLAN {
			return fmt.Errorf("branch-limits needs an instance type and from 0 to %d branches, such as m5.large=9; this is %s=%d", eni.MaxVLAN, name, limit)
		}
	}
	switch {
	case s.Namespace != "" && slices.Contains(s.Controllers, eni.Name):
		return errors.New("watch-namespace cannot be used with the eni controller, which must see every pod of a node; run that in a process of its own")
	case e.Workers < 1:
		return errors.New("node-mgr-workers must be at least 1")
	case e.PageLimit < 5 || e.PageLimit > 1000:
		return errors.New("page-limit must be from 5 to 1000")
	}
	return nil
}
