package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/httptransport"
	sdk "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/metadata"
)

const credentialsVariable = "GOOGLE_APPLICATION_CREDENTIALS"

// authorize returns a transport that adds the Application Default Credentials.
// It fails if they give no token, unless the token service is having an outage.
func authorize(ctx context.Context, opts Options, base http.RoundTripper) (http.RoundTripper, error) {
	if opts.NoMetadata && os.Getenv(credentialsVariable) == "" {
		return nil, errors.New("with --disable-gce-metadata, Google credentials must come from a file; set " + credentialsVariable)
	}
	found, err := credentials.DetectDefault(&credentials.DetectOptions{
		Scopes: sdk.DefaultAuthScopes(), Client: &http.Client{Transport: outageTransport{base}, Timeout: requestTimeout},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot find Google credentials: %w; set %s to a credential configuration, or use GKE's workload identity", err, credentialsVariable)
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := found.Token(ctx); err != nil && !isOutage(err) {
		return nil, fmt.Errorf("the Google credentials give no token: %w; renew them, or check the workload identity's provider, audience and binding", err)
	}
	client, err := httptransport.NewClient(&httptransport.Options{
		Credentials: found, BaseRoundTripper: opts.fenced(base), DisableTelemetry: true, Headers: http.Header{"User-Agent": {"towtank"}},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot use the Google credentials: %w; check the GOOGLE_ variables", err)
	}
	return client.Transport, nil
}

// isOutage reports whether the token service was failing or unreachable.
func isOutage(err error) bool {
	if reply, ok := errors.AsType[*metadata.Error](err); ok {
		return isTransient(reply.Code)
	}
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || errors.Is(err, context.DeadlineExceeded)
}

func isTransient(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// outageTransport makes a token service that is failing look like one that is unreachable.
// The SDK's own errors have the status only in their text.
type outageTransport struct{ next http.RoundTripper }

func (t outageTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(r)
	if err != nil || !isTransient(reply.StatusCode) {
		return reply, err
	}
	return nil, errors.Join(errors.New(reply.Status), reply.Body.Close())
}
