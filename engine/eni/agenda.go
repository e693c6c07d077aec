package eni

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
)

const (
	firstRetry = 250 * time.Millisecond
	// These bound how long one node keeps a worker.
	choresPerPass, retriesPerPass = 16, 4
	// noticeLifetime has a standing Warning repeated before the cluster drops it.
	noticeLifetime = 30 * time.Minute
)

// errPending ends a read that is on its way, and will wake the node.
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

// An entry is a chore that is not done, or a notice that has been given.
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

// lastTurn returns how overdue a retry must be for a turn in the next pass. The
// oldest go first, so that slow failures cannot keep others from ever being tried.
func (a agenda) lastTurn() (due time.Time, limited bool) {
	if len(a.retries) <= retriesPerPass {
		return due, false
	}
	byDue := slices.SortedFunc(maps.Values(a.retries), func(a, b *entry) int { return a.due.Compare(b.due) })
	return byDue[retriesPerPass-1].due, true
}

// mayTry reports whether a chore has its turn. If not, the node is woken for it.
func (p *pass) mayTry(c chore) bool {
	retry := p.retries[c]
	if retry == nil {
		p.chores++
		p.again = p.again || p.chores > choresPerPass
		return p.chores <= choresPerPass
	}
	if retry.raised = true; !p.reached(retry.due) {
		return false
	}
	deferred := p.limited && retry.due.After(p.turn)
	p.again = p.again || deferred
	return !deferred
}

// try does a chore unless it must wait, and reports whether it is done. A failure
// is a Warning on the object, which may be nil.
func (p *pass) try(c chore, about client.Object, do func() error) bool {
	if !p.mayTry(c) {
		return false
	}
	err := do()
	p.health.finished(err)
	if err == nil {
		delete(p.retries, c)
		return true
	}
	retry := cmp.Or(p.retries[c], &entry{raised: true})
	p.retries[c] = retry
	switch {
	case errors.Is(err, errPending): // The one chore that ends so stays due.
		retry.due = p.now()
		p.wakeAt(retry.due.Add(engine.MaxBackoff))
		return false
	case errors.Is(err, errWithheld), errors.Is(err, errEnded):
		retry.due = p.now().Add(engine.MaxBackoff)
		p.wakeAt(retry.due)
		return false
	}
	overtaken := retry.backoff == 0 && (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err))
	retry.backoff = min(max(2*retry.backoff, firstRetry), engine.MaxBackoff)
	retry.due = p.now().Add(p.env.Jitter(retry.backoff*3/4, retry.backoff))
	p.wakeAt(retry.due)
	if reason := engine.ProblemOf(err, c.reason).Reason; !overtaken {
		p.env.Log.Error(err, reason, "node", p.name)
		if about != nil {
			p.events.Event(about, corev1.EventTypeWarning, reason, err.Error())
		}
	}
	return false
}

// failing reports whether a chore has failed, and has not succeeded since.
func (a agenda) failing() bool {
	for _, e := range a.retries {
		if e.backoff > 0 {
			return true
		}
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
