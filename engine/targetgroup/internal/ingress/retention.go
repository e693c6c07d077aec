package ingress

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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

// A retention holds what deleted bindings asked for, while their balancers may still route to
// their targets. It keeps that in a ConfigMap, so that a binding can go, and be made again, at once:
//
//  1. The binding's targets are deregistered.
//  2. Its needs are written to the ConfigMap, with the time at which they end.
//  3. Its finalizer is removed.
//  4. A new process reads the ConfigMap before its first revoke.
//  5. A need leaves the ConfigMap once it has ended and its rules are revoked. The last one takes the ConfigMap along.
//
// So at every moment either the binding or the ConfigMap protects the rules, and with neither the controller can be uninstalled.
// It is safe for several workers. Its reconciler has one key, which is the only writer.
type retention struct {
	env      engine.Env
	name     types.NamespacedName
	bindings string
	// firstRead is when to look for a ConfigMap that was left behind, if nothing asks sooner.
	firstRead time.Time
	interval  time.Duration
	// expire is [Board.expire]. It is called without mu, which the board takes while it holds its own.
	expire func(ended deadlines) (revoked bool)

	mu sync.Mutex
	// wanted is what the ConfigMap should hold, and stored what it is known to.
	wanted, stored deadlines
	loaded         bool
	// waiting holds the bindings to wake once the ConfigMap has been written.
	waiting sets.Set[types.NamespacedName]
}

// deadlines says until when each need lasts.
type deadlines map[rule]time.Time

func (d deadlines) extend(need rule, until time.Time) {
	if until.After(d[need]) {
		d[need] = until
	}
}

func (d deadlines) split(now time.Time) (current, ended deadlines) {
	current, ended = deadlines{}, deadlines{}
	for need, until := range d {
		if now.Before(until) {
			current[need] = until
		} else {
			ended[need] = until
		}
	}
	return current, ended
}

// next returns the earliest deadline, or the zero time.
func (d deadlines) next() (earliest time.Time) {
	for _, until := range d {
		earliest = reconciler.Earlier(earliest, until)
	}
	return earliest
}

func newRetention(env engine.Env, opts Options, expire func(deadlines) bool) *retention {
	return &retention{
		env: env, bindings: opts.Bindings, expire: expire,
		name:      types.NamespacedName{Namespace: cmp.Or(opts.Namespace, metav1.NamespaceSystem), Name: v1beta1.RetainedRulesConfigMap},
		firstRead: env.Clock.Now().Add(opts.DriftInterval / 2), interval: opts.DriftInterval,
		wanted: deadlines{}, waiting: sets.New[types.NamespacedName](),
	}
}

func retentionKey() reconcile.Request { return groupKey(v1beta1.RetainedRulesConfigMap) }

// keep makes a binding's needs last until a time, and reports whether a restart would
// leave it so. If not, the binding is woken once it would.
func (r *retention) keep(key types.NamespacedName, needs []rule, until time.Time) (recorded bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	recorded = true
	isNews := !r.waiting.Has(key)
	for _, need := range needs {
		isNews = isNews || r.wanted[need].Before(until)
		r.wanted.extend(need, until)
		recorded = recorded && !r.stored[need].Before(until)
	}
	if !recorded && isNews {
		r.waiting.Insert(key)
		r.env.Enqueue(retentionName, retentionKey())
	}
	return recorded
}

// current returns the needs that have not ended.
func (r *retention) current() deadlines {
	current, _ := r.all().split(r.env.Clock.Now())
	return current
}

func (r *retention) all() deadlines {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.wanted)
}

// prune forgets the needs that have ended, if their rules are gone. It returns when the next one ends, or the zero time.
func (r *retention) prune() time.Time {
	current, ended := r.all().split(r.env.Clock.Now())
	if r.expire(ended) {
		r.mu.Lock()
		defer r.mu.Unlock()
		// One that has been extended meanwhile stays.
		maps.DeleteFunc(r.wanted, func(need rule, until time.Time) bool { return until.Equal(ended[need]) })
	}
	return current.next()
}

