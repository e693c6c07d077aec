// Package targets keeps the targets of each target group equal to its endpoints, and manages the pods' readiness gate.
//
// Each group has its own work queue key, its id, so a change of endpoints never waits for a route. That key also deletes the group in the end.
package targets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
	"github.com/towtank/towtank/engine/internal/initialsync"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/inventory"
	"github.com/towtank/towtank/engine/lattice/internal/model"
	"github.com/towtank/towtank/engine/lattice/internal/queue"
	"github.com/towtank/towtank/engine/lattice/internal/shared"
)

const (
	// maxBatch is the most targets in one call.
	maxBatch = 100
	// unusedPoll is the time between reads of a group that no Lattice service uses, while pods' gates wait for it.
	// Another cluster can begin to use an exported group at any time.
	unusedPoll = 30 * time.Second
)

type controller struct {
	*shared.Deps
	gates gateConditions
	// kept wakes a group when a pod changes that is still its target, though the Service no longer selects it.
	kept      membership.KeptPods
	metrics   membership.Metrics
	startedAt time.Time
	states    reconciler.States[state]
}

// state is what one reconcile of a group hands on to the next.
type state struct {
	poll shared.Poll
	// set decides which targets to register and deregister, and remote makes its calls.
	set    *membership.Set
	remote *remoteGroup
	// last is the group as of the last reconcile.
	last inventory.Group
}

// Declare returns the work queue of target groups.
func Declare(d *shared.Deps) engine.Controller {
	c := &controller{Deps: d, gates: gateConditions{byGroup: map[string]podConditions{}}, startedAt: d.Env.Clock.Now()}
	if !d.Opts.DryRun {
		c.metrics = membership.NewMetrics(d.Env, queue.Routes)
	}
	workers := 8 * d.Opts.Workers
	paced := initialsync.Wrap(d.Env, initialsync.Config{
		Controller: queue.Targets, Workers: workers, Read: port.ListTargets,
		Source: membership.Source{Reader: d.Env.Client, Cached: true}, PodsCached: true,
		Keys: func(context.Context) []reconcile.Request {
			return c.keysWhere(func(inventory.Group) bool { return true })
		},
		Describe: c.describeForInitialSync,
	}, d.Reconciler(queue.Targets, c.reconcile))
	return engine.Controller{Name: queue.Targets, Reconciler: paced, Workers: workers, Watches: c.watches()}
}

// describeForInitialSync describes a group for the paced first read after a start.
// It reports false for a group that is unknown, or that this process created.
func (c *controller) describeForInitialSync(ctx context.Context, key reconcile.Request) (initialsync.Set, bool) {
	g, known := c.Inventory.Group(key.Name)
	if !known || g.CreatedByThisProcess {
		return initialsync.Set{}, false
	}
	service, _ := reconciler.Find[corev1.Service](ctx, c.Cached, g.Backend.Service) // The reconcile reports an error.
	return initialsync.Set{Service: g.Backend.Service, Outdated: service == nil, Account: c.API.Account}, true
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	g, known := c.Inventory.Group(key.Name)
	var readErr error
	// Which pods are wanted depends on the health check, which no list shows.
	if known && (!g.Active() || g.Intent == inventory.Unwanted || !g.HealthCheck.Known()) {
		readErr = c.Inventory.RefreshGroup(ctx, g.ID)
		g, known = c.Inventory.Group(key.Name)
	}
	if !known {
		c.states.Get(key).set.Forget()
		c.states.Forget(key)
		c.gates.retain(key.Name, nil)
		return shared.After(0), nil
	}
	s := c.stateOf(g)
	switch {
	case g.Status == types.TargetGroupStatusCreateInProgress || g.Status == types.TargetGroupStatusDeleteInProgress:
		return shared.After(s.poll.Next(shared.TransitionPoll)), readErr
	case g.Intent == inventory.Unwanted && !g.InUse() && readErr == nil:
		return c.drainAndDelete(ctx, g, s)
	case !g.Active() || awaitsOwner(g):
		return shared.After(0), readErr
	}
	outcome, err := c.followEndpoints(ctx, g, s)
	if g.Intent == inventory.Unwanted {
		outcome.RequeueAfter = min(outcome.RequeueAfter, s.poll.Next(shared.BlockedPoll/4))
	}
	return outcome, cmp.Or(err, readErr)
}

// awaitsOwner reports whether a group must be left alone until its route or ServiceExport has been reconciled.
// A group in use does not wait, unless the AWS Gateway API Controller made it for a ServiceExport: its tags may then not name the Service.
func awaitsOwner(g inventory.Group) bool {
	serviceUnknown := g.Intent == inventory.Undecided && g.Backend.PortsUnknown && g.Tags.Owner().Kind == model.ExportKind
	return g.Intent != inventory.Wanted && !g.InUse() || serviceUnknown
}

