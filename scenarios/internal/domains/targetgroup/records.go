package targetgroup

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/fakes/traffic"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A TargetGroup is an ELBv2 target group, with the balancer that uses it.
type TargetGroup struct {
	Name          string `json:"name" jsonschema:"required"`
	ARN           string `json:"arn,omitempty" jsonschema_description:"Default: made from the name."`
	Type          string `json:"type,omitempty" jsonschema:"enum=ip,enum=instance"`
	Balancer      string `json:"balancer,omitempty" jsonschema:"enum=alb,enum=nlb,enum=none"`
	IPAddressType string `json:"ipAddressType,omitempty" jsonschema:"enum=ipv4,enum=ipv6"`
	Protocol      string `json:"protocol,omitempty" jsonschema:"enum=HTTP,enum=HTTPS,enum=TCP,enum=TLS,enum=UDP,enum=TCP_UDP,enum=QUIC,enum=TCP_QUIC"`
	VPC           string `json:"vpc,omitempty" jsonschema_description:"Default: the cluster's."`
	Account       string `json:"account,omitempty" jsonschema_description:"The only account whose calls see it. Default: any."`
	CrossZone     *bool  `json:"crossZone,omitempty" jsonschema_description:"Default true; nlb false."`

	HealthCheck              HealthCheck      `json:"healthCheck,omitzero"`
	RegistrationDelay        *record.Duration `json:"registrationDelay,omitempty" jsonschema_description:"Before a new target's checks begin. Default 10s; nlb 120s."`
	DeregistrationDelay      *record.Duration `json:"deregistrationDelay,omitempty" jsonschema_description:"How long a target is draining. Default 300s."`
	PropagationDelay         *record.Duration `json:"propagationDelay,omitempty" jsonschema_description:"How long a deregistered target still gets new requests. Default 15s; nlb 120s."`
	UnhealthyDelay           *record.Duration `json:"unhealthyDelay,omitempty" jsonschema_description:"How long a healthy target that turns unhealthy still gets new requests. Default 0s; nlb 30s."`
	KeepUnhealthyConnections bool             `json:"keepUnhealthyConnections,omitempty" jsonschema_description:"A healthy target that fails its checks is unhealthy.draining at first."`
	UnhealthyDraining        *record.Duration `json:"unhealthyDraining,omitempty" jsonschema_description:"For how long, with keepUnhealthyConnections. Default 300s."`
	MaxTargets               int              `json:"maxTargets,omitempty" jsonschema:"minimum=1" jsonschema_description:"The quota, in the group and in each zone. Default 1000; nlb 500 a zone."`
}

// A HealthCheck is how a group's targets are checked.
type HealthCheck struct {
	Enabled            *bool            `json:"enabled,omitempty"`
	Interval           *record.Duration `json:"interval,omitempty" jsonschema_description:"From 5s to 300s. Default 30s."`
	HealthyThreshold   int              `json:"healthyThreshold,omitempty" jsonschema:"minimum=2,maximum=10" jsonschema_description:"Passes to recover. Default 5."`
	UnhealthyThreshold int              `json:"unhealthyThreshold,omitempty" jsonschema:"minimum=2,maximum=10" jsonschema_description:"Default 2."`
	FirstCheck         *record.Duration `json:"firstCheck,omitempty" jsonschema_description:"From the end of registration to the first check. Default: within one interval, by the seed."`
	OfNode             bool             `json:"ofNode,omitempty" jsonschema_description:"An instance passes only while it has a ready endpoint of the Service, as at a healthCheckNodePort."`
	SlowRecovery       bool             `json:"slowRecovery,omitempty" jsonschema_description:"A target that has failed its first check needs healthyThreshold passes, not one."`
	Port               int32            `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"The TCP port at which security groups must admit the checks. Default: checks come the way of the requests."`
}

// traceWords pick the trace lines to show when a step about a target group or a target fails.
var traceWords = []string{"elbv2", "failed"}

