package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/eni"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/neg"
	"github.com/towtank/towtank/engine/targetgroup"
)

// Settings configures the controllers.
type Settings struct {
	registration.Common
	// MaxAttempts is the most tries of one cloud request within a reconcile.
	MaxAttempts int
	// Throttle replaces the default client-side rate limits of each API that it mentions.
	Throttle []cloud.Rule

	TargetGroup targetgroup.Settings
	Lattice     lattice.Settings
	NEG         neg.Settings
	ENI         eni.Settings
}

// registered is the one list of the controllers, in the order in which they start.
func (s *Settings) registered() []registration.Controller {
	return []registration.Controller{&s.TargetGroup, &s.Lattice, &s.NEG, &s.ENI}
}

// Defaults returns the settings that hold unless a flag says otherwise.
func Defaults() Settings {
	s := Settings{MaxAttempts: 10}
	s.Version = "dev"
	s.ReplacementTimeout = membership.DefaultReplacementTimeout
	s.GatePoll = membership.DefaultGatePoll
	for _, controller := range s.registered() {
		controller.SetDefaults()
	}
	return s
}

// AddFlags binds the settings to flags, with their present values as defaults.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.ClusterName, "cluster-name", s.ClusterName, "name of the Kubernetes cluster")
	flags.StringSliceVar(&s.Controllers, "controllers", s.Controllers, "controllers to run, of: "+strings.Join(Names(), ", "))
	flags.StringVar(&s.Namespace, "watch-namespace", s.Namespace, "serve only this namespace (default: all)")
	flags.BoolVar(&s.DryRun, "dry-run", s.DryRun, "log each change instead of making it; take no lease and serve no webhook")
	flags.DurationVar(&s.ReplacementTimeout, "replacement-timeout", s.ReplacementTimeout, "how long a balancer's last serving members stay for want of a healthy replacement; 0s removes them at once, as upstream does")
	flags.DurationVar(&s.GatePoll, "gate-poll-interval", s.GatePoll, "time between reads of health while a pod's readiness gate is closed, from 1s to 1m")
	flags.StringVar(&s.VPCID, "aws-vpc-id", s.VPCID, "the cluster's VPC, which lattice and eni need (default: each target group's own)")
	flags.StringVar(&s.VPCID, "vpc-id", s.VPCID, "the same as --aws-vpc-id")
	flags.IntVar(&s.MaxAttempts, "aws-max-retries", s.MaxAttempts, "most attempts of one request within a pass")
	flags.Var((*throttleFlag)(&s.Throttle), "aws-api-throttle", "pacing that replaces a service's default, as SERVICE:REGEX=RATE:BURST,...")
	flags.StringVar(&s.AccountID, "aws-account-id", s.AccountID, "the account of the ManagedBy tag of Lattice resources, and whose roles share our request budget (default: that of the credentials)")
	for _, controller := range s.registered() {
		controller.AddFlags(flags)
	}
}

// Validate reports the first setting that is out of range, by its flag's name.
func (s Settings) Validate() error {
	for _, name := range s.Controllers {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("controllers: there is no controller %q; choose from %s", name, strings.Join(Names(), ", "))
		}
	}
	switch {
	case s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0:
		return fmt.Errorf("watch-namespace must be the name of one namespace; this is %q", s.Namespace)
	case s.MaxAttempts < 0:
		return errors.New("aws-max-retries must not be negative")
	case s.ReplacementTimeout < 0:
		return errors.New("replacement-timeout must not be negative; 0s means no wait")
	case s.GatePoll < time.Second || s.GatePoll > time.Minute:
		return fmt.Errorf("gate-poll-interval must be from 1s to 1m; this is %s", s.GatePoll)
	case s.AccountID != "" && (len(s.AccountID) != 12 || strings.Trim(s.AccountID, "0123456789") != ""):
		return fmt.Errorf("aws-account-id must be 12 digits; this is %q", s.AccountID)
	}
	for _, controller := range s.registered() {
		if err := controller.Validate(s.Common); err != nil {
			return err
		}
	}
	return nil
}
