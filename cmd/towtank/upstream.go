package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/backends/aws"
	"github.com/towtank/towtank/backends/gcp"
	"github.com/towtank/towtank/engine/lattice"
	"github.com/towtank/towtank/engine/neg"
)

// This file takes the settings of the AWS Gateway API Controller and of
// k8s-hybrid-neg-controller as those have them.

// negProbeAddress is k8s-hybrid-neg-controller's, and the default if neg runs alone.
const negProbeAddress = ":8081"

func normalizeFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	aliases := map[string]string{
		"metrics-bind-address": "metrics-bind-addr", "health-probe-bind-address": "health-probe-bind-addr", "leader-elect": "enable-leader-election",
	}
	return pflag.NormalizedName(cmp.Or(aliases[name], name))
}

// latticeVariables returns the flag for which each variable stands.
func latticeVariables() map[string]string {
	return map[string]string{
		"REGION": "aws-region", "AWS_ACCOUNT_ID": "aws-account-id", "CLUSTER_VPC_ID": "vpc-id", "CLUSTER_NAME": "cluster-name",
		"DEFAULT_SERVICE_NETWORK": "default-service-network", "ENABLE_SERVICE_NETWORK_OVERRIDE": "enable-service-network-override",
		"DISABLE_TAGGING_SERVICE_API": "disable-tagging-service-api", "ROUTE_MAX_CONCURRENT_RECONCILES": "route-max-concurrent-reconciles",
		"RECONCILE_DEFAULT_RESYNC_SECONDS": "reconcile-default-resync-seconds", "WEBHOOK_ENABLED": "enable-webhooks", "LOG_LEVEL": "log-level",
		"LATTICE_ENDPOINT": "aws-api-endpoints",
	}
}

// negVariables returns a twin for each of upstream's flags, and the endpoint's variable.
func negVariables() map[string]string {
	variables := map[string]string{gcp.EndpointVariable: "compute-endpoint"}
	for _, flag := range []string{
		"project-id", "network", "cluster-id", "zone-mapping", "neg-zones", "default-neg-zone", "exclude-system-namespaces",
		"reconcile-requeue-delay-seconds", "timeout-create-zonal-neg-seconds", "timeout-delete-zonal-neg-seconds",
		"timeout-sync-zonal-neg-seconds", "timeout-sync-service-endpoints-seconds", "metrics-bind-address", "health-probe-bind-address", "context",
	} {
		variables[strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))] = flag
	}
	return variables
}

// inheritVariables sets the flags that were not given from the variables of the controllers that run.
func inheritVariables(flags *pflag.FlagSet, controllers []string, getenv func(string) string) error {
	variables := map[string]string{}
	if slices.Contains(controllers, lattice.Name) {
		maps.Copy(variables, latticeVariables())
	}
	if slices.Contains(controllers, neg.Name) {
		maps.Copy(variables, negVariables())
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		flag, value := variables[name], getenv(name)
		if value == "" || isGiven(flags, flag) {
			continue
		} else if name == "LATTICE_ENDPOINT" {
			value = "vpc-lattice=" + value
		}
		if err := flags.Set(flag, value); err != nil {
			return fmt.Errorf("the variable %s, which stands for --%s: %w", name, flag, err)
		}
	}
	return nil
}

// isGiven reports whether the command line already says what a variable would say through a flag.
func isGiven(flags *pflag.FlagSet, flag string) bool {
	switch flag {
	case "vpc-id":
		return slices.ContainsFunc([]string{flag, "aws-vpc-id", "aws-vpc-tags"}, flags.Changed)
	case "aws-api-endpoints":
		endpoints, _ := flags.GetStringToString(flag) // The flag is of that type.
		return aws.Options{Endpoints: endpoints}.ReplacesLattice()
	default:
		return flags.Changed(flag)
	}
}
