package invariants

import (
	"cmp"
	"slices"
	"strings"

	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/towtank/towtank/engine/api/appnet/v1alpha1"
	"github.com/towtank/towtank/fakes/kube"
	"github.com/towtank/towtank/scenarios/internal/check"
)

// A review compares all of the cluster's objects with Lattice, once.
// Its methods that return a string return what is wrong, or "".
//
// A source is a route or a ServiceExport, written as "Kind namespace/name".
// An obstacle is a problem that only a user can fix, such as a full quota.
type review struct {
	*domain
	// needed holds what must not be reported as a leak: the ARNs that a source needs, and the sources that may keep whatever they have.
	needed sets.Set[string]
	// routedServices holds the Services whose pods are in a target group that gets requests.
	routedServices sets.Set[k8stypes.UID]
	// obstacles holds, by source, a text for each obstacle. The source's status must contain one of them.
	obstacles map[string][]string
	// excused holds the work queue keys of the sources and target groups that have an obstacle.
	excused sets.Set[client.ObjectKey]
	// mayFail holds the excused keys whose reconciles may also return an error.
	mayFail  sets.Set[client.ObjectKey]
	diverged *check.Violation
}

func (d *domain) Review() check.Review {
	if !d.used {
		return check.Review{}
	}
	v := &review{
		domain: d, needed: sets.New[string](), routedServices: sets.New[k8stypes.UID](), obstacles: map[string][]string{},
		excused: sets.New[client.ObjectKey](), mayFail: sets.New[client.ObjectKey](),
	}
	all := d.allRoutes()
	checkEach(v, "ServiceExport", v.checkExport)
	for _, r := range all {
		v.note(r.kind, r, v.checkRoute(r))
	}
	checkEach(v, "Gateway", func(g *gateway.Gateway) string { return v.checkGateway(g, all) })
	checkEach(v, "GatewayClass", v.checkClass)
	checkEach(v, "TargetGroupPolicy", v.checkGroupPolicy)
	checkEach(v, "ServiceNetwork", v.checkNetwork)
	checkEach(v, "VpcAssociationPolicy", v.checkVPCPolicy)
	checkEach(v, "AccessLogPolicy", v.checkLogPolicy)
	checkEach(v, "IAMAuthPolicy", v.checkAuthPolicy)
	checkEach(v, "Service", checkBackendFinalizer)
	checkEach(v, "ServiceImport", checkBackendFinalizer)
	if v.diverged != nil {
		return check.Review{Diverged: v.diverged} // Gates and leaks cannot be checked, as not all that is needed has been counted.
	}
	checkEach(v, "Pod", v.checkGate)
	return check.Review{
		Diverged: v.diverged,
		Leaked:   cmp.Or(v.checkAuthLeaks(), v.checkLeaks(), v.checkNetworkLeaks(), v.checkVPCLeaks(), v.checkLogLeaks()),
		Excuses:  v.excuses,
	}
}

func checkEach[T client.Object](v *review, kind string, compare func(T) string) {
	for _, object := range check.List[T](v.Server, kind) {
		v.note(kind, object, compare(object))
	}
}

// note keeps the first problem.
func (v *review) note(kind string, object client.Object, problem string) {
	if problem != "" && v.diverged == nil {
		name := strings.TrimPrefix(client.ObjectKeyFromObject(object).String(), "/")
		v.diverged = check.Converges.Violated([]string{object.GetName()}, "%s %s: %s", kind, name, problem)
	}
}

func checkBackendFinalizer(object client.Object) string {
	if object.GetDeletionTimestamp() != nil && slices.ContainsFunc(object.GetFinalizers(), isLatticeFinalizer) {
		return "it is being deleted, but still has upstream's finalizer"
	}
	return ""
}

// excuses reports whether an obstacle justifies the retry of a work queue key.
// It is called only after every status has been found correct, so a policy that says it is not programmed has a real obstacle.
func (v *review) excuses(retry kube.Retry) bool {
	if !retry.ByTimer {
		return v.mayFail.Has(retry.Key)
	}
	switch retry.Controller {
	case "lattice-network":
		n := kube.Stored[*v1alpha1.ServiceNetwork](v.Server, retry.Key)
		return n != nil && notProgrammed(n.Status.Conditions, n)
	case "lattice-vpc": // All policies share one key.
		return slices.ContainsFunc(check.List[*v1alpha1.VpcAssociationPolicy](v.Server, "VpcAssociationPolicy"), func(p *v1alpha1.VpcAssociationPolicy) bool {
			return notProgrammed(p.Status.Conditions, p)
		})
	case "lattice-accesslog":
		p := kube.Stored[*v1alpha1.AccessLogPolicy](v.Server, retry.Key)
		return p != nil && notProgrammed(p.Status.Conditions, p)
	case "lattice-auth":
		p := kube.Stored[*authPolicy](v.Server, retry.Key)
		return p != nil && notProgrammed(p.Status.Conditions, p)
	default:
		return v.excused.Has(retry.Key)
	}
}

// allowRetries lets the controller retry a source with a real obstacle on a timer.
func (v *review) allowRetries(source string) { v.excused.Insert(queueKeyOf(source)) }

// queueKeyOf returns a source's key in the work queue, which has its kind in the name.
func queueKeyOf(source string) client.ObjectKey {
	kind, key, _ := strings.Cut(source, " ")
	namespace, name, _ := strings.Cut(key, "/")
	return client.ObjectKey{Namespace: namespace, Name: kind + "/" + name}
}

// leaveUnchecked exempts a source whose reconcile an obstacle may have stopped at any point. It may fail, and keep all its resources.
func (v *review) leaveUnchecked(source string) {
	v.needed.Insert(source)
	v.mayFail.Insert(queueKeyOf(source))
	v.allowRetries(source)
}

func (v *review) noteObstacle(source, obstacle string) {
	v.obstacles[source] = append(v.obstacles[source], obstacle)
	v.allowRetries(source)
}

func (v *review) checkLeaks() *check.Violation {
	for _, s := range v.Lattice.Services() {
		if source := v.sourceAt(*s.Arn); source != "" && !v.needed.HasAny(source, *s.Arn) {
			return check.NoLeak.Violated([]string{*s.Name}, "the Lattice service %s still exists, but %s does not ask for it", *s.Name, source)
		}
	}
	for _, g := range v.Lattice.TargetGroups() {
		// A group that is in use cannot be deleted, and the service that uses it is checked separately.
		if source := v.sourceAt(*g.Arn); source != "" && len(g.ServiceArns) == 0 && !v.needed.HasAny(source, *g.Arn) {
			return check.NoLeak.Violated([]string{*g.Name}, "the Lattice target group %s still exists, but %s does not ask for it, or has another", *g.Name, source)
		}
	}
	return nil
}
