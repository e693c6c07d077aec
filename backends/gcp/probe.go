package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
)

// ErrRefused marks a failure of [Client.Probe] that a retry will not fix.
var ErrRefused = errors.New("the Compute API refuses this controller")

// Probe makes one read of a project. Any error but [ErrRefused] may be an outage.
func (c *Client) Probe(ctx context.Context, project string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := c.AggregatedList(ctx, &computepb.AggregatedListNetworkEndpointGroupsRequest{Project: project, MaxResults: new(uint32(1))})
	if err == nil {
		return nil
	}
	err = &cloud.Error{Operation: compute.AggregatedList, Err: compute.Translate(err)}
	switch {
	case cloud.Classify(err) != cloud.Refused:
		return err
	case compute.Status(err) == http.StatusUnauthorized:
		return fmt.Errorf("%w: %w; renew the credentials", ErrRefused, err)
	case cloud.Code(err) == "accessNotConfigured":
		return fmt.Errorf("%w: %w; enable compute.googleapis.com in the project %s", ErrRefused, err, project)
	case compute.Status(err) == http.StatusForbidden:
		return fmt.Errorf("%w: %w; grant the role in deploy/iam in the project %s, or check --project-id", ErrRefused, err, project)
	default:
		return fmt.Errorf("%w: %w; check --project-id and --compute-endpoint", ErrRefused, err)
	}
}
