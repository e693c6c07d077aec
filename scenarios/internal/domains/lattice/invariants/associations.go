package invariants

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"k8s.io/apimachinery/pkg/util/sets"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/fakes/lattice"
)

// This file checks which service networks a route's service is in.

func (d *domain) networkOf(g *gateway.Gateway) (_ lattice.ServiceNetwork, exists bool) {
	name := g.Name
	if d.Settings().Lattice.NetworkOverride {
		name = d.Settings().Lattice.DefaultNetwork
	}
	for _, n := range d.Lattice.ServiceNetworks() {
		if *n.Name == name || *n.Id == name {
			return n, true
		}
	}
	return lattice.ServiceNetwork{}, false
}

func isStandalone(r *route, p parent) bool {
	return strings.EqualFold(strings.TrimSpace(cmp.Or(r.annotation(appnet.Standalone), p.gateway.Annotations[appnet.Standalone])), "true")
}

// domainHolder returns the service that has a custom domain in a parent's network, if any.
func (d *domain) domainHolder(r *route, p parent, domain string) (_ lattice.Service, taken bool) {
	n, exists := d.networkOf(p.gateway)
	if !exists || isStandalone(r, p) || domain == "" {
		return lattice.Service{}, false
	}
	for _, s := range d.Lattice.Services() {
		inNetwork := slices.ContainsFunc(d.Lattice.Associations(s), func(a lattice.Association) bool { return *a.ServiceNetworkId == *n.Id })
		if inNetwork && aws.ToString(s.CustomDomainName) == domain {
			return s, true
		}
	}
	return lattice.Service{}, false
}

// domainTaken reports whether a service other than the route's own has a custom domain in a parent's network.
func (d *domain) domainTaken(r *route, p parent, domain string) bool {
	holder, taken := d.domainHolder(r, p, domain)
	return taken && *holder.Name != r.serviceName() && d.sourceAt(*holder.Arn) != r.String()
}

// servedDomain returns the custom domain of the route's service or, if the route has no service, the domain that it asks for.
func (d *domain) servedDomain(r *route) string {
	own := d.servicesOf(r)
	if len(own) == 0 {
		return d.domainOf(r, d.attached(r))
	}
	return aws.ToString(r.preferredService(own).CustomDomainName)
}

// preferredService returns the service that has the name which a route asks for, or else the first service.
func (r *route) preferredService(services []lattice.Service) lattice.Service {
	named := slices.IndexFunc(services, func(s lattice.Service) bool { return *s.Name == r.serviceName() })
	return services[max(named, 0)]
}

// networkObstacle returns the text that a route's status must contain if a problem that only a user can fix
// keeps its service from joining a parent's network. Otherwise it returns "".
func (d *domain) networkObstacle(r *route, p parent) string {
	n, exists := d.networkOf(p.gateway)
	switch {
	case isStandalone(r, p):
		return ""
	case !exists:
		return "no service network"
	case d.domainTaken(r, p, d.servedDomain(r)):
		return "custom domain"
	case d.lacksAuth(*n.Arn, "Gateway", p.gateway):
		return authNotInForce
	default:
		return ""
	}
}

func (v *review) checkNetworks(r *route, parents []parent, service lattice.Service) string {
	wanted := sets.New[string]()
	blocked := sets.New[string]()
	joined := sets.New[string]()
	for _, a := range v.Lattice.Associations(service) {
		joined.Insert(*a.ServiceNetworkName)
	}
	unprotected := v.lacksOwnAuth(r, service)
	if unprotected {
		v.noteObstacle(r.String(), authNotInForce)
	}
	for _, p := range parents {
		n, _ := v.networkOf(p.gateway)
		name := aws.ToString(n.Name)
		holder, taken := v.domainHolder(r, p, aws.ToString(service.CustomDomainName))
		obstacle := v.networkObstacle(r, p)
		switch {
		case isStandalone(r, p):
		case taken && obstacle == "" && *holder.Arn != *service.Arn:
			// The route's previous service has the domain. The previous service is a leak, unless the new service is blocked.
		case joined.Has(name), !unprotected && obstacle == "":
			wanted.Insert(name)
		case !unprotected:
			blocked.Insert(name)
			v.noteObstacle(r.String(), obstacle)
		}
	}
	wanted = wanted.Difference(blocked)
	for _, a := range v.Lattice.Associations(service) {
		if !wanted.Has(*a.ServiceNetworkName) && v.manages(*a.Arn) {
			return "its service is still in the network " + *a.ServiceNetworkName
		}
		wanted.Delete(*a.ServiceNetworkName)
	}
	if wanted.Len() > 0 {
		return "its service is not in the network " + sets.List(wanted)[0]
	}
	terminates, fitting := certificateOptions(parents)
	if len(fitting) == 0 {
		fitting = v.certificatesFor(aws.ToString(service.CustomDomainName))
	}
	if terminates && len(fitting) > 0 && aws.ToString(service.CustomDomainName) == v.domainOf(r, parents) && !slices.Contains(fitting, aws.ToString(service.CertificateArn)) {
		return "its service lacks the certificate " + fitting[0]
	}
	return ""
}
