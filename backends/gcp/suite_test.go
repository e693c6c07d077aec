package gcp

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestGCP(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "backends/gcp")
}

var ctx = context.Background()

func must[T any](result T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return result
}

// metadataServer stands in for the real one in every spec, so that none can find
// that, or the credentials of whoever runs it.
var metadataServer *mock

var _ = BeforeEach(func() {
	metadataServer = newMock(httptest.NewServer)
	GinkgoT().Setenv("GCE_METADATA_HOST", metadataServer.Listener.Addr().String())
	GinkgoT().Setenv(credentialsVariable, "")
	GinkgoT().Setenv("HOME", GinkgoT().TempDir())
})

// A mock is a server on loopback that remembers its requests.
type mock struct {
	*httptest.Server
	*http.ServeMux

	mu   sync.Mutex
	seen []request
}

type request struct{ Line, Body, Authorization string }

func newMock(start func(http.Handler) *httptest.Server) *mock {
	m := &mock{ServeMux: http.NewServeMux()}
	m.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		seen := request{r.Method + " " + r.RequestURI, string(must(io.ReadAll(r.Body))), r.Header.Get("Authorization")}
		m.mu.Lock()
		m.seen = append(m.seen, seen)
		m.mu.Unlock()
		m.ServeHTTP(w, r)
	}))
	DeferCleanup(m.Close)
	return m
}

func (m *mock) requests() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.seen)
}

func (m *mock) answer(pattern string, status int, body string) {
	m.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // The spec notices a client that has left.
	})
}

func refusal(reason string) string {
	return `{"error": {"message": "no", "errors": [{"reason": "` + reason + `"}]}}`
}

// plainCompute returns a mock of Compute, and a client of it that has no credentials.
func plainCompute() (*mock, *Client) {
	m := newMock(httptest.NewServer)
	return m, must(Connect(ctx, Options{Endpoint: m.URL, NoMetadata: true}))
}
