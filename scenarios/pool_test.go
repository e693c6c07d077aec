package scenarios_test

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/scenarios"
)

// A flaw is a bug in the pool controller.
type flaw int

const (
	flawless flaw = iota
	finalizerAfterCreate
	unstableToken
	neverRetries
	releasesFirst
	remembersInMemory
	trustsCache
	ignoresError
)

const poolFinalizer = "example.com/pool"

// pools is the example's controller made whole, but for one flaw.
type pools struct {
	flaw
	env   engine.Env
	cloud scenarios.Cloud
	known map[string]string
}

func (r pools) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	reader, pool := r.env.Live, &Pool{}
	if r.flaw == trustsCache {
		reader = r.env.Client
	}
	err := reader.Get(ctx, req.NamespacedName, pool)
	switch {
	case apierrors.IsNotFound(err):
		err = nil
	case err != nil:
	case pool.DeletionTimestamp != nil:
		err = r.remove(ctx, pool)
	default:
		err = r.ensure(ctx, pool)
	}
	if r.flaw == neverRetries {
		err = nil
	}
	return reconcile.Result{}, err
}

// inOrder runs two steps, or with the flaw, the second one first.
func (r pools) inOrder(swapped flaw, steps ...func() error) error {
	if r.flaw == swapped {
		slices.Reverse(steps)
	}
	if err := steps[0](); err != nil {
		return err
	}
	return steps[1]()
}

func (r pools) finalizer(ctx context.Context, pool *Pool, change func(client.Object, string) bool) func() error {
	return func() error {
		if !change(pool, poolFinalizer) {
			return nil
		}
		return r.env.Client.Update(ctx, pool)
	}
}

func groupOf(pool *Pool) string { return "pool-" + string(pool.UID[:8]) }

func (r pools) ensure(ctx context.Context, pool *Pool) error {
	if pool.Status.ARN != "" && r.flaw != trustsCache {
		return nil
	}
	name := groupOf(pool)
	if r.flaw == unstableToken {
		name = fmt.Sprint("pool-", r.env.Rand.Int64N(1e9))
	}
	err := r.inOrder(finalizerAfterCreate, r.finalizer(ctx, pool, controllerutil.AddFinalizer), func() error {
		created, err := r.cloud.ELBv2.CreateTargetGroup(ctx, &sdk.CreateTargetGroupInput{Name: &name, VpcId: &r.cloud.VPC, Protocol: "HTTP", Port: new(int32(80))})
		if err == nil || r.flaw == ignoresError {
			r.known[pool.Name] = *created.TargetGroups[0].TargetGroupArn
		}
		return err
	})
	if err != nil || pool.Status.ARN == r.known[pool.Name] {
		return err
	}
	pool.Status.ARN = r.known[pool.Name]
	return r.env.Client.Status().Update(ctx, pool)
}

func (r pools) remove(ctx context.Context, pool *Pool) error {
	return r.inOrder(releasesFirst, func() error {
		arn, err := r.find(ctx, pool)
		if arn != "" {
			_, err = r.cloud.ELBv2.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupArn: &arn})
		}
		return err
	}, r.finalizer(ctx, pool, controllerutil.RemoveFinalizer))
}

// find returns the pool's group, or "".
func (r pools) find(ctx context.Context, pool *Pool) (string, error) {
	if r.flaw == remembersInMemory {
		return r.known[pool.Name], nil
	} else if pool.Status.ARN != "" {
		return pool.Status.ARN, nil
	}
	found, err := r.cloud.ELBv2.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{Names: []string{groupOf(pool)}})
	if err == nil {
		return *found.TargetGroups[0].TargetGroupArn, nil
	} else if cloud.Code(err) == "TargetGroupNotFound" {
		return "", nil
	}
	return "", err
}

func poolsMatchGroups(ctx context.Context, w scenarios.World) error {
	var list PoolList
	if err := w.Cluster.List(ctx, &list); err != nil {
		return err
	}
	for _, pool := range list.Items {
		if _, exists := w.ELBv2.Group(pool.Status.ARN); !exists || pool.DeletionTimestamp != nil {
			return fmt.Errorf("pool %s has no group, or is still being deleted", client.ObjectKeyFromObject(&pool))
		}
	}
	groups := w.ELBv2.Groups()
	if i := slices.IndexFunc(groups, func(g elbv2.Group) bool {
		return !slices.ContainsFunc(list.Items, func(p Pool) bool { return p.Status.ARN == g.ARN })
	}); i >= 0 {
		return fmt.Errorf("group %s has no pool", groups[i].ARN)
	}
	return nil
}

func poolHarness(reconciler func(engine.Env, scenarios.Cloud) reconcile.Reconciler) scenarios.Harness {
	return scenarios.Harness{
		AddToScheme: addPools,
		Controllers: func(env engine.Env, cloud scenarios.Cloud) []engine.Controller {
			return []engine.Controller{{
				Name: "pool", Reconciler: reconciler(env, cloud), Workers: 2,
				Watches: []engine.Watch{{Object: &Pool{}, Handler: &handler.EnqueueRequestForObject{}}},
			}}
		},
	}
}

func (f flaw) harness() scenarios.Harness {
	h := poolHarness(func(env engine.Env, cloud scenarios.Cloud) reconcile.Reconciler {
		return pools{flaw: f, env: env, cloud: cloud, known: map[string]string{}}
	})
	h.Invariants = []scenarios.Invariant{{Name: "pools-match-groups", AtRest: poolsMatchGroups}}
	return h
}

const poolLife = `
apiVersion: towtank/v1
kind: Scenario
steps:
  - apply: {apiVersion: example.com/v1, kind: Pool, metadata: {name: a}}
  - settle
  - apply: {apiVersion: example.com/v1, kind: Pool, metadata: {name: b}}
  - settle
  - delete: {kind: Pool, name: a}
  - settle
  - expect: {kind: Pool, where: {status: {arn: null}}, count: 0}
`
