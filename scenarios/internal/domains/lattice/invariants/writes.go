package invariants

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/vpclattice/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet"
	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	externaldns "github.com/towtank/towtank/engine/api/externaldns/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/fakes/lattice"
	"github.com/towtank/towtank/scenarios/internal/check"
)

func isLatticeFinalizer(name string) bool {
	return slices.Contains([]string{
		appnet.HTTPRouteFinalizer, appnet.GRPCRouteFinalizer, appnet.TLSRouteFinalizer, appnet.GatewayFinalizer,
		appnet.ExportFinalizer, appnet.ImportFinalizer, appnet.ServiceFinalizer, gateway.GatewayClassFinalizerGatewaysExist,
		appnet.AuthPolicyFinalizer, appnet.AccessLogPolicyFinalizer, appnet.VpcAssociationPolicyFinalizer, appnet.ServiceNetworkFinalizer,
	}, name)
}

// checkOwnership finds a write to a resource that this cluster does not manage, or to a third party's tag.
func (d *domain) checkOwnership(w lattice.Write) *check.Violation {
	root := w.ARN
	has := d.Lattice.Tags(w.ARN)
	if s, isPart := d.serviceAt(w.ARN); isPart {
		root = *s.Arn
	}
	name := path.Base(w.ARN)
	if w.Tags != nil {
		for _, tag := range slices.Sorted(maps.Keys(has)) {
			if value, kept := w.Tags[tag]; (!kept || value != has[tag]) && !strings.HasPrefix(tag, appnet.Prefix) && !d.tagKeys.Has(tag) {
				return check.ForeignUntouched.Violated([]string{name}, "the tag %s of %s is a third party's, but was changed", tag, name)
			}
		}
	}
	tags := d.Lattice.Tags(root)
	owner := tags[appnet.ManagedByTag]
	switch {
	case owner == d.managedBy() || d.sourceOf(tags) != "":
	case w.Auth != nil && d.auth.networks.HasAny(d.namesOfNetwork(root)...):
	case !d.noRecentEdits() && d.wasOurs(root):
	case w.Tags != nil && d.mayAdopt(root, owner):
	default:
		return check.ForeignUntouched.Violated([]string{name, path.Base(root)}, "%s was changed, but %s is managed by %q", name, path.Base(root), owner)
	}
	return nil
}

func (d *domain) wasOurs(arn string) bool {
	return d.Lattice.TagsAt(arn, d.OldestRead())[appnet.ManagedByTag] == d.managedBy()
}

func (d *domain) mayAdopt(arn, owner string) bool {
	s, isService := d.serviceAt(arn)
	return isService && (!d.noRecentEdits() || slices.ContainsFunc(d.allRoutes(), func(r *route) bool {
		return r.serviceName() == *s.Name && cmp.Or(owner, appnet.Unmanaged) == r.annotation(appnet.TakeoverFrom) && len(d.refusals(r, d.attached(r), s)) == 0
	}))
}

// checkServiceKept finds the deletion of a service that every recent read shows as needed.
func (d *domain) checkServiceKept(w lattice.Write) *check.Violation {
	if !w.Deleted || !d.noRecentEdits() {
		return nil
	}
	s, isPart := d.serviceAt(w.ARN)
	if !isPart || *s.Arn != w.ARN {
		return nil
	}
	for _, r := range d.allRoutes() {
		if r.GetDeletionTimestamp() == nil && r.serviceName() == *s.Name && len(d.attached(r)) > 0 && d.isLive(r, s) {
			return check.ServingKept.Violated([]string{*s.Name}, "service %s was deleted, though %s needs it", *s.Name, r)
		}
		if v := d.checkRetention(r, s); v != nil && s.Status == types.ServiceStatusActive {
			return v
		}
	}
	return nil
}

// checkTargetKept finds the deregistration of a target that every recent read shows as needed.
func (d *domain) checkTargetKept(w lattice.Write) *check.Violation {
	if !w.Deregistered.IsValid() || !d.noRecentEdits() {
		return nil
	}
	g, _ := d.groupAt(w.ARN)
	if len(g.ServiceArns) == 0 {
		return nil
	}
	desired := d.desiredGroupsLike(g)
	for _, want := range desired {
		want.healthCheck.Enabled = g.Config.HealthCheck.Enabled // A policy may not have been applied.
		name, needed := d.endpoints(want)[w.Deregistered]
		pod := kube.Stored[*corev1.Pod](d.Server, client.ObjectKey{Namespace: want.service.Namespace, Name: name})
		if !needed || pod == nil || !d.Unchanged(pod, want.service) {
			return nil
		}
	}
	if len(desired) == 0 {
		return nil
	}
	return check.ServingKept.Violated([]string{w.Deregistered.Addr().String()}, "target %s was deregistered from %s, though %s has needed it for the last %s",
		w.Deregistered, *g.Name, desired[0].source, d.MaxReadAge())
}

