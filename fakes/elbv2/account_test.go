package elbv2_test

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/elbv2"
	"github.com/towtank/towtank/fakes/sim"
)

// sessions has, for each access key, its account. All of them end at once.
type sessions struct {
	accounts map[string]string
	expires  time.Time
}

func (s sessions) Session(key string) (string, time.Time, bool) {
	account, known := s.accounts[key]
	return account, s.expires, known
}

func withKey(key string) func(*sdk.Options) {
	return func(o *sdk.Options) { o.Credentials = credentials.NewStaticCredentialsProvider(key, "made-up", "") }
}

var _ = Describe("a group of another account", func() {
	const peer = "444455556666"
	var (
		ctx          = context.Background()
		k            *sim.Kernel
		fake         *elbv2.Fake
		open, theirs elbv2.Group
	)
	BeforeEach(func() {
		k = sim.New(sim.Options{})
		DeferCleanup(k.Close)
		fake = elbv2.New(k, elbv2.Everywhere{})
		fake.Sessions = sessions{map[string]string{"peer": peer, "third": "777788889999"}, k.Now().Add(time.Hour)}
		open, theirs = elbv2.DefaultGroup("open", elbv2.ALB, fake.Region, peer, "vpc"), elbv2.DefaultGroup("theirs", elbv2.ALB, fake.Region, peer, "vpc")
		theirs.Account = peer
		Expect(errors.Join(fake.PutGroup(open), fake.PutGroup(theirs))).To(Succeed())
	})
	list := func(options ...func(*sdk.Options)) (names []string, err error) {
		out, err := fake.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{}, options...)
		if err != nil {
			return nil, err
		}
		for _, g := range out.TargetGroups {
			names = append(names, *g.TargetGroupName)
		}
		return names, nil
	}

	It("is listed only for that account, and one with no account for all", func() {
		Expect(list(withKey("peer"))).To(ConsistOf("open", "theirs"))
		Expect(list(withKey("third"))).To(ConsistOf("open"))
		Expect(list(withKey("unknown"))).To(ConsistOf("open"))
		Expect(list()).To(ConsistOf("open"))
	})

	It("cannot be read, changed or deleted by others", func() {
		Expect(fake.DescribeTargetGroups(ctx, &sdk.DescribeTargetGroupsInput{Names: []string{"theirs"}})).Error().To(failWith("TargetGroupNotFound"))
		refused := failWith("ValidationError")
		Expect(fake.DescribeTargetHealth(ctx, &sdk.DescribeTargetHealthInput{TargetGroupArn: &theirs.ARN})).Error().To(refused)
		Expect(fake.DeregisterTargets(ctx, &sdk.DeregisterTargetsInput{TargetGroupArn: &theirs.ARN, Targets: targets("10.0.0.1")})).Error().To(refused)
		Expect(fake.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupArn: &theirs.ARN})).Error().To(refused)
		Expect(fake.AddTarget(theirs.ARN, targets("10.0.0.1")[0])).To(Succeed())
	})

	It("needs credentials that can be had, and have not expired", func() {
		broken := errors.New("no session")
		Expect(list(func(o *sdk.Options) {
			o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return aws.Credentials{}, broken })
		})).Error().To(MatchError(broken))
		k.Advance(time.Hour)
		Expect(list(withKey("peer"))).Error().To(failWith("ExpiredToken"))
	})

	It("draws on that account's buckets", func() {
		fake.SetLimit(elbv2.AccountBucket, sim.RateLimit{Burst: 1, PerSecond: 1})
		Expect(list(withKey("peer"))).Error().NotTo(HaveOccurred())
		Expect(list(withKey("peer"))).Error().To(failWith("Throttling"))
		Expect(list()).Error().NotTo(HaveOccurred())
	})
})
