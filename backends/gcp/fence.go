package gcp

import (
	"net/http"
	"strings"

	"github.com/towtank/towtank/backends/internal/fence"
)

// fenced returns a transport to Compute that sends writes only while this replica may write.
func (o Options) fenced(next http.RoundTripper) http.RoundTripper {
	if o.Permit == nil {
		return next
	}
	return fence.Transport{Next: next, Permit: o.Permit, IsWrite: isWrite}
}

// isWrite counts every request but a GET as a write, except listNetworkEndpoints, a read that is a POST.
func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/listNetworkEndpoints")
}
