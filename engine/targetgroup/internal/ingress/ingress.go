// Package ingress keeps the security-group rules that bindings ask for.
//
// The work has three queues, so that no binding waits for EC2 and no group has
// two writers. A binding's pass posts its [Demand] on the [Board]. The placer
// finds the security group of each of its targets. The keeper of that group
// makes its rules the union of all that is placed there. A periodic sweep
// finds the groups whose rules nobody needs any more. What a deleted binding
// needs until its balancer stops routing is kept by the [retention].
package ingress

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/internal/instances"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	placerName    = "targetgroup-placement"
	keeperName    = "targetgroup-rules"
	sweepName     = "targetgroup-rule-sweep"
	retentionName = "targetgroup-rule-retention"
)

// Cloud is the package's access to EC2.
type Cloud struct {
	Account        *cloud.Account
	Interfaces     ec2.Interfaces
	SecurityGroups ec2.SecurityGroups
}

// Options are the package's settings.
type Options struct {
	// Bindings names the controller that posts the demands. A new verdict wakes it.
	Bindings string
	// Namespace is empty if all are served, and VPCID if the nodes must tell.
	Cluster, Namespace, VPCID string
	// Unmerged gives each port of a group source a rule of its own.
	Unmerged bool
	// Tags pick the group that gets the rules, among an interface's several.
	Tags    map[string]string
	Workers int
	// DriftInterval is the most time between reads of anything.
	DriftInterval time.Duration
}

// New returns a board, and the controllers that serve it.
func New(env engine.Env, aws Cloud, opts Options) (*Board, []engine.Controller) {
	calls := region{Cloud: aws, instances: instances.NewReader(env, aws.Account, aws.Interfaces)}
	s := shared{
		env: env, board: newBoard(env, opts), region: calls, opts: opts, began: env.Clock.Now(),
		vpc: &clusterVPC{nodes: env.Client, region: calls, id: opts.VPCID},
	}
	us := newParty(opts.Cluster, opts.Namespace)
	return s.board, []engine.Controller{
		{Name: placerName, Reconciler: newPlacer(s), Workers: opts.Workers, Keeps: vpcKeeps()},
		{Name: keeperName, Reconciler: newKeeper(s, us), Workers: opts.Workers, Keeps: reconciler.KeepNothing()},
		{Name: sweepName, Reconciler: newSweeper(s, us), Start: []reconcile.Request{sweepKey()}, Keeps: vpcKeeps()},
		{Name: retentionName, Reconciler: s.board.retention, Start: []reconcile.Request{retentionKey()}, Keeps: reconciler.KeepNothing()},
	}
}

// shared is what the controllers have in common.
type shared struct {
	env    engine.Env
	board  *Board
	region region
	vpc    *clusterVPC
	opts   Options
	began  time.Time
}

// drift returns the time until the next look for changes made outside.
func (s shared) drift() time.Duration {
	return s.env.Jitter(s.opts.DriftInterval*14/20, s.opts.DriftInterval*16/20)
}
