package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/towtank/towtank/backends/gcp"
	"github.com/towtank/towtank/backends/kube"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/neg"
	"github.com/towtank/towtank/engine/setup"
)

func callsGoogle(c setup.Description) bool { return c.API == compute.API }

// connectGoogle adds the Compute client, and the project, the cluster's id and the zones unless they were given.
func (f controllerFlags) connectGoogle(ctx context.Context, cluster *kube.Cluster, w *wiring) error {
	n := &w.settings.NEG
	region, err := locateNEGs(ctx, f.google, n)
	if err != nil {
		return err
	}
	if n.ClusterID == "" {
		if n.ClusterID, err = cluster.ID(ctx); err != nil {
			return fmt.Errorf("cannot tell the cluster's id: %w; pass --cluster-id, or grant deploy/chart/rules/neg/identity.yaml", err)
		}
	}
	client, err := gcp.Connect(ctx, f.google)
	if err != nil {
		return err
	}
	outage := client.Probe(ctx, n.Project)
	if errors.Is(outage, gcp.ErrRefused) {
		return outage
	}
	if len(n.NEGZones()) == 0 {
		if n.Zones, err = client.Zones(ctx, n.Project, region); err != nil {
			return err
		}
	}
	if err := w.settings.Validate(); err != nil { // What was found may not fit what was given.
		return fmt.Errorf("--%w", err)
	}
	w.ports.Compute = client
	w.noteOutage("Google Cloud", outage)
	w.facts = append(w.facts, "project", n.Project, "clusterID", n.ClusterID, "zones", n.NEGZones())
	return nil
}

// locateNEGs fills in the project, and returns the local region. It asks the
// metadata server only if the project or the zone mapping is missing.
func locateNEGs(ctx context.Context, opts gcp.Options, n *neg.Settings) (region string, err error) {
	var missing []string
	if n.Project == "" {
		missing = append(missing, "--project-id")
	}
	if len(n.ZoneMapping) == 0 {
		missing = append(missing, "--zone-mapping NODEZONE=ZONE,...")
	}
	if len(missing) == 0 {
		return "", nil
	}
	place, err := gcp.Locate(ctx, opts)
	if err != nil {
		return "", fmt.Errorf("cannot tell where the NEGs belong: %w; pass %s", err, strings.Join(missing, " and "))
	}
	n.Project = cmp.Or(n.Project, place.Project)
	return place.Region, nil
}
