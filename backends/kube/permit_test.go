package kube

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A steppedClock is the two clocks of an instant.
type steppedClock struct{ at instant }

func (c *steppedClock) now() instant { return c.at }

func (c *steppedClock) step(d time.Duration) {
	c.at.monotonic += d
	c.suspend(d)
}

func (c *steppedClock) suspend(d time.Duration) { c.at.wall = c.at.wall.Add(d) }

// A storedLease is a Lease in memory, whose replies to writes take a while.
type storedLease struct {
	resourcelock.Interface
	clock   *steppedClock
	record  *leaseRecord
	latency time.Duration
	failure error
}

func (*storedLease) Identity() string { return "us" }

func (s *storedLease) Get(context.Context) (*leaseRecord, []byte, error) {
	if s.record == nil {
		return nil, nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), "leader")
	}
	return new(*s.record), nil, nil
}

func (s *storedLease) Update(_ context.Context, record leaseRecord) error {
	s.clock.step(s.latency)
	if s.failure == nil {
		s.record = &record
	}
	return s.failure
}

var _ = Describe("the right to write", func() {
	var (
		clock   *steppedClock
		p       *permit
		stored  *storedLease
		lock    *leaseLock
		reasons []string
	)
	newLock := func(p *permit) *leaseLock {
		return &leaseLock{Interface: stored, permit: p, invalidate: func(why string) { reasons = append(reasons, why) }}
	}
	heldBy := func(holder string) leaseRecord {
		return leaseRecord{HolderIdentity: holder, RenewTime: metav1.NewTime(clock.at.wall)}
	}
	renew := func() error { return lock.Update(context.Background(), heldBy("us")) }
	read := func(l *leaseLock) { _, _, _ = l.Get(context.Background()) }
	BeforeEach(func() {
		clock, reasons = &steppedClock{instant{wall: time.Unix(1000, 0)}}, nil
		p, stored = newPermit(Options{LeaderElection: true}, clock.now), &storedLease{clock: clock}
		lock = newLock(p)
		Expect(p.check()).NotTo(Succeed())
		Expect(renew()).To(Succeed())
	})

	It("lasts for 15 s from when the renewal was sent, however late its reply", func() {
		stored.latency = 9 * time.Second
		Expect(renew()).To(Succeed())
		clock.step(5 * time.Second)
		Expect(p.check()).To(Succeed())
		clock.step(time.Second)
		Expect(p.check()).NotTo(Succeed())
	})

	It("is not prolonged by a renewal that fails", func() {
		stored.latency, stored.failure = 8*time.Second, errors.New("no reply")
		Expect(renew()).NotTo(Succeed())
		Expect(renew()).NotTo(Succeed())
		Expect(p.check()).NotTo(Succeed())
	})

	It("ends while the machine is suspended", func() {
		clock.suspend(time.Minute)
		Expect(p.check()).NotTo(Succeed())
	})

	It("ends although the wall clock is set back", func() {
		clock.step(time.Minute)
		clock.suspend(-time.Hour)
		Expect(p.check()).NotTo(Succeed())
	})

	It("keeps its term through renewals, and comes back after a lapse with a new one and a verification", func() {
		term := p.currentTerm()
		clock.step(14 * time.Second)
		Expect(renew()).To(Succeed())
		Expect(term.Err()).NotTo(HaveOccurred())
		Expect(reasons).To(BeEmpty())

		clock.step(time.Minute)
		Expect(renew()).To(Succeed())
		Expect(p.check()).To(Succeed())
		Expect(term.Err()).To(HaveOccurred())
		Expect(reasons).To(HaveLen(1))
	})

	It("ends as soon as another holder is seen, whose lease is then not given up", func() {
		stored.record = new(heldBy("successor"))
		read(lock)
		Expect(p.check()).NotTo(Succeed())
		Expect(lock.Update(context.Background(), heldBy(""))).To(Succeed())
		Expect(stored.record.HolderIdentity).To(Equal("successor"))
	})

	It("ends when the lease is given up", func() {
		Expect(lock.Update(context.Background(), heldBy(""))).To(Succeed())
		Expect(stored.record.HolderIdentity).To(BeEmpty())
		Expect(p.check()).NotTo(Succeed())
	})

	It("needs a read of upstream's lease that was sent in the last 15 s", func() {
		p = newPermit(Options{UpstreamLease: "upstream-leader"}, clock.now)
		u := &upstreamWatcher{permit: p}
		sent := clock.now()
		u.record("", sent)
		Expect(p.check()).To(Succeed())
		term := p.currentTerm()

		clock.suspend(time.Minute)
		Expect(p.check()).NotTo(Succeed())
		u.record("", sent)
		Expect(p.check()).NotTo(Succeed())
		u.record("", clock.now())
		Expect(p.check()).To(Succeed())
		Expect(term.Err()).To(HaveOccurred())
	})

	It("has the caches verified when the lease goes back, also on a standby that looks only after the next renewal", func() {
		standby, snapshot := newLock(newPermit(Options{LeaderElection: true}, clock.now)), stored.record
		clock.step(2 * time.Second)
		Expect(renew()).To(Succeed())
		read(lock)
		read(standby)
		Expect(reasons).To(BeEmpty())

		stored.record = snapshot
		read(lock)
		Expect(reasons).To(HaveLen(1))
		Expect(renew()).To(Succeed())
		read(standby)
		Expect(reasons).To(HaveLen(2))

		clock.step(2 * time.Second)
		Expect(renew()).To(Succeed())
		read(lock)
		read(standby)
		Expect(reasons).To(HaveLen(2))
	})

	It("is asked of each write to the API server, and of no read or dry run", func() {
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		DeferCleanup(server.Close)
		c := &Cluster{permit: p, caches: newCaches(p.endTerm, clock.now)}
		Expect(c.use(&rest.Config{Host: server.URL})).To(Succeed())
		send := func(method, path string) error {
			r, err := http.NewRequest(method, server.URL+path, nil)
			Expect(err).NotTo(HaveOccurred())
			reply, err := c.httpClient.Do(r)
			if err != nil {
				return err
			}
			return reply.Body.Close()
		}
		Expect(send(http.MethodPatch, "/")).To(Succeed())
		clock.step(6 * time.Second)
		Expect(send(http.MethodPatch, "/")).To(MatchError(ContainSubstring("the process was paused")))
		clock.step(time.Minute)
		Expect(send(http.MethodDelete, "/")).To(MatchError(ContainSubstring("no valid lease")))
		Expect(send(http.MethodGet, "/")).To(Succeed())
		Expect(send(http.MethodPut, "/?dryRun=All")).To(Succeed())
	})
})
