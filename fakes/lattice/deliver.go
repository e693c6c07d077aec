package lattice

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
)

// ServiceAt returns the service that a client in a VPC reaches under a host name: one with
// that assigned name or custom domain, in a network that the VPC is in.
func (f *Fake) ServiceAt(vpc, host string) (Service, bool) {
	for _, s := range f.Services() {
		named := strings.EqualFold(host, *s.DnsEntry.DomainName) || s.CustomDomainName != nil && strings.EqualFold(host, *s.CustomDomainName)
		if named && slices.ContainsFunc(f.Associations(s), func(a Association) bool { return f.connects(vpc, a) }) {
			return s, true
		}
	}
	return Service{}, false
}

// connects reports whether an association leads from a VPC to its service.
func (f *Fake) connects(vpc string, a Association) bool {
	joined := f.vpcAssociations.where(func(v VPCAssociation) bool {
		return aws.ToString(v.VpcId) == vpc && *v.ServiceNetworkId == *a.ServiceNetworkId && v.Status == types.ServiceNetworkVpcAssociationStatusActive
	})
	return len(joined) > 0 && a.Status == types.ServiceNetworkServiceAssociationStatusActive
}

// A Delivery is what becomes of one request.
type Delivery struct {
	// Target gets the request, unless there is a Status.
	Target netip.AddrPort
	// Status is Lattice's own answer, or 0.
	Status int
}

// Deliver picks at random one of the outcomes that [Fake.Route] lists: a group by its weight,
// and then any of that group's targets. It uses the simulation's seeded random source.
func (f *Fake) Deliver(service string, request Request) (Delivery, error) {
	fate, err := f.Route(service, request)
	if err != nil || len(fate.Targets) == 0 {
		return Delivery{Status: fate.Status}, err
	}
	rule, err := f.matchingRule(service, request)
	if err != nil {
		return Delivery{}, err
	}
	targets := f.members[f.drawGroup(forwards(rule.Action))].routed()
	if len(targets) == 0 {
		return Delivery{Status: http.StatusServiceUnavailable}, nil
	}
	return Delivery{Target: targets[f.kernel.Rand().IntN(len(targets))]}, nil
}

// drawGroup picks a target group by weight, and returns its id. At least one weight must be positive.
func (f *Fake) drawGroup(shares []types.WeightedTargetGroup) string {
	var total int32
	for _, share := range shares {
		total += weightOf(share)
	}
	point := f.kernel.Rand().Int32N(total)
	drawn := 0
	for point >= weightOf(shares[drawn]) {
		point -= weightOf(shares[drawn])
		drawn++
	}
	return *shares[drawn].TargetGroupIdentifier
}