// stateOf returns a group's state, updated for what has changed since its last reconcile.
func (c *controller) stateOf(g inventory.Group) *state {
	s := c.states.Get(g.Request())
	if s.set == nil {
		opts := membership.Options{
			Name: g.Name, ReplacementTimeout: c.Opts.ReplacementTimeout, OnKept: c.kept.For(g.Request()), GatePoll: c.Opts.GatePoll,
			BatchSize: maxBatch, AddedHealth: api.HealthOf(types.TargetStatusInitial), IdlePoll: unusedPoll, DriftInterval: c.DriftInterval(), Metrics: c.metrics,
			Gate: appnet.Gate, MergeGate: func(pod *corev1.Pod, own corev1.PodCondition) corev1.PodCondition {
				return c.gates.merge(g.ID, pod, own)
			},
		}
		if !g.CreatedByThisProcess {
			opts.TakenOverAt = c.startedAt
		}
		s.remote = &remoteGroup{Deps: c.Deps, id: g.ID, name: g.Name}
		s.set = membership.NewSet(c.Env, s.remote, opts)
	}
	if g.ServiceARN != s.last.ServiceARN || g.HealthCheck != s.last.HealthCheck {
		s.set.Reread() // Either changes the status of every target.
	}
	if g.Intent != s.last.Intent || g.Status != s.last.Status || g.ServiceARN != s.last.ServiceARN {
		s.poll = shared.Poll{}
	}
	s.last = g
	s.remote.check = g.HealthCheck
	return s
}

func (c *controller) followEndpoints(ctx context.Context, g inventory.Group, s *state) (reconciler.Outcome, error) {
	desired, err := desiredTargets(ctx, c.Cached, g, c.Opts)
	if err != nil {
		return reconciler.Outcome{}, err
	}
	desired.StillWanted = func(ctx context.Context, unknown []membership.Member) ([]membership.Member, error) {
		live, err := desiredTargets(ctx, c.Live, g, c.Opts)
		return slices.DeleteFunc(slices.Clone(unknown), func(m membership.Member) bool {
			return !live.Undecided[m.ID] && !slices.ContainsFunc(live.Wanted, func(w membership.Wanted) bool { return w.Member == m })
		}), err
	}
	c.gates.retain(g.ID, desired.Wanted)
	if g.InUse() {
		c.gates.holdClosed(g.ID, desired.Wanted)
	}
	if !g.MayGetRequests(c.Env.Clock.Now()) {
		desired.Workload = nil // No target needs to be kept for its replacement.
	}
	return c.sync(ctx, g, s, desired)
}

// sync registers and deregisters targets, and records the result in the inventory for the group's route.
func (c *controller) sync(ctx context.Context, g inventory.Group, s *state, desired membership.Desired) (reconciler.Outcome, error) {
	result, err := s.set.Sync(ctx, desired)
	if s.remote.partlyApplied {
		s.remote.partlyApplied = false
		s.set.Reread()
	}
	if api.IsOutdated(err) { // The group is not active after all.
		return shared.After(s.poll.Next(shared.TransitionPoll)), c.Inventory.RefreshGroup(ctx, g.ID)
	}
	outcome := shared.After(result.Recheck)
	var failure string
	if err != nil && result.Recheck == 0 { // With a timer, only a write to a pod's gate has failed.
		failure = err.Error()
	} else if len(result.Refused) > 0 {
		failure = fmt.Sprintf("%d targets are refused, first %s: %v", len(result.Refused), result.Refused[0].Member, result.Refused[0].Err)
		outcome.Retrying = errors.New(failure)
	}
	triedAll := result.Recheck > 0 && !result.Unfinished
	c.Inventory.EditGroup(g.ID, func(stored *inventory.Group) {
		stillWanted := stored.Intent == inventory.Wanted && g.Intent == inventory.Wanted
		stored.Failure = failure
		stored.Populated = stillWanted && (stored.Populated || triedAll)
		if triedAll {
			stored.Occupancy = stored.Occupancy.After(result)
		}
	})
	switch {
	case err == nil && result.Unfinished:
		c.Env.Enqueue(queue.Targets, g.Request()) // Other keys go first.
	case err != nil && result.Recheck > 0 && result.Recheck <= 2*time.Second:
		// Backing off would stop the polls that other pods' gates are waiting for.
		c.Env.Log.Error(err, "retrying with the next poll", "group", g.Name)
		outcome.Retrying = err
		return outcome, nil
	}
	return outcome, err
}

// drainAndDelete empties a group that is unwanted and unused, and deletes it once its targets have drained.
func (c *controller) drainAndDelete(ctx context.Context, g inventory.Group, s *state) (reconciler.Outcome, error) {
	c.gates.retain(g.ID, nil)
	if g.Active() {
		s.set.Reread()
		outcome, err := c.sync(ctx, g, s, membership.Desired{})
		if err != nil || !s.set.Empty() && !c.Opts.DryRun {
			outcome.RequeueAfter = s.poll.Next(shared.TransitionPoll)
			return outcome, err
		}
	}
	if current, _ := c.Inventory.Group(g.ID); current.Intent != inventory.Unwanted {
		return shared.After(s.poll.Next(shared.TransitionPoll)), nil
	}
	_, err := cloud.Call(ctx, c.API.Account, port.DeleteTargetGroup, c.API.Lattice.DeleteTargetGroup,
		&sdk.DeleteTargetGroupInput{TargetGroupIdentifier: &g.ID}, cloud.Change{Action: "delete target group", Subject: g.Name})
	switch {
	case c.Opts.DryRun:
		return reconciler.Outcome{}, nil
	case err == nil:
		c.Inventory.EditGroup(g.ID, func(g *inventory.Group) { g.Observe(c.Env.Clock.Now(), types.TargetGroupStatusDeleteInProgress, "") })
	case !api.IsOutdated(err):
		c.Inventory.EditGroup(g.ID, func(g *inventory.Group) { g.Failure = err.Error() })
		return reconciler.Outcome{}, err
	}
	return shared.After(s.poll.Next(shared.TransitionPoll)), nil
}
