package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/backends/aws"
	"github.com/towtank/towtank/engine/setup"
)

// This file accepts the flags and environment variables of the controllers that towtank replaces, under their original names.

func normalizeFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	aliases := map[string]string{
		"metrics-bind-address": "metrics-bind-addr", "health-probe-bind-address": "health-probe-bind-addr", "leader-elect": "enable-leader-election",
	}
	return pflag.NormalizedName(cmp.Or(aliases[name], name))
}

// inheritVariables sets the flags that were not given from the environment variables of the enabled controllers.
func inheritVariables(flags *pflag.FlagSet, controllers []setup.Description, getenv func(string) string) error {
	for _, controller := range controllers {
		for _, name := range slices.Sorted(maps.Keys(controller.Variables)) {
			variable := controller.Variables[name]
			value := getenv(name)
			if value == "" || isGiven(flags, variable.Flag) {
				continue
			}
			if err := flags.Set(variable.Flag, variable.Prefix+value); err != nil {
				return fmt.Errorf("the variable %s, which stands for --%s: %w", name, variable.Flag, err)
			}
		}
	}
	return nil
}

// isGiven reports whether the command line already says what an environment variable would say.
func isGiven(flags *pflag.FlagSet, flag string) bool {
	switch flag {
	case "vpc-id":
		return slices.ContainsFunc([]string{flag, "aws-vpc-id", "aws-vpc-tags"}, flags.Changed)
	case "aws-api-endpoints":
		endpoints, _ := flags.GetStringToString(flag) // The flag is of that type.
		return aws.Options{Endpoints: endpoints}.OverridesLatticeEndpoint()
	default:
		return flags.Changed(flag)
	}
}
