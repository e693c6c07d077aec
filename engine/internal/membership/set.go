package membership

import (
	"cmp"
	"context"
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/engine/internal/consistency"
)

const (
	// MaxDriftInterval bounds the time between reads of a set at rest.
	MaxDriftInterval = 5 * time.Minute
	// DefaultGatePoll leaves room for a read and a patch within 2 s of health.
	DefaultGatePoll = 1500 * time.Millisecond
	// interimWait is how long [Options.Interim] must last to be worth a write to the pod.
	interimWait = 15 * time.Second
	// cacheWait is the first pause before asking again whether a cache has caught up.
	cacheWait = 2 * time.Second
)

// CacheBackoff returns the next pause of one who waits for a cache, given the
// last. Asking costs live reads of an API server that is behind already, and
// the cache's own event ends the wait anyway.
func CacheBackoff(last time.Duration) time.Duration { return min(max(2*last, cacheWait), time.Minute) }

// Options configures a [Set].
type Options struct {
	// Name is the set's, in metrics.
	Name string
	// ReplacementTimeout is the longest that members which still serve are kept for want of another healthy one. With 0, none is.
	ReplacementTimeout time.Duration
	// OnKept, if set, is told of each pod that is no longer wanted but still serves. See [KeptPods].
	OnKept func(pod types.UID)
	// ShowsChecks, if set, reports whether a check will ever show on the members that are [Health.FirstCheckPending]. Otherwise one will.
	ShowsChecks func(context.Context) bool
	// BatchSize is the most members in one call.
	BatchSize int
	// MaxMembers, unless 0, stops additions once the set lists that many, whoever's they are and draining or not.
	MaxMembers int
	// Async is for a remote that answers with an [Operation], and budgets its reads apart from its writes. A first
	// attempt to add then needs no read but for a gate's proof, and a change in doubt is looked for once it must have landed.
	Async bool
	// AddWait, if set, returns how long additions must wait, so that other sets' removals go first.
	AddWait func() time.Duration
	// AddedHealth is the health of a member between adding it and the next read.
	AddedHealth Health
	// InterimReason, if set, is a reason that most members soon pass through after that of Added.
	// A gate tells of it only if it lasts.
	InterimReason string
	// Gate is the readiness gate that reports health to the pods that have it.
	Gate corev1.PodConditionType
	// MergeGate is set if other sets judge the same pods by the same gate, which then
	// stays open once it has opened. It takes this set's verdict on a pod, and returns that of all.
	MergeGate func(*corev1.Pod, corev1.PodCondition) corev1.PodCondition
	// GatePoll is the time between reads while a gate is closed. 0 means [DefaultGatePoll].
	GatePoll time.Duration
	// IdlePoll is the time between reads while every closed gate is [Idle].
	IdlePoll time.Duration
	// DriftInterval, up to [MaxDriftInterval], is the most time between reads.
	DriftInterval time.Duration
	Metrics       Metrics
	// TakenOverAt, if an earlier process may have written to the set, is when ours began.
	TakenOverAt time.Time
}

// A Set remembers one remote set between passes. It belongs to one key, so it
// needs no lock; losing it costs one read.
type Set struct {
	env    engine.Env
	remote Remote
	opts   Options

	ledger *ledger
	gates  gatekeeper
	// flights are the operations under way, oldest first.
	flights []*flight
	// trusted is false until the first read, and after a call that failed.
	trusted bool
	// readFirst is set while members that we would remove may be gone already.
	readFirst bool
	// throttled is set while a change waits for the account's budget.
	throttled bool
	closed    bool
	// missing holds the members to add that the last read did not show.
	missing map[Member]bool
	readAt  time.Time // When the last read began.
	readDue time.Time // When the next is due, gates aside.
	// inDoubtUntil is when an addition that we know nothing of can no longer appear.
	inDoubtUntil time.Time
	cacheWait    time.Duration
	waiting      waiting
	nodeChanges  nodeChanges
	// used is set once the set has been found to have a member of ours, if only a draining one.
	used bool
}

// NewSet returns a set that knows nothing yet.
func NewSet(env engine.Env, remote Remote, opts Options) *Set {
	opts.GatePoll = cmp.Or(opts.GatePoll, DefaultGatePoll)
	s := &Set{env: env, remote: remote, opts: opts, ledger: newLedger(), gates: newGatekeeper(env, remote, opts)}
	if !opts.TakenOverAt.IsZero() {
		s.inDoubtUntil = opts.TakenOverAt.Add(consistency.RequestLanding)
	}
	return s
}

