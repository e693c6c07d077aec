package kube

import (
	"container/heap"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/fakes/sim"
)

// A queue is controller-runtime's priority queue on the virtual clock. Nothing
// blocks on it: it calls wake when a key may be ready.
type queue struct {
	workqueue.TypedRateLimiter[reconcile.Request]
	kernel *sim.Kernel
	wake   func()

	items  map[reconcile.Request]*item
	ready  itemHeap // Leaves out the keys being worked on.
	active map[reconcile.Request]bool
	serial int
	closed bool

	// While an event is handled its additions are gathered here, to be sorted:
	// handlers make them in map order.
	gathering bool
	gathered  []addition
}

var _ priorityqueue.PriorityQueue[reconcile.Request] = (*queue)(nil)

type item struct {
	key      reconcile.Request
	priority int
	serial   int
	index    int        // In the heap, or -1.
	timer    *sim.Timer // Pending while the key waits.
	due      time.Duration
	// woken is set if an event, not a timer, made the key ready.
	woken bool
	hold  sim.Hold // Keeps the simulation from being idle while a woken key is queued.
}

type addition struct {
	key  reconcile.Request
	opts priorityqueue.AddOpts
}

func newQueue(k *sim.Kernel, limiter workqueue.TypedRateLimiter[reconcile.Request], wake func()) *queue {
	return &queue{
		TypedRateLimiter: limiter, kernel: k, wake: wake,
		items: map[reconcile.Request]*item{}, active: map[reconcile.Request]bool{},
	}
}

// gather runs an event's handler, and then queues the keys that it added, in sorted order.
func (q *queue) gather(handle func()) {
	q.gathering = true
	handle()
	q.gathering = false
	slices.SortStableFunc(q.gathered, func(a, b addition) int { return compareKeys(a.key.NamespacedName, b.key.NamespacedName) })
	for _, a := range q.gathered {
		q.add(a)
	}
	q.gathered = q.gathered[:0]
	q.wake()
}

func (q *queue) AddWithOpts(opts priorityqueue.AddOpts, keys ...reconcile.Request) {
	for _, key := range keys {
		if q.gathering {
			q.gathered = append(q.gathered, addition{key, opts})
		} else {
			q.add(addition{key, opts})
		}
	}
	if !q.gathering {
		q.wake()
	}
}

// add merges with what is queued for the key: the earlier time and the higher
// priority win.
func (q *queue) add(a addition) {
	if q.closed {
		return
	}
	after, priority := a.opts.After, ptr.Deref(a.opts.Priority, 0)
	if a.opts.RateLimited {
		if backoff := q.When(a.key); after <= 0 || backoff < after {
			after = backoff
		}
	}
	it, queued := q.items[a.key]
	if !queued {
		it = &item{key: a.key, index: -1}
		q.items[a.key] = it
	}
	if !queued || priority > it.priority {
		q.serial++
		it.priority, it.serial = priority, q.serial
	}

	switch due := q.kernel.Elapsed() + after; {
	case after <= 0:
		it.timer.Stop()
		it.woken = true
		q.kernel.Begin(&it.hold, sim.Activity{What: "queued reconcile of", Subject: a.key.Name})
	case !queued || it.timer.Pending() && due < it.due:
		it.timer.Stop()
		it.due, it.timer = due, q.kernel.After(after, func() {
			q.place(it)
			q.wake()
		})
	}
	q.place(it)
}

// place puts an item where it belongs in the heap, if it belongs there.
func (q *queue) place(it *item) {
	switch {
	case it.index >= 0:
		heap.Fix(&q.ready, it.index)
	case !it.timer.Pending() && !q.active[it.key]:
		heap.Push(&q.ready, it)
	}
}

// take returns the next ready item, or nil. Its key is active until Done.
func (q *queue) take() *item {
	if len(q.ready) == 0 {
		return nil
	}
	it := heap.Pop(&q.ready).(*item)
	it.hold.End()
	delete(q.items, it.key)
	q.active[it.key] = true
	return it
}

func (q *queue) Done(key reconcile.Request) {
	delete(q.active, key)
	if it := q.items[key]; it != nil {
		q.place(it)
	}
	q.wake()
}

func (q *queue) ShutDown() {
	for _, it := range q.items {
		it.timer.Stop()
		it.hold.End()
	}
	clear(q.items)
	q.closed, q.ready = true, nil
}

// GetWithPriority cannot block, so it reports an empty queue as shut down.
func (q *queue) GetWithPriority() (key reconcile.Request, priority int, shutdown bool) {
	if it := q.take(); it != nil {
		return it.key, it.priority, false
	}
	return key, 0, true
}

func (q *queue) Get() (key reconcile.Request, shutdown bool) {
	key, _, shutdown = q.GetWithPriority()
	return key, shutdown
}

func (q *queue) Add(key reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, key) }

func (q *queue) AddAfter(key reconcile.Request, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: after}, key)
}

func (q *queue) AddRateLimited(key reconcile.Request) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, key)
}

func (q *queue) Len() int           { return len(q.ready) }
func (q *queue) ShutDownWithDrain() { q.ShutDown() }
func (q *queue) ShuttingDown() bool { return q.closed }

type itemHeap []*item

func (h itemHeap) Len() int { return len(h) }

func (h itemHeap) Less(i, j int) bool {
	if h[i].priority != h[j].priority {
		return h[i].priority > h[j].priority
	}
	return h[i].serial < h[j].serial
}

func (h itemHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *itemHeap) Push(x any) {
	x.(*item).index = len(*h)
	*h = append(*h, x.(*item))
}

func (h *itemHeap) Pop() any {
	last := len(*h) - 1
	it := (*h)[last]
	*h, it.index = (*h)[:last], -1
	return it
}
