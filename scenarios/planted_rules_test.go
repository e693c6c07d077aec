package scenarios_test

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/towtank/towtank/engine"
	"github.com/towtank/towtank/engine/api/elbv2/v1beta1"
	"github.com/towtank/towtank/engine/cloud/ec2"
	"github.com/towtank/towtank/engine/setup"
	"github.com/towtank/towtank/scenarios"
)

const ourRule = v1beta1.RuleLabel + "," + v1beta1.RuleOwnersKey + "=sim"

// A sharingBug is planted in what the real target-group controller has in common with others. Every part is optional.
type sharingBug struct {
	groups   func(ec2.Port) ec2.Port
	client   func(client.Client) client.Client
	settings func(*setup.Settings)
}

func (t sharingBug) harness() scenarios.Harness {
	return scenarios.Harness{Replaces: []string{"targetgroup"}, Controllers: func(env engine.Env, c scenarios.Cloud) []engine.Controller {
		ports := c.Ports()
		if t.groups != nil {
			ports.EC2 = t.groups(ports.EC2)
		}
		if t.client != nil {
			env.Client = t.client(env.Client)
		}
		if t.settings != nil {
			t.settings(&c.Settings)
		}
		return setup.Controllers(c.Settings, ports)(env)
	}}
}

// scenario goes on from a binding with three pods, once the world has converged.
func (t sharingBug) scenario(settings string, steps ...string) *scenarios.Scenario {
	text := "apiVersion: towtank/v1\nkind: Scenario\nsettings: {" + settings + "}\nsteps:\n- " + strings.Join(append([]string{
		"apply: [{kind: TargetGroup, name: web}, {kind: SecurityGroup, name: sg-lb}, binding.yaml]", "settle", "apply: pods.yaml", "settle", "wait: 1m",
	}, steps...), "\n- ")
	return must(t.harness().Parse("testdata/inline.yaml", []byte(text)))[0]
}

func (t sharingBug) in(generator string) func() planted {
	return func() planted {
		p := planted{Harness: t.harness()}
		p.Generators = slices.DeleteFunc(scenarios.Generators(), func(g scenarios.Generator) bool { return g.Name != generator })
		p.Generators[0].Harness = new(p.Harness)
		return p
	}
}

// revokingFirstPort makes room for a new range by revoking the old one.
type revokingFirstPort struct{ ec2.Port }

func revokesFirst(p ec2.Port) ec2.Port { return revokingFirstPort{p} }

func (p revokingFirstPort) AuthorizeSecurityGroupIngress(ctx context.Context, in *sdk.AuthorizeSecurityGroupIngressInput, _ ...func(*sdk.Options)) (*sdk.AuthorizeSecurityGroupIngressOutput, error) {
	read, err := p.DescribeSecurityGroups(ctx, &sdk.DescribeSecurityGroupsInput{GroupIds: []string{*in.GroupId}})
	if err != nil {
		return nil, err
	}
	for _, old := range read.SecurityGroups[0].IpPermissions {
		old.IpRanges, old.Ipv6Ranges = nil, nil
		old.UserIdGroupPairs = slices.DeleteFunc(old.UserIdGroupPairs, func(pair types.UserIdGroupPair) bool {
			return aws.ToString(pair.Description) != ourRule || !slices.ContainsFunc(in.IpPermissions, func(next types.IpPermission) bool {
				return len(next.UserIdGroupPairs) > 0 && *next.UserIdGroupPairs[0].GroupId == *pair.GroupId && *next.IpProtocol == *old.IpProtocol &&
					(*next.FromPort != *old.FromPort || *next.ToPort != *old.ToPort)
			})
		})
		if len(old.UserIdGroupPairs) > 0 {
			if _, err := p.RevokeSecurityGroupIngress(ctx, &sdk.RevokeSecurityGroupIngressInput{GroupId: in.GroupId, IpPermissions: []types.IpPermission{old}}); err != nil {
				return nil, err
			}
		}
	}
	return p.Port.AuthorizeSecurityGroupIngress(ctx, in)
}

// possessivePort shows every rule of bindings as this cluster's.
type possessivePort struct{ ec2.Port }

func ignoresOwners(p ec2.Port) ec2.Port { return possessivePort{p} }

func (p possessivePort) DescribeSecurityGroups(ctx context.Context, in *sdk.DescribeSecurityGroupsInput, _ ...func(*sdk.Options)) (*sdk.DescribeSecurityGroupsOutput, error) {
	out, err := p.Port.DescribeSecurityGroups(ctx, in)
	if err != nil {
		return nil, err
	}
	for _, g := range out.SecurityGroups {
		for _, permission := range g.IpPermissions {
			for i, pair := range permission.UserIdGroupPairs {
				if strings.Contains(aws.ToString(pair.Description), v1beta1.RuleOwnersKey) {
					permission.UserIdGroupPairs[i].Description = new(ourRule)
				}
			}
		}
	}
	return out, nil
}

// idlePort answers one kind of write without sending it.
type idlePort struct {
	ec2.Port
	authorizes bool
}

func (p idlePort) AuthorizeSecurityGroupIngress(ctx context.Context, in *sdk.AuthorizeSecurityGroupIngressInput, _ ...func(*sdk.Options)) (*sdk.AuthorizeSecurityGroupIngressOutput, error) {
	if p.authorizes {
		return p.Port.AuthorizeSecurityGroupIngress(ctx, in)
	}
	return &sdk.AuthorizeSecurityGroupIngressOutput{}, nil
}

