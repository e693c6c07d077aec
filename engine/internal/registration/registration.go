// Package registration is how a controller describes itself to the rest of towtank.
//
// Each controller has a Settings type that implements [Controller], in its register.go.
// Package setup lists those types. Flags, help, leases and cloud clients all follow from that list.
package registration

import (
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/cloud/sts"
)

// A Controller is one controller's own settings.
type Controller interface {
	// SetDefaults gives each setting the value that holds unless a flag says otherwise.
	SetDefaults()
	// AddFlags binds the settings to flags, with their present values as defaults.
	AddFlags(flags *pflag.FlagSet)
	// Validate reports the first setting that is out of range. The message begins with its flag's name.
	// It is called whether or not the controller runs.
	Validate(common Common) error
	Describe() Description
	// Declare returns the controller's work queues and webhooks. It is called at every start.
	Declare(env engine.Env, common Common, cloud Cloud) []engine.Controller
}

// A Description is what `towtank controller` must know before it starts a controller.
type Description struct {
	// Name is the value for --controllers.
	Name string
	// Help continues a sentence that begins with the name. Example is flags for a first dry run.
	Help, Example string
	// API is the cloud API that the controller chiefly calls, or "" for none.
	// It decides whose credentials are needed, and one read of it at the start tests them.
	API cloud.API
	// VPC and Account say whether the controller uses [Common.VPCID] and [Common.AccountID].
	VPC, Account Need
	// UpstreamLease is the lease of the controller that this one replaces, as [NAMESPACE/]NAME.
	// Nothing is written while another process holds it.
	UpstreamLease string
	// TakesUpstreamLease makes that the default lease of the process, so that the replaced controller cannot lead while this one does.
	TakesUpstreamLease bool
	// ProbeAddress, if set, is the default address for health probes when the controller runs alone.
	ProbeAddress string
	// Variables are the environment variables that the replaced controller reads, by name.
	Variables map[string]Variable
}

// A Need says how much a controller depends on a setting.
type Need int

// The needs, from least to most.
const (
	Unused Need = iota
	Optional
	Required
)

// A Variable is an environment variable that stands for a flag.
type Variable struct {
	Flag string
	// Prefix goes before the variable's value.
	Prefix string
}

// Common holds the settings that all controllers share.
type Common struct {
	// Controllers names the controllers to run.
	Controllers []string
	ClusterName string
	// VPCID is the cluster's VPC, and AccountID the AWS account of the controllers' credentials.
	VPCID, AccountID string
	// Namespace, if set, is the only one served. The manager's cache is limited to it.
	Namespace string
	// DryRun logs each change instead of making it. Nothing that a write would cause is waited for or measured.
	DryRun bool
	// WebhooksOff says that the process serves no admission webhook.
	WebhooksOff bool
	// RealCluster is set by `towtank controller`, and not in a simulation.
	RealCluster bool
	// Version is towtank's version.
	Version string
	// ReplacementTimeout bounds how long a load balancer's last serving targets wait for a healthy replacement.
	// With 0, they do not wait.
	ReplacementTimeout time.Duration
	// GatePoll is the time between reads of health while a pod's readiness gate is closed.
	GatePoll time.Duration
}

// Runs reports whether the named controller is to run.
func (c Common) Runs(name string) bool { return slices.Contains(c.Controllers, name) }

// Ports are the cloud clients, real or fake.
type Ports struct {
	ELBv2        elbv2.Port
	EC2          ec2.Port
	STS          sts.Port
	Lattice      lattice.Port
	TagIndex     lattice.TagIndex
	Certificates lattice.Certificates
	Compute      compute.Port
}

// Cloud is a controller's access to the cloud. Account paces and retries the calls to the ports.
type Cloud struct {
	Account *cloud.Account
	Ports
}
