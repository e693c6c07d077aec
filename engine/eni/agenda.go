package eni

import (
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

const (
	firstRetry = 250 * time.Millisecond
	// choresPerPass bounds how long one node keeps a worker.
	choresPerPass = 16
	// noticeLifetime has a standing Warning repeated before the cluster drops it.
	noticeLifetime = 30 * time.Minute
)

// errPending ends a chore that waits for something which will wake the node.
var errPending = errors.New("pending")

// A chore is a part of a pass that fails, and is retried, by itself. A failed pass
// would lose the node's timers, and hold up its other pods.
type chore struct {
	// reason is that of its Warning, unless its error has one.
	reason  string
	subject string
}

type notice struct {
	about           types.UID
	reason, message string
}

// An entry is a chore that has failed, or a notice that has been given.
type entry struct {
	due     time.Time
	backoff time.Duration
	// raised is set if the present pass has come to it.
	raised bool
}

// An agenda is what one node is to retry or repeat, and when.
type agenda struct {
	retries map[chore]*entry
	notices map[notice]*entry
}

func newAgenda() agenda { return agenda{map[chore]*entry{}, map[notice]*entry{}} }

// prune forgets what the pass that has just ended had no cause for.
func prune[K comparable](entries map[K]*entry) {
	maps.DeleteFunc(entries, func(_ K, e *entry) bool { return !e.raised })
	for _, e := range entries {
		e.raised = false
	}
}

// try does a chore unless it must wait, and reports whether it is done. A failure
// is a Warning on the object, which may be nil.
func (p *pass) try(c chore, about client.Object, do func() error) bool {
	retry := p.retries[c]
	if retry != nil {
		if retry.raised = true; !p.reached(retry.due) {
			return false
		}
	}
	if p.chores++; p.chores > choresPerPass {
		p.again = true
		return false
	}
	err := do()
	p.health.finished(err)
	switch {
	case err == nil:
		delete(p.retries, c)
		return true
	case errors.Is(err, errPending), errors.Is(err, errWithheld):
		p.wakeAt(p.now().Add(engine.MaxBackoff))
		return false
	case retry == nil:
		retry = &entry{raised: true}
		p.retries[c] = retry
	}
	retry.backoff = min(max(2*retry.backoff, firstRetry), engine.MaxBackoff)
	retry.due = p.now().Add(p.env.Jitter(retry.backoff*3/4, retry.backoff))
	p.wakeAt(retry.due)
	reason := engine.ProblemOf(err, c.reason).Reason
	p.env.Log.Error(err, reason, "node", p.name)
	if about != nil {
		p.events.Event(about, corev1.EventTypeWarning, reason, err.Error())
	}
	return false
}

// warn reports an obstacle that no retry can move, once while it lasts.
func (p *pass) warn(about client.Object, reason, message string) {
	n := notice{about.GetUID(), reason, message}
	if given := p.notices[n]; given == nil || p.reached(given.due) {
		p.events.Event(about, corev1.EventTypeWarning, reason, message)
		p.notices[n] = &entry{due: p.now().Add(noticeLifetime)}
		p.wakeAt(p.notices[n].due)
	}
	p.notices[n].raised = true
}

func (p *pass) tell(about client.Object, reason, message string) {
	p.events.Event(about, corev1.EventTypeNormal, reason, message)
}

// reached reports whether a time has come. If not, the node is woken then.
func (p *pass) reached(t time.Time) bool {
	if p.now().Before(t) {
		p.wakeAt(t)
		return false
	}
	return true
}

func (p *pass) wakeAt(t time.Time) {
	if p.next.IsZero() || t.Before(p.next) {
		p.next = t
	}
}

func (p *pass) now() time.Time { return p.env.Clock.Now() }