var groupKind = world.NewKind(listGroups, world.KindSpec[TargetGroup]{
	Put: putGroup, Delete: deleteGroup, Validate: validateGroup,
	// The defaults depend on the balancer, so a change starts from the group as it was applied, not as it is listed.
	Present: func(w *world.World, name string) *TargetGroup { return new(world.Stored[TargetGroup](w)[name]) },
	Traits:  world.Traits{IsBackendGroup: true, TraceWords: traceWords},
})

func listGroups(w *world.World) []*TargetGroup { return world.Map(w.ELBv2.Groups(), groupRecord) }

func groupRecord(g elbv2.Group) *TargetGroup {
	checkPort, _ := strconv.ParseInt(g.HealthCheck.Port, 10, 32) // It is 0 for traffic-port.
	return &TargetGroup{
		Name: g.Name, ARN: g.ARN, Type: string(g.Type), Balancer: string(g.Balancer), IPAddressType: string(g.IPAddressType),
		Protocol: string(g.Protocol), VPC: g.VPC, Account: g.Account, CrossZone: &g.CrossZone,
		HealthCheck: HealthCheck{
			Enabled: new(!g.HealthCheck.Disabled), Interval: new(record.Duration(g.HealthCheck.Interval)),
			HealthyThreshold: g.HealthCheck.HealthyThreshold, UnhealthyThreshold: g.HealthCheck.UnhealthyThreshold,
			FirstCheck: record.OptionalDuration[record.Duration](g.HealthCheck.FirstCheck), OfNode: g.HealthCheck.OfNode, SlowRecovery: g.HealthCheck.SlowRecovery,
			Port: int32(checkPort),
		},
		RegistrationDelay:        new(record.Duration(g.RegistrationDelay)),
		DeregistrationDelay:      new(record.Duration(g.DeregistrationDelay)),
		PropagationDelay:         new(record.Duration(g.PropagationDelay)),
		UnhealthyDelay:           new(record.Duration(g.UnhealthyDelay)),
		UnhealthyDraining:        new(record.Duration(g.UnhealthyDraining)),
		KeepUnhealthyConnections: g.KeepUnhealthyConnections, MaxTargets: g.MaxTargets,
	}
}

var accountID = regexp.MustCompile(`^\d{12}$`)

func validateGroup(r *TargetGroup, n *document.Node) error {
	interval := record.DurationOr(r.HealthCheck.Interval, 30*time.Second)
	switch {
	case r.ARN != "" && !elbv2.ValidARN(r.ARN):
		return n.Get("arn").Errorf("arn must look like arn:aws:elasticloadbalancing:REGION:ACCOUNT:targetgroup/NAME/ID; leave it out to have one made")
	case r.Account != "" && !accountID.MatchString(r.Account):
		return n.Get("account").Errorf("account must be 12 digits, such as 444455556666; this is %q", r.Account)
	case strings.Contains(r.Name, "/"):
		return n.Get("name").Errorf("a target group's name cannot hold a slash")
	case interval < 5*time.Second || interval > 300*time.Second:
		return n.Get("healthCheck", "interval").Errorf("the interval is %s, but ELBv2 takes 5s to 300s", *r.HealthCheck.Interval)
	case record.DurationOr(r.DeregistrationDelay, 0) > time.Hour:
		return n.Get("deregistrationDelay").Errorf("deregistrationDelay is %s, but ELBv2 takes at most 1h", *r.DeregistrationDelay)
	}
	return nil
}

// defaultUnhealthyDraining is not AWS's 0s, with which keepUnhealthyConnections would show no effect.
const defaultUnhealthyDraining = 5 * time.Minute

