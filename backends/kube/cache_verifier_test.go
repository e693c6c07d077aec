package kube

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
)

// setOf returns a set whose one watch is open, and which holds the pods.
func setOf(pods ...*corev1.Pod) *cacheSet {
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{}, &corev1.Pod{}, 0, nil)
	for _, pod := range pods {
		Expect(informer.GetStore().Add(pod)).To(Succeed())
	}
	return &cacheSet{
		Cache: &informertest.FakeInformers{}, stop: func() {}, watches: watchHistory{open: 1},
		informers: map[schema.GroupVersionKind]toolscache.SharedIndexInformer{{Kind: "Pod"}: informer},
	}
}

func podAt(ip string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "7"}, Status: corev1.PodStatus{PodIP: ip}}
}

var _ = Describe("a verification", func() {
	var (
		v          *verifier
		old, fresh *cacheSet
		terms      int
		meanwhile  func()
	)
	BeforeEach(func() {
		old, fresh, terms, meanwhile = setOf(podAt("10.0.0.1")), setOf(podAt("10.0.0.1")), 0, func() {}
		v = &verifier{
			caches:    newCaches(func() { terms++ }, new(steppedClock).now),
			revisions: func(context.Context) (revisions, error) { return nil, nil },
			newSet: func(context.Context) (*cacheSet, error) {
				meanwhile()
				return fresh, nil
			},
			rebuilds: func(float64, ...string) {},
		}
		v.current.Store(old)
		v.interrupted(old)
		Expect(v.check()).NotTo(Succeed())
	})
	expectInUse := func(ctx context.Context, s *cacheSet, newTerms int) {
		GinkgoHelper()
		Expect(v.verify(ctx)).To(Succeed())
		Expect(v.check()).To(Succeed())
		Expect(v.current.Load()).To(BeIdenticalTo(s))
		Expect(terms).To(Equal(newTerms))
	}

	It("keeps the caches and the term after a watch was resumed with nothing lost", func(ctx context.Context) {
		expectInUse(ctx, old, 0)
	})

	It("replaces caches whose object has the right version and the wrong content", func(ctx context.Context) {
		fresh = setOf(podAt("10.0.0.2"))
		expectInUse(ctx, fresh, 1)
	})

	It("replaces caches that have listed again, as the controllers may remember what is undone", func(ctx context.Context) {
		old.record(relisted, true)
		expectInUse(ctx, fresh, 1)
	})

	It("does not count if the caches are invalidated while it runs", func(ctx context.Context) {
		meanwhile = func() { v.invalidate("again") }
		Expect(v.verify(ctx)).To(MatchError(errDisturbed))
		Expect(v.check()).NotTo(Succeed())
	})

	It("lets writes go on while it is slow, if the only reason for it is an interrupted watch", func() {
		var clock steppedClock
		c := newCaches(func() {}, clock.now)
		c.current.Store(old)
		c.interrupted(old)
		Expect(c.check()).NotTo(Succeed())
		clock.step(3 * time.Second)
		Expect(c.check()).To(Succeed())
		c.foundWrong("the revision has gone back")
		Expect(c.check()).NotTo(Succeed())
	})

	It("finds an object that either side lacks, but not a mere difference in decoding", func(ctx context.Context) {
		Expect(difference(ctx, old, setOf(), 0)).To(HaveSuffix("Pod a"))
		Expect(difference(ctx, setOf(), old, 0)).To(HaveSuffix("Pod a"))
		listed := podAt("10.0.0.1")
		listed.Kind = "Pod"
		Expect(difference(ctx, old, setOf(listed), 0)).To(BeEmpty())
	})
})

var _ = DescribeTable("a watch with a timeout of 5 min that ends",
	func(ctx context.Context, after time.Duration, want watchEvent) {
		var clock steppedClock
		var events []watchEvent
		all := &toolscache.ListWatch{WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return watch.NewFake(), nil }}
		f := listWatch{all: all, now: clock.now, report: func(e watchEvent) { events = append(events, e) }}
		opened, err := f.watch(ctx, metav1.ListOptions{TimeoutSeconds: new(int64(300))})
		Expect(err).NotTo(HaveOccurred())
		clock.step(after)
		opened.Stop()
		opened.Stop()
		Expect(events).To(Equal([]watchEvent{watchOpened, want}))
	},
	Entry("on time is routine", 300*time.Second, watchTimedOut),
	Entry("early was interrupted", time.Minute, watchInterrupted),
	Entry("late was cut off from the API server", 340*time.Second, watchInterrupted),
)
