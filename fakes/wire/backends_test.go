package wire_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	stssdk "github.com/aws/aws-sdk-go-v2/service/sts"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/cloud"
	ec2port "github.com/towtank/towtank/engine/cloud/ec2"
	elbport "github.com/towtank/towtank/engine/cloud/elbv2"
	"github.com/towtank/towtank/fakes/compute"
	"github.com/towtank/towtank/fakes/ec2"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/fakes/wire"
)

const (
	region, zone = "us-west-2", "us-west-2a"
	vpcBlock     = "10.0.0.0/16"
	subnetCount  = 6
)

var ctx = context.Background()

type elbAPI interface {
	elbport.Port
	CreateTargetGroup(context.Context, *elbsdk.CreateTargetGroupInput, ...func(*elbsdk.Options)) (*elbsdk.CreateTargetGroupOutput, error)
	ModifyTargetGroup(context.Context, *elbsdk.ModifyTargetGroupInput, ...func(*elbsdk.Options)) (*elbsdk.ModifyTargetGroupOutput, error)
	DeleteTargetGroup(context.Context, *elbsdk.DeleteTargetGroupInput, ...func(*elbsdk.Options)) (*elbsdk.DeleteTargetGroupOutput, error)
	DescribeTags(context.Context, *elbsdk.DescribeTagsInput, ...func(*elbsdk.Options)) (*elbsdk.DescribeTagsOutput, error)
	DescribeTargetGroupAttributes(context.Context, *elbsdk.DescribeTargetGroupAttributesInput, ...func(*elbsdk.Options)) (*elbsdk.DescribeTargetGroupAttributesOutput, error)
	ModifyTargetGroupAttributes(context.Context, *elbsdk.ModifyTargetGroupAttributesInput, ...func(*elbsdk.Options)) (*elbsdk.ModifyTargetGroupAttributesOutput, error)
}

type ec2API interface {
	ec2port.Port
	ec2port.SecurityGroups
	DetachNetworkInterface(context.Context, *ec2sdk.DetachNetworkInterfaceInput, ...func(*ec2sdk.Options)) (*ec2sdk.DetachNetworkInterfaceOutput, error)
}

// A backend is a cloud with one VPC, tagged cluster=contract, that has an IPv6
// block, six subnets, and two instances.
type backend struct {
	elb                   elbAPI
	ec2                   ec2API
	vpc, running, stopped string
	// subnet is the instances' subnet, and securityGroup is in the VPC.
	subnet, securityGroup string
	// wait lets the cloud's time pass.
	wait func(time.Duration)
}

// A clause is one thing that the real service is known to do.
type clause struct {
	text  string
	check func(backend)
}

func contract() []clause {
	return slices.Concat(elbv2Contract(), quicContract(), ec2Contract(), interfaceContract(), ruleContract())
}

func failWith(code string) OmegaMatcher { return WithTransform(cloud.Code, Equal(code)) }

// must unwraps a reply.
func must[T any](reply T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return reply
}

func subnetBlock(i int) string { return fmt.Sprintf("10.0.%d.0/24", i) }

// A network is fake EC2's, in which everything serves.
type network struct{ ec2 *ec2.Fake }

func (n network) HasVPC(id string) bool { _, exists := n.ec2.VPC(id); return exists }

func (n network) Locate(id string, ip netip.Addr) (string, bool) {
	vpc, _ := n.ec2.VPC(id)
	return n.ec2.ZoneOf(ip), vpc.Contains(ip)
}

func (n network) Instance(_, id string) (string, bool) {
	i, _ := n.ec2.Instance(id)
	return i.Zone, i.State == ec2types.InstanceStateNameRunning
}

func (network) Reach(elbv2.Key) elbv2.Reach { return elbv2.Reach{Served: 1} }

func (n network) Contains(id string, ip netip.Addr) bool {
	_, inside := n.Locate(id, ip)
	return inside
}

func (network) Serves(netip.AddrPort) bool { return true }

