package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/towtank/towtank/engine"
)

const (
	// passGrace is how long passes may go on after a request to stop.
	passGrace = 10 * time.Second
	// renewDeadline is the manager's default, which a lock of our own must be told.
	renewDeadline = 10 * time.Second
	// ownLease outlasts the 17 s in which a leader that is cut off gives up renewing,
	// tries to release its lease, and stops.
	ownLease = 20 * time.Second
)

// A Host is one process's controllers, on a manager.
type Host struct {
	*Cluster
	factory engine.Factory
	log     logr.Logger
	manager manager.Manager
	guard   *guard
	// served is used only while the factory runs.
	served map[reflect.Type]bool
	// current is the latest declaration, which answers the hooks.
	current atomic.Pointer[declaration]
	synced  atomic.Bool
}

// Host puts controllers on a manager, and checks that the cluster has what they need.
func (c *Cluster) Host(ctx context.Context, factory engine.Factory, log logr.Logger) (*Host, error) {
	h := &Host{Cluster: c, factory: factory, log: log, served: map[reflect.Type]bool{}}
	if err := h.assemble(ctx); err != nil {
		return nil, err
	}
	return h, nil
}

// Run runs the controllers until ctx ends, and then lets their passes finish and
// gives up the lease. After an error, such as a lost lease, end the process.
func (h *Host) Run(ctx context.Context) error {
	err := h.manager.Start(ctx)
	if isLeaseLost(err) {
		return fmt.Errorf("%w: the lease %s/%s could not be renewed; check the API server, and start again", err, h.opts.LeaseNamespace, h.opts.LeaseName)
	}
	return err
}

func isLeaseLost(err error) bool { return err != nil && err.Error() == "leader election lost" }

func (h *Host) assemble(ctx context.Context) error {
	// The cache exists before the declarations that say how to trim it, and is
	// filled after them.
	var declared []engine.Controller
	var trim func(client.Object) client.Object
	options, err := h.managerOptions(cacheOptions(
		func(o client.Object) client.Object { return trim(o) },
		func(kind runtime.Object) string { return engine.OnlyName(declared, kind) }))
	if err != nil {
		return err
	}
	if err := cmp.Or(checkPort(h.opts.MetricsAddress, "metrics-bind-addr"), checkPort(h.opts.ProbeAddress, "health-probe-bind-addr")); err != nil {
		return err
	}
	if h.manager, err = manager.New(h.config, options); err != nil {
		return err
	}
	declared = h.declare(ctx).controllers
	trim = engine.Trimmer(declared)
	for _, c := range declared {
		if err := h.checkWatches(ctx, c); err != nil {
			return err
		}
		if err := h.addInformers(ctx, c); err != nil {
			return err
		}
	}
	if err := h.addIndexes(ctx, declared); err != nil {
		return err
	}
	if h.elects() {
		if err := h.checkLease(ctx); err != nil {
			return err
		}
	}
	if h.guard, err = h.newGuard(ctx); err != nil {
		return err
	}
	return errors.Join(h.addHooks(declared), h.addHealthChecks(declared),
		h.manager.Add(everyReplica(h.standBy)), h.manager.Add(manager.RunnableFunc(h.lead)),
		h.manager.AddHealthzCheck("ping", healthz.Ping), h.manager.AddReadyzCheck("caches", h.checkSynced))
}

func (h *Host) managerOptions(caching cache.Options) (manager.Options, error) {
	options := manager.Options{
		Scheme: h.live.Scheme(), Logger: h.log,
		Client:                  client.Options{HTTPClient: h.bounded},
		Cache:                   caching,
		Metrics:                 metricsserver.Options{BindAddress: h.opts.MetricsAddress},
		HealthProbeBindAddress:  h.opts.ProbeAddress,
		WebhookServer:           h.webhookServer(),
		GracefulShutdownTimeout: new(passGrace + 5*time.Second),
		EventBroadcaster:        record.NewBroadcaster(record.WithCorrelatorOptions(eventBudget())),
	}
	if h.opts.Namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{h.opts.Namespace: {}}
	}
	if !h.elects() {
		return options, nil
	}
	if sink := h.log.GetSink(); sink != nil {
		options.Logger = h.log.WithSink(quietStop{sink})
	}
	hostname, _ := os.Hostname() // It only helps people to find the holder.
	identity := resourcelock.ResourceLockConfig{Identity: fmt.Sprintf("%s%s_%s", holderPrefix, hostname, uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, h.opts.LeaseNamespace, h.opts.LeaseName, identity, h.config, renewDeadline)
	options.LeaderElection, options.LeaderElectionReleaseOnCancel = true, true
	options.LeaseDuration, options.RenewDeadline = new(ownLease), new(renewDeadline)
	options.LeaderElectionID, options.LeaderElectionResourceLockInterface = h.opts.LeaseName, lock
	return options, err
}

func (h *Host) addHealthChecks(declared []engine.Controller) (err error) {
	for i, c := range declared {
		if c.Health != nil {
			err = errors.Join(err, h.manager.AddHealthzCheck(c.Name, func(*http.Request) error { return h.current.Load().controllers[i].Health() }))
		}
	}
	return err
}

func (h *Host) elects() bool { return h.opts.LeaderElection && !h.opts.ReadOnly }

// addInformers fills the caches on every replica, so that hooks can read them
// and a new leader starts at once.
func (h *Host) addInformers(ctx context.Context, c engine.Controller) error {
	for _, w := range c.Watches {
		if _, err := h.manager.GetCache().GetInformer(ctx, w.Object); err != nil {
			return fmt.Errorf("a watch of %s: %w", c.Name, err)
		}
	}
	return nil
}

// addIndexes adds one that several controllers declare only once.
func (h *Host) addIndexes(ctx context.Context, declared []engine.Controller) error {
	added := map[string]bool{}
	for _, c := range declared {
		for _, x := range c.Indexes {
			name := fmt.Sprintf("%T %s", x.Object, x.Field)
			if added[name] {
				continue
			}
			if err := h.manager.GetFieldIndexer().IndexField(ctx, x.Object, x.Field, x.Extract); err != nil {
				return fmt.Errorf("index %s of %s: %w", x.Field, c.Name, err)
			}
			added[name] = true
		}
	}
	return nil
}

// quietStop drops the error that the manager logs when a shutdown gives up the
// lease. A lease that is really lost is the result of [Host.Run].
type quietStop struct{ logr.LogSink }

func (s quietStop) Error(err error, message string, pairs ...any) {
	if !isLeaseLost(err) {
		s.LogSink.Error(err, message, pairs...)
	}
}

// everyReplica runs once the caches are full, whoever leads.
type everyReplica func(context.Context) error

func (run everyReplica) Start(ctx context.Context) error { return run(ctx) }
func (everyReplica) NeedLeaderElection() bool            { return false }

func (h *Host) standBy(ctx context.Context) error {
	h.synced.Store(true)
	h.guard.follow(ctx)
	return nil
}

func (h *Host) checkSynced(*http.Request) error {
	if !h.synced.Load() {
		return errors.New("the caches are still filling")
	}
	return nil
}
