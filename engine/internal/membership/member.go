package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A Member is one entry of a remote set, such as a target in a target group: an address or an instance, with a port.
type Member struct {
	ID   string
	Port int32
	// ServerID is set for a member that QUIC connections are routed to.
	ServerID string
}

func (m Member) String() string {
	address := net.JoinHostPort(m.ID, strconv.Itoa(int(m.Port)))
	if m.ServerID == "" {
		return address
	}
	return address + ":" + m.ServerID
}

// Compare orders members by id, then port.
func (m Member) Compare(other Member) int {
	return cmp.Or(cmp.Compare(m.ID, other.ID), cmp.Compare(m.Port, other.Port), cmp.Compare(m.ServerID, other.ServerID))
}

// Wanted is a member that belongs in the set.
type Wanted struct {
	Member
	// Pod is the pod behind the member, if any. It is only read.
	Pod *corev1.Pod
	// Zone groups the members that share a quota.
	Zone string
}

// Members returns the members of a batch.
func Members(batch []Wanted) []Member {
	members := make([]Member, len(batch))
	for i, w := range batch {
		members[i] = w.Member
	}
	return members
}

func memberSet(wanted []Wanted) sets.Set[Member] {
	set := make(sets.Set[Member], len(wanted))
	for _, w := range wanted {
		set.Insert(w.Member)
	}
	return set
}

// A State is what the remote set says of a member.
type State int

// The states of a member.
const (
	// Unlisted members are not shown, though they may be there: reads can lag.
	Unlisted State = iota
	// Checking members are being checked, and are not healthy yet or any more.
	Checking
	// Idle members are not being checked, so they will not turn healthy soon.
	Idle
	Healthy
	// Draining members are being removed.
	Draining
	// Unchecked members get requests without any check, so their gates open.
	Unchecked
)

// Present reports whether a member is listed, and not draining.
func (s State) Present() bool { return s != Unlisted && s != Draining }

// Health is a member's state, with the cloud's own words for it.
type Health struct {
	State           State
	Reason, Message string
	// FirstCheckPending says that no check has reported on a [Checking] member yet.
	FirstCheckPending bool
	// HealthyIn names the balancers whose checks it has passed, where a set can have several.
	HealthyIn []string
}

// A Remote is the cloud's side of one set.
type Remote interface {
	// List returns every member, draining ones included.
	List(ctx context.Context) (map[Member]Health, error)
	// Add and Remove apply one batch, and are safe to repeat. After an error that
	// blames the batch, its other members may or may not have been applied.
	// The operation is nil if the change has been made already.
	Add(ctx context.Context, batch []Wanted) (Operation, error)
	Remove(ctx context.Context, batch []Member) (Operation, error)
	// PollWait returns how long a List that is not urgent must wait.
	PollWait() time.Duration
	// DetectionTime returns the longest that a dead member can stay healthy.
	DetectionTime(ctx context.Context) (time.Duration, error)
}

// An Operation is a change that the cloud has accepted, and has yet to make.
type Operation interface {
	// Due returns when to poll.
	Due() time.Time
	// Poll reports whether the wait is over and, if so, how the change ended.
	// An error of class [cloud.Unanswered] says that the result is unknown.
	Poll(ctx context.Context) (over bool, err error)
}

// A [Remote] or an [Operation] wraps these to say that a batch failed for what was in it.
var (
	// ErrBadMember blames some member of the batch.
	ErrBadMember = errors.New("refused")
	// ErrFull means that the batch does not fit into the set.
	ErrFull = errors.New("no room")
)

// A CapError is [ErrFull] for our own limit, [Options.MaxMembers]. Its value is that limit.
type CapError int

func (e CapError) Error() string {
	return fmt.Sprintf("%v: the set is at its cap of %d", ErrFull, int(e))
}

func (CapError) Unwrap() error { return ErrFull }

// ErrGone says that the remote set does not exist. From a write, that proves that
// it has no members. From a read it proves nothing, as reads lag.
var ErrGone = errors.New("gone")

// A Refusal is a member that the remote would not add or remove.
type Refusal struct {
	Member
	// Removal is true for a refused removal, and false for a refused addition.
	Removal bool
	Err     error
}
