// Package securitygroup maintains the security-group rules that bindings ask for in spec.networking.
//
// It has work queues of its own, so that a slow EC2 call never delays a deregistration and no group has two writers:
//
//  1. A binding's reconcile submits a [Request], which lists its targets, to the [SharedCache].
//  2. The [resolver] finds the security group of each target.
//  3. The [ruleReconciler] makes each group's rules the union of what the bindings request there.
//  4. The binding is enqueued when the [Status] of its rules changes.
//
// The [sweeper] finds groups whose rules no binding requests any more.
// The [retention] keeps a deleted binding's rules until its load balancer stops routing.
package securitygroup

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/instances"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/internal/registration"
)

const (
	resolverQueue  = "targetgroup-placement"
	rulesQueue     = "targetgroup-rules"
	sweepQueue     = "targetgroup-rule-sweep"
	retentionQueue = "targetgroup-rule-retention"
)

// Options are the package's settings.
type Options struct {
	registration.Common
	// BindingQueue names the work queue of the bindings.
	BindingQueue string
	// Unmerged gives each port of a source group its own rule, in place of one port range.
	Unmerged bool
	// Tags pick the group that gets the rules, if an interface has several.
	Tags    map[string]string
	Workers int
	// DriftInterval is the longest time between checks for changes made by others.
	DriftInterval time.Duration
}

// New returns the package's work queues, and the cache through which bindings use them.
func New(env engine.Env, aws registration.Cloud, opts Options) (*SharedCache, []engine.Controller) {
	client := ec2Client{account: aws.Account, port: aws.EC2, instances: instances.NewReader(env, aws.Account, aws.EC2)}
	d := dependencies{
		env: env, opts: opts, ec2: client,
		shared: newSharedCache(env, opts),
		vpc:    &clusterVPC{nodes: env.Client, ec2: client, id: opts.VPCID},
		self:   newIdentity(opts.ClusterName, opts.Namespace),
	}
	queue := func(name string, fn reconciler.Func, workers int, fields []engine.Projection, start ...reconcile.Request) engine.Controller {
		return engine.Controller{Name: name, Reconciler: reconciler.New(env, name, fn), Workers: workers, Keeps: fields, Start: start}
	}
	return d.shared, []engine.Controller{
		queue(resolverQueue, (&resolver{groupFinder: newGroupFinder(d)}).reconcile, opts.Workers, vpcNodeFields()),
		queue(rulesQueue, (&ruleReconciler{dependencies: d}).reconcile, opts.Workers, reconciler.KeepNothing()),
		queue(sweepQueue, (&sweeper{dependencies: d}).reconcile, 1, vpcNodeFields(), sweepKey()),
		queue(retentionQueue, d.shared.retention.reconcile, 1, reconciler.KeepNothing(), retentionKey()),
	}
}

// dependencies are what the reconcilers have in common.
type dependencies struct {
	env    engine.Env
	opts   Options
	ec2    ec2Client
	shared *SharedCache
	vpc    *clusterVPC
	self   identity
}

// resyncDelay returns the time until the next check for changes made by others.
func (d dependencies) resyncDelay() time.Duration {
	return d.env.Jitter(d.opts.DriftInterval*14/20, d.opts.DriftInterval*16/20)
}

// requeueAt reconciles a key again at a time, which may have passed.
func requeueAt(at, now time.Time, retrying error) reconciler.Outcome {
	return reconciler.Outcome{Result: reconciler.PollAfter(max(at.Sub(now), time.Millisecond)), Retrying: retrying}
}

func queueKey[S ~string](name S) (key reconcile.Request) {
	key.Name = string(name)
	return key
}
