package wire_test

import (
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/gomega"
)

const missingGroup = "arn:aws:elasticloadbalancing:us-west-2:111122223333:targetgroup/missing/0123456789abcdef"

func (b backend) spec(name string) *sdk.CreateTargetGroupInput {
	return &sdk.CreateTargetGroupInput{Name: &name, VpcId: &b.vpc, Protocol: types.ProtocolEnumHttp, Port: new(int32(80)), TargetType: types.TargetTypeEnumIp}
}

// A group is a target group of a backend.
type group struct {
	backend
	arn *string
}

func (b backend) create(in *sdk.CreateTargetGroupInput) group {
	return group{b, must(b.elb.CreateTargetGroup(ctx, in)).TargetGroups[0].TargetGroupArn}
}

func (b backend) group() group { return b.create(b.spec("web")) }

func (b backend) instanceGroup() group {
	in := b.spec("web")
	in.TargetType = types.TargetTypeEnumInstance
	return b.create(in)
}

func targets(ids ...string) (all []types.TargetDescription) {
	for _, id := range ids {
		all = append(all, types.TargetDescription{Id: &id, Port: new(int32(8080))})
	}
	return all
}

func (g group) register(ids ...string) error {
	_, err := g.elb.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupArn: g.arn, Targets: targets(ids...)})
	return err
}

func (g group) deregister(ids ...string) error {
	_, err := g.elb.DeregisterTargets(ctx, &sdk.DeregisterTargetsInput{TargetGroupArn: g.arn, Targets: targets(ids...)})
	return err
}

func (g group) health(ids ...string) []types.TargetHealthDescription {
	return must(g.elb.DescribeTargetHealth(ctx, &sdk.DescribeTargetHealthInput{TargetGroupArn: g.arn, Targets: targets(ids...)})).TargetHealthDescriptions
}

// members lists the ids that are registered and not draining.
func (g group) members() (ids []string) {
	for _, d := range g.health() {
		if d.TargetHealth.State != types.TargetHealthStateEnumDraining {
			ids = append(ids, *d.Target.Id)
		}
	}
	return ids
}

func (g group) set(key, value string) error {
	_, err := g.elb.ModifyTargetGroupAttributes(ctx, &sdk.ModifyTargetGroupAttributesInput{
		TargetGroupArn: g.arn, Attributes: []types.TargetGroupAttribute{{Key: &key, Value: &value}},
	})
	return err
}

func (g group) attributes() map[string]string {
	all := map[string]string{}
	for _, a := range must(g.elb.DescribeTargetGroupAttributes(ctx, &sdk.DescribeTargetGroupAttributesInput{TargetGroupArn: g.arn})).Attributes {
		all[*a.Key] = aws.ToString(a.Value)
	}
	return all
}

func beIn(state, reason string) OmegaMatcher {
	return ConsistOf(And(HaveField("TargetHealth.State", BeEquivalentTo(state)), HaveField("TargetHealth.Reason", BeEquivalentTo(reason))))
}

func pointTo[T any](field string, value T) OmegaMatcher {
	return HaveField(field, HaveValue(BeEquivalentTo(value)))
}

func elbv2Contract() []clause {
	return slices.Concat(groupClauses(), attributeClauses(), targetClauses())
}

