package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/towtank/towtank/backends/aws"
	"github.com/towtank/towtank/backends/kube"
	"github.com/towtank/towtank/backends/logging"
	"github.com/towtank/towtank/engine/setup"
)

type controllerFlags struct {
	settings setup.Settings
	cluster  kube.Options
	aws      aws.Options
	log      logging.Options
}

func newControllerCommand() *cobra.Command {
	f := controllerFlags{settings: setup.Defaults(), cluster: kube.DefaultOptions(), log: logging.DefaultOptions()}
	cmd := &cobra.Command{
		Use:   "controller --controllers NAMES --cluster-name NAME",
		Short: "Run controllers against a real cluster and cloud",
		Long: "Run controllers against a real cluster and cloud. targetgroup serves TargetGroupBindings,\n" +
			"not Ingresses or LoadBalancer Services, and writes nothing while the AWS Load Balancer\n" +
			"Controller holds its lease. Begin with --dry-run.",
		Example: "  towtank controller --controllers targetgroup --cluster-name prod --dry-run",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("controller takes only flags, not %q; a switch is written --NAME=false, and a list A,B", args[0])
			}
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
	f.log.AddFlags(cmd.Flags())
	_ = cmd.RegisterFlagCompletionFunc("controllers", cobra.FixedCompletions(setup.Names(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return cmd
}

func (f controllerFlags) validate() error {
	if len(f.settings.Controllers) == 0 {
		return fmt.Errorf("controllers is required, so that nothing is taken over by accident; choose from %s", strings.Join(setup.Names(), ", "))
	}
	err := cmp.Or(f.settings.Validate(), f.cluster.Validate(), f.aws.Validate(), f.log.Validate())
	if err == nil && f.settings.ClusterName == "" {
		return errors.New("cluster-name is required")
	}
	return err
}

func (f controllerFlags) run(ctx context.Context, log logr.Logger) error {
	s := f.settings
	s.LogChanges, f.cluster.Namespace, f.cluster.ReadOnly = true, s.Namespace, s.DryRun
	cluster, err := kube.Connect(ctx, f.cluster)
	if err != nil {
		return err
	}
	account, err := aws.Connect(ctx, f.aws)
	if err != nil {
		return err
	}
	outage := account.Probe(ctx)
	if errors.Is(outage, aws.ErrRefused) {
		return outage
	}
	// Without the VPC, each target group's own is taken.
	if s.TargetGroup.VPCID, err = account.FindVPC(ctx, s.TargetGroup.VPCID, f.aws.VPCTags); err != nil && !aws.IsOutage(err) {
		return err
	}
	outage = cmp.Or(outage, err)
	host, err := cluster.Host(ctx, setup.Controllers(s, setup.Ports{ELBv2: account.ELBv2, EC2: account.EC2}), log)
	if err != nil {
		return err
	}
	log.Info("starting", "version", currentVersion(), "controllers", s.Controllers, "dryRun", s.DryRun,
		"cluster", s.ClusterName, "namespace", cmp.Or(s.Namespace, "*"), "region", account.Region)
	if outage != nil {
		log.Error(outage, "AWS does not answer; starting anyway, as every call is retried")
	}
	return host.Run(ctx)
}