const subnetID, groupID = "subnet-0", "sg-0000000000000000a"

const vpcID, runningID, stoppedID = "vpc-0123456789abcdef0", "i-0000000000000000a", "i-0000000000000000b"

func newFakes(k *sim.Kernel) (wire.Fakes, error) {
	machines := ec2.New(k)
	machines.PutVPC(ec2.VPC{
		ID: vpcID, Tags: map[string]string{"cluster": "contract"},
		Blocks: []netip.Prefix{netip.MustParsePrefix(vpcBlock), netip.MustParsePrefix("2001:db8::/56")},
	})
	machines.PutSecurityGroup(ec2.SecurityGroup{ID: groupID, VPC: vpcID})
	for i := range subnetCount {
		if err := machines.PutSubnet(ec2.Subnet{ID: fmt.Sprint("subnet-", i), VPC: vpcID, Zone: zone, Block: netip.MustParsePrefix(subnetBlock(i))}); err != nil {
			return wire.Fakes{}, err
		}
	}
	for _, id := range []string{runningID, stoppedID} {
		if _, err := machines.Launch(ec2.Instance{ID: id, VPC: vpcID, Zone: zone, Type: ec2types.InstanceTypeM5Large}); err != nil {
			return wire.Fakes{}, err
		}
	}
	fakes := wire.Fakes{
		EC2: machines, ELBv2: elbv2.New(k, network{machines}), STS: sts.New(k, "111122223333"),
		Lattice: lattice.New(k, network{machines}), Compute: compute.New(k, network{machines}),
	}
	fakes.ELBv2.Sessions = fakes.STS
	return fakes, machines.SetState(stoppedID, ec2types.InstanceStateNameStopped)
}

func inMemory() backend {
	k := sim.New(sim.Options{Seed: 1})
	DeferCleanup(k.Close)
	fakes := must(newFakes(k))
	return backend{elb: fakes.ELBv2, ec2: fakes.EC2, vpc: vpcID, running: runningID, stopped: stoppedID, subnet: subnetID, securityGroup: groupID, wait: k.Advance}
}

// sdkConfig reads no environment, and so never asks for an instance's metadata.
func sdkConfig(endpoint string) aws.Config {
	return aws.Config{
		Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("made-up", "made-up", ""),
		Retryer: func() aws.Retryer { return aws.NopRetryer{} },
	}
}

// served is the fakes behind a loopback port.
type served struct {
	backend
	sts    *stssdk.Client
	url    string
	fakes  wire.Fakes
	kernel *sim.Kernel
	wall   *sim.Wall
}

func overWire() served {
	k := sim.New(sim.Options{Seed: 1})
	s := served{kernel: k, fakes: must(newFakes(k)), wall: sim.NewWall(k)}
	running, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- s.wall.Run(running) }()
	server := httptest.NewServer(wire.NewHandler(s.wall, s.fakes))
	DeferCleanup(func() {
		stop()
		Expect(<-stopped).To(Succeed())
		server.Close()
		k.Close()
	})
	config := sdkConfig(server.URL)
	s.url, s.sts = server.URL, stssdk.NewFromConfig(config)
	s.backend = backend{
		elb: elbsdk.NewFromConfig(config), ec2: ec2sdk.NewFromConfig(config), vpc: vpcID, running: runningID, stopped: stoppedID,
		subnet: subnetID, securityGroup: groupID,
		wait: func(d time.Duration) { s.inside(func() { k.Advance(d) }) },
	}
	return s
}

// inside runs fn on the kernel's goroutine.
func (s served) inside(fn func()) { Expect(s.wall.Do(ctx, fn)).To(Succeed()) }

var _ = DescribeTableSubtree("the contract,",
	func(start func() backend) {
		for _, c := range contract() {
			It(c.text, func() { c.check(start()) })
		}
	},
	Entry("on the fakes:", inMemory),
	Entry("on the real SDK over HTTP:", func() backend { return overWire().backend }),
)
