package lattice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/acm"
	"github.com/aws/aws-sdk-go-v2/service/acm/types"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

// A Certificate is a certificate in AWS Certificate Manager (ACM).
type Certificate struct {
	// ID is the last part of its ARN.
	ID string
	// Domains has its domain name, and then its alternative names.
	Domains []string
	// Status is by default ISSUED.
	Status types.CertificateStatus

	// These are set by the fake.
	ARN       string
	CreatedAt time.Time
}

// PutCertificate creates or changes a certificate, which needs at least one domain.
func (f *Fake) PutCertificate(c Certificate) error {
	if len(c.Domains) == 0 {
		return fmt.Errorf("certificate %s needs a domain", c.ID)
	}
	c.Domains, c.Status = slices.Clone(c.Domains), cmp.Or(c.Status, types.CertificateStatusIssued)
	c.ARN = fmt.Sprintf("arn:aws:acm:%s:%s:certificate/%s", f.Region, f.Account, c.ID)
	c.CreatedAt = cmp.Or(f.certificates[c.ID].CreatedAt, f.kernel.Now().Truncate(time.Second))
	f.certificates[c.ID] = c
	f.changed("certificate %s for %v is %s", c.ID, c.Domains, c.Status)
	return nil
}

// RemoveCertificate deletes a certificate, even if it is in use.
func (f *Fake) RemoveCertificate(id string) {
	delete(f.certificates, id)
	f.changed("certificate %s is deleted", id)
}

// Certificates lists the certificates, sorted by id.
func (f *Fake) Certificates() []Certificate {
	return slices.SortedFunc(maps.Values(f.certificates), func(a, b Certificate) int { return cmp.Compare(a.ID, b.ID) })
}

// ListCertificates implements the ACM operation. It filters by status, and is never stale.
func (f *Fake) ListCertificates(_ context.Context, in *acm.ListCertificatesInput, _ ...func(*acm.Options)) (*acm.ListCertificatesOutput, error) {
	return callAPI(f, certificateAPI, in, nil, func(in *acm.ListCertificatesInput) (*acm.ListCertificatesOutput, error) {
		if in.Includes != nil || in.SortBy != "" || len(in.CertificateKeyPairOrigins)+len(in.RootHierarchyTypes) > 0 {
			return nil, awsfake.NotModelled("sorting certificates, or a filter other than their status")
		}
		all := slices.DeleteFunc(f.Certificates(), func(c Certificate) bool {
			return len(in.CertificateStatuses) > 0 && !slices.Contains(in.CertificateStatuses, c.Status)
		})
		if in.MaxItems != nil {
			in.MaxItems = new(min(*in.MaxItems, 100)) // A page may be shorter than asked.
		}
		part, next, err := page(all, func(c Certificate) string { return c.ID }, in.MaxItems, in.NextToken)
		if err != nil {
			return nil, &types.InvalidArgsException{Message: new(err.Error())}
		}
		out := &acm.ListCertificatesOutput{NextToken: next, CertificateSummaryList: []types.CertificateSummary{}}
		for _, c := range part {
			out.CertificateSummaryList = append(out.CertificateSummaryList, types.CertificateSummary{
				CertificateArn: &c.ARN, DomainName: new(c.Domains[0]), SubjectAlternativeNameSummaries: slices.Clone(c.Domains), Status: c.Status, CreatedAt: &c.CreatedAt,
			})
		}
		return out, nil
	})
}
