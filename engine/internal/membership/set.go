package membership

import (
	"cmp"
	"context"
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/internal/consistency"
	"github.com/towtank/towtank/engine/internal/reconciler"
)

const (
	// MaxDriftInterval bounds the time between reads of a set in which nothing changes.
	MaxDriftInterval = 5 * time.Minute
	// DefaultGatePoll leaves time for a read and a patch within 2 s of a member (a target) turning healthy.
	DefaultGatePoll = 1500 * time.Millisecond
)

// Options configures a [Set].
type Options struct {
	// Name identifies the set in Metrics.
	Name    string
	Metrics Metrics
	// TakenOverAt is when this process started, if an earlier one may have written to the set.
	TakenOverAt time.Time
	// DriftInterval, up to [MaxDriftInterval], is the longest time between reads.
	DriftInterval time.Duration

	// BatchSize is the most members in one call.
	BatchSize int
	// MaxMembers, unless 0, stops additions once the set lists that many members, counting other owners' and draining ones.
	MaxMembers int
	// Async is for a remote that answers with an [Operation], and has separate budgets for reads and writes.
	// A first attempt to add a member then needs a read only if its pod has a gate,
	// and the set is read again once an unanswered change can no longer take effect.
	Async bool
	// AddWait, if set, returns how long additions must wait, so that other sets' removals go first.
	AddWait func() time.Duration
	// AddedHealth is the health of a member between adding it and the next read.
	AddedHealth Health

	// ReplacementTimeout is the longest that members which still serve wait for a healthy replacement. With 0, they do not wait.
	ReplacementTimeout time.Duration
	// OnKept, if set, is told of each pod that is no longer wanted but still serves. See [KeptPods].
	OnKept func(pod types.UID)
	// ShowsChecks reports whether a check will ever report on the members with [Health.FirstCheckPending]. If nil, the answer is yes.
	ShowsChecks func(context.Context) bool

	// Gate is the readiness gate that reports health to the pods that have it.
	Gate corev1.PodConditionType
	// MergeGate is set if several sets report to the same gate, which then stays open once it has opened.
	// It takes this set's condition for a pod, and returns the condition that combines all sets.
	MergeGate func(*corev1.Pod, corev1.PodCondition) corev1.PodCondition
	// InterimReason, if set, is a reason that most members pass through soon after the reason in AddedHealth.
	// It is written to a gate only if it lasts.
	InterimReason string
	// GatePoll is the time between reads while a gate is closed. 0 means [DefaultGatePoll].
	GatePoll time.Duration
	// IdlePoll replaces GatePoll while the members of all closed gates are [Idle], and while additions wait for room.
	IdlePoll time.Duration
}

// Desired is what one sync aims for.
type Desired struct {
	Wanted []Wanted
	// LastResort says that the wanted members are on nodes that do not report, and are wanted only because there are no others.
	LastResort bool
	// Undecided lists the ids whose members stay as they are, whatever their ports,
	// since it cannot yet be told which are wanted.
	Undecided map[string]bool
	// Postponed lists wanted members that are not to be added yet.
	Postponed map[Member]bool
	// Foreign, for a set with several owners, reports whether an unwanted member must be left for another owner to remove.
	Foreign func(Member) bool
	// CacheIncomplete says that the cache lacked an object that is needed to decide on an endpoint.
	CacheIncomplete bool
	// StillWanted is asked before removing members that no sync has seen wanted, which
	// may only mean that the cache is behind. From uncached reads, it returns those
	// that must stay. If it is nil, all are removed.
	StillWanted func(ctx context.Context, unknown []Member) ([]Member, error)
	// Workload tells which unwanted members still serve. If nil, they are removed even if that empties the set.
	Workload Workload
	// Elsewhere, if set, describes the wanted members of the other sets behind the same balancer.
	Elsewhere func(context.Context) Replacements
}

// An Outcome is what one sync did. It is valid even if the sync failed.
type Outcome struct {
	// Added and Removed list the changes that were made, or whose operations ended.
	Added, Removed []Member
	// Refused lists the changes that are still refused. They are retried.
	Refused []Refusal
	// Unfinished says that some changes have not been tried yet. The next sync is due at once.
	Unfinished bool
	// Queued says that additions wait for the request budget.
	Queued bool
	// Wait holds the removals that wait for a healthy replacement, or for the end of a grace period.
	Wait Wait
	// Empty says that none of our members will be left in the set once its operations have ended.
	// Used says that this process has seen a member of ours in the set, if only a draining one.
	Empty, Used bool
	// AwaitingLateAdd says that the set is closed, and that an unanswered request may still add a member.
	AwaitingLateAdd bool
	// Recheck is the time until the next sync is due.
	Recheck time.Duration
}

// A Set remembers one remote set, such as a target group, between syncs. It belongs to one work queue key, so it
// needs no lock. Losing it costs one read.
type Set struct {
	env    engine.Env
	remote Remote
	opts   Options

	*observed
	// operations are those in progress, oldest first.
	operations   []*operation
	cacheBackoff reconciler.Backoff
	// used is [Outcome.Used].
	used bool
}

// NewSet returns a set that knows nothing yet.
func NewSet(env engine.Env, remote Remote, opts Options) *Set {
	opts.GatePoll = cmp.Or(opts.GatePoll, DefaultGatePoll)
	s := &Set{env: env, remote: remote, opts: opts, observed: newObserved()}
	if !opts.TakenOverAt.IsZero() {
		s.lateRequests.Add(opts.TakenOverAt)
	}
	return s
}

// Close prepares the set to be emptied for good. The next sync begins with a
// read, and takes the likely members to be present even if that does not show
// them. Earlier refusals are forgotten, so that every member is tried once more.
func (s *Set) Close(likely []Wanted) {
	if s.closed {
		// The read that finds the set empty must be a recent one.
		s.readValid = s.readValid && s.env.Clock.Now().Sub(s.readAt) < consistency.UsualReadLag
		return
	}
	s.closed = true
	s.readValid = false
	s.readBeforeRemoving = true
	clear(s.retries)
	for _, w := range likely {
		if s.members[w.Member] == nil {
			s.recordMaybeAdded(w.Member)
		}
	}
}

// AssumePresent takes members to be present even if reads do not show them, so that they are removed unless wanted.
func (s *Set) AssumePresent(members []Member) {
	for _, m := range members {
		if s.members[m] == nil {
			s.members[m] = &memberState{}
		}
	}
}

// Known yields each member that the set has or may have, in no order.
func (s *Set) Known() iter.Seq2[Member, State] {
	return func(yield func(Member, State) bool) {
		for m, member := range s.members {
			if !yield(m, member.State) {
				return
			}
		}
	}
}

// HasRead reports whether the remote set has been read at all.
func (s *Set) HasRead() bool { return !s.readAt.IsZero() }

// Settled reports whether no unanswered request can take effect later than the last read.
func (s *Set) Settled() bool { return s.HasRead() && s.lateRequests.Settled(s.readAt) }

// Reread makes the next sync begin with a read, for a caller who knows that the last read is out of date.
func (s *Set) Reread() { s.readValid = false }

// Empty reports whether the set is known to have no members, not even draining ones.
func (s *Set) Empty() bool { return s.readValid && len(s.members) == 0 && !s.Busy() }

// Busy reports whether an operation is in progress.
func (s *Set) Busy() bool { return len(s.operations) > 0 }

// Forget withdraws the metrics of a set that is no longer synced. It may be called on nil.
func (s *Set) Forget() {
	if s != nil {
		s.opts.Metrics.forgetMembers(s.opts.Name)
	}
}
