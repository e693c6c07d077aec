package eni

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/internal/consistency"
)

const (
	sweepInterval = 2 * time.Minute
	// An interface is a stray once it has been available for suspicion, and is deleted after grace.
	suspicion, grace = 30 * time.Second, 5 * time.Minute
	// deletionsPerSweep keeps a sweep from acting on an old read.
	deletionsPerSweep = 100
)

// A sweeper deletes the cluster's interfaces that stay available, whoever left them.
type sweeper struct {
	env    engine.Env
	region *region
	passes *engine.Passes
	strays engine.Instrument
	record *sightings
	// byInstance says that departed instances are recorded.
	byInstance bool
	// since holds when each interface that is available was first seen so.
	since  map[string]time.Time
	logged map[string]bool
}

func newSweeper(env engine.Env, region *region, opts Options) *sweeper {
	return &sweeper{
		env: env, region: region, passes: env.Passes(sweepName), since: map[string]time.Time{}, logged: map[string]bool{},
		byInstance: !opts.SweepOnly && !opts.DryRun,
		record:     &sightings{env: env, off: opts.DryRun, inDoubtUntil: env.Clock.Now().Add(consistency.RequestLanding)},
		strays:     env.Instrument(engine.Metric{Kind: engine.Gauge, Name: "towtank_stray_interfaces", Help: "Network interfaces that are deleted unless something comes to use them."}),
	}
}

func (s *sweeper) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	// The sweep goes on without its record, and then only forgets more in a restart.
	unread := s.record.inherit(ctx, s.since)
	wait, err := s.sweep(ctx)
	strays := maps.Clone(s.since)
	maps.DeleteFunc(strays, func(id string, _ time.Time) bool { return s.age(id) < suspicion })
	s.strays(float64(len(strays)))
	if unread == nil {
		unread = s.record.save(ctx, strays)
	}
	err = errors.Join(err, unread)
	if s.passes.Record(key, err != nil); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

func (s *sweeper) age(id string) time.Duration { return s.env.Clock.Now().Sub(s.since[id]) }

// sweep returns how long the next one can wait.
func (s *sweeper) sweep(ctx context.Context) (time.Duration, error) {
	available, err := s.region.strays(ctx)
	if err != nil {
		return 0, err
	}
	available, unread := s.ours(ctx, available)
	earlier := s.since
	s.since = make(map[string]time.Time, len(available))
	for _, i := range available {
		id := aws.ToString(i.NetworkInterfaceId)
		if s.since[id] = earlier[id]; earlier[id].IsZero() {
			s.since[id] = s.env.Clock.Now()
		}
	}
	maps.DeleteFunc(s.logged, func(id string, _ bool) bool { return s.since[id].IsZero() })
	due, err := s.condemn(ctx, available)
	if err != nil {
		return 0, err
	}
	if len(due) > deletionsPerSweep { // Some that cannot be deleted must not hold up the rest.
		due = due[s.env.Rand.Int64N(int64(len(due)-deletionsPerSweep+1)):][:deletionsPerSweep]
	}
	for _, id := range due {
		if failed := s.region.delete(ctx, id, fmt.Sprint("it has been available for ", grace)); failed == nil || inUse(failed) {
			delete(s.since, id)
		} else if err == nil {
			err = failed
		}
	}
	wait := s.env.Jitter(sweepInterval*9/10, sweepInterval)
	for id := range s.since {
		if age := s.age(id); age < suspicion {
			wait = min(wait, suspicion-age)
		} else {
			wait = min(wait, grace-age)
		}
	}
	return max(wait, time.Second), errors.Join(err, unread)
}

// ours keeps the interfaces that have the cluster's name, or else that of an instance
// which has left it. The former are returned even with an error.
func (s *sweeper) ours(ctx context.Context, available []types.NetworkInterface) (_ []types.NetworkInterface, err error) {
	unmarked := func(i types.NetworkInterface) bool { return len(clustersOf(i)) == 0 }
	var record *corev1.ConfigMap
	if s.byInstance && slices.ContainsFunc(available, unmarked) {
		record, err = departed{s.env, s.region}.read(ctx)
	}
	return slices.DeleteFunc(available, func(i types.NetworkInterface) bool {
		return unmarked(i) && (record == nil || record.Data[tag(i, vpc.InstanceTag)] == "")
	}), err
}

// condemn returns the interfaces whose grace is over, and forgets those that a
// pod has or is about to get. EC2 refuses to delete an attached interface, but not a branch.
func (s *sweeper) condemn(ctx context.Context, available []types.NetworkInterface) (due []string, err error) {
	var pods *roster
	now := s.env.Clock.Now()
	for _, i := range available {
		id := aws.ToString(i.NetworkInterfaceId)
		age := now.Sub(s.since[id])
		if age >= suspicion && (tag(i, vpc.TrunkTag) != "" || i.InterfaceType == types.NetworkInterfaceTypeBranch) {
			if pods == nil {
				if pods, err = allPods(ctx, s.env.Live); err != nil {
					return nil, err
				}
			}
			if pods.claimsInterface(i) {
				delete(s.since, id)
				continue
			}
		}
		if age >= suspicion && !s.logged[id] {
			s.logged[id] = true
			s.env.Log.Info("found a stray interface", "subject", id, "detail", aws.ToString(i.Description), "deleteAt", s.since[id].Add(grace))
		}
		if age >= grace {
			due = append(due, id)
		}
	}
	return due, nil
}