func groupClauses() []clause {
	return []clause{
		{"a group is found by ARN and by name, with its settings and defaults", func(b backend) {
			g := b.group()
			described := ConsistOf(And(
				pointTo("TargetGroupArn", *g.arn), pointTo("TargetGroupName", "web"), pointTo("VpcId", b.vpc), pointTo("Port", 80),
				HaveField("Protocol", types.ProtocolEnumHttp), HaveField("TargetType", types.TargetTypeEnumIp),
				HaveField("IpAddressType", types.TargetGroupIpAddressTypeEnumIpv4), pointTo("HealthCheckPath", "/"),
				pointTo("HealthCheckIntervalSeconds", 30), pointTo("HealthyThresholdCount", 5), pointTo("UnhealthyThresholdCount", 2)))
			Expect(must(b.elb.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{Names: []string{"web"}})).TargetGroups).To(described)
			Expect(must(b.elb.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{TargetGroupArns: []string{*g.arn}})).TargetGroups).To(described)
		}},
		{"a missing group is TargetGroupNotFound to every read and to registration", func(b backend) {
			notFound := MatchError(func(err error) bool { return errors.As(err, new(*types.TargetGroupNotFoundException)) }, "the SDK's own type")
			Expect(b.elb.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{Names: []string{"missing"}})).Error().To(notFound)
			Expect(b.elb.DescribeTargetHealth(ctx, &sdk.DescribeTargetHealthInput{TargetGroupArn: new(missingGroup)})).Error().To(notFound)
			Expect(group{b, new(missingGroup)}.register("10.0.0.4")).To(notFound)
			Expect(group{b, new(missingGroup)}.deregister("10.0.0.4")).To(notFound)
		}},
		{"a malformed ARN is a ValidationError", func(b backend) {
			Expect(group{b, new("web")}.register("10.0.0.4")).To(failWith("ValidationError"))
		}},
		{"groups come in pages", func(b backend) {
			for _, name := range []string{"a", "b", "c"} {
				b.create(b.spec(name))
			}
			first := must(b.elb.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{PageSize: new(int32(2))}))
			Expect(first.TargetGroups).To(HaveLen(2))
			Expect(b.elb.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{Marker: first.NextMarker})).To(
				And(HaveField("TargetGroups", HaveLen(1)), HaveField("NextMarker", BeNil())))
		}},
		{"creating a group again with the same settings succeeds", func(b backend) {
			Expect(b.group().arn).To(Equal(b.group().arn))
		}},
		{"creating it with other settings is DuplicateTargetGroupName", func(b backend) {
			b.group()
			in := b.spec("web")
			in.Port = new(int32(81))
			Expect(b.elb.CreateTargetGroup(ctx, in)).Error().To(failWith("DuplicateTargetGroupName"))
		}},
		{"a bad name, an unknown VPC or a check out of range is a ValidationError", func(b backend) {
			elsewhere, hasty := b.spec("web"), b.spec("web")
			elsewhere.VpcId, hasty.HealthCheckTimeoutSeconds = new("vpc-00000000"), new(int32(121))
			for _, in := range []*sdk.CreateTargetGroupInput{b.spec("-web"), b.spec("w_b"), elsewhere, hasty} {
				Expect(b.elb.CreateTargetGroup(ctx, in)).Error().To(failWith("ValidationError"))
			}
		}},
		{"a health check can be changed", func(b backend) {
			in := &sdk.ModifyTargetGroupInput{TargetGroupArn: b.group().arn, HealthCheckPath: new("/up"), HealthCheckIntervalSeconds: new(int32(10))}
			Expect(must(b.elb.ModifyTargetGroup(ctx, in)).TargetGroups).To(ConsistOf(And(
				pointTo("HealthCheckPath", "/up"), pointTo("HealthCheckIntervalSeconds", 10), pointTo("HealthyThresholdCount", 5))))
		}},
		{"tags are kept", func(b backend) {
			in := b.spec("web")
			in.Tags = []types.Tag{{Key: new("team"), Value: new("a <b> & c")}}
			Expect(must(b.elb.DescribeTags(ctx, &sdk.DescribeTagsInput{ResourceArns: []string{*b.create(in).arn}})).TagDescriptions).To(
				ConsistOf(HaveField("Tags", in.Tags)))
		}},
		{"a deleted group is gone, and its name gets a new ARN", func(b backend) {
			g := b.group()
			must(b.elb.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupArn: g.arn}))
			Expect(g.register("10.0.0.4")).To(failWith("TargetGroupNotFound"))
			Expect(b.group().arn).NotTo(Equal(g.arn))
		}},
		{"deleting a missing group succeeds", func(b backend) {
			must(b.elb.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupArn: new(missingGroup)}))
		}},
	}
}