func putGroup(w world.Edit, r *TargetGroup) error {
	vpc := cmp.Or(r.VPC, record.ClusterVPC)
	if _, exists := w.EC2.VPC(vpc); !exists && cmp.Or(r.Account, record.Account) == record.Account {
		return fmt.Errorf("target group %s: there is no VPC %s; apply a VPC record first", r.Name, vpc)
	}
	g := elbv2.DefaultGroup(r.Name, cmp.Or(elbv2.Balancer(r.Balancer), elbv2.ALB), record.Region, cmp.Or(r.Account, record.Account), vpc)
	g.ARN = cmp.Or(r.ARN, g.ARN)
	g.Account = r.Account
	g.Type = cmp.Or(types.TargetTypeEnum(r.Type), g.Type)
	g.IPAddressType = cmp.Or(types.TargetGroupIpAddressTypeEnum(r.IPAddressType), g.IPAddressType)
	g.Protocol = cmp.Or(types.ProtocolEnum(r.Protocol), g.Protocol)
	g.CrossZone = ptr.Deref(r.CrossZone, g.CrossZone)
	g.KeepUnhealthyConnections = r.KeepUnhealthyConnections
	g.MaxTargets = cmp.Or(r.MaxTargets, g.MaxTargets)
	g.MaxTargetsPerZone = cmp.Or(r.MaxTargets, g.MaxTargetsPerZone)
	g.RegistrationDelay = record.DurationOr(r.RegistrationDelay, g.RegistrationDelay)
	g.DeregistrationDelay = record.DurationOr(r.DeregistrationDelay, g.DeregistrationDelay)
	g.PropagationDelay = record.DurationOr(r.PropagationDelay, g.PropagationDelay)
	g.UnhealthyDelay = record.DurationOr(r.UnhealthyDelay, g.UnhealthyDelay)
	if r.KeepUnhealthyConnections {
		g.UnhealthyDraining = record.DurationOr(r.UnhealthyDraining, defaultUnhealthyDraining)
	} else if r.UnhealthyDraining != nil {
		return fmt.Errorf("target group %s: unhealthyDraining is how long it keeps connections; set keepUnhealthyConnections, or leave it out", r.Name)
	}
	check := &g.HealthCheck
	check.Disabled = !ptr.Deref(r.HealthCheck.Enabled, true)
	check.Interval = record.DurationOr(r.HealthCheck.Interval, check.Interval)
	check.HealthyThreshold = cmp.Or(r.HealthCheck.HealthyThreshold, check.HealthyThreshold)
	check.UnhealthyThreshold = cmp.Or(r.HealthCheck.UnhealthyThreshold, check.UnhealthyThreshold)
	check.FirstCheck = record.OptionalDuration[time.Duration](r.HealthCheck.FirstCheck)
	check.OfNode = r.HealthCheck.OfNode
	check.SlowRecovery = r.HealthCheck.SlowRecovery
	if r.HealthCheck.Port != 0 {
		check.Port = strconv.Itoa(int(r.HealthCheck.Port))
	}
	if check.OfNode && g.Type != types.TargetTypeEnumInstance {
		return fmt.Errorf("target group %s: healthCheck.ofNode is for nodes, but its targets are addresses; set type: instance, or leave it out", r.Name)
	}
	if err := w.ELBv2.PutGroup(g); err != nil {
		return err
	}
	world.Stored[TargetGroup](w.World)[r.Name] = *r
	return nil
}

func deleteGroup(w world.Edit, r *TargetGroup) error {
	delete(world.Stored[TargetGroup](w.World), r.Name)
	w.ELBv2.DeleteGroup(r.ARN)
	return nil
}

