package wire_test

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbsdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	stssdk "github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/sts"
	"github.com/towtank/towtank/fakes/wire"
)

const elbForm, ec2Form = "Version=2015-12-01&Action=", "Version=2016-11-15&Action="

// An errorReply is an error in either dialect.
type errorReply struct {
	XMLName xml.Name
	Status  int    `xml:"-"`
	Query   string `xml:"Error>Code"`
	EC2     string `xml:"Errors>Error>Code"`
}

func formRequest(url, form string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, url, strings.NewReader(form))
	r.RequestURI = ""
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

// sameBothWays expects the SDK to get exactly what the fake returns.
func sameBothWays[In, Out, Option any](s served, direct, remote func(context.Context, In, ...Option) (Out, error), in In) {
	GinkgoHelper()
	var want Out
	var err error
	s.inside(func() { want, err = direct(ctx, in) })
	unexported := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".noSmithyDocumentSerde" }, cmp.Ignore())
	Expect(remote(ctx, in)).To(BeComparableTo(must(want, err), unexported, cmpopts.IgnoreTypes(middleware.Metadata{}), cmpopts.EquateEmpty()))
}

var _ = Describe("the fakes over HTTP", func() {
	var s served
	BeforeEach(func() { s = overWire() })
	inject := func(f sim.Fault) { s.inside(func() { s.kernel.Inject(f) }) }

	It("carry every field that the fakes fill", func() {
		g := s.group()
		Expect(g.register("10.0.0.4", "10.0.0.5")).To(Succeed())
		sameBothWays(s, s.fakes.ELBv2.DescribeTargetGroups, s.elb.DescribeTargetGroups, &elbsdk.DescribeTargetGroupsInput{})
		sameBothWays(s, s.fakes.ELBv2.DescribeTargetHealth, s.elb.DescribeTargetHealth, &elbsdk.DescribeTargetHealthInput{TargetGroupArn: g.arn})
		trunk := s.attachedTrunk()
		must(s.associate(s.newInterface(), trunk, 1))
		must(s.assign(trunk, 1, 0))
		must(s.assign(trunk, 0, 1))
		Expect(s.authorize(s.fromEverySource("all"), ec2types.IpPermission{IpProtocol: new("-1"), IpRanges: ranges(vpcBlock)})).To(Succeed())
		var err error
		s.inside(func() { _, err = s.fakes.EC2.AssignPodAddresses(s.running) })
		Expect(err).NotTo(HaveOccurred())
		sameBothWays(s, s.fakes.EC2.DescribeSecurityGroups, s.ec2.DescribeSecurityGroups, &ec2sdk.DescribeSecurityGroupsInput{})
		sameBothWays(s, s.fakes.EC2.DescribeNetworkInterfaces, s.ec2.DescribeNetworkInterfaces, &ec2sdk.DescribeNetworkInterfacesInput{})
		sameBothWays(s, s.fakes.EC2.CreateNetworkInterface, s.ec2.CreateNetworkInterface, s.order("again"))
		sameBothWays(s, s.fakes.EC2.DescribeInstanceTypes, s.ec2.DescribeInstanceTypes, &ec2sdk.DescribeInstanceTypesInput{InstanceTypes: []ec2types.InstanceType{"m5.large"}})
		sameBothWays(s, s.fakes.EC2.DescribeVpcs, s.ec2.DescribeVpcs, &ec2sdk.DescribeVpcsInput{})
		sameBothWays(s, s.fakes.EC2.DescribeSubnets, s.ec2.DescribeSubnets, &ec2sdk.DescribeSubnetsInput{MaxResults: new(int32(5))})
		sameBothWays(s, s.fakes.EC2.DescribeInstances, s.ec2.DescribeInstances, &ec2sdk.DescribeInstancesInput{})
		sameBothWays(s, s.fakes.STS.GetCallerIdentity, s.sts.GetCallerIdentity, &stssdk.GetCallerIdentityInput{})
	})

	It("take a full group in one request, and many requests at once", func() {
		g, ids := s.group(), make([]string, 1000)
		for i := range ids {
			ids[i] = fmt.Sprintf("10.0.%d.%d", i/250, i%250+4)
		}
		Expect(g.register(ids...)).To(Succeed())
		var readers sync.WaitGroup
		for range 20 {
			readers.Go(func() {
				defer GinkgoRecover()
				Expect(g.members()).To(HaveLen(len(ids)))
			})
		}
		readers.Wait()
	})

	It("hand out sessions that expire", func() {
		in := &stssdk.AssumeRoleInput{RoleArn: new("arn:aws:iam::444455556666:role/path/peer"), RoleSessionName: new("sim"), DurationSeconds: new(int32(900))}
		session := must(s.sts.AssumeRole(ctx, in))
		var now time.Time
		s.inside(func() { now = s.kernel.Now() })
		Expect(session).To(pointTo("AssumedRoleUser.Arn", "arn:aws:sts::444455556666:assumed-role/peer/sim"))
		Expect(*session.Credentials.Expiration).To(BeTemporally("~", now.Add(15*time.Minute), time.Minute))
		in.RoleArn = new("arn:aws:iam::444455556666:user/peer")
		Expect(s.sts.AssumeRole(ctx, in)).Error().To(failWith("ValidationError"))
	})

	It("show another account's group only to a live session of its role", func() {
		role := sts.Role{ARN: "arn:aws:iam::444455556666:role/peer", ExternalID: "agreed"}
		theirs := elbv2.DefaultGroup("theirs", elbv2.ALB, region, "444455556666", "vpc-theirs")
		theirs.Account = "444455556666"
		var err error
		s.inside(func() { err = errors.Join(s.fakes.STS.PutRole(role), s.fakes.ELBv2.PutGroup(theirs)) })
		Expect(err).NotTo(HaveOccurred())

		assume := &stssdk.AssumeRoleInput{RoleArn: &role.ARN, RoleSessionName: new("sim")}
		Expect(s.sts.AssumeRole(ctx, assume)).Error().To(And(failWith("AccessDenied"), MatchError(ContainSubstring("StatusCode: 403"))))
		assume.ExternalId = &role.ExternalID
		session := must(s.sts.AssumeRole(ctx, assume)).Credentials
		asPeer := func(o *elbsdk.Options) {
			o.Credentials = credentials.NewStaticCredentialsProvider(*session.AccessKeyId, *session.SecretAccessKey, *session.SessionToken)
		}

		in := &elbsdk.RegisterTargetsInput{TargetGroupArn: &theirs.ARN, Targets: targets("10.0.0.4")}
		Expect(s.elb.RegisterTargets(ctx, in, asPeer)).Error().To(MatchError(ContainSubstring("Availability Zone is required")))
		in.Targets[0].AvailabilityZone = new("all")
		Expect(s.elb.RegisterTargets(ctx, in)).Error().To(MatchError(ContainSubstring("not a valid target group ARN")))
		Expect(s.elb.RegisterTargets(ctx, in, asPeer)).Error().NotTo(HaveOccurred())
		s.wait(time.Hour)
		Expect(s.elb.RegisterTargets(ctx, in, asPeer)).Error().To(And(failWith("ExpiredToken"), MatchError(ContainSubstring("StatusCode: 403"))))
	})

	It("fail as a fault says, in each dialect", func() {
		inject(sim.Fault{Call: "*", Effect: sim.Throttle, Times: 2})
		inject(sim.Fault{Call: "*", Effect: sim.Error, Times: 1})
		Expect(s.elb.DescribeTargetGroups(ctx, nil)).Error().To(failWith("Throttling"))
		Expect(s.ec2.DescribeVpcs(ctx, nil)).Error().To(failWith("RequestLimitExceeded"))
		Expect(s.sts.GetCallerIdentity(ctx, nil)).Error().To(And(failWith("InternalFailure"), MatchError(ContainSubstring("StatusCode: 500"))))
		Expect(s.sts.GetCallerIdentity(ctx, nil)).Error().NotTo(HaveOccurred())
	})

	DescribeTable("hang up",
		func(effect sim.Effect, registered int) {
			g := s.group()
			inject(sim.Fault{Call: "elbv2:RegisterTargets", Effect: effect, Times: 1})
			result := make(chan error, 1)
			go func() { result <- g.register("10.0.0.4") }()
			Eventually(func() chan error { s.wait(time.Second); return result }, time.Minute).Should(Receive(WithTransform(cloud.Classify, Equal(cloud.Unanswered))))
			Expect(g.members()).To(HaveLen(registered))
		},
		Entry("before serving, for a crash before", sim.CrashBefore, 0),
		Entry("after serving, for a crash after", sim.CrashAfter, 1),
		Entry("after serving, for a lost reply", sim.LostReply, 1),
	)

	query := func(code string) errorReply {
		return errorReply{xml.Name{Local: "ErrorResponse"}, 400, code, ""}
	}
	ec2 := func(status int, code string) errorReply {
		return errorReply{xml.Name{Local: "Response"}, status, "", code}
	}
	DescribeTable("refuse, in the service's own shape,",
		func(signedFor, form string, want errorReply) {
			request := formRequest(s.url, form)
			request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=key/20300101/us-west-2/"+signedFor+"/aws4_request")
			response := must(http.DefaultClient.Do(request))
			DeferCleanup(response.Body.Close)
			got := errorReply{Status: response.StatusCode}
			Expect(xml.NewDecoder(response.Body).Decode(&got)).To(Succeed())
			got.XMLName.Space = ""
			Expect(got).To(Equal(want))
		},
		Entry("an empty request", "", "", query("InvalidAction")),
		Entry("another service", "s3", "Version=2006-03-01&Action=ListBuckets", query("InvalidAction")),
		Entry("another version", "elasticloadbalancing", "Version=2012-06-01&Action=DescribeTags", query("NoSuchVersion")),
		Entry("no action", "", ec2Form, ec2(400, "MissingAction")),
		Entry("an action that is not modelled", "", elbForm+"CreateListener", query("InvalidAction")),
		Entry("a parameter that is not modelled", "", elbForm+"DescribeTargetGroups&LoadBalancerArn=a", query("NotModelled")),
		Entry("an unknown parameter", "", ec2Form+"DescribeVpcs&Vpc.1=a", ec2(400, "UnknownParameter")),
		Entry("a missing parameter", "", elbForm+"RegisterTargets", query("ValidationError")),
		Entry("a word for a number", "", ec2Form+"DescribeVpcs&MaxResults=many", ec2(400, "InvalidParameterValue")),
		Entry("a huge index", "", elbForm+"DescribeTargetGroups&Names.member.2000000000=a", query("ValidationError")),
		Entry("a tag past its length", "", elbForm+"CreateTargetGroup&Name=a&Protocol=TCP&Port=1&VpcId="+vpcID+"&Tags.member.1.Key="+strings.Repeat("k", 129), query("ValidationError")),
		Entry("bad escapes", "ec2", "Action=%zz", ec2(400, "MalformedQueryString")),
		Entry("a body past the limit", "ec2", ec2Form+strings.Repeat("a", wire.MaxRequestSize), ec2(413, "RequestEntityTooLarge")),
	)
})