func attributeClauses() []clause {
	const delay = "deregistration_delay.timeout_seconds"
	return []clause{
		{"attributes have defaults, and keep what is set", func(b backend) {
			g := b.group()
			Expect(g.attributes()).To(And(HaveKeyWithValue(delay, "300"), HaveKeyWithValue("load_balancing.algorithm.type", "round_robin")))
			Expect(g.set(delay, "30")).To(Succeed())
			Expect(g.set("stickiness.enabled", "true")).To(Succeed())
			Expect(g.attributes()).To(And(HaveKeyWithValue(delay, "30"), HaveKeyWithValue("stickiness.enabled", "true")))
		}},
		{"an unknown attribute, or a value out of range, is a ValidationError", func(b backend) {
			g := b.group()
			Expect(g.set("deregistration_delay", "30")).To(failWith("ValidationError"))
			Expect(g.set(delay, "3601")).To(failWith("ValidationError"))
		}},
		{"a deregistered target drains for the group's delay", func(b backend) {
			g := b.group()
			Expect(g.set(delay, "600")).To(Succeed())
			Expect(g.register("10.0.0.4")).To(Succeed())
			Expect(g.deregister("10.0.0.4")).To(Succeed())
			b.wait(500 * time.Second)
			Expect(g.health()).To(beIn("draining", "Target.DeregistrationInProgress"))
			b.wait(100 * time.Second)
			Expect(g.health()).To(BeEmpty())
		}},
	}
}

func targetClauses() []clause {
	const first, second = "10.0.0.4", "10.0.0.5"
	return []clause{
		{"targets are listed with their ports, once, until deregistered", func(b backend) {
			g := b.group()
			Expect(g.health()).To(BeEmpty())
			Expect(g.register(first, second)).To(Succeed())
			Expect(g.register(first)).To(Succeed())
			Expect(g.health()).To(And(HaveLen(2), HaveEach(pointTo("Target.Port", 8080))))
			Expect(g.deregister(first)).To(Succeed())
			Expect(g.members()).To(ConsistOf(second))
		}},
		{"one address can be a target on two ports", func(b backend) {
			g := b.group()
			Expect(g.register(first)).To(Succeed())
			must(b.elb.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupArn: g.arn, Targets: []types.TargetDescription{{Id: new(first)}}}))
			Expect(g.health()).To(ConsistOf(pointTo("Target.Port", 80), pointTo("Target.Port", 8080)))
		}},
		{"a new target is initial", func(b backend) {
			g := b.group()
			Expect(g.register(first)).To(Succeed())
			Expect(g.health(first)).To(beIn("initial", "Elb.RegistrationInProgress"))
		}},
		{"a target that serves turns healthy, with no reason", func(b backend) {
			g := b.instanceGroup()
			Expect(g.register(b.running)).To(Succeed())
			b.wait(time.Minute)
			Expect(g.health(b.running)).To(beIn("healthy", ""))
		}},
		{"a target that was never registered is unused", func(b backend) {
			Expect(b.group().health(first)).To(beIn("unused", "Target.NotRegistered"))
		}},
		{"deregistering an unknown target succeeds", func(b backend) {
			Expect(b.group().deregister(first)).To(Succeed())
		}},
		{"a stopped instance is an InvalidTarget, and spoils its batch", func(b backend) {
			g := b.instanceGroup()
			Expect(g.register(b.running, b.stopped)).To(failWith("InvalidTarget"))
			Expect(g.health()).To(BeEmpty())
		}},
		{"an address that is public, or of the wrong family, is refused", func(b backend) {
			g := b.group()
			Expect(g.register("192.0.2.1")).To(failWith("ValidationError"))
			Expect(g.register("2001:db8::1")).To(failWith("ValidationError"))
		}},
		{"an address outside the VPC needs a zone", func(b backend) {
			g, outside := b.group(), targets("172.16.0.1")
			Expect(g.register("172.16.0.1")).To(failWith("ValidationError"))
			outside[0].AvailabilityZone = new("all")
			must(b.elb.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupArn: g.arn, Targets: outside}))
			Expect(g.health()).To(ConsistOf(pointTo("Target.AvailabilityZone", "all")))
		}},
	}
}