// A Target is an address or an instance that is registered in a target group.
type Target struct {
	Group    string `json:"group" jsonschema:"required" jsonschema_description:"The target group's name."`
	ID       string `json:"id" jsonschema:"required" jsonschema_description:"An address, or an instance's id."`
	Port     int32  `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535" jsonschema_description:"Default 80."`
	Zone     string `json:"zone,omitempty" jsonschema_description:"Needed for an address outside the VPC: a zone, or all."`
	ServerID string `json:"serverID,omitempty" jsonschema_description:"Needed in a QUIC group: 0x and 16 hexadecimal digits."`
	State    string `json:"state,omitempty" jsonschema:"readOnly=true,enum=initial,enum=healthy,enum=unhealthy,enum=unused,enum=draining,enum=unhealthy.draining,enum=unavailable"`
	Reason   string `json:"reason,omitempty" jsonschema:"readOnly=true,enum=Elb.RegistrationInProgress,enum=Elb.InitialHealthChecking,enum=Elb.InternalError,enum=Target.FailedHealthChecks,enum=Target.Timeout,enum=Target.ResponseCodeMismatch,enum=Target.NotRegistered,enum=Target.NotInUse,enum=Target.InvalidState,enum=Target.IpUnusable,enum=Target.DeregistrationInProgress,enum=Target.HealthCheckDisabled"`
	record.PodHolder
}

// Describe implements [record.Describer].
func (r *Target) Describe() string {
	return fmt.Sprintf("Target %s in %s%s", net.JoinHostPort(r.ID, fmt.Sprint(r.Port)), r.Group, r.PodSuffix())
}

var targetKind = world.NewKind(listTargets, world.KindSpec[Target]{
	Put: putTarget, NoPatch: true, Delete: deleteTarget,
	Revision: func(w *world.World) int64 { return w.ELBv2.Revision() + w.HolderRevision() },
	Traits:   world.Traits{HasBackendGroup: true, TraceWords: traceWords},
})

func listTargets(w *world.World) (all []*Target) {
	for _, g := range w.ELBv2.Groups() {
		for _, t := range w.ELBv2.Targets(g.ARN) {
			all = append(all, &Target{
				Group: g.Name, ID: t.ID, Port: t.Port, Zone: t.Zone, ServerID: t.ServerID, State: string(t.State), Reason: string(t.Reason),
				PodHolder: record.HeldBy(w.PodAt(traffic.Member(t.Key))),
			})
		}
	}
	return all
}

func putTarget(w world.Edit, r *Target) error {
	g, exists := w.ELBv2.GroupNamed(r.Group)
	if !exists {
		return fmt.Errorf("there is no target group %s; apply a TargetGroup first", r.Group)
	}
	target := types.TargetDescription{Id: &r.ID, Port: new(cmp.Or(r.Port, g.Port))}
	if r.Zone != "" && g.Type == types.TargetTypeEnumIp {
		target.AvailabilityZone = &r.Zone
	}
	if r.ServerID != "" {
		target.QuicServerId = &r.ServerID
	}
	w.NoteEdit(g.ARN)
	return w.ELBv2.AddTarget(g.ARN, target)
}

func deleteTarget(w world.Edit, r *Target) error {
	g, _ := w.ELBv2.GroupNamed(r.Group)
	w.ELBv2.RemoveTarget(g.ARN, elbv2.Key{ID: r.ID, Port: r.Port})
	return nil
}

// A Role says who may assume an IAM role. A role that the scenario does not declare trusts anyone.
type Role struct {
	Name       string `json:"name" jsonschema:"required" jsonschema_description:"The role's ARN."`
	ExternalID string `json:"externalId,omitempty" jsonschema_description:"What a request must come with."`
	Denied     bool   `json:"denied" jsonschema_description:"Refuses every request. Sessions that have begun go on."`
}

var roleKind = world.NewKind(listRoles, world.KindSpec[Role]{Put: putRole, Delete: deleteRole})

func listRoles(w *world.World) []*Role {
	return world.Map(w.STS.Roles(), func(r sts.Role) *Role { return &Role{Name: r.ARN, ExternalID: r.ExternalID, Denied: r.Denied} })
}

func putRole(w world.Edit, r *Role) error {
	return w.STS.PutRole(sts.Role{ARN: r.Name, ExternalID: r.ExternalID, Denied: r.Denied})
}

func deleteRole(w world.Edit, r *Role) error {
	w.STS.DeleteRole(r.Name)
	return nil
}
