//go:build peers

package wire_test

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

// disagreements returns the clauses that the manual says moto breaks. They are
// the first column of a table, which gives the document that settles each.
func disagreements() map[string]bool {
	_, table, _ := strings.Cut(string(must(os.ReadFile("../../docs/fakes.md"))), "### Where moto differs")
	listed := map[string]bool{}
	for _, row := range regexp.MustCompile(`(?m)^\| ([^|]+) \| [^|]+ \| [^|]+ \|$`).FindAllStringSubmatch(table, -1) {
		listed[row[1]] = true
	}
	return listed
}

var _ = Describe("the contract, on moto:", Ordered, ContinueOnFailure, func() {
	var endpoint string
	BeforeAll(func() {
		cmd := exec.Command("moto_server", "--host", "127.0.0.1", "--port", "0")
		cmd.Env = append(os.Environ(), "MOTO_EC2_LOAD_DEFAULT_AMIS=false", "AWS_EC2_METADATA_DISABLED=true")
		moto := must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { moto.Kill().Wait(time.Minute) })
		address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
		Eventually(moto.Err, 2*time.Minute).Should(gbytes.Say(address.String() + `\D`))
		endpoint = address.FindString(string(moto.Err.Contents()))
	})

	for _, c := range contract() {
		It(c.text, func() {
			b := freshMoto(endpoint)
			if !disagreements()[c.text] {
				c.check(b)
				return
			}
			failure := InterceptGomegaFailure(func() { c.check(b) })
			Expect(failure).To(HaveOccurred(), "moto agrees now; take the clause off the list in docs/fakes.md")
			GinkgoWriter.Println(failure)
		})
	}

	for _, c := range latticeContract() {
		if agrees, applies := latticeOnMoto()[c.text]; applies {
			It("in Lattice, "+c.text, func() {
				reset(endpoint)
				m := meshAt(endpoint)
				m.wait = func(time.Duration) {}
				failure := InterceptGomegaFailure(func() { c.check(m) })
				Expect(failure == nil).To(Equal(agrees), "moto's answer has changed: %v", failure)
			})
		}
	}
})

// latticeOnMoto has the clauses that need only operations which moto has, and whether it keeps each.
func latticeOnMoto() map[string]bool {
	return map[string]bool{
		"a service is found by id and by ARN":                                    true,
		"a missing service is not found":                                         true,
		"a network is listed at once":                                            true,
		"a resource has the tags that it was created with":                       true,
		"tagging and untagging keep the other tags":                              false, // It leaves one of the keys.
		"services come in pages":                                                 false, // It ignores maxResults.
		"a service has an id of 17 digits, a domain name and by default no auth": false,
		"a service's name is unique":                                             false,
		"a network's name is unique":                                             false,
		"a token replays a create with equal parameters":                         false,
		"a VPC can be in only one network":                                       false,
	}
}

func reset(endpoint string) {
	Expect(must(http.Post(endpoint+"/moto-api/reset", "", nil)).Body.Close()).To(Succeed())
}

func freshMoto(endpoint string) backend {
	reset(endpoint)
	config := sdkConfig(endpoint)
	machines := ec2sdk.NewFromConfig(config)
	vpc := must(machines.CreateVpc(ctx, &ec2sdk.CreateVpcInput{
		CidrBlock: new(vpcBlock), AmazonProvidedIpv6CidrBlock: new(true),
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeVpc, Tags: []types.Tag{{Key: new("cluster"), Value: new("contract")}}}},
	})).Vpc.VpcId
	var subnets []*string
	for i := range subnetCount {
		in := &ec2sdk.CreateSubnetInput{VpcId: vpc, CidrBlock: new(subnetBlock(i)), AvailabilityZone: new(zone)}
		subnets = append(subnets, must(machines.CreateSubnet(ctx, in)).Subnet.SubnetId)
	}
	instances := must(machines.RunInstances(ctx, &ec2sdk.RunInstancesInput{
		ImageId: new("ami-12345678"), InstanceType: types.InstanceTypeM5Large, SubnetId: subnets[0], MinCount: new(int32(2)), MaxCount: new(int32(2)),
	})).Instances
	b := backend{
		elb: elbsdk.NewFromConfig(config), ec2: machines, vpc: *vpc, running: *instances[0].InstanceId, stopped: *instances[1].InstanceId,
		subnet: *subnets[0], securityGroup: *must(machines.CreateSecurityGroup(ctx, &ec2sdk.CreateSecurityGroupInput{VpcId: vpc, GroupName: new("a"), Description: new("a")})).GroupId,
		wait: func(time.Duration) {}, // Nothing in moto depends on time.
	}
	must(machines.StopInstances(ctx, &ec2sdk.StopInstancesInput{InstanceIds: []string{b.stopped}}))
	return b
}
