package check_test

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/check"
	"github.com/towtank/towtank/scenarios/internal/check/checktest"
)

// widgets is a domain that the package has never heard of. Its controller may set one label.
type widgets struct {
	review  check.Review
	reviews int
	changes int64
}

func (w *widgets) watch(*check.Checker) check.Domain { return w }
func (w *widgets) Controller() string                { return "widget" }
func (w *widgets) Revision() int64                   { return w.changes }

func (w *widgets) Owns(change kube.Change) bool {
	return check.ChangesOnly(change, func(o client.Object) { delete(o.GetLabels(), "widget") })
}

func (w *widgets) CheckWrite(change kube.Change) *check.Violation {
	if change.New.GetLabels()["widget"] == "broken" {
		return check.Name("widgets-work").Violated(nil, "a widget is broken")
	}
	return nil
}

func (w *widgets) Review() check.Review {
	w.reviews++
	return w.review
}

func configMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}}
}

func label(key, value string) func(*corev1.ConfigMap) {
	return func(m *corev1.ConfigMap) { m.Labels = map[string]string{key: value} }
}

func addFinalizer(m *corev1.ConfigMap) { m.Finalizers = []string{"example.com/mine"} }

// edit creates a ConfigMap as a user, and changes it as the controller.
func edit(w *checktest.World, change func(*corev1.ConfigMap)) *check.Violation {
	object := configMap()
	w.Create(object)
	change(object)
	return w.AsController(func(ctx context.Context) error { return w.Server.Client().Update(ctx, object) })
}

func noControllers(s *setup.Settings) { s.Controllers = nil }

var _ = Describe("a controller's write", func() {
	var w *checktest.World
	BeforeEach(func() { w = checktest.New(new(widgets).watch) })

	DescribeTable("to the cluster",
		func(change func(*corev1.ConfigMap), outcome OmegaMatcher) { Expect(edit(w, change)).To(outcome) },
		Entry("passes if a domain owns it", label("widget", "fine"), BeNil()),
		Entry("is checked by that domain, under a name of its own", label("widget", "broken"), checktest.Violate("widgets-work", "broken")),
		Entry("is foreign if it sets another label", label("other", "x"), checktest.Violate(check.ForeignUntouched, "a label of ConfigMap default/a")),
		Entry("or a finalizer", addFinalizer, checktest.Violate(check.ForeignUntouched, "a finalizer")),
		Entry("or the data", func(m *corev1.ConfigMap) { m.Data = map[string]string{"a": "b"} }, checktest.Violate(check.ForeignUntouched, "the content")),
	)

	It("is foreign once a restart has switched its controller off", func() {
		w.Restart(func(s *setup.Settings) { s.Controllers = []string{"another"} })
		Expect(edit(w, label("widget", "fine"))).To(checktest.Violate(check.ForeignUntouched, "a label"))
	})

	It("is checked by the old settings if it was in flight at the restart", func() {
		w.Kernel.Inject(sim.Fault{Call: "*", Effect: sim.Delay, By: 10 * time.Second})
		Expect(edit(w, label("widget", "fine"))).To(Succeed())
		w.Restart(func(s *setup.Settings) { s.DryRun = true })
		w.Wait(time.Minute)
		Expect(w.Kernel.Err()).To(Succeed())
		Expect(kube.Stored[*corev1.ConfigMap](w.Server, client.ObjectKeyFromObject(configMap())).Labels).To(HaveKey("widget"))
	})

	It("is forbidden in a dry run", func() {
		w.Restart(func(s *setup.Settings) { s.DryRun = true })
		Expect(edit(w, label("widget", "fine"))).To(checktest.Violate(check.ForeignUntouched, "dry run"))
	})

	It("is forbidden after the world has settled", func() {
		w.ExpectQuiet()
		Expect(edit(w, label("widget", "fine"))).To(checktest.Violate(check.Quiescent, "after the world had settled"))
	})

	It("passes if its invariant is waived", func() {
		Expect(edit(checktest.New(new(widgets).watch, check.ForeignUntouched), label("other", "x"))).To(Succeed())
	})

	It("may be anything if no domain runs, but a finalizer that it adds must go", func(ctx context.Context) {
		w.Restart(noControllers)
		Expect(edit(w, addFinalizer)).To(Succeed())
		Expect(w.Unsettled()).To(Succeed())
		Expect(w.Server.Client().Delete(ctx, configMap())).To(Succeed())
		Expect(w.Unsettled()).To(checktest.Violate(check.Converges, "still has the finalizer example.com/mine"))
	})
})

