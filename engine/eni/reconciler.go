package eni

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/eni/internal/policy"
	"github.com/towtank/towtank/engine/eni/internal/state"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/internal/registration"
)

// A nodeReconciler reconciles nodes by name. It lasts as long as the process.
type nodeReconciler struct {
	env      engine.Env
	common   registration.Common
	settings Settings
	ec2      *ec2client.Client
	events   engine.Recorder
	resyncer *resyncer
	health   *healthCheck
	// previousProcess may have died in a call, which can still take effect.
	previousProcess consistency.LateRequests
	states          reconciler.States[nodeState]
}

// A nodeState is what one reconcile of a node hands on to the next.
type nodeState struct {
	uid types.UID
	// cniSpec is the spec that the CNINode last had, from which it is created again if it is deleted.
	cniSpec v1alpha1.CNINodeSpec
	// managed and coolDown are as last announced in an event.
	managed  bool
	coolDown time.Duration
	// instance is nil unless there is something to look after in EC2.
	instance *state.Instance

	retries  map[task]*retry
	warnings reconciler.Warnings
}

func newNodeReconciler(env engine.Env, ec2 *ec2client.Client, common registration.Common, settings Settings) *nodeReconciler {
	r := &nodeReconciler{
		env: env, common: common, settings: settings, ec2: ec2, events: env.Events(eventSource),
		resyncer: &resyncer{env: env, ec2: ec2, results: map[resyncKey]*ec2client.ReadResult{}},
		health:   &healthCheck{clock: env.Clock, workers: settings.Workers, timeout: settings.HealthTimeout},
	}
	r.previousProcess.Add(r.now())
	return r
}

func (r *nodeReconciler) now() time.Time { return r.env.Clock.Now() }

// formerInstanceKey is the key under which an instance is cleaned up once its Node name has passed to another instance.
func formerInstanceKey(node, instanceID string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: instanceID, Name: node}}
}

// reconcile takes a node's key or a [formerInstanceKey].
func (r *nodeReconciler) reconcile(ctx context.Context, key reconcile.Request) (reconciler.Outcome, error) {
	r.health.addBusy(+1)
	defer r.health.addBusy(-1)
	known := r.states.Get(key)
	if known.retries == nil {
		known.retries = map[task]*retry{}
	}
	tasks := &taskRunner{
		env: r.env, events: r.events, health: r.health, node: key.Name,
		retries: known.retries, wanted: sets.New[task](), retryCutoff: retryCutoff(known.retries),
	}
	formerInstance := key.Namespace
	seen, err := r.observe(ctx, key.Name, formerInstance, known)
	if err == nil {
		err = nodeApplier{r, seen, known, tasks}.apply(ctx, formerInstance)
	}
	if err != nil {
		return reconciler.Outcome{}, fmt.Errorf("node %s: %w", key.Name, err)
	}

	tasks.dropUnwanted()
	tasks.requeueBy(known.warnings.Report(r.events, r.now(), policy.WarningRepeat, tasks.warnings...))
	if (seen.node == nil || formerInstance != "") && known.instance == nil && len(known.retries) == 0 {
		r.states.Forget(key)
	}
	if tasks.requeueNow {
		r.env.Enqueue(Name, key)
	}
	outcome := reconciler.Outcome{Result: reconcile.Result{Priority: new(0)}, Retrying: tasks.failure()}
	if seen.pods.AnyWaiting() {
		outcome.Priority = new(podWaitingPriority)
	}
	if !tasks.requeueAt.IsZero() {
		outcome.RequeueAfter = max(tasks.requeueAt.Sub(r.now()), time.Millisecond)
	}
	return outcome, nil
}
