package invariants

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// This file checks a route's status, and its Lattice service.

func isLatticeEntry(s gateway.RouteParentStatus) bool {
	return s.ControllerName == appnet.ControllerName
}

func (v *review) checkRoute(r *route) string {
	parents := v.parentsOf(r)
	entries := check.Filter(r.status.Parents, isLatticeEntry)
	relevant := len(parents) > 0 && r.GetDeletionTimestamp() == nil
	needsFinalizer := relevant || r.GetDeletionTimestamp() == nil && len(v.servicesOf(r)) > 0
	hasFinalizer := slices.ContainsFunc(r.GetFinalizers(), isLatticeFinalizer)
	switch {
	case hasFinalizer != needsFinalizer:
		return fmt.Sprintf("it is to be served, or has a service: %t; it has its finalizer: %t", needsFinalizer, hasFinalizer)
	case r.GetDeletionTimestamp() != nil:
		return ""
	case len(entries) != len(parents):
		return fmt.Sprintf("it has %d parent(s) of ours, but %d entries in its status", len(parents), len(entries))
	case !relevant:
		return v.checkDetached(r)
	}
	var attached []parent
	var conditions []metav1.Condition
	for _, p := range parents {
		i := slices.IndexFunc(entries, func(s gateway.RouteParentStatus) bool { return reflect.DeepEqual(s.ParentRef, p.ref) })
		if i < 0 {
			return fmt.Sprintf("its status has no entry for the parent %s", p.ref.Name)
		}
		if currentCondition(entries[i].Conditions, "Programmed", r).Reason == "Pending" {
			return "it is still pending: " + currentCondition(entries[i].Conditions, "Programmed", r).Message
		}
		if len(p.listeners) > 0 {
			// A missing network concerns only its own parent, whose entry then has the most to say.
			if conditions == nil || v.networkObstacle(r, p) != "" && currentCondition(conditions, "Accepted", r).Reason != "Conflicted" {
				conditions = entries[i].Conditions
			}
			attached = append(attached, p)
		} else if problem := expectCondition(currentCondition(entries[i].Conditions, "Accepted", r), "Accepted", false); problem != "" {
			return problem
		}
	}
	if len(attached) == 0 {
		return v.checkDetached(r)
	}
	return v.checkAttached(r, attached, conditions)
}

func (v *review) checkAttached(r *route, parents []parent, conditions []metav1.Condition) string {
	accepted := currentCondition(conditions, "Accepted", r)
	programmed := currentCondition(conditions, "Programmed", r)
	service, exists := v.Lattice.ServiceNamed(r.serviceName())
	refusals := v.refusals(r, parents, service)
	keepsLiveRules := v.unservable(r)
	// Annotations are not parsed a second time here. A refusal is believed if it names an annotation that the route has.
	name, _, _ := strings.Cut(strings.TrimPrefix(accepted.Message, "annotation "), ":")
	if r.annotation(name) != "" || len(parents) > 1 && name == "spec.parentRefs" || strings.Contains(accepted.Message, "no priority above") {
		refusals = append(refusals, "UnsupportedValue")
		keepsLiveRules = true
	}
	_, certificates := certificateOptions(parents)
	keepsLiveRules = keepsLiveRules || len(certificates) > 1 || r.incomplete && strings.Contains(accepted.Message, "the live rules stay")
	if problem := v.checkAccepted(r, parents, accepted, refusals); problem != "" {
		return problem
	}
	if len(refusals) > 0 {
		// A refused route keeps a service that is already in use (see isLive), whatever its name, and gets no new service.
		live := check.Filter(v.servicesOf(r), func(s lattice.Service) bool { return v.isLive(r, s) })
		if len(live) == 0 {
			return v.checkNames(r, lattice.Service{})
		}
		service = r.preferredService(live)
		exists = true
	}
	for _, s := range v.servicesOf(r) {
		if problem := v.checkFilters(r, s); problem != "" {
			return problem
		}
	}
	if v.blockedByQuota(r, parents, service, programmed.Message) {
		v.leaveUnchecked(r.String())
		for _, ref := range r.backends {
			v.routedServices.Insert(ptr.Deref(v.serviceOf(r, ref), corev1.Service{}).UID)
		}
		return ""
	}
	if !exists || v.sourceAt(*service.Arn) != r.String() || service.Status != types.ServiceStatusActive {
		return fmt.Sprintf("it has no active service %s", r.serviceName())
	}
	resolved := currentCondition(conditions, "ResolvedRefs", r)
	problem := v.checkServed(r, parents, service, keepsLiveRules, resolved)
	if problem != "" && r.incomplete && len(refusals) > 0 {
		// A refusal's message does not say whether the existing rules were kept because a match had to be left out.
		problem = v.checkServed(r, parents, service, true, resolved)
	}
	problem = cmp.Or(problem, v.checkHealthyTargets(conditions))
	if obstacles := v.obstacles[r.String()]; problem == "" && len(obstacles) > 0 {
		return cmp.Or(expectCondition(programmed, "Programmed", false), expectMention(programmed.Message, obstacles...))
	}
	return cmp.Or(problem, expectCondition(programmed, "Programmed", true))
}

