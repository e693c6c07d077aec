// Package kube runs the engine's controllers on a controller-runtime manager,
// against a real cluster.
//
// Every replica keeps its caches warm and serves the webhooks. The one that
// holds the lease reconciles, unless the controller that towtank replaces ("upstream")
// holds a lease. Each write must pass [Cluster.MayWrite] just before it is sent. Problems
// that can be found before starting are reported then, in an error that names the remedy.
//
// A term is one unbroken period in which the replica may write. Each term builds the controllers anew.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/backends/internal/fence"
	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api"
)

const (
	connectTimeout = 10 * time.Second
	// requestTimeout bounds every request but watches.
	requestTimeout = 30 * time.Second
)

// A Cluster is an API server that has answered.
type Cluster struct {
	opts Options
	// config sends writes only while [Cluster.MayWrite] allows. Leader election must write before that, so it uses unfenced.
	config, unfenced *rest.Config
	// httpClient has requestTimeout. live uses it, and bypasses the caches.
	httpClient *http.Client
	live       client.Client

	permit *permit
	caches *caches
}

// Connect finds the cluster, and checks that it answers.
func Connect(ctx context.Context, opts Options) (*Cluster, error) {
	permit := newPermit(opts, now)
	c := &Cluster{opts: opts, permit: permit, caches: newCaches(permit.endTerm, now)}
	if err := c.configure(); err != nil {
		return nil, err
	}
	err := c.ping(ctx)
	if apierrors.IsUnauthorized(err) {
		return nil, fmt.Errorf("the Kubernetes API server at %s refuses these credentials; renew them, or check --kubeconfig", c.config.Host)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the Kubernetes API server at %s: %w; check --kubeconfig and the network", c.config.Host, err)
	}
	return c, nil
}

// MayWrite returns nil if this replica may write at this moment, to the cluster or to a cloud:
// it holds its lease, upstream's lease is free, and the caches are not being verified.
func (c *Cluster) MayWrite() error {
	err := cmp.Or(c.permit.check(), c.caches.check())
	if err != nil {
		return fmt.Errorf("the write was not sent, as %w; whichever replica leads next will decide again", err)
	}
	return nil
}

// isWrite leaves out the server-side dry runs that check permissions at the start.
func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && r.URL.Query().Get("dryRun") != metav1.DryRunAll
}

func (c *Cluster) configure() error {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.opts.Kubeconfig
	rules.MigrationRules = nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: c.opts.Context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured; pass --kubeconfig, set KUBECONFIG, or run in a pod that has a service account")
	}
	if err == nil && c.opts.LeaseNamespace == "" {
		c.opts.LeaseNamespace, _, err = loader.Namespace()
	}
	if err == nil {
		err = c.use(config)
	}
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig: %w; check --kubeconfig and --context", err)
	}
	return nil
}

func (c *Cluster) use(config *rest.Config) (err error) {
	// The server's priority and fairness paces us. A limit here would only delay readiness gates.
	config.QPS = -1
	config.UserAgent = "towtank"
	// A deprecated version, such as an older TLSRoute, has a warning in every reply.
	config.WarningHandlerWithContext = log.NewKubeAPIWarningLogger(log.KubeAPIWarningLoggerOptions{Deduplicate: true})
	if c.opts.ReadOnly {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readsOnly{next} })
	}
	c.unfenced = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return fence.Transport{Next: next, Permit: c, IsWrite: isWrite}
	})
	withTimeout := rest.CopyConfig(config)
	withTimeout.Timeout = requestTimeout
	c.httpClient, err = rest.HTTPClientFor(withTimeout)
	if err != nil {
		return err
	}
	c.config = config
	c.live, err = client.New(config, client.Options{Scheme: api.NewScheme(), HTTPClient: c.httpClient})
	return err
}

// ping asks for something that needs credentials, but no permission.
func (c *Cluster) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	server, err := discovery.NewDiscoveryClientForConfigAndClient(c.config, c.httpClient)
	if err != nil {
		return err
	}
	return server.RESTClient().Get().AbsPath("/api").Do(ctx).Error()
}

// A permanentError is a failure to list a kind that only a change to the cluster will end.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// checkWatches lists each watched kind, to find an error that would otherwise keep a cache from ever filling.
// It returns the API server's present revision of each kind.
func (c *Cluster) checkWatches(ctx context.Context, declared []engine.Controller) (revisions, error) {
	present := revisions{}
	for _, controller := range declared {
		for _, w := range controller.Watches {
			kind, err := c.live.GroupVersionKindFor(w.Object)
			if err != nil {
				return nil, err
			}
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			options := []client.ListOption{client.InNamespace(c.opts.Namespace), client.Limit(1)}
			if w.Name != "" {
				options = append(options, client.MatchingFields{nameField: w.Name})
			}
			err = c.live.List(ctx, list, options...)
			if err != nil {
				return nil, explainList(err, kind, controller.Name)
			}
			present[kind] = list.ResourceVersion
		}
	}
	return present, nil
}

func explainList(err error, kind schema.GroupVersionKind, controller string) error {
	unserved := meta.IsNoMatchError(err) || apierrors.IsNotFound(err)
	switch {
	case unserved && kind.Group == gateway.GroupName:
		return permanentError{fmt.Errorf("the cluster does not serve %s (%s), which the %s controller needs; install Gateway API's CRDs", kind.Kind, kind.GroupVersion(), controller)}
	case unserved:
		return permanentError{fmt.Errorf("the cluster does not serve %s (%s), which the %s controller needs; install its CRD with `kubectl apply -f deploy/chart/crds`",
			kind.Kind, kind.GroupVersion(), controller)}
	case apierrors.IsForbidden(err):
		return permanentError{fmt.Errorf("%w; grant the rules in deploy/chart/rules", err)}
	default:
		return fmt.Errorf("listing %s: %w", kind.Kind, err)
	}
}

// checkLease tries a dry-run write of the Lease, to find an error that would keep every replica from leading.
func (c *Cluster) checkLease(ctx context.Context) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: c.opts.LeaseNamespace, Name: c.opts.LeaseName}}
	err := c.live.Get(ctx, client.ObjectKeyFromObject(lease), lease)
	if apierrors.IsNotFound(err) {
		err = c.live.Create(ctx, lease, client.DryRunAll)
	} else if err == nil {
		err = c.live.Update(ctx, lease, client.DryRunAll)
	}
	if client.IgnoreAlreadyExists(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("cannot take part in leader election: %w; grant access to that lease, or check --leader-election-namespace", err)
	}
	return nil
}

// readsOnly refuses writes in a dry run, in case one gets past the engine's own check.
type readsOnly struct{ next http.RoundTripper }

func (t readsOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return nil, errors.New("a dry run sends no writes")
	}
	return t.next.RoundTrip(r)
}
