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
	"github.com/towtank/towtank/engine/internal/registration"
)

// Name is the controller's name, and that of its queue of nodes.
const Name = "eni"

// UpstreamLease is the lease of the VPC resource controller.
const UpstreamLease = "kube-system/cp-vpc-resource-controller"

// Settings are the controller's own flags.
type Settings struct {
	// SweepOnly runs the sweep of stray interfaces, and nothing else.
	SweepOnly bool
	// PrefixDelegation lets the ConfigMap switch Windows nodes to prefixes.
	PrefixDelegation bool
	// BranchLimits adds to [ec2.BranchLimit], and wins over it.
	BranchLimits map[string]int
	// Users may set pods' annotations, besides upstream's accounts.
	Users []string

	Workers   int
	PageLimit int
	// HealthTimeout is how long all workers may stand still, beyond what their
	// requests can take, before the health check fails.
	HealthTimeout time.Duration
}

// Options are all of the settings that the controller reads.
type Options struct {
	registration.Common
	Settings
}

// SetDefaults implements [registration.Controller].
// The workers do the job of upstream's 10 for nodes and 30 for branches.
func (s *Settings) SetDefaults() {
	*s = Settings{Workers: 40, PageLimit: 1000, HealthTimeout: 28 * time.Second}
}

// AddFlags implements [registration.Controller].
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.SweepOnly, "disable-controller", s.SweepOnly, "of eni, run only the sweep of stray interfaces")
	flags.BoolVar(&s.PrefixDelegation, "enable-windows-prefix-delegation", s.PrefixDelegation, "let the amazon-vpc-cni ConfigMap switch Windows nodes to prefixes")
	flags.StringToIntVar(&s.BranchLimits, "branch-limits", s.BranchLimits, "branch interfaces per instance type, beyond or in place of the built-in table, as `TYPE=COUNT,...`")
	flags.StringSliceVar(&s.Users, "controller-users", s.Users, "users who may set pods' interface annotations, besides upstream's; name the controller's own")
	flags.IntVar(&s.Workers, "node-mgr-workers", s.Workers, "nodes reconciled at once")
	flags.IntVar(&s.PageLimit, "page-limit", s.PageLimit, "most interfaces in one reply of EC2")
	flags.Var((*registration.Seconds)(&s.HealthTimeout), "health-check-timeout", "seconds that all of the node manager's workers may stand still, beyond what their requests can take")
}

// Validate implements [registration.Controller].
func (s *Settings) Validate(common registration.Common) error {
	for _, name := range slices.Sorted(maps.Keys(s.BranchLimits)) {
		limit := s.BranchLimits[name]
		if !strings.Contains(name, ".") || limit < 0 || limit > MaxVLAN {
			return fmt.Errorf("branch-limits needs an instance type and from 0 to %d branches, such as m5.large=9; this is %s=%d", MaxVLAN, name, limit)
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
			"interfaces. On EKS, AWS runs that itself, and only --disable-controller is of use.",
		Example: "--disable-controller --cluster-name prod --vpc-id vpc-0123",
		API:     ec2.API,
		// It deletes interfaces only there.
		VPC: registration.Required,
	}
	if !s.SweepOnly { // The sweep is safe beside upstream.
		description.UpstreamLease = UpstreamLease
	}
	return description
}

// Declare implements [registration.Controller].
func (s *Settings) Declare(env engine.Env, common registration.Common, clients registration.Cloud) []engine.Controller {
	return declare(env, clients, Options{common, *s})
}
