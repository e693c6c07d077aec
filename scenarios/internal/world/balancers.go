package world

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// defaultUnhealthyDraining is not AWS's 0s, with which keepUnhealthyConnections would show no effect.
const defaultUnhealthyDraining = 5 * time.Minute

func (w *World) putGroup(r record.TargetGroup) error {
	vpc := cmp.Or(r.VPC, record.ClusterVPC)
	if _, exists := w.EC2.VPC(vpc); !exists && cmp.Or(r.Account, record.Account) == record.Account {
		return fmt.Errorf("target group %s: there is no VPC %s; apply a VPC record first", r.Name, vpc)
	}
	g := elbv2.DefaultGroup(r.Name, cmp.Or(elbv2.Balancer(r.Balancer), elbv2.ALB), record.Region, cmp.Or(r.Account, record.Account), vpc)
	g.ARN, g.Account = cmp.Or(r.ARN, g.ARN), r.Account
	g.Type = cmp.Or(types.TargetTypeEnum(r.Type), g.Type)
	g.IPAddressType = cmp.Or(types.TargetGroupIpAddressTypeEnum(r.IPAddressType), g.IPAddressType)
	g.Protocol = cmp.Or(types.ProtocolEnum(r.Protocol), g.Protocol)
	g.CrossZone, g.KeepUnhealthyConnections = ptr.Deref(r.CrossZone, g.CrossZone), r.KeepUnhealthyConnections
	g.MaxTargets, g.MaxTargetsPerZone = cmp.Or(r.MaxTargets, g.MaxTargets), cmp.Or(r.MaxTargets, g.MaxTargetsPerZone)
	g.RegistrationDelay = durationOr(r.RegistrationDelay, g.RegistrationDelay)
	g.DeregistrationDelay = durationOr(r.DeregistrationDelay, g.DeregistrationDelay)
	g.PropagationDelay = durationOr(r.PropagationDelay, g.PropagationDelay)
	g.UnhealthyDelay = durationOr(r.UnhealthyDelay, g.UnhealthyDelay)
	if r.KeepUnhealthyConnections {
		g.UnhealthyDraining = durationOr(r.UnhealthyDraining, defaultUnhealthyDraining)
	} else if r.UnhealthyDraining != nil {
		return fmt.Errorf("target group %s: unhealthyDraining is how long it keeps connections; set keepUnhealthyConnections, or leave it out", r.Name)
	}
	check := &g.HealthCheck
	check.Disabled, check.Interval = !ptr.Deref(r.HealthCheck.Enabled, true), durationOr(r.HealthCheck.Interval, check.Interval)
	check.HealthyThreshold = cmp.Or(r.HealthCheck.HealthyThreshold, check.HealthyThreshold)
	check.UnhealthyThreshold = cmp.Or(r.HealthCheck.UnhealthyThreshold, check.UnhealthyThreshold)
	check.FirstCheck, check.OfNode = optional[time.Duration](r.HealthCheck.FirstCheck), r.HealthCheck.OfNode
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
	w.targetGroups[r.Name] = r
	return nil
}

// optional copies a duration that may be absent, between a record and a fake.
func optional[To, From ~int64](d *From) *To {
	if d == nil {
		return nil
	}
	return new(To(*d))
}

func groupRecord(g elbv2.Group) record.Record {
	checkPort, _ := strconv.ParseInt(g.HealthCheck.Port, 10, 32) // It is 0 for traffic-port.
	return &record.TargetGroup{
		Name: g.Name, ARN: g.ARN, Type: string(g.Type), Balancer: string(g.Balancer), IPAddressType: string(g.IPAddressType),
		Protocol: string(g.Protocol), VPC: g.VPC, Account: g.Account, CrossZone: &g.CrossZone,
		HealthCheck: record.HealthCheck{
			Enabled: new(!g.HealthCheck.Disabled), Interval: new(record.Duration(g.HealthCheck.Interval)),
			HealthyThreshold: g.HealthCheck.HealthyThreshold, UnhealthyThreshold: g.HealthCheck.UnhealthyThreshold,
			FirstCheck: optional[record.Duration](g.HealthCheck.FirstCheck), OfNode: g.HealthCheck.OfNode, SlowRecovery: g.HealthCheck.SlowRecovery,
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

func (w *World) targets() []record.Record {
	var all []record.Record
	for _, g := range w.ELBv2.Groups() {
		for _, t := range w.ELBv2.Targets(g.ARN) {
			r := &record.Target{Group: g.Name, ID: t.ID, Port: t.Port, Zone: t.Zone, ServerID: t.ServerID, State: string(t.State), Reason: string(t.Reason)}
			if ip, err := netip.ParseAddr(t.ID); err == nil {
				if pod := w.Cluster.Holder(ip, t.Port); pod != nil {
					r.Pod, r.Holder = pod.Name, record.Subject{Namespace: pod.Namespace, Labels: pod.Labels}
				}
			}
			all = append(all, r)
		}
	}
	return all
}

func (w *World) putTarget(r *record.Target) error {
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
	w.editedAt[g.ARN] = w.Kernel.Elapsed()
	return w.ELBv2.AddTarget(g.ARN, target)
}

func (w *World) deleteTarget(r *record.Target) {
	g, _ := w.ELBv2.GroupNamed(r.Group)
	w.ELBv2.RemoveTarget(g.ARN, elbv2.Key{ID: r.ID, Port: r.Port})
}
