package lattice

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/acm"
	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/cloud"
	port "github.com/towtank/towtank/engine/cloud/lattice"
)

const reasonCertificateNotFound gateway.RouteConditionReason = "CertificateNotFound"

// certificateAge is how long one list of certificates serves all routes.
const certificateAge = 30 * time.Second

type certificates struct {
	*shared
	mu     sync.Mutex
	issued []acmtypes.CertificateSummary
	readAt time.Time
}

func (c *certificates) list(ctx context.Context) ([]acmtypes.CertificateSummary, error) {
	c.mu.Lock()
	issued, readAt, now := c.issued, c.readAt, c.env.Clock.Now()
	c.mu.Unlock()
	if now.Sub(readAt) < certificateAge {
		return issued, nil
	}
	issued, err := pages(func(token *string) ([]acmtypes.CertificateSummary, *string, error) {
		out, err := cloud.Call(ctx, c.Account, port.ListCertificates, c.Certificates.ListCertificates,
			&acm.ListCertificatesInput{CertificateStatuses: []acmtypes.CertificateStatus{acmtypes.CertificateStatusIssued}, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.CertificateSummaryList, out.NextToken, nil
	})
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.issued, c.readAt = issued, now
	}
	return issued, err
}

// pickCertificate returns the ARN of the newest that names a domain, or else of the
// newest whose wildcard covers it, or "".
func pickCertificate(issued []acmtypes.CertificateSummary, domain string) string {
	_, parent, _ := strings.Cut(domain, ".")
	for _, name := range []string{domain, "*." + parent} {
		fitting := slices.DeleteFunc(slices.Clone(issued), func(c acmtypes.CertificateSummary) bool {
			isName := func(other string) bool { return strings.EqualFold(name, other) }
			return !isName(aws.ToString(c.DomainName)) && !slices.ContainsFunc(c.SubjectAlternativeNameSummaries, isName)
		})
		if len(fitting) > 0 {
			return aws.ToString(slices.MaxFunc(fitting, func(a, b acmtypes.CertificateSummary) int {
				return cmp.Or(aws.ToTime(cmp.Or(a.IssuedAt, a.CreatedAt)).Compare(aws.ToTime(cmp.Or(b.IssuedAt, b.CreatedAt))), cmp.Compare(aws.ToString(a.CertificateArn), aws.ToString(b.CertificateArn)))
			}).CertificateArn)
		}
	}
	return ""
}
