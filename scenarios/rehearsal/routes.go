package rehearsal

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/estate"
)

// A route is a front as it is in one case.
type route struct {
	estate.Front
	lags lags
}

// toPods reports whether the balancer routes to pods, rather than through kube-proxy.
func (r route) toPods() bool { return r.Cloud != estate.ELB || r.TargetType == IP }

// local reports whether a node forwards only to its own pods.
func (r route) local() bool {
	return !r.toPods() && r.Service.Object.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

// toEveryNode reports whether a node gets requests even if it has none of the pods.
func (r route) toEveryNode() bool { return !r.toPods() && !r.local() }

func (r route) name() string {
	if r.Cloud == estate.ELB {
		return map[Balancer]string{ALB: "ALB", NLB: "NLB"}[r.Balancer]
	}
	return string(r.Cloud)
}

func (t troupe) routes(c aCase) []route {
	routes := make([]route, len(t.Fronts))
	for i, front := range t.Fronts {
		r := route{Front: *front}
		if r.Cloud == estate.ELB {
			r.Balancer = cmp.Or(r.Balancer, t.known.Balancer, pick(c.high(balancer), NLB, ALB))
			r.TargetType = cmp.Or(r.TargetType, t.known.TargetType, pick(c.high(targetType), IP, Instance))
		}
		if r.Provider == estate.MaybeAutoMode {
			r.Provider = pick(c.high(provider) && t.known.Controller == "", estate.AutoMode, estate.SelfManaged)
		}
		if len(validation.IsDNS1123Label(r.Binding)) > 0 {
			r.Binding = "" // No gate could be named after it.
		}
		r.lags = t.lagsOf(r.Front)
		r.Check = r.Check.OrDefaults() // For a group that no controller has made.
		routes[i] = r
	}
	return routes
}

// possibleRoutes returns the routes of all cases.
func (t troupe) possibleRoutes() (all []route) {
	for c := range aCase(1 << (provider + 1)) {
		all = append(all, t.routes(c)...)
	}
	return all
}
