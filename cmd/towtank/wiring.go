package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-logr/logr"

	"github.com/towtank/towtank/backends/kube"
	"github.com/towtank/towtank/engine/setup"
)

// A wiring is the settings and the clients that the controllers start with. Connecting to each cloud fills in its part.
type wiring struct {
	settings setup.Settings
	ports    setup.Ports
	// facts are the keys and values of the first line of the log.
	facts   []any
	outages []outage
}

// An outage is a cloud's failure at the start that may pass by itself.
type outage struct {
	cloud string
	err   error
}

func (w *wiring) noteOutage(cloud string, err error) {
	if err != nil {
		w.outages = append(w.outages, outage{cloud, err})
	}
}

// run touches only the clouds of the controllers that are named.
func (f controllerFlags) run(ctx context.Context, log logr.Logger) error {
	s := f.settings
	f.cluster.Namespace = s.Namespace
	f.cluster.ReadOnly = s.DryRun
	cluster, err := kube.Connect(ctx, f.cluster)
	if err != nil {
		return err
	}
	f.aws.Permit, f.google.Permit = cluster, cluster
	w := &wiring{settings: s, facts: []any{
		"version", currentVersion(), "controllers", s.Controllers, "dryRun", s.DryRun, "namespace", cmp.Or(s.Namespace, "*"),
	}}
	if len(f.awsControllers()) > 0 {
		if err := f.connectAWS(ctx, w); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(s.Running(), callsGoogle) {
		if err := f.connectGoogle(ctx, cluster, w); err != nil {
			return err
		}
	}
	host, err := cluster.Host(ctx, setup.Controllers(w.settings, w.ports), log)
	if err != nil {
		return err
	}
	log.Info("starting", w.facts...)
	for _, o := range w.outages {
		log.Error(o.err, o.cloud+" does not answer; starting anyway, as every call is retried")
	}
	return host.Run(ctx)
}
