package compute_test

import (
	"errors"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	port "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/sim"
)

func beRefused(status int, reason string) OmegaMatcher {
	return WithTransform(port.Translate, And(HaveField("Status", status), HaveField("Reason", reason)))
}

var _ = Describe("a request", func() {
	var r *rig
	BeforeEach(func() { r = newRig() })

	DescribeTable("that a fault hits has the status of its reason, which the trace records",
		func(effect sim.Effect, code string, status int, reason string) {
			var results []string
			r.kernel.ObserveCalls(func(c sim.CallRecord) { results = append(results, c.Result) })
			r.kernel.Inject(sim.Fault{Call: "compute:Get", Effect: effect, Code: code})
			var err error
			r.asController(func() { _, err = r.get(web) })
			Expect(err).To(beRefused(status, reason))
			Expect(results).To(ConsistOf(reason))
		},
		Entry(nil, sim.Throttle, "", 403, "rateLimitExceeded"),
		Entry(nil, sim.Error, "", 503, "backendError"),
		Entry(nil, sim.Error, "internalError", 500, "internalError"),
		Entry(nil, sim.Error, "forbidden", 403, "forbidden"),
		Entry(nil, sim.Error, "notFound", 404, "notFound"),
		Entry(nil, sim.Error, "alreadyExists", 409, "alreadyExists"),
		Entry(nil, sim.Error, "invalid", 400, "invalid"),
		Entry(nil, sim.Throttle, "429", 429, "429"),
	)

	It("counts towards its group and region, until the clock's next minute", func() {
		r.Quotas.RequestsPerMinute = 2
		r.checked(web, podA)
		r.kernel.Advance(59*time.Second - firstCheck)
		must(r.attach(podB))
		must(r.detach(podA))
		Expect(r.attach(podB)).Error().To(beRefused(403, "rateLimitExceeded"))
		must(r.list())
		must(r.get(web))
		must(r.get(webB))
		Expect(r.get(web)).Error().To(beRefused(403, "rateLimitExceeded"))
		Expect(r.get(compute.Key{Zone: "us-east1-b", Name: "web"})).Error().To(beRefused(404, "notFound"))
		r.kernel.Advance(time.Second)
		must(r.attach(podB))
	})

	It("can be held to the listed zones", func() {
		r.OnlyZones = true
		must(r.get(web))
		Expect(r.get(compute.Key{Zone: "us-east1-b", Name: "web"})).Error().To(beRefused(400, "invalid"))
	})

	DescribeTable("for what is not modelled says so",
		func(edit func(*computepb.NetworkEndpointGroup)) {
			in := r.insertion("api")
			edit(in.NetworkEndpointGroupResource)
			Expect(r.Insert(ctx, in)).Error().To(MatchError(errors.ErrUnsupported))
		},
		Entry("a NEG of VMs, which is the default", func(n *computepb.NetworkEndpointGroup) { n.NetworkEndpointType = nil }),
		Entry("a default port", func(n *computepb.NetworkEndpointGroup) { n.DefaultPort = new(int32(80)) }),
	)

	It("attaches nothing to a NEG of another type", func() {
		Expect(r.PutNEG(compute.NEG{Key: web, Type: "GCE_VM_IP_PORT"})).To(Succeed())
		Expect(r.attach(podA)).Error().To(beRefused(400, "invalid"))
	})

	It("that is nil is refused", func() {
		Expect(r.Insert(ctx, nil)).Error().To(HaveOccurred())
		Expect(r.AttachNetworkEndpoints(ctx, nil)).Error().To(HaveOccurred())
		Expect(r.ListNetworkEndpoints(ctx, nil)).Error().To(HaveOccurred())
	})

	It("shares nothing with its caller", func() {
		in, key := r.insertion("api"), compute.Key{Zone: web.Zone, Name: "api"}
		in.NetworkEndpointGroupResource.Annotations = map[string]string{"owner": "us"}
		must(r.Insert(ctx, in))
		in.NetworkEndpointGroupResource.Annotations["owner"] = "the request"
		r.kernel.Advance(operationTime)
		must(r.get(key)).Annotations["owner"] = "the reply"
		r.NEGs()[0].Annotations["owner"] = "the list"
		Expect(r.get(key)).To(HaveField("Annotations", HaveKeyWithValue("owner", "us")))
	})

	It("shows the past while reads are stale", func() {
		r.checked(web, podA)
		r.kernel.Advance(time.Minute)
		op := must(r.attach(podB))
		r.RemoveEndpoint(web, podA)
		r.RemoveNEG(webB)
		r.kernel.Advance(operationTime)
		r.kernel.Inject(sim.Fault{Reads: "compute", Effect: sim.Stale, Lag: 30 * time.Second})
		r.asController(func() {
			Expect(must(r.list()).Items).To(ConsistOf(HaveField("NetworkEndpoint.GetIpAddress()", "10.0.0.4")))
			Expect(r.get(webB)).Error().NotTo(HaveOccurred())
			Expect(r.poll(op).GetStatus()).To(Equal(computepb.Operation_PENDING))
		})
		r.kernel.Advance(30 * time.Second)
		r.asController(func() {
			Expect(must(r.list()).Items).To(ConsistOf(HaveField("NetworkEndpoint.GetIpAddress()", "10.0.0.5")))
			Expect(r.get(webB)).Error().To(beRefused(404, "notFound"))
			Expect(r.poll(op).GetStatus()).To(Equal(computepb.Operation_DONE))
		})
	})
})

var _ = DescribeTable("a change from outside is refused for",
	func(change func(*rig) error, complaint string) {
		Expect(change(newRig())).To(MatchError(ContainSubstring(complaint)))
	},
	Entry("an unknown zone", func(r *rig) error { return r.PutNEG(compute.NEG{Key: compute.Key{Zone: "a", Name: "web"}}) }, "Unknown zone"),
	Entry("a bad name", func(r *rig) error { return r.PutNEG(compute.NEG{Key: compute.Key{Zone: web.Zone, Name: "Web"}}) }, "'Web'"),
	Entry("a missing NEG", func(r *rig) error { return r.PutEndpoint(compute.Key{Zone: web.Zone, Name: "api"}, podA) }, "was not found"),
	Entry("unknown checks", func(r *rig) error { return r.PutBackendService(compute.BackendService{Name: "edge", Checks: "ping"}) }, `"ping"`),
	Entry("a negative time", func(r *rig) error { return r.PutBackendService(compute.BackendService{Name: "edge", Interval: -1}) }, "negative"),
)
