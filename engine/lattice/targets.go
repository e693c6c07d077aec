package lattice

import (
	"cmp"
	"context"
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
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// unusedPoll is the time between reads for the gates of a group that no service uses.
// Another cluster can begin to use an export at any time.
const unusedPoll = 30 * time.Second

// targets reconciles target groups, each under its id. A change of endpoints touches nothing else.
type targets struct {
	*shared
	board   *board
	metrics membership.Metrics
	passes  *engine.Passes
	began   time.Time
	reconciler.States[groupMemory]
}

type groupMemory struct {
	backoff
	set    *membership.Set
	remote *remote
	// seen is the group as of the last pass.
	seen group
}

func newTargets(s *shared) *targets {
	t := &targets{shared: s, board: &board{}, passes: s.env.Passes(targetsQueue), began: s.env.Clock.Now()}
	if !s.opts.DryRun {
		t.metrics = membership.NewMetrics(s.env, Name)
	}
	return t
}

func (t *targets) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	failed := true // It stays so after a panic.
	defer func() { t.passes.Record(req, failed) }()
	again, err := t.pass(ctx, req)
	if failed = err != nil; err != nil {
		return reconcile.Result{}, err
	}
	return reconciler.PollAfter(again), nil
}

func (t *targets) pass(ctx context.Context, req reconcile.Request) (again time.Duration, err error) {
	g, known := t.inventory.group(req.Name)
	var unread error
	// Which pods are wanted depends on the health check, which no list shows.
	if known && (g.status != types.TargetGroupStatusActive || g.claim == retired || g.check == healthCheck{}) {
		unread = t.refreshGroup(ctx, g.id)
		g, known = t.inventory.group(req.Name)
	}
	if !known {
		t.Get(req).set.Forget()
		t.Forget(req)
		t.board.keep(req.Name, nil)
		return 0, nil
	}
	m := t.remember(req, g)
	switch {
	case g.status == types.TargetGroupStatusCreateInProgress || g.status == types.TargetGroupStatusDeleteInProgress:
		return m.next(transitionPoll), unread
	case g.claim == retired && g.user == "" && unread == nil:
		return t.dispose(ctx, g, m)
	case g.status != types.TargetGroupStatusActive || g.awaitsSource():
		return 0, unread
	}
	again, err = t.follow(ctx, g, m)
	if g.claim == retired {
		again = min(again, m.next(obstaclePoll/4))
	}
	return again, cmp.Or(err, unread)
}

// awaitsSource reports whether nothing is to be done for a group until its source has spoken.
// One that is in use does not wait, unless it is an export's from upstream, whose tags may name no Service.
func (g group) awaitsSource() bool {
	unknownService := g.claim == undecided && g.backend.vague && g.tags.source().kind == serviceExport
	return g.claim != wanted && g.user == "" || unknownService
}

func (t *targets) remember(req reconcile.Request, g group) *groupMemory {
	m := t.Get(req)
	if m.set == nil {
		m.remote = &remote{shared: t.shared, id: g.id, name: g.name}
		opts := membership.Options{
			Name: g.name, ReplacementTimeout: t.opts.ReplacementTimeout, OnKept: t.kept.For(req), GatePoll: t.opts.GatePoll,
			BatchSize: maxTargets, AddedHealth: healthOf(types.TargetStatusInitial), IdlePoll: unusedPoll, DriftInterval: t.opts.driftInterval(), Metrics: t.metrics,
			Gate: appnet.Gate, MergeGate: func(pod *corev1.Pod, own corev1.PodCondition) corev1.PodCondition {
				return t.board.share(g.id, pod, own)
			},
		}
		if g.madeAt.IsZero() {
			opts.TakenOverAt = t.began
		}
		m.set = membership.NewSet(t.env, m.remote, opts)
	}
	// All of the targets change their state with these.
	if g.user != m.seen.user || g.check != m.seen.check {
		m.set.Reread()
	}
	if g.claim != m.seen.claim || g.status != m.seen.status || g.user != m.seen.user {
		m.reset()
	}
	m.seen, m.remote.check = g, g.check
	return m
}

