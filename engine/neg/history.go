package neg

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
)

// An empty NEG does not show that it has had endpoints:
//
//  1. A process detaches the last ones, and ends before it has written the Service's condition.
//  2. The next finds NEGs that look as if they had never been used.
//
// To write the condition first would make a departing pod wait for the API server. So the new process
// asks Compute, which remembers an operation for at least an hour, whether anything was detached.

// A history is how that question stands for one NEG.
type history struct {
	answered bool
	retryAt  time.Time
	backoff  time.Duration
}

// recallUse finds out whether an earlier process has emptied the NEG, if the Service's condition depends on that.
// It returns when to ask again, or 0.
func (z *zonal) recallUse(ctx context.Context, in intent, published []membership.Endpoint) time.Duration {
	h := &z.history
	if z.made || h.answered || !z.occupancy.Empty || z.occupancy.Used || reportedEmpty(in, z.key.name) {
		return 0
	}
	if slices.ContainsFunc(published, func(e membership.Endpoint) bool { return e.Ready }) {
		return 0 // Another zone has those.
	}
	if wait := z.until(h.retryAt); wait > 0 {
		return wait
	}
	detached, err := z.everDetached(ctx)
	if err != nil {
		if h.backoff == 0 {
			z.env.Log.Error(err, "asking whether an empty NEG has had endpoints; the role in deploy/iam/neg.yaml lets operations be listed", "zone", z.key.zone, "neg", z.key.name)
		}
		h.backoff = membership.CacheBackoff(h.backoff)
		h.retryAt = z.env.Clock.Now().Add(h.backoff)
		return h.backoff
	}
	h.answered = true
	z.occupancy.Used = detached
	return 0
}

// everDetached goes by the NEG's id, since an earlier one may have had its name.
func (z *zonal) everDetached(ctx context.Context) (bool, error) {
	filter := fmt.Sprintf(`(operationType = "detachNetworkEndpoints") (targetId = "%d")`, z.id)
	for token := (*string)(nil); ; {
		page, err := compute.Call(ctx, z.Account, compute.ListOperations, z.Compute.ListOperations,
			&computepb.ListZoneOperationsRequest{Project: z.opts.Project, Zone: z.key.zone, Filter: &filter, PageToken: token})
		if err != nil {
			return false, fmt.Errorf("listing the operations of %s: %w", z.key, err)
		}
		if len(page.GetItems()) > 0 || page.GetNextPageToken() == "" {
			return len(page.GetItems()) > 0, nil
		}
		token = page.NextPageToken
	}
}
