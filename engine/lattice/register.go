package lattice

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/engine"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/registration"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
)

// Name is the controller's name.
const Name = queue.Routes

// UpstreamLease is the leader-election lease of the AWS Gateway API Controller ("upstream"), which this controller replaces.
const UpstreamLease = "amazon-vpc-lattice.io"

// Settings are the controller's own flags.
type Settings model.Settings

// SetDefaults implements [registration.Controller].
func (s *Settings) SetDefaults() {
	*s = Settings{FollowSpec: true, Retention: 24 * time.Hour, Workers: 1}
}

// AddFlags implements [registration.Controller].
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.DefaultNetwork, "default-service-network", s.DefaultNetwork, "a Lattice service network to create at the start, and to join the VPC to")
	flags.BoolVar(&s.NetworkOverride, "enable-service-network-override", s.NetworkOverride, "make every Gateway stand for that network")
	flags.BoolVar(&s.NoTagIndex, "disable-tagging-service-api", s.NoTagIndex, "read tags from Lattice, not from the Resource Groups Tagging API")
	flags.BoolVar(&s.FollowSpec, "follow-gateway-api", s.FollowSpec, "heed ReferenceGrants, rule precedence, path segments and header case; false routes as upstream does")
	flags.BoolVar(&s.RegisterUnready, "register-unready-targets", s.RegisterUnready, "put pods into Lattice groups that have no health check before they are ready, as upstream does")
	flags.DurationVar(&s.Retention, "detached-service-retention", s.Retention, "how long the Lattice service of a route that no parent accepts is kept, off its networks")
	flags.IntVar(&s.Workers, "route-max-concurrent-reconciles", s.Workers, "routes of each kind reconciled at once")
	flags.Var((*registration.Seconds)(&s.DriftInterval), "reconcile-default-resync-seconds", "most seconds between reads of a route's resources; 0, or more than 300, counts as 300")
}

// Validate implements [registration.Controller].
func (s *Settings) Validate(common registration.Common) error {
	switch {
	case common.Namespace != "" && common.Runs(Name):
		return errors.New("watch-namespace cannot be used with the lattice controller, as routes name Gateways and Services of other namespaces; run that in a process of its own")
	case s.Retention < 0:
		return errors.New("detached-service-retention must not be negative; 0s deletes a service at once")
	case s.DefaultNetwork != "" && !model.ValidNetwork(s.DefaultNetwork):
		return fmt.Errorf("default-service-network must have 3 to 63 lower-case letters, digits and single inner hyphens; this is %q", s.DefaultNetwork)
	case s.NetworkOverride && s.DefaultNetwork == "":
		return errors.New("enable-service-network-override needs default-service-network")
	case s.Workers < 1:
		return errors.New("route-max-concurrent-reconciles must be at least 1")
	case s.DriftInterval != 0 && s.DriftInterval < time.Minute:
		return errors.New("reconcile-default-resync-seconds must be 0, or at least 60")
	}
	return nil
}

// Describe implements [registration.Controller].
func (s *Settings) Describe() registration.Description {
	return registration.Description{
		Name: Name,
		Help: "serves Gateway API's routes on VPC Lattice. It also reads the variables of the\n" +
			"AWS Gateway API Controller, such as CLUSTER_NAME and CLUSTER_VPC_ID.",
		Example: "--cluster-name prod --vpc-id vpc-0123",
		API:     port.API,
		// Both go into the tag that marks what the controller owns.
		VPC:           registration.Required,
		Account:       registration.Required,
		UpstreamLease: UpstreamLease,
		Variables: map[string]registration.Variable{
			"REGION":                           {Flag: "aws-region"},
			"AWS_ACCOUNT_ID":                   {Flag: "aws-account-id"},
			"CLUSTER_VPC_ID":                   {Flag: "vpc-id"},
			"CLUSTER_NAME":                     {Flag: "cluster-name"},
			"DEFAULT_SERVICE_NETWORK":          {Flag: "default-service-network"},
			"ENABLE_SERVICE_NETWORK_OVERRIDE":  {Flag: "enable-service-network-override"},
			"DISABLE_TAGGING_SERVICE_API":      {Flag: "disable-tagging-service-api"},
			"ROUTE_MAX_CONCURRENT_RECONCILES":  {Flag: "route-max-concurrent-reconciles"},
			"RECONCILE_DEFAULT_RESYNC_SECONDS": {Flag: "reconcile-default-resync-seconds"},
			"WEBHOOK_ENABLED":                  {Flag: "enable-webhooks"},
			"LOG_LEVEL":                        {Flag: "log-level"},
			"LATTICE_ENDPOINT":                 {Flag: "aws-api-endpoints", Prefix: "vpc-lattice="},
		},
	}
}

// Declare implements [registration.Controller].
func (s *Settings) Declare(env engine.Env, common registration.Common, clients registration.Cloud) []engine.Controller {
	return declare(env, clients, model.Options{Common: common, Settings: model.Settings(*s)})
}
