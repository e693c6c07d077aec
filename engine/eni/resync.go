package eni

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/eni/internal/cluster"
	"github.com/towtank/towtank/engine/eni/internal/ec2client"
	"github.com/towtank/towtank/engine/internal/instances"
)

const (
	resyncQueue = "eni-resync"
	// resyncPause follows a batch that emptied the queue, so that the next batch can fill.
	resyncPause = 2 * time.Second
)

// A resyncer reads instances from EC2 in batches, for the nodes on which no pod waits.
// It has a work queue of its own, so that no node's worker is held meanwhile.
type resyncer struct {
	env engine.Env
	ec2 *ec2client.Client
	// pausedUntil is used only by the resyncer's own worker.
	pausedUntil time.Time

	mu     sync.Mutex
	queued []resyncRequest
	// results has nil for a request that is queued or being read.
	results map[resyncKey]*ec2client.ReadResult
}

type resyncKey struct{ node, instanceID string }

type resyncRequest struct {
	resyncKey
	zone string
}

// result returns a read that began no earlier than earliest. If there is no such read,
// it queues the request and returns nil. The node is requeued when the read is done.
func (r *resyncer) result(request resyncRequest, earliest time.Time) *ec2client.ReadResult {
	r.mu.Lock()
	defer r.mu.Unlock()
	result, requested := r.results[request.resyncKey]
	switch {
	case result != nil && !result.ReadAt.Before(earliest):
		delete(r.results, request.resyncKey)
		return result
	case result != nil || !requested:
		r.results[request.resyncKey] = nil
		r.queued = append(r.queued, request)
		r.env.Enqueue(resyncQueue, cluster.SingletonKey())
	}
	return nil
}

func (r *resyncer) cancel(key resyncKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.results, key)
}

// nextBatch takes requests from the queue. During a pause it takes only a full batch.
func (r *resyncer) nextBatch(paused bool) (batch []resyncRequest, remaining int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !paused || len(r.queued) >= ec2client.MaxFilterValues {
		n := min(len(r.queued), ec2client.MaxFilterValues)
		batch, r.queued = r.queued[:n:n], r.queued[n:]
	}
	return batch, len(r.queued)
}

func (r *resyncer) deliver(key resyncKey, result *ec2client.ReadResult) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, wanted := r.results[key]; wanted {
		r.results[key] = result
		r.env.Enqueue(Name, cluster.NodeKey(key.node))
	}
}

// Reconcile reads one batch. A failed read goes to its node, which reports it and asks again.
func (r *resyncer) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	now := r.env.Clock.Now()
	batch, remaining := r.nextBatch(now.Before(r.pausedUntil))
	if len(batch) == 0 && remaining > 0 {
		return reconcile.Result{RequeueAfter: r.pausedUntil.Sub(now)}, nil
	} else if len(batch) == 0 {
		return reconcile.Result{}, nil
	}
	refs := make([]instances.Ref, len(batch))
	for i, request := range batch {
		refs[i] = instances.Ref{ID: request.instanceID, Zone: request.zone}
	}
	results := r.ec2.ReadInstances(ctx, refs)
	for _, request := range batch {
		r.deliver(request.resyncKey, results[request.instanceID])
	}
	if remaining > 0 {
		r.env.Enqueue(resyncQueue, key)
	} else {
		r.pausedUntil = r.env.Clock.Now().Add(resyncPause)
	}
	return reconcile.Result{}, nil
}
