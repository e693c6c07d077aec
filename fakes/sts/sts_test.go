package sts_test

import (
	"context"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/sts"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/engine/cloud"
	"github.com/towtank/towtank/fakes/sim"
	"github.com/towtank/towtank/fakes/sts"
)

func failWith(code string) OmegaMatcher { return WithTransform(cloud.Code, Equal(code)) }

var _ = Describe("a role", func() {
	const arn = "arn:aws:iam::444455556666:role/peer"
	var (
		k    *sim.Kernel
		fake *sts.Fake
	)
	BeforeEach(func() {
		k = sim.New(sim.Options{})
		DeferCleanup(k.Close)
		fake = sts.New(k, "111122223333")
	})
	assume := func(externalID *string) (*sdk.AssumeRoleOutput, error) {
		return fake.AssumeRole(context.Background(), &sdk.AssumeRoleInput{RoleArn: new(arn), RoleSessionName: new("spec"), ExternalId: externalID})
	}

	DescribeTable("answers a request",
		func(role sts.Role, externalID *string, want OmegaMatcher) {
			role.ARN = arn
			Expect(fake.PutRole(role)).To(Succeed())
			_, err := assume(externalID)
			Expect(err).To(want)
		},
		Entry("with any external id, if it needs none", sts.Role{}, new("any"), Succeed()),
		Entry("with its external id", sts.Role{ExternalID: "agreed"}, new("agreed"), Succeed()),
		Entry("not with another", sts.Role{ExternalID: "agreed"}, new("other"), failWith("AccessDenied")),
		Entry("not without", sts.Role{ExternalID: "agreed"}, nil, failWith("AccessDenied")),
		Entry("not with an empty one", sts.Role{}, new(""), failWith("ValidationError")),
		Entry("never, if it is denied", sts.Role{Denied: true}, nil, failWith("AccessDenied")),
	)

	It("has sessions in its account, which outlast a denial", func() {
		out, err := assume(nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(fake.PutRole(sts.Role{ARN: arn, Denied: true})).To(Succeed())
		account, expires, _ := fake.Session(*out.Credentials.AccessKeyId)
		Expect(account).To(Equal("444455556666"))
		Expect(expires).To(Equal(k.Now().Add(time.Hour)))
		_, _, known := fake.Session("made-up")
		Expect(known).To(BeFalse())
	})

	It("trusts anyone once it is forgotten", func() {
		Expect(fake.PutRole(sts.Role{ARN: arn, Denied: true})).To(Succeed())
		fake.DeleteRole(arn)
		Expect(fake.Roles()).To(BeEmpty())
		Expect(assume(nil)).Error().NotTo(HaveOccurred())
	})

	It("needs a role's ARN, and an external id that a request could give", func() {
		Expect(fake.PutRole(sts.Role{ARN: "peer"})).To(MatchError(ContainSubstring("not the ARN of a role")))
		Expect(fake.PutRole(sts.Role{ARN: arn, ExternalID: "a b"})).To(MatchError(ContainSubstring("ExternalId must be")))
	})
})
