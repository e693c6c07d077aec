package wire_test

import (
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	. "github.com/onsi/gomega"
)

func (b backend) quicGroup() group {
	in := b.spec("quic")
	in.Protocol = types.ProtocolEnumQuic
	return b.create(in)
}

func server(ip, id string) []types.TargetDescription {
	named := targets(ip)
	named[0].QuicServerId = &id
	return named
}

func (g group) registerServer(ip, id string) error {
	_, err := g.elb.RegisterTargets(ctx, &sdk.RegisterTargetsInput{TargetGroupArn: g.arn, Targets: server(ip, id)})
	return err
}

func quicContract() []clause {
	const ip, first, second = "10.0.0.4", "0x00000000000000a1", "0x00000000000000b2"
	refused := failWith("ValidationError")
	return []clause{
		{"a QUIC target shows its server id", func(b backend) {
			g := b.quicGroup()
			Expect(g.registerServer(ip, first)).To(Succeed())
			Expect(g.health()).To(ConsistOf(pointTo("Target.QuicServerId", first)))
		}},
		{"QUIC groups need a well-formed server id, and others take none", func(b backend) {
			Expect(b.group().registerServer(ip, first)).To(refused)
			g := b.quicGroup()
			Expect(g.register(ip)).To(refused)
			Expect(g.deregister(ip)).To(refused)
			for _, id := range []string{"0xa1", "0x00000000000000A1", "0000000000000000a1"} {
				Expect(g.registerServer(ip, id)).To(refused)
			}
		}},
		{"a server id is unique, and changes only by deregistering", func(b backend) {
			g := b.quicGroup()
			Expect(g.registerServer(ip, first)).To(Succeed())
			Expect(g.registerServer(ip, first)).To(Succeed())
			Expect(g.registerServer("10.0.0.5", first)).To(refused)
			for _, id := range []string{second, first} {
				Expect(g.registerServer(ip, second)).To(refused)
				must(g.elb.DeregisterTargets(ctx, &sdk.DeregisterTargetsInput{TargetGroupArn: g.arn, Targets: server(ip, id)}))
			}
			Expect(g.registerServer(ip, second)).To(Succeed())
			Expect(g.health()).To(ConsistOf(pointTo("Target.QuicServerId", second)))
		}},
	}
}