// follow makes the targets equal to the endpoints.
func (t *targets) follow(ctx context.Context, g group, m *groupMemory) (time.Duration, error) {
	goal, err := t.cached.goal(ctx, g, t.opts)
	if err != nil {
		return 0, err
	}
	goal.StillWanted = func(ctx context.Context, strangers []membership.Member) ([]membership.Member, error) {
		live, err := t.live.goal(ctx, g, t.opts)
		return slices.DeleteFunc(slices.Clone(strangers), func(stranger membership.Member) bool {
			return !live.Undecided[stranger.ID] && !slices.ContainsFunc(live.Wanted, func(w membership.Wanted) bool { return w.Member == stranger })
		}), err
	}
	t.board.keep(g.id, goal.Wanted)
	if g.user != "" {
		t.board.expect(g.id, goal.Wanted)
	}
	if !g.mayGetRequests(t.env.Clock.Now()) {
		goal.Workload = nil
	}
	return t.sync(ctx, g, m, goal)
}

func (t *targets) sync(ctx context.Context, g group, m *groupMemory, goal membership.Desired) (again time.Duration, err error) {
	outcome, err := m.set.Sync(ctx, goal)
	if m.remote.partial {
		m.remote.partial = false
		m.set.Reread()
	}
	if code := cloud.Code(err); code == codeNotFound || code == codeConflict {
		return m.next(transitionPoll), t.refreshGroup(ctx, g.id) // It is not active after all.
	}
	// Without a timer the pass has failed in the cloud, and not only at a gate.
	trouble := ""
	if err != nil && outcome.Recheck == 0 {
		trouble = err.Error()
	} else if len(outcome.Refused) > 0 {
		trouble = fmt.Sprintf("%d targets are refused, first %s: %v", len(outcome.Refused), outcome.Refused[0].Member, outcome.Refused[0].Err)
	}
	triedAll := outcome.Recheck > 0 && !outcome.Unfinished
	t.inventory.editGroup(g.id, func(g *group) {
		stillWanted := g.claim == wanted && m.seen.claim == wanted
		g.trouble, g.filled = trouble, stillWanted && (g.filled || triedAll)
		if triedAll {
			g.occupancy = g.occupancy.After(outcome)
		}
	})
	switch {
	case err == nil && outcome.Unfinished:
		t.env.Enqueue(targetsQueue, g.request()) // Other keys go first.
	case err != nil && outcome.Recheck > 0 && outcome.Recheck <= 2*time.Second:
		// Backing off would stop the polls that other pods' gates are waiting for.
		t.env.Log.Error(err, "retrying with the next poll", "group", g.name)
		err = nil
	}
	return outcome.Recheck, err
}

// dispose empties a group that nothing wants or uses, and deletes it once its targets have drained.
func (t *targets) dispose(ctx context.Context, g group, m *groupMemory) (time.Duration, error) {
	t.board.keep(g.id, nil)
	if g.status == types.TargetGroupStatusActive {
		m.set.Reread()
		if _, err := t.sync(ctx, g, m, membership.Desired{}); err != nil || !m.set.Empty() && !t.opts.DryRun {
			return m.next(transitionPoll), err
		}
	}
	if now, _ := t.inventory.group(g.id); now.claim != retired {
		return m.next(transitionPoll), nil
	}
	_, err := cloud.Call(ctx, t.Account, port.DeleteTargetGroup, t.Lattice.DeleteTargetGroup,
		&sdk.DeleteTargetGroupInput{TargetGroupIdentifier: &g.id}, cloud.Change{Action: "delete target group", Subject: g.name})
	switch code := cloud.Code(err); {
	case t.opts.DryRun:
		return 0, nil
	case err == nil:
		t.inventory.editGroup(g.id, func(g *group) { g.observe(t.env.Clock.Now(), types.TargetGroupStatusDeleteInProgress, "") })
	case code != codeConflict && code != codeNotFound:
		t.inventory.editGroup(g.id, func(g *group) { g.trouble = err.Error() })
		return 0, err
	}
	return m.next(transitionPoll), nil
}
