package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/towtank/towtank/engine"
)

const (
	verifyRetry = time.Second
	// verifyPeriod is the time between verifications without leader election, whose Lease would reveal a restore of etcd.
	verifyPeriod = 4 * time.Minute
	// fillPoll is how often a set that is still filling is checked for a reason to give up.
	fillPoll     = 15 * time.Second
	maxFillDelay = 30 * time.Second
	// permanentErrorTimeout is how long a [permanentError] is retried. It outlasts an API server that is still loading its CRDs and RBAC rules.
	permanentErrorTimeout = 30 * time.Second
)

// A verifier runs the caches, and checks them against the API server whenever they may
// be wrong. client-go does not notice that etcd was restored from a snapshot:
//
//  1. A cache has followed its watch to revision 900.
//  2. etcd is restored to revision 500, and the API server starts again.
//  3. client-go resumes the watch from 900. The API server accepts that, and sends nothing.
//  4. The revision passes 900, and events come again. The cache still has the changes
//     that the restore undid, and lacks all that were made from 501 to 900.
//
// After step 4 no revision looks wrong. So the verifier fills a second set of caches
// and compares the two. Unless they agree, the second replaces the first, and a new term begins:
// the controllers start again with no state.
type verifier struct {
	*caches
	log logr.Logger
	// revisions asks the API server, and newSet makes a set that is not yet running.
	revisions func(context.Context) (revisions, error)
	newSet    func(context.Context) (*cacheSet, error)
	periodic  bool
	// verifiedInterruptions is how many interruptions the set in use had when it was last verified.
	verifiedInterruptions int
	// nextFill spares the API server: after filling a set, the verifier waits for as long as that took.
	nextFill time.Time

	unverified, rebuilds engine.Instrument
}

// newVerifier also makes the first set of caches.
func (h *Host) newVerifier(ctx context.Context, declared []engine.Controller) (*verifier, error) {
	v := &verifier{
		caches: h.caches, log: h.log, periodic: !h.opts.elects(),
		revisions: func(ctx context.Context) (revisions, error) { return h.checkWatches(ctx, declared) },
		newSet:    func(ctx context.Context) (*cacheSet, error) { return h.newCacheSet(ctx, declared) },
		unverified: instrument(engine.Metric{
			Kind: engine.Gauge, Name: "towtank_caches_unverified", Help: "1 while the caches may be wrong, and are being verified.",
		}),
		rebuilds: instrument(engine.Metric{
			Kind: engine.Counter, Name: "towtank_cache_rebuilds_total", Help: "Times that the caches were replaced, as they were wrong, behind or cut off.",
		}),
	}
	v.unverified(0)
	v.rebuilds(0)
	first, err := v.newSet(ctx)
	v.current.Store(first)
	return v, err
}

// Start runs until ctx ends. As the verifier has GetCache, the manager starts
// it before the election, and waits until the first set is full.
func (v *verifier) Start(ctx context.Context) error {
	v.startHeartbeat(ctx)
	first := v.current.Load()
	first.run(ctx)
	first.WaitForCacheSync(ctx)
	for v.awaitReason(ctx) {
		err := v.verifyUntilDone(ctx)
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// awaitReason waits until a verification is due. It reports false once ctx has ended.
func (v *verifier) awaitReason(ctx context.Context) bool {
	verified := v.now()
	_ = wait.PollUntilContextCancel(ctx, 2*permitPoll, true, func(context.Context) (bool, error) { // It fails only with ctx.
		reason, _ := v.state()
		return reason != "" || v.periodic && v.now().since(verified) > verifyPeriod, nil
	})
	return ctx.Err() == nil
}

// verifyUntilDone fails if a kind can no longer be listed. Only a new process finds out again which kinds are served.
func (v *verifier) verifyUntilDone(ctx context.Context) error {
	defer v.unverified(0)
	var logged string
	lastOtherError := time.Now()
	return wait.PollUntilContextCancel(ctx, verifyRetry, true, func(ctx context.Context) (bool, error) {
		reason, _ := v.state()
		if reason != "" {
			v.unverified(1)
		}
		err := v.verify(ctx)
		if err == nil || ctx.Err() != nil {
			return true, nil
		}
		_, permanent := errors.AsType[permanentError](err)
		if !permanent {
			lastOtherError = time.Now()
		}
		if time.Since(lastOtherError) > permanentErrorTimeout {
			return false, fmt.Errorf("cannot fill the caches again: %w", err)
		}
		if err.Error() != logged && !errors.Is(err, errDisturbed) {
			logged = err.Error()
			v.log.Error(err, "cannot verify the caches", "reason", reason)
		}
		return false, nil
	})
}

var errDisturbed = errors.New("a watch was interrupted, or the process paused, during the verification")

// verify makes one attempt to verify the set in use, or to replace it.
func (v *verifier) verify(ctx context.Context) error {
	err := clock{}.Sleep(ctx, time.Until(v.nextFill))
	if err != nil {
		return err
	}
	reason, invalidations := v.state()
	old := v.current.Load()
	before := old.history()
	reached := old.revisions()
	present, err := v.revisions(ctx)
	if err != nil {
		return err
	}
	mismatch := present.setBackFrom(reached)
	if mismatch != "" && old.history().interruptions == v.verifiedInterruptions {
		// The API server's own cache is as wrong as ours, and a new watch would be fed from that.
		v.invalidate(mismatch)
		return errors.New("etcd's revision has gone back beneath a running API server; restart every kube-apiserver, as a restore requires")
	}
	if mismatch != "" {
		v.foundWrong(mismatch)
	}
	began := time.Now()
	fresh, err := v.fill(ctx)
	v.nextFill = time.Now().Add(min(time.Since(began), maxFillDelay))
	if err != nil {
		return err
	}
	if mismatch == "" && old.isCurrent() {
		mismatch = difference(ctx, old, fresh, maxSkew)
	}
	undisturbed := old.isCurrent() && fresh.history().interruptions == 0
	if mismatch == "" && undisturbed && v.trust(old, invalidations, before.interruptions) {
		v.verifiedInterruptions = before.interruptions
		fresh.stop()
		if reason != "" {
			v.log.Info("verified the caches", "reason", reason)
		}
		return nil
	}
	if !v.trust(fresh, invalidations, 0) {
		fresh.stop()
		return errDisturbed
	}
	v.verifiedInterruptions = 0
	old.stop()
	v.rebuilds(1)
	v.log.Info("rebuilt the caches", "reason", reason, "cause", cmp.Or(mismatch, "a watch could not be resumed"))
	return nil
}

// fill returns a new set, full and running. It waits for as long as every kind can be listed.
func (v *verifier) fill(ctx context.Context) (*cacheSet, error) {
	fresh, err := v.newSet(ctx)
	if err != nil {
		return nil, err
	}
	fresh.run(ctx)
	for err == nil {
		step, cancel := context.WithTimeout(ctx, fillPoll)
		full := fresh.WaitForCacheSync(step)
		cancel()
		if full {
			return fresh, nil
		}
		_, err = v.revisions(ctx)
	}
	fresh.stop()
	return nil, err
}