// A Desired is what one pass aims for.
type Desired struct {
	Wanted []Wanted
	// LastResort says that those are on nodes that do not report, and are wanted only as there are no others.
	LastResort bool
	// Undecided lists the ids whose members stay as they are, whatever their ports,
	// since it cannot yet be told which are wanted.
	Undecided map[string]bool
	// Postponed lists wanted members that are not to be added yet.
	Postponed map[Member]bool
	// Foreign, for a set that is shared, reports whether an unwanted member is another's to remove.
	Foreign func(Member) bool
	// CacheIncomplete says that a cache lacked something needed to judge an endpoint.
	CacheIncomplete bool
	// StillWanted is asked before removing members that no pass has seen wanted, which
	// may only mean that the cache is behind. From live reads, it returns those
	// that must stay. If nil, none must.
	StillWanted func(ctx context.Context, strangers []Member) ([]Member, error)
	// Workload tells which unwanted members still serve. If nil, the set is meant to lose them, whatever that leaves.
	Workload Workload
	// Elsewhere, if set, describes the wanted members of the other sets that share this one's requests.
	Elsewhere func(context.Context) Replacements
}

// An Outcome is what one pass did. It is valid even if the pass failed.
type Outcome struct {
	// Added and Removed list the changes that were made, or whose operations ended.
	Added, Removed []Member
	// Refused lists the changes that are still refused. They are retried.
	Refused []Refusal
	// Unfinished says that changes are left that have not been tried. The next
	// pass is due at once.
	Unfinished bool
	// Queued says that additions wait for their turn.
	Queued bool
	// Wait holds the removals that wait for a healthy replacement, or for the end of a grace period.
	Wait Wait
	// Empty says that none of our members will be left in the set once its operations have ended. Used says that this process has known of one.
	Empty, Used bool
	// AwaitingLateAdd says that an addition may still land in a closed set.
	AwaitingLateAdd bool
	// Recheck is when the next pass is due.
	Recheck time.Duration
}

// Close prepares the set to be emptied for good. The next pass begins with a
// read, and takes the likely members to be present even if that does not show
// them. Earlier refusals are forgotten, so that every member is tried once more.
func (s *Set) Close(likely []Wanted) {
	if s.closed {
		// The last word on the set must be a recent one.
		s.trusted = s.trusted && s.env.Clock.Now().Sub(s.readAt) < readLag
		return
	}
	s.closed, s.trusted, s.readFirst = true, false, true
	clear(s.ledger.refusals)
	clear(s.ledger.limits)
	for _, w := range likely {
		if s.ledger.entries[w.Member] == nil {
			s.ledger.mayHaveAdded(w.Member)
		}
	}
}

// AssumePresent takes members to be present even if reads do not show them, so that they are removed unless wanted.
func (s *Set) AssumePresent(members []Member) {
	for _, m := range members {
		if s.ledger.entries[m] == nil {
			s.ledger.entries[m] = &entry{}
		}
	}
}

// Known yields each member that the set has or may have, in no order.
func (s *Set) Known() iter.Seq2[Member, State] {
	return func(yield func(Member, State) bool) {
		for m, e := range s.ledger.entries {
			if !yield(m, e.State) {
				return
			}
		}
	}
}

// HasRead reports whether the remote set has been read at all.
func (s *Set) HasRead() bool { return !s.readAt.IsZero() }

// Settled reports whether a read has come since any addition of unknown fate must have landed.
func (s *Set) Settled() bool { return s.HasRead() && !s.readAt.Before(s.inDoubtUntil) }

// Reread makes the next pass begin with a read, for one who knows that the last is out of date.
func (s *Set) Reread() { s.trusted = false }

// Empty reports whether the set has no members, not even draining ones, as far as is known.
func (s *Set) Empty() bool {
	return s.trusted && len(s.ledger.entries) == 0 && !s.Busy()
}

// Forget withdraws the set's metrics. It is for a set that is no longer followed, and may be called on nil.
func (s *Set) Forget() {
	if s != nil {
		s.opts.Metrics.forgetMembers(s.opts.Name)
	}
}

// Busy reports whether an operation is under way.
func (s *Set) Busy() bool { return len(s.flights) > 0 }

// Sync moves the remote set to the goal, and reports health to the pods' gates.
func (s *Set) Sync(ctx context.Context, goal Desired) (Outcome, error) {
	p := pass{Set: s, goal: goal, began: s.env.Clock.Now()}
	err := p.converge(ctx)
	p.takeStock()
	// A throttled request changed nothing. Were it followed by a read, that
	// could take every token from the write, unless it has a budget of its own.
	if s.throttled = cloud.Classify(err) == cloud.Throttled; err != nil {
		s.trusted = s.trusted && s.throttled && !s.opts.Async
		s.ledger.unbroken = s.ledger.unbroken && cloud.Classify(err) != cloud.Unanswered
		if doubt := s.inDoubtUntil.Sub(s.env.Clock.Now()); s.closed && doubt > 0 {
			p.AwaitingLateAdd, p.Recheck = true, doubt
		}
		// One member's trouble must not keep the news of the others from their gates.
		if p.informed {
			if err := s.gates.report(ctx, goal.Wanted, s.ledger, s.readAt, p.denied); err != nil {
				s.env.Log.Error(err, "reporting to gates after a failed change")
			}
		}
		return p.Outcome, err
	}
	err = s.gates.report(ctx, goal.Wanted, s.ledger, s.readAt, memberSet(p.capped))
	p.schedule()
	return p.Outcome, err
}
