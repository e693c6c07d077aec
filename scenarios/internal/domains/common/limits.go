package common

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/scenarios/internal/world"
)

// A RateLimit is one of the cloud's token buckets.
type RateLimit struct {
	Name      string  `json:"name" jsonschema:"required,enum=elbv2-account,enum=elbv2-registration,enum=elbv2-describe,enum=elbv2-mutating,enum=lattice,enum=ec2-describe,enum=ec2-AssignPrivateIpAddresses,enum=ec2-AssociateTrunkInterface,enum=ec2-AttachNetworkInterface,enum=ec2-AuthorizeSecurityGroupIngress,enum=ec2-CreateNetworkInterface,enum=ec2-CreateNetworkInterfacePermission,enum=ec2-DeleteNetworkInterface,enum=ec2-DetachNetworkInterface,enum=ec2-DisassociateTrunkInterface,enum=ec2-ModifyNetworkInterfaceAttribute,enum=ec2-RevokeSecurityGroupIngress,enum=ec2-UnassignPrivateIpAddresses,enum=ec2-UpdateSecurityGroupRuleDescriptionsIngress"`
	Burst     int     `json:"burst,omitempty" jsonschema:"minimum=1"`
	PerSecond float64 `json:"perSecond,omitempty" jsonschema:"minimum=0.001"`
}

var rateLimitKind = world.NewKind(listRateLimits, world.KindSpec[RateLimit]{Put: putRateLimit})

// The names of rate limits, and their prefixes.
const (
	elbv2Limit    = "elbv2-"
	ec2Limit      = "ec2-"
	describeLimit = "ec2-describe"
	latticeLimit  = "lattice"
)

func listRateLimits(w *world.World) []*RateLimit {
	limit := func(name string, l sim.RateLimit) *RateLimit {
		return &RateLimit{Name: name, Burst: l.Burst, PerSecond: l.PerSecond}
	}
	buckets := []elbv2.Bucket{elbv2.AccountBucket, elbv2.RegistrationBucket, elbv2.DescribeBucket, elbv2.MutatingBucket}
	all := world.Map(buckets, func(b elbv2.Bucket) *RateLimit { return limit(elbv2Limit+string(b), w.ELBv2.Limit(b)) })
	for _, action := range ec2.WriteActions() {
		all = append(all, limit(ec2Limit+action, w.EC2.WriteLimit(action)))
	}
	return append(all, limit(describeLimit, w.EC2.DescribeLimit()), limit(latticeLimit, w.Lattice.Limit()))
}

func putRateLimit(w world.Edit, r *RateLimit) error {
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

// A Quota is one of the account's limits in EC2 or Lattice.
type Quota struct {
	Name  string `json:"name" jsonschema:"required,enum=network-interfaces,enum=groups-per-interface,enum=rules-per-group,enum=lattice-services,enum=lattice-target-groups,enum=lattice-listeners,enum=lattice-rules,enum=lattice-groups-per-service,enum=lattice-targets"`
	Limit int    `json:"limit,omitempty" jsonschema:"minimum=1" jsonschema_description:"Default 5000 interfaces, 5 groups and 60 rules."`
}

var quotaKind = world.NewKind(listQuotas, world.KindSpec[Quota]{Put: putQuota})

// quotasOf names each of the account's limits.
func quotasOf(e *ec2.Quotas, l *lattice.Quotas) map[string]*int {
	return map[string]*int{
		"network-interfaces": &e.Interfaces, "groups-per-interface": &e.GroupsPerInterface, "rules-per-group": &e.RulesPerGroup,
		"lattice-services": &l.Services, "lattice-target-groups": &l.TargetGroups, "lattice-listeners": &l.ListenersPerService,
		"lattice-rules": &l.RulesPerListener, "lattice-groups-per-service": &l.GroupsPerService, "lattice-targets": &l.TargetsPerGroup,
	}
}

func listQuotas(w *world.World) []*Quota {
	limits := quotasOf(new(w.EC2.Quotas()), &w.Lattice.Quotas)
	return world.Map(slices.Sorted(maps.Keys(limits)), func(name string) *Quota { return &Quota{Name: name, Limit: *limits[name]} })
}

func putQuota(w world.Edit, r *Quota) error {
	q := w.EC2.Quotas()
	*quotasOf(&q, &w.Lattice.Quotas)[r.Name] = r.Limit
	w.EC2.SetQuotas(q)
	return nil
}
