package gcp

import (
	"fmt"
	"net/netip"
	"net/url"

	"github.com/spf13/pflag"

	"github.com/towtank/towtank/backends/internal/fence"
)

// EndpointVariable is the environment variable that gives the default of --compute-endpoint.
const EndpointVariable = "TOWTANK_COMPUTE_ENDPOINT"

// Options configures the client, beyond the SDK's own variables and files.
type Options struct {
	// Endpoint replaces https://compute.googleapis.com. A plain http URL must be on
	// loopback. It gets no credentials, and implies NoMetadata.
	Endpoint string
	// NoMetadata asks no metadata server, for credentials or anything else.
	NoMetadata bool
	// Permit, if set, is checked just before each write is sent.
	Permit fence.Permit
}

// AddFlags binds the options to flags, with their present values as defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Endpoint, "compute-endpoint", o.Endpoint, "a `URL` that replaces Google Compute's; plain http is only for loopback, and gets no credentials (default: $"+EndpointVariable+")")
	flags.BoolVar(&o.NoMetadata, "disable-gce-metadata", o.NoMetadata, "never ask Google's metadata server; the credentials are then those of $"+credentialsVariable)
}

// Validate reports the first option that is out of range, by its flag's name.
func (o Options) Validate() error {
	if o.Endpoint == "" {
		return nil
	}
	switch u, err := url.Parse(o.Endpoint); {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return fmt.Errorf("compute-endpoint needs a URL that begins with https://; this is %q", o.Endpoint)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return fmt.Errorf("compute-endpoint takes no user, query or fragment; write %s://%s%s", u.Scheme, u.Host, u.Path)
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return fmt.Errorf("compute-endpoint must begin with https://, as credentials are never sent over plain http; only a loopback address needs none, and this is %q", o.Endpoint)
	default:
		return nil
	}
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// anonymous reports whether requests carry no credentials, as the endpoint is plain http.
func (o Options) anonymous() bool {
	u, err := url.Parse(o.Endpoint)
	return err == nil && u.Scheme == "http"
}
