package world

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/internal/record"
)

// Records lists the records of a kind. Calls, strikes and events are only ever appended
// to, until the next mark.
func (w *World) Records(kind record.Kind) []record.Record {
	if items, isLattice := w.latticeItems(kind.New()); isLattice {
		return each(items, func(item latticeItem) record.Record { return item.record })
	}
	if all, isCompute := w.computeRecords(kind.New()); isCompute {
		return all
	}
	switch kind.New().(type) {
	case *record.NodeGroup:
		return each(slices.Sorted(maps.Keys(w.nodeGroups)), func(name string) record.Record { return new(w.nodeGroups[name]) })
	case *record.App:
		return each(w.Cluster.Apps(), appRecord)
	case *record.KubeProxy:
		return []record.Record{&record.KubeProxy{Delay: record.Duration(w.Cluster.ProxyDelay()), KeepAlive: record.Duration(w.Cluster.KeepAlive())}}
	case *record.LatticeTiming:
		return []record.Record{w.latticeTiming()}
	case *record.Instance:
		return each(w.EC2.Instances(), w.instanceRecord)
	case *record.VPC:
		return each(w.EC2.VPCs(), vpcRecord)
	case *record.Subnet:
		return each(w.EC2.Subnets(), subnetRecord)
	case *record.AvailabilityZone:
		return each(Zones, w.availabilityZoneRecord)
	case *record.SecurityGroup:
		return each(w.EC2.SecurityGroups(), securityGroupRecord)
	case *record.SecurityGroupRule:
		return each(w.EC2.Rules(), ingressRecord)
	case *record.Role:
		return each(w.STS.Roles(), roleRecord)
	case *record.NetworkInterface:
		return each(w.EC2.Interfaces(), w.interfaceRecord)
	case *record.InstanceType:
		return each(w.EC2.InstanceTypes(), instanceTypeRecord)
	case *record.Quota:
		return w.quotas()
	case *record.TargetGroup:
		return each(w.ELBv2.Groups(), groupRecord)
	case *record.Target:
		return w.targets()
	case *record.RateLimit:
		return w.rateLimits()
	case *record.Call:
		return w.log.calls
	case *record.Strike:
		return w.log.strikes
	case *record.Event:
		return w.log.events
	default:
		return w.outages()
	}
}

// Revision changes whenever the records of a kind may have.
func (w *World) Revision(kind record.Kind) int64 {
	switch kind.Type {
	case reflect.TypeFor[record.Target]():
		return w.ELBv2.Revision() + w.holderChanges
	case reflect.TypeFor[record.LatticeTarget]():
		return w.Lattice.Revision() + w.holderChanges
	case reflect.TypeFor[record.NEG](), reflect.TypeFor[record.NetworkEndpoint]():
		return w.Compute.Revision() + w.holderChanges
	case reflect.TypeFor[record.NetworkInterface]():
		return w.EC2.Revision() + w.holderChanges
	case reflect.TypeFor[record.SecurityGroupRule]():
		return w.EC2.Revision()
	case reflect.TypeFor[record.Outage](): // One grows with time alone.
		return int64(w.Kernel.Elapsed()) + int64(w.Kernel.TraceLen())
	default:
		return int64(w.Kernel.TraceLen())
	}
}

// EditedSince reports whether a scenario has changed a security group's tags, or added a
// target to a group, at or after a time. The group is given by its id or ARN.
func (w *World) EditedSince(group string, t time.Duration) bool {
	at, edited := w.editedAt[group]
	return edited && at >= t
}

// CloudDeletedSince reports whether a scenario has deleted something in the cloud, at or after a time.
func (w *World) CloudDeletedSince(t time.Duration) bool {
	return w.cloudDeletedAt != nil && *w.cloudDeletedAt >= t
}

func each[T any](items []T, convert func(T) record.Record) []record.Record {
	records := make([]record.Record, len(items))
	for i, item := range items {
		records[i] = convert(item)
	}
	return records
}

