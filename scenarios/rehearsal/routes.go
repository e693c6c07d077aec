package rehearsal

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/towtank/towtank/scenarios/rehearsal/internal/topology"
)

// A route is one way from a load balancer to the pods: a target group, with a value for all that the manifests leave unknown.
type route struct{ topology.TargetGroup }

// toPods reports whether the balancer routes to pods, rather than through kube-proxy.
func (r route) toPods() bool { return r.Cloud != topology.ELB || r.TargetType == IP }

// local reports whether a node forwards only to its own pods.
func (r route) local() bool {
	return !r.toPods() && r.Service.Object.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

// toEveryNode reports whether a node gets requests even if it has none of the pods.
func (r route) toEveryNode() bool { return !r.toPods() && !r.local() }

func (r route) name() string {
	if r.Cloud == topology.ELB {
		return strings.ToUpper(string(r.Balancer))
	}
	return string(r.Cloud)
}

func (t testedWorkload) routesIn(c combination) []route {
	routes := make([]route, len(t.TargetGroups))
	for i, group := range t.TargetGroups {
		r := route{TargetGroup: *group}
		if r.Cloud == topology.ELB {
			r.Balancer = cmp.Or(r.Balancer, t.known.Balancer, pick(c.high(balancer), NLB, ALB))
			r.TargetType = cmp.Or(r.TargetType, t.known.TargetType, pick(c.high(targetType), IP, Instance))
		}
		if r.Provider == topology.MaybeAutoMode {
			r.Provider = pick(c.high(provider) && t.known.Controller == "", topology.AutoMode, topology.SelfManaged)
		}
		if len(validation.IsDNS1123Label(r.Binding)) > 0 {
			r.Binding = "" // It is a placeholder, which no readiness gate could be named after.
		}
		r.Check = r.Check.OrDefaults() // A group that is created outside the cluster may have no check settings yet.
		routes[i] = r
	}
	return routes
}
