// Package gcp implements the engine's Compute interface, compute.Port, with Google's SDK.
//
// Credentials are the Application Default Credentials. The SDK's retries are off,
// since the engine paces and retries, and every request has a timeout, since the
// engine sets none.
package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	sdk "cloud.google.com/go/compute/apiv1"
	"google.golang.org/api/option"
)

const (
	defaultEndpoint = "https://compute.googleapis.com"
	// requestTimeout bounds one request. In the simulator, a request whose reply is lost takes as long.
	requestTimeout = 30 * time.Second
	dialTimeout    = 5 * time.Second
	probeTimeout   = 10 * time.Second
	// idleConnections lets the workers keep their connections where there is no HTTP/2.
	idleConnections = 32
)

// A Client implements compute.Port with the real SDK.
type Client struct {
	endpoint string
	// transport adds the credentials, if there are any.
	transport  http.RoundTripper
	groups     *sdk.NetworkEndpointGroupsClient
	operations *sdk.ZoneOperationsClient
}

// Connect finds the credentials, and builds the client. It sends Compute nothing.
func Connect(ctx context.Context, opts Options) (*Client, error) {
	return connect(ctx, opts, &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: 2 * dialTimeout,
		ForceAttemptHTTP2: true, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: 3 * requestTimeout,
		// All requests share one connection, which a request's timeout does not close if it has gone dead.
		HTTP2: &http.HTTP2Config{SendPingTimeout: requestTimeout},
	})
}

func connect(ctx context.Context, opts Options, transport http.RoundTripper) (_ *Client, err error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	if opts.anonymous() {
		transport = opts.fenced(transport)
	} else {
		transport, err = authorize(ctx, opts, transport)
	}
	if err != nil {
		return nil, err
	}
	// Other tools take an endpoint that ends in the API's path, but the SDK adds that path itself.
	endpoint := strings.TrimSuffix(strings.TrimRight(opts.Endpoint, "/"), "/compute/v1")
	c := &Client{endpoint: cmp.Or(endpoint, defaultEndpoint), transport: transport}
	var groupsErr, operationsErr error
	c.groups, groupsErr = sdk.NewNetworkEndpointGroupsRESTClient(ctx, c.clientOptions(transport)...)
	c.operations, operationsErr = sdk.NewZoneOperationsRESTClient(ctx, c.clientOptions(transport)...)
	if err := errors.Join(groupsErr, operationsErr); err != nil {
		return nil, fmt.Errorf("cannot build the Compute client: %w; check the GOOGLE_ variables", err)
	}
	return c, nil
}

// clientOptions returns the options of an SDK client that looks for no credentials of its own.
func (c *Client) clientOptions(transport http.RoundTripper) []option.ClientOption {
	return []option.ClientOption{option.WithEndpoint(c.endpoint), option.WithHTTPClient(&http.Client{
		Transport: transport, Timeout: requestTimeout,
		// The transport would give the credentials to wherever a redirect leads.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})}
}
