package elbv2

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/traffic"
)

// A Balancer is the kind of load balancer that uses a group.
type Balancer string

// The kinds of balancer.
const (
	ALB        Balancer = "alb"
	NLB        Balancer = "nlb"
	NoBalancer Balancer = "none"
)

// A Group is a target group's settings. Start from [DefaultGroup].
type Group struct {
	Name, ARN, VPC string
	// Account, if set, is the only account whose calls see the group.
	Account       string
	Type          types.TargetTypeEnum
	IPAddressType types.TargetGroupIpAddressTypeEnum
	Protocol      types.ProtocolEnum
	// ProtocolVersion is HTTP1, HTTP2 or GRPC, if the protocol is HTTP or HTTPS.
	ProtocolVersion string
	// Port is the port of a target that is registered without one.
	Port        int32
	Balancer    Balancer
	CrossZone   bool
	HealthCheck HealthCheck

	// RegistrationDelay passes before a new target's checks begin.
	RegistrationDelay time.Duration
	// DeregistrationDelay is how long a target is shown as draining.
	DeregistrationDelay time.Duration
	// PropagationDelay is how long a deregistered target still gets requests.
	PropagationDelay time.Duration
	// UnhealthyDelay is how long a healthy target that turns unhealthy still gets requests.
	UnhealthyDelay time.Duration
	// KeepUnhealthyConnections makes a healthy target that fails its checks
	// unhealthy.draining for as long as UnhealthyDraining, and only then unhealthy.
	KeepUnhealthyConnections bool
	UnhealthyDraining        time.Duration

	// Quotas. Draining targets count.
	MaxTargets, MaxTargetsPerZone, MaxPortsPerID int
}

// A HealthCheck is how a group's targets are checked.
type HealthCheck struct {
	Disabled                             bool
	Interval, Timeout                    time.Duration
	HealthyThreshold, UnhealthyThreshold int
	// FirstCheck is the time from the end of registration to the first check. If nil, it is drawn within one interval.
	FirstCheck *time.Duration
	// OfNode makes the check of an instance ask kube-proxy whether the node has a ready endpoint.
	OfNode bool
	// SlowRecovery makes a target that has failed its first check need HealthyThreshold passes, not one.
	SlowRecovery bool

	// These are only stored: a check goes to the traffic port, and passes if
	// anything serves there. Path and Codes have defaults if empty.
	Protocol          types.ProtocolEnum
	Port, Path, Codes string
}

// DefaultGroup returns an IPv4 group of addresses with the balancer's defaults.
// Its ARN is in the given account and region, and made from the name.
func DefaultGroup(name string, balancer Balancer, region, account, vpc string) Group {
	digest := sha256.Sum256([]byte(name))
	g := Group{
		Name: name, VPC: vpc, Balancer: balancer,
		ARN:  fmt.Sprintf("arn:aws:elasticloadbalancing:%s:%s:targetgroup/%s/%x", region, account, name, digest[:8]),
		Type: types.TargetTypeEnumIp, IPAddressType: types.TargetGroupIpAddressTypeEnumIpv4,
		Protocol: types.ProtocolEnumHttp, ProtocolVersion: "HTTP1", Port: 80, CrossZone: true,
		HealthCheck: HealthCheck{
			Interval: 30 * time.Second, Timeout: 5 * time.Second, HealthyThreshold: 5, UnhealthyThreshold: 2,
			Protocol: types.ProtocolEnumHttp, Port: "traffic-port",
		},
		RegistrationDelay: 10 * time.Second, DeregistrationDelay: 300 * time.Second, PropagationDelay: 15 * time.Second,
		MaxTargets: 1000, MaxTargetsPerZone: 1000, MaxPortsPerID: 1000,
	}
	if balancer == NLB {
		g.Protocol, g.CrossZone, g.HealthCheck.Timeout = types.ProtocolEnumTcp, false, 10*time.Second
		g.HealthCheck.Protocol = types.ProtocolEnumTcp
		g.RegistrationDelay, g.PropagationDelay, g.MaxTargetsPerZone = 2*time.Minute, 2*time.Minute, 500
		g.UnhealthyDelay = 30 * time.Second
	}
	return g
}

type group struct {
	Group
	past    *history
	targets map[Key]*target // Includes those that are gone but still get requests.
	// attributes holds only the attributes that a request has set.
	attributes, tags map[string]string

	meter       traffic.Meter
	measurement *sim.Timer
}