func (r *retention) isLoaded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.loaded
}

// load learns what an earlier process has retained, unless that is known.
func (r *retention) load(ctx context.Context) error {
	if r.isLoaded() {
		return nil
	}
	found, err := r.read(ctx)
	if found != nil {
		r.env.Enqueue(retentionName, retentionKey()) // It must be deleted in time.
	}
	return err
}

// read returns the ConfigMap, or nil, and adds its needs to the wanted ones.
// A controller that may not read ConfigMaps has written none.
func (r *retention) read(ctx context.Context) (*corev1.ConfigMap, error) {
	found, err := reconciler.Find[corev1.ConfigMap](ctx, r.env.Live, r.name)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loaded = true
	if found != nil {
		for need, until := range parseDeadlines(found.Data[v1beta1.RetainedRulesKey]) {
			r.wanted.extend(need, until)
		}
	}
	return found, nil
}

func (r *retention) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if wait := r.firstRead.Sub(r.env.Clock.Now()); wait > 0 && !r.isLoaded() && len(r.all()) == 0 {
		return reconciler.PollAfter(wait), nil
	}
	found, err := r.read(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	nextEnd := r.prune()
	wanted := r.all()
	if err := r.write(ctx, found, wanted); err != nil {
		return reconcile.Result{}, fmt.Errorf("recording the rules of deleted bindings in ConfigMap %s; until that works, their finalizers wait for the balancer: %w", r.name, err)
	}
	r.mu.Lock()
	waiting := r.waiting.UnsortedList()
	r.stored = wanted
	clear(r.waiting)
	r.mu.Unlock()
	wake(r.env, r.bindings, waiting)

	// With nothing retained it still looks now and then, as a dead process's request may land late.
	now := r.env.Clock.Now()
	next := reconciler.Earlier(nextEnd, now.Add(r.interval))
	return reconciler.PollAfter(max(next.Sub(now), time.Millisecond)), nil
}

func (r *retention) write(ctx context.Context, found *corev1.ConfigMap, wanted deadlines) error {
	text, err := formatDeadlines(wanted)
	if err != nil {
		return err
	}
	next := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.name.Namespace, Name: r.name.Name}}
	switch {
	case found == nil && len(wanted) == 0:
		return nil
	case len(wanted) == 0:
		// With preconditions, a request that lands late spares a newer record.
		return client.IgnoreNotFound(r.env.Client.Delete(ctx, next, client.Preconditions{UID: &found.UID, ResourceVersion: &found.ResourceVersion}))
	case found == nil:
		next.Data = map[string]string{v1beta1.RetainedRulesKey: text}
		return r.env.Client.Create(ctx, next)
	case found.Data[v1beta1.RetainedRulesKey] == text:
		return nil
	default:
		next = found.DeepCopy()
		next.Data = map[string]string{v1beta1.RetainedRulesKey: text}
		return r.env.Client.Update(ctx, next)
	}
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

func formatDeadlines(d deadlines) (string, error) {
	var entries []retainedRule
	for _, need := range sorted(d) {
		entries = append(entries, retainedRule{need.protocol, need.from, need.to, need.source.group, need.source.block, d[need].UTC()})
	}
	text, err := json.Marshal(entries)
	return string(text), err
}

// parseDeadlines takes a text that it cannot read for an empty one, which is then replaced.
func parseDeadlines(text string) deadlines {
	var entries []retainedRule
	if err := json.Unmarshal([]byte(text), &entries); err != nil {
		return nil
	}
	d := deadlines{}
	for _, e := range entries {
		d.extend(rule{protocol: e.Protocol, from: e.FromPort, to: e.ToPort, source: source{e.SourceGroup, e.SourceBlock}}, e.Until)
	}
	return d
}
