package wire_test

import (
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/lattice"
)

func poolSpec(name string) *sdk.CreateTargetGroupInput {
	return &sdk.CreateTargetGroupInput{
		Name: &name, Type: types.TargetGroupTypeIp, ClientToken: new(anyToken()),
		Config: &types.TargetGroupConfig{Port: new(int32(8080)), Protocol: types.TargetGroupProtocolHttp, VpcIdentifier: new(vpcID)},
	}
}

// pool returns the ARN of an active target group.
func (m mesh) pool(name string) *string {
	created := must(m.CreateTargetGroup(ctx, poolSpec(name)))
	m.wait(delay)
	return created.Arn
}

func (m mesh) getPool(group *string) (*sdk.GetTargetGroupOutput, error) {
	return m.GetTargetGroup(ctx, &sdk.GetTargetGroupInput{TargetGroupIdentifier: group})
}

func (m mesh) deletePool(group *string) (*sdk.DeleteTargetGroupOutput, error) {
	return m.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupIdentifier: group})
}

func addresses(ips ...string) (all []types.Target) {
	for _, ip := range ips {
		all = append(all, types.Target{Id: &ip})
	}
	return all
}

func (m mesh) register(group *string, ips ...string) (*sdk.RegisterTargetsOutput, error) {
	return m.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupIdentifier: group, Targets: addresses(ips...)})
}

func (m mesh) deregister(group *string, ips ...string) (*sdk.DeregisterTargetsOutput, error) {
	return m.DeregisterTargets(ctx, &sdk.DeregisterTargetsInput{TargetGroupIdentifier: group, Targets: addresses(ips...)})
}

func (m mesh) members(group *string, ips ...string) (*sdk.ListTargetsOutput, error) {
	return m.ListTargets(ctx, &sdk.ListTargetsInput{TargetGroupIdentifier: group, Targets: addresses(ips...)})
}

func poolClauses() []meshClause {
	return []meshClause{
		{"a group shows its defaults", func(m mesh) {
			config := must(m.getPool(m.pool("web"))).Config
			Expect(config).To(And(HaveField("IpAddressType", types.IpAddressTypeIpv4), HaveField("ProtocolVersion", types.TargetGroupProtocolVersionHttp1)))
			Expect(config.HealthCheck).To(And(pointTo("Enabled", true), pointTo("Path", "/"), pointTo("HealthCheckIntervalSeconds", 30),
				pointTo("HealthCheckTimeoutSeconds", 5), pointTo("HealthyThresholdCount", 5), pointTo("UnhealthyThresholdCount", 2)))
		}},
		{"checks are by default off for HTTP2", func(m mesh) {
			in := poolSpec("web")
			in.Config.ProtocolVersion = types.TargetGroupProtocolVersionHttp2
			Expect(m.CreateTargetGroup(ctx, in)).To(pointTo("Config.HealthCheck.Enabled", false))
		}},
		{"a group takes no targets and cannot be deleted until it is active", func(m mesh) {
			created := must(m.CreateTargetGroup(ctx, poolSpec("web")))
			Expect(created).To(haveStatus("CREATE_IN_PROGRESS"))
			Expect(m.register(created.Id, "10.0.0.4")).Error().To(beConflict())
			Expect(m.deletePool(created.Id)).Error().To(beConflict())
			m.wait(delay)
			Expect(m.deletePool(created.Id)).To(haveStatus("DELETE_IN_PROGRESS"))
			m.wait(delay)
			Expect(m.getPool(created.Id)).Error().To(beNotFound())
		}},
		{"a group's name is unique, and has up to 128 characters", func(m mesh) {
			name := strings.Repeat("a", 128)
			m.pool(name)
			Expect(m.CreateTargetGroup(ctx, poolSpec(name))).Error().To(beConflict())
			Expect(m.CreateTargetGroup(ctx, poolSpec(name+"a"))).Error().To(beInvalid())
			Expect(m.CreateTargetGroup(ctx, poolSpec("tg-web"))).Error().To(beInvalid())
		}},
		{"a group with a wrong setting is invalid", func(m mesh) {
			checked := func(c types.HealthCheckConfig) func(*sdk.CreateTargetGroupInput) {
				return func(in *sdk.CreateTargetGroupInput) { in.Config.HealthCheck = &c }
			}
			for what, edit := range map[string]func(*sdk.CreateTargetGroupInput){
				"no config":         func(in *sdk.CreateTargetGroupInput) { in.Config = nil },
				"an unknown type":   func(in *sdk.CreateTargetGroupInput) { in.Type = "POD" },
				"port 0":            func(in *sdk.CreateTargetGroupInput) { *in.Config.Port = 0 },
				"UDP":               func(in *sdk.CreateTargetGroupInput) { in.Config.Protocol = "UDP" },
				"a version for TCP": func(in *sdk.CreateTargetGroupInput) { in.Config.Protocol, in.Config.ProtocolVersion = "TCP", "HTTP1" },
				"checks every 4 s":  checked(types.HealthCheckConfig{HealthCheckIntervalSeconds: new(int32(4))}),
				"checks by UDP":     checked(types.HealthCheckConfig{Protocol: "UDP"}),
				"checks by gRPC":    checked(types.HealthCheckConfig{ProtocolVersion: "GRPC"}),
			} {
				in := poolSpec("web")
				edit(in)
				Expect(m.CreateTargetGroup(ctx, in)).Error().To(beInvalid(), what)
			}
		}},
		{"a group's health check can be changed", func(m mesh) {
			group, matcher := m.pool("web"), &types.MatcherMemberHttpCode{Value: "200-299"}
			must(m.UpdateTargetGroup(ctx, &sdk.UpdateTargetGroupInput{TargetGroupIdentifier: group, HealthCheck: &types.HealthCheckConfig{Path: new("/ready"), Matcher: matcher}}))
			Expect(must(m.getPool(group)).Config.HealthCheck).To(And(pointTo("Path", "/ready"), HaveField("Matcher", matcher)))
		}},
		{"a group in a rule is listed with its service, and cannot be deleted", func(m mesh) {
			group := m.pool("web")
			l := m.listener("web", forward(1, group))
			Expect(m.ListTargetGroups(ctx, nil)).To(list(And(HaveField("ServiceArns", ConsistOf(*l.serviceARN)), pointTo("Port", 8080), pointTo("VpcIdentifier", vpcID))))
			Expect(m.deletePool(group)).Error().To(beConflict())
		}},
		{"groups are filtered by VPC and by type", func(m mesh) {
			m.pool("web")
			Expect(m.ListTargetGroups(ctx, &sdk.ListTargetGroupsInput{VpcIdentifier: new(vpcID), TargetGroupType: "IP"})).To(list(pointTo("Name", "web")))
			Expect(m.ListTargetGroups(ctx, &sdk.ListTargetGroupsInput{VpcIdentifier: new("vpc-00000000")})).To(list())
			Expect(m.ListTargetGroups(ctx, &sdk.ListTargetGroupsInput{TargetGroupType: "LAMBDA"})).To(list())
		}},
	}
}

