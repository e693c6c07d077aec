package leaks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	sweepInterval = 2 * time.Minute
	// deletionsPerSweep keeps a sweep from acting on an old read.
	deletionsPerSweep = 100
)

type sweeper struct {
	env         engine.Env
	ec2         *ec2client.Client
	leakedGauge engine.Instrument
	ages        *ageStore
	// readDeparted is set if the node reconciler records the instances whose Nodes are gone.
	readDeparted bool
	// availableSince holds when each available interface was first seen available.
	availableSince map[string]time.Time
	logged         sets.Set[string]
}

// Sweep returns the controller that deletes the cluster's interfaces which stay available.
// alone says that the node reconciler does not run.
func Sweep(env engine.Env, ec2 *ec2client.Client, alone, dryRun bool) engine.Controller {
	const name = "eni-sweep"
	s := &sweeper{
		env: env, ec2: ec2, ages: newAgeStore(env, dryRun), readDeparted: !alone && !dryRun,
		availableSince: map[string]time.Time{}, logged: sets.New[string](),
		leakedGauge: env.Instrument(engine.Metric{Kind: engine.Gauge, Name: "towtank_stray_interfaces", Help: "Network interfaces that are deleted unless something comes to use them."}),
	}
	return engine.Controller{Name: name, Reconciler: reconciler.New(env, name, s.reconcile), Start: []reconcile.Request{cluster.SingletonKey()}, Keeps: reconciler.KeepNothing()}
}

// reconcile sweeps even if the stored ages cannot be read or written. A restart then only delays deletions.
func (s *sweeper) reconcile(ctx context.Context, _ reconcile.Request) (outcome reconciler.Outcome, err error) {
	storeErr := s.ages.load(ctx, s.availableSince)
	err = s.sweep(ctx)
	leaked := maps.Clone(s.availableSince)
	now := s.env.Clock.Now()
	maps.DeleteFunc(leaked, func(_ string, since time.Time) bool { return now.Sub(since) < leakedAfter })
	s.leakedGauge(float64(len(leaked)))
	if storeErr == nil {
		storeErr = s.ages.save(ctx, leaked)
	}
	if err := errors.Join(err, storeErr); err != nil {
		return outcome, err
	}
	outcome.RequeueAfter = nextSweep(s.availableSince, s.env.Jitter(sweepInterval*9/10, sweepInterval), s.env.Clock.Now())
	return outcome, nil
}

func (s *sweeper) sweep(ctx context.Context) error {
	available, err := s.ec2.Available(ctx)
	if err != nil {
		return err
	}
	available, departedErr := s.ownedByCluster(ctx, available)
	now := s.env.Clock.Now()
	previous := s.availableSince
	s.availableSince = make(map[string]time.Time, len(available))
	for _, i := range available {
		s.availableSince[i.ID] = cmp.Or(previous[i.ID], now)
	}
	s.logged = s.logged.Intersection(sets.KeySet(s.availableSince))
	var pods cluster.Pods
	if slices.ContainsFunc(available, func(i ec2client.Interface) bool { return leakedBranch(i, now.Sub(s.availableSince[i.ID])) }) {
		pods, err = cluster.ListAllPods(ctx, s.env.Live)
		if err != nil {
			return err
		}
	}
	return errors.Join(s.apply(ctx, planSweep(available, s.availableSince, pods, now)), departedErr)
}

// ownedByCluster keeps the interfaces that are tagged with the cluster's name, or else with
// an instance that has left the cluster. Even with an error, it returns those tagged with the name.
func (s *sweeper) ownedByCluster(ctx context.Context, available []ec2client.Interface) (_ []ec2client.Interface, err error) {
	untagged := func(i ec2client.Interface) bool { return len(i.Clusters()) == 0 }
	var departed map[string]string
	if s.readDeparted && slices.ContainsFunc(available, untagged) {
		stored, readErr := departedStore(s.env).Read(ctx)
		departed = reconciler.DataOf(stored)
		err = readErr
	}
	return slices.DeleteFunc(available, func(i ec2client.Interface) bool { return untagged(i) && departed[i.Tags[vpc.InstanceTag]] == "" }), err
}

func (s *sweeper) apply(ctx context.Context, plan sweepPlan) (firstErr error) {
	for _, id := range plan.inUse {
		delete(s.availableSince, id)
	}
	for _, i := range plan.leaked {
		if !s.logged.Has(i.ID) {
			s.logged.Insert(i.ID)
			s.env.Log.Info("found a stray interface", "subject", i.ID, "detail", i.Description, "deleteAt", s.availableSince[i.ID].Add(deleteAfter))
		}
	}
	due := plan.delete
	if excess := len(due) - deletionsPerSweep; excess > 0 {
		// Start at random, so that interfaces which cannot be deleted do not hold up the rest.
		due = due[s.env.Rand.Int64N(int64(excess+1)):][:deletionsPerSweep]
	}
	for _, id := range due {
		err := s.ec2.Delete(ctx, id, fmt.Sprint("it has been available for ", deleteAfter))
		if err == nil || ec2client.IsInUse(err) {
			delete(s.availableSince, id)
		} else {
			firstErr = cmp.Or(firstErr, err)
		}
	}
	return firstErr
}
