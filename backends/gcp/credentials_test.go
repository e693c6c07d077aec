package gcp

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("credentials", func() {
	const token = `{"access_token": "made-up", "token_type": "Bearer", "expires_in": 3600}`
	var server, issuer *mock

	write := func(content []byte) string {
		path := filepath.Join(GinkgoT().TempDir(), "file")
		Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
		return path
	}
	connectSecurely := func() (*Client, error) {
		return connect(ctx, Options{Endpoint: server.URL, NoMetadata: true}, server.Client().Transport)
	}

	BeforeEach(func() {
		server, issuer = newMock(httptest.NewTLSServer), newMock(httptest.NewTLSServer)
		GinkgoT().Setenv(credentialsVariable, write(must(json.Marshal(map[string]any{
			"type": "external_account", "audience": "made-up-pool", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
			"token_url": issuer.URL, "credential_source": map[string]string{"file": write([]byte("made-up-subject"))},
		}))))
	})
	AfterEach(func() { Expect(metadataServer.requests()).To(BeEmpty()) })

	It("are exchanged once for a projected token, and go with every request", func() {
		issuer.answer("/", http.StatusOK, token)
		server.answer("/", http.StatusOK, `{}`)
		client := must(connectSecurely())
		Expect(client.Probe(ctx, "p")).To(Succeed())
		Expect(client.Probe(ctx, "p")).To(Succeed())
		Expect(issuer.requests()).To(ConsistOf(HaveField("Body", ContainSubstring("subject_token=made-up-subject"))))
		Expect(server.requests()).To(And(HaveLen(2), HaveEach(HaveField("Authorization", "Bearer made-up"))))
	})

	It("do not follow a redirect to plain http", func() {
		plain := newMock(httptest.NewServer)
		issuer.answer("/", http.StatusOK, token)
		server.Handle("/", http.RedirectHandler(plain.URL, http.StatusTemporaryRedirect))
		Expect(must(connectSecurely()).Probe(ctx, "p")).To(MatchError(ContainSubstring("307")))
		Expect(plain.requests()).To(BeEmpty())
	})

	It("are neither looked for nor sent where the endpoint is plain", func() {
		plain, client := plainCompute()
		plain.answer("/", http.StatusOK, `{}`)
		Expect(client.Probe(ctx, "p")).To(Succeed())
		Expect(plain.requests()).To(ConsistOf(HaveField("Authorization", "")))
		Expect(issuer.requests()).To(BeEmpty())
	})

	It("that are refused end the start", func() {
		issuer.answer("/", http.StatusBadRequest, `{"error": "invalid_grant"}`)
		Expect(connectSecurely()).Error().To(MatchError(MatchRegexp("give no token: .*invalid_grant.* check the workload identity")))
	})

	It("whose issuer is failing do not", func() {
		issuer.answer("/", http.StatusServiceUnavailable, "")
		Expect(must(connectSecurely()).Probe(ctx, "p")).To(And(MatchError(ContainSubstring("503")), Not(MatchError(ErrRefused))))
		Expect(server.requests()).To(BeEmpty())
	})

	DescribeTable("that are missing are asked for",
		func(path string) {
			GinkgoT().Setenv(credentialsVariable, path)
			Expect(connectSecurely()).Error().To(MatchError(ContainSubstring("; set " + credentialsVariable)))
		},
		Entry("with no file named", ""),
		Entry("with one that is not there", "missing.json"),
	)
})

var _ = DescribeTable("an endpoint",
	func(endpoint string, want OmegaMatcher) { Expect(Options{Endpoint: endpoint}.Validate()).To(want) },
	Entry("may be left out", "", Succeed()),
	Entry("may be anywhere with https", "https://compute.example.com", Succeed()),
	Entry("may be plain on loopback", "http://127.0.0.1:1", Succeed()),
	Entry("of IPv6 too", "http://[::1]:1", Succeed()),
	Entry("and by name", "http://localhost:1", Succeed()),
	Entry("but nowhere else", "http://192.0.2.1", MatchError(ContainSubstring("never sent over plain http"))),
	Entry("whatever its name begins with", "HTTP://localhost.example.com", MatchError(ContainSubstring("never sent over plain http"))),
	Entry("needs a scheme", "localhost:1", MatchError(ContainSubstring("needs a URL"))),
	Entry("has no password", "https://a:secret@example.com", MatchError(And(ContainSubstring("takes no user"), Not(ContainSubstring("secret"))))),
)

var _ = It("an endpoint may end in the API's path", func() {
	server := newMock(httptest.NewServer)
	server.answer("/compute/v1/projects/p/", http.StatusOK, `{}`)
	Expect(must(Connect(ctx, Options{Endpoint: server.URL + "/compute/v1/", NoMetadata: true})).Probe(ctx, "p")).To(Succeed())
})