func memberClauses() []meshClause {
	return []meshClause{
		{"a target takes the group's port, and is unused until a service has the group", func(m mesh) {
			group := m.pool("web")
			Expect(m.register(group, "10.0.0.4")).To(split(1))
			Expect(m.members(group)).To(list(And(pointTo("Id", "10.0.0.4"), pointTo("Port", 8080), haveStatus("UNUSED"))))
			m.listener("web", forward(1, group))
			m.wait(delay)
			Expect(m.members(group)).To(list(haveStatus("HEALTHY")))
		}},
		{"registering a target again changes nothing", func(m mesh) {
			group := m.pool("web")
			m.listener("web", forward(1, group))
			must(m.register(group, "10.0.0.4"))
			m.wait(delay)
			Expect(m.register(group, "10.0.0.4")).To(split(1))
			Expect(m.members(group)).To(list(haveStatus("HEALTHY")))
		}},
		{"a registration succeeds in part, without what is no address in the VPC", func(m mesh) {
			group := m.pool("web")
			Expect(m.register(group, "10.0.0.4", "192.168.0.1", "2001:db8::1", "pod")).To(split(1, slices.Repeat([]string{"ValidationException"}, 3)...))
			Expect(m.members(group)).To(list(pointTo("Id", "10.0.0.4")))
		}},
		{"a registration past the group's quota succeeds in part", func(m mesh) {
			m.arrange(func(f *lattice.Fake) { f.Quotas.TargetsPerGroup = 1 })
			Expect(m.register(m.pool("web"), "10.0.0.4", "10.0.0.5")).To(split(1, "ServiceQuotaExceededException"))
		}},
		{"a call has 100 targets at most", func(m mesh) {
			group, ips := m.pool("web"), slices.Repeat([]string{"10.0.0.4"}, 101)
			Expect(m.register(group, ips...)).Error().To(beInvalid())
			Expect(m.deregister(group, ips...)).Error().To(beInvalid())
			Expect(m.register(group, ips[1:]...)).To(split(100))
		}},
		{"a deregistered target drains, and until then keeps its group from deletion", func(m mesh) {
			group := m.pool("web")
			must(m.register(group, "10.0.0.4"))
			Expect(m.deregister(group, "10.0.0.4", "10.0.0.5", "pod")).To(split(2, "ValidationException"))
			Expect(m.members(group)).To(list(haveStatus("DRAINING")))
			Expect(m.deletePool(group)).Error().To(beConflict())
			m.wait(delay)
			Expect(m.members(group)).To(list())
			Expect(m.deletePool(group)).Error().NotTo(HaveOccurred())
		}},
		{"targets can be asked for, and come in pages", func(m mesh) {
			group := m.pool("web")
			must(m.register(group, "10.0.0.4", "10.0.0.5", "10.0.0.10"))
			Expect(m.members(group, "10.0.0.5", "10.0.0.6")).To(list(pointTo("Id", "10.0.0.5")))
			in := &sdk.ListTargetsInput{TargetGroupIdentifier: group, MaxResults: new(int32(2))}
			first := must(m.ListTargets(ctx, in))
			in.NextToken = first.NextToken
			second := must(m.ListTargets(ctx, in))
			Expect(second).To(And(HaveField("Items", HaveLen(1)), HaveField("NextToken", BeNil())))
			Expect(append(first.Items, second.Items...)).To(ConsistOf(pointTo("Id", "10.0.0.4"), pointTo("Id", "10.0.0.5"), pointTo("Id", "10.0.0.10")))
		}},
	}
}
