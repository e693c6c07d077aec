package eni

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
)

// A manager reconciles nodes, by name.
type manager struct {
	env      engine.Env
	opts     Options
	region   *region
	events   engine.Recorder
	surveyor *surveyor
	health   *health
	passes   *engine.Passes
	started  time.Time

	// records maps names to records. Only a name's own pass uses its record.
	records sync.Map
}

func newManager(env engine.Env, region *region, opts Options) *manager {
	return &manager{
		env: env, opts: opts, region: region, events: env.Events(eventSource), passes: env.Passes(Name), started: env.Clock.Now(),
		surveyor: &surveyor{env: env, region: region, reports: map[errand]*report{}},
		health:   &health{clock: env.Clock, workers: opts.Workers, timeout: opts.HealthTimeout},
	}
}

// A record is what is remembered of one Node. Losing it costs reads and time, nothing else.
type record struct {
	agenda
	uid types.UID
	// spec is its CNINode's, as last seen.
	spec     v1alpha1.CNINodeSpec
	managed  bool
	coolDown time.Duration
	// estate is nil unless there is something to look after in EC2.
	*estate
}

// A pass is one reconcile of one node.
type pass struct {
	*manager
	*record
	name   string
	config config
	// node and cni are nil if there is none.
	node   *corev1.Node
	cni    *cniNode
	roster roster

	next   time.Time // When the node is to be woken.
	again  bool      // It is to be woken at once.
	chores int
}

func (m *manager) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	m.health.working(+1)
	defer m.health.working(-1)
	known, _ := m.records.LoadOrStore(key.Name, &record{agenda: newAgenda()})
	p := &pass{manager: m, record: known.(*record), name: key.Name}
	if err := p.run(ctx); err != nil {
		m.passes.Record(key, true)
		return reconcile.Result{}, fmt.Errorf("node %s: %w", key.Name, err)
	}
	if p.again {
		m.env.Enqueue(Name, key)
	} else { // Otherwise it has not come to all.
		prune(p.retries)
		prune(p.notices)
	}
	m.passes.Record(key, len(p.retries) > 0)
	if p.node == nil && p.estate == nil {
		m.records.Delete(key.Name)
	}
	result := reconcile.Result{Priority: new(0)}
	if p.roster.anyWaits() {
		result.Priority = new(urgent)
	}
	if !p.next.IsZero() {
		result.RequeueAfter = max(p.next.Sub(p.now()), time.Millisecond)
	}
	return result, nil
}

func (p *pass) run(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	if p.outlived() || p.predecessor() {
		if done, err := p.retire(ctx); !done {
			return err
		}
	}
	if p.node == nil || ignored(p.node) || p.cni != nil && !belongs(p.cni, p.node) {
		return nil // The cluster collects an earlier Node's CNINode, which is an event.
	}
	if p.uid != p.node.UID {
		p.abandon()
		*p.record = record{agenda: newAgenda(), uid: p.node.UID}
	}
	if err := p.keepCNINode(ctx); err != nil {
		return err
	}
	p.serve(ctx)
	return nil
}

// observe believes the caches only if they call for no change. A Node's name can
// come back with another instance, so nothing is given or taken on their word.
func (p *pass) observe(ctx context.Context) (err error) {
	if p.config, err = readConfig(ctx, p.env.Client); err != nil {
		return err
	}
	if p.roster, err = readRoster(ctx, p.env.Client, p.name); err != nil {
		return err
	}
	if err := p.readObjects(ctx, p.env.Client); err != nil || p.steady() && !p.roster.anyWaits() {
		return err
	}
	return p.readObjects(ctx, p.env.Live)
}

// readObjects reads the Node last, so that it is no older than the CNINode's owner.
func (p *pass) readObjects(ctx context.Context, from client.Reader) (err error) {
	key := client.ObjectKey{Name: p.name}
	if p.cni, err = find[cniNode](ctx, from, key); err != nil {
		return err
	}
	if p.node, err = find[corev1.Node](ctx, from, key); p.node != nil && !present(p.node) {
		p.node = nil
	}
	return err
}

func (p *pass) steady() bool {
	switch {
	case p.outlived() || p.predecessor():
		return false
	case p.node == nil || ignored(p.node):
		return true
	default:
		return (p.uid == "" || p.uid == p.node.UID) && p.cniInOrder()
	}
}

// abandon forgets the estate, and leaves it as it is.
func (p *pass) abandon() {
	if p.estate != nil {
		p.surveyor.cancel(errand{p.name, p.instanceID})
		p.estate = nil
	}
}