// checkAccepted checks a route's Accepted condition. reasons are those for which the whole route is refused;
// it adds the reasons that leave the route partly served.
func (v *review) checkAccepted(r *route, parents []parent, accepted metav1.Condition, reasons []string) string {
	if r.incomplete {
		reasons = append(reasons, "UnsupportedValue")
	}
	if slices.ContainsFunc(parents, func(p parent) bool { return v.domainTaken(r, p, v.servedDomain(r)) }) {
		reasons = append(reasons, "Conflicted")
	}
	// Which of an export's groups an import stands for is the controller's choice, so its message is believed.
	if strings.Contains(accepted.Message, needsHTTPS) && v.mayLackHTTPS(r, parents) {
		reasons = append(reasons, "UnsupportedValue")
	}
	if len(reasons) > 0 {
		v.allowRetries(r.String())
	}
	if len(reasons) > 0 && accepted.Status == metav1.ConditionFalse && !slices.Contains(reasons, accepted.Reason) {
		return fmt.Sprintf("it is refused as %s, but should be as %s", accepted.Reason, reasons[0])
	}
	return expectCondition(accepted, "Accepted", len(reasons) == 0)
}

// checkServed compares a route with its service. With keepsLiveRules, the controller is to leave the listeners and rules as they are.
func (v *review) checkServed(r *route, parents []parent, service lattice.Service, keepsLiveRules bool, resolved metav1.Condition) string {
	v.needed.Insert(*service.Arn)
	problem := cmp.Or(v.checkNetworks(r, parents, service), v.checkTags(r, service))
	if keepsLiveRules {
		problem = cmp.Or(problem, v.checkRetainedGroups(r, service))
	} else {
		problem = cmp.Or(problem, v.checkBackends(r, service, resolved), v.checkListeners(r, parents, service))
	}
	v.noteRoutedServices(r, service)
	unpublished := r.annotation(appnet.ServiceARN) != *service.Arn
	if unpublished && (keepsLiveRules || len(v.obstacles[r.String()]) > 0) && len(v.servicesOf(r)) > 1 {
		v.needed.Insert(r.String()) // Its previous service goes on serving.
		for _, s := range v.servicesOf(r) {
			problem = cmp.Or(problem, v.checkRetainedGroups(r, s))
		}
		return problem
	}
	if v.lacksOwnAuth(r, service) && len(v.Lattice.Associations(service)) == 0 {
		return problem // A service that lacks its auth is not published to clients.
	}
	return cmp.Or(problem, v.checkNames(r, service))
}

// unservable reports whether Lattice cannot express a route, whatever the account holds.
func (d *domain) unservable(r *route) bool {
	dualStack := func(ref gateway.BackendRef) bool {
		service := d.serviceOf(r, ref)
		return service != nil && len(d.familiesOf(service)) > 1
	}
	return r.inexpressible || r.incomplete && len(r.matches) == 0 && !r.approximate || slices.ContainsFunc(r.backends, dualStack)
}

// refusals lists the reasons for which a route must get no new service. service is the existing service with the name that the route asks for, or empty.
func (d *domain) refusals(r *route, parents []parent, service lattice.Service) (reasons []string) {
	domain := d.domainOf(r, parents)
	if d.unservable(r) {
		reasons = append(reasons, "UnsupportedValue")
	}
	if service.Arn != nil {
		tags := d.Lattice.Tags(*service.Arn)
		owner := tags[appnet.ManagedByTag]
		foreign := owner != d.managedBy() && cmp.Or(owner, appnet.Unmanaged) != r.annotation(appnet.TakeoverFrom)
		tags[appnet.ManagedByTag] = d.managedBy()
		if foreign || tags[appnet.RouteNameTag] != "" && d.sourceOf(tags) != r.String() {
			reasons = append(reasons, "Conflicted")
		} else if aws.ToString(service.CustomDomainName) != domain && (owner != d.managedBy() || d.isLive(r, service)) {
			reasons = append(reasons, "UnsupportedValue")
		}
	}
	networked := check.Without(parents, func(p parent) bool { return isStandalone(r, p) })
	if len(networked) > 0 && !slices.ContainsFunc(networked, func(p parent) bool { return !d.domainTaken(r, p, domain) }) {
		reasons = append(reasons, "Conflicted")
	}
	if terminates, named := certificateOptions(parents); len(named) > 1 {
		reasons = append(reasons, "UnsupportedValue")
	} else if terminates && len(named) == 0 && domain != "" && len(d.certificatesFor(domain)) == 0 {
		reasons = append(reasons, "CertificateNotFound")
	}
	return reasons
}

