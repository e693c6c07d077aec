package world

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/record"
)

const elbv2Limit, ec2Limit, describeLimit, latticeLimit = "elbv2-", "ec2-", "ec2-describe", "lattice"

func (w *World) rateLimits() []record.Record {
	limit := func(name string, l sim.RateLimit) record.Record {
		return &record.RateLimit{Name: name, Burst: l.Burst, PerSecond: l.PerSecond}
	}
	buckets := []elbv2.Bucket{elbv2.AccountBucket, elbv2.RegistrationBucket, elbv2.DescribeBucket, elbv2.MutatingBucket}
	all := each(buckets, func(b elbv2.Bucket) record.Record { return limit(elbv2Limit+string(b), w.ELBv2.Limit(b)) })
	for _, action := range ec2.WriteActions() {
		all = append(all, limit(ec2Limit+action, w.EC2.WriteLimit(action)))
	}
	return append(all, limit(describeLimit, w.EC2.DescribeLimit()), limit(latticeLimit, w.Lattice.Limit()))
}

func (w *World) putRateLimit(r *record.RateLimit) error {
	if r.Burst == 0 || r.PerSecond == 0 {
		return fmt.Errorf("rate limit %s needs both burst and perSecond", r.Name)
	}
	limit := sim.RateLimit{Burst: r.Burst, PerSecond: r.PerSecond}
	switch bucket, isELBv2 := strings.CutPrefix(r.Name, elbv2Limit); {
	case isELBv2:
		w.ELBv2.SetLimit(elbv2.Bucket(bucket), limit)
	case r.Name == latticeLimit:
		w.Lattice.SetLimit(limit)
	case r.Name == describeLimit:
		w.EC2.SetDescribeLimit(limit)
	default:
		w.EC2.SetWriteLimit(strings.TrimPrefix(r.Name, ec2Limit), limit)
	}
	return nil
}

// quotasOf names each of the account's limits.
func quotasOf(e *ec2.Quotas, l *lattice.Quotas) map[string]*int {
	return map[string]*int{
		"network-interfaces": &e.Interfaces, "groups-per-interface": &e.GroupsPerInterface, "rules-per-group": &e.RulesPerGroup,
		"lattice-services": &l.Services, "lattice-target-groups": &l.TargetGroups, "lattice-listeners": &l.ListenersPerService,
		"lattice-rules": &l.RulesPerListener, "lattice-groups-per-service": &l.GroupsPerService, "lattice-targets": &l.TargetsPerGroup,
	}
}

func (w *World) quotas() []record.Record {
	limits := quotasOf(new(w.EC2.Quotas()), &w.Lattice.Quotas)
	return each(slices.Sorted(maps.Keys(limits)), func(name string) record.Record { return &record.Quota{Name: name, Limit: *limits[name]} })
}

func (w *World) putQuota(r *record.Quota) {
	q := w.EC2.Quotas()
	*quotasOf(&q, &w.Lattice.Quotas)[r.Name] = r.Limit
	w.EC2.SetQuotas(q)
}

func instanceTypeRecord(t ec2.InstanceType) record.Record {
	return &record.InstanceType{Name: t.Name, Interfaces: t.Interfaces, Addresses: t.Addresses, Branches: &t.Branches, Nitro: &t.Nitro}
}

func (w *World) putInstanceType(r *record.InstanceType) error {
	for _, i := range w.EC2.Instances() {
		if string(i.Type) == r.Name {
			return fmt.Errorf("instance %s is of type %s, whose limits cannot change under it; apply the InstanceType before its NodeGroup", i.ID, r.Name)
		}
	}
	t := w.EC2.InstanceType(r.Name)
	t.Interfaces, t.Addresses = cmp.Or(r.Interfaces, t.Interfaces), cmp.Or(r.Addresses, t.Addresses)
	t.Branches, t.Nitro = ptr.Deref(r.Branches, t.Branches), ptr.Deref(r.Nitro, t.Nitro)
	w.EC2.PutInstanceType(t)
	return nil
}
