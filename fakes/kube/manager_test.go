package kube_test

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

var _ = Describe("a simulated manager", func() {
	var (
		k       *sim.Kernel
		c       client.Client
		manager *kube.Manager
		env     engine.Env
		start   []reconcile.Request
		passes  []string
		times   []time.Duration
		// What each pass takes and returns.
		takes   time.Duration
		result  reconcile.Result
		failure error
	)
	BeforeEach(func() {
		k = sim.New(sim.Options{Seed: 1})
		DeferCleanup(k.Close)
		server := kube.NewServer(k, kube.Options{})
		c, start, passes, times = server.Client(), nil, nil, nil
		takes, result, failure = 0, reconcile.Result{}, nil
		manager = kube.NewManager(server, func(given engine.Env) []engine.Controller {
			env = given
			return []engine.Controller{{
				Name:    "pods",
				Start:   start,
				Watches: []engine.Watch{{Object: &corev1.Pod{}, Handler: &handler.EnqueueRequestForObject{}}},
				Indexes: []engine.Index{engine.IndexOf(&corev1.Pod{}, "app", func(p *corev1.Pod) []string { return []string{p.Labels["app"]} })},
				Reconciler: reconcile.Func(func(_ context.Context, req reconcile.Request) (reconcile.Result, error) {
					passes, times = append(passes, req.Name), append(times, k.Elapsed())
					k.Sleep(takes)
					return result, failure
				}),
			}}
		})
		manager.Start()
	})
	add := func(names ...string) {
		for _, name := range names {
			Expect(c.Create(ctx, newPod("default", name))).To(Succeed())
		}
	}
	cached := func() []corev1.Pod {
		var pods corev1.PodList
		Expect(env.Client.List(ctx, &pods, client.MatchingFields{"app": "web"})).To(Succeed())
		return pods.Items
	}

	It("shows a write to its cache late, and is busy until then", func() {
		add("a")
		Expect(cached()).To(BeEmpty())
		Expect(k.Busy()).To(BeTrue())
		k.Advance(50 * time.Millisecond)
		Expect(cached()).To(HaveLen(1))
		Expect(passes).To(Equal([]string{"a"}))
		Expect(k.Busy()).To(BeFalse())
	})

	It("caches a binding once, for reads in either version", func() {
		old := &v1alpha1.TargetGroupBinding{}
		read := func() error { return env.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "web"}, old) }
		Expect(read()).To(failWith(metav1.StatusReasonNotFound))
		Expect(c.Create(ctx, newBinding("default"))).To(Succeed())
		k.Advance(time.Second)
		Expect(read()).To(Succeed())
		Expect(old.Spec.TargetGroupName).To(Equal("web"))
	})

	It("refuses to watch a version that is not stored", func() {
		other := sim.New(sim.Options{})
		DeferCleanup(other.Close)
		kube.NewManager(kube.NewServer(other, kube.Options{}), func(engine.Env) []engine.Controller {
			return []engine.Controller{{Name: "old", Watches: []engine.Watch{{Object: &v1alpha1.TargetGroupBinding{}}}}}
		}).Start()
		Expect(other.Err()).To(And(MatchError(errors.ErrUnsupported), MatchError(ContainSubstring("the stored v1beta1"))))
	})

	It("reconciles the keys that a controller starts with", func() {
		start = []reconcile.Request{{NamespacedName: client.ObjectKey{Name: "sweep"}}}
		manager.Stop()
		manager.Start()
		k.Advance(time.Second)
		Expect(passes).To(Equal([]string{"sweep"}))
	})

	It("shuffles cached lists", func() {
		add("a", "b", "c", "d", "e", "f", "g", "h")
		k.Advance(time.Second)
		Expect(cached()).NotTo(Equal(cached()))
	})

	DescribeTable("under a watch fault",
		func(effect sim.Effect, want ...string) {
			k.Inject(sim.Fault{Watch: "Pod", Effect: effect, For: time.Minute})
			add("lasting", "passing")
			Expect(c.Delete(ctx, newPod("default", "passing"))).To(Succeed())
			k.Advance(59 * time.Second)
			Expect(cached()).To(BeEmpty())
			Expect(k.Busy()).To(BeTrue())
			k.Advance(2 * time.Second)
			Expect(cached()).To(ConsistOf(HaveField("Name", "lasting")))
			Expect(passes).To(HaveEach(BeElementOf(want)))
			Expect(passes).To(ContainElements(want))
		},
		Entry("a stale cache catches up on every event", sim.Stale, "lasting", "passing"),
		Entry("a dropped watch sees only the net change", sim.Drop, "lasting"),
	)

	It("backs a failing key off, to two minutes at most", func() {
		failure = errors.New("no")
		add("a")
		k.Advance(time.Hour)
		Expect(times[2] - times[1]).To(Equal(10 * time.Millisecond))
		Expect(times[len(times)-1] - times[len(times)-2]).To(Equal(2 * time.Minute))
		Expect(manager.Retries()).To(ConsistOf(HaveField("Key.Name", "a")))
	})

	It("lets an event cancel a pending timer", func() {
		result.RequeueAfter = time.Minute
		add("a")
		k.Advance(time.Second)
		Expect(k.Busy()).To(BeFalse())
		result = reconcile.Result{}
		env.Enqueue("pods", reconcile.Request{NamespacedName: client.ObjectKey{Namespace: "default", Name: "a"}})
		k.Advance(time.Hour)
		Expect(passes).To(HaveLen(2))
	})

	It("restarts after a crash, and puts new events before its first list", func() {
		add("a", "b", "c")
		manager.Crash()
		takes = time.Second
		k.Advance(kube.RestartDelay - time.Millisecond)
		Expect(manager.Running()).To(BeFalse())
		k.Advance(time.Millisecond)
		add("new")
		k.Advance(time.Minute)
		Expect(passes).To(Equal([]string{"a", "new", "b", "c"}))
	})
})

var _ = Describe("garbage collection", func() {
	var (
		k            *sim.Kernel
		c            client.Client
		owner, child *corev1.Pod
	)
	BeforeEach(func() {
		k = sim.New(sim.Options{Seed: 1})
		DeferCleanup(k.Close)
		c = kube.NewServer(k, kube.Options{}).Client()
		owner, child = newPod("default", "owner"), newPod("default", "child")
		Expect(c.Create(ctx, owner)).To(Succeed())
		child.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "owner", UID: owner.UID}}
		Expect(c.Create(ctx, child)).To(Succeed())
	})
	later := func(object client.Object) error {
		k.Advance(time.Second)
		return c.Get(ctx, client.ObjectKeyFromObject(object), object)
	}

	It("deletes what has lost its owner", func() {
		Expect(c.Delete(ctx, owner)).To(Succeed())
		Expect(later(child)).To(failWith(metav1.StatusReasonNotFound))
	})

	It("spares orphans", func() {
		Expect(c.Delete(ctx, owner, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		Expect(later(child)).To(Succeed())
	})

	It("empties a deleted namespace, and then removes it", func() {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
		Expect(c.Delete(ctx, namespace)).To(Succeed())
		Expect(later(owner)).To(failWith(metav1.StatusReasonNotFound))
		Expect(later(namespace)).To(failWith(metav1.StatusReasonNotFound))
	})

	It("says that foreground deletion is not modelled", func() {
		Expect(c.Delete(ctx, owner, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(MatchError(errors.ErrUnsupported))
	})
})
