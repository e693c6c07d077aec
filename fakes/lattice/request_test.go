package lattice_test

import (
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
)

func failWith(code string) OmegaMatcher { return WithTransform(cloud.Code, Equal(code)) }

// underTest makes a call as a controller would, so that it meets faults.
func underTest[Out any](r *rig, call func() (Out, error)) (out Out, err error) {
	p := r.kernel.NewProcess("controller")
	p.UnderTest = true
	p.Go(sim.Activity{What: "call"}, func() { out, err = call() })
	r.kernel.Advance(time.Second)
	return out, err
}

var _ = Describe("a call", func() {
	var r *rig
	BeforeEach(func() { r = newRig() })

	Context("while reads are stale", func() {
		const lag = 10 * time.Second
		BeforeEach(func() {
			r.kernel.Advance(lag)
			r.kernel.Inject(sim.Fault{Reads: "lattice", Effect: sim.Stale, Lag: lag})
		})

		It("misses a new service, though a write meets it", func() {
			Expect(r.PutService("api", "", nil)).To(Succeed())
			api, _ := r.ServiceNamed("api")
			get := func() (*lattice.Service, error) {
				return r.GetService(ctx, &sdk.GetServiceInput{ServiceIdentifier: api.Id})
			}
			Expect(underTest(r, get)).Error().To(failWith("ResourceNotFoundException"))
			Expect(underTest(r, func() (*sdk.CreateServiceOutput, error) {
				return r.CreateService(ctx, &sdk.CreateServiceInput{Name: api.Name, ClientToken: new("again")})
			})).Error().To(failWith("ConflictException"))
			r.kernel.Advance(lag)
			Expect(underTest(r, get)).To(HaveField("Arn", api.Arn))
		})

		It("shows a target's old state, which the plain methods do not", func() {
			r.checked(podA)
			r.kernel.Advance(lag)
			r.deregister(podA)
			Expect(underTest(r, func() (*sdk.ListTargetsOutput, error) {
				return r.ListTargets(ctx, &sdk.ListTargetsInput{TargetGroupIdentifier: r.group})
			})).To(HaveField("Items", ConsistOf(HaveField("Status", BeEquivalentTo("HEALTHY")))))
			Expect(r.states()).To(ConsistOf("DRAINING"))
		})

		It("lists a listener that is deleted", func() {
			service := r.Services()[0]
			r.RemoveListener(service, r.Listeners(service)[0])
			Expect(underTest(r, func() (*sdk.ListListenersOutput, error) {
				return r.ListListeners(ctx, &sdk.ListListenersInput{ServiceIdentifier: r.service})
			})).To(HaveField("Items", HaveLen(1)))
			Expect(r.Listeners(service)).To(BeEmpty())
		})
	})

	It("is throttled past 20 a second, for each operation by itself", func() {
		for range 20 {
			must(r.ListServices(ctx, nil))
		}
		Expect(r.ListServices(ctx, nil)).Error().To(failWith("ThrottlingException"))
		Expect(r.ListTargetGroups(ctx, nil)).Error().NotTo(HaveOccurred())
		r.kernel.Advance(time.Second / 20)
		Expect(r.ListServices(ctx, nil)).Error().NotTo(HaveOccurred())
		Expect(r.ListServices(ctx, nil)).Error().To(failWith("ThrottlingException"))
	})

	It("changes nothing when it is throttled, in its own service's words", func() {
		r.SetLimit(sim.RateLimit{PerSecond: 1})
		before := r.Revision()
		Expect(r.CreateService(ctx, &sdk.CreateServiceInput{Name: new("api"), ClientToken: new("a")})).Error().To(failWith("ThrottlingException"))
		Expect(r.GetResources(ctx, nil)).Error().To(failWith("ThrottledException"))
		Expect(r.Revision()).To(Equal(before))
	})

	It("needs the token and the health check that an SDK client would insist on", func() {
		Expect(r.CreateService(ctx, &sdk.CreateServiceInput{Name: new("api")})).Error().To(failWith("ValidationException"))
		Expect(r.UpdateTargetGroup(ctx, &sdk.UpdateTargetGroupInput{TargetGroupIdentifier: r.group})).Error().To(failWith("ValidationException"))
	})

	It("shares no memory with the fake", func() {
		action := forward(share(r.group, 1))
		r.setDefault(action)
		in := &sdk.GetListenerInput{ServiceIdentifier: r.service, ListenerIdentifier: r.listener}
		*must(r.GetListener(ctx, in)).Port = 1
		*action.(*types.RuleActionMemberForward).Value.TargetGroups[0].Weight = 2
		Expect(r.GetListener(ctx, in)).To(And(HaveField("Port", HaveValue(BeEquivalentTo(80))), HaveField("DefaultAction", forward(share(r.group, 1)))))
	})
})
