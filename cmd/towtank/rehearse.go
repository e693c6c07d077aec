package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towtank/towtank/reports"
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
	flags.StringVar((*string)(&k.Balancer), "balancer", "", "the `KIND`, alb or nlb, where the manifests do not say (default: both)")
	flags.StringVar((*string)(&k.TargetType), "target-type", "", "the `TYPE`, ip or instance, where the manifests do not say (default: both)")
	flags.Var(rangeFlag{&k.Propagation}, "propagation", "`TIME` for which a deregistered target gets requests (default: 5s-20s for an ALB)")
	flags.Var(rangeFlag{&k.Registration}, "registration", "`TIME` until a new target's checks begin (default: 5s-15s for an ALB)")
	flags.Var(rangeFlag{&k.ProxyDelay}, "proxy-delay", "`TIME` by which kube-proxy lags (default: 100ms-2s)")
	flags.Var(rangeFlag{&k.Startup}, "startup", "`TIME` from a container's start until it serves (default: 0s-10s)")
	flags.Var(rangeFlag{&k.HookTime}, "hook-time", "`TIME` of a preStop hook that cannot be read (default: up to the grace period)")
	flags.DurationVar(&f.shutdown, "shutdown", 0, "`DURATION` for which a container takes new requests after SIGTERM")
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
		opts.Seeds = -1 // Load says what is allowed.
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

func (f rehearseFlags) run(cmd *cobra.Command) error {
	opts, err := f.options(cmd)
	if err != nil {
		return err
	}
	patchFile, scenarioFile := &output{path: f.patch}, &output{}
	if isOneFile(f.scenarios) {
		scenarioFile.path = f.scenarios
	}
	outputs, err := planOutputs(f.reports, patchFile, scenarioFile)
	if err != nil {
		return err
	}
	opts.Timelines = outputs.wantTimelines()
	loaded, err := rehearsal.Load(opts)
	if err != nil {
		return err
	}
	if err := outputs.open(cmd.OutOrStdout(), cmd.ErrOrStderr(), loaded.Files); err != nil {
		return errors.Join(err, outputs.close())
	}
	collectRarely()
	outcome, err := loaded.Run(cmd.Context())
	if err != nil {
		return errors.Join(failed{"interrupted; no report was written"}, outputs.close())
	}
	report := reports.OfRehearsal(outcome)
	err = errors.Join(patchFile.print(patches(outcome)), f.emit(scenarioFile, outcome.Scenarios, loaded.Files), outputs.write(report), outputs.close())
	if err == nil && !report.Passed {
		return failed{} // The report has said it all.
	}
	return err
}

func isOneFile(path string) bool {
	return path == standardOutput || slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path))
}

// patches returns each workload's patch, once.
func patches(outcome rehearsal.Outcome) (all []string) {
	for _, finding := range outcome.Verdicts {
		if finding.Patch != "" && !slices.Contains(all, finding.Patch) {
			all = append(all, finding.Patch)
		}
	}
	return all
}

// print writes YAML documents, if the output is wanted.
func (o *output) print(documents []string) error {
	if o.writer == nil {
		return nil
	}
	_, err := o.writer.WriteString(strings.Join(documents, "---\n"))
	return err
}

func (f rehearseFlags) emit(single *output, files []rehearsal.File, inputs []string) error {
	if f.scenarios == "" || isOneFile(f.scenarios) {
		var texts []string
		for _, file := range files {
			texts = append(texts, file.Text)
		}
		return single.print(texts)
	}
	if err := os.MkdirAll(f.scenarios, 0o777); err != nil {
		return fmt.Errorf("--emit-scenario: %w", err)
	}
	for _, file := range files {
		path := filepath.Join(f.scenarios, file.Name)
		if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, path) }) {
			return fmt.Errorf("%s is part of the input, and would be overwritten; write the scenarios elsewhere", path)
		}
		if err := os.WriteFile(path, []byte(file.Text), 0o666); err != nil {
			return fmt.Errorf("--emit-scenario: %w", err)
		}
	}
	return nil
}
