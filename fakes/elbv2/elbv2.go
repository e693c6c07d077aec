// Package elbv2 models ELBv2 target groups in memory, behind the SDK's own
// method signatures.
//
// A new target stays initial until its first health check. A deregistered one
// drains, and gets new requests until the change has propagated. From that and
// from what the [Network] says is serving, the fake measures outages. Time
// moves only with the simulator's scheduler given to [New], and checks run only while they can
// change something.
//
// Each group has a balancer of its own, and may belong to another account. Listeners,
// rules, TLS, IAM policies, zonal routing and requests in flight are not modelled.
// docs/fakes.md gives the source of every figure.
package elbv2

import (
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"

	port "github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

var api = awsfake.NewAPI(port.API, "InternalFailure", "Throttling", newError)

func newError(code, message string) error {
	switch code {
	case "TargetGroupNotFound":
		return &types.TargetGroupNotFoundException{Message: &message}
	case "InvalidTarget":
		return &types.InvalidTargetException{Message: &message}
	case "TooManyTargets":
		return &types.TooManyTargetsException{Message: &message}
	case "TooManyRegistrationsForTargetId":
		return &types.TooManyRegistrationsForTargetIdException{Message: &message}
	case "HealthUnavailable":
		return &types.HealthUnavailableException{Message: &message}
	case "DuplicateTargetGroupName":
		return &types.DuplicateTargetGroupNameException{Message: &message}
	case "TooManyTargetGroups":
		return &types.TooManyTargetGroupsException{Message: &message}
	case "TooManyTags":
		return &types.TooManyTagsException{Message: &message}
	default:
		return awsfake.Error(code, message)
	}
}

// A Bucket names one of the service's token buckets.
type Bucket string

// A request draws on the account's bucket and on one of the others. Each account has all four.
const (
	AccountBucket      Bucket = "account"
	RegistrationBucket Bucket = "registration"
	DescribeBucket     Bucket = "describe"
	MutatingBucket     Bucket = "mutating"
)

// A Fake is ELBv2 in one region.
type Fake struct {
	// Region and Account go into the ARNs of the groups that requests create.
	Region, Account string
	// Sessions, if set, tells a call's account from the Credentials among its options.
	// Every other call comes from Account.
	Sessions Sessions
	// Blocked, if set, reports whether security groups keep requests from a target of
	// the group with that ARN. It is called, in no fixed order,
	// whenever the group or a target changes, and after [Fake.BlockedChanged].
	Blocked func(arn string, target Key) bool
	// ChecksBlocked is Blocked for health checks, which then time out.
	ChecksBlocked func(arn string, target Key) bool

	kernel  *sim.Kernel
	network Network
	limits  map[Bucket]sim.RateLimit
	buckets map[Bucket]map[caller]*rate.Limiter

	groups map[string]*group   // By ARN.
	past   map[string]*history // By ARN, deleted groups too.
	// arnsByName holds every ARN that a name has had.
	arnsByName map[string][]string
	// byID and byNodePort find the targets that a change in the network affects.
	byID       map[string][]*target
	byNodePort map[int32][]*target

	traffic   *traffic.Log
	reached   sets.Set[types.TargetHealthStateEnum]
	revision  int64
	observers []func(Write)
}

var _ port.Port = (*Fake)(nil)

// New returns a region with no target groups, and the documented buckets.
func New(k *sim.Kernel, network Network) *Fake {
	f := &Fake{
		Region: awsfake.Region, Account: awsfake.Account,
		kernel: k, network: network, traffic: traffic.NewLog(k, api.Name),
		limits: map[Bucket]sim.RateLimit{}, buckets: map[Bucket]map[caller]*rate.Limiter{},
		groups: map[string]*group{}, past: map[string]*history{}, arnsByName: map[string][]string{},
		byID: map[string][]*target{}, byNodePort: map[int32][]*target{}, reached: sets.New[types.TargetHealthStateEnum](),
	}
	f.SetLimit(AccountBucket, sim.RateLimit{Burst: 40, PerSecond: 10})
	f.SetLimit(RegistrationBucket, sim.RateLimit{Burst: 20, PerSecond: 4})
	f.SetLimit(DescribeBucket, sim.RateLimit{Burst: 200, PerSecond: 50})
	f.SetLimit(MutatingBucket, sim.RateLimit{Burst: 20, PerSecond: 3})
	return f
}

// SetLimit resizes and fills a bucket, in every account.
func (f *Fake) SetLimit(b Bucket, limit sim.RateLimit) {
	f.limits[b], f.buckets[b] = limit, map[caller]*rate.Limiter{}
}

// Limit returns the size of a bucket.
func (f *Fake) Limit(b Bucket) sim.RateLimit { return f.limits[b] }

// Revision counts the changes to groups and targets so far.
func (f *Fake) Revision() int64 { return f.revision }

// StatesReached lists the states that any target has been in.
func (f *Fake) StatesReached() []types.TargetHealthStateEnum { return sets.List(f.reached) }

// A Write is what one request changed in a group.
type Write struct {
	ARN string
	// Created and Deleted are about the group itself.
	Created, Deleted         bool
	Registered, Deregistered []Key
}

// ObserveWrites reports each request that changes a group to fn, as it is served.
func (f *Fake) ObserveWrites(fn func(Write)) { f.observers = append(f.observers, fn) }

func (f *Fake) changed(g *group, text string) {
	f.revision++
	f.kernel.Trace(api.Name, g.Name+": "+text)
	f.remeasure(g)
}
