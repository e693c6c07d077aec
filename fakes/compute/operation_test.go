package compute_test

import (
	"net/netip"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	port "github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/sim"
)

var _ = Describe("an operation", func() {
	var r *rig
	var writes []compute.Write
	BeforeEach(func() {
		r, writes = newRig(), nil
		r.ObserveWrites(func(w compute.Write) { writes = append(writes, w) })
	})

	It("is reported when it is accepted, and just before it takes effect", func() {
		var before []compute.Endpoint
		r.checked(web, podA)
		r.ObserveWrites(func(compute.Write) { before = r.Endpoints(web) })
		op := must(r.detach(podA))
		Expect(r.PutNEG(compute.NEG{Key: web, Description: "theirs"})).To(Succeed())
		r.kernel.Advance(operationTime)
		Expect(writes).To(HaveExactElements(
			And(HaveField("Stage", compute.Accepted), HaveField("Before.Description", "")),
			And(HaveField("Stage", compute.Effective), HaveField("Before.Description", "theirs")),
		))
		Expect(writes).To(HaveEach(And(HaveField("Operation", port.DetachNetworkEndpoints), HaveField("Key", web),
			HaveField("Name", op.GetName()), HaveField("AcceptedAt", firstCheck), HaveField("Endpoints", ConsistOf(podA)))))
		Expect(before).To(HaveLen(1))
		Expect(r.Endpoints(web)).To(BeEmpty())
	})

	It("that fails has no effect to report", func() {
		r.SetZoneFailure(web.Zone, compute.ZoneFailsOperations)
		must(r.Insert(ctx, r.insertion("api")))
		r.kernel.Advance(operationTime)
		Expect(writes).To(ConsistOf(And(HaveField("Stage", compute.Accepted), HaveField("Before", BeNil()), HaveField("Inserted.Name", "api"))))
		Expect(r.NEGs()).To(HaveLen(2))
	})

	It("goes on in a zone that refuses calls", func() {
		must(r.attach(podA))
		r.SetZoneFailure(web.Zone, compute.ZoneRefusesCalls)
		r.kernel.Advance(operationTime)
		Expect(r.Endpoints(web)).To(HaveLen(1))
	})

	It("and the first check keep the world busy, after which nothing ticks", func() {
		r.use(compute.BackendService{Name: "edge"})
		op := must(r.attach(podA))
		r.kernel.Advance(operationTime - 1)
		Expect(r.Pending()).To(HaveLen(1))
		Expect(r.kernel.UnderWay()).To(ConsistOf(sim.Activity{What: "attachNetworkEndpoints of", Subject: "us-west1-a/web"}))
		r.kernel.Advance(1)
		Expect(r.Pending()).To(BeEmpty())
		Expect(r.kernel.UnderWay()).To(ConsistOf(sim.Activity{What: "first check of", Subject: "10.0.0.4:8080"}, sim.Activity{What: "unread end of", Subject: op.GetName()}))
		must(r.GetOperation(ctx, &computepb.GetZoneOperationRequest{Project: r.Project, Zone: web.Zone, Operation: op.GetName()}))
		r.kernel.Advance(firstCheck)
		Expect(r.kernel.Step(24 * time.Hour)).To(BeFalse())
	})

	It("fails to delete a NEG that has come into use meanwhile", func() {
		op := must(r.Delete(ctx, &computepb.DeleteNetworkEndpointGroupRequest{Project: r.Project, Zone: web.Zone, NetworkEndpointGroup: web.Name, RequestId: r.nextID()}))
		r.use(compute.BackendService{Name: "edge"})
		r.kernel.Advance(operationTime)
		Expect(port.Failure(r.poll(op))).To(Satisfy(port.InUse))
		Expect(r.NEGs()).To(HaveLen(2))
	})

	It("detaches none if one has gone meanwhile", func() {
		r.checked(web, podA, podB)
		op := must(r.detach(podA, podB))
		r.RemoveEndpoint(web, podB)
		r.kernel.Advance(operationTime)
		Expect(port.Failure(r.poll(op))).To(HaveField("Status", 400))
		Expect(r.Endpoints(web)).To(ConsistOf(HaveField("Address", podA)))
	})

	Context("that detaches", func() {
		BeforeEach(func() {
			r.use(compute.BackendService{Name: "brief", DrainingTimeout: time.Second})
			r.use(compute.BackendService{Name: "edge", DrainingTimeout: time.Minute})
			r.checked(web, podA, podB)
			must(r.detach(podA, podB))
			r.kernel.Advance(operationTime)
		})

		It("lasts for the longest timeout, which a second detachment does not renew", func() {
			must(r.detach(podA))
			Expect(r.statesAfter(time.Minute - 1)).To(And(HaveLen(4), HaveEach(compute.Draining)))
			Expect(r.Pending()).To(HaveLen(2))
			Expect(r.statesAfter(1)).To(BeEmpty())
			Expect(r.Pending()).To(BeEmpty())
		})

		It("waits for the others if one is attached again", func() {
			must(r.attach(podA))
			r.kernel.Advance(operationTime)
			Expect(r.Pending()).To(ConsistOf(HaveField("Operation", port.DetachNetworkEndpoints)))
			Expect(r.statesAfter(time.Minute)).To(HaveExactElements(compute.Healthy, compute.Healthy))
			Expect(r.Pending()).To(BeEmpty())
		})

		It("ends with its NEG", func() {
			r.RemoveNEG(web)
			r.kernel.Advance(0)
			Expect(r.Pending()).To(BeEmpty())
			r.kernel.Advance(10 * time.Second) // Nobody reads its end.
			Expect(r.kernel.Busy()).To(BeFalse())
		})
	})
})

var _ = It("a seed decides the whole trace", func() {
	play := func(seed uint64) string {
		r := &rig{kernel: sim.New(sim.Options{Seed: seed})}
		defer r.kernel.Close()
		r.Fake = compute.New(r.kernel, compute.Everywhere{})
		Expect(r.PutNEG(compute.NEG{Key: web})).To(Succeed())
		for i := range uint16(20) {
			must(r.attach(netip.AddrPortFrom(podA.Addr(), 80+i)))
		}
		for _, name := range []string{"a", "b", "c"} {
			r.kernel.Advance(4 * time.Second)
			r.use(compute.BackendService{Name: name})
		}
		r.kernel.Advance(time.Minute)
		r.RemoveBackendService("b")
		r.RemoveNEG(web)
		r.kernel.Advance(time.Minute)
		return r.kernel.TraceHash()
	}
	Expect(play(1)).To(And(Equal(play(1)), Not(Equal(play(2)))))
})
