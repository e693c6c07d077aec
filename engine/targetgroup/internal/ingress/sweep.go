package ingress

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A sweeper finds the groups that hold rules of ours, whether or not a binding has targets there.
type sweeper struct {
	shared
	us      party
	backoff time.Duration
}

func newSweeper(s shared, us party) *sweeper { return &sweeper{shared: s, us: us} }

// groups lists those of the cluster's VPC. Another VPC can have a cluster of the same name.
func (s *sweeper) groups(ctx context.Context) ([]group, error) {
	vpcID, err := s.vpc.find(ctx)
	if vpcID == "" {
		return nil, err
	}
	return s.region.groups(ctx, filter("vpc-id", vpcID))
}

func sweepKey() reconcile.Request { return groupKey("security-groups") }

func (s *sweeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if wait := s.began.Add(s.opts.DriftInterval / 2).Sub(s.env.Clock.Now()); wait > 0 && !s.board.isActive() {
		return reconciler.PollAfter(wait), nil // Until a binding comes, nothing waits for the first sweep.
	}
	groups, err := s.groups(ctx)
	if err != nil {
		err = fmt.Errorf("looking for security-group rules that no binding needs: %w", err)
		s.board.enter(nil, err)
		// A cluster whose bindings ask for no rules need not be allowed the call.
		if s.backoff == 0 {
			s.env.Log.Info("retrying quietly", "error", err.Error())
		}
		s.backoff = min(max(2*s.backoff, time.Second), engine.MaxBackoff)
		return reconciler.PollAfter(s.backoff), nil
	}
	var found []groupID
	for _, g := range groups {
		s.us.adopt(g)
		if is := s.us.standing(g); is.named || is.inheritance && is.sole && is.tagged {
			found = append(found, g.id)
		}
	}
	slices.Sort(found)
	s.board.enter(found, nil)
	s.backoff = 0
	return reconciler.PollAfter(s.drift()), nil
}
