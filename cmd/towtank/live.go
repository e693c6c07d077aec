package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/towtank/towtank/engine/targetgroup"
	"github.com/towtank/towtank/scenarios"
)

// liveFlags configure a live run: one on the wall clock, with a real API server, a real controller process and the fake cloud.
type liveFlags struct {
	on          bool
	command     string
	replaces    []string
	crds        []string
	quietWindow time.Duration
	parallel    int
	log         bool
}

func (f *liveFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "live", false, "run on the wall clock, with a real API server, the controller's real process, and the fake cloud over HTTP")
	flags.StringVar(&f.command, "controller-command", "", "live, run this `COMMAND` in place of towtank's controllers; it may have placeholders such as {kubeconfig}")
	flags.StringSliceVar(&f.replaces, "controller-replaces", []string{targetgroup.Name}, "the `NAMES` of the controllers that the command stands in for, which decides the invariants that apply")
	flags.BoolVar(&f.log, "controller-log", false, "live, copy the controller's output to standard error")
	flags.StringArrayVar(&f.crds, "crds", nil, "live, also install the CRDs in `DIR`; may be repeated")
	flags.DurationVar(&f.quietWindow, "quiet-window", scenarios.DefaultQuietWindow, "live, how long the closing phase watches for writes")
	flags.IntVar(&f.parallel, "side-by-side", 4, "live, play up to `N` runs at once, each with an API server of its own")
}

// prepare returns nil for runs in simulation. It starts nothing.
func (f liveFlags) prepare(flags *pflag.FlagSet, jobs []job, stderr io.Writer) (*scenarios.Live, error) {
	for _, name := range []string{"controller-command", "controller-replaces", "controller-log", "crds", "quiet-window", "side-by-side"} {
		if !f.on && flags.Changed(name) {
			return nil, fmt.Errorf("--%s concerns only live runs; add --live", name)
		}
	}
	if !f.on {
		return nil, nil
	}
	opts, err := f.options(flags)
	if err != nil {
		return nil, err
	}
	if f.log {
		opts.Log = stderr
	}
	runtimelog.SetLogger(logr.Discard()) // The API server's failures come back as errors.
	live, err := scenarios.NewLive(opts)
	if err != nil {
		return nil, err
	}
	for i, j := range jobs {
		if i == 0 || jobs[i-1].scenario != j.scenario {
			err = errors.Join(err, live.Check(j.scenario))
		}
	}
	return live, err
}

func (f liveFlags) options(flags *pflag.FlagSet) (opts scenarios.LiveOptions, err error) {
	opts = scenarios.LiveOptions{Replaces: f.replaces, CRDs: f.crds, QuietWindow: f.quietWindow}
	switch opts.Command, err = shellquote.Split(f.command); {
	case err != nil:
		return opts, fmt.Errorf("--controller-command is split as a shell would, and that fails: %w", err)
	case len(opts.Command) == 0 && flags.Changed("controller-command"):
		return opts, errors.New("--controller-command is empty; give a program and its arguments")
	case len(opts.Command) == 0 && flags.Changed("controller-replaces"):
		return opts, errors.New("--controller-replaces needs --controller-command")
	case f.quietWindow <= 0:
		return opts, errors.New("--quiet-window must be longer than 0")
	case f.parallel < 1:
		return opts, errors.New("--side-by-side must be at least 1")
	}
	opts.Towtank, err = os.Executable()
	return opts, err
}

// playLive turns an error of the API server into a failure of that run, so that the other runs are still reported.
func playLive(ctx context.Context, live *scenarios.Live, s *scenarios.Scenario, opts scenarios.Options) scenarios.Result {
	result, err := live.Run(ctx, s, opts)
	if err == nil {
		return result
	}
	if result.Name == "" {
		result = scenarios.Result{Name: s.Name, Source: s.Source, Seed: opts.Seed, Calls: map[string]int{}, Outages: []scenarios.Outage{}, Live: &scenarios.Usage{}}
	}
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	result.Passed, result.Failures = false, append(result.Failures, scenarios.Failure{File: s.Source, Message: lines[0], Details: lines[1:]})
	return result
}

// catchSignals keeps a second Ctrl-C, a closed terminal or a closed pipe from ending
// this process before it has ended its child processes.
func catchSignals(ctx context.Context) (context.Context, func()) {
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	return ctx, func() {
		stop()
		signal.Stop(pipes)
	}
}
