package neg

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/cloud/compute"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const eventSource = "hybrid-neg-controller"

// A reason is that of an event on a Service.
type reason string

const (
	reasonCreate       reason = "Create"
	reasonDelete       reason = "Delete"
	reasonAttach       reason = "Attach"
	reasonDetach       reason = "Detach"
	reasonTakeOver     reason = "TakeOver"
	reasonExitDegraded reason = "ExitDegradedMode"

	reasonConfigError   reason = "ConfigError"
	reasonAttachFailed  reason = "AttachFailed"
	reasonDetachFailed  reason = "DetachFailed"
	reasonSyncFailed    reason = "SyncNetworkEndpointGroupFailed"
	reasonEnterDegraded reason = "EnterDegradedMode"
)

// reminder is the time between the events of a warning that stands. A Service has no conditions to show it, and events expire.
const reminder = 90 * time.Second

type warning struct {
	reason  reason
	message string
}

func warningOf(err error) warning {
	w := warning{reasonSyncFailed, err.Error()}
	if failed, ok := errors.AsType[*cloud.Error](err); ok && failed.Operation == compute.AttachNetworkEndpoints {
		w.reason = reasonAttachFailed
	} else if ok && failed.Operation == compute.DetachNetworkEndpoints {
		w.reason = reasonDetachFailed
	}
	return w
}

// announce tells the NEG's Service, if that still exists, what has been done.
func (z *zonal) announce(ctx context.Context, why reason, message string) {
	if in, _ := z.cached.intent(ctx, z.owner); in.service != nil { // An event is not worth a retry.
		z.events.Event(in.service, corev1.EventTypeNormal, string(why), message)
	}
}

// warnings lists what stands in a Service's way.
func (o Options) warnings(in intent, facts dossier) (all []warning) {
	if !in.deleting() {
		for _, flaw := range in.flaws {
			all = append(all, warning{reasonConfigError, flaw})
		}
	}
	for _, key := range facts.keys() {
		switch f := facts[key]; {
		case f.exists() && f.owner != in.key() && in.wants(key):
			all = append(all, warning{reasonSyncFailed, key.String() + " " + f.origin(key.name, in.key(), o)})
		case f.exists() && f.owner != in.key():
		case f.inUse && in.wants(key): // It is wanted again, and will not be deleted.
		case f.troubled():
			all = append(all, f.trouble)
		}
		if f := facts[key]; f.degraded != "" && f.owner == in.key() {
			all = append(all, warning{reasonEnterDegraded, f.degraded})
		}
	}
	return all
}

// A herald emits one Service's warnings: each when it arises, and again while it stands.
type herald struct {
	said     map[warning]time.Time
	degraded bool
}

// warn returns when the next reminder is due, or 0.
func (h *herald) warn(s *shared, service *corev1.Service, standing []warning) (again time.Duration) {
	now, said, degraded := s.env.Clock.Now(), map[warning]time.Time{}, false
	for _, w := range standing {
		if said[w] = h.said[w]; now.Sub(said[w]) >= reminder {
			said[w] = now
			s.events.Event(service, corev1.EventTypeWarning, string(w.reason), engine.Clip(w.message))
		}
		again = reconciler.Sooner(again, said[w].Add(reminder).Sub(now))
		degraded = degraded || w.reason == reasonEnterDegraded
	}
	if h.degraded && !degraded {
		s.events.Event(service, corev1.EventTypeNormal, string(reasonExitDegraded), "No endpoint is left out any more")
	}
	h.said, h.degraded = said, degraded
	return again
}
