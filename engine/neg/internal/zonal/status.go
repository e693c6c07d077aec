package zonal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/membership"
	"github.com/towtank/towtank/engine/internal/reconciler"
	"github.com/towtank/towtank/engine/neg/internal/model"
	"github.com/towtank/towtank/engine/neg/internal/shared"
)

// publish puts the NEG into the shared cache and, if it has changed, wakes the Services that it concerns.
func (z *zonalNEG) publish(ctx context.Context) {
	old := z.NEGs.Set(z.key, z.NEG)
	if old == z.NEG {
		return
	}
	services, err := z.Cached.ServicesMentioning(ctx, z.key.Name)
	if err != nil {
		z.Env.Log.Error(err, "waking Services; their timers will cover for it")
	}
	names := []types.NamespacedName{old.Owner, z.Owner}
	for _, service := range services {
		names = append(names, service.Name())
	}
	z.EnqueueServices(names)
}

// event emits a Normal event on the NEG's Service, if that still exists.
func (z *zonalNEG) event(ctx context.Context, reason, message string) {
	service, _ := z.Cached.Service(ctx, z.Owner) // An event is not worth a retry.
	if service.Object != nil {
		z.Events.Event(service.Object, corev1.EventTypeNormal, reason, message)
	}
}

// succeed clears the NEG's failure and its backoffs.
func (z *zonalNEG) succeed() {
	z.Failure = model.Warning{}
	z.InUse = false
	z.backoff.Reset()
	z.staleCache.Reset()
}

// fail notes a failure, and returns the delay before the next attempt.
func (z *zonalNEG) fail(err error) time.Duration {
	z.noteFailure(err)
	limit := engine.MaxBackoff
	if z.InUse {
		limit = shared.BlockedPoll
	}
	return z.backoff.NextJittered(z.Env, time.Second, limit)
}

func (z *zonalNEG) noteFailure(err error) {
	failure := model.Warning{Reason: model.ReasonSyncFailed, Message: err.Error()}
	if call, ok := errors.AsType[*cloud.Error](err); ok {
		switch call.Operation {
		case compute.AttachNetworkEndpoints:
			failure.Reason = model.ReasonAttachFailed
		case compute.DetachNetworkEndpoints:
			failure.Reason = model.ReasonDetachFailed
		}
	}
	if failure != z.Failure {
		z.Env.Log.Error(err, "retrying", "zone", z.key.Zone, "neg", z.key.Name)
	}
	z.Failure = failure
	z.InUse = compute.InUse(err)
}

// noteRefusals notes the endpoints that Compute would not attach or detach, if there are any.
func (z *zonalNEG) noteRefusals(refused []membership.Refusal) {
	if len(refused) == 0 {
		return
	}
	first := refused[0]
	z.Failure.Message = fmt.Sprintf("%s could not be changed in %s, first %s: %v", countEndpoints(len(refused)), z.key, first.Member, first.Err)
	z.Failure.Reason = model.ReasonAttachFailed
	if first.Removal {
		z.Failure.Reason = model.ReasonDetachFailed
	}
}

// retrying returns the failure that the key's timer will retry, or nil.
func (z *zonalNEG) retrying() error {
	if z.Failing() {
		return errors.New(z.Failure.Message)
	}
	if z.history.err != nil && cloud.Classify(z.history.err) == cloud.Refused {
		return nil // The permission to list operations is optional.
	}
	return z.history.err
}

func countEndpoints(n int) string {
	if n == 1 {
		return "1 endpoint"
	}
	return fmt.Sprint(n, " endpoints")
}

// A detachHistory tracks the lookup of whether an earlier process has emptied the NEG.
// The Service's NoTargets condition depends on that, and an empty NEG does not show it:
//
//  1. A process detaches the last endpoints, and ends before it has written the condition.
//  2. The next process finds NEGs that look as if they had never been used.
//
// To write the condition first would make a departing pod wait for the API server.
// So the new process asks Compute whether anything was ever detached.
type detachHistory struct {
	known   bool
	backoff reconciler.Backoff
	// err is set while the answer is needed, and the last attempt to get it has failed.
	err error
}

// checkDetachHistory asks Compute whether anything was ever detached from the NEG, if the answer is needed. It returns when to ask again, or 0.
func (z *zonalNEG) checkDetachHistory(ctx context.Context, service model.Service, all []membership.Endpoint) time.Duration {
	h := &z.history
	seemsUnused := z.Occupancy.Empty && !z.Occupancy.Used && !service.ReportsEmptied(z.key.Name)
	readyInAnyZone := slices.ContainsFunc(all, func(e membership.Endpoint) bool { return e.Ready })
	if h.known || !seemsUnused || readyInAnyZone {
		h.err = nil
		return 0
	}
	if !h.backoff.Due(z.Env.Clock.Now()) {
		return z.DelayUntil(h.backoff.RetryAt())
	}
	z.Occupancy.Used, h.err = z.Compute.EverDetached(ctx, z.key, z.id)
	if h.err == nil {
		h.known = true
		return 0
	}
	if !h.backoff.Failing() {
		z.Env.Log.Error(h.err, "asking whether an empty NEG has had endpoints; the role in deploy/iam/neg.yaml lets operations be listed", "zone", z.key.Zone, "neg", z.key.Name)
	}
	return h.backoff.Next(z.Env.Clock.Now(), 2*time.Second, time.Minute)
}