// desiredGroupsLike returns the desired groups that a real target group may have been made for.
func (d *domain) desiredGroupsLike(g lattice.TargetGroup) []desiredGroup {
	all, _ := d.exportedGroups(kube.Stored[*v1alpha1.ServiceExport](d.Server, taggedService(d.Lattice.Tags(*g.Arn))))
	for _, r := range d.allRoutes() {
		for _, ref := range r.backends {
			if want, isService := d.desiredGroupFor(r, ref); isService {
				all = append(all, want)
			}
		}
	}
	return check.Without(all, func(want desiredGroup) bool { return !d.sameIdentity(g, want) || d.compareBackend(g, want) != "" })
}

func (d *domain) Owns(change kube.Change) bool {
	switch object := change.Object().(type) {
	case *externaldns.DNSEndpoint:
		owner := metav1.GetControllerOf(object)
		return owner != nil && strings.HasSuffix(owner.Kind, "Route") && object.Name == appnet.DNSEndpointFor(owner.Name)
	case *corev1.Pod:
		if !check.HasGate(object, appnet.Gate) {
			return false
		}
	default:
		if !isRoutingKind(change) && change.Kind.Kind != "Service" {
			return false
		}
	}
	return check.CompletesDeletion(change) || check.ChangesOnly(change, d.removeOwnFields)
}

func (d *domain) removeOwnFields(object client.Object) {
	removeAnnotations := func(names ...string) {
		for _, name := range names {
			delete(object.GetAnnotations(), name)
		}
	}
	removeAnnotations(appnet.AssignedDomain, appnet.ServiceARN)
	object.SetFinalizers(check.Without(object.GetFinalizers(), isLatticeFinalizer))
	switch o := object.(type) {
	case *gateway.HTTPRoute:
		o.Status.Parents = check.Without(o.Status.Parents, isLatticeEntry)
	case *gateway.GRPCRoute:
		o.Status.Parents = check.Without(o.Status.Parents, isLatticeEntry)
	case *gateway.TLSRoute:
		o.Status.Parents = check.Without(o.Status.Parents, isLatticeEntry)
	case *gateway.Gateway:
		if d.classes.Has(string(o.Spec.GatewayClassName)) {
			o.Status = gateway.GatewayStatus{}
		}
	case *gateway.GatewayClass:
		if o.Spec.ControllerName == appnet.ControllerName {
			o.Status = gateway.GatewayClassStatus{}
		}
	case *v1alpha1.ServiceNetwork:
		o.Status = v1alpha1.ServiceNetworkStatus{}
	case *v1alpha1.VpcAssociationPolicy:
		removeAnnotations(appnet.AssociationARN)
		o.Status = v1alpha1.PolicyStatus{}
	case *v1alpha1.AccessLogPolicy:
		removeAnnotations(appnet.SubscriptionARN, appnet.SubscriptionResourceName, appnet.SubscribedResources)
		o.Status = v1alpha1.PolicyStatus{}
	case *v1alpha1.IAMAuthPolicy:
		o.Annotations = check.WithoutKeys(o.Annotations, func(name string) bool { return strings.HasPrefix(name, appnet.AuthPolicyFinalizer+"-") })
		o.Status = v1alpha1.PolicyStatus{}
	case *v1alpha1.ServiceExport:
		o.Generation = 0 // Its status is no subresource.
		o.Status.Conditions = check.Without(o.Status.Conditions, func(c v1alpha1.ServiceExportCondition) bool { return c.Type == healthyTargets })
	case *v1alpha1.TargetGroupPolicy:
		o.Status = v1alpha1.TargetGroupPolicyStatus{}
	case *corev1.Pod:
		o.Status.Conditions = check.Without(o.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == appnet.Gate })
	}
}

func (d *domain) CheckWrite(change kube.Change) *check.Violation {
	switch object := change.New.(type) {
	case nil:
	case *corev1.Pod:
		return d.checkGateWrite(change.Old.(*corev1.Pod), object)
	case *externaldns.DNSEndpoint:
		for _, e := range object.Spec.Endpoints {
			if len(e.Targets) != 1 || d.domains[e.Targets[0]] != e.DNSName {
				return check.StatusTrue.Violated([]string{object.Name}, "DNSEndpoint %s publishes %s as %v, but no service has had those names", object.Name, e.DNSName, e.Targets)
			}
		}
	default:
		arn := object.GetAnnotations()[appnet.ServiceARN]
		domain := object.GetAnnotations()[appnet.AssignedDomain]
		if _, existed := d.domains[domain]; arn != "" && arn != change.Old.GetAnnotations()[appnet.ServiceARN] && (!existed || !d.Lattice.EverExisted(arn)) {
			return check.StatusTrue.Violated([]string{object.GetName()}, "route %s names the service %s at %s, which has never existed", object.GetName(), arn, domain)
		}
	}
	return nil
}
