package securitygroup

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A sweeper periodically finds the security groups that have rules of ours, even if no binding has targets there. Its work queue has one key.
type sweeper struct {
	dependencies
	backoff reconciler.Backoff
}

func sweepKey() reconcile.Request { return queueKey("security-groups") }

func (s *sweeper) reconcile(ctx context.Context, _ reconcile.Request) (reconciler.Outcome, error) {
	wait := s.shared.startedAt.Add(s.opts.DriftInterval / 2).Sub(s.env.Clock.Now())
	if wait > 0 && !s.shared.isSweepRequested() {
		return reconciler.Outcome{Result: reconciler.PollAfter(wait)}, nil // Without a binding, nothing waits for the first sweep.
	}
	found, err := s.findGroups(ctx)
	if err == nil {
		s.shared.setSweepResult(found, nil)
		s.backoff.Reset()
		return reconciler.Outcome{Result: reconciler.PollAfter(s.resyncDelay())}, nil
	}
	err = fmt.Errorf("looking for security-group rules that no binding needs: %w", err)
	s.shared.setSweepResult(nil, err)
	if !s.backoff.Failing() {
		s.env.Log.Info("retrying quietly", "error", err.Error())
	}
	// A cluster whose bindings request no rules need not be able to reach EC2, so there this is no failure.
	// Where bindings do request rules, the groups' own reconciles report a missing permission.
	if !s.shared.anyBindingRequestsRules() || cloud.Code(err) == codeUnauthorized {
		err = nil
	}
	return reconciler.Outcome{Result: reconciler.PollAfter(s.backoff.AfterFailure(s.env.Clock.Now())), Retrying: err}, nil
}

// findGroups returns the groups with rules that we may remove.
// It looks only in the cluster's VPC, because another VPC can have a cluster of the same name.
func (s *sweeper) findGroups(ctx context.Context) (found []groupID, err error) {
	vpcID, err := s.vpc.find(ctx)
	if vpcID == "" {
		return nil, err
	}
	groups, err := s.ec2.groups(ctx, filter("vpc-id", vpcID))
	for _, g := range groups {
		s.self.adoptNamespacedRules(g)
		usage := s.self.usageOf(g)
		if usage.hasOwnRules || usage.hasUpstreamRules && usage.exclusive && usage.hasClusterTag {
			found = append(found, g.id)
		}
	}
	slices.Sort(found)
	return found, err
}
