// Package ec2 models VPCs, subnets and instances in memory, behind the SDK's
// own method signatures.
//
// Instances change state at once, and any name can be an id. Only VPCs have
// tags. Network interfaces and security groups are not modelled; a filter that
// needs them fails with [errors.ErrUnsupported].
package ec2

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	port "github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/fakes/internal/awsfake"
	"github.com/towtank/towtank/fakes/sim"
)

var api = awsfake.NewAPI(port.API, "InternalError", "RequestLimitExceeded", awsfake.Error)

// A Fake is EC2 in one account and region.
type Fake struct {
	kernel    *sim.Kernel
	vpcs      store[VPC]
	subnets   store[Subnet]
	instances store[Instance]
	pools     []*pool // One per subnet, oldest first.

	describeLimit sim.RateLimit
	buckets       map[string]*rate.Limiter
}

var _ port.VPCs = (*Fake)(nil)

// New returns an empty region.
func New(k *sim.Kernel) *Fake {
	f := &Fake{kernel: k, vpcs: store[VPC]{}, subnets: store[Subnet]{}, instances: store[Instance]{}}
	f.SetDescribeLimit(sim.RateLimit{Burst: 100, PerSecond: 20})
	return f
}

// SetDescribeLimit sizes the bucket that each Describe action has. Requests
// with no ids, filters or paging draw on a second one of half the size.
func (f *Fake) SetDescribeLimit(limit sim.RateLimit) {
	f.describeLimit, f.buckets = limit, map[string]*rate.Limiter{}
}

// DescribeLimit returns the size of the Describe actions' buckets.
func (f *Fake) DescribeLimit() sim.RateLimit { return f.describeLimit }

func (f *Fake) tracef(format string, args ...any) {
	f.kernel.Trace(api.Name, fmt.Sprintf(format, args...))
}

// A store keeps the history of each resource of one type, by id.
type store[T any] map[string]*sim.History[T]

func (s store[T]) put(now time.Duration, id string, value T) {
	if s[id] == nil {
		s[id] = &sim.History[T]{}
	}
	s[id].Set(now, value)
}

func (s store[T]) all(at time.Duration) []T {
	var values []T
	for _, id := range slices.Sorted(maps.Keys(s)) {
		if value, exists := s[id].At(at); exists {
			values = append(values, value)
		}
	}
	return values
}
