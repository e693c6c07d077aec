package eni

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	vpc "github.com/towtank/towtank/engine/api/vpcresources"
	"github.com/towtank/towtank/engine/api/vpcresources/v1alpha1"
	"github.com/towtank/towtank/engine/internal/reconciler"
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

	// records maps keys to records. Only a key's own pass uses its record.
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
	node *corev1.Node
	cni  *cniNode
	// twins are the other Nodes of the same instance.
	twins  []*corev1.Node
	roster roster

	next   time.Time // When the node is to be woken.
	again  bool      // It is to be woken at once.
	chores int       // Those that were tried for the first time.
	// If limited, only the retries that were due by turn are made.
	turn    time.Time
	limited bool
}

// Reconcile takes a node's name. A key that also has an instance's id, as its
// namespace, stands for an instance that has had that name.
func (m *manager) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	m.health.working(+1)
	defer m.health.working(-1)
	known, _ := m.records.LoadOrStore(key, &record{agenda: newAgenda()})
	p := &pass{manager: m, record: known.(*record), name: key.Name}
	p.turn, p.limited = p.lastTurn()
	run := p.run
	if key.Namespace != "" {
		run = func(ctx context.Context) error { return p.runFormer(ctx, key.Namespace) }
	}
	if err := run(ctx); err != nil {
		m.passes.Record(key, true)
		return reconcile.Result{}, fmt.Errorf("node %s: %w", key.Name, err)
	}
	prune(p.retries)
	prune(p.notices)
	if p.again {
		m.env.Enqueue(Name, key)
	}
	m.passes.Record(key, p.failing())
	if (p.node == nil || key.Namespace != "") && p.estate == nil && len(p.retries) == 0 {
		m.records.Delete(key)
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
	switch {
	case p.node == nil:
		return p.retire(ctx)
	case ignored(p.node):
		p.abandon()
		return nil
	}
	if err := p.succeed(ctx); err != nil {
		return err
	}
	if p.uid != p.node.UID {
		p.abandon()
		*p.record = record{agenda: p.agenda, uid: p.node.UID}
	}
	if p.keepCNINode(ctx) {
		p.serve(ctx)
	}
	return nil
}

// observe believes the caches only if they call for no change. A Node's name can
// come back with another instance, so nothing is given or taken on their word.
func (p *pass) observe(ctx context.Context) (err error) {
	if err := p.readObjects(ctx, p.env.Client); err != nil {
		return err
	}
	instance := p.instance()
	if err := p.readSurroundings(ctx, instance); err != nil || p.steady() && !p.roster.anyWaits() {
		return err
	}
	cached := p.node
	if err := p.readObjects(ctx, p.env.Live); err != nil {
		if cached != nil {
			p.events.Event(cached, corev1.EventTypeWarning, reasonUpdateFailed, fmt.Sprintf("Cannot read the Node and its CNINode: %v", err))
		}
		return err
	}
	if p.instance() != instance {
		return p.readSurroundings(ctx, p.instance())
	}
	return nil
}

// instance returns the id that the name stands for, or last stood for, or "".
func (p *pass) instance() string {
	switch {
	case p.node != nil:
		return instanceOf(p.node)
	case p.estate != nil:
		return p.instanceID
	case p.cni != nil:
		return p.cni.Spec.Tags[vpc.InstanceTag]
	default:
		return ""
	}
}

// readSurroundings reads from the cache all but the node's own objects.
func (p *pass) readSurroundings(ctx context.Context, instance string) (err error) {
	if p.config, err = readConfig(ctx, p.env.Client); err != nil {
		return err
	}
	if p.twins, err = nodesOn(ctx, p.env.Client, instance); err != nil {
		return err
	}
	p.twins = slices.DeleteFunc(p.twins, func(node *corev1.Node) bool { return node.Name == p.name })
	p.roster, err = p.readRoster(ctx, p.env.Client)
	return err
}

// readObjects reads the Node last, so that it is no older than the CNINode's owner.
func (p *pass) readObjects(ctx context.Context, from client.Reader) (err error) {
	key := client.ObjectKey{Name: p.name}
	if p.cni, err = reconciler.Find[cniNode](ctx, from, key); err != nil {
		return err
	}
	if p.node, err = reconciler.Find[corev1.Node](ctx, from, key); p.node != nil && !present(p.node) {
		p.node = nil
	}
	return err
}

func (p *pass) steady() bool {
	switch {
	case p.node == nil:
		return p.estate == nil && (p.cni == nil || !held(p.cni))
	case ignored(p.node):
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
