package leaks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/config"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const orphanInterval = 5 * time.Minute

type orphanCollector struct {
	env     engine.Env
	ec2     *ec2client.Client
	started bool
	// unusedSince is carried over from the last [orphanPlan].
	unusedSince map[string]time.Time
}

// Orphans returns the controller that deletes the branches of running instances which the cluster has no
// record of. That happens if a Node and its CNINode are both deleted while no controller runs.
// It must run beside the node reconciler, whose cache of Nodes it reads.
func Orphans(env engine.Env, ec2 *ec2client.Client) engine.Controller {
	const name = "eni-orphans"
	o := &orphanCollector{env: env, ec2: ec2}
	return engine.Controller{Name: name, Reconciler: reconciler.New(env, name, o.reconcile), Start: []reconcile.Request{cluster.SingletonKey()}, Keeps: config.CachedFields()}
}

func (o *orphanCollector) reconcile(ctx context.Context, _ reconcile.Request) (outcome reconciler.Outcome, err error) {
	if o.started { // Right after a start, the nodes need EC2's rate limit more.
		err = o.collect(ctx)
	}
	o.started = true
	if err == nil {
		outcome.RequeueAfter = orphanInterval
	}
	return outcome, err
}

func (o *orphanCollector) collect(ctx context.Context) error {
	branches, err := o.branchesWithoutNode(ctx)
	if err != nil {
		return err
	}
	settings, err := config.Read(ctx, o.env.Client)
	if err != nil {
		return err
	}
	seenBefore := func(b ec2client.Interface) bool {
		_, seen := o.unusedSince[b.ID]
		return seen
	}
	var pods cluster.Pods
	if slices.ContainsFunc(branches, seenBefore) {
		pods, err = cluster.ListAllPods(ctx, o.env.Live)
		if err != nil {
			return err
		}
	}
	plan := planOrphans(branches, o.unusedSince, pods, settings.CoolDown, o.env.Clock.Now())
	o.unusedSince = plan.unusedSince
	for _, id := range plan.delete {
		err = cmp.Or(err, o.ec2.Delete(ctx, id, "its instance has no Node"))
	}
	return err
}

// branchesWithoutNode selects branch interfaces by the cluster's UID, not its name. The branches of another cluster
// with the same name would have no Node here either, and be in use.
func (o *orphanCollector) branchesWithoutNode(ctx context.Context) ([]ec2client.Interface, error) {
	trunks, err := o.ec2.Trunks(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the cluster's trunks: %w", err)
	}
	var withoutNode []string
	for _, trunk := range trunks {
		nodes, err := cluster.NodesOfInstance(ctx, o.env.Client, trunk.AttachedTo)
		if err != nil {
			return nil, err
		}
		if trunk.AttachedTo != "" && len(nodes) == 0 {
			withoutNode = append(withoutNode, trunk.ID)
		}
	}
	return o.ec2.OwnBranches(ctx, withoutNode)
}
