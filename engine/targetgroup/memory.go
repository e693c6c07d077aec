package targetgroup

import (
	"cmp"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/membership"
)

// memory is what passes over one binding hand on to the next.
type memory struct {
	uid        k8stypes.UID
	remote     *remoteGroup
	set        *membership.Set
	departures departures
	// inherited says that an earlier process has served the binding.
	inherited bool
	// unconfirmed is set until such a binding is known to be there still.
	unconfirmed bool
	cacheWait   time.Duration
	// unannounced is set while targets have changed, and no event has said so.
	unannounced bool
	// awaited holds since when each target has waited for its security-group rules.
	awaited map[membership.Member]time.Time
	// suspected holds the recorded targets that the set has been told of.
	suspected members
	// mayTrackTargets is set unless the binding is known to have no ConfigMap.
	mayTrackTargets bool
	// trackingLandsBy is the landsBy that one [trackedTargets] hands on to the next.
	trackingLandsBy time.Time
	// bound is the group that the binding has, whatever its spec says, and missingSince when that was first not found.
	bound        boundGroup
	missingSince time.Time
	// needsRecord says that bound must outlast the process.
	needsRecord bool
	// prunedConditions are those that the CRD has no field for.
	prunedConditions []metav1.Condition
	// generation is the last that was seen.
	generation int64
	// defaults are the group's own fields, once a spec has lacked them.
	defaults *bindingSpec
	// protocolRetryAt is when to look the protocol up again, after that has failed.
	protocolRetryAt time.Time
	// emptiedAt is when the last target of a deleted binding was known to be deregistered.
	emptiedAt time.Time
}

func (r *bindingReconciler) recall(b *binding) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(b)
	if m := r.memory[key]; m == nil || m.uid != b.UID {
		r.memory[key] = r.newMemory(b)
	}
	return r.memory[key]
}

func (m *memory) newTrackedTargets(env engine.Env, b *binding) *trackedTargets {
	r := newTrackedTargets(env, b)
	r.landsBy = m.trackingLandsBy
	return r
}

// follow takes in the edition of the binding that a pass is about.
func (m *memory) follow(b *binding) {
	m.remote.role = roleOf(&b.Spec)
	// A cache that lags can skip the editions in which an earlier process shared the group.
	m.mayTrackTargets = m.mayTrackTargets || b.Spec.MultiClusterTargetGroup || (m.inherited || m.generation > 0) && b.Generation > m.generation+1
	m.generation = b.Generation
	m.restoreConditions(b)
}

func (r *bindingReconciler) newMemory(b *binding) *memory {
	var interim string
	if r.opts.QuietRollouts {
		interim = string(types.TargetHealthReasonEnumInitialHealthChecking)
	}
	// The finalizer comes before the first write, so without it there has been none.
	inherited := controllerutil.ContainsFinalizer(b, v1beta1.Finalizer)
	remote := &remoteGroup{
		directory: r.directory, nodes: r.env.Client,
		arn: b.Spec.TargetGroupARN, vpcID: cmp.Or(b.Spec.VpcID, r.opts.VPCID),
		zones: map[membership.Member]string{},
	}
	opts := membership.Options{
		Name: client.ObjectKeyFromObject(b).String(), ReplacementTimeout: r.opts.ReplacementTimeout,
		OnKept: r.kept.For(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(b)}),

		AddWait:    remote.addWait,
		BatchSize:  batchSize,
		MaxMembers: r.opts.MaxTargets,
		Gate:       b.Gate(),
		AddedHealth: membership.Health{
			State:             membership.Checking,
			Reason:            string(types.TargetHealthReasonEnumRegistrationInProgress),
			Message:           "Target registration is in progress",
			FirstCheckPending: true,
		},
		InterimReason: interim,
		GatePoll:      r.opts.GatePoll,
		IdlePoll:      r.opts.IdlePoll,
		DriftInterval: r.opts.DriftInterval,
		Metrics:       r.metrics,
	}
	if inherited {
		opts.TakenOverAt = r.began
	}
	return &memory{
		uid: b.UID, remote: remote, set: membership.NewSet(r.env, remote, opts), inherited: inherited, unconfirmed: inherited,
		trackingLandsBy: opts.TakenOverAt.Add(consistency.RequestLanding),
		departures:      departures{serving: map[membership.Member]departure{}},
	}
}

func (r *bindingReconciler) forget(key k8stypes.NamespacedName) {
	if r.board != nil {
		r.board.Forget(key)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.memory[key]; m != nil {
		m.set.Forget()
	}
	delete(r.memory, key)
}
