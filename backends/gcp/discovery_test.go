package gcp

import (
	"io"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("the place of a process", func() {
	const project, zone = "/computeMetadata/v1/project/project-id", "/computeMetadata/v1/instance/zone"

	It("is the metadata server's project, and the region of its zone", func() {
		metadataServer.answer(project, http.StatusOK, "shop\n")
		metadataServer.answer(zone, http.StatusOK, "projects/1/zones/europe-west4-b")
		Expect(Locate(ctx, Options{})).To(Equal(Place{Project: "shop", Region: "europe-west4"}))
	})

	It("is not guessed from half an answer", func() {
		Expect(Locate(ctx, Options{})).Error().To(MatchError(ContainSubstring("does not tell the project")))
		metadataServer.answer(project, http.StatusOK, "shop")
		Expect(Locate(ctx, Options{})).Error().To(MatchError(ContainSubstring("does not tell the zone")))
		metadataServer.answer(zone, http.StatusOK, "nowhere")
		Expect(Locate(ctx, Options{})).Error().To(MatchError(ContainSubstring(`the zone "nowhere"`)))
	})

	DescribeTable("is not asked for",
		func(opts Options) {
			Expect(Locate(ctx, opts)).Error().To(MatchError(ErrOffCloud))
			Expect(metadataServer.requests()).To(BeEmpty())
		},
		Entry("if that is turned off", Options{NoMetadata: true}),
		Entry("or Compute is a fake", Options{Endpoint: "http://127.0.0.1:1"}),
	)
})

var _ = Describe("the zones of a region", func() {
	const path = "/compute/v1/projects/p/regions/r/zones"

	It("are those of all pages, sorted", func() {
		server, client := plainCompute()
		pages := map[string]string{"": `{"items": [{"name": "r-c"}], "nextPageToken": "2"}`, "2": `{"items": [{"name": "r-a"}]}`}
		server.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, pages[r.FormValue("pageToken")])
		})
		Expect(client.Zones(ctx, "p", "r")).To(Equal([]string{"r-a", "r-c"}))
	})

	DescribeTable("are asked of the user",
		func(status int, body, message string) {
			server, client := plainCompute()
			server.answer(path, status, body)
			Expect(client.Zones(ctx, "p", "r")).Error().To(MatchError(MatchRegexp(message + ".* pass --neg-zones")))
		},
		Entry("if they may not be listed", http.StatusForbidden, refusal("forbidden"), "forbidden: no; grant compute.zones.list"),
		Entry("if there are none", http.StatusOK, `{}`, "has no zones"),
	)
})
