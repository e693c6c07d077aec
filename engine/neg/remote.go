package neg

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
)

const (
	// maxBatch is the most endpoints in one call.
	maxBatch = 500
	// maxDraining is the longest that a backend service can make a detach last.
	maxDraining = time.Hour
	// detectionTime stands for the health checks' settings, which are not read. Compute's defaults come to 10 s.
	detectionTime = time.Minute
)

// A remote is one zonal NEG, as a [membership.Remote].
type remote struct {
	*shared
	key    negKey
	ticket cloud.Ticket
	checks checks
	drains hiddenDrains
	// gone holds the endpoints that spoiled a detach by having left already.
	gone map[membership.Member]bool
	// suspect is set when an answer has suggested that the NEG itself is gone.
	suspect bool
}

// listEndpoints returns all of a NEG's endpoints, with their health.
func (s *shared) listEndpoints(ctx context.Context, key negKey) (map[membership.Member]healths, error) {
	listed := map[membership.Member]healths{}
	for token := (*string)(nil); ; {
		page, err := compute.Call(ctx, s.Account, compute.ListNetworkEndpoints, s.Compute.ListNetworkEndpoints, &computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest{
			Project: s.opts.Project, Zone: key.zone, NetworkEndpointGroup: key.name, PageToken: token,
			NetworkEndpointGroupsListEndpointsRequestResource: &computepb.NetworkEndpointGroupsListEndpointsRequest{HealthStatus: new("SHOW")},
		})
		if err != nil {
			return nil, err
		}
		for _, item := range page.GetItems() {
			e := item.GetNetworkEndpoint()
			listed[membership.Member{ID: e.GetIpAddress(), Port: e.GetPort()}] = item.GetHealths()
		}
		if token = page.NextPageToken; page.GetNextPageToken() == "" {
			return listed, nil
		}
	}
}

func (r *remote) List(ctx context.Context) (map[membership.Member]membership.Health, error) {
	listed, err := r.listEndpoints(ctx, r.key)
	if err != nil {
		r.suspect = r.suspect || compute.Status(err) == http.StatusNotFound
		return nil, err
	}
	clear(r.gone)
	return r.judge(ctx, listed), nil
}

func (r *remote) Add(ctx context.Context, batch []membership.Wanted) (membership.Operation, error) {
	members := membership.Members(batch)
	for _, m := range members {
		delete(r.gone, m)
		r.detaching.Remove(zonalEndpoint{r.key, m})
		delete(r.checks.silentSince, m)
	}
	endpoints, changes := r.describe("attach endpoint", members)
	accepted, err := compute.Call(ctx, r.Account, compute.AttachNetworkEndpoints, r.Compute.AttachNetworkEndpoints, &computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: r.opts.Project, Zone: r.key.zone, NetworkEndpointGroup: r.key.name, RequestId: r.requestID(),
		NetworkEndpointGroupsAttachEndpointsRequestResource: &computepb.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: endpoints},
	}, changes...)
	if accepted == nil || err != nil {
		return nil, r.blame(err)
	}
	ended := func(_ context.Context, err error) error {
		if err == nil {
			r.drains.noteAttached(members)
		}
		return r.blame(err)
	}
	return change{r.await(compute.AttachNetworkEndpoints, r.key.zone, accepted, r.opts.SyncTimeout), ended}, nil
}

func (r *remote) Remove(ctx context.Context, batch []membership.Member) (membership.Operation, error) {
	members := slices.DeleteFunc(slices.Clone(batch), func(m membership.Member) bool { return r.gone[m] })
	if len(members) == 0 {
		return nil, nil
	}
	for _, m := range members {
		r.detaching.Add(zonalEndpoint{r.key, m}, true, r.opts.SyncTimeout)
	}
	endpoints, changes := r.describe("detach endpoint", members)
	accepted, err := compute.Call(ctx, r.Account, compute.DetachNetworkEndpoints, r.Compute.DetachNetworkEndpoints, &computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: r.opts.Project, Zone: r.key.zone, NetworkEndpointGroup: r.key.name, RequestId: r.requestID(),
		NetworkEndpointGroupsDetachEndpointsRequestResource: &computepb.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: endpoints},
	}, changes...)
	ended := func(ctx context.Context, err error) error {
		r.detaches.setPolled(accepted.GetName(), false)
		if cloud.Classify(err) == cloud.Unanswered {
			r.findLostDetaches(r.key.zone, r.env.Clock.Now())
		}
		return r.excuse(ctx, members, err)
	}
	if accepted == nil || err != nil {
		return nil, ended(ctx, err)
	}
	r.detaches.setPolled(accepted.GetName(), true)
	return change{r.await(compute.DetachNetworkEndpoints, r.key.zone, accepted, r.opts.SyncTimeout+maxDraining), ended}, nil
}

// A change is an attach or a detach under way.
type change struct {
	*operation
	// ended takes in its end, and turns a failure into membership's terms.
	ended func(context.Context, error) error
}

func (c change) Poll(ctx context.Context) (over bool, err error) {
	over, err = c.operation.Poll(ctx)
	if !over {
		return false, nil
	}
	return true, c.ended(ctx, err)
}

func (r *remote) describe(action string, members []membership.Member) (endpoints []*computepb.NetworkEndpoint, changes []cloud.Change) {
	for _, m := range members {
		endpoints = append(endpoints, &computepb.NetworkEndpoint{IpAddress: &m.ID, Port: &m.Port})
		changes = append(changes, cloud.Change{Action: action, Subject: r.key.String(), Detail: m.String()})
	}
	return endpoints, changes
}

// blame says whether a failure was for what the batch held.
func (r *remote) blame(err error) error {
	switch status, code := compute.Status(err), cloud.Code(err); {
	case code == "QUOTA_EXCEEDED" || code == "quotaExceeded":
		return fmt.Errorf("%w: %w", membership.ErrFull, err)
	case status == http.StatusBadRequest && code != "resourceNotReady" && code != "RESOURCE_NOT_READY":
		return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
	case status == http.StatusNotFound:
		r.suspect = true
	}
	return err
}

// excuse looks whether a detach was refused for endpoints that have left already.
func (r *remote) excuse(ctx context.Context, members []membership.Member, err error) error {
	if status := compute.Status(err); status != http.StatusBadRequest && status != http.StatusNotFound {
		return err
	}
	listed, unread := r.listEndpoints(ctx, r.key)
	if unread != nil {
		r.suspect = r.suspect || compute.Status(unread) == http.StatusNotFound
		return err
	}
	left := 0
	for _, m := range members {
		if _, shown := listed[m]; shown {
			left++
		} else {
			r.gone[m] = true
		}
	}
	if left == 0 {
		return nil
	}
	return fmt.Errorf("%w: %w", membership.ErrBadMember, err)
}

func (r *remote) PollWait() time.Duration {
	return r.Account.Poll(compute.ListNetworkEndpoints, &r.ticket)
}

func (*remote) DetectionTime(context.Context) (time.Duration, error) { return detectionTime, nil }
