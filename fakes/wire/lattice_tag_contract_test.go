package wire_test

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/acm"
	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"
	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	tagtypes "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"
	. "github.com/onsi/gomega"

	"github.com/towtank/towtank/fakes/lattice"
)

func (m mesh) tags(arn *string) (map[string]string, error) {
	out, err := m.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceArn: arn})
	if err != nil {
		return nil, err
	}
	return out.Tags, nil
}

func (m mesh) tag(arn *string, tags map[string]string) error {
	_, err := m.TagResource(ctx, &sdk.TagResourceInput{ResourceArn: arn, Tags: tags})
	return err
}

// owned tags a resource with its owner, and returns its ARN.
func (m mesh) owned(arn *string, owner string) string {
	Expect(m.tag(arn, map[string]string{"owner": owner})).To(Succeed())
	return *arn
}

func (m mesh) indexed(in tagging.GetResourcesInput) (arns []string) {
	for _, r := range must(m.GetResources(ctx, &in)).ResourceTagMappingList {
		arns = append(arns, *r.ResourceARN)
	}
	return arns
}

func tagClauses() []meshClause {
	return []meshClause{
		{"a resource has the tags that it was created with", func(m mesh) {
			in := serviceSpec("web")
			in.Tags = map[string]string{"example.com/owner": "a b", "empty": ""}
			Expect(m.tags(must(m.CreateService(ctx, in)).Arn)).To(Equal(in.Tags))
		}},
		{"tagging and untagging keep the other tags", func(m mesh) {
			arn := m.service("web")
			Expect(m.tag(arn, map[string]string{"a": "1", "b/c d": "1", "e": "1"})).To(Succeed())
			Expect(m.tag(arn, map[string]string{"a": "2"})).To(Succeed())
			must(m.UntagResource(ctx, &sdk.UntagResourceInput{ResourceArn: arn, TagKeys: []string{"b/c d", "absent"}}))
			Expect(m.tags(arn)).To(Equal(map[string]string{"a": "2", "e": "1"}))
		}},
		{"a missing resource has no tags to list or to set", func(m mesh) {
			arn := new("arn:aws:vpc-lattice:us-west-2:111122223333:service/" + missingService)
			Expect(m.tags(arn)).Error().To(beNotFound())
			Expect(m.tag(arn, map[string]string{"a": "1"})).To(beNotFound())
		}},
		{"a reserved key, or a tag past its length, is invalid", func(m mesh) {
			arn := m.service("web")
			for _, tags := range []map[string]string{{"aws:a": ""}, {strings.Repeat("k", 129): ""}, {"a": strings.Repeat("v", 257)}} {
				Expect(m.tag(arn, tags)).To(beInvalid())
			}
		}},
		{"a resource has 50 tags at most", func(m mesh) {
			arn, tags := m.service("web"), map[string]string{}
			for i := range 50 {
				tags[fmt.Sprint(i)] = ""
			}
			Expect(m.tag(arn, tags)).To(Succeed())
			Expect(m.tag(arn, map[string]string{"more": ""})).To(beInvalid())
			Expect(m.tags(arn)).To(Equal(tags))
		}},
		{"the index misses a new tag, and lists a deleted resource, for a while", func(m mesh) {
			arn, all := m.owned(m.pool("web"), "me"), tagging.GetResourcesInput{}
			Expect(m.indexed(all)).To(BeEmpty())
			must(m.deletePool(&arn))
			m.wait(delay)
			Expect(m.getPool(&arn)).Error().To(beNotFound())
			Expect(m.indexed(all)).To(ConsistOf(arn))
			m.wait(delay)
			Expect(m.indexed(all)).To(BeEmpty())
		}},
		{"the index filters by type, by tag and by ARN", func(m mesh) {
			mine, yours, service := m.owned(m.pool("mine"), "me"), m.owned(m.pool("yours"), "you"), m.owned(m.service("web"), "me")
			m.pool("untagged")
			groups, me := []string{"vpc-lattice:targetgroup"}, []tagtypes.TagFilter{{Key: new("owner"), Values: []string{"me", "us"}}}
			Expect(m.indexed(tagging.GetResourcesInput{ResourceTypeFilters: groups})).To(ConsistOf(mine, yours))
			Expect(m.indexed(tagging.GetResourcesInput{TagFilters: me})).To(ConsistOf(mine, service))
			Expect(m.indexed(tagging.GetResourcesInput{TagFilters: me, ResourceTypeFilters: groups})).To(ConsistOf(mine))
			Expect(m.GetResources(ctx, &tagging.GetResourcesInput{ResourceARNList: []string{yours}})).To(HaveField("ResourceTagMappingList",
				ConsistOf(HaveField("Tags", ConsistOf(And(pointTo("Key", "owner"), pointTo("Value", "you")))))))
		}},
		{"the index takes up to 100 ARNs, and no filter beside them", func(m mesh) {
			for _, in := range []*tagging.GetResourcesInput{{ResourceARNList: make([]string, 101)}, {ResourceARNList: []string{"a"}, ResourceTypeFilters: []string{"vpc-lattice"}}} {
				Expect(m.GetResources(ctx, in)).Error().To(And(failWith("InvalidParameterException"), MatchError(ContainSubstring("ResourceARNList"))))
			}
		}},
		{"the index comes in pages, and the last has an empty token", func(m mesh) {
			one, two := m.owned(m.pool("one"), "me"), m.owned(m.pool("two"), "me")
			m.wait(delay)
			first := must(m.GetResources(ctx, &tagging.GetResourcesInput{ResourcesPerPage: new(int32(1))}))
			second := must(m.GetResources(ctx, &tagging.GetResourcesInput{PaginationToken: first.PaginationToken}))
			Expect(second).To(And(pointTo("PaginationToken", ""), HaveField("ResourceTagMappingList", HaveLen(1))))
			Expect(append(first.ResourceTagMappingList, second.ResourceTagMappingList...)).To(ConsistOf(pointTo("ResourceARN", one), pointTo("ResourceARN", two)))
		}},
	}
}

