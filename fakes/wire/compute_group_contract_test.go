package wire_test

import (
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"
	"github.com/googleapis/gax-go/v2/apierror"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
)

const projectLink = "https://www.googleapis.com/compute/v1/projects/sim/"

func negClauses() []projectClause {
	return []projectClause{
		{"a NEG exists once its operation is done, as it was asked for", func(p project) {
			in := p.insertion(web)
			asked := in.NetworkEndpointGroupResource
			asked.Description, asked.Annotations, asked.Network = new("ours"), map[string]string{"a": "b"}, new("global/networks/hybrid")
			op := must(p.Insert(ctx, in))
			Expect(p.get(web)).Error().To(beRefused(404, "notFound"))
			Expect(p.outcome(op, nil)).To(Succeed())
			Expect(p.get(web)).To(And(
				HaveField("GetDescription()", "ours"), HaveField("Annotations", asked.Annotations), HaveField("GetNetwork()", projectLink+"global/networks/hybrid"),
				HaveField("GetSelfLink()", projectLink+"zones/us-west1-a/networkEndpointGroups/web"), HaveField("GetZone()", projectLink+"zones/us-west1-a"),
			))
		}},
		{"an error is the SDK's own", func(p project) {
			Expect(p.get(web)).Error().To(And(BeAssignableToTypeOf(&apierror.APIError{}), HaveField("HTTPCode()", 404)))
		}},
		{"a name is taken in one zone only", func(p project) {
			p.having(web)
			Expect(p.insert(web)).Error().To(beRefused(409, "alreadyExists"))
			Expect(p.insert(compute.Key{Zone: zoneB, Name: web.Name})).Error().NotTo(HaveOccurred())
		}},
		{"of two insertions at once, the second fails in its operation", func(p project) {
			first, second := must(p.insert(web)), must(p.insert(web))
			Expect(p.outcome(first, nil)).To(Succeed())
			Expect(p.outcome(second, nil)).To(refusal(409, "RESOURCE_ALREADY_EXISTS"))
		}},
		{"a name is a DNS label that begins with a letter", func(p project) {
			for _, name := range []string{"", "Web", "1web", "web-", "a.b", strings.Repeat("a", 64)} {
				Expect(p.insert(compute.Key{Zone: zoneA, Name: name})).Error().To(beRefused(400, "invalid"), name)
			}
			Expect(p.outcome(p.insert(compute.Key{Zone: zoneA, Name: strings.Repeat("a", 63)}))).To(Succeed())
		}},
		{"a malformed network, or any subnetwork, is invalid", func(p project) {
			bare, subnetted := p.insertion(web), p.insertion(web)
			bare.NetworkEndpointGroupResource.Network, subnetted.NetworkEndpointGroupResource.Subnetwork = new("default"), new("regions/us-west1/subnetworks/a")
			Expect(p.Insert(ctx, bare)).Error().To(beRefused(400, "invalid"))
			Expect(p.Insert(ctx, subnetted)).Error().To(beRefused(400, "invalid"))
		}},
		{"another project is forbidden, and an unknown zone invalid", func(p project) {
			in := p.insertion(web)
			in.Project = "theirs"
			Expect(p.Insert(ctx, in)).Error().To(beRefused(403, "forbidden"))
			Expect(p.get(compute.Key{Zone: "us-west-2a", Name: "web"})).Error().To(beRefused(400, "invalid"))
		}},
		{"the quota of NEGs is a region's, and fails the operation", func(p project) {
			p.arrange(func(f *compute.Fake) { f.Quotas.NEGsPerRegion = 2 })
			p.having(compute.Key{Zone: zoneB, Name: "near"}, compute.Key{Zone: "europe-west1-b", Name: "far"})
			Expect(p.outcome(p.insert(web))).To(Succeed())
			Expect(p.outcome(p.insert(compute.Key{Zone: zoneA, Name: "more"}))).To(refusal(403, "QUOTA_EXCEEDED"))
		}},
		{"a deleted NEG is gone, endpoints and all", func(p project) {
			p.having(web)
			Expect(p.outcome(p.attach("10.0.0.4"))).To(Succeed())
			Expect(p.outcome(p.delete(web))).To(Succeed())
			Expect(p.delete(web)).Error().To(beRefused(404, "notFound"))
			p.having(web)
			Expect(p.endpoints()).To(BeEmpty())
		}},
		{"a NEG in use is not deleted: at once, or in the operation", func(p project) {
			inUse := Satisfy(port.InUse)
			p.having(web)
			p.behind(compute.BackendService{})
			Expect(p.delete(web)).Error().To(And(beRefused(400, "resourceInUseByAnotherResource"), MatchError(ContainSubstring("is already being used by"))))
			p.arrange(func(f *compute.Fake) { f.LateRefusal = true })
			Expect(p.outcome(p.delete(web))).To(And(inUse, refusal(400, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE")))
			p.arrange(func(f *compute.Fake) { f.RemoveBackendService("edge") })
			Expect(p.outcome(p.delete(web))).To(Succeed())
		}},
		{"the project's NEGs come in pages, by zone", func(p project) {
			p.having(compute.Key{Zone: zoneB, Name: "api"}, web, compute.Key{Zone: zoneA, Name: "api"})
			in := &computepb.AggregatedListNetworkEndpointGroupsRequest{Project: projectID, MaxResults: new(uint32(2))}
			first := must(p.AggregatedList(ctx, in))
			Expect(first.Items["zones/"+zoneA].NetworkEndpointGroups).To(HaveExactElements(HaveField("GetName()", "api"), HaveField("GetName()", "web")))
			Expect(first.Items["zones/"+zoneB].GetWarning().GetCode()).To(Equal("NO_RESULTS_ON_PAGE"))
			in.PageToken = first.NextPageToken
			second := must(p.AggregatedList(ctx, in))
			Expect(second.Items["zones/"+zoneB].NetworkEndpointGroups).To(HaveLen(1))
			Expect(second.NextPageToken).To(BeNil())
		}},
		{"a zone that is down refuses its calls, and is unreachable in the project's list", func(p project) {
			p.having(web, compute.Key{Zone: zoneB, Name: "web"})
			p.arrange(func(f *compute.Fake) { f.SetZoneFailure(zoneA, compute.ZoneRefusesCalls) })
			Expect(p.get(web)).Error().To(beRefused(503, "backendError"))
			all := must(p.AggregatedList(ctx, &computepb.AggregatedListNetworkEndpointGroupsRequest{Project: projectID}))
			Expect(all.Unreachables).To(ConsistOf("zones/" + zoneA))
			Expect(all.Items["zones/"+zoneA].NetworkEndpointGroups).To(BeEmpty())
			Expect(all.Items["zones/"+zoneB].NetworkEndpointGroups).To(HaveLen(1))
		}},
	}
}

func operationClauses() []projectClause {
	throttled := And(beRefused(403, "rateLimitExceeded"), WithTransform(port.Translate, WithTransform(cloud.Classify, Equal(cloud.Throttled))))
	return []projectClause{
		{"an operation is pending, running, and done, and echoes its request's id", func(p project) {
			in := p.insertion(web)
			op := must(p.Insert(ctx, in))
			Expect(op).To(And(HaveField("GetStatus()", computepb.Operation_PENDING), HaveField("GetClientOperationId()", *in.RequestId), HaveField("GetOperationType()", "insert")))
			p.wait(delay / 2)
			Expect(p.poll(op)).To(HaveField("GetStatus()", computepb.Operation_RUNNING))
			Expect(p.outcome(op, nil)).To(Succeed())
		}},
		{"a write needs a UUID other than zero", func(p project) {
			for _, id := range []*string{nil, new("1"), new("00000000-0000-0000-0000-000000000000")} {
				in := p.insertion(web)
				in.RequestId = id
				Expect(p.Insert(ctx, in)).Error().To(beRefused(400, "invalid"))
			}
		}},
		{"a repeated id returns the first operation, and does nothing", func(p project) {
			in := p.insertion(web)
			first := must(p.Insert(ctx, in))
			Expect(p.Insert(ctx, in)).To(HaveField("GetName()", first.GetName()))
			p.wait(delay)
			Expect(p.outcome(p.delete(web))).To(Succeed())
			Expect(p.outcome(p.Insert(ctx, in))).To(Succeed())
			Expect(p.get(web)).Error().To(beRefused(404, "notFound"))
		}},
		{"a repeated id returns even a failed operation", func(p project) {
			in := p.insertion(web)
			p.arrange(func(f *compute.Fake) { f.SetZoneFailure(zoneA, compute.ZoneFailsOperations) })
			Expect(p.outcome(p.Insert(ctx, in))).To(refusal(503, "INTERNAL_ERROR"))
			p.arrange(func(f *compute.Fake) { f.SetZoneFailure(zoneA, compute.ZoneWorks) })
			Expect(port.Failure(must(p.Insert(ctx, in)))).To(refusal(503, "INTERNAL_ERROR"))
			Expect(p.outcome(p.insert(web))).To(Succeed())
		}},
		{"a finished operation expires", func(p project) {
			op := must(p.insert(web))
			Expect(p.outcome(op, nil)).To(Succeed())
			p.wait(10 * delay)
			Expect(p.poll(op)).Error().To(beRefused(404, "notFound"))
		}},
		{"an operation is known only in its zone", func(p project) {
			Expect(p.poll(must(p.insert(compute.Key{Zone: zoneB, Name: "web"})))).Error().To(beRefused(404, "notFound"))
		}},
		{"too many operations at once are throttled with 403", func(p project) {
			p.arrange(func(f *compute.Fake) { f.Quotas.ConcurrentOperations = 1 })
			must(p.insert(compute.Key{Zone: zoneB, Name: "web"}))
			Expect(p.insert(web)).Error().To(throttled)
			p.wait(delay)
			Expect(p.outcome(p.insert(web))).To(Succeed())
		}},
		{"so are too many requests", func(p project) {
			p.arrange(func(f *compute.Fake) { f.Quotas.RequestsPerMinute = 0 })
			Expect(p.get(web)).Error().To(throttled)
		}},
	}
}
