package ingress

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/kit"
)

// A sweeper finds the groups that hold rules of ours, whether or not a binding has targets there.
type sweeper struct {
	shared
	us      party
	backoff time.Duration
}

func sweepKey() reconcile.Request { return groupKey("security-groups") }

func (s *sweeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	groups, err := s.region.groups(ctx, s.region.inVPC()...)
	if err != nil {
		err = fmt.Errorf("looking for security-group rules that no binding needs: %w", err)
		s.board.enter(nil, err)
		// A cluster whose bindings ask for no rules need not be allowed the call.
		if s.backoff == 0 {
			s.env.Log.Info("retrying quietly", "error", err.Error())
		}
		s.backoff = min(max(2*s.backoff, time.Second), engine.MaxBackoff)
		return kit.Later(s.backoff), nil
	}
	var found []groupID
	for _, g := range groups {
		if is := s.us.standing(g); is.named || is.inheritance && is.sole && is.tagged {
			found = append(found, g.id)
		}
	}
	slices.Sort(found)
	s.board.enter(found, nil)
	s.backoff = 0
	return kit.Later(s.drift()), nil
}
