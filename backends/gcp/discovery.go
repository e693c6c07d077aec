package gcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"cloud.google.com/go/compute/metadata"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
)

// A Place is where on Google Cloud a process runs.
type Place struct{ Project, Region string }

// ErrOffCloud is the error of [Locate] where there is no metadata server to ask.
var ErrOffCloud = errors.New("this is not Google Cloud, or its metadata server is not to be asked")

// Locate asks the metadata server where this process runs.
func Locate(ctx context.Context, opts Options) (Place, error) {
	if opts.NoMetadata || opts.anonymous() {
		return Place{}, ErrOffCloud
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	server := metadata.NewWithOptions(&metadata.Options{})
	if !server.OnGCEWithContext(ctx) {
		return Place{}, ErrOffCloud
	}
	project, err := server.GetWithContext(ctx, "project/project-id")
	if err != nil {
		return Place{}, fmt.Errorf("the metadata server does not tell the project: %w", err)
	}
	zone, err := server.ZoneWithContext(ctx)
	if err != nil {
		return Place{}, fmt.Errorf("the metadata server does not tell the zone: %w", err)
	}
	project = strings.TrimSpace(project)
	suffix := strings.LastIndex(zone, "-")
	if project == "" || suffix < 1 {
		return Place{}, fmt.Errorf("the metadata server names the project %q and the zone %q, which cannot be", project, zone)
	}
	return Place{Project: project, Region: zone[:suffix]}, nil
}

// Zones returns the zones of a region, sorted. There is at least one.
func (c *Client) Zones(ctx context.Context, project, region string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, err := sdk.NewRegionZonesRESTClient(ctx, c.paging(ctx, nil)...)
	if err != nil {
		return nil, err
	}
	var names []string
	// This call does not go through the engine's retries, so it keeps the SDK's retries.
	for zone, err := range client.List(ctx, &computepb.ListRegionZonesRequest{Project: project, Region: region}).All() {
		if err != nil {
			return nil, fmt.Errorf("cannot list the zones of %s: %w; grant compute.zones.list, or pass --neg-zones",
				region, &cloud.Error{Operation: "compute:ListRegionZones", Err: compute.Translate(err)})
		}
		names = append(names, zone.GetName())
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("the region %s has no zones in the project %s; pass --neg-zones", region, project)
	}
	slices.Sort(names)
	return names, nil
}
