package wire_test

import (
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/backends/gcp"
	port "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/sim"
)

const projectID, zoneA, zoneB = "sim", "us-west1-a", "us-west1-b"

var web = compute.Key{Zone: zoneA, Name: "web"}

// A project has no NEGs yet.
type project struct {
	port.Port
	// wait lets the cloud's time pass.
	wait func(time.Duration)
	// arrange sets up what no request can.
	arrange func(func(*compute.Fake))
	// requests counts the request ids so far.
	requests *int
}

// A projectClause is one thing that Compute is known, or assumed, to do.
type projectClause struct {
	text  string
	check func(project)
}

func newProject(client port.Port, wait func(time.Duration), arrange func(func(*compute.Fake))) project {
	arrange(func(f *compute.Fake) {
		fixed := sim.Range{Min: delay, Max: delay}
		f.Timing = compute.Timing{Operation: fixed, FirstCheck: fixed, Expiry: 10 * delay}
	})
	return project{Port: client, wait: wait, arrange: arrange, requests: new(0)}
}

func projectInMemory() project {
	k := sim.New(sim.Options{Seed: 1})
	DeferCleanup(k.Close)
	f := compute.New(k, compute.Everywhere{})
	return newProject(f, k.Advance, func(fn func(*compute.Fake)) { fn(f) })
}

// googleClient sends no credentials, and asks no metadata server.
func (s served) googleClient() *gcp.Client {
	return must(gcp.Connect(ctx, gcp.Options{Endpoint: s.url, NoMetadata: true}))
}

func (s served) project() project {
	s.hurry()
	return newProject(s.googleClient(), s.wait, func(fn func(*compute.Fake)) { s.inside(func() { defer GinkgoRecover(); fn(s.fakes.Compute) }) })
}

var _ = DescribeTableSubtree("Compute's contract,",
	func(start func() project) {
		for _, c := range slices.Concat(negClauses(), operationClauses(), endpointClauses(), healthClauses()) {
			It(c.text, func() { c.check(start()) })
		}
	},
	Entry("on the fake:", projectInMemory),
	Entry("on the real SDK over HTTP:", func() project { return overWire().project() }),
)

func refusal(status int, reason string) OmegaMatcher {
	return And(WithTransform(port.Status, Equal(status)), failWith(reason))
}

// beRefused matches the error of a request.
func beRefused(status int, reason string) OmegaMatcher {
	return WithTransform(port.Translate, refusal(status, reason))
}

func (p project) nextID() *string {
	*p.requests++
	return new(fmt.Sprintf("00000000-0000-4000-8000-%012x", *p.requests))
}

func (p project) insertion(key compute.Key) *computepb.InsertNetworkEndpointGroupRequest {
	return &computepb.InsertNetworkEndpointGroupRequest{
		Project: projectID, Zone: key.Zone, RequestId: p.nextID(),
		NetworkEndpointGroupResource: &computepb.NetworkEndpointGroup{Name: &key.Name, NetworkEndpointType: new(string(compute.Hybrid))},
	}
}

func (p project) insert(key compute.Key) (*computepb.Operation, error) {
	return p.Insert(ctx, p.insertion(key))
}

func (p project) get(key compute.Key) (*computepb.NetworkEndpointGroup, error) {
	return p.Get(ctx, &computepb.GetNetworkEndpointGroupRequest{Project: projectID, Zone: key.Zone, NetworkEndpointGroup: key.Name})
}

func (p project) delete(key compute.Key) (*computepb.Operation, error) {
	return p.Delete(ctx, &computepb.DeleteNetworkEndpointGroupRequest{Project: projectID, Zone: key.Zone, NetworkEndpointGroup: key.Name, RequestId: p.nextID()})
}

// poll reads an operation of the first zone.
func (p project) poll(op *computepb.Operation) (*computepb.Operation, error) {
	return p.GetOperation(ctx, &computepb.GetZoneOperationRequest{Project: projectID, Zone: zoneA, Operation: op.GetName()})
}

// outcome waits for an accepted write, and returns its failure, if any.
func (p project) outcome(op *computepb.Operation, err error) error {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	p.wait(delay)
	op = must(p.poll(op))
	Expect(op.GetStatus()).To(Equal(computepb.Operation_DONE))
	return port.Failure(op)
}

// having makes NEGs at once.
func (p project) having(keys ...compute.Key) {
	p.arrange(func(f *compute.Fake) {
		for _, key := range keys {
			Expect(f.PutNEG(compute.NEG{Key: key})).To(Succeed())
		}
	})
}

// behind puts web behind the backend service edge.
func (p project) behind(s compute.BackendService) {
	s.Name, s.NEGs = "edge", []string{web.Name}
	p.arrange(func(f *compute.Fake) { Expect(f.PutBackendService(s)).To(Succeed()) })
}

func endpointsAt(ips ...string) (all []*computepb.NetworkEndpoint) {
	for _, ip := range ips {
		all = append(all, &computepb.NetworkEndpoint{IpAddress: &ip, Port: new(int32(80))})
	}
	return all
}

func (p project) attachEndpoints(endpoints ...*computepb.NetworkEndpoint) (*computepb.Operation, error) {
	return p.AttachNetworkEndpoints(ctx, &computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: projectID, Zone: web.Zone, NetworkEndpointGroup: web.Name, RequestId: p.nextID(),
		NetworkEndpointGroupsAttachEndpointsRequestResource: &computepb.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: endpoints},
	})
}

func (p project) attach(ips ...string) (*computepb.Operation, error) {
	return p.attachEndpoints(endpointsAt(ips...)...)
}

func (p project) detach(ips ...string) (*computepb.Operation, error) {
	return p.DetachNetworkEndpoints(ctx, &computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: projectID, Zone: web.Zone, NetworkEndpointGroup: web.Name, RequestId: p.nextID(),
		NetworkEndpointGroupsDetachEndpointsRequestResource: &computepb.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: endpointsAt(ips...)},
	})
}

func listing(health string) *computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest {
	return &computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest{
		Project: projectID, Zone: web.Zone, NetworkEndpointGroup: web.Name,
		NetworkEndpointGroupsListEndpointsRequestResource: &computepb.NetworkEndpointGroupsListEndpointsRequest{HealthStatus: &health},
	}
}

// shown lists a page's addresses, each followed by its states.
func shown(page *computepb.NetworkEndpointGroupsListNetworkEndpoints) (all []string) {
	for _, item := range page.GetItems() {
		text := item.GetNetworkEndpoint().GetIpAddress()
		for _, h := range item.GetHealths() {
			text += " " + h.GetHealthState()
		}
		all = append(all, text)
	}
	return all
}

func (p project) endpoints() []string {
	GinkgoHelper()
	return shown(must(p.ListNetworkEndpoints(ctx, listing("SHOW"))))
}
