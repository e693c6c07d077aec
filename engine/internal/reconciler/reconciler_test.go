package reconciler_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/sim"
)

func TestReconciler(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "engine/internal/reconciler")
}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newKernel() *sim.Kernel {
	kernel := sim.New(sim.Options{Seed: 1})
	DeferCleanup(kernel.Close)
	return kernel
}

var _ = Describe("a Backoff", func() {
	It("doubles up to its limit, and stays there", func() {
		var b reconciler.Backoff
		var delays []time.Duration
		for range 5 {
			delays = append(delays, b.Next(epoch, time.Second, 5*time.Second))
		}
		Expect(delays).To(HaveExactElements(time.Second, 2*time.Second, 4*time.Second, 5*time.Second, 5*time.Second))
	})

	It("is due before any failure, and again once its delay has passed", func() {
		var b reconciler.Backoff
		Expect(b.Due(epoch)).To(BeTrue())
		delay := b.AfterFailure(epoch)
		Expect(b.Due(epoch.Add(delay - 1))).To(BeFalse())
		Expect(b.Due(epoch.Add(delay))).To(BeTrue())
	})

	It("starts again after a success", func() {
		var b reconciler.Backoff
		b.AfterFailure(epoch)
		b.AfterFailure(epoch)
		b.Reset()
		Expect(b.Failing()).To(BeFalse())
		Expect(b.AfterFailure(epoch)).To(Equal(time.Second))
	})
})

type eventList []string

func (l *eventList) Event(_ runtime.Object, _, reason, _ string) { *l = append(*l, reason) }

var _ = Describe("Warnings", func() {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "1"}}
	full := reconciler.Warning{Object: pod, Reason: "Full"}
	gone := reconciler.Warning{Object: pod, Reason: "Gone"}

	It("emits a problem once while it lasts, and again if it comes back", func() {
		var w reconciler.Warnings
		var events eventList
		w.Report(&events, epoch, 0, full, full)
		w.Report(&events, epoch, 0, full, gone)
		w.Report(&events, epoch, 0, gone)
		w.Report(&events, epoch, 0, full, gone)
		Expect(events).To(HaveExactElements("Full", "Gone", "Full"))
	})

	It("repeats a lasting problem when it says that it will", func() {
		var w reconciler.Warnings
		var events eventList
		due := w.Report(&events, epoch, time.Minute, full)
		Expect(due).To(Equal(epoch.Add(time.Minute)))
		w.Report(&events, due.Add(-1), time.Minute, full)
		Expect(events).To(HaveLen(1))
		w.Report(&events, due, time.Minute, full)
		Expect(events).To(HaveLen(2))
	})
})

var _ = Describe("a ConfigMap", func() {
	var store reconciler.ConfigMap
	BeforeEach(func() {
		c := kube.NewServer(newKernel(), kube.Options{}).Client()
		store = reconciler.ConfigMap{Env: engine.Env{Client: c, Live: c}, Name: client.ObjectKey{Namespace: "default", Name: "state"}}
	})

	It("is not created empty", func(ctx context.Context) {
		Expect(store.Edit(ctx, func(map[string]string) {})).To(Succeed())
		Expect(store.Read(ctx)).To(BeNil())
	})

	It("keeps another writer's change that comes in the middle of an edit", func(ctx context.Context) {
		Expect(store.Edit(ctx, func(data map[string]string) {
			Expect(store.Edit(ctx, func(data map[string]string) { data["theirs"] = "1" })).To(Succeed())
			data["ours"] = "1"
		})).To(Succeed())
		Expect(store.Read(ctx)).To(HaveField("Data", Equal(map[string]string{"theirs": "1", "ours": "1"})))
	})

	It("merges the entries of two writers who read the same version", func(ctx context.Context) {
		old, err := store.Write(ctx, nil, map[string]string{"expired": "1"})
		Expect(err).NotTo(HaveOccurred())
		Expect(store.Merge(ctx, old, map[string]string{"expired": "1", "theirs": "1"})).To(Succeed())
		Expect(store.Merge(ctx, old, map[string]string{"ours": "1"})).To(Succeed())
		Expect(store.Read(ctx)).To(HaveField("Data", Equal(map[string]string{"theirs": "1", "ours": "1"})))
	})

	It("is not deleted if it has changed since it was read", func(ctx context.Context) {
		old, err := store.Write(ctx, nil, map[string]string{"a": "1"})
		Expect(err).NotTo(HaveOccurred())
		Expect(store.Edit(ctx, func(data map[string]string) { data["a"] = "2" })).To(Succeed())
		Expect(store.Delete(ctx, old)).To(MatchError(reconciler.IsStaleWrite, "a conflict"))
	})
})

var _ = It("counts a failure that is retried on a timer as being retried, until a reconcile succeeds", func() {
	kernel := newKernel()
	failure := errors.New("the quota is full")
	outcome := reconciler.Outcome{Result: reconciler.PollAfter(time.Minute), Retrying: failure}
	manager := kube.NewManager(kube.NewServer(kernel, kube.Options{}), func(env engine.Env) []engine.Controller {
		r := reconciler.New(env, "pools", func(context.Context, reconcile.Request) (reconciler.Outcome, error) { return outcome, nil })
		return []engine.Controller{{Name: "pools", Reconciler: r, Start: []reconcile.Request{{NamespacedName: client.ObjectKey{Name: "a"}}}}}
	})
	manager.Start()
	kernel.Advance(time.Second)
	Expect(manager.Retries()).To(HaveExactElements(HaveField("Err", failure)))

	outcome.Retrying = nil
	kernel.Advance(time.Minute)
	Expect(manager.Retries()).To(BeEmpty())
})
