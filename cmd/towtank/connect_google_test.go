package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/backends/gcp"
	"github.com/towtank/towtank/engine/neg"
)

var _ = DescribeTable("on Google Cloud, the NEGs' place",
	func(given neg.Settings, project, region string) {
		var asked atomic.Bool
		metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked.Store(true)
			_, _ = io.WriteString(w, map[string]string{"project-id": "local", "zone": "projects/1/zones/us-east4-c"}[path.Base(r.URL.Path)])
		}))
		DeferCleanup(metadata.Close)
		GinkgoT().Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())

		Expect(locateNEGs(ctx, gcp.Options{}, &given)).To(Equal(region))
		Expect(given.Project).To(Equal(project))
		Expect(asked.Load()).To(Equal(region != ""))
	},
	Entry("is the local project and region", neg.Settings{}, "local", "us-east4"),
	Entry("may be another project", neg.Settings{Project: "other"}, "other", "us-east4"),
	Entry("is not looked up if it is given", neg.Settings{Project: "other", ZoneMapping: map[string]string{"rack-1": zoneA}}, "other", ""),
)