// FuzzRequest wants well-formed XML for any request, and the fakes to survive it.
func FuzzRequest(f *testing.F) {
	f.Add(elbForm + "CreateTargetGroup&Name=a&Protocol=HTTP&Port=80&TargetType=ip&VpcId=" + vpcID + "&Tags.member.1.Key=k&Matcher.HttpCode=200")
	f.Add(elbForm + "RegisterTargets&TargetGroupArn=" + missingGroup + "&Targets.member.2.Id=%00&Targets.member.1.Port=1")
	f.Add(elbForm + "ModifyTargetGroupAttributes&TargetGroupArn=" + missingGroup + "&Attributes.member.1.Key=stickiness.enabled")
	f.Add(ec2Form + "DescribeInstances&Filter.1.Name=vpc-id&Filter.1.Value.1=a&MaxResults=5&NextToken=after-i-0")
	f.Add(ec2Form + "AuthorizeSecurityGroupIngress&GroupId=" + groupID + "&IpPermissions.1.IpProtocol=6&IpPermissions.1.FromPort=1&IpPermissions.1.ToPort=2&IpPermissions.1.IpRanges.1.CidrIp=10.0.0.1/8")
	f.Add(ec2Form + "CreateNetworkInterface&SubnetId=subnet-0&ClientToken=a&SecurityGroupId.1=a&TagSpecification.1.ResourceType=network-interface&TagSpecification.1.Tag.1.Key=k")
	f.Add(ec2Form + "AssignPrivateIpAddresses&NetworkInterfaceId=eni-00000000000000001&Ipv4PrefixCount=2")
	f.Add(ec2Form + "AttachNetworkInterface&NetworkInterfaceId=eni-00000000000000001&InstanceId=" + runningID + "&DeviceIndex=1")
	f.Add("Version=2011-06-15&Action=AssumeRole&RoleArn=arn:aws:iam::1:role/a&RoleSessionName=ab")
	f.Fuzz(func(t *testing.T, form string) {
		g := NewWithT(t)
		reply := serveOnce(g, formRequest("/", form), func(_ *sim.Kernel, fakes wire.Fakes) {
			group := elbv2.DefaultGroup("missing", elbv2.ALB, region, "111122223333", vpcID)
			group.ARN = missingGroup
			g.Expect(fakes.ELBv2.PutGroup(group)).To(Succeed())
		})
		g.Expect(reply.Code).To(BeNumerically("<", 500))
		g.Expect(xml.Unmarshal(reply.Body.Bytes(), &errorReply{})).To(Succeed())
	})
}

// serveOnce hands a request to new fakes, with no socket.
func serveOnce(g Gomega, request *http.Request, prepare func(*sim.Kernel, wire.Fakes)) *httptest.ResponseRecorder {
	k := sim.New(sim.Options{})
	defer k.Close()
	fakes, err := newFakes(k)
	g.Expect(err).NotTo(HaveOccurred())
	prepare(k, fakes)

	wall, stopped := sim.NewWall(k), make(chan error, 1)
	running, stop := context.WithCancel(ctx)
	go func() { stopped <- wall.Run(running) }()
	go func() { // Hurries the latency along.
		for wall.Do(running, func() { k.Advance(time.Second) }) == nil {
		}
	}()
	reply := httptest.NewRecorder()
	wire.NewHandler(wall, fakes).ServeHTTP(reply, request)
	stop()
	g.Expect(<-stopped).To(Succeed())
	return reply
}
