package gcp

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"google.golang.org/api/option"
)

// paging returns the options of an SDK client for one paged call. The SDK sends
// paged calls without their context, so the transport must supply it. Such a client
// shares the connections, and needs no closing. A body, unless nil, replaces the SDK's request body.
func (c *Client) paging(ctx context.Context, body []byte) []option.ClientOption {
	return c.clientOptions(pageTransport{call: ctx, body: body, next: c.transport})
}

type pageTransport struct {
	call context.Context
	body []byte
	next http.RoundTripper
}

func (t pageTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	// The request's own context has the client's timeout, and ends once the reply is read.
	ctx, cancel := context.WithCancel(t.call)
	context.AfterFunc(r.Context(), cancel)
	r = r.WithContext(ctx)
	if t.body != nil { // The SDK's body is in memory, and needs no closing.
		open := func() io.ReadCloser { return io.NopCloser(bytes.NewReader(t.body)) }
		r.Body = open()
		r.GetBody = func() (io.ReadCloser, error) { return open(), nil }
		r.ContentLength = int64(len(t.body))
	}
	return t.next.RoundTrip(r)
}
