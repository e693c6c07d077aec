package lattice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// CreateTargetGroup makes a group of IP addresses, which is active after a while.
func (f *Fake) CreateTargetGroup(_ context.Context, in *sdk.CreateTargetGroupInput, _ ...func(*sdk.Options)) (*sdk.CreateTargetGroupOutput, error) {
	return create(f, in, in.Name, in.ClientToken, func(in *sdk.CreateTargetGroupInput) (*sdk.CreateTargetGroupOutput, error) {
		if err := oneOf("type", in.Type); err != nil {
			return nil, err
		} else if in.Type != types.TargetGroupTypeIp {
			return nil, awsfake.NotModelled("target groups of type " + string(in.Type))
		}
		g, err := f.addGroup(in, types.TargetGroupStatusCreateInProgress)
		if err != nil {
			return nil, err
		}
		f.later("creation of", *g.Name, func() {
			if g, err := f.groups.now(g.Id); err == nil {
				g.Status = types.TargetGroupStatusActive
				f.putGroup(g)
			}
		})
		return as[sdk.CreateTargetGroupOutput](g), nil
	})
}

func (f *Fake) addGroup(in *sdk.CreateTargetGroupInput, status types.TargetGroupStatus) (TargetGroup, error) {
	g := *as[TargetGroup](in)
	if err := cmp.Or(f.groups.checkName(g.Name, 128), checkTags(in.Tags), f.complete(g.Config), f.groups.checkQuota("", f.Quotas.TargetGroups)); err != nil {
		return g, err
	} else if len(f.groupsNamed(*g.Name)) > 0 {
		return g, conflict("A target group named %s exists already", *g.Name)
	}
	g.Id, g.Arn, g.CreatedAt = f.groups.add("", in.Tags)
	g.Status, f.members[*g.Id] = status, newMembers(f)
	f.putGroup(g)
	return g, nil
}

func (f *Fake) groupsNamed(name string) []TargetGroup {
	return f.groups.where(func(g TargetGroup) bool { return *g.Name == name })
}

// PutTargetGroup makes an active group or replaces its tags, at once, as if done outside the controller.
func (f *Fake) PutTargetGroup(name string, config types.TargetGroupConfig, tags map[string]string) error {
	found := f.groupsNamed(name)
	if len(found) == 0 {
		_, err := f.addGroup(&sdk.CreateTargetGroupInput{Name: &name, Type: types.TargetGroupTypeIp, Config: &config, Tags: tags}, types.TargetGroupStatusActive)
		return err
	}
	if has := found[0].Config; *has.Port != *config.Port || has.Protocol != config.Protocol || has.ProtocolVersion != cmp.Or(config.ProtocolVersion, has.ProtocolVersion) {
		return fmt.Errorf("the port and the protocol of target group %s cannot be changed; delete the group first", name)
	}
	return f.setTags(*found[0].Arn, maps.Clone(tags))
}

// complete checks a configuration, and fills in its defaults.
func (f *Fake) complete(c *types.TargetGroupConfig) (err error) {
	if c == nil || c.Port == nil || c.VpcIdentifier == nil || !slices.Contains(c.Protocol.Values(), c.Protocol) {
		return invalid("An IP target group needs a config with a port, a protocol and a VPC")
	}
	if c.IpAddressType = cmp.Or(c.IpAddressType, types.IpAddressTypeIpv4); !slices.Contains(c.IpAddressType.Values(), c.IpAddressType) {
		return invalid("ipAddressType must be one of %v", c.IpAddressType.Values())
	}
	if c.Protocol == types.TargetGroupProtocolTcp {
		if c.ProtocolVersion != "" {
			return invalid("A TCP target group takes no protocolVersion")
		}
	} else if c.ProtocolVersion = cmp.Or(c.ProtocolVersion, types.TargetGroupProtocolVersionHttp1); !slices.Contains(c.ProtocolVersion.Values(), c.ProtocolVersion) {
		return invalid("protocolVersion must be one of %v", c.ProtocolVersion.Values())
	}
	if !f.network.HasVPC(*c.VpcIdentifier) {
		return notFound("VPC", *c.VpcIdentifier)
	}
	c.HealthCheck, err = completeCheck(c.HealthCheck, c.ProtocolVersion == types.TargetGroupProtocolVersionHttp1)
	return cmp.Or(within("port", c.Port, 1, 65535), err)
}

// completeCheck validates a health check, and returns it with defaults filled in. A number that is 0 also gets its default.
func completeCheck(given *types.HealthCheckConfig, enabled bool) (*types.HealthCheckConfig, error) {
	c := *cmp.Or(given, &types.HealthCheckConfig{})
	or := func(value *int32, standard int32) *int32 { return new(cmp.Or(aws.ToInt32(value), standard)) }
	c.Enabled, c.Path = cmp.Or(c.Enabled, &enabled), cmp.Or(c.Path, new("/"))
	c.HealthCheckIntervalSeconds, c.HealthCheckTimeoutSeconds = or(c.HealthCheckIntervalSeconds, 30), or(c.HealthCheckTimeoutSeconds, 5)
	c.HealthyThresholdCount, c.UnhealthyThresholdCount = or(c.HealthyThresholdCount, 5), or(c.UnhealthyThresholdCount, 2)
	c.Protocol, c.ProtocolVersion = cmp.Or(c.Protocol, types.TargetGroupProtocolHttp), cmp.Or(c.ProtocolVersion, types.HealthCheckProtocolVersionHttp1)
	if c.Matcher == nil {
		c.Matcher = &types.MatcherMemberHttpCode{Value: "200"}
	}
	return &c, cmp.Or(within("healthCheckIntervalSeconds", c.HealthCheckIntervalSeconds, 5, 300), within("healthCheckTimeoutSeconds", c.HealthCheckTimeoutSeconds, 1, 120),
		within("healthyThresholdCount", c.HealthyThresholdCount, 2, 10), within("unhealthyThresholdCount", c.UnhealthyThresholdCount, 2, 10), within("The check's port", c.Port, 0, 65535),
		oneOf("The check's protocol", c.Protocol), oneOf("The check's protocolVersion", c.ProtocolVersion))
}

