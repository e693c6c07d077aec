package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/lattice/internal/action"
	"github.com/towtank/towtank/engine/lattice/internal/api"
	"github.com/towtank/towtank/engine/lattice/internal/model"
)

// This file decides whether a route gets a service, and keeps that service's own fields right.

const reasonCertificateNotFound = "CertificateNotFound"

// isLive reports whether clients may depend on a service: it is active, it belongs to a route that some parent
// accepts, and it is named in the route's annotation or forwards requests.
func (p *planner) isLive(s api.Service) bool {
	return p.desired.Service != nil && p.owns(s) && s.Active() && (s.ARN == p.desired.Service.PublishedARN || slices.ContainsFunc(s.Listeners, forwards))
}

func forwards(l api.Listener) bool {
	return api.IsForward(l.DefaultAction) || slices.ContainsFunc(l.Rules, func(r api.Rule) bool { return api.IsForward(r.Action) })
}

// AdoptionConflict returns why a route cannot have an existing service, or nil.
func AdoptionConflict(d model.Desired, s api.Service, opts model.Options) *model.Problem {
	const remedy = "choose another name with the annotation " + appnet.NameOverride
	manager := s.Tags[appnet.ManagedByTag]
	switch {
	case d.Service == nil || s.Name != d.Service.Name:
		return model.Problemf(reasonConflicted, "service %s is not this route's", s.Name)
	case manager == "" && d.Service.TakeoverFrom != appnet.Unmanaged:
		return model.Problemf(reasonConflicted, "service %s exists, and lacks the tag %s; %s, or take it over with %s: %s", s.Name, appnet.ManagedByTag, remedy, appnet.TakeoverFrom, appnet.Unmanaged)
	case manager != "" && manager != opts.ManagedBy() && manager != d.Service.TakeoverFrom:
		return model.Problemf(reasonConflicted, "service %s is managed by %s; %s, or take it over with %s", s.Name, manager, remedy, appnet.TakeoverFrom)
	case s.Tags.Has(appnet.RouteNameTag) && s.Tags.Route() != d.Ref:
		return model.Problemf(reasonConflicted, "service %s belongs to %s; %s", s.Name, s.Tags.Route(), remedy)
	default:
		return nil
	}
}

// rejectAndPoll rejects the route for something in the cloud, which may change without any event.
func (p *planner) rejectAndPoll(problem *model.Problem) {
	p.Rejection = cmp.Or(p.Rejection, problem)
	p.NeedsPolling = true
}

// chooseService sets WantsService. It returns the existing service of the desired name, if any, and the certificate to use.
// A rejected route gets no service, but keeps one that is live, because a new one would have another DNS name.
func (p *planner) chooseService() (current *api.Service, certificate string) {
	desired := p.desired.Service
	if desired == nil {
		return nil, ""
	}
	if i := slices.IndexFunc(p.Services, p.hasDesiredName); i >= 0 {
		current = &p.Services[i]
		if conflict := AdoptionConflict(p.desired, *current, p.opts); conflict != nil {
			p.rejectAndPoll(conflict)
			return nil, ""
		}
	}
	live := current != nil && p.isLive(*current)
	certificate = desired.Certificate
	if desired.FindCertificate {
		certificate = pickCertificate(p.Certificates, desired.Domain)
		if certificate == "" {
			p.rejectAndPoll(model.Problemf(reasonCertificateNotFound,
				"no issued certificate covers %s; get one, or name one in the listener's tls.options as %s", desired.Domain, appnet.CertificateOption))
		}
	}
	if conflict := p.domainConflictInAllNetworks(); conflict != nil && !live {
		p.rejectAndPoll(conflict)
	}
	if current != nil && current.Domain != desired.Domain {
		if !live && p.owns(*current) {
			p.WantsService = p.Rejection == nil
			return nil, certificate // Nothing depends on it, so it is replaced.
		}
		certificate = ""
		p.Rejection = cmp.Or(p.Rejection, model.Problemf(gateway.RouteReasonUnsupportedValue,
			"spec.hostnames: Lattice cannot change the custom domain of service %s from %q; give the route a new service with the annotation %s, and the old one serves until that does",
			current.Name, current.Domain, appnet.NameOverride))
	}
	p.WantsService = p.Rejection == nil || live
	return current, certificate
}

func (p *planner) hasDesiredName(s api.Service) bool { return s.Name == p.desired.Service.Name }

// pickCertificate returns the ARN of the newest certificate that names a domain, or else of the newest whose wildcard covers it, or "".
func pickCertificate(issued []acmtypes.CertificateSummary, domain string) string {
	issuedAt := func(c acmtypes.CertificateSummary) time.Time { return aws.ToTime(cmp.Or(c.IssuedAt, c.CreatedAt)) }
	_, parent, _ := strings.Cut(domain, ".")
	for _, name := range []string{domain, "*." + parent} {
		isName := func(other string) bool { return strings.EqualFold(name, other) }
		matching := without(issued, func(c acmtypes.CertificateSummary) bool {
			return !isName(aws.ToString(c.DomainName)) && !slices.ContainsFunc(c.SubjectAlternativeNameSummaries, isName)
		})
		if len(matching) > 0 {
			return aws.ToString(slices.MaxFunc(matching, func(a, b acmtypes.CertificateSummary) int {
				return cmp.Or(issuedAt(a).Compare(issuedAt(b)), cmp.Compare(aws.ToString(a.CertificateArn), aws.ToString(b.CertificateArn)))
			}).CertificateArn)
		}
	}
	return ""
}

// without returns a copy of a list without the items that pass a test.
func without[T any](list []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), test)
}

func (p *planner) planService(current *api.Service, certificate string) {
	if current != nil {
		p.StayingDNSNames = append(p.StayingDNSNames, current.DNSName)
	}
	switch {
	case current == nil:
		if !slices.ContainsFunc(p.Services, p.hasDesiredName) {
			p.do(action.CreateService(p.desired.Service.Name, p.desired.Service.Domain, certificate, p.opts.ServiceTags(p.desired)))
		}
	case current.Changing():
		p.await("service %s is %s", current.Name, current.Status)
	case !current.Active() && p.owns(*current):
		p.deleteService(*current)
	case !current.Active():
		p.Blocker = fmt.Errorf("service %s is %s, and is not ours to replace; delete it", current.Name, current.Status)
		p.NeedsPolling = true
	default:
		p.Service = current
		p.do(action.Retag(current.ARN, "service "+current.Name, current.Tags, p.opts.ServiceTags(p.desired))...)
		if certificate != "" && certificate != current.Certificate {
			p.do(action.SetCertificate(*current, certificate))
		}
		p.planAssociations(*current)
	}
	if p.ClosesBypass {
		p.doFirst(p.planListeners)
	} else {
		p.planListeners()
	}
}

// deleteService first deletes every association, even those that others have made, because any one would block the deletion.
func (p *planner) deleteService(s api.Service) {
	switch {
	case s.Changing():
		p.await("service %s is %s", s.Name, s.Status)
	case len(s.Associations) == 0:
		p.do(action.DeleteService(s))
	}
	for _, a := range s.Associations {
		p.dissociate(s, a)
	}
}
