package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/towtank/towtank/engine"
)

// shutdownGrace is how long reconciles may go on after a request to stop.
const shutdownGrace = 10 * time.Second

// A Host runs one process's controllers on a controller-runtime manager.
type Host struct {
	*Cluster
	factory engine.Factory
	log     logr.Logger
	manager manager.Manager
	// upstream watches the leases of the controllers that towtank replaces.
	upstream *upstreamWatcher
	// served remembers which kinds the API server serves. It is used only while the factory runs.
	served map[reflect.Type]bool
	// current holds the controllers that the factory built last, which serve the webhooks.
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

// Run runs the controllers until ctx ends, and then lets their reconciles finish and
// gives up the lease. After an error, such as a lost lease, end the process.
func (h *Host) Run(ctx context.Context) error {
	err := h.manager.Start(ctx)
	if isLeaseLost(err) {
		return fmt.Errorf("%w: the lease %s/%s could not be renewed; check the API server, and start again", err, h.opts.LeaseNamespace, h.opts.LeaseName)
	}
	return err
}

// isLeaseLost goes by the text, because controller-runtime exports no such error.
func isLeaseLost(err error) bool { return err != nil && err.Error() == "leader election lost" }

func (h *Host) assemble(ctx context.Context) error {
	options, err := h.managerOptions()
	if err != nil {
		return err
	}
	if err := cmp.Or(checkPort(h.opts.MetricsAddress, "metrics-bind-addr"), checkPort(h.opts.ProbeAddress, "health-probe-bind-addr")); err != nil {
		return err
	}
	h.manager, err = manager.New(h.config, options)
	if err != nil {
		return err
	}
	declared := h.declare(ctx).controllers
	_, err = h.checkWatches(ctx, declared)
	if err != nil {
		return err
	}
	// Every replica fills its caches, so that webhooks can read them and a new leader starts at once.
	verifier, err := h.newVerifier(ctx, declared)
	if err != nil {
		return err
	}
	if h.opts.elects() {
		if err := h.checkLease(ctx); err != nil {
			return err
		}
	}
	h.upstream, err = h.newUpstreamWatcher(ctx)
	if err != nil {
		return err
	}
	return errors.Join(h.addWebhooks(declared), h.addHealthChecks(declared), h.manager.Add(verifier),
		h.manager.Add(everyReplica(h.runOnceSynced)), h.manager.Add(manager.RunnableFunc(h.lead)),
		h.manager.AddHealthzCheck("ping", healthz.Ping), h.manager.AddReadyzCheck("caches", h.checkSynced))
}

func (h *Host) managerOptions() (manager.Options, error) {
	options := manager.Options{
		Scheme: h.live.Scheme(), Logger: h.log,
		// The manager's own cache stays empty, as it could not be replaced.
		Client:                  client.Options{HTTPClient: h.httpClient, Cache: &client.CacheOptions{Reader: h.caches}},
		Metrics:                 metricsserver.Options{BindAddress: h.opts.MetricsAddress},
		HealthProbeBindAddress:  h.opts.ProbeAddress,
		WebhookServer:           h.webhookServer(),
		GracefulShutdownTimeout: new(shutdownGrace + 5*time.Second),
		EventBroadcaster:        record.NewBroadcaster(record.WithCorrelatorOptions(eventBudget())),
	}
	if !h.opts.elects() {
		return options, nil
	}
	if sink := h.log.GetSink(); sink != nil {
		options.Logger = h.log.WithSink(quietStop{sink})
	}
	lock, err := h.newLeaseLock()
	timing := h.opts.leaseTiming()
	options.LeaderElection = true
	options.LeaderElectionReleaseOnCancel = true
	options.LeaderElectionID = h.opts.LeaseName
	options.LeaderElectionResourceLockInterface = lock
	options.LeaseDuration = &timing.duration
	options.RenewDeadline = &timing.renewDeadline
	options.RetryPeriod = &timing.retry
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

// quietStop drops the error that the manager logs when a shutdown gives up the
// lease. A lease that is really lost is the result of [Host.Run].
type quietStop struct{ logr.LogSink }

func (s quietStop) Error(err error, message string, pairs ...any) {
	if !isLeaseLost(err) {
		s.LogSink.Error(err, message, pairs...)
	}
}

// everyReplica is a runnable that starts once the caches have synced, whether or not this replica leads.
type everyReplica func(context.Context) error

func (run everyReplica) Start(ctx context.Context) error { return run(ctx) }
func (everyReplica) NeedLeaderElection() bool            { return false }

func (h *Host) runOnceSynced(ctx context.Context) error {
	h.synced.Store(true)
	h.upstream.follow(ctx)
	return nil
}

func (h *Host) checkSynced(*http.Request) error {
	if !h.synced.Load() {
		return errors.New("the caches are still filling")
	}
	return nil
}