func (f *Fake) putGroup(g TargetGroup) { f.putGroupAs(Write{}, g) }

func (f *Fake) putGroupAs(change Write, g TargetGroup) {
	f.groups.putAs(change, g.Id, g, fmt.Sprintf("(%s) is %s, in %d service(s)", *g.Name, g.Status, len(g.ServiceArns)))
	f.members[*g.Id].follow(g)
}

// activeGroup returns a group that can be used or changed.
func (f *Fake) activeGroup(identifier *string) (TargetGroup, error) {
	g, err := f.groups.now(identifier)
	if err == nil && g.Status != types.TargetGroupStatusActive {
		err = conflict("Target group %s is %s", *g.Id, g.Status)
	}
	return g, err
}

// GetTargetGroup shows the whole configuration.
func (f *Fake) GetTargetGroup(_ context.Context, in *sdk.GetTargetGroupInput, _ ...func(*sdk.Options)) (*sdk.GetTargetGroupOutput, error) {
	return call(f, in, in.TargetGroupIdentifier, func(in *sdk.GetTargetGroupInput) (*TargetGroup, error) {
		g, err := f.groups.find(f.shown(), in.TargetGroupIdentifier)
		return as[TargetGroup](g), err
	})
}

// ListTargetGroups shows no tags, no protocol version and no health check.
func (f *Fake) ListTargetGroups(_ context.Context, in *sdk.ListTargetGroupsInput, _ ...func(*sdk.Options)) (*sdk.ListTargetGroupsOutput, error) {
	return call(f, in, nil, func(in *sdk.ListTargetGroupsInput) (*sdk.ListTargetGroupsOutput, error) {
		all := slices.DeleteFunc(f.groups.list(f.shown(), ""), func(g TargetGroup) bool {
			return !names(in.VpcIdentifier, g.Config.VpcIdentifier) || cmp.Or(in.TargetGroupType, g.Type) != g.Type
		})
		part, next, err := page(all, func(g TargetGroup) string { return *g.Id }, in.MaxResults, in.NextToken)
		out := &sdk.ListTargetGroupsOutput{Items: each[types.TargetGroupSummary](part), NextToken: next}
		for i, g := range part {
			item, c := &out.Items[i], g.Config
			item.Port, item.Protocol, item.IpAddressType, item.VpcIdentifier = new(*c.Port), c.Protocol, c.IpAddressType, new(*c.VpcIdentifier)
		}
		return out, err
	})
}

// UpdateTargetGroup replaces the health check, which is all that can change.
func (f *Fake) UpdateTargetGroup(_ context.Context, in *sdk.UpdateTargetGroupInput, _ ...func(*sdk.Options)) (*sdk.UpdateTargetGroupOutput, error) {
	return call(f, in, in.TargetGroupIdentifier, func(in *sdk.UpdateTargetGroupInput) (*sdk.UpdateTargetGroupOutput, error) {
		g, err := f.activeGroup(in.TargetGroupIdentifier)
		if err != nil {
			return nil, err
		} else if in.HealthCheck == nil {
			return nil, invalid("The request needs a healthCheck")
		}
		g.Config = new(*g.Config)
		if g.Config.HealthCheck, err = completeCheck(in.HealthCheck, *g.Config.HealthCheck.Enabled); err == nil {
			f.putGroup(g)
		}
		return as[sdk.UpdateTargetGroupOutput](g), err
	})
}

// DeleteTargetGroup refuses a group that is not active, is in use, or has targets, even draining ones.
func (f *Fake) DeleteTargetGroup(_ context.Context, in *sdk.DeleteTargetGroupInput, _ ...func(*sdk.Options)) (*sdk.DeleteTargetGroupOutput, error) {
	return call(f, in, in.TargetGroupIdentifier, func(in *sdk.DeleteTargetGroupInput) (*sdk.DeleteTargetGroupOutput, error) {
		g, err := f.activeGroup(in.TargetGroupIdentifier)
		switch {
		case err != nil:
			return nil, err
		case len(g.ServiceArns) > 0:
			return nil, conflict("Target group %s is in use by a service", *g.Id)
		case len(f.members[*g.Id].targets) > 0:
			return nil, conflict("Target group %s has targets that are registered or draining", *g.Id)
		}
		g.Status = types.TargetGroupStatusDeleteInProgress
		f.putGroup(g)
		f.later("deletion of", *g.Name, func() { f.groups.remove(g.Id) })
		return as[sdk.DeleteTargetGroupOutput](g), nil
	})
}

// TargetGroups lists the groups, oldest first.
func (f *Fake) TargetGroups() []TargetGroup { return f.groups.list(f.present(), "") }

// RemoveTargetGroup deletes a group and its targets at once, unless a service uses it.
func (f *Fake) RemoveTargetGroup(g TargetGroup) error {
	if len(g.ServiceArns) > 0 {
		return fmt.Errorf("target group %s is in use; delete its service, listener or rule first", *g.Name)
	}
	for _, t := range f.Targets(g) {
		f.RemoveTarget(g, t.Address)
	}
	f.groups.remove(g.Id)
	return nil
}
