package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/towtank/towtank/backends/aws"
	"github.com/towtank/towtank/backends/gcp"
	"github.com/towtank/towtank/backends/kube"
	"github.com/towtank/towtank/backends/logging"
	"github.com/towtank/towtank/engine/setup"
)

type controllerFlags struct {
	settings setup.Settings
	cluster  kube.Options
	aws      aws.Options
	google   gcp.Options
	log      logging.Options
}

func newControllerCommand() *cobra.Command {
	f := controllerFlags{settings: setup.Defaults(), cluster: kube.DefaultOptions(), log: logging.DefaultOptions()}
	cmd := &cobra.Command{
		Use:   "controller --controllers NAMES",
		Short: "Run controllers against a real cluster and cloud",
		Long: "Run controllers against a real cluster and cloud. Begin with --dry-run. Nothing is written\n" +
			"while a controller that is replaced holds its lease.\n\n" +
			describeControllers() + "\n" +
			"A controller that calls AWS needs --cluster-name and AWS credentials. One that calls Google Cloud needs Google's.",
		Example: controllerExamples(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("controller takes only flags, not %q; a switch is written --NAME=false, and a list A,B", args[0])
			}
			if err := inheritVariables(cmd.Flags(), f.settings.Running(), os.Getenv); err != nil {
				return err
			}
			f.chooseLeases(cmd.Flags())
			f.chooseProbeAddress(cmd.Flags())
			f.settings.WebhooksOff = !f.cluster.Webhooks
			f.settings.RealCluster = true
			f.settings.Version = currentVersion()
			if err := f.validate(); err != nil {
				return fmt.Errorf("--%w; see `%s --help`", err, cmd.CommandPath())
			}
			log := logging.New(cmd.ErrOrStderr(), f.log)
			runtimelog.SetLogger(log)
			klog.SetLogger(log)
			slog.SetDefault(slog.New(logr.ToSlogHandler(log)))
			if err := f.run(cmd.Context(), log); err != nil && cmd.Context().Err() == nil {
				return failed{strings.Join(strings.Fields(err.Error()), " ")}
			}
			return nil
		},
	}
	f.settings.AddFlags(cmd.Flags())
	f.cluster.AddFlags(cmd.Flags())
	f.aws.AddFlags(cmd.Flags())
	f.google.AddFlags(cmd.Flags())
	f.log.AddFlags(cmd.Flags())
	cmd.Flags().SetNormalizeFunc(normalizeFlag)
	_ = cmd.RegisterFlagCompletionFunc("controllers", cobra.FixedCompletions(setup.Names(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return cmd
}

func describeControllers() string {
	const indent = "\n               "
	var text strings.Builder
	for _, c := range setup.Defaults().Descriptions() {
		fmt.Fprintf(&text, "  %-12s %s\n", c.Name, strings.ReplaceAll(c.Help, "\n", indent))
	}
	return text.String()
}

func controllerExamples() string {
	var lines []string
	for _, c := range setup.Defaults().Descriptions() {
		lines = append(lines, fmt.Sprintf("  towtank controller --controllers %s %s --dry-run", c.Name, c.Example))
	}
	return strings.Join(lines, "\n")
}

// chooseLeases derives the default lease names from the enabled controllers, so that towtank
// never shuts out, or waits for, another project's controller ("upstream") that it does not replace.
func (f *controllerFlags) chooseLeases(flags *pflag.FlagSet) {
	own := "towtank-" + strings.Join(slices.Sorted(slices.Values(f.settings.Controllers)), "-")
	var upstreams []string
	for _, c := range f.settings.Running() {
		if c.UpstreamLease != "" {
			upstreams = append(upstreams, c.UpstreamLease)
		}
		if c.TakesUpstreamLease {
			own = c.UpstreamLease
		}
	}
	if !flags.Changed("leader-election-id") {
		f.cluster.LeaseName = own
	}
	if !flags.Changed("upstream-lease") {
		f.cluster.UpstreamLease = strings.Join(upstreams, ",")
	}
}

func (f *controllerFlags) chooseProbeAddress(flags *pflag.FlagSet) {
	running := f.settings.Running()
	if len(running) == 1 && !flags.Changed("health-probe-bind-addr") {
		f.cluster.ProbeAddress = cmp.Or(running[0].ProbeAddress, f.cluster.ProbeAddress)
	}
}

func (f controllerFlags) validate() error {
	if len(f.settings.Controllers) == 0 {
		return fmt.Errorf("controllers is required, so that nothing is taken over by accident; choose from %s", strings.Join(setup.Names(), ", "))
	}
	err := cmp.Or(f.settings.Validate(), f.cluster.Validate(), f.aws.Validate(), f.google.Validate(), f.log.Validate())
	if err != nil {
		return err
	}
	for _, c := range f.awsControllers() {
		if f.settings.ClusterName == "" {
			return errors.New("cluster-name is required")
		}
		if c.VPC == setup.Required && f.settings.VPCID == "" && len(f.aws.VPCTags) == 0 {
			return fmt.Errorf("vpc-id is required by the %s controller, which works only in the cluster's VPC; or pass --aws-vpc-tags", c.Name)
		}
	}
	return nil
}
