package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towtank/towtank/scenarios/rehearsal"
)

type rehearseFlags struct {
	rehearsal.Options
	labels, allow, reports []string
	shutdown               time.Duration
	scenarios, patch       string
}

func newRehearseCommand() *cobra.Command {
	var f rehearseFlags
	cmd := &cobra.Command{
		Use:   "rehearse -f MANIFESTS...",
		Short: "Tell whether your own manifests drop requests",
		Long: "Rehearse a rolling update, a scale-in and a node drain of each workload that is behind a\n" +
			"cloud balancer, and give a verdict: safe, marginal, drops, unknown or not-rehearsed.\n" +
			"It exits 0 only if all is safe, or allowed. A TIME is such as 10s, or a range such as 5s-20s.",
		Example: "  helm template shop ./chart | towtank rehearse -f - -n shop\n" +
			"  towtank rehearse -f k8s/ --allow marginal --report html=report.html",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(f.Manifests) > 0 { // As a shell expands -f *.yaml.
				f.Manifests = append(f.Manifests, args...)
			}
			if cmd.Flags().Changed("shutdown") {
				f.Known.Shutdown = &f.shutdown
			}
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&f.Manifests, "filename", "f", nil, "read manifests from a `FILE` or folder; - is standard input")
	flags.StringVarP(&f.Namespace, "namespace", "n", "", "the `NAMESPACE` of objects that name none (default: default)")
	flags.StringSliceVar(&f.labels, "namespace-label", nil, "a label, as `KEY=VALUE`, that the namespaces have")
	flags.StringArrayVar(&f.World, "world", nil, "a `FILE` of records, or the output of aws elbv2 describe-target-groups")
	flags.StringSliceVar(&f.allow, "allow", nil, "let these `VERDICTS` pass too")
	addReportFlag(flags, &f.reports)
	flags.StringVar(&f.patch, "emit-patch", "", "write the patches to `FILE`")
	flags.StringVar(&f.scenarios, "emit-scenario", "", "write the drills as scenarios into `DIR`, or into one file if that ends in .yaml or is -")
	flags.IntVar(&f.Seeds, "seeds", rehearsal.DefaultSeeds, "play each case on `N` seeds")

	k := &f.Known
	flags.StringVar((*string)(&k.Controller), "controller", "", "`WHOSE` controllers you run, upstream or towtank; EKS Auto Mode and GKE are told by the input (default: upstream)")
	flags.StringVar((*string)(&k.Balancer), "balancer", "", "the `KIND`, alb or nlb, where the manifests do not say (default: both)")
	flags.StringVar((*string)(&k.TargetType), "target-type", "", "the `TYPE`, ip or instance, where the manifests do not say (default: both)")
	flags.Var(rangeFlag{&k.Propagation}, "propagation", "`TIME` for which a deregistered target gets requests (default: 5s-20s for an ALB)")
	flags.Var(rangeFlag{&k.Registration}, "registration", "`TIME` until a new target's checks begin (default: 5s-15s for an ALB)")
	flags.Var(rangeFlag{&k.ProxyDelay}, "proxy-delay", "`TIME` by which kube-proxy lags (default: 100ms-2s)")
	flags.Var(rangeFlag{&k.UnhealthyDelay}, "unhealthy-delay", "`TIME` for which a target that has turned unhealthy gets requests (default: 30s-40s for an NLB)")
	flags.Var(rangeFlag{&k.KeepAlive}, "keep-alive", "`TIME` for which an open connection through a node port goes on carrying requests to a pod (default: 0s-60s)")
	flags.Var(rangeFlag{&k.RequestTime}, "request-time", "`TIME` that a request is in flight (default: 0s-2s)")
	flags.Var(rangeFlag{&k.NodeShutdown}, "node-shutdown", "`TIME` from a drained node's last pod until it is terminated (default: 5s-90s; 0s-10s with Karpenter)")
	flags.Var(rangeFlag{&k.Startup}, "startup", "`TIME` from a container's start until it serves (default: 0s-10s)")
	flags.Var(rangeFlag{&k.HookTime}, "hook-time", "`TIME` of a preStop hook that cannot be read (default: up to the grace period)")
	flags.DurationVar(&f.shutdown, "shutdown", 0, "`DURATION` for which a container takes new requests after SIGTERM")
	flags.StringSliceVar(&k.Needed, "needed-container", nil, "the `NAME` of a container that requests need")
	flags.StringSliceVar(&k.Unneeded, "unneeded-container", nil, "the `NAME` of a container that requests do not need")
	flags.IntVar(&k.Nodes, "nodes", 0, "spread the pods over `N` nodes (default: 3, or more where a pod's node matters)")
	return cmd
}

type rangeFlag struct{ value **rehearsal.Range }

func (rangeFlag) Type() string   { return "range" }
func (rangeFlag) String() string { return "" }

func (f rangeFlag) Set(text string) error {
	r, err := rehearsal.ParseRange(text)
	*f.value = &r
	return err
}

func (f rehearseFlags) options(cmd *cobra.Command) (rehearsal.Options, error) {
	opts := f.Options
	if opts.Seeds == 0 {
		opts.Seeds = -1 // rehearsal.Load refuses this, and names the valid range.
	}
	opts.Stdin, opts.NamespaceLabels = cmd.InOrStdin(), map[string]string{}
	for _, label := range f.labels {
		key, value, paired := strings.Cut(label, "=")
		if !paired || key == "" {
			return opts, fmt.Errorf("--namespace-label %s: write KEY=VALUE, as in elbv2.k8s.aws/pod-readiness-gate-inject=enabled", label)
		}
		opts.NamespaceLabels[key] = value
	}
	for _, name := range f.allow {
		opts.Allow = append(opts.Allow, rehearsal.Verdict(strings.TrimSpace(name)))
	}
	return opts, nil
}
