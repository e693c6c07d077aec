package invariants

import (
	"slices"
	"strings"
	"time"

	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
)

// certificateOptions reports whether any listener terminates TLS, and returns the certificates that listeners name.
func certificateOptions(parents []parent) (terminates bool, arns []string) {
	for _, p := range parents {
		for _, l := range p.listeners {
			if l.TLS != nil && *l.TLS.Mode == gateway.TLSModeTerminate {
				terminates = true
				if arn := string(l.TLS.Options[appnet.CertificateOption]); arn != "" && !slices.Contains(arns, arn) {
					arns = append(arns, arn)
				}
			}
		}
	}
	return terminates, arns
}

// certificatesFor returns the ARNs of the newest issued certificates that name a domain or, failing that, cover it with a wildcard.
func (d *domain) certificatesFor(domain string) (arns []string) {
	for _, name := range []string{domain, "*" + domain[max(strings.Index(domain, "."), 0):]} {
		var newest time.Time
		for _, c := range d.Lattice.Certificates() {
			if c.Status != acmtypes.CertificateStatusIssued || !slices.Contains(c.Domains, name) || c.CreatedAt.Before(newest) {
				continue
			}
			if c.CreatedAt.After(newest) {
				arns = nil
				newest = c.CreatedAt
			}
			arns = append(arns, c.ARN)
		}
		if len(arns) > 0 {
			break
		}
	}
	return arns
}
