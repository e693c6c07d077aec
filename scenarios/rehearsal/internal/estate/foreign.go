package estate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/towtank/towtank/scenarios/internal/document"
	"github.com/towtank/towtank/scenarios/rehearsal/internal/intake"
)

// routers are the kinds, by group, with which other controllers lead requests into a cluster.
var routers = map[string][]string{
	"networking.istio.io":      {"VirtualService"},
	"traefik.io":               {"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "TraefikService"},
	"traefik.containo.us":      {"IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "TraefikService"},
	"projectcontour.io":        {"HTTPProxy"},
	"route.openshift.io":       {"Route"},
	"getambassador.io":         {"Mapping", "TCPMapping"},
	"k8s.nginx.org":            {"VirtualServer", "VirtualServerRoute", "TransportServer"},
	"configuration.konghq.com": {"TCPIngress", "UDPIngress"},
	"apisix.apache.org":        {"ApisixRoute"},
	"gateway.solo.io":          {"VirtualService", "RouteTable"},
	"multicluster.x-k8s.io":    {"ServiceExport"},
	"net.gke.io":               {"ServiceExport"},
}

// installers are the kinds, by group, that stand for manifests which are kept elsewhere.
var installers = map[string][]string{
	"argoproj.io":                 {"Application", "ApplicationSet"},
	"helm.toolkit.fluxcd.io":      {"HelmRelease"},
	"kustomize.toolkit.fluxcd.io": {"Kustomization"},
}

// readForeign makes gaps of what another controller's route leads to. Without
// its schema, any text in it that names a Service is taken to mean that Service.
func (s *survey) readForeign(o *intake.Object) {
	if slices.Contains(installers[o.Type.Group], o.Type.Kind) {
		s.Note(o.First.Position, "what %s installs is not rehearsed; render that, and add it to the input", o)
	}
	if !slices.Contains(routers[o.Type.Group], o.Type.Kind) || isMeshOnly(o) {
		return
	}
	found, scope := false, o.Node.Get("spec")
	if o.Type.Kind == string(intake.ServiceExport) {
		scope = o.Node.Get("metadata", "name")
	}
	walk(scope, func(n *document.Node) {
		if svc := s.serviceNamed(n.Text, o.Namespace); svc != nil {
			found = true
			s.serviceGap(svc, n.Position, fmt.Sprintf("it is behind %s of %s, whose controller is not modelled", o, o.Type.Group))
		}
	})
	if !found {
		s.objectGap(o, o.First.Position, "its controller is not modelled, and it names no Service of the input")
	}
}

// isMeshOnly reports whether an object is Istio's, and routes only the requests that pods make.
func isMeshOnly(o *intake.Object) bool {
	gateways := o.Node.Get("spec", "gateways")
	return o.Type.Group == "networking.istio.io" && o.Node.Get("spec", "hosts") != nil &&
		(gateways == nil || !slices.ContainsFunc(gateways.Items, func(n *document.Node) bool { return n.Text != "mesh" }))
}

// serviceNamed takes a name, or an address such as http://web.shop.svc:80.
func (s *survey) serviceNamed(address, namespace string) *service {
	if _, rest, has := strings.Cut(address, "://"); has {
		address = rest
	}
	host, _, _ := strings.Cut(address, ":")
	parts := strings.Split(host, ".")
	if len(parts) > 1 {
		namespace = parts[1]
	}
	return s.services[s.Find(intake.Service, namespace, parts[0])]
}
