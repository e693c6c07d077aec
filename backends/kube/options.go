package kube

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

// off, as an address, turns a listener off.
const off = "0"

// Options configures the controller manager. Start from [DefaultOptions].
type Options struct {
	// Kubeconfig is a path. If empty, it is found as kubectl finds it, or else the
	// pod's own service account is used.
	Kubeconfig string
	// Context, if set, replaces the kubeconfig's current one.
	Context string
	// Namespace, if set, is the only one that the cache holds.
	Namespace string
	// ReadOnly refuses every request but reads, and neither takes nor watches any lease.
	ReadOnly bool

	LeaderElection bool
	// LeaseNamespace is by default the pod's, or that of the kubeconfig's context.
	LeaseNamespace, LeaseName string
	// LeaseDuration is how long a standby waits for a leader that has stopped renewing. 0 means 20 s.
	LeaseDuration time.Duration
	// UpstreamLease is the lease of a controller that towtank replaces, as NAME or NAMESPACE/NAME. Our controllers
	// stop while any other program holds it. Commas separate several leases. If empty, no such lease is watched.
	UpstreamLease string

	Webhooks                   bool
	WebhookHost                string
	WebhookPort                int
	CertDir, CertFile, KeyFile string

	// An address of "0" turns its listener off.
	MetricsAddress, ProbeAddress string
}

// DefaultOptions returns the defaults of the flags, which are those of the AWS Load Balancer Controller.
// The leases depend on the controllers, and are left empty.
func DefaultOptions() Options {
	return Options{
		LeaderElection: true, LeaseDuration: defaultLease,
		Webhooks: true, WebhookPort: 9443, CertFile: "tls.crt", KeyFile: "tls.key",
		CertDir:        filepath.Join(os.TempDir(), "k8s-webhook-server", "serving-certs"),
		MetricsAddress: ":8080", ProbeAddress: ":61779",
	}
}

// AddFlags binds the options to flags, with their present values as defaults.
// Namespace and ReadOnly are set from the controllers' settings, and have no flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Kubeconfig, "kubeconfig", o.Kubeconfig, "path to a kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	flags.StringVar(&o.Context, "context", o.Context, "the kubeconfig's context to use (default: its current one)")
	flags.BoolVar(&o.LeaderElection, "enable-leader-election", o.LeaderElection, "let only the replica that holds the lease reconcile")
	flags.StringVar(&o.LeaseName, "leader-election-id", o.LeaseName, "name of that lease (default: if --controllers has targetgroup, aws-load-balancer-controller-leader; otherwise towtank- and the controllers' names)")
	flags.StringVar(&o.LeaseNamespace, "leader-election-namespace", o.LeaseNamespace, "namespace of that lease (default: the pod's, or the kubeconfig's)")
	flags.DurationVar(&o.LeaseDuration, "leader-election-lease-duration", o.LeaseDuration, "how long a standby waits for a leader that has stopped renewing that lease")
	flags.StringVar(&o.UpstreamLease, "upstream-lease", o.UpstreamLease, "write nothing while another controller holds one of these leases, as `[NAMESPACE/]NAME,...`; empty for none; the default follows --controllers")
	flags.BoolVar(&o.Webhooks, "enable-webhooks", o.Webhooks, "serve the admission webhooks")
	flags.StringVar(&o.WebhookHost, "webhook-bind-host", o.WebhookHost, "address on which to serve them (default: all)")
	flags.IntVar(&o.WebhookPort, "webhook-bind-port", o.WebhookPort, "port on which to serve them")
	flags.StringVar(&o.CertDir, "webhook-cert-dir", o.CertDir, "folder of their certificate, which is reloaded when it changes")
	flags.StringVar(&o.CertFile, "webhook-cert-file", o.CertFile, "name of the certificate in that folder")
	flags.StringVar(&o.KeyFile, "webhook-key-file", o.KeyFile, "name of the key in that folder")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-addr", o.MetricsAddress, "address of /metrics; 0 for none")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-addr", o.ProbeAddress, "address of /healthz and /readyz; 0 for none; with --controllers=neg, the default is :8081")
}

// Validate reports the first option that is out of range, by its flag's name.
func (o Options) Validate() error {
	for _, lease := range o.upstreams() {
		if len(validation.IsDNS1123Subdomain(lease.Name)) > 0 || lease.Namespace != "" && len(validation.IsDNS1123Label(lease.Namespace)) > 0 {
			return fmt.Errorf("upstream-lease must be NAME or NAMESPACE/NAME, or several with commas; this is %q", o.UpstreamLease)
		}
	}
	switch {
	case len(validation.IsDNS1123Subdomain(o.LeaseName)) > 0:
		return fmt.Errorf("leader-election-id must be the name of a lease; this is %q", o.LeaseName)
	case o.LeaseNamespace != "" && len(validation.IsDNS1123Label(o.LeaseNamespace)) > 0:
		return fmt.Errorf("leader-election-namespace must be the name of a namespace; this is %q", o.LeaseNamespace)
	case o.LeaseDuration != 0 && (o.LeaseDuration < shortestLease || o.LeaseDuration%time.Second != 0):
		return fmt.Errorf("leader-election-lease-duration must be whole seconds, and at least %s; this is %s", shortestLease, o.LeaseDuration)
	case o.WebhookPort < 1 || o.WebhookPort > 65535:
		return errors.New("webhook-bind-port must be from 1 to 65535; to serve none, pass --enable-webhooks=false")
	case !validAddress(o.MetricsAddress):
		return fmt.Errorf("metrics-bind-addr must be HOST:PORT, :PORT or 0; this is %q", o.MetricsAddress)
	case !validAddress(o.ProbeAddress):
		return fmt.Errorf("health-probe-bind-addr must be HOST:PORT, :PORT or 0; this is %q", o.ProbeAddress)
	}
	return nil
}

func (o Options) elects() bool { return o.LeaderElection && !o.ReadOnly }

func (o Options) watchesUpstream() bool { return o.UpstreamLease != "" && !o.ReadOnly }

// upstreams splits UpstreamLease. A lease without a namespace is looked for in all namespaces.
func (o Options) upstreams() (leases []types.NamespacedName) {
	if o.UpstreamLease == "" {
		return nil
	}
	for text := range strings.SplitSeq(o.UpstreamLease, ",") {
		lease := types.NamespacedName{Name: text}
		if namespace, name, qualified := strings.Cut(text, "/"); qualified {
			lease = types.NamespacedName{Namespace: namespace, Name: name}
		}
		leases = append(leases, lease)
	}
	return leases
}

// checkPort finds, before anything has started, an address that cannot be listened on.
func checkPort(address, flag string) error {
	if address == off {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another with --%s", err, flag)
	}
	return listener.Close()
}

func validAddress(address string) bool {
	_, port, _ := net.SplitHostPort(address)
	_, err := strconv.ParseUint(port, 10, 16)
	return address == off || err == nil
}