type history struct {
	settings sim.History[Group]
	targets  map[Key]*sim.History[Target]
	// held has every id ever registered, and passed when a check last left it healthy.
	held   map[string]bool
	passed map[string]time.Duration
}

// PutGroup creates a group, or changes the one of that name.
func (f *Fake) PutGroup(settings Group) error {
	if settings.HealthCheck.Interval <= 0 {
		return fmt.Errorf("target group %s needs a health-check interval", settings.Name)
	}
	g := f.groups[settings.ARN]
	if named, exists := f.GroupNamed(settings.Name); exists && named.ARN != settings.ARN || g != nil && g.Name != settings.Name {
		return fmt.Errorf("target group %s: its name or its ARN belongs to another group, and neither can change", settings.Name)
	}
	if g == nil {
		if f.past[settings.ARN] == nil {
			f.past[settings.ARN] = &history{targets: map[Key]*sim.History[Target]{}, held: map[string]bool{}, passed: map[string]time.Duration{}}
		}
		g = &group{Group: settings, past: f.past[settings.ARN], targets: map[Key]*target{}, attributes: map[string]string{}}
		f.groups[g.ARN] = g
		if !slices.Contains(f.arnsByName[g.Name], g.ARN) {
			f.arnsByName[g.Name] = append(f.arnsByName[g.Name], g.ARN)
		}
	}
	if g.Type != settings.Type || g.IPAddressType != settings.IPAddressType || g.VPC != settings.VPC || g.Account != settings.Account {
		return fmt.Errorf("target group %s: its type, address family, account and VPC cannot change; delete it first", g.Name)
	}
	restart := g.Balancer != settings.Balancer || g.HealthCheck.Disabled != settings.HealthCheck.Disabled
	recheck := g.HealthCheck.OfNode != settings.HealthCheck.OfNode
	g.Group = settings
	g.past.settings.Set(f.kernel.Elapsed(), settings)
	f.changed(g, fmt.Sprintf("takes %s targets, balancer %s", g.Type, g.Balancer))
	for _, t := range g.sorted() {
		if restart && t.registered() {
			f.begin(t)
		} else if recheck {
			f.scheduleCheck(t)
		}
	}
	return nil
}

// DeleteGroup removes a group and its targets at once.
func (f *Fake) DeleteGroup(arn string) {
	g := f.groups[arn]
	if g == nil {
		return
	}
	for _, t := range g.sorted() {
		f.RemoveTarget(arn, t.Key)
	}
	delete(f.groups, arn)
	g.past.settings.Delete(f.kernel.Elapsed())
	f.traffic.Retire(&g.meter, g.Name)
	f.changed(g, "is deleted")
}

// Group returns a group's settings, and whether it exists.
func (f *Fake) Group(arn string) (Group, bool) {
	if g := f.groups[arn]; g != nil {
		return g.Group, true
	}
	return Group{}, false
}

// Groups lists the groups by name.
func (f *Fake) Groups() []Group { return f.groupsAt(f.kernel.Elapsed()) }

func (f *Fake) groupsAt(at time.Duration) []Group {
	all := make([]Group, 0, len(f.groups))
	for _, name := range slices.Sorted(maps.Keys(f.arnsByName)) {
		if g, exists := f.namedAt(name, at); exists {
			all = append(all, g)
		}
	}
	return all
}

// EverExisted reports whether there is, or was, a group with that ARN.
func (f *Fake) EverExisted(arn string) bool { return f.past[arn] != nil }

// EverHeld reports whether an address or instance has ever been in a group.
func (f *Fake) EverHeld(arn, id string) bool { return f.past[arn] != nil && f.past[arn].held[id] }

// GroupNamed returns a group's settings, and whether it exists.
func (f *Fake) GroupNamed(name string) (Group, bool) { return f.namedAt(name, f.kernel.Elapsed()) }

func (f *Fake) namedAt(name string, at time.Duration) (Group, bool) {
	for _, arn := range f.arnsByName[name] {
		if g, exists := f.past[arn].settings.At(at); exists && g.Name == name {
			return g, true
		}
	}
	return Group{}, false
}

func (g *group) sorted() []*target {
	return slices.SortedFunc(maps.Values(g.targets), func(a, b *target) int { return a.Compare(b.Key) })
}

func (g *group) activity() sim.Activity {
	return sim.Activity{What: "routing change in", Subject: g.Name}
}