// Put merges fields into the record of a kind with that name, or into a new
// one. It must be called from a task.
func (w *World) Put(ctx context.Context, kind record.Kind, name string, fields *document.Node) error {
	merged := w.editable(kind, name)
	if err := (document.Options{Partial: true}).Decode(fields, merged, kind.Name()); err != nil {
		return err
	}
	switch r := merged.(type) {
	case *record.NodeGroup:
		return w.putNodeGroup(ctx, *r)
	case *record.App:
		w.putApp(r)
		return nil
	case *record.KubeProxy:
		w.Cluster.SetProxyDelay(time.Duration(r.Delay))
		w.Cluster.SetKeepAlive(time.Duration(r.KeepAlive))
		return nil
	case *record.Instance:
		return w.putInstance(ctx, r)
	case *record.VPC:
		return w.putVPC(r)
	case *record.Subnet:
		return w.putSubnet(r)
	case *record.SecurityGroup:
		w.putSecurityGroup(r)
		return nil
	case *record.SecurityGroupRule:
		return w.putRule(r, fields)
	case *record.Role:
		return w.STS.PutRole(sts.Role{ARN: r.Name, ExternalID: r.ExternalID, Denied: r.Denied})
	case *record.NetworkInterface:
		return w.putInterface(r, fields)
	case *record.InstanceType:
		return w.putInstanceType(r)
	case *record.Quota:
		w.putQuota(r)
		return nil
	case *record.TargetGroup:
		return w.putGroup(*r)
	case *record.Target:
		return w.putTarget(r)
	case *record.ServiceNetwork:
		return w.putServiceNetwork(r)
	case *record.LatticeVPCAssociation:
		return w.putVPCAssociation(r)
	case *record.AccessLogSubscription:
		return w.putSubscription(r)
	case *record.LatticeService:
		return w.putLatticeService(r)
	case *record.LatticeTargetGroup:
		return w.putLatticeGroup(r)
	case *record.LatticeTiming:
		w.putLatticeTiming(r)
		return nil
	case *record.Certificate:
		return w.putCertificate(r)
	case *record.RateLimit:
		return w.putRateLimit(r)
	default:
		return w.putCompute(kind, r)
	}
}

func (w *World) putCompute(kind record.Kind, merged record.Record) error {
	switch r := merged.(type) {
	case *record.NEG:
		return w.putNEG(r)
	case *record.NetworkEndpoint:
		return w.Compute.PutEndpoint(locate(r))
	case *record.BackendService:
		return w.putBackendService(r)
	case *record.AvailabilityZone:
		w.EC2.SetDisrupted(r.Name, r.Disrupted)
		return nil
	case *record.ComputeZone:
		w.putZone(r)
		return nil
	case *record.ComputeProject:
		w.putProject(r)
		return nil
	default:
		return fmt.Errorf("%s records cannot be changed", kind.Name())
	}
}

// Patch merges fields into a record that [World.Records] has listed. It must be called from a task.
func (w *World) Patch(ctx context.Context, kind record.Kind, listed record.Record, fields *document.Node) error {
	switch r := listed.(type) {
	case *record.SecurityGroupRule:
		return w.patchRule(r, fields)
	case record.Named:
		return w.Put(ctx, kind, r.RecordName(), fields)
	default:
		return w.Put(ctx, kind, "", fields)
	}
}

func (w *World) editable(kind record.Kind, name string) record.Record {
	blank := kind.New()
	switch blank.(type) {
	case *record.TargetGroup:
		return new(w.targetGroups[name])
	case *record.NEG: // Its name stands for one in each zone.
	case *record.ComputeProject, *record.KubeProxy, *record.LatticeTiming:
		return w.Records(kind)[0]
	case record.Named:
		for _, r := range w.Records(kind) {
			if r.(record.Named).RecordName() == name {
				return r
			}
		}
	}
	return blank
}

// Delete removes a record, as a change made outside the controllers. It must be
// called from a task.
func (w *World) Delete(ctx context.Context, listed record.Record) error {
	if _, isApp := listed.(*record.App); !isApp {
		w.cloudDeletedAt = new(w.Kernel.Elapsed())
	}
	if items, isLattice := w.latticeItems(listed); isLattice {
		return deleteLattice(items, listed)
	}
	switch r := listed.(type) {
	case *record.NodeGroup:
		return w.deleteNodeGroup(ctx, *r)
	case *record.App:
		w.Cluster.DeleteApp(r.Name)
	case *record.Instance:
		return w.setInstanceState(r.Name, terminated)
	case *record.Subnet:
		return w.EC2.DeleteSubnet(r.Name)
	case *record.SecurityGroup:
		return w.EC2.DeleteSecurityGroup(r.Name)
	case *record.SecurityGroupRule:
		w.EC2.DeleteRule(ruleOf(r))
	case *record.Role:
		w.STS.DeleteRole(r.Name)
	case *record.NetworkInterface:
		return w.EC2.RemoveInterface(r.Name)
	case *record.TargetGroup:
		delete(w.targetGroups, r.Name)
		w.ELBv2.DeleteGroup(r.ARN)
	case *record.Target:
		w.deleteTarget(r)
	case *record.NEG:
		w.deleteNEG(r)
	case *record.NetworkEndpoint:
		w.Compute.RemoveEndpoint(locate(r))
	case *record.BackendService:
		w.Compute.RemoveBackendService(r.Name)
	default:
		return fmt.Errorf("%s cannot be deleted", listed.Describe())
	}
	return nil
}
