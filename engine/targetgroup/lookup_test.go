package targetgroup_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/engine/targetgroup"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

// A scenario applies one object after another, so these specs have a world of their own.
var _ = Describe("bindings that are created at once", func() {
	const many = 500
	var (
		kernel *sim.Kernel
		server *kube.Server
		groups []elbv2.Group
		calls  map[string]int
	)
	BeforeEach(func() {
		kernel = sim.New(sim.Options{Seed: 1})
		DeferCleanup(kernel.Close)
		server, groups, calls = kube.NewServer(kernel, kube.Options{}), nil, map[string]int{}
		fake := elbv2.New(kernel, elbv2.Everywhere{})
		for i := range many {
			groups = append(groups, elbv2.DefaultGroup(fmt.Sprint("web-", i), elbv2.ALB, fake.Region, "111122223333", "vpc-0000000a"))
			Expect(fake.PutGroup(groups[i])).To(Succeed())
		}
		Expect(server.Client().Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})).To(Succeed())
		kernel.ObserveCalls(func(call sim.CallRecord) {
			calls[call.Name]++
			calls[call.Result]++
		})
		kube.NewManager(server, func(env engine.Env) []engine.Controller {
			settings := setup.Defaults()
			settings.Controllers = []string{targetgroup.Name}
			return setup.Controllers(settings, setup.Ports{ELBv2: fake})(env)
		}).Start()
	})
	// create sends a binding of each group, a gap apart, and returns the answers. Every other one gives the ARN.
	create := func(gap time.Duration) []error {
		answers := slices.Repeat([]error{context.DeadlineExceeded}, many)
		user := kernel.NewProcess("user")
		for i, group := range groups {
			b := &v1beta1.TargetGroupBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint("web-", i)}}
			b.Spec.ServiceRef, b.Spec.TargetGroupName = v1beta1.ServiceReference{Name: "web", Port: intstr.FromInt32(80)}, group.Name
			if i%2 == 1 {
				b.Spec.TargetGroupARN = group.ARN
			}
			user.Go(sim.Activity{What: "creation"}, func() {
				kernel.Sleep(time.Duration(i) * gap)
				answers[i] = server.Client().Create(context.Background(), b)
			})
		}
		kernel.Advance(many*gap + 2*engine.HookTimeout)
		Expect(kernel.Err()).NotTo(HaveOccurred())
		return answers
	}

	DescribeTable("are all admitted, each with its own group, in a few calls",
		func(gap time.Duration) {
			Expect(create(gap)).To(HaveEach(Succeed()))
			for _, object := range server.Objects("TargetGroupBinding") {
				Expect(object).To(HaveField("Spec.TargetGroupARN", ContainSubstring("/"+object.GetName()+"/")))
			}
			Expect(calls["DescribeTargetGroups"]).To(BeNumerically("<", many/5))
			Expect(calls["Throttling"] + calls["ValidationError"]).To(BeZero())
		},
		Entry("in the same instant", time.Duration(0)),
		Entry("within 5 s", 10*time.Millisecond),
	)

	It("share their lists of the other bindings", func() {
		create(0)
		Expect(calls["ListTargetGroupBinding"]).To(And(BeNumerically(">", 0), BeNumerically("<", many/5)))
	})

	DescribeTable("are refused only for their own mistakes",
		func(gap time.Duration) {
			for i := 0; i < many; i += 7 {
				groups[i].Name, groups[i].ARN = fmt.Sprint("absent-", i), fmt.Sprint("nonsense-", i)
			}
			for i, answer := range create(gap) {
				if i%7 == 0 {
					Expect(answer).To(MatchError(MatchRegexp(`(absent|nonsense)-%d; it must exist before its binding does`, i)))
				} else {
					Expect(answer).To(Succeed())
				}
			}
		},
		Entry("in the same instant", time.Duration(0)),
		Entry("within 5 s", 10*time.Millisecond),
	)

	It("may not have one group twice, unless that is too close to call", func() {
		groups[many-2] = groups[0]
		Expect(create(10 * time.Millisecond)[many-2]).To(MatchError(ContainSubstring("binding shop/web-0 already has this group")))
	})
})
