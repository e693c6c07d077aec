package securitygroup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A retention keeps the rules of deleted bindings while their load balancers may still route to
// their targets. It stores them in a ConfigMap, so that a binding can be deleted and created again at once:
//
//  1. The binding's targets are deregistered.
//  2. Its rules are written to the ConfigMap, with the time at which they expire.
//  3. Its finalizer is removed.
//  4. A new process reads the ConfigMap before its first revoke.
//  5. A rule leaves the ConfigMap once it has expired and been revoked. The ConfigMap is deleted with the last rule.
//
// So either the binding or the ConfigMap protects the rules at all times, and once both are gone the controller can be uninstalled.
// It is safe for several workers. Its work queue has one key, which is the ConfigMap's only writer.
type retention struct {
	env       engine.Env
	configMap reconciler.ConfigMap
	interval  time.Duration
	// shared must not be called with mu held, because it calls retain under its own lock.
	shared *SharedCache

	mu sync.Mutex
	// desired is what the ConfigMap should hold, and stored what it is known to hold.
	desired, stored deadlines
	loaded          bool
	// waiting holds the bindings to enqueue once the ConfigMap has been written.
	waiting sets.Set[types.NamespacedName]
}

// deadlines says until when each rule is retained.
type deadlines map[rule]time.Time

func (d deadlines) extend(r rule, until time.Time) {
	if until.After(d[r]) {
		d[r] = until
	}
}

func (d deadlines) split(now time.Time) (current, expired deadlines) {
	current, expired = deadlines{}, deadlines{}
	for r, until := range d {
		if now.Before(until) {
			current[r] = until
		} else {
			expired[r] = until
		}
	}
	return current, expired
}

// earliest returns the zero time if there is no deadline.
func (d deadlines) earliest() (earliest time.Time) {
	for _, until := range d {
		earliest = reconciler.Earlier(earliest, until)
	}
	return earliest
}

func newRetention(env engine.Env, opts Options, shared *SharedCache) *retention {
	name := types.NamespacedName{Namespace: cmp.Or(opts.Namespace, metav1.NamespaceSystem), Name: v1beta1.RetainedRulesConfigMap}
	return &retention{
		env: env, configMap: reconciler.ConfigMap{Env: env, Name: name}, interval: opts.DriftInterval, shared: shared,
		desired: deadlines{}, waiting: sets.New[types.NamespacedName](),
	}
}

func retentionKey() reconcile.Request { return queueKey(v1beta1.RetainedRulesConfigMap) }

// retain keeps a binding's rules until a time, and reports whether the ConfigMap says so yet.
// If not, the binding is enqueued once it does.
func (r *retention) retain(key types.NamespacedName, rules []rule, until time.Time) (stored bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	stored = true
	changed := !r.waiting.Has(key)
	for _, retained := range rules {
		changed = changed || r.desired[retained].Before(until)
		r.desired.extend(retained, until)
		stored = stored && !r.stored[retained].Before(until)
	}
	if !stored && changed {
		r.waiting.Insert(key)
		r.env.Enqueue(retentionQueue, retentionKey())
	}
	return stored
}

func (r *retention) all() deadlines {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.desired)
}

func (r *retention) isLoaded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.loaded
}

// load reads what an earlier process has retained, unless that has been done.
func (r *retention) load(ctx context.Context) error {
	if r.isLoaded() {
		return nil
	}
	found, err := r.read(ctx)
	if found != nil {
		r.env.Enqueue(retentionQueue, retentionKey()) // It must be deleted when its rules expire.
	}
	return err
}

// read returns the ConfigMap, or nil, and adds its rules to the desired ones.
// A controller that may not read ConfigMaps cannot have written one, so Forbidden counts as no ConfigMap.
func (r *retention) read(ctx context.Context) (*corev1.ConfigMap, error) {
	found, err := r.configMap.Read(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	var entries []retainedRule
	if json.Unmarshal([]byte(reconciler.DataOf(found)[v1beta1.RetainedRulesKey]), &entries) != nil {
		entries = nil // Text that cannot be parsed is replaced at the next write.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loaded = true
	for _, e := range entries {
		r.desired.extend(rule{e.Protocol, e.FromPort, e.ToPort, source{e.SourceGroup, e.SourceBlock}}, e.Until)
	}
	return found, nil
}

func (r *retention) reconcile(ctx context.Context, _ reconcile.Request) (reconciler.Outcome, error) {
	// Looking for a ConfigMap that an earlier process left behind is not urgent.
	wait := r.shared.startedAt.Add(r.interval / 2).Sub(r.env.Clock.Now())
	if wait > 0 && !r.isLoaded() && len(r.all()) == 0 {
		return reconciler.Outcome{Result: reconciler.PollAfter(wait)}, nil
	}
	found, err := r.read(ctx)
	if err != nil {
		return reconciler.Outcome{}, err
	}
	current, expired := r.all().split(r.env.Clock.Now())
	if r.shared.revokeExpired(expired) {
		r.mu.Lock()
		// A rule that has been extended meanwhile stays.
		maps.DeleteFunc(r.desired, func(retained rule, until time.Time) bool { return until.Equal(expired[retained]) })
		r.mu.Unlock()
	}
	desired := r.all()
	if err := r.write(ctx, found, desired); err != nil {
		return reconciler.Outcome{}, fmt.Errorf("recording the rules of deleted bindings; until that works, their finalizers wait for the balancer: %w", err)
	}
	r.mu.Lock()
	waiting := r.waiting.UnsortedList()
	r.stored = desired
	clear(r.waiting)
	r.mu.Unlock()
	r.shared.enqueueBindings(waiting...)

	// It polls even with nothing retained, because an earlier process's request may take effect late.
	now := r.env.Clock.Now()
	return requeueAt(reconciler.Earlier(current.earliest(), now.Add(r.interval)), now, nil), nil
}

// A retainedRule is one entry of the ConfigMap.
type retainedRule struct {
	Protocol    protocol     `json:"protocol"`
	FromPort    int32        `json:"fromPort"`
	ToPort      int32        `json:"toPort"`
	SourceGroup groupID      `json:"sourceGroup,omitempty"`
	SourceBlock netip.Prefix `json:"sourceBlock,omitzero"`
	Until       time.Time    `json:"until"`
}

func (r *retention) write(ctx context.Context, found *corev1.ConfigMap, desired deadlines) error {
	if len(desired) == 0 {
		return r.configMap.Delete(ctx, found)
	}
	var entries []retainedRule
	for _, d := range sorted(desired) {
		entries = append(entries, retainedRule{d.protocol, d.from, d.to, d.source.group, d.source.block, desired[d].UTC()})
	}
	text, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	_, err = r.configMap.Write(ctx, found, map[string]string{v1beta1.RetainedRulesKey: string(text)})
	return err
}