func (m mesh) issueCertificates() {
	var valid, expired error
	m.arrange(func(f *lattice.Fake) {
		valid = f.PutCertificate(lattice.Certificate{ID: "valid", Domains: []string{"example.com", "*.example.com"}})
		expired = f.PutCertificate(lattice.Certificate{ID: "expired", Domains: []string{"example.org"}, Status: acmtypes.CertificateStatusExpired})
	})
	Expect([]error{valid, expired}).To(HaveEach(Succeed()))
}

func certificateClauses() []meshClause {
	return []meshClause{
		{"certificates show their domains, and are filtered by status", func(m mesh) {
			m.issueCertificates()
			Expect(must(m.ListCertificates(ctx, &acm.ListCertificatesInput{CertificateStatuses: []acmtypes.CertificateStatus{"ISSUED"}})).CertificateSummaryList).To(ConsistOf(And(
				HaveField("CertificateArn", HaveValue(HaveSuffix(":certificate/valid"))), pointTo("DomainName", "example.com"),
				HaveField("SubjectAlternativeNameSummaries", ConsistOf("example.com", "*.example.com")))))
		}},
		{"certificates come in pages", func(m mesh) {
			m.issueCertificates()
			first := must(m.ListCertificates(ctx, &acm.ListCertificatesInput{MaxItems: new(int32(1))}))
			Expect(first.CertificateSummaryList).To(ConsistOf(haveStatus("EXPIRED")))
			Expect(m.ListCertificates(ctx, &acm.ListCertificatesInput{NextToken: first.NextToken})).To(
				And(HaveField("CertificateSummaryList", ConsistOf(haveStatus("ISSUED"))), HaveField("NextToken", BeNil())))
			Expect(m.ListCertificates(ctx, &acm.ListCertificatesInput{NextToken: new("made-up")})).Error().To(failWith("InvalidArgsException"))
		}},
	}
}
