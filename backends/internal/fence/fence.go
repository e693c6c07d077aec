// Package fence keeps an HTTP request from leaving a process that may no longer write.
//
// Asking once, before the request is handed to the transport, is not enough:
//
//  1. The leader decides on a write, and its lease is valid.
//  2. The transport dials, shakes hands or waits for a free stream.
//  3. Meanwhile the process is paused, its lease expires, and another replica leads.
//  4. The process resumes, and the transport sends the write.
//
// So [Send] asks again as the request's headers are put into the connection's
// buffer. A pause between that and the system call cannot be seen from here.
package fence

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
)

// A Permit says whether this process may write at this moment.
type Permit interface {
	// MayWrite returns nil, or why not. It must not block.
	MayWrite() error
}

// Send passes a request to send, if the permit holds until the request leaves.
// Otherwise no complete request is sent, and the error is the permit's.
func Send(r *http.Request, permit Permit, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	// The context is checked last. If the lease was lost and won again, the permit holds, but the request's context has ended.
	err := cmp.Or(permit.MayWrite(), r.Context().Err())
	if err != nil {
		if r.Body != nil {
			err = errors.Join(err, r.Body.Close())
		}
		return nil, err
	}
	a := &attempt{request: r, permit: permit}
	trace := &httptrace.ClientTrace{GotConn: a.connected, WroteHeaderField: a.check}
	reply, err := send(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	if err == nil {
		return reply, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return reply, cmp.Or(a.refusal, err)
}

// An attempt is one request inside the transport.
type attempt struct {
	request *http.Request
	permit  Permit

	mu      sync.Mutex
	conn    net.Conn
	refusal error
}

func (a *attempt) connected(info httptrace.GotConnInfo) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.conn = info.Conn
}

// check closes the connection, because a transport that has begun to write ignores the context.
func (a *attempt) check(string, []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refusal = cmp.Or(a.refusal, a.permit.MayWrite(), a.request.Context().Err())
	if a.refusal != nil && a.conn != nil {
		_ = a.conn.Close() // It fails only if the connection is closed already.
	}
}

// A Transport sends writes by way of [Send], and all other requests as they are.
type Transport struct {
	Next    http.RoundTripper
	Permit  Permit
	IsWrite func(*http.Request) bool
}

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !t.IsWrite(r) {
		return t.Next.RoundTrip(r)
	}
	return Send(r, t.Permit, t.Next.RoundTrip)
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (t Transport) WrappedRoundTripper() http.RoundTripper { return t.Next }
