package kube

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	defaultLease = 20 * time.Second
	// shortestLease leaves 2 s between a leader's last write and a takeover.
	// A standby compares renewals only to the second, so it may be 1 s early.
	shortestLease = 8 * time.Second
)

// A leaseTiming holds the durations of leader election.
type leaseTiming struct {
	// duration is how long a standby waits after the last renewal that it saw.
	duration time.Duration
	// validity is how long the leader may write after it sent a renewal that succeeded.
	validity             time.Duration
	renewDeadline, retry time.Duration
}

func (o Options) leaseTiming() leaseTiming {
	d := cmp.Or(o.LeaseDuration, defaultLease)
	return leaseTiming{duration: d, validity: d * 3 / 4, renewDeadline: d / 2, retry: min(d/10, 2*time.Second)}
}

type leaseRecord = resourcelock.LeaderElectionRecord

// A leaseLock stands between client-go's elector, which calls it from one goroutine,
// and the Lease. It updates the permission to write with each request. And as the Lease changes
// every few seconds, nearly any restore of etcd sets it back, which triggers a verification of the caches.
type leaseLock struct {
	resourcelock.Interface
	permit     *permit
	invalidate func(why string)

	// last is the Lease as it was last read or written, by a request sent at lastSent.
	last     *leaseRecord
	lastSent instant
	// wentBack is when this replica last found the Lease set back. It is written as the time of
	// acquisition, so that a standby which missed the older Lease still detects the restore.
	wentBack metav1.Time
}

func (h *Host) newLeaseLock() (*leaseLock, error) {
	hostname, _ := os.Hostname() // It only helps people to find the holder.
	identity := resourcelock.ResourceLockConfig{Identity: fmt.Sprintf("%s%s_%s", holderPrefix, hostname, uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, h.opts.LeaseNamespace, h.opts.LeaseName,
		identity, h.unfenced, h.opts.leaseTiming().renewDeadline)
	return &leaseLock{Interface: lock, permit: h.permit, invalidate: h.caches.invalidate}, err
}

func (l *leaseLock) Get(ctx context.Context) (*leaseRecord, []byte, error) {
	sent := l.permit.now()
	record, raw, err := l.Interface.Get(ctx)
	if err != nil && !apierrors.IsNotFound(err) {
		return record, raw, err
	}
	if isSetBack(l.last, record) {
		l.invalidate("the lease has gone back to an earlier state")
		l.wentBack = metav1.NewTime(sent.wall)
	}
	if !l.isOurs(record) {
		l.permit.withdraw(&l.permit.leaseHeld)
		l.wentBack = metav1.Time{}
	}
	l.remember(record, sent)
	return record, raw, err
}

func (l *leaseLock) Create(ctx context.Context, record leaseRecord) error {
	return l.claim(ctx, record, l.Interface.Create)
}

func (l *leaseLock) Update(ctx context.Context, record leaseRecord) error {
	if l.isOurs(&record) {
		return l.claim(ctx, record, l.Interface.Update)
	}
	l.permit.withdraw(&l.permit.leaseHeld)
	// An elector that was paused can still take itself for the holder, and would give up its successor's lease.
	if !l.isOurs(l.last) {
		return nil
	}
	return l.Interface.Update(ctx, record)
}

// claim acquires or renews the Lease.
func (l *leaseLock) claim(ctx context.Context, record leaseRecord, write func(context.Context, leaseRecord) error) error {
	if !l.wentBack.IsZero() {
		record.AcquireTime = l.wentBack
	}
	sent := l.permit.now()
	err := write(ctx, record)
	if err != nil {
		return err
	}
	l.remember(&record, sent)
	l.permit.renew(&l.permit.leaseHeld, sent)
	return nil
}

func (l *leaseLock) isOurs(record *leaseRecord) bool {
	return record != nil && record.HolderIdentity == l.Identity()
}

// remember stores the Lease, and has the caches verified after a long gap since the previous request.
func (l *leaseLock) remember(record *leaseRecord, sent instant) {
	if l.last != nil && l.permit.now().since(l.lastSent) > l.permit.leaseHeld.lasts {
		l.invalidate("the API server has not been heard from")
	}
	l.last = record
	l.lastSent = sent
}

// isSetBack reports whether a Lease, which is nil if absent, cannot have followed from an earlier one.
func isSetBack(earlier, later *leaseRecord) bool {
	if earlier == nil || later == nil {
		return earlier != nil
	}
	// The API server stores microseconds.
	older := later.RenewTime.UnixMicro() < earlier.RenewTime.UnixMicro()
	acquiredAgain := later.HolderIdentity == earlier.HolderIdentity && later.AcquireTime.UnixMicro() != earlier.AcquireTime.UnixMicro()
	return older || acquiredAgain
}
