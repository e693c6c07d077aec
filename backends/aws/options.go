package aws

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/backends/internal/fence"
)

// The services' names in Options.Endpoints.
const (
	elbv2Service   = "elasticloadbalancing"
	ec2Service     = "ec2"
	latticeService = "vpc-lattice"
	taggingService = "tagging"
	acmService     = "acm"
	stsService     = "sts"
)

var services = []string{elbv2Service, ec2Service, latticeService, taggingService, acmService, stsService}

// serviceIDs maps the SDK's names of the services, which are accepted too.
var serviceIDs = map[string]string{"Elastic Load Balancing v2": elbv2Service, "elbv2": elbv2Service, "EC2": ec2Service, "VPC Lattice": latticeService, "lattice": latticeService}

// Options configures the clients, beyond the SDK's own variables and files.
type Options struct {
	Region string
	// Endpoints replaces the URLs of services, by their names.
	Endpoints map[string]string
	// VPCTags are the tags by which [Account.FindVPC] finds the cluster's VPC.
	VPCTags map[string]string
	// Permit, if set, is checked just before each write is sent.
	Permit fence.Permit
}

// AddFlags binds the options to flags, with their present values as defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Region, "aws-region", o.Region, "the region (default: the SDK's settings, or the instance's metadata)")
	flags.StringToStringVar(&o.Endpoints, "aws-api-endpoints", o.Endpoints, "URLs that replace those of "+strings.Join(services, ", ")+", as `SERVICE=URL,...`")
	flags.StringToStringVar(&o.VPCTags, "aws-vpc-tags", o.VPCTags, "find the cluster's VPC by its tags, as `KEY=VALUE,...`, unless --aws-vpc-id names it")
}

// Validate reports the first option that is out of range, by its flag's name.
func (o Options) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(o.Endpoints)) {
		if !slices.Contains(services, name) && serviceIDs[name] == "" {
			return fmt.Errorf("aws-api-endpoints: towtank calls no service %q; choose from %s", name, strings.Join(services, ", "))
		}
		u, err := url.Parse(o.Endpoints[name])
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return fmt.Errorf("aws-api-endpoints: %s needs a URL that begins with https:// or http://; this is %q", name, o.Endpoints[name])
		}
	}
	return nil
}

// OverridesLatticeEndpoint reports whether Endpoints has a URL for VPC Lattice, under any of its names.
func (o Options) OverridesLatticeEndpoint() bool { return o.endpoint(latticeService) != nil }

// endpoint returns nil unless the service's URL is replaced.
func (o Options) endpoint(service string) *string {
	for _, name := range slices.Sorted(maps.Keys(o.Endpoints)) {
		if name == service || serviceIDs[name] == service {
			return new(o.Endpoints[name])
		}
	}
	return nil
}