var _ = Describe("convergence", func() {
	diverged := check.Converges.Violated(nil, "diverged")
	leaked := check.NoLeak.Violated(nil, "leaked")

	DescribeTable("follows the domain's review",
		func(review check.Review, waived []check.Name, want *check.Violation) {
			Expect(checktest.New((&widgets{review: review}).watch, waived...).Unsettled()).To(Equal(want))
		},
		Entry("that finds nothing", check.Review{}, nil, nil),
		Entry("with divergence before leaks", check.Review{Diverged: diverged, Leaked: leaked}, nil, diverged),
		Entry("but for what is waived", check.Review{Diverged: diverged, Leaked: leaked}, []check.Name{check.Converges}, leaked),
	)

	It("asks again only after a change, and only a domain that runs", func() {
		domain := &widgets{review: check.Review{Diverged: diverged}}
		w := checktest.New(domain.watch)
		Expect(w.Unsettled()).To(Equal(diverged))
		Expect(w.Unsettled()).To(Equal(diverged))
		Expect(domain.reviews).To(Equal(1))
		domain.changes++
		Expect(w.Unsettled()).To(Equal(diverged))
		Expect(domain.reviews).To(Equal(2))
		w.Restart(noControllers)
		Expect(w.Unsettled()).To(Succeed())
	})

	It("knows when a documented wait is over", func() {
		w := checktest.New((&widgets{review: check.Review{Diverged: diverged, WaitUntil: 10 * time.Minute}}).watch)
		w.Wait(10 * time.Minute)
		Expect(w.Waiting()).To(BeTrue())
		w.Wait(check.ReactionTime)
		Expect(w.Waiting()).To(BeFalse())
	})

	retried := checktest.Violate(check.Converges, "is still being retried: refused")
	DescribeTable("counts a key that a timer retries",
		func(queue, name string, outcome OmegaMatcher) {
			w := checktest.New((&widgets{review: check.Review{Excuses: func(r kube.Retry) bool { return r.Key.Name == "blocked" }}}).watch)
			fail := func(_ context.Context, key reconcile.Request) (reconcile.Result, error) {
				w.Env.Retrying(queue, key, errors.New("refused"))
				return reconcile.Result{RequeueAfter: time.Hour}, nil
			}
			w.Controllers = []engine.Controller{{Name: queue, Reconciler: reconcile.Func(fail), Start: []reconcile.Request{{NamespacedName: client.ObjectKey{Name: name}}}}}
			w.Restart(func(s *setup.Settings) { s.Controllers = []string{"widget", "gadget"} })
			w.Wait(time.Minute)
			Expect(w.Unsettled()).To(outcome)
		},
		Entry("if it has no obstacle", "widget", "free", retried),
		Entry("but not if its domain excuses it", "widget", "blocked", BeNil()),
		Entry("in any of that domain's queues", "widget-parts", "blocked", BeNil()),
		Entry("or in a harness's own", "mine", "blocked", BeNil()),
		Entry("if only another controller's key of that name is excused", "gadget", "blocked", retried),
	)
})

var _ = DescribeTable("the oldest read that a controller may act on, two minutes after a fault began,",
	func(fault sim.Fault, age time.Duration) {
		w := checktest.New(new(widgets).watch)
		w.Kernel.Inject(fault)
		w.Wait(2 * time.Minute)
		Expect(w.MaxReadAge()).To(Equal(check.ReactionTime + age))
	},
	Entry("is no older for errors", sim.Fault{Call: "*", Effect: sim.Error}, time.Duration(0)),
	Entry("nor for a delay that has hit no call", sim.Fault{Call: "*", Effect: sim.Delay, By: time.Minute}, time.Duration(0)),
	Entry("is older by the lag of stale reads", sim.Fault{Reads: "ec2", Lag: 20 * time.Second}, 20*time.Second),
	Entry("is older by the length of a watch's stall", sim.Fault{Watch: "Pod", Effect: sim.Stale}, 2*time.Minute),
	Entry("unless that ended long ago", sim.Fault{Watch: "Pod", Effect: sim.Stale, For: time.Minute}, time.Duration(0)),
)

var _ = DescribeTable("a Service counts as unchanged",
	func(ctx context.Context, change func(*corev1.Service), wait time.Duration, unchanged bool) {
		w := checktest.New(new(widgets).watch)
		service := &corev1.Service{ObjectMeta: configMap().ObjectMeta, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		w.Create(service)
		w.Wait(time.Minute)
		change(service)
		Expect(w.Server.Client().Update(ctx, service)).To(Succeed())
		w.Wait(wait)
		Expect(w.Unchanged(service)).To(Equal(unchanged))
	},
	Entry("after an edit of its labels", func(s *corev1.Service) { s.Labels = map[string]string{"a": "b"} }, time.Second, true),
	Entry("not just after one of its spec", func(s *corev1.Service) { s.Spec.Ports[0].Port = 81 }, time.Second, false),
	Entry("but once the controller has had time to see that", func(s *corev1.Service) { s.Spec.Ports[0].Port = 81 }, check.ReactionTime, true),
)