func (idlePort) RevokeSecurityGroupIngress(context.Context, *sdk.RevokeSecurityGroupIngressInput, ...func(*sdk.Options)) (*sdk.RevokeSecurityGroupIngressOutput, error) {
	return &sdk.RevokeSecurityGroupIngressOutput{}, nil
}

func neverAuthorizes(p ec2.Port) ec2.Port { return idlePort{p, false} }
func neverRevokes(p ec2.Port) ec2.Port    { return idlePort{p, true} }

// selfishClient shows a deleted binding as the only user of its group.
type selfishClient struct{ client.Client }

func cleansUpAll(c client.Client) client.Client { return selfishClient{c} }

func (c selfishClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	err := c.Client.Get(ctx, key, object)
	if b, is := object.(*v1beta1.TargetGroupBinding); is && b.DeletionTimestamp != nil {
		b.Spec.MultiClusterTargetGroup = false
	}
	return err
}

// hoardingClient deletes no ConfigMap.
type hoardingClient struct{ client.Client }

func keepsConfigMaps(c client.Client) client.Client { return hoardingClient{c} }

func (c hoardingClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	if _, is := object.(*corev1.ConfigMap); is {
		return nil
	}
	return c.Client.Delete(ctx, object, options...)
}

var _ = DescribeTable("an invariant of what bindings share fires on a planted bug, and not without it",
	func(invariant, message string, bug sharingBug, settings string, steps ...string) {
		play := func(t sharingBug) scenarios.Result {
			return t.scenario(settings, steps...).Run(ctx, scenarios.Options{Seed: 1})
		}
		Expect(play(sharingBug{}).Err()).To(Succeed())
		Expect(play(bug).Failures).To(HaveExactElements(And(HaveField("Invariant", invariant), HaveField("Message", ContainSubstring(message)))))
	},
	Entry("a rule that was never sent", "status-true", "no rule has ever admitted", sharingBug{groups: neverAuthorizes}, "", opening("8080")),
	Entry("a port that closes while its range widens", "serving-kept", "no other admits", sharingBug{groups: revokesFirst}, "",
		opening("8080"), "wait: 1m", opening("8080}, {port: 9090")),
	Entry("a rule that is never revoked", "no-leak", "no binding needs it", sharingBug{groups: neverRevokes}, "", opening("8080"), "settle", opening("9090")),
	Entry("ranges that are not merged", "converges", "8080-9090", sharingBug{settings: func(s *setup.Settings) { s.TargetGroup.UnmergedRules = true }}, "",
		opening("8080}, {port: 9090")),
	Entry("upstream's rule revoked from one namespace", "foreign-untouched", "taken from upstream", sharingBug{settings: func(s *setup.Settings) { s.Namespace = "" }},
		"watch-namespace: default", "apply: {kind: SecurityGroupRule, group: sg-nodes, fromPort: 443, source: sg-lb, description: "+v1beta1.RuleLabel+"}", "wait: 10m"),
	Entry("a ConfigMap that is never deleted", "no-leak", "is still there", sharingBug{client: keepsConfigMaps}, "",
		"patch: {kind: TargetGroupBinding, with: {spec: {multiClusterTargetGroup: true}}}", "settle", "delete: {kind: TargetGroupBinding}"),
	Entry("a cap that is ignored", "converges", "the cap is 3", sharingBug{settings: func(s *setup.Settings) { s.TargetGroup.MaxTargets = 0 }},
		"max-targets-per-target-group: 3", "scale: {name: web, replicas: 4}"),
)

// anonymousPort describes new rules as upstream does.
type anonymousPort struct{ ec2.Port }

func (p anonymousPort) AuthorizeSecurityGroupIngress(ctx context.Context, in *sdk.AuthorizeSecurityGroupIngressInput, _ ...func(*sdk.Options)) (*sdk.AuthorizeSecurityGroupIngressOutput, error) {
	for _, permission := range in.IpPermissions {
		for i := range permission.UserIdGroupPairs {
			permission.UserIdGroupPairs[i].Description = new(v1beta1.RuleLabel)
		}
	}
	return p.Port.AuthorizeSecurityGroupIngress(ctx, in)
}

var _ = Describe("a rule that names no owner", func() {
	under := func(wrap func(ec2.Port) ec2.Port) *scenarios.Scenario {
		bindingBug := sharingBug{groups: func(p ec2.Port) ec2.Port { return anonymousPort{wrap(p)} }}
		return bindingBug.scenario("", opening("8080"), "settle", opening("9090"))
	}
	correct := func(p ec2.Port) ec2.Port { return p }

	It("is a leak if towtank makes it", func() {
		Expect(under(correct).Run(ctx, scenarios.Options{Seed: 1}).Err()).To(MatchError(ContainSubstring("does not say that it is this controller's")))
	})

	It("belongs to another program that makes it", func() {
		Expect(under(correct).RunAsDropIn(ctx).Err()).To(Succeed())
		Expect(under(neverRevokes).RunAsDropIn(ctx).Err()).To(MatchError(ContainSubstring("is this controller's, but no binding needs it")))
	})
})

func opening(ports string) string {
	return "patch: {kind: TargetGroupBinding, with: {spec: {networking: {ingress: [{from: [{securityGroup: {groupID: sg-lb}}], ports: [{port: " + ports + "}]}]}}}}"
}
