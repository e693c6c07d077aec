package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"
)

// This file takes the settings of the AWS Gateway API Controller as that has them.

func normalizeFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	aliases := map[string]string{
		"metrics-bind-address": "metrics-bind-addr", "health-probe-bind-address": "health-probe-bind-addr", "leader-elect": "enable-leader-election",
	}
	return pflag.NormalizedName(cmp.Or(aliases[name], name))
}

// inheritVariables sets the flags that were not given from the environment.
func inheritVariables(flags *pflag.FlagSet, getenv func(string) string) error {
	variables := map[string]string{
		"REGION": "aws-region", "AWS_ACCOUNT_ID": "aws-account-id", "CLUSTER_VPC_ID": "vpc-id", "CLUSTER_NAME": "cluster-name",
		"DEFAULT_SERVICE_NETWORK": "default-service-network", "ENABLE_SERVICE_NETWORK_OVERRIDE": "enable-service-network-override",
		"DISABLE_TAGGING_SERVICE_API": "disable-tagging-service-api", "ROUTE_MAX_CONCURRENT_RECONCILES": "route-max-concurrent-reconciles",
		"RECONCILE_DEFAULT_RESYNC_SECONDS": "reconcile-default-resync-seconds", "WEBHOOK_ENABLED": "enable-webhooks", "LOG_LEVEL": "log-level",
		"LATTICE_ENDPOINT": "aws-api-endpoints",
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		flag, value := variables[name], getenv(name)
		if value == "" || flags.Changed(flag) || flag == "vpc-id" && (flags.Changed("aws-vpc-id") || flags.Changed("aws-vpc-tags")) {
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