func forwardsOf(action types.RuleAction) []types.WeightedTargetGroup {
	if forward, is := action.(*types.RuleActionMemberForward); is {
		return forward.Value.TargetGroups
	}
	return nil
}

// isLive reports whether a service belongs to a route and is in use: it is active, and the route's annotation names it or it forwards requests.
func (d *domain) isLive(r *route, s lattice.Service) bool {
	return d.sourceAt(*s.Arn) == r.String() && s.Status == types.ServiceStatusActive && (r.annotation(appnet.ServiceARN) == *s.Arn || d.forwards(s))
}

func (d *domain) forwards(s lattice.Service) bool {
	return slices.ContainsFunc(d.Lattice.Listeners(s), func(listener lattice.Listener) bool {
		return slices.ContainsFunc(d.Lattice.Rules(listener), func(r lattice.Rule) bool { return len(forwardsOf(r.Action)) > 0 })
	})
}

// blockedByQuota reports whether a route says that Lattice refuses some call, and a quota really has been reached.
func (v *review) blockedByQuota(r *route, parents []parent, service lattice.Service, report string) bool {
	f := v.Lattice
	if !strings.Contains(report, "cannot ") || !strings.Contains(report, "ServiceQuotaExceeded") {
		return false
	}
	ports := sets.New[int32]()
	for _, p := range parents {
		for _, l := range p.listeners {
			ports.Insert(l.Port)
		}
	}
	full := service.Arn != nil && slices.ContainsFunc(f.Listeners(service), func(l lattice.Listener) bool { return len(f.Rules(l)) > f.Quotas.RulesPerListener })
	return v.atQuota() || full || ports.Len() > f.Quotas.ListenersPerService || len(r.backends) >= f.Quotas.GroupsPerService
}

// checkNames compares a route's annotations and DNSEndpoint with its service, which is empty if it has none.
func (v *review) checkNames(r *route, service lattice.Service) string {
	assigned := aws.ToString(ptr.Deref(service.DnsEntry, types.DnsEntry{}).DomainName)
	if r.annotation(appnet.AssignedDomain) != assigned || r.annotation(appnet.ServiceARN) != aws.ToString(service.Arn) {
		// A route that the controller has never annotated may have any annotations.
		if service.Arn != nil || v.annotated.Has(r.GetUID()) {
			return fmt.Sprintf("its annotations do not name its service, %q", aws.ToString(service.Arn))
		}
	}
	var published []externaldns.Endpoint
	if entry := kube.Stored[*externaldns.DNSEndpoint](v.Server, client.ObjectKey{Namespace: r.GetNamespace(), Name: appnet.DNSEndpointFor(r.GetName())}); entry != nil && metav1.IsControlledBy(entry, r) {
		published = entry.Spec.Endpoints
	} else if entry != nil && service.CustomDomainName != nil {
		v.noteObstacle(r.String(), "DNSEndpoint")
		return ""
	}
	var wanted []externaldns.Endpoint
	if service.CustomDomainName != nil {
		wanted = []externaldns.Endpoint{{DNSName: *service.CustomDomainName, Targets: []string{assigned}, RecordType: "CNAME", RecordTTL: 300}}
	}
	// A name that no client could get to is not published, though a name that is already published may stay.
	withheld := published == nil && service.Arn != nil && len(v.Lattice.Associations(service)) == 0 && slices.ContainsFunc(v.attached(r), func(p parent) bool { return v.networkObstacle(r, p) != "" })
	if !reflect.DeepEqual(published, wanted) && !withheld && (service.Arn != nil || v.annotated.Has(r.GetUID())) {
		return fmt.Sprintf("it publishes %v, but should publish %v", published, wanted)
	}
	return ""
}

func (d *domain) atQuota() bool {
	f := d.Lattice
	return len(f.Services()) >= f.Quotas.Services || len(f.TargetGroups()) >= f.Quotas.TargetGroups
}

// checkHealthyTargets finds a route's condition HealthyTargets that has outlived its cause.
func (v *review) checkHealthyTargets(conditions []metav1.Condition) string {
	c := meta.FindStatusCondition(conditions, healthyTargets)
	if c == nil {
		return ""
	}
	namedAndEmpty := func(g lattice.TargetGroup) bool {
		return strings.Contains(c.Message, *g.Name) && len(check.Without(v.Lattice.Targets(g), isDraining)) == 0
	}
	if c.Reason == "NoTargets" && slices.ContainsFunc(v.Lattice.TargetGroups(), namedAndEmpty) {
		return ""
	}
	return fmt.Sprintf("its groups are as they should be, but it reports %s: %s", c.Reason, c.Message)
}
