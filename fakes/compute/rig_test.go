package compute_test

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/sim"
)

// A rig's operations and first checks take these times. The interval is the default one.
const operationTime, firstCheck, interval = 3 * time.Second, 2 * time.Second, 5 * time.Second

var (
	ctx        = context.Background()
	web, webB  = compute.Key{Zone: "us-west1-a", Name: "web"}, compute.Key{Zone: "us-west1-b", Name: "web"}
	podA, podB = netip.MustParseAddrPort("10.0.0.4:8080"), netip.MustParseAddrPort("10.0.0.5:8080")
)

func must[T any](reply T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return reply
}

// down is a network in which all others serve.
type down map[netip.AddrPort]bool

func (d down) Serves(address netip.AddrPort) bool { return !d[address] }

// A rig has the empty NEG web in two zones.
type rig struct {
	*compute.Fake
	kernel   *sim.Kernel
	down     down
	requests int
}

func newRig() *rig {
	r := &rig{kernel: sim.New(sim.Options{Seed: 1}), down: down{}}
	DeferCleanup(r.kernel.Close)
	r.Fake = compute.New(r.kernel, r.down)
	r.Timing.Operation, r.Timing.FirstCheck = sim.Range{Min: operationTime, Max: operationTime}, sim.Range{Min: firstCheck, Max: firstCheck}
	Expect(r.PutNEG(compute.NEG{Key: web})).To(Succeed())
	Expect(r.PutNEG(compute.NEG{Key: webB})).To(Succeed())
	return r
}

// asController runs fn where faults strike, and lets a second pass.
func (r *rig) asController(fn func()) {
	p, returned := r.kernel.NewProcess("controller"), false
	p.UnderTest = true
	p.Go(sim.Activity{}, func() { fn(); returned = true })
	r.kernel.Advance(time.Second)
	Expect(r.kernel.Err()).NotTo(HaveOccurred())
	Expect(returned).To(BeTrue())
}

func (r *rig) nextID() *string {
	r.requests++
	return new(fmt.Sprintf("00000000-0000-4000-8000-%012x", r.requests))
}

func (r *rig) insertion(name string) *computepb.InsertNetworkEndpointGroupRequest {
	return &computepb.InsertNetworkEndpointGroupRequest{
		Project: r.Project, Zone: web.Zone, RequestId: r.nextID(),
		NetworkEndpointGroupResource: &computepb.NetworkEndpointGroup{Name: &name, NetworkEndpointType: new(string(compute.Hybrid))},
	}
}

func (r *rig) get(key compute.Key) (*computepb.NetworkEndpointGroup, error) {
	return r.Get(ctx, &computepb.GetNetworkEndpointGroupRequest{Project: r.Project, Zone: key.Zone, NetworkEndpointGroup: key.Name})
}

func (r *rig) poll(op *computepb.Operation) *computepb.Operation {
	return must(r.GetOperation(ctx, &computepb.GetZoneOperationRequest{Project: r.Project, Zone: web.Zone, Operation: op.GetName()}))
}

func (r *rig) list() (*computepb.NetworkEndpointGroupsListNetworkEndpoints, error) {
	return r.ListNetworkEndpoints(ctx, &computepb.ListNetworkEndpointsNetworkEndpointGroupsRequest{Project: r.Project, Zone: web.Zone, NetworkEndpointGroup: web.Name})
}

func endpoints(addresses []netip.AddrPort) (all []*computepb.NetworkEndpoint) {
	for _, a := range addresses {
		all = append(all, &computepb.NetworkEndpoint{IpAddress: new(a.Addr().String()), Port: new(int32(a.Port()))})
	}
	return all
}

func (r *rig) attach(addresses ...netip.AddrPort) (*computepb.Operation, error) {
	return r.AttachNetworkEndpoints(ctx, &computepb.AttachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: r.Project, Zone: web.Zone, NetworkEndpointGroup: web.Name, RequestId: r.nextID(),
		NetworkEndpointGroupsAttachEndpointsRequestResource: &computepb.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: endpoints(addresses)},
	})
}

func (r *rig) detach(addresses ...netip.AddrPort) (*computepb.Operation, error) {
	return r.DetachNetworkEndpoints(ctx, &computepb.DetachNetworkEndpointsNetworkEndpointGroupRequest{
		Project: r.Project, Zone: web.Zone, NetworkEndpointGroup: web.Name, RequestId: r.nextID(),
		NetworkEndpointGroupsDetachEndpointsRequestResource: &computepb.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: endpoints(addresses)},
	})
}

// use puts web behind a backend service.
func (r *rig) use(s compute.BackendService) {
	s.NEGs = []string{web.Name}
	Expect(r.PutBackendService(s)).To(Succeed())
}

// checked puts endpoints into a NEG, and waits for their first check.
func (r *rig) checked(key compute.Key, addresses ...netip.AddrPort) {
	for _, address := range addresses {
		Expect(r.PutEndpoint(key, address)).To(Succeed())
	}
	r.kernel.Advance(firstCheck)
}

func (r *rig) setServing(address netip.AddrPort, serves bool) {
	r.down[address] = !serves
	r.Changed(address.Addr())
}

// statesAfter lets time pass, and lists the states of web's endpoints, by address and backend service.
func (r *rig) statesAfter(d time.Duration) (all []compute.HealthState) {
	r.kernel.Advance(d)
	for _, e := range r.Endpoints(web) {
		for _, h := range e.Healths {
			all = append(all, h.State)
		}
	}
	return all
}
